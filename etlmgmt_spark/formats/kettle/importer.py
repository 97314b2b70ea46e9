"""Kettle and Hop, as the import sees them."""

import hashlib
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from lxml import etree
from msgspec.structs import replace

from etlmgmt_spark.formats import xml_tree
from etlmgmt_spark.formats.importing.file_head import Head
from etlmgmt_spark.formats.importing.importer import Importer, Runner
from etlmgmt_spark.formats.importing.objects import WORKFLOW, Found, Need, RawObject
from etlmgmt_spark.formats.kettle import job
from etlmgmt_spark.formats.kettle.call_runs import read_calls
from etlmgmt_spark.formats.kettle.calls import called_by, need_of
from etlmgmt_spark.formats.kettle.environment_files import (
    SHARED_OBJECTS,
    is_environment,
    scan_properties,
    scan_shared,
)
from etlmgmt_spark.formats.kettle.environments import projects
from etlmgmt_spark.formats.kettle.flavour import KETTLE, Flavour
from etlmgmt_spark.formats.kettle.node import Node
from etlmgmt_spark.formats.kettle.projects import where_is
from etlmgmt_spark.formats.kettle.references import (
    CALLS,
    JOB,
    connection_key,
    flow_key,
    named_key,
    need,
    own_keys,
)
from etlmgmt_spark.formats.kettle.scrub import scrub
from etlmgmt_spark.formats.kettle.transformation import read_transformation
from etlmgmt_spark.formats.xml_pieces import Piece
from etlmgmt_spark.formats.xml_tree import Element
from etlmgmt_spark.model.workflow import Workflow

_CONTAINERS = frozenset((b"repository", b"transformations", b"jobs"))
_NO_CONTENT = ("GUI", "modified_date", "modified_user", "created_date", "created_user")
_OWN_FOLDER = re.compile(rb"Internal\.\w+\.\w+\.(?:Directory|Folder)")


def is_export(flavour: Flavour, head: Head) -> bool:
    if is_environment(flavour, head):
        return True
    signs = {flavour.flow: "<info>", flavour.job: f"<{flavour.entries}"}
    if flavour.tool == KETTLE.tool:
        signs["repository"] = "<transformations"
    if head.root == flavour.job and "<name" in head.text and "<created_user" in head.text:
        return True
    return head.root in signs and signs[head.root] in head.text


def _scan(flavour: Flavour, path: str, pieces: Iterator[Piece]) -> Iterator[Found]:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    for piece in pieces:
        root = xml_tree.parse(piece.content)
        if root.tag == SHARED_OBJECTS:
            yield scan_shared(path, root)
            continue
        is_flow = root.tag == flavour.flow
        info = Node(next(root.iterchildren("info"), root) if is_flow else root)
        name = stem if info.on("name_sync_with_filename") else info["name"] or stem
        for element in info.element.iterchildren("name"):
            element.text = name
        key = flow_key(flavour, info["directory"], name, WORKFLOW if is_flow else JOB)
        content, secrets = scrub(root, f"{path}/{name}")
        found = Found(key, "part", content, piece.line, secrets=secrets)
        if root.tag not in (flavour.flow, flavour.job):
            yield found
            continue
        digest = hashlib.sha256(content).hexdigest()
        # Equal for copies that do the same in any folder: see `projects`.
        found = replace(found, enclosure=b"" if _OWN_FOLDER.search(content) else digest.encode())
        yield _flow(found, root, flavour) if is_flow else _job(found, info, flavour, path)
        # Others ask for a file or for a place in a repository, which stands for what is there.
        own, *aliases = (*own_keys(flavour, path, key.kind) * (not piece.enclosure), named_key(key))
        summary = job.summary(Node(root), name, digest * is_flow)
        yield Found(own, "part", summary, piece.line, ((key,),) * is_flow, tuple(aliases))
        callers = (step for step in Node(root).all(flavour.step) if called_by(step))
        if needs := tuple(dict.fromkeys(need_of(step, flavour, path) for step in callers)):
            yield Found(key._replace(kind=CALLS), "runner", content, piece.line, needs)


def _flow(found: Found, root: Element, flavour: Flavour) -> Found:
    steps = root.findall(flavour.step)
    return replace(
        found, role="workflow", needs=_connections(root, steps, flavour), steps=len(steps)
    )


def _connections(root: Element, steps: Iterable[Element], flavour: Flavour) -> tuple[Need, ...]:
    """Those that the file uses and does not define."""
    used = {e.text for step in steps for e in step if str(e.tag).endswith("connection")}
    used -= {own.findtext("name") for own in root.iterchildren("connection")}
    return tuple((connection_key(flavour, name),) for name in sorted(filter(None, used)))


def _job(found: Found, top: Node, flavour: Flavour, path: str) -> Found:
    needs = (need(e, flavour, path) for e in job.entries(top, flavour) if job.is_call(e, flavour))
    shared = _connections(top.element, (e.element for e in job.entries(top, flavour)), flavour)
    return replace(found, role="runner", needs=(*dict.fromkeys(needs), *shared))


def _digest(raw: RawObject) -> bytes:
    root = xml_tree.parse(raw.content)
    etree.strip_elements(root, *_NO_CONTENT)
    return xml_tree.digest(root, frozenset(), frozenset())


@dataclass
class _Builder:
    flavour: Flavour
    _last: Sequence[RawObject] = ()

    def workflow(self, objects: Sequence[RawObject], variant: str) -> Workflow:
        self._last = objects
        return self._read(None, variant)

    def _read(self, change: Callable[[Sequence[Node]], None] | None, variant: str = "") -> Workflow:
        objects = self._last
        root, *shared = (xml_tree.parse(raw.content) for raw in objects)
        if change:
            change(Node(root).all(self.flavour.step))
        key, where = objects[0].key, where_is(objects[0])
        return replace(read_transformation(root, key, self.flavour, where, shared), variant=variant)

    def runner(self, objects: Sequence[RawObject], variant: str) -> Runner:
        if objects[0].key.kind == CALLS:
            return read_calls(objects, variant, self.flavour, self._read)
        return job.read_job(objects, variant, self.flavour)


def importer(flavour: Flavour) -> Importer:
    return Importer(
        flavour.tool,
        partial(is_export, flavour),
        partial(_Builder, flavour),
        partial(_scan, flavour),
        scan_properties,
        containers=_CONTAINERS,
        digest=_digest,
        projects=projects(flavour),
        export_name=rf"\.(?:{flavour.extension}|{flavour.job_extension})$",
    )


IMPORTER = importer(KETTLE)
