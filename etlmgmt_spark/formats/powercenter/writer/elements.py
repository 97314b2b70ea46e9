"""Making, editing and comparing the elements of an export."""

import re
from collections.abc import Iterable, Mapping

from lxml import etree

from etlmgmt_spark.formats.powercenter.catalog import Element
from etlmgmt_spark.formats.secrets.placeholders import PLACEHOLDER

_OWN_TAG = re.compile(rb"<[A-Z_]+[\s/>]")
_PARSER = etree.XMLParser(
    remove_blank_text=True, remove_comments=True, resolve_entities=False, huge_tree=True
)
_EXACT_PARSER = etree.XMLParser(resolve_entities=False, huge_tree=True)
_VERSION = re.compile(rb' VERSIONNUMBER="\d*"')

# The order in which the DTD wants the children of those elements that the writer adds to.
_TASKS = "TASK SESSION WORKLET TASKINSTANCE WORKFLOWLINK WORKFLOWVARIABLE WORKFLOWEVENT ATTRIBUTE"
_GRAPH = "TRANSFORMATION INSTANCE CONNECTOR MAPDEPENDENCY TARGETLOADORDER MAPPINGVARIABLE ERPINFO"
_CHILD_ORDER = {
    "FOLDER": "SOURCE TARGET EXPRMACRO TRANSFORMATION MAPPLET MAPPING SHORTCUT CONFIG SCHEDULER "
    "TASK SESSION WORKLET WORKFLOW",
    "SOURCE": "FLATFILE XMLINFO ERPSRCINFO GROUP TABLEATTRIBUTE SOURCEFIELD",
    "TARGET": "KEYWORD FLATFILE XMLINFO GROUP TARGETFIELD TARGETINDEX TABLEATTRIBUTE",
    "TRANSFORMATION": "GROUP SOURCEFIELD TRANSFORMFIELD TABLEATTRIBUTE INITPROP METADATAEXTENSION "
    "TRANSFORMFIELDATTRDEF FIELDDEPENDENCY FLATFILE",
    "INSTANCE": "TABLEATTRIBUTE EXPRMACRODEPENDENCY INITPROP",
    "MAPPING": _GRAPH,
    "MAPPLET": _GRAPH,
    "SESSION": "TASK SESSTRANSFORMATIONINST CONFIGREFERENCE SESSIONCOMPONENT SESSIONEXTENSION "
    "ATTRIBUTE METADATAEXTENSION",
    "SESSTRANSFORMATIONINST": "SESSTRANSFORMATIONGROUP PARTITION HASHKEY FLATFILE",
    "SESSIONEXTENSION": "CONNECTIONREFERENCE",
    "WORKFLOW": f"SCHEDULER {_TASKS} METADATAEXTENSION",
    "WORKLET": _TASKS,
}


def parse(fragments: Iterable[bytes]) -> list[Element]:
    """Fresh copies of native definitions. Those of other tools have tags of another form."""
    return [etree.fromstring(part, _PARSER) for part in fragments if _OWN_TAG.match(part)]


def first(elements: Iterable[Element], tag: str, **wanted: str) -> Element | None:
    """The first with this tag and these attributes, which match in any case."""
    for found in elements:
        if found.tag == tag and all(
            found.get(k, "").upper() == v.upper() for k, v in wanted.items()
        ):
            return found
    return None


def new(tag: str, *children: Element, **attributes: str) -> Element:
    """The attributes are in alphabetical order, as in a real export."""
    element = etree.Element(tag, dict(sorted(attributes.items())))
    element.extend(children)
    return element


def or_new(element: Element | None, tag: str, **attributes: str) -> Element:
    return new(tag, **attributes) if element is None else element


def state(element: Element, **attributes: str) -> None:
    """Set attributes, but add none that would be empty."""
    for name, value in attributes.items():
        if element.get(name, "") != value:
            element.set(name, value)


def pairs(tag: str, values: Mapping[str, str]) -> list[Element]:
    return [new(tag, NAME=name, VALUE=value) for name, value in values.items()]


def set_pair(parent: Element, tag: str, name: str, value: str) -> None:
    found = [child for child in parent.iterchildren(tag) if child.get("NAME") == name]
    for child in found:
        child.set("VALUE", value)
    if not found:
        parent.append(new(tag, NAME=name, VALUE=value))


def take(parent: Element, *tags: str) -> list[Element]:
    """Remove these children, and return them."""
    children = list(parent.iterchildren(*tags))
    for child in children:
        parent.remove(child)
    return children


def yes_no(flag: bool) -> str:
    return "YES" if flag else "NO"


def is_checksummed(element: Element | None) -> bool:
    return element is not None and element.get("CRCVALUE") is not None


def lacks_a_secret(element: Element) -> bool:
    return PLACEHOLDER.search(etree.tostring(element, encoding="unicode")) is not None


def content(element: Element) -> bytes:
    """Equal for two definitions that differ at most in version."""
    return _VERSION.sub(b"", etree.tostring(element, method="c14n"))


def content_of(text: bytes) -> bytes:
    return content(etree.fromstring(text, _EXACT_PARSER))


def is_alike(one: Element, other: Element) -> bool:
    """In `content`. Most that are have the same text too, which is sooner seen."""
    return etree.tostring(one) == etree.tostring(other) or content(one) == content(other)


def arrange(root: Element) -> None:
    """Put all children in the order of the DTD. Tags that are not listed come last."""
    for parent in list(root.iter(*_CHILD_ORDER)):
        order = _CHILD_ORDER[str(parent.tag)].split()
        ranks = [order.index(c.tag) if c.tag in order else len(order) for c in parent]
        if ranks != sorted(ranks):
            ranked = sorted(zip(ranks, parent, strict=True), key=lambda pair: pair[0])
            parent[:] = [child for _, child in ranked]
