"""Where a PowerCenter export holds secrets, and the parameters that take their place."""

import html
import re
from collections.abc import Iterator

from lxml import etree

from etlmgmt_spark.formats.importing.objects import Key
from etlmgmt_spark.formats.powercenter.catalog import Element
from etlmgmt_spark.formats.secrets import finding, shapes
from etlmgmt_spark.formats.secrets.finding import Kind
from etlmgmt_spark.formats.secrets.names import Secrecy, secrecy
from etlmgmt_spark.formats.secrets.placeholders import PLACEHOLDER
from etlmgmt_spark.formats.secrets.scrubber import Scrubber, Spelling
from etlmgmt_spark.formats.xml_tree import has_hidden_parts, parse, start_tag, tag_end, xml

_SPELLING = Spelling("powercenter", re.compile(r"(\$\$\w+|\$Param\w+)", re.I), "$${}")
_REFERENCE = re.compile(rb"\$(?:\$|[Pp][Aa][Rr][Aa][Mm])\w+")
# Only a tag with one of these signs is parsed.
_find_suspect = finding.searcher(
    finding.SIGN,
    r"""<VALUEPAIR|<(?:MAPPING|WORKFLOW)VARIABLE|(?:DESCRIPTION|COMMENTS) ?= ?(?:"[^"]|'[^'])""",
    r"command|email text|snippet|call text|<METADATAEXTENSION|>\s*[^<\s]",
)
# The commonest tags with a sign and no value: built-in variables, empty settings and wiring.
_HARMLESS = re.compile(
    rb'<(?:WORKFLOWVARIABLE [^>]*DEFAULTVALUE ?=""[^>]*USERDEFINED ?="NO"|SESSTRANSFORMATIONINST '
    rb'|CONNECTOR |(?:TABLE)?ATTRIBUTE NAME ?="[^"]*" VALUE ?="(?:YES|NO)?")[^>]*>\s*\Z'
)

_DECLARES = ("MAPPINGVARIABLE", "WORKFLOWVARIABLE")
_VALUES = ("VALUE", "DEFAULTVALUE")
_KIND_OF_ATTRIBUTE: dict[str, Kind] = {
    **dict.fromkeys(("EXPRESSION", "CONDITION"), "code"),
    **dict.fromkeys(("DESCRIPTION", "COMMENTS"), "prose"),
    "CODEBLOCK": "script",
}
_KIND_OF_SETTING: tuple[tuple[re.Pattern[str], Kind], ...] = (
    (re.compile(r"command|email (?:text|subject)", re.I), "command"),
    (re.compile(r"snippet", re.I), "script"),
    (re.compile(r"sql|query|filter|condition|join|override|expression|call text", re.I), "code"),
)
_LITERAL = re.compile(r"'[^']+'")
_PASSED_ON = re.compile(r"(?:'\w+ ' *\|\| *)?\$\$\w+")
_HEADING = re.compile(r"\s*\[[^\]]+\]\s*")
_ASSIGNMENT = re.compile(r"(\s*(?:\w+\.)?(\$\$?[\w.]+)\s*=)(.*)", re.S)

# The element that declares a parameter, its attributes, and the elements that follow it.
_MAPPING_PARAMETER = (
    "MAPPINGVARIABLE",
    {"DATATYPE": "string", "PRECISION": "1024", "SCALE": "0", "ISPARAM": "YES"},
    ("ERPINFO", "METADATAEXTENSION"),
)
_WORKFLOW_VARIABLE = (
    "WORKFLOWVARIABLE",
    {"DATATYPE": "nstring", "ISPERSISTENT": "NO", "ISNULL": "NO"},
    ("WORKFLOWEVENT", "ATTRIBUTE", "METADATAEXTENSION", "CONWFRUNINFO"),
)
_DECLARATIONS = {
    "MAPPING": _MAPPING_PARAMETER,
    "MAPPLET": _MAPPING_PARAMETER,
    "WORKFLOW": _WORKFLOW_VARIABLE,
    "WORKLET": _WORKFLOW_VARIABLE,
}


def scrub_object(content: bytes, key: Key) -> tuple[bytes, int]:
    """The object without its secrets, and their number. One that has none keeps its bytes."""
    if has_hidden_parts(content):
        content = xml(parse(content))  # without comments, and with CDATA as plain text
    scrubber, parts, done = Scrubber(_SPELLING, "/".join(key[:5]), content), [], 0
    for suspect in _suspects(content):
        parts += [content[done : suspect.start], content[suspect]]
        done = suspect.stop
    parts.append(content[done:])
    plain = {name for part in parts[::2] if b"$" in part for name in _REFERENCE.findall(part)}
    scrubber.uses("needed", map(bytes.decode, plain))
    # The declarations come last, when their users are known.
    for at in sorted(range(1, len(parts), 2), key=lambda at: b"VARIABLE " in parts[at][:18]):
        parts[at] = _scrub_markup(parts[at], scrubber)
    if not scrubber.count:
        return content, 0
    root = parse(b"".join(parts))
    _declare(root)
    return xml(root), scrubber.count


def _suspects(content: bytes) -> Iterator[slice]:
    """Each stretch of XML, from one `<` to the next, that may hold a secret."""
    end = 0
    while found := _find_suspect(content, end):
        start = content.rfind(b"<", 0, found.start() + 1)
        end = content.find(b"<", found.start() + 1)
        end = len(content) if end < 0 else end
        if not _HARMLESS.match(content, start, end):
            yield slice(start, end)


def _scrub_markup(markup: bytes, scrubber: Scrubber) -> bytes:
    """A tag, and the text that follows it."""
    tag, text = markup[: (end := tag_end(markup))], markup[end:]
    if text.strip():
        clean = scrubber.text(parse(b"<_>%s</_>" % text).text or "", "command")
        text = html.escape(clean, quote=False).encode()
    if tag.startswith(b"</"):
        return tag + text
    element, before = start_tag(tag), scrubber.count
    for attribute, value in element.items():
        if len(value) > 2:
            clean = _scrub_value(element, str(attribute), str(value), scrubber)
            if clean != value:
                element.set(attribute, clean)
    if scrubber.count > before:
        tag = xml(element) if tag.endswith(b"/>") else xml(element)[:-2] + b">"
    return tag + text


def _scrub_value(element: Element, attribute: str, value: str, scrubber: Scrubber) -> str:
    tag, name = element.tag, element.get("NAME", "")
    is_value = attribute in _VALUES
    if is_value and tag in _DECLARES:
        return scrubber.parameter(name, value)
    is_assigned = is_value and tag == "VALUEPAIR" and name.startswith("$")
    if attribute == "EXPRESSION" or is_assigned or (is_value and tag == "TRANSFORMFIELD"):
        return _scrub_formula(element, value, scrubber)
    if not is_value:
        if shapes.is_secret_setting(attribute, value):
            return scrubber.password(value)
        kind = _KIND_OF_ATTRIBUTE.get(attribute)
        is_name = attribute.endswith(("NAME", "FIELD", "INSTANCE", "TYPE", "TASK", "UUID"))
        if attribute == "NAME" or (is_name and "$" not in value and "/" not in value):
            return value
        return scrubber.text(value, kind or "setting")
    if tag == "VALUEPAIR":
        return scrubber.text(value, "command")
    if shapes.is_secret_setting(name, value):
        return scrubber.password(value)
    if name == "Call Text":
        return scrubber.text(f"CALL {value}", "code").removeprefix("CALL ")
    if tag == "METADATAEXTENSION" and element.get("DOMAINNAME", "").startswith("User"):
        return scrubber.text(value, "prose")
    kinds = (kind for pattern, kind in _KIND_OF_SETTING if pattern.search(name))
    return scrubber.text(value, next(kinds, "setting"))


def _scrub_formula(port: Element, formula: str, scrubber: Scrubber) -> str:
    name = port.get("NAME", "")
    if _LITERAL.fullmatch(literal := formula.strip()):
        if port.get("GROUP", "").upper().startswith("HEADER"):
            return f"'{scrubber.request_value(literal[1:-1])}'"
        if shapes.is_secret_literal(name, literal[1:-1]):
            return scrubber.password(literal)
    is_for_login = secrecy(name) is Secrecy.SURE or "authorization" in name.lower()
    is_passed_on = is_for_login and _PASSED_ON.fullmatch(literal)
    return scrubber.text(formula, "code", "mentioned" if is_passed_on else "needed")


def _declare(root: Element) -> None:
    if root.tag not in _DECLARATIONS:
        return
    tag, attributes, later = _DECLARATIONS[root.tag]
    texts = (str(v) for e in root.iter() if e.tag not in _DECLARES for v in e.values())
    names = {f"$${name}" for text in texts if "$$" in text for name in PLACEHOLDER.findall(text)}
    names -= {declared.get("NAME", "") for declared in root.iterchildren(tag)}
    at = next((i for i, child in enumerate(root) if child.tag in later), len(root))
    note = {"DESCRIPTION": "Stands for a secret that was removed.", "USERDEFINED": "YES"}
    root[at:at] = [etree.Element(tag, {"NAME": n, **attributes, **note}) for n in sorted(names)]


def scrub_parameter_file(lines: list[str], key: Key) -> tuple[str, int]:
    """Any line but a heading or a value is a comment, of which nothing is kept."""
    scrubber = Scrubber(_SPELLING, "/".join(key[:5]), "".join(lines).encode())

    def clean(line: str) -> str:
        if not (found := _ASSIGNMENT.fullmatch(line)):
            return line if _HEADING.fullmatch(line) else ""
        start, name, value = found.groups()
        if _SPELLING.reference.match(name) or shapes.is_secret_setting(name, value):
            bare = value.strip()
            return start + (value if (kept := scrubber.parameter(name, bare)) == bare else kept)
        # The others are built in, and name connections, files and folders.
        return start + scrubber.text(value, "setting")

    return "\n".join(map(clean, lines)), scrubber.count
