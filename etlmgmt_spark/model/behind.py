"""What lies behind each of many ends, without walking a way that they share for each."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Generic, TypeVar

from etlmgmt_spark.model.graph import Graph, reachable

_Node = TypeVar("_Node")


class Behind(Generic[_Node]):
    """Gives only the nodes that are `wanted`. It is fastest if `providers` lists those first."""

    def __init__(
        self, providers: Mapping[_Node, Sequence[_Node]], wanted: Callable[[_Node], bool]
    ) -> None:
        self._providers, self._wanted = providers, wanted
        self._at_forks: dict[_Node, frozenset[_Node]] = {}
        consumers = Counter(chain(*providers.values()))
        for node in providers:
            if consumers[node] > 1:
                self._at_forks[node] = self.of([node])

    def of(self, ends: Iterable[_Node]) -> frozenset[_Node]:
        """Among these nodes, and all that they depend on."""
        providers, known = self._providers, self._at_forks
        met = reachable(ends, lambda node: () if node in known else providers.get(node, ()))
        beyond = (known[node] for node in met if node in known)
        return frozenset(filter(self._wanted, met)).union(*beyond)


def steps_behind(graph: Graph, wanted: Iterable[str]) -> Behind[str]:
    providers = {name: [*graph.digraph.predecessors(name)] for name in graph.order}
    return Behind(providers, set(wanted).__contains__)
