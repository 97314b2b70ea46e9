"""The folders of one export, in which equal definitions are written once."""

import re
from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import cache

from lxml import etree

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.powercenter.catalog import Element
from etlmgmt_spark.formats.powercenter.datatypes import whole_number
from etlmgmt_spark.formats.powercenter.writer.elements import (
    arrange,
    content,
    content_of,
    first,
    is_checksummed,
    new,
    or_new,
)
from etlmgmt_spark.model.edit import fresh_name

# The export format of PowerCenter 10.2, for a repository of which we hold no export.
_VERSION = 187
# Exports state their version twice, as in 179.88 and 187.96.
_SECOND_VERSION_LAG = 91
_WINDOWS_CODE_PAGE = re.compile(r"MS(125\d)")

Key = tuple[str, str]

REPLACE = "REPLACE"
RENAME = "RENAME"


class ExportFolder:
    def __init__(self, repository: str, element: Element) -> None:
        self.repository, self.name, self.element = repository, element.get("NAME", ""), element
        self._names: dict[Key, dict[bytes, str]] = {}
        self._content = cache(content_of)
        self._taken: dict[Key, set[str]] = {}
        self._resolutions: dict[Element, str] = {}
        # The names under which the folder may hold something else than what is written.
        self.in_doubt: set[Key] = set()

    def add(self, definition: Element, resolution: str = "", avoiding: Iterable[str] = ()) -> str:
        """Returns the name under which it is written, which is new if its own means another.

        `resolution` is what an import does if the folder has one of that name, unless it is to
        keep that one. `avoiding` are names that the folder is known to use for something else.
        """
        wanted, text = definition.get("NAME", ""), etree.tostring(definition, with_tail=False)
        # Only namesakes can be alike, and `content` takes long.
        namesakes = self._names.setdefault((str(definition.tag), wanted), {})
        if namesakes and text not in namesakes:
            key = content(definition)
            alike = (name for other, name in namesakes.items() if self._content(other) == key)
            if (known := next(alike, None)) is not None:
                namesakes[text] = known
        if text not in namesakes:
            namesakes[text] = self._add_new(definition, resolution, avoiding)
        return namesakes[text]

    def _add_new(self, definition: Element, resolution: str, avoiding: Iterable[str]) -> str:
        wanted = definition.get("NAME", "")
        taken = self._taken.setdefault(_name_space(definition), set())
        name = fresh_name(wanted, taken | {name.upper() for name in avoiding})
        if name != wanted and is_checksummed(definition):
            raise RefusedError(
                f"{wanted}: two different definitions have this name, "
                "and one with a checksum cannot be renamed"
            )
        written = deepcopy(definition)
        written.set("NAME", name)
        self.element.append(written)
        taken.add(name.upper())
        # Under a new name, the folder may have anything.
        self._resolutions[written] = resolution if name == wanted else RENAME
        return name

    @property
    def resolutions(self) -> dict[Element, str]:
        """For all that an import must not reuse."""
        found = ((d, r or RENAME * self.doubts(d)) for d, r in self._resolutions.items())
        return {definition: resolution for definition, resolution in found if resolution}

    def doubts(self, definition: Element) -> bool:
        """A sequence differs after each run, and the folder's own is the one to go on with."""
        stays = definition.get("TYPE") == "Sequence" or definition.get("ISDEFAULT") == "YES"
        return name_of(definition) in self.in_doubt and not stays

    def holds(self, tag: str, name: str) -> bool:
        return name.upper() in self._taken.get((tag, ""), ())


class Export:
    def __init__(self) -> None:
        self._repositories: dict[str, Element] = {}
        self.folders: dict[Key, ExportFolder] = {}
        self.notes: list[str] = []

    def folder(self, repository: str, name: str, natives: Sequence[Element] = ()) -> ExportFolder:
        """`natives` may hold the FOLDER and the REPOSITORY as they were exported."""
        if repository.upper() not in self._repositories:
            stated = first(natives, "REPOSITORY", NAME=repository)
            self._repositories[repository.upper()] = deepcopy(
                or_new(
                    stated, "REPOSITORY", NAME=repository, VERSION=str(_VERSION), CODEPAGE="UTF-8"
                )
            )
        key = (repository.upper(), name.upper())
        if key not in self.folders:
            stated = first(natives, "FOLDER", NAME=name)
            element = deepcopy(or_new(stated, "FOLDER", NAME=name, SHARED="NOTSHARED"))
            self._repositories[key[0]].append(element)
            self.folders[key] = ExportFolder(repository, element)
        return self.folders[key]

    def to_bytes(self) -> bytes:
        repositories = list(self._repositories.values())
        major = whole_number(repositories[0].get("VERSION"), _VERSION)
        version = f"{major}.{major - _SECOND_VERSION_LAG}"
        root = new("POWERMART", *repositories, REPOSITORY_VERSION=version)
        arrange(root)
        return document(root, "powrmart.dtd", _encoding(repositories[0].get("CODEPAGE", "")))


def document(root: Element, grammar: str, encoding: str = "UTF-8") -> bytes:
    """Outside UTF-8, all but ASCII is a character reference, which any code page can hold."""
    etree.indent(root, "    ")
    head = (
        f'<?xml version="1.0" encoding="{encoding}"?>\n<!DOCTYPE {root.tag} SYSTEM "{grammar}">\n'
    )
    body = etree.tostring(root, encoding="UTF-8" if encoding == "UTF-8" else "ASCII")
    return head.encode() + body + b"\n"


def _encoding(code_page: str) -> str:
    """An export declares the code page of its repository."""
    if windows := _WINDOWS_CODE_PAGE.fullmatch(code_page):
        return f"Windows-{windows[1]}"
    return "ISO-8859-1" if code_page == "Latin1" else "UTF-8"


def name_of(definition: Element) -> Key:
    return _name_space(definition)[0], definition.get("NAME", "").upper()


def _name_space(definition: Element) -> Key:
    tag = str(definition.tag)
    kind = definition.get("OBJECTTYPE", "") if tag == "SHORTCUT" else tag
    return kind, definition.get("DBDNAME", "").upper()
