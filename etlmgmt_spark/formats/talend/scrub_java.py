"""Secrets in Java, whose strings are escaped and put together from pieces."""

import re
from collections.abc import Iterator, Sequence

from etlmgmt_spark.formats.secrets import shapes
from etlmgmt_spark.formats.secrets.finding import Span
from etlmgmt_spark.formats.secrets.ledger import Use
from etlmgmt_spark.formats.secrets.placeholders import REMOVED
from etlmgmt_spark.formats.secrets.scrubber import Scrubber, Spelling

SPELLING = Spelling(
    "talend", re.compile(r"""context(?<!\wcontext)\.(?:get(?:Property)?\(\s*"(\w+)|(\w+))"""), "{}"
)
LITERAL = re.compile(r'"(?:[^"\\]|\\.)*"', re.S)
_TOKEN = re.compile(rf"""//[^\n]*|/\*.*?\*/|'(?:[^'\\]|\\.)'|({LITERAL.pattern})""", re.S)
_CHARACTER = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|.", re.S)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_UNKNOWN = "${_}"


class Joined:
    """The text that an expression gives, with a variable for whatever is no literal."""

    def __init__(self, java: str) -> None:
        self._java, self._places, done = java, list[tuple[int, int]](), 0
        characters: list[str] = []
        for start, end in [*literals(java), (len(java) + 1, len(java))]:
            if java[done : start - 1].strip("+() \t\r\n"):
                characters += _UNKNOWN
                self._places += [(done, start - 1)] * len(_UNKNOWN)
            for found in _CHARACTER.finditer(java, start, end):
                last = found[0][-1]
                characters.append(_ESCAPED.get(last, last) if len(found[0]) == 2 else last)
                self._places.append(found.span())
            done = end + 1
        self.text = "".join(characters)

    def in_java(self, spans: Sequence[Span]) -> list[Span]:
        places = self._places
        return [Span(places[a][0], places[b - 1][1], note) for a, b, note in spans if a < b]


def literals(java: str) -> Iterator[tuple[int, int]]:
    """Inside their quotes."""
    return ((found.start() + 1, found.end() - 1) for found in _TOKEN.finditer(java) if found[1])


def without(java: str, spans: Sequence[Span], scrubber: Scrubber, use: Use | None) -> str:
    """What the spans cover of literals becomes context variables. Comments just lose it."""
    scrubber.note_uses(java, spans, use)
    if not spans:
        return java
    strings, parts, done = list(literals(java)), [], 0
    for start, end, is_comment in spans:
        pieces = [(max(start, a), min(end, b)) for a, b in strings if a < end and start < b]
        is_groovy = java[start - 1 : start] == "'" == java[end : end + 1]
        for a, b in pieces or ([(start, end)] if is_comment or is_groovy else []):
            is_key = java[: a - 1].endswith((".get(", ".getProperty("))
            if a < done or is_key or shapes.is_no_value(java[a:b]):
                continue
            name = scrubber.stand_in(java[a:b])
            if is_comment:
                parts += [java[done:a], REMOVED]
            elif not pieces or (a, b) in strings:
                parts += [java[done : a - 1], f"context.{name}"]
                b += 1
            else:
                parts += [java[done:a], f'" + context.{name} + "']
            done = b
    return "".join([*parts, java[done:]])
