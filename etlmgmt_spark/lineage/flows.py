"""Column lineage inside one workflow, from its sources to its targets."""

from collections.abc import Iterator, Mapping, Sequence

import networkx as nx
from msgspec import Struct

from etlmgmt_spark.lineage.dependencies import Dependency, Node, dependencies
from etlmgmt_spark.model.calls import PARAMETERS, sent_at
from etlmgmt_spark.model.graph import Graph, once_for_each_graph
from etlmgmt_spark.model.schedule import Handover
from etlmgmt_spark.model.traits import is_one_to_one
from etlmgmt_spark.model.types import DataType

OF_A_STEP = ("step", "column", "result")
_ORIGINS = ("source", "constant", "parameter", "generator", "unknown")


class Limit(Struct, frozen=True, gc=False):
    """The narrowest column that a value passes unchanged, and its step."""

    type: DataType
    step: str


class Flow(Struct, frozen=True, gc=False):
    """`limit` is there only for a value that is copied all the way."""

    origin: Node
    target: Node
    is_direct: bool
    is_gap: bool
    limit: Limit | None


# For each origin, by its place, the limit on its way.
_Copies = dict[int, Limit | None]


class _Reach(Struct, gc=False):
    """The origins of one node, as bits. `copies` holds those whose very value it has; nodes
    share it, so it is replaced and never changed.
    """

    direct: int = 0
    indirect: int = 0
    gaps: int = 0
    copies: _Copies | None = None


@once_for_each_graph
def all_dependencies(graph: Graph) -> dict[str, list[Dependency]]:
    """By step, providers first."""
    return {name: dependencies(graph, graph.steps[name]) for name in graph.order}


def with_fields(
    by_step: dict[str, list[Dependency]], handover: Handover | None
) -> dict[str, list[Dependency]]:
    """A parameter that a field of the caller's rows fills comes from that field."""
    if not (handover and handover.fields):
        return by_step
    sent = sent_at(handover.site).id
    filled: list[Dependency] = [
        (Node("source", sent, field.upper()), Node("parameter", "", name), "compute")
        for name, field in handover.fields
    ]
    return {PARAMETERS: filled} | {n: edges for n, edges in by_step.items() if n != PARAMETERS}


def flows(graph: Graph, by_step: Mapping[str, Sequence[Dependency]]) -> Iterator[Flow]:
    """A constant is listed only for a column that has no other direct origin."""
    tracer = _Tracer(graph)
    for name, edges in by_step.items():
        tracer.follow(edges)
        if "previous" in graph.steps[name].ops:
            tracer.settle(edges)
    origins = tracer.origins
    sources, constants = (
        sum(1 << place for place, origin in enumerate(origins) if origin.kind == kind)
        for kind in ("source", "constant")
    )
    for target, reach in tracer.reached.items():
        if target.kind == "target":
            gaps, copies = reach.gaps, reach.copies or {}
            for place in _bits(reach.direct & ~constants or reach.direct):
                yield Flow(origins[place], target, True, gaps >> place & 1 == 1, copies.get(place))
            for place in _bits(reach.indirect & ~reach.direct & sources):
                yield Flow(origins[place], target, False, gaps >> place & 1 == 1, None)


def targets_behind(graph: Graph, step: str) -> list[Node]:
    """The target columns whose values or rows depend on a step."""
    edges = [edge for found in all_dependencies(graph).values() for edge in found]
    following = nx.DiGraph((start, end) for start, end, relation in edges if relation != "caches")
    own = [node for node in following if node.owner == step and node.kind in OF_A_STEP]
    if is_one_to_one(graph.steps[step]):  # columns may be linked around it
        own = [node for node in own if node.kind != "step"]
    layers = nx.bfs_layers(following, own) if own else ()
    return sorted(node for layer in layers for node in layer if node.kind == "target")


class _Tracer:
    def __init__(self, graph: Graph) -> None:
        self._types = {
            step.name: {c.name: c.type for c in (*step.columns, *step.outputs, *step.inputs)}
            for step in graph.workflow.steps
        }
        self._outputs = graph.outputs
        self.origins: list[Node] = []
        self.reached: dict[Node, _Reach] = {}

    def follow(self, edges: Sequence[Dependency]) -> None:
        reached = self.reached
        for start, end, relation in edges:
            if relation == "caches" or not (given := reached.get(start) or self._origin(start)):
                continue
            reach = reached.get(end) or reached.setdefault(end, _Reach())
            reach.gaps |= given.gaps
            reach.indirect |= given.indirect
            if relation in ("decide", "feeds"):
                reach.indirect |= given.direct
                continue
            reach.direct |= given.direct
            if relation == "gap":
                reach.gaps |= given.direct
            elif relation == "copy" and given.copies:
                arriving = self._entering(given.copies, end)
                reach.copies = _joined(reach.copies, arriving) if reach.copies else arriving

    def settle(self, edges: Sequence[Dependency]) -> None:
        """Follow them again until no node gains an origin, as variables carry values on."""
        before = None
        while before != (now := self._origins_of(edges)):
            self.follow(edges)
            before = now

    def _origins_of(self, edges: Sequence[Dependency]) -> list[tuple[int, int, int]]:
        found = (self.reached.get(end) for _, end, _ in edges)
        return [(reach.direct, reach.indirect, reach.gaps) for reach in found if reach]

    def _origin(self, node: Node) -> _Reach | None:
        if node.kind not in _ORIGINS:
            return None
        place = len(self.origins)
        self.origins.append(node)
        self.reached[node] = _Reach(1 << place, copies={place: None})
        return self.reached[node]

    def _entering(self, copies: _Copies, node: Node) -> _Copies:
        if node.kind == "column":
            own = self._types[node.owner][node.name]
        elif node.kind == "result":
            own = self._outputs[node.owner][node.name].type
        else:
            return copies
        for limit in copies.values():
            if own.kind != "unknown" and (limit is None or limit.type != own):
                here = Limit(own, node.owner)
                return {place: _narrower(earlier, here) for place, earlier in copies.items()}
        return copies


def _joined(known: _Copies, arriving: _Copies) -> _Copies:
    both = {place: _narrower(arriving[place], known[place]) for place in known.keys() & arriving}
    return {**known, **arriving, **both}


def _narrower(one: Limit | None, other: Limit | None) -> Limit | None:
    """A change between text, numbers and dates is a conversion, and not a limit on length."""
    if one is None or other is None:
        return one or other
    return other if other.type.is_like(one.type) and not other.type.holds(one.type) else one


def _bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
