"""The order of dependence between workflows, and the targets that nothing reads."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from etlmgmt_spark.lineage.namesakes import Name, Namesakes, name_of
from etlmgmt_spark.lineage.run_order import Node, TaskRow, run_order
from etlmgmt_spark.model.calls import is_returned
from etlmgmt_spark.model.dataset import Dataset, is_handed_over
from etlmgmt_spark.model.places import DIFFERENT, SAME, compare, is_likely

_Meeting = tuple[Name, Sequence[Dataset], Sequence[Dataset]]

# How sure an edge is. Those of places that only may be one are less sure than all these.
_ONE_OF_ITS_RUNS, _CERTAIN, _ORDERED = 3, 4, 5
# Pairs that are compared one by one. That keeps the time linear in the number of places.
_PAIRS, _PAIRS_FOR_EACH_PLACE = 100_000, 5


class Touch(NamedTuple):
    workflow_id: str
    dataset: Dataset
    writes: bool


class Place(NamedTuple):
    """`cycle` is the first of the workflows that may depend on each other, or empty."""

    wave: int
    cycle: str


class Dependence:
    """Workflows are joined through their places and their tasks. Each edge says how sure it is.

    The work of a task counts as a workflow, unless it only hands rows on.
    """

    def __init__(
        self, workflow_ids: Iterable[str], touches: Iterable[Touch], tasks: Iterable[TaskRow] = ()
    ) -> None:
        self._touches = sorted(set(touches), key=lambda t: (t.workflow_id, t.dataset.id))
        self._workflows = set(workflow_ids)
        lasting = {t.workflow_id for t in self._touches if not is_handed_over(t.dataset.id)}
        self._placed = self._workflows | lasting
        self._edges: dict[Node, dict[Node, int]] = {("workflow", i): {} for i in self._placed}
        for earlier, later, may_yield in run_order(tasks, self._placed):
            self._join(earlier, later, _ONE_OF_ITS_RUNS if may_yield else _ORDERED)
        for workflow_id, place, writes in _without_returns(self._touches):
            workflow = ("workflow", workflow_id)
            if writes:
                self._join(workflow, ("written", place), _CERTAIN)
            else:
                self._join(("read", place), workflow, _CERTAIN)
        written, read = (
            dict.fromkeys(t.dataset for t in self._touches if t.writes == writes)
            for writes in (True, False)
        )
        # All these have two names between them, and each is only itself.
        handed = {place for place in written if is_handed_over(place.id)}
        self._join_pairs((place, place) for place in handed if place in read)
        written = {place: None for place in written if place not in handed}
        budget = _PAIRS + _PAIRS_FOR_EACH_PLACE * (len(written) + len(read))
        meetings = sorted(_meetings(written, read), key=lambda m: (len(m[1]) * len(m[2]), m[0]))
        for number, (name, targets, sources) in enumerate(meetings):
            budget -= len(targets) * len(sources)
            if budget >= 0:
                self._join_pairs(product(targets, sources))
            else:
                self._join_all(("hub", number), name, targets, sources)

    def _join(self, start: Node, end: Node, sureness: int) -> None:
        self._edges.setdefault(start, {})[end] = sureness
        self._edges.setdefault(end, {})

    def _join_pairs(self, pairs: Iterable[tuple[Dataset, Dataset]]) -> None:
        for written, read in pairs:
            if (found := compare(written, read)) != DIFFERENT:
                sureness = _CERTAIN if found == SAME else _sureness(written, read)
                self._join(("written", written), ("read", read), sureness)

    def _join_all(
        self, hub: Node, name: Name, writes: Sequence[Dataset], reads: Sequence[Dataset]
    ) -> None:
        """Too many to compare, so each read waits for each write. That is safe for the order."""
        for place in writes:
            self._join(("written", place), hub, name.says_something)
        for place in reads:
            self._join(hub, ("read", place), _CERTAIN)
        own = {(place.project, place.id): place for place in writes}
        self._join_pairs((own[key], r) for r in reads if (key := (r.project, r.id)) in own)

    def fed_by(self, workflow_id: str) -> set[str]:
        """This workflow, and all that may depend on it."""
        numbers, names, matrix = self._numbered
        start = numbers["workflow", workflow_id]
        found = breadth_first_order(matrix, start, return_predecessors=False)
        return {*names[found]} - {None}

    @cached_property
    def _numbered(self) -> tuple[dict[Node, int], np.ndarray, csr_array]:
        """A search may pass most of the graph. Only workflows have names."""
        numbers = {node: number for number, node in enumerate(self._edges)}
        names = np.array([name if kind == "workflow" else None for kind, name in numbers], object)
        ends = [numbers[end] for own in self._edges.values() for end in own]
        starts = np.cumsum([0, *map(len, self._edges.values())])
        shape = len(numbers), len(numbers)
        return numbers, names, csr_array((np.ones(len(ends)), ends, starts), shape)

    def places(self) -> dict[str, Place]:
        """A workflow comes after all that may write what it reads, and that run before it."""
        return self._laid_out(self._edges, 0)

    def _laid_out(self, nodes: Collection[Node], least: int) -> dict[str, Place]:
        """No order satisfies a cycle. Its least sure edges give way, and a control flow's last."""
        graph = self._graph(nodes, least)
        if least == _CERTAIN:
            graph.remove_edges_from([*_ahead_of_a_writer(graph, self._graph(nodes, _ORDERED))])
        condensed = nx.condensation(graph)
        last: dict[int, int] = {}
        places: dict[str, Place] = {}
        for part in nx.topological_sort(condensed):
            members = condensed.nodes[part]["members"]
            waves = {str(name): 1 for kind, name in members if kind == "workflow"}
            waves = {name: wave for name, wave in waves.items() if name in self._placed}
            if len(waves) > 1 and least < _ORDERED:
                waves = {name: p.wave for name, p in self._laid_out(members, least + 1).items()}
            before = max((last[earlier] for earlier in condensed.pred[part]), default=0)
            last[part] = before + max(waves.values(), default=0)
            cycle = min(waves) if len(waves) > 1 else ""
            places |= {name: Place(before + wave, cycle) for name, wave in waves.items()}
        return places

    def _graph(self, nodes: Collection[Node], least: int) -> "nx.DiGraph[Node]":
        graph: nx.DiGraph[Node] = nx.DiGraph()
        graph.add_nodes_from(nodes)
        graph.add_edges_from(
            (start, end)
            for start in nodes
            for end, sureness in self._edges[start].items()
            if sureness >= least and end in nodes
        )
        return graph

    def unread(self) -> list[tuple[str, str]]:
        """Each workflow with a target of its own that no workflow is seen to read or look up."""
        # A task that reads nothing only empties or removes what it writes.
        loading = self._workflows | {t.workflow_id for t in self._touches if not t.writes}
        targets = (t for t in self._touches if t.writes and t.workflow_id in loading)
        given = {t.workflow_id for t in self._touches if t.writes and is_returned(t.dataset.id)}
        targets = (t for t in targets if not (t.dataset.is_transient and t.workflow_id in given))
        targets = (t for t in targets if not is_handed_over(t.dataset.id))
        ends = (t for t in targets if not any(self._edges["written", t.dataset].values()))
        return sorted({(touch.workflow_id, touch.dataset.id) for touch in ends})


def _without_returns(touches: Sequence[Touch]) -> Iterator[Touch]:
    """Rows that come back would tie each caller to all the others of one workflow.

    In their place, a caller reads what the workflow that it calls only reads.
    """
    own: dict[str, list[Touch]] = defaultdict(list)
    givers, senders = defaultdict(list), set()
    for touch in touches:
        own[touch.workflow_id].append(touch)
        if touch.writes and is_returned(touch.dataset.id):
            givers[touch.dataset].append(touch.workflow_id)
        elif touch.writes and is_handed_over(touch.dataset.id):
            senders.add((touch.workflow_id, touch.dataset.id.rpartition("/")[0]))
    for touch in touches:
        is_back = (touch.workflow_id, touch.dataset.id.rpartition("/")[0]) in senders
        if touch.writes or not (is_back and is_returned(touch.dataset.id)):
            yield touch
            continue
        called = list(givers[touch.dataset])
        for workflow_id in called:
            written = {other.dataset for other in own[workflow_id] if other.writes}
            for _, place, _ in (
                other for other in own[workflow_id] if other.dataset not in written
            ):
                called += (giver for giver in givers[place] if giver not in called)
                if not place.is_transient:
                    yield Touch(touch.workflow_id, place, False)


def _ahead_of_a_writer(
    graph: "nx.DiGraph[Node]", order: "nx.DiGraph[Node]"
) -> Iterator[tuple[Node, Node]]:
    """The reads of a place that a control flow writes only later: they get the last run's rows."""
    for reader in (node for node in order if node[0] == "workflow" and order.out_degree(node)):
        later = nx.descendants(order, reader)
        for place in (node for node in graph.pred[reader] if node[0] == "read"):
            if any(not later.isdisjoint(graph.pred[written]) for written in graph.pred[place]):
                yield place, reader


def _meetings(written: Iterable[Dataset], read: Iterable[Dataset]) -> Iterator[_Meeting]:
    """Each pair of a write and a read whose names may be one is in exactly one of these."""
    writes, reads = Namesakes(written), Namesakes(read)
    for name, places in writes.by_name.items():
        yield name, places, reads.of(name) if name.is_open else reads.known(name)
    for name, places in reads.by_name.items():
        if name.is_open:
            yield name, writes.known(name), places


def _sureness(written: Dataset, read: Dataset) -> int:
    """How much speaks for two places being one, where it is not known."""
    names = name_of(written), name_of(read)
    is_named = not any(name.is_open for name in names)
    if is_named and written == read:
        return _CERTAIN
    in_one_project = written.project == read.project
    return (
        in_one_project
        + all(name.says_something for name in names)
        + (is_named and is_likely(written, read))
    )
