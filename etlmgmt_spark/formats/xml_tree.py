"""Parsing XML safely, and checking its form at less than the price of a tree."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree

from etlmgmt_spark.formats.importing.objects import UnreadableError
from etlmgmt_spark.formats.xml_pieces import TAG_REST

Element = etree._Element

_SAFE: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
_PARSER = etree.XMLParser(
    **_SAFE, remove_blank_text=True, remove_comments=True, remove_pis=True, collect_ids=False
)
_TAG_REST = re.compile(TAG_REST)
_MISTAKES = {
    "ERR_TAG_NAME_MISMATCH": "an end tag does not match its start tag",
    "ERR_TAG_NOT_FINISHED": "the file ends inside an element",
    "ERR_ENTITYREF_SEMICOL_MISSING": "an & that is not escaped",
    "ERR_DOCUMENT_END": "extra content after the root element",
    "ERR_INVALID_CHAR": "invalid character",
}
_HIDING = re.compile(rb"<[!?]")
_HIDDEN = rb"!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>"


def parse(content: bytes) -> Element:
    try:
        return etree.fromstring(content, _PARSER)
    except etree.XMLSyntaxError as error:
        if limit := _limit_in(str(error)):
            raise UnreadableError(limit) from error
        raise


def xml(element: Element) -> bytes:
    """In UTF-8, which Python encodes faster than libxml2 does."""
    return etree.tostring(element, encoding="unicode", with_tail=False).encode()


def has_hidden_parts(content: bytes) -> bool:
    """Comments, CDATA or instructions, in which markup is only text."""
    return _HIDING.search(content) is not None


class _NoTree:
    def close(self) -> None:
        pass


def checked(chunks: Iterable[bytes], line: int = 1) -> Iterator[bytes]:
    """Passes on UTF-8 chunks that start on `line`, and raises where they are not well-formed."""
    target: Any = _NoTree()
    parser = etree.XMLParser(**_SAFE, target=target, encoding="utf-8")
    try:
        for chunk in chunks:
            parser.feed(chunk)
            _raise_logged(parser, line)
            yield chunk
        parser.close()
    except etree.XMLSyntaxError as error:
        _raise_logged(parser, line)
        raise UnreadableError("not well-formed XML", line) from error
    _raise_logged(parser, line)


def _raise_logged(parser: Any, first_line: int) -> None:
    # Without a tree, lxml lets some errors pass that it would otherwise raise.
    for error in parser.feed_error_log.filter_from_errors():
        # The parser's own message quotes the file, from which no secret has been removed yet.
        what = _MISTAKES.get(error.type_name) or error.type_name.rpartition("ERR_")[2]
        cause = f"not well-formed XML: {what.lower().replace('_', ' ')}, at column {error.column}"
        raise UnreadableError(_limit_in(error.message) or cause, error.line + first_line - 1)


def _limit_in(cause: str) -> str:
    """libxml2 advises an option that users do not have."""
    if "Excessive depth" in cause:
        return "its elements are nested over 256 deep"
    return "one of its values is over 10 MB" if "XML_PARSE_HUGE" in cause else ""


def start_tag(content: bytes) -> Element:
    """The first element of well-formed XML, without its children."""
    return parse(content[: tag_end(content) - 1].rstrip(b"/") + b"/>")


def tag_end(content: bytes) -> int:
    """Where the first tag ends."""
    return tag.end() if (tag := _TAG_REST.match(content)) else 0


class StartTags:
    """Finds start tags by name in well-formed XML, and gives them as childless elements."""

    def __init__(self, *names: str, holding: str = "") -> None:
        wanted = rb"(?:%s)\s" % "|".join(names).encode()
        wanted += rb"(?=[^<]*?%s)" % holding.encode() if holding else b""
        self._pattern = re.compile(rb"<(?:%s|(%s%s))" % (_HIDDEN, wanted, TAG_REST), re.S)

    def __call__(self, content: bytes) -> list[Element]:
        tags = [b"<%s/>" % tag[:-1].rstrip(b"/") for tag in self._pattern.findall(content) if tag]
        return list(parse(b"<_>%s</_>" % b"".join(tags)))


def digest(element: Element, ignored: frozenset[str], unordered: frozenset[str]) -> bytes:
    """Equal for elements that differ only in spelling, in `ignored` attributes, and in the order
    of the children of `unordered` tags.
    """
    attributes = sorted(item for item in element.items() if item[0] not in ignored)
    own = repr((element.tag, attributes, (element.text or "").strip())).encode()
    children = [digest(child, ignored, unordered) for child in element]
    if element.tag in unordered:
        children.sort()
    return hashlib.sha256(own + b"".join(children)).digest()
