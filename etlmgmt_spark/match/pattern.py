"""A workflow's pattern: which work it does, and in which order, whatever the data.

No name of a table, column or step is part of it, nor how often one kind of work is done.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from etlmgmt_spark.formats.registry import tool_named
from etlmgmt_spark.match.ingredients.origins import Origins
from etlmgmt_spark.match.ingredients.work import work_of
from etlmgmt_spark.match.vector import Vector, blend, unit
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.access import accesses
from etlmgmt_spark.model.behind import steps_behind
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.graph import Graph, once_for_each_graph
from etlmgmt_spark.model.places import is_likely
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.write_actions import done_actions

THEN = " > "
READ, LOAD, RUN = "read ", "load ", "run "
OWN_TARGET = "read target"
HISTORY = "history"

_WORDS = {
    "gather": "union",
    "normalize": "unpivot",
    "denormalize": "pivot",
    "row_action": "flag changes",
}
# How a table is loaded marks a design most. Nearly any workflow may also compute, filter or log.
_LOAD_WEIGHT = 1.5
_WEIGHTS = {OWN_TARGET: 1.5, "compute": 0.5, "filter": 0.7, f"{LOAD}log": 0.7, f"{LOAD}rows": 1}
_ORDER_SHARE = 0.35


def pattern_of(graphs: Iterable[Graph]) -> list[str]:
    """Each kind of work, and each `a > b`, under any of the workflow's schedules."""
    return sorted({term for graph in graphs for term in _terms(graph)})


def pattern_vector(pattern: Sequence[str]) -> Vector:
    work = {term: _weight(term) for term in pattern if THEN not in term}
    pairs = (term.partition(THEN) for term in pattern if THEN in term)
    order = {"".join(pair): _weight(pair[0]) * _weight(pair[2]) for pair in pairs}
    return blend([(1 - _ORDER_SHARE, unit(work or {"": 1})), (_ORDER_SHARE, unit(order))])


def _weight(work: str) -> float:
    return _WEIGHTS.get(work) or (_LOAD_WEIGHT if work.startswith(LOAD) else 1)


def _terms(graph: Graph) -> Iterable[str]:
    read: dict[str, list[Dataset]] = defaultdict(list)
    loaded: list[Dataset] = []
    for access in accesses(graph):
        (loaded if access.mode == "write" else read[access.step]).append(access.dataset)
    loads = _loads(graph)
    done: dict[str, set[str]] = {}
    for name in graph.order:
        before = done[name] = {work for step in graph.digraph.pred[name] for work in done[step]}
        for work in loads.get(name) or _work(graph.steps[name], read[name], loaded):
            yield work
            yield from (f"{earlier}{THEN}{work}" for earlier in before if earlier != work)
            before.add(work)


def _work(step: Step, read: Sequence[Dataset], loaded: Sequence[Dataset]) -> list[str]:
    if step.kind == "opaque":
        return [RUN + " ".join(step.native_type.replace(">", " ").split())]
    work = [_WORDS.get(one, one) for one in work_of(step)]
    return [_source(read, loaded), *work[1:]] if step.kind == "read" else work


def _source(read: Sequence[Dataset], loaded: Sequence[Dataset]) -> str:
    kind = max(("rows" if one.is_transient else one.kind for one in read), default="rows")
    is_loaded = (any(is_likely(one, target) for target in loaded) for one in read)
    return OWN_TARGET if kind == "table" and all(is_loaded) else READ + kind


def _loads(graph: Graph) -> dict[str, list[str]]:
    """By step. All writes to one table count as one load, as some tools have a step an action."""
    found, flags = {}, steps_behind(graph, graph.of_kind("row_action"))
    tables: dict[str, dict[str, frozenset[str]]] = defaultdict(dict)
    for name, step in graph.steps.items():
        if not isinstance(write := step.operation, ops.Write):
            continue
        if (dataset := write.table.dataset).kind == "file":
            kind = "log" if dataset.is_log else "rows" if dataset.is_transient else "file"
            found[name] = [LOAD + kind]
        else:
            upstream = [graph.steps[one] for one in flags.of([name])]
            emptying = {"truncate"} if write.truncate else set()
            tables[dataset.id][name] = done_actions(write, upstream) | emptying
    for writes in tables.values():
        actions = frozenset().union(*writes.values())
        way = "+".join(a for a in ("truncate", "insert", "update", "delete") if a in actions)
        updates = (graph.steps[name] for name, own in writes.items() if own == {"update"})
        keeps_history = "insert" in actions and any(_ends_a_row(graph, one) for one in updates)
        found |= {
            name: [LOAD + (HISTORY if keeps_history else way or "nothing")] for name in writes
        }
    tool = tool_named(graph.workflow.tool)
    writers = (graph.steps[access.step] for access in accesses(graph) if access.mode == "write")
    return found | {step.name: [LOAD + HISTORY] for step in writers if tool.keeps_a_dimension(step)}


_origins = once_for_each_graph(Origins)


def _ends_a_row(graph: Graph, update: Step) -> bool:
    """It sets only dates and constants, as one does that closes a version."""
    origins, key = _origins(graph), {name.upper() for name in update.tables[0].key}
    fed = graph.links_into[update.name]
    changed = [c for c in update.inputs if c.name in fed and c.name.upper() not in key]
    return bool(changed) and all(
        column.type.kind == "timestamp" or not origins.of(update, [column.name])
        for column in changed
    )
