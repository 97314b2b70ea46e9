"""Look-ups over a workflow's steps and links."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from typing import Any, TypeVar

import networkx as nx

from etlmgmt_spark.model.column import TABLE, Column
from etlmgmt_spark.model.schedule import Schedule, bind
from etlmgmt_spark.model.schemata import Schemata, schemata
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.workflow import Link, Workflow

# A step's name and the name of one of its columns.
Port = tuple[str, str]

_Result = TypeVar("_Result")
_Node = TypeVar("_Node")


class Graph:
    """An index of one workflow. Each part is built when it is first used."""

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        self.steps: dict[str, Step] = {step.name: step for step in workflow.steps}
        self.derived: dict[object, Any] = {}
        self._schemata: dict[str, Schemata] = {}

    def bound(self, schedule: Schedule | None) -> "Graph":
        """The graph as this schedule runs it. No schedule changes a column or a link."""
        if schedule is None:
            return self
        return self.linked_alike(bind(self.workflow, schedule))

    def linked_alike(self, workflow: Workflow) -> "Graph":
        """The graph of a workflow that has the same steps, columns and links."""
        graph = Graph(workflow)
        graph.inputs, graph.outputs = self.inputs, self.outputs
        graph.links_into, graph.links_from = self.links_into, self.links_from
        if all(graph.steps[name].conditions == s.conditions for name, s in self.steps.items()):
            graph.callers, graph.digraph, graph.order = self.callers, self.digraph, self.order
        return graph

    @cached_property
    def inputs(self) -> dict[str, dict[str, Column]]:
        return {name: {c.name: c for c in step.inputs} for name, step in self.steps.items()}

    @cached_property
    def outputs(self) -> dict[str, dict[str, Column]]:
        return {name: {c.name: c for c in step.outputs} for name, step in self.steps.items()}

    @cached_property
    def links_into(self) -> dict[str, dict[str, Link]]:
        """For each step, the link that feeds each of its linked inputs."""
        found: dict[str, dict[str, Link]] = {name: {} for name in self.steps}
        for link in self.workflow.links:
            found[link.to_step][link.to_column] = link
        return found

    @cached_property
    def links_from(self) -> dict[str, dict[str, list[Link]]]:
        """For each step, the links that leave each of its linked outputs."""
        found: dict[str, dict[str, list[Link]]] = {name: {} for name in self.steps}
        for link in self.workflow.links:
            found[link.from_step].setdefault(link.from_column, []).append(link)
        return found

    @cached_property
    def callers(self) -> dict[str, list[str]]:
        """For each step that formulas call, the steps that hold those formulas."""
        found = defaultdict(list)
        for step in self.workflow.steps:
            for name in sorted(self.steps.keys() & step.values("call")):
                found[name].append(step.name)
        return dict(found)

    @cached_property
    def digraph(self) -> "nx.DiGraph[str]":
        """Steps, with an edge wherever a link or a call carries values."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.steps)
        graph.add_edges_from(sorted({(x.from_step, x.to_step) for x in self.workflow.links}))
        graph.add_edges_from((a, b) for a, callers in self.callers.items() for b in callers)
        return graph

    @cached_property
    def order(self) -> tuple[str, ...]:
        """Step names, providers first and otherwise by name. Readers refuse cycles."""
        return tuple(nx.lexicographical_topological_sort(self.digraph))

    @cached_property
    def lookup_tables(self) -> dict[str, str]:
        """For each lookup, the step that supplies its table."""
        return {
            name: link.from_step
            for name, step in self.steps.items()
            if step.kind == "lookup"
            for column, link in self.links_into[name].items()
            if self.inputs[name][column].group == TABLE
        }

    @cached_property
    def table_steps(self) -> set[str]:
        """Those that supply a lookup's table."""
        return set(self.lookup_tables.values())

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, step in self.steps.items() if step.kind in kinds]

    def consumers(self, name: str) -> set[str]:
        return {x.to_step for links in self.links_from[name].values() for x in links}

    def schemata(self, step: str) -> Schemata:
        if step not in self._schemata:
            self._schemata[step] = schemata(self.steps[step], self.links_into[step])
        return self._schemata[step]


def once_for_each_graph(derive: Callable[[Graph], _Result]) -> Callable[[Graph], _Result]:
    """Keeps the result with the graph. All callers share it, so none may change it."""

    @wraps(derive)
    def derived(graph: Graph) -> _Result:
        if derived not in graph.derived:
            graph.derived[derived] = derive(graph)
        result: _Result = graph.derived[derived]
        return result

    return derived


def reachable(starts: Iterable[_Node], onward: Callable[[_Node], Iterable[_Node]]) -> set[_Node]:
    """The starts, and all that `onward` leads to from them, however far."""
    found = set(starts)
    pending = list(found)
    while pending:
        for node in onward(pending.pop()):
            if node not in found:
                found.add(node)
                pending.append(node)
    return found
