"""A data flow, as a workflow."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import networkx as nx
from msgspec.structs import replace

from etlmgmt_spark.formats.datasets import with_values
from etlmgmt_spark.formats.importing.objects import Key
from etlmgmt_spark.formats.ssis.component import Component
from etlmgmt_spark.formats.ssis.drawing import Drawing, Names, Rows
from etlmgmt_spark.formats.ssis.harmless import other_attributes
from etlmgmt_spark.formats.ssis.kinds import kind_of
from etlmgmt_spark.formats.ssis.package import Package
from etlmgmt_spark.formats.ssis.steps.rules import draw
from etlmgmt_spark.formats.ssis.variables import Scope
from etlmgmt_spark.formats.xml_tree import Element, xml
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.edit import map_datasets
from etlmgmt_spark.model.run_settings import ERROR_LIMIT, HIGH_PRECISION, NATIVE
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.workflow import Problem, Workflow

# A row on which a component fails ends the run, and decimals are exact.
SETTINGS = ((ERROR_LIMIT, "1"), (HIGH_PRECISION, "YES"))
_REQUIRED, _NOT_SUPPORTED = "2", "0"


def read_data_flow(pipeline: Element, key: Key, package: Package) -> Workflow:
    task = package.flows.get(key.name, package.top)
    scope = Scope(package, task)
    overrides = scope.overrides(task)
    components = [Component(e, overrides) for e in pipeline.iterfind("components/component")]
    names = Names()
    for component in components:  # a dot sets a part's name apart, and a slash a shared step's
        component.name = names.fresh(component.name.replace("/", "_").replace(".", "_"))
    paths, problems = _paths(pipeline, components)
    drawings = _drawn(components, paths, scope)
    steps = [step for drawing in drawings for step in _finished(drawing)]
    problems += (problem for drawing in drawings for problem in _problems(drawing))
    return Workflow(
        *key[:3],
        key.name,
        steps=tuple(sorted(steps, key=lambda step: step.name)),
        links=tuple(sorted(link for drawing in drawings for link in drawing.links)),
        parameters=scope.parameters,
        settings=(*SETTINGS, *_settings(pipeline, scope)),
        description=_own_words(task["Description"], "Data Flow Task"),
        problems=(*package.problems, *problems),
        project=key.project,
        owner=package.top["CreatorName"],
    )


def _own_words(description: str, usual: str) -> str:
    return "" if description == usual else description


def _paths(
    pipeline: Element, components: Sequence[Component]
) -> tuple[dict[str, str], list[Problem]]:
    """The output that feeds each input. A path that would close a loop is left out."""
    starts = {port.id: c.name for c in components for port in c.outputs}
    ends = {port.id: c.name for c in components for port in c.inputs}
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(component.name for component in components)
    found, problems = {}, []
    for path in pipeline.iterfind("paths/path"):
        start, end = path.get("startId", ""), path.get("endId", "")
        is_whole = start in starts and end in ends and end not in found
        if is_whole and not nx.has_path(graph, ends[end], starts[start]):
            graph.add_edge(starts[start], ends[end])
            found[end] = start
        else:
            message = f"the path {path.get('name', '')} lacks an end, or leads back to its start"
            problems.append(Problem("broken-link", message))
    return found, problems


def _drawn(
    components: Sequence[Component], paths: Mapping[str, str], scope: Scope
) -> list[Drawing]:
    """Each after those that feed it."""
    fed = defaultdict(list)
    for component in components:
        for port in (port for port in component.inputs if port.id in paths):
            fed[paths[port.id]].append(component)
    waiting = {c: sum(port.id in paths for port in c.inputs) for c in components}
    ready, sent, drawings = [c for c in components if not waiting[c]], dict[str, Rows](), []
    for component in ready:
        inputs = {port.id: sent[paths[port.id]] for port in component.inputs if port.id in paths}
        drawings.append(Drawing(component, kind_of(component), scope, inputs, fed.keys()))
        draw(drawings[-1])
        sent |= drawings[-1].outputs
        for later in (later for port in component.outputs for later in fed.get(port.id, ())):
            waiting[later] -= 1
            ready += [later] * (not waiting[later])
    return drawings


def _finished(drawing: Drawing) -> Iterator[Step]:
    """Every part keeps the whole component."""
    element, values = drawing.component.element, drawing.scope.values
    native = (xml(element),)
    for step in drawing.steps:
        if values and step.tables:
            step = map_datasets(step, lambda dataset: with_values(dataset, values))
        about = _own_words(element.get("description", ""), drawing.kind) * (
            step.name == drawing.name
        )
        yield replace(step, native=native, description=about)


def _problems(drawing: Drawing) -> Iterator[Problem]:
    for text in dict.fromkeys(drawing.unparsed):
        yield Problem("unparsed-expression", text, drawing.name)
    for step in drawing.steps:
        if isinstance(step.operation, ops.Opaque):
            yield Problem("opaque-step", step.operation.reason, step.name)
        yield from (Problem("unparsed-sql", s.error, step.name) for s in step.statements if s.error)
        for name in step.values("unknown"):
            yield Problem("unknown-function", f"{name} is not understood", step.name)
    for reference, name in drawing.component.connections:
        package = drawing.scope.package
        if not (package.connection(reference) or package.connection(name)):
            message = f"the connection manager {name or reference} is not among the exports"
            yield Problem("absent-connection", message, drawing.name)


def _settings(pipeline: Element, scope: Scope) -> Iterator[tuple[str, str]]:
    yield from ((NATIVE + name, text) for name, text in other_attributes(pipeline))
    options = (node["TransactionOption"] for node in scope.task.around())
    if next((own for own in options if own in (_REQUIRED, _NOT_SUPPORTED)), "") == _REQUIRED:
        yield "transaction", "with the other tasks of its container"
    if (forced := scope.task["ForceExecutionResult"]) not in ("", "-1"):
        yield "ForceExecutionResult", forced
