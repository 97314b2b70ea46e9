"""Cutting files into objects. A package gives each data flow, and the rest of it twice: as what
runs the flows, and as the variables and connections that they need.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import cast
from urllib.parse import unquote

from lxml import etree

from etlmgmt_spark.formats import xml_tree
from etlmgmt_spark.formats.importing.file_head import Head
from etlmgmt_spark.formats.importing.objects import (
    WORKFLOW,
    Found,
    Key,
    Need,
    RawObject,
    UnreadableError,
)
from etlmgmt_spark.formats.ssis.assignments import SETS, assigned_by, bare, locked_in
from etlmgmt_spark.formats.ssis.markup import TOOL, Node, local, selecting
from etlmgmt_spark.formats.ssis.scrub import scrub
from etlmgmt_spark.formats.xml_pieces import Piece
from etlmgmt_spark.formats.xml_tree import Element, xml

# The kinds of keys. No object has the last three: they tell `projects` what a package calls, which
# of that package's parameters it sets, and which variables of its own callers.
PACKAGE, RUNNER, CONNECTION, PARAMETERS = "package", "control flow", "connection", "parameters"
CONFIGURATION, CALLED, PASSED = "configuration", "called package", "passed parameter"
INHERITED = "inherited variable"
# The parts of what stands in a package in place of a data flow.
FLOW, USES = "flow", "uses"
XML_FILE = "1"

EXPORT_NAME = r"\.(?:dtsx|conmgr|dtsconfig)$"
_OF_A_PROJECT = re.compile(rf"{EXPORT_NAME}|project\.(?:params|manifest)$", re.IGNORECASE)
_SIGNS = {
    **dict.fromkeys(("Executable", "ConnectionManager"), "www.microsoft.com/SqlServer/Dts"),
    **{"Parameters": "www.microsoft.com/SqlServer/SSIS", "DTSConfiguration": ""},
}
_LAYOUT = ("{*}DesignTimeProperties", "{*}PackageVariables", "{*}PackageVariable")
_SET_BY_A_FLOW = selecting(
    "components/component/properties/property[@name='VariableName' or @name='ReadWriteVariables']"
    "/text()"
)
_CODE_OF_A_FLOW = selecting("components/component/properties/property[@name='SourceCode']//text()")
_GUID = re.compile(r"\{[0-9A-F-]{36}\}")
_ENCRYPTED = (
    "the whole of it is encrypted; open it in the SSIS designer, set ProtectionLevel to "
    "DontSaveSensitive, and save it again"
)


def recognises(head: Head) -> bool:
    if head.root == "EncryptedData":
        return bool(_OF_A_PROJECT.search(head.path.removesuffix(".gz")))
    return head.root in _SIGNS and _SIGNS[head.root] in head.text


def key_of(kind: str, name: str, folder: str = "") -> Key:
    return Key(TOOL, TOOL, folder, kind, name)


def file_name(path: str) -> str:
    return posixpath.basename(path.replace("\\", "/").strip().removesuffix(".gz"))


def package_name(path: str) -> str:
    """The names in an .ispac are spelt as in a URL."""
    name = unquote(file_name(path)) if ".ispac!/" in path.lower() else file_name(path)
    return re.sub(r"(?i)\.dtsx$", "", name).replace("/", ".")


def scan(path: str, pieces: Iterator[Piece]) -> Iterator[Found]:
    for piece in pieces:
        root = xml_tree.parse(piece.content)
        tag = local(root.tag)
        if tag == "EncryptedData":
            raise UnreadableError(_ENCRYPTED)
        if tag == "Executable":
            yield from _package(root, path, piece.line)
            continue
        key = key_of(CONFIGURATION, file_name(path).lower())
        aliases: tuple[Key, ...] = ()
        if tag == "Parameters":
            key = key_of(PARAMETERS, "Project.params")
        elif tag == "ConnectionManager":
            node = Node(root)
            key, aliases = (
                key_of(CONNECTION, node.name),
                (key_of(CONNECTION, node["DTSID"].upper()),),
            )
        secrets = scrub(root, (), f"{posixpath.dirname(path)}/{key.name}")
        yield Found(key, "part", xml(root), piece.line, aliases=aliases, secrets=secrets)


def _package(root: Element, path: str, line: int) -> Iterator[Found]:
    name = package_name(path)
    own = key_of(PACKAGE, name, name)
    flows = {_cut_out(flow): flow for flow in [*root.iter("pipeline")] if not flow.get(FLOW)}
    etree.strip_elements(root, *_LAYOUT, "{*}BinaryItem")
    secrets, top, stubs = scrub(root, [*flows.values()], path), Node(root), [*root.iter("pipeline")]
    names = [root.get(FLOW, "")] if root.get(FLOW) else _flow_names(top, stubs)
    keys = [key_of(WORKFLOW, flow_name, name) for flow_name in names]
    for key, stub in zip(keys, stubs, strict=True):
        stub.set(FLOW, key.name)
        if (flow := flows.get(stub)) is not None:
            steps, at = len(flow.findall("components/component")), cast(int, flow.sourceline)
            yield Found(key, "workflow", xml(flow), line + at - 1, ((own,),), steps=steps)
    if not root.get(FLOW):
        content, needs = xml(root), tuple(dict.fromkeys(_needs(top)))
        yield Found(own, "part", content, line, needs, secrets=secrets)
        runs = ((own,), *((key,) for key in keys))
        yield Found(key_of(RUNNER, name, name), "runner", content, line, runs)


def _cut_out(flow: Element) -> Element:
    """Gives what takes its place, which tells the package of its variables and connections."""
    names = [*_SET_BY_A_FLOW(flow), *locked_in("".join(_CODE_OF_A_FLOW(flow)))]
    stub = flow.makeelement("pipeline", {SETS: ",".join(names)})
    used = (element.get for element in flow.iter("connection"))
    pairs = {(get("connectionManagerID", ""), get("connectionManagerRefId", "")) for get in used}
    for reference, named in sorted(pairs):
        etree.SubElement(stub, USES, id=reference, name=named)
    next(flow.iterancestors()).replace(flow, stub)
    return stub


def as_export(raw: RawObject) -> bytes:
    """A data flow by itself is a package that says which one it holds."""
    if raw.role != "workflow":
        return raw.content
    root = etree.Element(f"{{{_SIGNS['Executable']}}}Executable", {FLOW: raw.key.name})
    root.append(xml_tree.parse(raw.content))
    return xml(root)


def _flow_names(top: Node, stubs: list[Element]) -> list[str]:
    """A task's name is unique only in its container, so namesakes get those of theirs."""
    tasks = {node.data.element: node for node in top.below() if node.data.tag == "pipeline"}
    paths = [
        [node.label for node in tasks[stub].around()][-2::-1] if stub in tasks else ["Data Flow"]
        for stub in stubs
    ]
    namesakes, seen, names = Counter(path[-1].upper() for path in paths), Counter[str](), []
    for path in paths:
        name = (path[-1] if namesakes[path[-1].upper()] == 1 else ".".join(path)).replace("/", ".")
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def configurations_of(top: Node) -> list[Node]:
    return top.all("Configuration") if top.on("EnableConfig") else []


def called_path(task: Node, connections: list[Node]) -> str:
    """The file of the package that an Execute Package task runs, or its place on a server."""
    if named := task.data.text_of("PackageName"):
        return named
    used = task.data.text_of("Connection").upper()
    files = (c for c in connections if used in (c["DTSID"].upper(), c.name.upper()))
    return next((file.data["ConnectionString"] for file in files), "")


def _needs(top: Node) -> Iterator[Need]:
    yield (key_of(PARAMETERS, "Project.params"),)
    connections = top.all("ConnectionManager")
    used = [element.get("id", "") for element in top.element.iter(USES)]
    for task in top.below():
        used += (text for name, text in task.data.settings.items() if "Connection" in name)
        if names := {bare(name) for name in assigned_by(task)} - {""}:
            names -= {variable.name for node in task.around() for variable in node.all("Variable")}
            yield from ((key_of(INHERITED, name),) for name in sorted(names))
        if task.data.tag == "ExecutePackageTask":
            path = called_path(task, connections).replace("\\", "/").lower()
            called = package_name(path)
            yield (key_of(CALLED, called, posixpath.basename(posixpath.dirname(path))),)
            for passed in task.data.all("ParameterAssignment"):
                yield (key_of(PASSED, passed.text_of("ParameterName"), called),)
    own = {connection["DTSID"].upper() for connection in connections}
    for text in dict.fromkeys(used):
        if (found := _GUID.match(text.upper())) and found[0] not in own:
            yield (key_of(CONNECTION, found[0]),)
    for configuration in configurations_of(top):
        if configuration["ConfigurationType"] == XML_FILE:
            yield (key_of(CONFIGURATION, file_name(configuration["ConfigurationString"]).lower()),)
