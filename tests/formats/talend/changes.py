"""Each setting and each link of some jobs, changed one at a time."""

import copy
import json
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.formats.importing.in_process import read_contents
from etlmgmt_spark.formats.talend import harmless
from etlmgmt_spark.formats.talend.builder import BY_NAMES
from etlmgmt_spark.formats.talend.importer import IMPORTER
from etlmgmt_spark.formats.talend.job import LOOKUP, node_of, read_job
from etlmgmt_spark.formats.talend.natives import filled
from etlmgmt_spark.formats.xml_tree import Element, parse, xml
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.identity import identity


class Change(NamedTuple):
    """`make` edits a copy of `element`, in a copy of its job."""

    root: Element
    element: Element
    make: Callable[[Element], None]
    is_a_step: bool = False

    def shows(self):
        root = copy.deepcopy(self.root)
        (element,) = root.xpath(self.root.getroottree().getpath(self.element), namespaces=_of(root))
        self.make(element)
        try:
            return _identity(xml(root), self.is_a_step) != _identity(xml(self.root), self.is_a_step)
        except EtlmgmtError:
            return True


_KNOWN = {}


def _of(root):
    return {prefix: name for prefix, name in root.nsmap.items() if prefix}


def _identity(item, is_a_step):
    if (item, is_a_step) not in _KNOWN:
        (job,) = read_contents({"P/process/job_0.1.item": item}, IMPORTER).workflows.values()
        # That one covers every component of a job with control, and would hide what a step lacks.
        settings = tuple(pair for pair in job.settings if not is_a_step or pair[0] != BY_NAMES)
        _KNOWN[item, is_a_step] = identity(Graph(replace(job, settings=settings)))
    return _KNOWN[item, is_a_step]


def root_of(workflow):
    texts = {step.name: step.native[0] for step in workflow.steps if step.native}
    return parse(filled(workflow.native[0], texts))


def other(value):
    if value in ("true", "false"):
        return str(value == "false").lower()
    if value.isdecimal():
        return str(int(value) + 1)
    return f'"x{value[1:]}' if value.startswith('"') else f"x{value}"


def setting(attribute):
    return lambda element: element.set(attribute, other(element.get(attribute, "")))


def of_settings(workflow):
    """Pairs of (owner, setting, how it is read) and a change; None for a harmless setting."""
    root = root_of(workflow)
    job, kinds = read_job(root, {}), {step.name: step.kind for step in workflow.steps}
    links = [(link.settings, link.element, "") for link in job.connections]
    own = [(job.settings, element, "") for element in root.iterchildren("parameters")]
    nodes = [
        (n.settings, n.element, kinds.get(n.name, "")) for n in job.nodes.values() if n.is_active
    ]
    for settings, element, kind in (*nodes, *links, *own):
        way = kind if kind in ("", "opaque") else "understood"
        for child in element.iterchildren("elementParameter"):
            name = child.get("name")
            if child.get("field") == "LABEL" or settings.is_switched_off(name):
                continue
            if harmless.is_harmless(settings.owner, name, kind != "opaque"):
                yield (settings.owner, name, way), None
            elif settings.is_json and name == "PROPERTIES":
                yield from _of_json(root, settings, child, way)
            elif len(child):
                for cell in child:
                    key = settings.owner, f"{name}.{cell.get('elementRef')}", way
                    yield key, Change(root, cell, setting("value"), bool(kind))
            elif child.get("field") != "TABLE":
                yield (settings.owner, name, way), Change(root, child, setting("value"), bool(kind))


def _of_json(root, settings, element, way):
    before = dict(settings.stated(bool))
    for path in _stored(json.loads(element.get("value")), ()):

        def make(element, path=path):
            part = document = json.loads(element.get("value"))
            for key in path:
                part = part[key]
            was = part["storedValue"]
            is_switch = isinstance(was, dict) and isinstance(was.get("value"), bool)
            part["storedValue"] = {"value": not was["value"]} if is_switch else other(str(was))
            element.set("value", json.dumps(document))

        node = copy.deepcopy(element.getparent())
        make(node.find("elementParameter[@name='PROPERTIES']"))
        changed = node_of(node).settings.stated(bool)
        name = next(name for name, value in changed if before.get(name) != value)
        if not settings.is_switched_off(name):
            is_listed = harmless.is_harmless(settings.owner, name, way != "opaque")
            yield (
                (settings.owner, name, f"{way} JSON"),
                None if is_listed else Change(root, element, make, bool(way)),
            )


def _stored(part, path):
    if isinstance(part, dict) and "storedValue" in part:
        yield path
    elif isinstance(part, dict):
        for key, inner in part.items():
            yield from _stored(inner, (*path, key))


def of_attributes(workflow):
    """Those of an opaque step's columns, and of a tMap. `persistent` is only saved when on."""
    root = root_of(workflow)
    job, kinds = read_job(root, {}), {step.name: step.kind for step in workflow.steps}
    for node in (node for node in job.nodes.values() if node.is_active):
        way = "opaque" if kinds.get(node.name) == "opaque" else "understood"
        lookups = {link.label for link in job.rows_into[node.name] if link.style == LOOKUP}
        for element in node.element.xpath("nodeData//*" + " | metadata/column" * (way == "opaque")):
            owner = node.component if element.tag != "column" else "any"
            part = element.getparent().tag if element.tag == "mapperTableEntries" else ""
            part = "lookup" if element.get("name") in lookups and not part else part
            for name in {*element.keys(), *["persistent"] * (part == "lookup")}:
                key = (
                    owner,
                    ".".join(filter(None, (part, element.tag, name.rpartition("}")[2]))),
                    way,
                )
                make = _store_on_disk if name == "persistent" else setting(name)
                yield (
                    key,
                    None if name in harmless.ONLY_SHOWN else Change(root, element, make, True),
                )


def _store_on_disk(table):
    table.set("persistent", "true")


def of_links(workflow):
    """Each link taken away, by its kind and the components at its ends."""
    root = root_of(workflow)
    job = read_job(root, {})
    for link in job.connections:
        ends = [
            job.nodes[n].component if n in job.nodes else "" for n in (link.source, link.target)
        ]
        kind = link.connector if not link.carries_rows else f"rows {link.style}"
        yield (kind, *ends), Change(root, link.element, lambda e: e.getparent().remove(e))
