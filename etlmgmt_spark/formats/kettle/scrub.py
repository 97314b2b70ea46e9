"""Taking secrets out of a transformation or a job. A variable takes the place of each."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from itertools import pairwise

from etlmgmt_spark.formats.secrets import ledger, shapes
from etlmgmt_spark.formats.secrets.finding import Kind
from etlmgmt_spark.formats.secrets.names import Secrecy, secrecy
from etlmgmt_spark.formats.secrets.scrubber import Scrubber, Spelling
from etlmgmt_spark.formats.secrets.suspects import Suspects
from etlmgmt_spark.formats.xml_tree import Element, xml

_SPELLING = Spelling("kettle", re.compile(r"\$\{([^${}]+)\}|%%([\w.]+)%%"), "${{{}}}")
_READ_BY_SCRIPT = re.compile(r"""get(?:Variable|Parameter\w*)\(\s*["']([^"']+)""")

_KINDS: tuple[tuple[re.Pattern[str], Kind], ...] = (
    (re.compile(r"sql|.*_sql|.*query|formula.*|.*condition|where.*|custom.*sql", re.I), "code"),
    (re.compile(r"jsScript_script|scriptBody|class_source"), "script"),
    (
        re.compile(r"script|argument\d*|.*(command|cmd|message|body)|comment", re.I),
        "command",
    ),
    (re.compile(r"note|.*description|documentation", re.I), "prose"),
)
_SUSPECTS = Suspects(
    r"\$\{|%%|^\w*(?:script|argument\d*|command|cmd|message|body|comment|note|description"
    r"|documentation|source|sql|query|condition)>[^<]"
)
_NAMES_A_LOGIN = re.compile(r"name|server|host|database|user|login", re.I)
_ARGUMENT = re.compile(r"argument\d*")
_CONSTANT_STEPS = ("Constant", "RowGenerator", "DataGrid")
_REQUEST_STEPS = ("Rest", "HTTP", "Http", "HTTPPOST", "HttpPost")
# Where an element names something, and a sibling gives that thing's value.
_NAMES = ("name", "code", "field_name", "leftvalue", "key", "variable", "parameter", "property")
_VALUES = ("value", "attribute", "nullif", "input", "default", "field_a", "value/text", "variable")
# The same for variables.
_DECLARED = (
    ("parameter", "name", ("default_value", "value")),
    ("variable", "name", ("value",)),
    ("field", "variable_name", ("variable_value", "default_value")),
    ("variablemapping", "variable", ("input",)),
    ("mapping", "variable", ("input",)),
)
# Variables that the tool itself reads.
_OF_THE_ENGINE = ("KETTLE_", "HOP_", "PROJECT_HOME")
# Shorter texts hold no secret, unless their tag or a sibling says so.
_SHORTEST = 4


def scrub(root: Element, owner: str) -> tuple[bytes, int]:
    """The element's text without secrets, and their number."""
    content = xml(root)
    scrubber, declared = Scrubber(_SPELLING, owner, content), dict(_declared(root))
    done = {*declared, *_scrub_requests(root, scrubber), *_scrub_arguments(root, scrubber)}
    done.update(_scrub_entries(root, scrubber))
    for element in _SUSPECTS.among(root, content):
        for name, value in element.items():
            label = element.get("property") or element.get("name") if name == "value" else name
            element.set(name, _clean(str(label), str(value), element, scrubber))
        text = element.text
        if text and len(text) >= _SHORTEST and element not in done:
            if element.tag in _NAMES and secrecy(text):
                done.update(_scrub_named(element, text, scrubber))
            if (clean := _clean(element.tag, text, element, scrubber)) != text:
                element.text = clean
    for holder, name in declared.items():
        holder.text = scrubber.parameter(name, holder.text or "")
    return xml(root) if scrubber.count else content, scrubber.count


def scrub_variables(values: Mapping[str, str], owner: str) -> tuple[dict[str, str], int]:
    """Of a file of variables, only those that something needs; and the number of secrets."""
    scrubber = Scrubber(_SPELLING, owner, b"")
    clean = {name: scrubber.parameter(name, value) for name, value in values.items()}
    is_needed = partial(ledger.is_used, _SPELLING.tool, "needed")
    return {name: value for name, value in clean.items() if is_needed(name)}, scrubber.count


@lru_cache(maxsize=4096)
def _kind(tag: str) -> Kind:
    return next((kind for pattern, kind in _KINDS if pattern.fullmatch(tag)), "setting")


def _clean(tag: str, text: str, element: Element, scrubber: Scrubber) -> str:
    if secrecy(tag) and shapes.is_secret_setting(tag, text):
        if "pass" not in tag.lower():
            return scrubber.password(text)
        login = next(element.iterancestors(), element)
        names = (own.text or "" for own in login if _NAMES_A_LOGIN.search(str(own.tag)))
        return scrubber.idle("/".join((*names, tag)), text)
    kind = _kind(tag)
    if kind == "setting" and len(text) < 16 and text.isidentifier():
        return text
    if secrecy(tag) is Secrecy.SURE:
        return scrubber.text(text, "command")
    if tag == "script" and _type_of(element) not in ("SHELL", ""):
        kind = "script"
    elif tag == "condition" and _type_of(element) == "JavaFilter":
        kind = "java"
    if kind in ("java", "script"):
        scrubber.uses("needed" if kind == "java" else "mentioned", _READ_BY_SCRIPT.findall(text))
    return scrubber.text(text, kind)


def _type_of(element: Element) -> str:
    steps = element.iterancestors("step", "transform", "entry", "action")
    return next((step.findtext("type", "") for step in steps), "")


def _declared(root: Element) -> Iterator[tuple[Element, str]]:
    for tag, naming, holding in _DECLARED:
        # Few of the many fields have a `variable_name`.
        for element in root.iter(tag) if next(root.iter(naming), None) is not None else ():
            name = element.findtext(naming)
            if name and (secrecy(name) or not name.startswith(_OF_THE_ENGINE)):
                holders = element.iterchildren(*holding)
                yield from ((holder, name) for holder in holders if holder.text)


def _scrub_named(name: Element, text: str, scrubber: Scrubber) -> Iterator[Element]:
    """An option of a connection is a setting. All others are constants, and so logic."""
    for holder in _values_of(next(name.iterancestors(), name)):
        is_secret = shapes.is_secret_setting if name.tag == "code" else shapes.is_secret_literal
        value = holder.text or ""
        if holder is not name and is_secret(text, value):
            holder.text = scrubber.password(value)
            yield holder


def _values_of(named: Element) -> list[Element]:
    """With the column of a data grid that the element describes."""
    if named.findtext("calc_type", "CONSTANT") != "CONSTANT":
        return []
    found = [holder for path in _VALUES for holder in named.iterfind(path)]
    if (fields := named.getparent()) is not None and fields.tag == "fields":
        step = next(fields.iterancestors(), fields)
        found += step.iterfind(f"data/line/item[{fields.index(named) + 1}]")
    return [holder for holder in found if holder.text and not len(holder)]


def _scrub_entries(root: Element, scrubber: Scrubber) -> Iterator[Element]:
    """A data grid may hold settings, each with its key in the column before."""
    for line in root.iterfind("*/data/line"):
        for key, holder in pairwise(line):
            if holder.text and shapes.is_secret_entry(key.text or "", holder.text):
                holder.text = scrubber.password(holder.text)
                yield holder


def _scrub_requests(root: Element, scrubber: Scrubber) -> list[Element]:
    """The values of headers and queries: stated in an entry, or constants that a step sends."""
    holders, sent = list(root.iter("header_value")), set[str | None]()
    steps = list(root.iterchildren("step", "transform"))
    for step in steps:
        if step.findtext("type") in _REQUEST_STEPS:
            for pair in step.iter("header", "parameter", "matrixParameter", "arg", "query"):
                sent.add(pair.findtext("field") or pair.findtext("name"))
    for step in steps if sent else ():
        if step.findtext("type") in (*_CONSTANT_STEPS, "GetVariable"):
            fields = (f for f in step.iterfind("fields/field") if f.findtext("name") in sent)
            holders += [holder for field in fields for holder in _values_of(field)]
    for holder in holders:
        holder.text = holder.text and scrubber.request_value(holder.text)
    return holders


def _scrub_arguments(root: Element, scrubber: Scrubber) -> Iterator[Element]:
    """A shell entry has an element for each, so `--password` and its value are in two."""
    for entry in root.iter("entry", "action"):
        holders = [e for e in entry.iter() if _ARGUMENT.fullmatch(e.tag) and e.text]
        program = entry.findtext("filename") or ""
        clean = scrubber.arguments([program, *(holder.text or "" for holder in holders)])
        for holder, text in zip(holders, clean[1:], strict=True):
            holder.text = text
            yield holder
