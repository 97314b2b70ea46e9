"""A workflow's part of the architecture graph: its steps and columns, and the edges to datasets."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

from etlmgmt_spark.lineage.dependencies import Dependency, Node, output_node
from etlmgmt_spark.model.access import accesses
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.types import type_text

# src, dst and relation.
Edge = tuple[str, str, str]
# id, kind, parent, name, type and workflow_id.
Vertex = tuple[str, str, str, str, str, str]


def vertices(graph: Graph) -> Iterator[Vertex]:
    workflow_id = graph.workflow.id
    for step in graph.workflow.steps:
        parent = _id(workflow_id, Node("step", step.name))
        yield parent, "step", "", step.name, step.kind, workflow_id
        for column in step.columns:
            node = Node("column", step.name, column.name)
            node = output_node(graph, step.name, column.name) if column.role == "out" else node
            yield (
                _id(workflow_id, node),
                "column",
                parent,
                column.name,
                type_text(column.type),
                workflow_id,
            )


def edges(
    graph: Graph, by_step: Mapping[str, Sequence[Dependency]], workflow_id: str
) -> dict[Edge, None]:
    """Each once, in the order of the steps."""
    id_of = cache(partial(_id, workflow_id))
    found: list[Edge] = [
        (id_of(start), id_of(end), relation)
        for dependencies in by_step.values()
        for start, end, relation in dependencies
        if start.owner and end.owner
    ]
    for access in accesses(graph):
        step, dataset = _id(workflow_id, Node("step", access.step)), f"dataset:{access.dataset.id}"
        found.append(
            (step, dataset, "feeds") if access.mode == "write" else (dataset, step, "feeds")
        )
    for called, callers in graph.callers.items():
        ends = (_id(workflow_id, Node("step", caller)) for caller in callers)
        found += ((_id(workflow_id, Node("step", called)), end, "calls") for end in ends)
    return dict.fromkeys(found)


def _id(workflow_id: str, node: Node) -> str:
    kind = node.kind
    if kind in ("column", "result"):
        return f"{kind}:{workflow_id}#{node.owner}#{node.name}"
    return (
        f"step:{workflow_id}#{node.owner}" if kind == "step" else f"field:{node.owner}#{node.name}"
    )
