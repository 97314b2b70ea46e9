"""MERGE: one workflow that does the work of several, with evidence, or the reasons why not."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from etlmgmt_spark.checks.findings import newly_broken
from etlmgmt_spark.checks.options import DesignOptions
from etlmgmt_spark.errors import EtlmgmtError, RefusedError
from etlmgmt_spark.model.delivery import Delivery
from etlmgmt_spark.model.questions import Question
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.rewrite.core.edits import Origin
from etlmgmt_spark.rewrite.core.engine import Outcome
from etlmgmt_spark.rewrite.core.handover import OWN, TRIAL, Target, hand_over
from etlmgmt_spark.rewrite.core.row_counts import RowCounts, load_row_counts
from etlmgmt_spark.rewrite.core.verify import Export, to_check
from etlmgmt_spark.rewrite.merge.combine import combine
from etlmgmt_spark.rewrite.merge.conflicts import review
from etlmgmt_spark.rewrite.merge.conflicts.advice import in_brief, questions_in
from etlmgmt_spark.rewrite.merge.conflicts.order import Placement
from etlmgmt_spark.rewrite.merge.conflicts.parameters import shared
from etlmgmt_spark.rewrite.merge.conflicts.saved_state import ask_for_start
from etlmgmt_spark.rewrite.merge.cost import cost
from etlmgmt_spark.rewrite.merge.footprint import footprint
from etlmgmt_spark.rewrite.merge.options import MergeOptions
from etlmgmt_spark.rewrite.merge.original import Original, with_one_value
from etlmgmt_spark.rewrite.merge.report import report
from etlmgmt_spark.rewrite.merge.result import MergeResult
from etlmgmt_spark.rewrite.merge.rules.merge_sources import merge_sources
from etlmgmt_spark.rewrite.merge.strategy import cheapest
from etlmgmt_spark.rewrite.merge.view import MergeView
from etlmgmt_spark.rewrite.schedules import choose, unmatched
from etlmgmt_spark.semantics.equivalence import check
from etlmgmt_spark.semantics.evidence import Evidence
from etlmgmt_spark.semantics.options import CheckOptions
from etlmgmt_spark.wording import listed

STEM = "merged"
REPORT = "report.html"
_DEFAULTS, _CHECK_DEFAULTS, _DESIGN_DEFAULTS = MergeOptions(), CheckOptions(), DesignOptions()
_SAVES_NOTHING = (
    "This merge saves nothing: no step was worth sharing. It gives one view of the data."
)
_ONLY_SOURCES = "Only sources are shared, as a cheaper merge could not be checked."
_LEAVE_IT_OUT = "Change that in the tool, or leave out the workflow that it concerns."
_UNCHECKED = {
    "different": "The report shows the rows. Leave out the workflow that loads them.",
    "no_evidence": "Raise check.inputs, or leave out the workflow that it concerns.",
}
_CUT_SHORT = "The search used up its budget, so a cheaper merge may exist. Raise merge.budget."


def merge(
    repository: Repository,
    workflow_ids: Sequence[str],
    options: MergeOptions = _DEFAULTS,
    schedules: Sequence[str] = (),
    checking: CheckOptions = _CHECK_DEFAULTS,
    design: DesignOptions = _DESIGN_DEFAULTS,
    target: Target = OWN,
) -> MergeResult:
    """`schedules` names one for each workflow that runs under several with different meanings."""
    if len(workflow_ids) < 2 or len(set(workflow_ids)) < len(workflow_ids):
        raise EtlmgmtError("A merge needs two or more workflows, each named once.")
    if strangers := unmatched(repository, workflow_ids, schedules):
        raise EtlmgmtError(f"None of these workflows has the schedule {listed(strangers)}.")
    result = MergeResult("refused", tuple(workflow_ids))
    originals = [Original(repository.workflow(name)) for name in workflow_ids]
    target.check(originals[0].drawn.tool)
    try:
        chosen = [choose(repository, name, schedules) for name in workflow_ids]
        originals = [_original(o.drawn, s, options) for o, s in zip(originals, chosen, strict=True)]
        result = replace(result, schedule_ids=tuple(s.id if s else "" for s in chosen))
        placement = Placement(repository, originals, options.answers)
        result = _merged(repository, placement, (options, checking, design, target), result)
    except RefusedError as refusal:
        result = replace(result, reasons=tuple(map(_with_next_step, refusal.reasons)))
    page = report(result, [original.workflow for original in originals])
    return replace(result, files={**result.files, REPORT: page.encode()})


def open_questions(
    repository: Repository,
    workflow_ids: Sequence[str],
    options: MergeOptions,
    schedules: Sequence[str],
) -> tuple[Question, ...]:
    """Those that a merge waits for. None if it has a conflict that no answer lifts."""
    chosen = ((repository.workflow(n), choose(repository, n, schedules)) for n in workflow_ids)
    placement = Placement(repository, [Original(*pair) for pair in chosen], options.answers)
    footprints = [footprint(original) for original in placement.originals]
    conflicts = []
    for _, conflict in review.each_refusal(repository, placement, footprints, options.answers):
        if not conflict.question:
            return ()
        conflicts.append(conflict)
    return questions_in(conflicts)


def unwritable(
    repository: Repository, originals: Sequence[Original], options: MergeOptions
) -> tuple[str, ...]:
    """What the tool's writer refuses even where nothing is shared, so whatever is answered."""
    placement = Placement(repository, originals, options.answers)
    workflow = combine(placement.originals, RowCounts()).finished()
    try:
        hand_over(repository, [_delivery(workflow, placement)], STEM, Origin(), TRIAL)
    except RefusedError as refusal:
        return tuple(map(_with_next_step, refusal.reasons))
    return ()


def _original(workflow: Workflow, schedule: Schedule | None, options: MergeOptions) -> Original:
    plain = Original(workflow, schedule)
    values = {answer.question: answer.value for answer in options.answers if answer.value}
    asked = ((p.name, ask_for_start(workflow.id, p).id) for p in (plain.saved if values else ()))
    starts = tuple((name, values[id_]) for name, id_ in asked if id_ in values)
    return Original(workflow, schedule, starts) if starts else plain


def _with_next_step(reason: str) -> str:
    """For what a writer refuses."""
    return reason if "--" in reason else f"{reason.rstrip('.')}. {_LEAVE_IT_OUT}"


def _merged(
    repository: Repository,
    placement: Placement,
    settings: tuple[MergeOptions, CheckOptions, DesignOptions, Target],
    result: MergeResult,
) -> MergeResult:
    options, checking, design, target = settings
    row_counts = load_row_counts(options.row_counts, options.default_rows)
    footprints = [footprint(original) for original in placement.originals]
    kinds = review.refusals(repository, placement, footprints, options.answers)
    if conflicts := [conflict for kind in kinds for conflict in kind]:
        way_out, safe_part = review.way_out(repository, placement, options.answers)
        return replace(
            result,
            reasons=(*in_brief(kinds), *way_out),
            safe_part=safe_part,
            waits_for_answers=all(conflict.question for conflict in conflicts),
            conflicts=tuple(dict.fromkeys(conflict.text for conflict in conflicts)),
            questions=questions_in(conflicts),
        )
    start = combine(placement.originals, row_counts)
    origin = Origin([original.workflow for original in placement.originals], start.workflow)
    write = partial(hand_over, repository, stem=STEM, origin=origin, target=target)
    attempt = partial(_attempt, write, placement, checking, shared(footprints).keys())
    outcome = cheapest(start, options)
    workflow, export, evidence = attempt(outcome.state)
    retreat = []
    if evidence.verdict == "no_evidence":
        # Generated rows may not get far enough down; they always get past a read.
        modest = cheapest(start, options, rules=[merge_sources], cleanups=[])
        if modest.applied and modest.applied != outcome.applied:
            retreat = [f"{_ONLY_SOURCES} {evidence.summary}"]
            outcome = modest
            workflow, export, evidence = attempt(modest.state)
    if evidence.verdict != "same":
        return replace(
            result,
            reasons=(f"{evidence.summary} {_UNCHECKED[evidence.verdict]}",),
            evidence=evidence,
        )
    warnings = review.warnings(repository, placement, footprints)
    before = [(original.drawn, original.schedule) for original in placement.originals]
    return replace(
        result,
        status="merged",
        warnings=(*warnings, *export.notes, *retreat, *_about_the_search(start, outcome)),
        newly_broken=tuple(newly_broken(before, *export.new(workflow), design)),
        rules=outcome.applied,
        passed_over=outcome.rejected,
        stop=outcome.stop,
        cost_before=round(cost(start)),
        cost_after=round(outcome.cost),
        evidence=evidence,
        workflow=workflow,
        inserted=frozenset(filter(outcome.state.is_inserted, outcome.state.steps)),
        files=export.files,
        target=export.target,
        edits=export.edits,
        delivery=_delivery(workflow, placement),
    )


def _about_the_search(start: MergeView, outcome: Outcome[MergeView]) -> list[str]:
    saves_nothing = [_SAVES_NOTHING] if outcome.cost >= cost(start) else []
    return saves_nothing + ([_CUT_SHORT] if outcome.stop == "budget" else [])


def _delivery(workflow: Workflow, placement: Placement) -> Delivery:
    return Delivery(workflow, replaces=placement.replaced, control_flow=placement.flow)


def _attempt(
    write: Callable[[Sequence[Delivery]], Export],
    placement: Placement,
    checking: CheckOptions,
    common: Collection[str],
    view: MergeView,
) -> tuple[Workflow, Export, Evidence]:
    """Deploy a merge, and check the file that the user would get by importing it again."""
    workflow, originals = view.finished(), placement.originals
    export = write([_delivery(workflow, placement)])
    before = [with_one_value(original.workflow, common) for original in originals]
    after = with_one_value(to_check(*export.new(workflow), workflow), common)
    return workflow, export, check(before, after, checking)
