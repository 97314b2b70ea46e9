"""The rows that say what is in the repository."""

from collections.abc import Iterator, Sequence

from msgspec.structs import astuple, replace

from etlmgmt_spark.activities.recognition import template_of
from etlmgmt_spark.model.access import accesses
from etlmgmt_spark.model.calls import step_behind
from etlmgmt_spark.model.dataset import count_of
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.logic import Logic
from etlmgmt_spark.model.places import place_of
from etlmgmt_spark.model.schedule import ControlFlow, Schedule
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.pipeline.runtime.shared_rows import Part, SharedRows
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import Row, TableSpec
from etlmgmt_spark.warehouse.tables.repository import (
    DATASET_USES,
    LINKS,
    PROBLEMS,
    SCHEDULES,
    STEPS,
    WORKFLOWS,
)


def workflow_rows(subject: Subject, settings: Settings) -> Rows:
    workflow = subject.workflow
    id_ = workflow.id
    problems: list[Row] = [(id_, "", "", p.step, p.code, p.message) for p in workflow.problems]
    return {
        WORKFLOWS: [_workflow(subject)],
        STEPS: [(id_, *step) for step in subject.logic.once(_steps)],
        LINKS: SharedRows(LINKS, id_, [Part(subject.logic.once(_links))]),
        SCHEDULES: map(_schedule, subject.schedules),
        DATASET_USES: _uses(subject),
        PROBLEMS: problems + _problems(subject.schedules),
    }


def work_rows(subject: Subject, settings: Settings) -> Rows:
    own = subject.workflow
    problems = [(own.id, "", "", p.step, p.code, p.message) for p in own.problems]
    return {DATASET_USES: _uses(subject), PROBLEMS: problems}


def control_flow_rows(
    flow: ControlFlow | None, orphans: Sequence[Schedule]
) -> dict[TableSpec, list[Row]]:
    """`orphans` are the schedules whose workflow no export holds."""
    problems = _problems(orphans)
    if flow:
        problems += [("", "", flow.id, p.step, p.code, p.message) for p in flow.problems]
    return {SCHEDULES: list(map(_schedule, orphans)), PROBLEMS: problems}


def _workflow(subject: Subject) -> Row:
    w = subject.workflow
    used = accesses(subject.graph)
    sources, targets = (count_of(a.dataset for a in used if a.mode == m) for m in ("read", "write"))
    transformations = sum(step.kind not in ("read", "write") for step in w.steps)
    names = (w.id, w.name, w.tool, w.repository, w.folder, subject.path)
    return (*names, sources, targets, transformations, w.description, subject.is_stale)


def _links(logic: Logic) -> list[Row]:
    return [*map(astuple, logic.workflow.links)]


def _steps(logic: Logic) -> list[Row]:
    return [_step(logic.graph, step) for step in logic.workflow.steps]


def _step(graph: Graph, step: Step) -> Row:
    found = graph.schemata(step.name)
    return (
        *(step.name, step.kind, step.native_type, template_of(graph, step)),
        *(found.required, found.generated, found.passed, found.dropped),
        *(step.origin.name if step.origin else "", step.description),
    )


def _schedule(s: Schedule) -> Row:
    tables = (table for o in s.overrides for table in Step(o.step, o.operation).tables)
    connections = sorted({table.dataset.connection for table in tables} - {""})
    parameters = {p.name: p.bound_to if p.value is None else p.value for p in s.parameters}
    return (
        *(s.id, s.workflow_id, s.name, s.workflow_name, s.control_flow_id, s.task, s.enabled),
        *(connections, sorted(parameters.items()), s.parameter_file),
        s.handover.caller if s.handover else "",
    )


def _uses(subject: Subject) -> Iterator[Row]:
    for schedule_id, graph in subject.with_calls.items():
        drawn = subject.graph.steps
        named = (
            a if a.step in drawn else replace(a, step=step_behind(a.step)) for a in accesses(graph)
        )
        for access in dict.fromkeys(named):
            d = access.dataset
            yield (
                *(subject.workflow.id, schedule_id, access.step, access.mode),
                *(d.id, d.kind, d.connection, d.owner, d.name, d.dialect),
                *(d.is_resolved, d.is_assumed, d.project, place_of(d)),
            )


def _problems(schedules: Sequence[Schedule]) -> list[Row]:
    return [
        (s.workflow_id, s.id, s.control_flow_id, p.step, p.code, p.message)
        for s in schedules
        for p in s.problems
    ]


PRODUCER = Producer(
    (WORKFLOWS, STEPS, LINKS, SCHEDULES, DATASET_USES, PROBLEMS), workflow_rows, work_rows
)
