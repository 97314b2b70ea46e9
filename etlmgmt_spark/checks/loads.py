"""What each write does to its dataset, and what keeps it from doing so twice."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from etlmgmt_spark.checks.values import way_back
from etlmgmt_spark.lineage.dependencies import Node
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.access import dataset_in_sql
from etlmgmt_spark.model.behind import Behind, steps_behind
from etlmgmt_spark.model.column import Table
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.expression import Formula
from etlmgmt_spark.model.graph import Graph, once_for_each_graph
from etlmgmt_spark.model.places import SAME, compare, is_likely
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.write_actions import asked_actions, done_actions, refused_actions
from etlmgmt_spark.shaping import trees

_Test = Callable[[Dataset, Dataset], bool]
NO_SCHEDULE = "no export holds a schedule, which would set the load options"
_UPSERTS = "it updates the rows that are there"


class Load(NamedTuple):
    """`guard` says why a second run adds no rows, and `doubt` why the export cannot tell.

    `consumes` marks a guard that holds only if the first run succeeded. `deciders` are the origins,
    and the nodes of lookups, that decide which rows are written. `refused` are the actions that it
    does not allow rows.
    """

    step: str
    table: Table
    actions: frozenset[str]
    guard: str
    doubt: str
    consumes: bool
    deciders: frozenset[Node]
    refused: frozenset[str]

    @property
    def upserts(self) -> bool:
        return self.guard == _UPSERTS

    @property
    def appends(self) -> bool:
        return "insert" in self.actions and not self.guard


def loads(graph: Graph, schedule: Schedule | None, behind: Behind[Node]) -> list[Load]:
    found, doubt = [], _doubt(graph, schedule)
    telling = {name: _flag_shown(graph, name) for name in graph.order if _tells(graph.steps[name])}
    above = steps_behind(graph, telling)
    for step in graph.workflow.steps:
        write = step.operation
        if not isinstance(write, ops.Write) or write.table.dataset.is_transient:
            continue
        if graph.links_into[step.name]:
            upstream = [telling[name] for name in above.of(graph.digraph.pred[step.name])]
            deciders = behind.of([Node("step", step.name)])
            actions = done_actions(write, upstream)
            guard = _guard(graph, write, upstream, deciders, _is_same)
            guard = guard or _cleared(schedule, write, _is_same)
            consumed = "" if guard else _consumption(graph, upstream, deciders, _is_same)
            perhaps = "" if guard or consumed else _possible_guard(graph, write, upstream, deciders)
            if not (guard or consumed or perhaps) and _cleared(schedule, write, is_likely):
                perhaps = "a task before it clears a table that may be its target"
            found.append(
                Load(
                    step.name,
                    write.table,
                    actions,
                    guard or consumed,
                    perhaps or doubt or _kept_watermark(graph, write, upstream),
                    bool(consumed),
                    deciders,
                    frozenset(refused_actions(write, upstream)),
                )
            )
    return found


def _tells(step: Step) -> bool:
    """Whether it can bear on what a load after it does."""
    is_plain = not (step.tables or step.statements or step.conditions)
    return not is_plain or step.kind in ("read", "gather", "join")


def _flag_shown(graph: Graph, name: str) -> Step:
    """A row action with the formula of its flag, where an earlier step computes that."""
    step = graph.steps[name]
    if isinstance(action := step.operation, ops.RowAction):
        flag = trees.uncast(action.flag.tree)
        if flag.op == "column" and flag.value in graph.inputs[name]:
            way = list(way_back(graph, name, flag.value or ""))
            if way and (formula := way[-1][1].formula):
                flag = trees.uncast(formula.tree)
        return replace(step, operation=replace(action, flag=Formula(flag)))
    return step


def _is_same(one: Dataset, other: Dataset) -> bool:
    return compare(one, other) == SAME


def _cleared(schedule: Schedule | None, write: ops.Write, is_one: _Test) -> str:
    tables = schedule.cleared if schedule else ()
    return "a task before it clears it" * any(is_one(write.table.dataset, t) for t in tables)


def _possible_guard(
    graph: Graph, write: ops.Write, upstream: list[Step], deciders: frozenset[Node]
) -> str:
    """It makes a failure unknown, and never a pass."""
    found = _guard(graph, write, upstream, deciders, is_likely)
    found = found or _consumption(graph, upstream, deciders, is_likely)
    return found and f"{found} only if two datasets are one, which the exports do not say"


def _guard(
    graph: Graph, write: ops.Write, upstream: list[Step], deciders: frozenset[Node], is_one: _Test
) -> str:
    target = write.table.dataset
    if write.truncate:
        return "it is emptied first"
    if write.on_update == "upsert" and asked_actions(write, upstream) == {"update"}:
        return _UPSERTS
    if _is_never_reached(upstream):
        return "no row reaches it"
    for name, dataset in _written_by_sql(graph)["before"]:
        if is_one(target, dataset):
            return f"the SQL before {name} clears it"
    read = {node.owner for node in deciders if node.kind == "source"}
    if read and any(
        d.id in read and is_one(target, d) for step in upstream for d in datasets_of(step)
    ):
        return "it checks its target"
    return ""


def _is_never_reached(upstream: list[Step]) -> bool:
    """A filter that is always false leaves a workflow that runs only for its side effects."""
    conditions = (c.tree for step in upstream if step.kind == "filter" for c in step.conditions)
    is_shut = any(tree.op == "literal" and tree.value != "true" for tree in conditions)
    return is_shut and not any(step.kind in ("gather", "join") for step in upstream)


def _consumption(
    graph: Graph, upstream: list[Step], deciders: frozenset[Node], is_one: _Test
) -> str:
    """Sources that a successful run uses up: by a watermark, or by deleting what it read."""
    watermarks = _variables_set(graph)
    if watermarks and (shared := watermarks & _parameters_tested(upstream, deciders)):
        return f"it reads from the watermark {min(shared)}"
    for name, dataset in _written_by_sql(graph)["after"]:
        if any(is_one(dataset, table.dataset) for step in upstream for table in step.tables):
            return f"the SQL after {name} uses up its source"
    return ""


def _parameters_tested(upstream: list[Step], deciders: frozenset[Node]) -> set[str]:
    tested = {name for step in upstream for sql in step.statements for name in sql.parameters}
    tested.update(node.name for node in deciders if node.kind == "parameter")
    for step in upstream:
        for condition in step.conditions:
            tested.update(condition.tree.values("parameter"))
    return set(map(str.upper, tested))


@once_for_each_graph
def _variables_set(graph: Graph) -> set[str]:
    return {
        (node.args[0].value or "").upper()
        for step in graph.workflow.steps
        if any(op.startswith("set_") for op in step.ops)
        for formula in step.formulas()
        for node in formula.tree.walk()
        if node.op.startswith("set_") and node.args
    }


@once_for_each_graph
def _written_by_sql(graph: Graph) -> dict[str, list[tuple[str, Dataset]]]:
    """What the SQL `before` and `after` each step changes, with the step's name."""
    found: dict[str, list[tuple[str, Dataset]]] = {"before": [], "after": []}
    for step in graph.workflow.steps:
        if isinstance(operation := step.operation, ops.Read | ops.Write):
            for when, sql in (("before", operation.before), ("after", operation.after)):
                names = sql.writes if sql else ()
                found[when] += [(step.name, dataset_in_sql(step, name)) for name in names]
    return found


def datasets_of(step: Step) -> list[Dataset]:
    named = (dataset_in_sql(step, name) for sql in step.statements for name in sql.reads)
    return [*(table.dataset for table in step.tables), *named]


def _doubt(graph: Graph, schedule: Schedule | None) -> str:
    steps = graph.workflow.steps
    if schedule is None and any(
        t.dataset.is_assumed for s in steps if s.kind == "write" for t in s.tables
    ):
        return NO_SCHEDULE
    if schedule and any(a.when == "before" and a.kind == "command" for a in schedule.actions):
        return "a command runs before it"
    if schedule and schedule.unknown_task:
        return f"what {schedule.unknown_task} does before it is not known"
    for step in steps:
        if step.kind == "opaque" or any(
            sql.calls_procedure or sql.error for sql in step.statements
        ):
            return f"what {step.name} does is not known"
    return ""


def _kept_watermark(graph: Graph, write: ops.Write, upstream: list[Step]) -> str:
    """A table may hold the point up to which the source was loaded."""
    reads = {s.name: s.operation for s in upstream if isinstance(s.operation, ops.Read)}
    for name, read in sorted(reads.items()):
        if read.arguments:
            return f"{name} reads by values from another step, which may be a watermark"
    if any(sql and sql.parameters for read in reads.values() for sql in (read.query, read.filter)):
        for step in _updates(graph):
            if step.operation is not write:
                return f"it reads by a parameter, and {step.name} may move that on as a watermark"
    return ""


@once_for_each_graph
def _updates(graph: Graph) -> list[Step]:
    steps = graph.workflow.steps
    return [
        s for s in steps if isinstance(s.operation, ops.Write) and s.operation.action == "update"
    ]
