"""The definitions that mappings and workflows refer to by name."""

from copy import deepcopy
from dataclasses import dataclass, field, replace

from lxml import etree

from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model.column import Table
from etlmgmt_spark.model.operations import Options

Element = etree._Element

TOOL = "powercenter"
_MAX_SHORTCUT_HOPS = 8


def own_attributes(element: Element | None) -> dict[str, str]:
    return {} if element is None else {str(name): str(value) for name, value in element.items()}


def shell(element: Element, without: tuple[str, ...] | None = None) -> bytes:
    """The element without children, or without those that have these tags."""
    copy = etree.Element(element.tag, own_attributes(element))
    if without is not None:
        for child in element.iterchildren(etree.Element):
            if child.tag not in without:
                copy.append(deepcopy(child))
                copy[-1].tail = None
    return xml(copy)


def attributes(element: Element | None, tag: str = "ATTRIBUTE") -> dict[str, str]:
    """The NAME and VALUE of each such child. Where partitions repeat a name, the first's."""
    found: dict[str, str] = {}
    for child in () if element is None else element.iterchildren(tag):
        found.setdefault(child.get("NAME", ""), child.get("VALUE", ""))
    return found


@dataclass
class Reading:
    """What was made of an element, so that it is read once however many mappings use it."""

    xml: bytes = b""
    table: Table | None = None
    unmodelled: dict[str, Options] = field(default_factory=dict)


@dataclass
class Definition:
    """An object of a folder, and the shortcuts that led to it."""

    element: Element
    folder: "Folder"
    shortcuts: tuple[Element, ...] = ()
    reading: Reading = field(default_factory=Reading)

    @property
    def native(self) -> tuple[bytes, ...]:
        self.reading.xml = self.reading.xml or xml(self.element)
        return (self.reading.xml, *map(xml, self.shortcuts))


@dataclass
class Folder:
    """`native` holds the FOLDER and REPOSITORY elements, without their children."""

    catalog: "Catalog"
    repository: str
    name: str
    native: tuple[bytes, ...] = ()
    _objects: dict[tuple[str, str], list[Definition]] = field(default_factory=dict)

    def add(self, element: Element, reading: Reading | None = None) -> None:
        tag = element.get("OBJECTTYPE", "") if element.tag == "SHORTCUT" else element.tag
        key = (tag, element.get("NAME", "").upper())
        self._objects.setdefault(key, []).append(
            Definition(element, self, (), reading or Reading())
        )

    def find(self, tag: str, name: str, database: str = "") -> Definition | None:
        """Follows shortcuts. A dangling one is returned as it is: its tag is SHORTCUT."""
        found = self._own(tag, name, database)
        for _ in range(_MAX_SHORTCUT_HOPS):
            if found is None or found.element.tag != "SHORTCUT":
                break
            link = found.element
            folder = self.catalog.folder(link.get("REPOSITORYNAME", ""), link.get("FOLDERNAME", ""))
            wanted = (tag, link.get("REFOBJECTNAME", ""), link.get("REFERENCEDDBD", ""))
            target = folder._own(*wanted)
            if target is None and link.get("REFERENCETYPE") == "LOCAL":
                # A local shortcut keeps the name of the repository where it was first made.
                target = self.catalog.folder(found.folder.repository, folder.name)._own(*wanted)
            if target is None:
                break
            found = replace(target, shortcuts=(*found.shortcuts, link))
        return found

    def all(self, tag: str) -> list[Definition]:
        return [found[0] for (kind, _), found in self._objects.items() if kind == tag]

    def _own(self, tag: str, name: str, database: str) -> Definition | None:
        for found in self._objects.get((tag, name.upper()), ()):
            stated = found.element.get("DBDNAME", "")
            if not database or not stated or stated.upper() == database.upper():
                return found
        return None


class Catalog:
    """Of several definitions under one name, the first that was added is used."""

    def __init__(self) -> None:
        self._folders: dict[tuple[str, str], Folder] = {}

    def folder(self, repository: str, name: str) -> Folder:
        key = (repository.upper(), name.upper())
        if key not in self._folders:
            self._folders[key] = Folder(self, repository, name)
        return self._folders[key]


def task_tag(task_type: str) -> str:
    """The tag of the element that defines a task of this type."""
    return task_type.upper() if task_type in ("Session", "Worklet") else "TASK"
