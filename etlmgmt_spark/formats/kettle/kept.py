"""The settings that were not read into the model and are not harmless. They become options."""

import re
from collections.abc import Iterator
from functools import lru_cache

from etlmgmt_spark.formats.kettle.harmless import FLOW, Harmless, listed
from etlmgmt_spark.formats.kettle.node import NOTES, Node, leaves, put
from etlmgmt_spark.formats.xml_tree import Element
from etlmgmt_spark.model.operations import Options
from etlmgmt_spark.model.run_settings import NATIVE

# Begins the name of one that changes no value, so that another tool can do without it.
MINOR = "setting "
IDLE = (f"{NATIVE}hops", "all disabled, so it does not run")
_NO_NUMBERS = ("String", "Date", "Timestamp", "Boolean", "Binary")
# What names an item of a list of fields.
_LABELS = ("target_name", "field_name", "rename", "name", "out_stream_name", "in_stream_name")
_LISTS = ("s", "input", "output", "distribution", "error_handling")
_PLACE = re.compile(r"\[\d+\]")
_NESTED = re.compile(r"(?:/conditions/condition)+")


def is_kept(option: str) -> bool:
    return option.startswith((NATIVE, MINOR))


def is_harmless(node: Node, path: str, text: str, kind: str) -> bool:
    """`kind` is as for `harmless.listed`."""
    return any(
        (not entry.values or text in entry.values) and _applies(entry, node)
        for entry in _entries_for(path, kind)
    )


def _applies(entry: Harmless, node: Node) -> bool:
    return not entry.unless or node.peek(entry.unless) in ("", "N")


@lru_cache(maxsize=1 << 14)
def _entries_for(path: str, kind: str) -> list[Harmless]:
    general = _NESTED.sub("", _PLACE.sub("", path)) + "/"
    return [e for e in listed(kind) if any(general.startswith(f"{p}/") for p in e.paths.split())]


@lru_cache(maxsize=1 << 8)
def _always_harmless(kind: str) -> frozenset[str]:
    entries = (entry for entry in listed(kind) if not (entry.values or entry.unless))
    return frozenset(path for entry in entries for path in entry.paths.split())


def unread(node: Node, kind: str) -> Iterator[tuple[str, str, Element]]:
    """Connections are no settings of the flow: they say where the datasets of its steps are."""
    skipped = _always_harmless(kind)
    if kind == FLOW:
        count = len(node.element.findall("connection"))
        skipped |= {"connection", *(f"connection[{n + 1}]" for n in range(count))}
        skipped |= {e.paths for e in listed(kind) if e.unless and _applies(e, node)}
    notes = {e for group in node.element.iterfind(NOTES) for e in group.iter()}
    for path, text, leaf in leaves(node.element, skipped):
        is_read = (leaf in node.seen and "@" not in path) or leaf in notes
        if not (is_read or _is_empty_list(leaf, text) or is_harmless(node, path, text, kind)):
            yield path, text, leaf


def _is_empty_list(leaf: Element, text: str) -> bool:
    """Some releases fill one with blanks."""
    return text.isspace() and str(leaf.tag).endswith(_LISTS)


def kept(node: Node, kind: str) -> Options:
    """A field's setting goes by the field's name, as a rewrite may move the field."""
    found, items = [], dict[str, dict[str, Element]]()
    for path, text, leaf in unread(node, kind):
        prefix, item = MINOR if _is_minor(path, text, leaf) else NATIVE, leaf.getparent()
        general = _PLACE.sub("", path)
        is_a_field = item is not None and item is not node.element and item.tag != "info"
        if item is not None and is_a_field and (label := _label(item)):
            parent = general.rpartition("/")[0]
            if parent not in items:
                items[parent] = _by_label(node.element, parent)
            path = f"{general} of {label}" if items[parent].get(label) is item else path
        found.append((prefix + path, text))
    return tuple(sorted(found))


def _is_minor(path: str, text: str, leaf: Element) -> bool:
    """Sizes and masks say how a value is printed. But a number is rounded to its precision when it
    is loaded, and a mask such as `#%` changes the number that a text is taken for.
    """
    tag = str(leaf.tag).lower()
    if tag.endswith("precision"):
        return _type_beside(leaf) in (*_NO_NUMBERS, "Integer")
    if tag in ("format", "conversion_mask"):
        return _type_beside(leaf) in _NO_NUMBERS or not text.strip("#0.;-")
    if tag in ("group", "decimal", "currency"):
        return _type_beside(leaf) in _NO_NUMBERS
    return tag.endswith("length") or path == "copies"


def _type_beside(leaf: Element) -> str:
    item = leaf.getparent()
    return "" if item is None else Node(item).first("type", "value_type", "target_type")


def _label(item: Element) -> str:
    return Node(item).first(*_LABELS)


def _by_label(element: Element, path: str) -> dict[str, Element]:
    return {_label(item): item for item in reversed(element.findall(path))}


def restore(element: Element, options: Options) -> None:
    """The inverse of `kept`, but for fields that the element does not list."""
    items: dict[str, dict[str, Element]] = {}
    for option, text in (pair for pair in options if pair != IDLE):
        path, _, label = option.partition(" ")[2].partition(" of ")
        parent, _, tag = path.rpartition("/")
        if not label:
            put(element, [(path, text)])
            continue
        if parent not in items:
            items[parent] = _by_label(element, parent)
        if label in items[parent]:
            put(items[parent][label], [(tag, text)])
