"""Which shared definitions a folder is known to hold, so that an import may reuse them.

A workflow keeps this among its natives, and a merged one that of each original.
"""

from collections.abc import Iterable
from hashlib import blake2b

from lxml import etree

from etlmgmt_spark.formats.powercenter.catalog import Element, Folder
from etlmgmt_spark.formats.powercenter.instances import Instance
from etlmgmt_spark.formats.xml_tree import xml

TAG = "HELD"


def mark(definition: bytes) -> str:
    return blake2b(definition, digest_size=8).hexdigest()


def held(folder: Folder, instances: Iterable[Instance], functions: Iterable[bytes]) -> bytes:
    """Behind a shortcut, the folder holds only that."""
    parts = set(functions)
    for found in (instance.definition for instance in instances):
        if found and found.shortcuts:
            parts.add(xml(found.shortcuts[0]))
        elif found and found.folder is folder and _is_shared(found.element):
            parts.add(found.native[0])
    marks = " ".join(sorted(map(mark, parts)))
    return xml(etree.Element(TAG, REPOSITORY=folder.repository, FOLDER=folder.name, MARKS=marks))


def _is_shared(definition: Element) -> bool:
    return definition.getparent() is None
