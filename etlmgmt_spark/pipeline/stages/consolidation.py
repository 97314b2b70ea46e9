"""The plan. Spark groups the workflows, and the driver chooses and finalises."""

import posixpath
from collections.abc import Iterator, Mapping

from msgspec import msgpack
from pyspark.sql import functions as sf

from etlmgmt_spark.model.delivery import AMONG_EXPORTS
from etlmgmt_spark.model.logic import Logic
from etlmgmt_spark.pipeline.runtime.attempts import Attempts
from etlmgmt_spark.pipeline.runtime.cache_keys import EVERYTHING
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.pipeline.runtime.stage import REPOSITORY, Context, Outputs, Stage
from etlmgmt_spark.planning.actions.action import Options
from etlmgmt_spark.planning.estate import Estate
from etlmgmt_spark.planning.item import Item, Outcome
from etlmgmt_spark.planning.layout import item_report, place_of
from etlmgmt_spark.planning.plan import Plan, make_plan
from etlmgmt_spark.planning.profile import keys, profile
from etlmgmt_spark.planning.standing import KINDS
from etlmgmt_spark.rewrite.core.row_counts import RowCounts
from etlmgmt_spark.rewrite.core.run_history import load_history
from etlmgmt_spark.rewrite.optimize.estimate import estimated_gain
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.spec import Row
from etlmgmt_spark.warehouse.tables import plan as tables
from etlmgmt_spark.warehouse.tables.imports import IMPORTS
from etlmgmt_spark.warehouse.tables.lineage import DEAD_ENDS
from etlmgmt_spark.warehouse.tables.merge import MERGE_CANDIDATES
from etlmgmt_spark.warehouse.tables.reuse import FAMILY_PARAMETERS, REUSE_COMPONENTS

_DECIDED = "SELECT item_id, outcome FROM plan_proposals WHERE item_id IN (SELECT unnest(?::TEXT[]))"


def profiles(subject: Subject, settings: Settings) -> Rows:
    own, gain = profile(subject.graph, subject.schedules), subject.logic.once(_gain, settings)
    return {tables.PLAN_PROFILES: [(*own, keys(subject.graph, subject.fingerprints), gain)]}


def _gain(logic: Logic, settings: Settings) -> float | None:
    """Only the driver has the file of row counts, with which any gain may prove large."""
    options, graph = settings.optimize, logic.bound[0]
    gain = estimated_gain(graph, options.budget, RowCounts(default=settings.merge.default_rows))
    may_grow = settings.merge.row_counts and (gain or graph.of_kind("join"))
    return gain if gain >= options.least_gain or may_grow else None


def build_candidates(context: Context) -> Outputs:
    keyed = context.read(tables.PLAN_PROFILES).select(
        "workflow_id", sf.explode("keys").alias("kind", "key")
    )
    members = sf.sort_array(sf.collect_list("workflow_id")).alias("workflow_ids")
    groups = keyed.groupBy("kind", "key").agg(members)
    return {tables.PLAN_CANDIDATES: groups.where(sf.size("workflow_ids") > 1)}


def build(context: Context) -> Outputs:
    settings, warehouse = context.settings, context.warehouse
    estate = Estate(warehouse.rows, warehouse.repository, load_history(settings.history.file))
    options = Options(settings.merge, settings.check, settings.design, settings.optimize)
    with Attempts(context, tables.PLAN_ATTEMPTS, "planned") as attempts:
        plan = make_plan(estate, attempts, settings.plan, options, _decided(context))
    kept = dict(_kept_files(warehouse, plan))
    steps = (
        (change.id, step.verb, step.text, step.file, step.target)
        for change in plan.changes
        for step in change.steps
    )
    rewrites = (i.outcome for i in plan.items if i.outcome.proposal.subject not in KINDS)
    return {
        tables.PLAN: tables.PLAN.by_name(_rows(plan, kept)),
        tables.PLAN_STEPS: tables.PLAN_STEPS.arrow(
            (number, id_, verb, text, file and kept[place_of(file)], target)
            for number, (id_, verb, text, file, target) in enumerate(steps, 1)
        ),
        tables.PLAN_NOTES: tables.PLAN_NOTES.arrow((note,) for note in plan.notes),
        tables.PLAN_FILES: tables.PLAN_FILES.arrow((file, name) for name, file in kept.items()),
        tables.PLAN_PROPOSALS: tables.PLAN_PROPOSALS.arrow(map(_remembered, rewrites)),
        tables.PLAN_ATTEMPTS: attempts.rows(),
    }


def _decided(context: Context) -> dict[str, Outcome]:
    ids = [decision.item for decision in context.settings.plan.decisions]
    found = context.earlier.warehouse.rows(_DECIDED, [ids]) if context.earlier and ids else ()
    return {id_: msgpack.decode(outcome, type=Outcome) for id_, outcome in found}


def _remembered(outcome: Outcome) -> Row:
    return outcome.id, msgpack.encode(outcome.refused())


def _kept_files(warehouse: Warehouse, plan: Plan) -> Iterator[tuple[str, str]]:
    """Each file's name in the plan's folder, and its path in the warehouse."""
    for outcome in (item.outcome for item in plan.items if item.outcome.report):
        (path,) = warehouse.write_files(f"plan/{outcome.id}", {"report.html": outcome.report})
        yield item_report(outcome.id), path
    for change in plan.changes:
        folder = f"plan/{change.id}"
        imported = {n: one for n, one in change.files.items() if not n.startswith(AMONG_EXPORTS)}
        paths = warehouse.write_files(folder, imported)
        yield from zip(map(place_of, imported), paths, strict=True)
        for name in (name for name in change.files if name not in imported):
            (path,) = warehouse.write_files(folder, {posixpath.basename(name): change.files[name]})
            yield place_of(name), path


def _rows(plan: Plan, kept: Mapping[str, str]) -> Iterator[dict[str, object]]:
    changes = {id_: change for change in plan.changes for id_ in change.item_ids}
    for rank, item in enumerate(plan.items, 1):
        id_ = item.outcome.id
        change = changes.get(id_)
        names = (*map(place_of, change.files if change else ()), item_report(id_))
        yield _described(item) | {
            "rank": rank,
            "hours_saved": plan.hours.get(id_),
            "change_id": change.id if change else "",
            "files": [kept[name] for name in names if name in kept],
        }


def _described(item: Item) -> dict[str, object]:
    outcome, saved, questions = item.outcome, item.outcome.saved, item.questions
    return {
        "item_id": outcome.id,
        "action": outcome.proposal.action,
        "kind": outcome.proposal.subject,
        "status": item.status,
        "decision": item.verdict,
        "note": item.decision.note if item.decision else "",
        "title": outcome.title,
        "workflow_ids": outcome.workflow_ids,
        "removes": outcome.removes,
        "result": outcome.result,
        "workflows_saved": saved.workflows,
        "steps_saved": saved.steps,
        "scans_saved": saved.scans,
        "caches_saved": saved.caches,
        "evidence": " ".join(filter(None, (outcome.evidence, *outcome.signs))),
        "reasons": outcome.reasons,
        "questions": [question.text for question in questions],
        "answers": [q.if_yes if q.unlocked_by == "yes" else q.if_no for q in questions],
        "warnings": outcome.warnings,
        "left_out": outcome.left,
    }


PRODUCER = Producer(writes=(tables.PLAN_PROFILES,), rows=profiles)
CANDIDATES = Stage(
    "plan_candidates", (tables.PLAN_PROFILES,), (tables.PLAN_CANDIDATES,), build_candidates
)
STAGE = Stage(
    "plan",
    reads=(
        *(tables.PLAN_PROFILES, tables.PLAN_CANDIDATES, MERGE_CANDIDATES, REUSE_COMPONENTS),
        *(FAMILY_PARAMETERS, DEAD_ENDS, IMPORTS, *REPOSITORY),
    ),
    writes=(
        *(tables.PLAN, tables.PLAN_STEPS, tables.PLAN_NOTES),
        *(tables.PLAN_FILES, tables.PLAN_PROPOSALS, tables.PLAN_ATTEMPTS),
    ),
    build=build,
    section=EVERYTHING,
)
