"""EXTRACT: one shared definition for each folder, with its users rewritten to call it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from etlmgmt_spark.deploy.file_names import file_stem
from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats import sharing
from etlmgmt_spark.model.delivery import Delivery
from etlmgmt_spark.model.edit import fresh_name, take_name
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.rewrite.core.edits import Origin
from etlmgmt_spark.rewrite.core.handover import OWN, Target, hand_over
from etlmgmt_spark.rewrite.core.verify import Export
from etlmgmt_spark.rewrite.deploy import scheduled
from etlmgmt_spark.rewrite.reuse.callers import Caller, is_component
from etlmgmt_spark.rewrite.reuse.checking import Checker
from etlmgmt_spark.rewrite.reuse.column_matching import Occurrence
from etlmgmt_spark.rewrite.reuse.components import Component, Use
from etlmgmt_spark.rewrite.reuse.copy_refusals import objections
from etlmgmt_spark.rewrite.reuse.folder_plan import Left, Plan, plan
from etlmgmt_spark.rewrite.reuse.labels import Labels
from etlmgmt_spark.rewrite.reuse.report import report
from etlmgmt_spark.rewrite.reuse.result import Check, Extracted, Extraction, Rewritten
from etlmgmt_spark.semantics.options import CheckOptions

STEM = "extracted"
REPORT = "report.html"
_DEFAULTS = CheckOptions()

_Write = Callable[[Sequence[Delivery]], Export]


class _Written(NamedTuple):
    plans: Sequence[Plan]
    checks: Sequence[Check]
    files: dict[str, bytes]
    notes: Sequence[str] = ()
    deliveries: Sequence[Delivery] = ()


def extract(
    repository: Repository,
    component: Component,
    name: str = "",
    checking: CheckOptions = _DEFAULTS,
    target: Target = OWN,
) -> Extraction:
    """Each repository gets an export. A workflow that has to keep its copy stops no other."""
    left: Left = {}
    by_repository = defaultdict(list)
    for copy in _copies(repository, component.uses, left):
        by_repository[copy.graph.workflow.repository].append(copy)
    exports, stems, checker = [], set[str](), Checker(checking)
    for home, copies in by_repository.items():
        stem = take_name(STEM if len(by_repository) == 1 else file_stem(f"{STEM}_{home}"), stems)
        write = partial(hand_over, repository, stem=stem, origin=Origin(), target=target)
        exports.append(_export(repository, name or component.name, copies, write, left, checker))
    plans = [one for export in exports for one in export.plans]
    if left and sum(len(one.copies) for one in plans) == 1:
        left[plans[0].copies[0].workflow_id] = ("no other copy could share a definition with it",)
        exports, plans = [], []
    warnings = [warning for one in plans for warning in one.warnings()]
    warnings += [note for export in exports for note in export.notes]
    result = Extraction(
        component.component_id,
        name or component.name,
        tuple(map(_extracted, plans)),
        dict(sorted(left.items())),
        tuple(dict.fromkeys(warnings)),
        tuple(check for export in exports for check in export.checks),
        {name: content for export in exports for name, content in export.files.items()},
        tuple(delivery for export in exports for delivery in export.deliveries),
    )
    return replace(result, files={**result.files, REPORT: report(result, component).encode()})


def _copies(repository: Repository, uses: Sequence[Use], left: Left) -> Iterator[Occurrence]:
    labels: dict[str, Labels] = {}
    for workflow_id, steps in uses:
        if workflow_id not in labels:
            labels[workflow_id] = Labels(Graph(repository.workflow(workflow_id)))
        copy = Occurrence(labels[workflow_id], steps)
        unwritable = sharing.obstacle(copy.graph.workflow.tool)
        schedules = repository.schedules(workflow_id)
        reasons = [unwritable] if unwritable else objections(copy, schedules)
        reasons = reasons or list(_unknowns(copy, schedules))
        if reasons:
            left[workflow_id] = tuple(dict.fromkeys((*left.get(workflow_id, ()), *reasons)))
        else:
            yield copy


def _unknowns(copy: Occurrence, schedules: Sequence[Schedule]) -> Iterator[str]:
    """The export replaces the live workflow, so it must hold all that goes with that."""
    workflow = copy.graph.workflow
    if workflow.variant:
        yield (
            f"the exports hold several versions of {workflow.name}, and this may not be the live "
            "one. Keep only that in the exports, and run again"
        )
    steps = (copy.graph.steps[name] for name in copy.parts)
    overridable = next((step.name for step in steps if step.tables or step.conditions), "")
    if overridable and is_component(copy) and not schedules:
        yield (
            f"no export holds its session, which would lose what it sets for {overridable}. "
            "Export the workflow that runs it, and run again"
        )


def _export(
    repository: Repository,
    wanted: str,
    copies: Sequence[Occurrence],
    write: _Write,
    left: Left,
    checker: Checker,
) -> _Written:
    """Written again without those that fail, until all that it holds have their evidence."""
    tool, folders = copies[0].graph.workflow.tool, defaultdict(list)
    for copy in copies:
        folders[copy.graph.workflow.folder].append(copy)
    name = _free_name(repository, sharing.rules(tool).legal(wanted), copies)
    while plans := [found for own in folders.values() if (found := plan(name, own, left))]:
        callers, before = [caller for one in plans for caller in one.callers], len(left)
        try:
            deliveries = [d for caller in callers for d in _deliveries(repository, caller)]
            export = write(deliveries)
        except RefusedError as refusal:
            everyone = {caller.original.id: refusal.reasons for caller in callers}
            left |= _unwritable(repository, callers, write) or everyone
            continue
        again, checks = export.again, list[Check]()
        for caller in callers:
            try:
                checks += checker.checks(caller, repository.schedules(caller.original.id), again)
            except RefusedError as refusal:
                left[caller.original.id] = refusal.reasons
        if len(left) == before:
            return _Written(plans, checks, export.files, export.notes, deliveries)
    return _Written((), (), {})


def _free_name(repository: Repository, wanted: str, copies: Sequence[Occurrence]) -> str:
    """Not that of another definition in the export. An import renames it if the folder has one."""
    workflows = {copy.workflow_id: copy.graph.workflow for copy in copies}
    flows = {s.control_flow_id for own in workflows for s in repository.schedules(own)}
    beside = {s.workflow_id for flow in flows if flow for s in repository.schedules_in(flow)}
    steps = (
        step
        for workflow_id in filter(None, beside | workflows.keys())
        for step in repository.workflow(workflow_id).steps
    )
    return fresh_name(wanted, {step.origin.name.upper() for step in steps if step.origin})


def _deliveries(repository: Repository, caller: Caller) -> list[Delivery]:
    schedules = map(caller.schedule, repository.schedules(caller.original.id))
    own = [scheduled(repository, caller.workflow, schedule) for schedule in schedules]
    return own or [Delivery(caller.workflow)]


def _unwritable(repository: Repository, callers: Sequence[Caller], write: _Write) -> Left:
    found: Left = {}
    for caller in callers:
        try:
            write(_deliveries(repository, caller))
        except RefusedError as refusal:
            found[caller.original.id] = refusal.reasons
    return found


def _extracted(found: Plan) -> Extracted:
    shared, model = found.shared, found.shared.definition.model.graph.workflow
    return Extracted(
        f"{model.repository}/{model.folder}",
        shared.name,
        "component" if shared.is_component else "step",
        model.id,
        tuple(Rewritten(c.original, c.workflow, c.shared) for c in found.callers),
    )
