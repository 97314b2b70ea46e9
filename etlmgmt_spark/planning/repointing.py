"""Pointing the schedules of a duplicate at the workflow that is kept."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from etlmgmt_spark.deploy.registry import writer_for, writers
from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats import sharing
from etlmgmt_spark.formats.registry import tool_named
from etlmgmt_spark.formats.writing.renaming import ColumnNames, Renames, rename_schedule
from etlmgmt_spark.match.duplicates import around, unread
from etlmgmt_spark.model.delivery import Delivery
from etlmgmt_spark.model.fingerprint import Fingerprints, correspondence
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.identity import identity
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.rewrite.core.verify import Export, as_run, to_check
from etlmgmt_spark.rewrite.deploy import scheduled
from etlmgmt_spark.rewrite.merge.footprint import footprint
from etlmgmt_spark.rewrite.merge.original import Original
from etlmgmt_spark.semantics.equivalence import check
from etlmgmt_spark.semantics.options import CheckOptions

_STEM = "retired"


class Repointed(NamedTuple):
    """`left` says why a copy has to stay. `files` are the export that was checked."""

    left: dict[str, str]
    deliveries: tuple[Delivery, ...] = ()
    by_hand: tuple[str, ...] = ()
    files: dict[str, bytes] = {}  # noqa: RUF012


def repoint(
    repository: Repository, keeper: Workflow, copies: Sequence[Workflow], checking: CheckOptions
) -> Repointed:
    """Each schedule is imported again, and must run the keeper as it ran its copy."""
    left = {}
    for copy in copies:
        if why := next(_obstacles(repository, keeper, copy), ""):
            left[copy.id] = why
    while going := [copy for copy in copies if copy.id not in left]:
        runs = [(copy, s) for copy in going for s in repository.schedules(copy.id)]
        written = [(copy, s) for copy, s in runs if _can_be_written(copy, s)]
        by_hand = tuple(line for copy in going for line in _by_hand(repository, keeper, copy))
        if not written:
            return Repointed(left, by_hand=by_hand)
        deliveries = [scheduled(repository, keeper, _moved(s, copy, keeper)) for copy, s in written]
        try:
            # The rest of their control flows is most of the work, and only the final files need it.
            export = Export(deliveries, _STEM)
        except RefusedError as refusal:
            left |= {copy.id: str(refusal) for copy, _ in written}
            continue
        found = ((c.id, _difference(export, keeper, c, s, checking)) for c, s in written)
        if not (differing := {id_: why for id_, why in found if why}):
            return Repointed(left, tuple(deliveries), by_hand, export.files)
        left |= differing
    return Repointed(left)


def _obstacles(repository: Repository, keeper: Workflow, copy: Workflow) -> Iterator[str]:
    if tool_named(copy.tool).import_command and copy.folder != keeper.folder:
        yield (
            f"its folder can reach {keeper.id} only by a shortcut. Share {keeper.folder}, let the "
            "sessions use a shortcut, and export both folders again."
        )
    if identity(Graph(copy)) != identity(Graph(keeper)):
        yield f"it no longer does the same as {keeper.name}."
    for one in (keeper, copy):
        for problem in unread(one, repository.schedules(one.id)):
            yield f"the meaning of {one.name} is in doubt: {problem.message.rstrip('.')}."
    for schedule in repository.schedules(copy.id) or (None,):
        for used in schedule.self_references if schedule else ():
            if schedule and used.step == schedule.name:
                yield f"{schedule.name} uses {used.text}, which goes by the names of {copy.name}."
        own = footprint(Original(copy, schedule))
        if own.caller:
            yield f"{own.caller} runs it. Point that at {keeper.name}, and export it again."
        kept = [p.name for p in own.saved] + [name for name, _ in (*own.counters, *own.caches)]
        if kept:
            yield f"it has its own {kept[0]} from run to run, and {keeper.name} has another."


def _can_be_written(copy: Workflow, schedule: Schedule) -> bool:
    has_writer = copy.tool in writers() and writer_for(copy.tool).rewrites_control_flows
    return has_writer and bool(schedule.control_flow_id)


def _by_hand(repository: Repository, keeper: Workflow, copy: Workflow) -> Iterator[str]:
    schedules = repository.schedules(copy.id)
    for schedule in schedules:
        if schedule.control_flow_id and not _can_be_written(copy, schedule):
            yield f"Run {keeper.name} from {schedule.task} in {schedule.control_flow_id}."
    if not schedules or not all(schedule.control_flow_id for schedule in schedules):
        yield f"If anything outside the exports starts {copy.name}, let it start {keeper.name}."


def _moved(schedule: Schedule, copy: Workflow, keeper: Workflow) -> Schedule:
    renames = _renames(copy, keeper)
    moved = rename_schedule(schedule, copy, renames)
    if not sharing.obstacle(copy.tool):
        groups = (pair for names in renames.columns.values() for pair in names.groups.items())
        moved = sharing.rules(copy.tool).moved(moved, dict(groups) | renames.steps)
    return replace(moved, workflow_id=keeper.id, workflow_name=keeper.name)


def _renames(copy: Workflow, keeper: Workflow) -> Renames:
    """Equal steps on equal rows pair by their names, and then in their order."""
    own, other = Fingerprints(Graph(copy)), Fingerprints(Graph(keeper))
    free = defaultdict(list)
    for step in keeper.steps:
        free[other.cone(step.name), other.step(step.name).digest].append(step)
    names = {step.name for step in keeper.steps}
    renames = Renames()
    for step in sorted(copy.steps, key=lambda step: step.name not in names):
        equal = free[own.cone(step.name), own.step(step.name).digest]
        equal.remove(twin := next((one for one in equal if one.name == step.name), equal[0]))
        found = correspondence(own.step(step.name), other.step(twin.name))
        aliases = {a.alias: b.alias for a, b in zip(step.tables, twin.tables, strict=True)}
        pairs = found.inputs, found.outputs, found.groups | aliases
        changed = ({old: new for old, new in one.items() if old != new} for one in pairs)
        renames.steps[step.name], renames.columns[step.name] = twin.name, ColumnNames(*changed)
    return renames


def _difference(
    export: Export, keeper: Workflow, copy: Workflow, schedule: Schedule, checking: CheckOptions
) -> str:
    again, place = export.again, _place(schedule)
    written = next((s for s in again.schedules(keeper.id) if _place(s) == place), None)
    if written is None or (written.enabled, around(written)) != (
        schedule.enabled,
        around(schedule),
    ):
        return f"{schedule.name} would not do all that it does today."
    before = as_run(copy, schedule)
    evidence = check([before], to_check(again.workflow(keeper.id), written, before), checking)
    return "" if evidence.verdict == "same" else f"under {schedule.name}: {evidence.summary}"


def _place(schedule: Schedule) -> tuple[str, str]:
    """A control flow that is read by itself may get another folder."""
    return schedule.control_flow_id.rpartition("/")[2].partition("@")[0], schedule.task
