"""The one way to each operator that needs wiring, for the commands, the explorer and the API.

Each takes names as users give them. One that rewrites also gives its files, ready to be saved.
Operators load slowly, so each function imports its own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.warehouse.reader import Warehouse

if TYPE_CHECKING:
    from etlmgmt_spark.lineage.impact import Effect
    from etlmgmt_spark.lineage.upstream import Source
    from etlmgmt_spark.lineage.walk import Spot
    from etlmgmt_spark.model.delivery import Deployment
    from etlmgmt_spark.planning.options import Decision
    from etlmgmt_spark.rewrite.merge.result import MergeResult
    from etlmgmt_spark.rewrite.optimize.result import OptimizeResult
    from etlmgmt_spark.rewrite.pushdown.repair import Repair
    from etlmgmt_spark.rewrite.reuse.result import Extraction
    from etlmgmt_spark.rewrite.template.result import TemplateResult
    from etlmgmt_spark.saving import Result
    from etlmgmt_spark.settings import Location, Settings

_MOST_NOTES = 10


def merge(
    warehouse: Warehouse,
    settings: "Settings",
    workflows: Sequence[str],
    schedules: Sequence[str],
    to: str = "",
    dialect: str = "",
) -> "tuple[MergeResult, Result]":
    from etlmgmt_spark.rewrite.core.handover import Target
    from etlmgmt_spark.rewrite.merge.merge import STEM, merge
    from etlmgmt_spark.saving import Result

    ids = [*map(warehouse.workflow_id, workflows)]
    found = merge(
        warehouse.repository,
        ids,
        settings.merge,
        schedules,
        settings.check,
        settings.design,
        Target(to, dialect),
    )
    return found, Result("merge", ids, found.files, STEM)


def optimize(
    warehouse: Warehouse,
    settings: "Settings",
    workflow: str,
    schedule: str,
    to: str = "",
    dialect: str = "",
) -> "tuple[OptimizeResult, Result]":
    from etlmgmt_spark.rewrite.core.handover import Target
    from etlmgmt_spark.rewrite.core.row_counts import load_row_counts
    from etlmgmt_spark.rewrite.optimize.delivery import STEM
    from etlmgmt_spark.rewrite.optimize.optimize import optimize
    from etlmgmt_spark.saving import Result

    id_ = warehouse.workflow_id(workflow)
    rows = load_row_counts(settings.merge.row_counts, settings.merge.default_rows)
    found = optimize(
        warehouse.repository,
        id_,
        settings.optimize,
        schedule,
        settings.check,
        rows,
        Target(to, dialect),
    )
    return found, Result("optimize", [id_], found.files, STEM)


def plan(warehouse: Warehouse, decisions: "Sequence[Decision]") -> list[dict[str, Any]]:
    """The rows of `plan`, unless the `decisions` are newer than they are."""
    items = warehouse.sql("FROM plan ORDER BY rank")
    heeded = {item["item_id"]: item["decision"] for item in items}
    for one in (d for d in decisions if heeded.get(d.item, d.decision) != d.decision):
        raise EtlmgmtError(
            f"The settings {one.decision} {one.item}, and run {warehouse.run_id} did not know "
            "that. `etlmgmt run --stage plan`, with these settings, makes the plan again."
        )
    return items


def plan_files(
    warehouse: Warehouse, items: Sequence[dict[str, Any]], out: "Location"
) -> "tuple[list[dict[str, Any]], Result]":
    """The plan's folder, and the items with the paths that their files have in `out`."""
    from etlmgmt_spark.planning.hand_over import documents
    from etlmgmt_spark.saving import Result

    names = dict(warehouse.rows("SELECT file, name FROM plan_files"))
    inside = [item | {"files": [names[file] for file in item["files"]]} for item in items]
    own = warehouse.read_files([*names])
    files = {**documents(warehouse, inside), **dict(zip(names.values(), own, strict=True))}
    placed = [item | {"files": [str(Path(out, n)) for n in item["files"]]} for item in inside]
    return placed, Result("plan", [], files, is_whole=True)


def extract(
    warehouse: Warehouse,
    settings: "Settings",
    component: str,
    workflows: Sequence[str],
    folders: Sequence[str],
    name: str,
) -> "tuple[Extraction, Result]":
    from etlmgmt_spark.rewrite.reuse.extract import STEM, extract
    from etlmgmt_spark.rewrite.reuse.stored_components import component_named, restricted
    from etlmgmt_spark.saving import Result

    ids = [*map(warehouse.workflow_id, workflows)]
    chosen = restricted(component_named(warehouse.sql, component), ids, folders)
    found = extract(warehouse.repository, chosen, name, settings.check)
    subjects = [chosen.component_id, *(use.workflow_id for use in chosen.uses)]
    return found, Result("extract", subjects, found.files, STEM)


def template(
    warehouse: Warehouse, settings: "Settings", workflows: Sequence[str]
) -> "tuple[TemplateResult, Result]":
    from etlmgmt_spark.rewrite.template.template import STEM, template
    from etlmgmt_spark.saving import Result

    ids = [*map(warehouse.workflow_id, workflows)]
    found = template(warehouse.repository, ids, settings.check)
    return found, Result("template", ids, found.files, STEM)


def pushdown(
    warehouse: Warehouse,
    settings: "Settings",
    workflow: str,
    schedule: str,
    dialect: str = "",
    only: str = "",
    to: str = "",
) -> "tuple[tuple[Repair, ...], list[Result]]":
    from etlmgmt_spark.rewrite.pushdown.pushdown import pushdown
    from etlmgmt_spark.saving import Result

    options = replace(settings.pushdown, dialect=dialect or settings.pushdown.dialect)
    found = pushdown(
        warehouse.repository, warehouse.workflow_id(workflow), options, schedule, only, to
    )
    return found, [Result("pushdown", [repair.id], repair.files) for repair in found]


def deploy(
    warehouse: Warehouse,
    names: Sequence[str],
    to: str,
    schedules: Sequence[str],
    dialect: str,
    parameters: Mapping[str, str],
    draft: bool,
) -> "tuple[Deployment, Result]":
    from etlmgmt_spark.rewrite.deploy import Request, deploy
    from etlmgmt_spark.saving import Result
    from etlmgmt_spark.warehouse.subjects import to_deploy

    named, in_folders, flows = to_deploy(warehouse, names)
    request = Request(in_folders, flows, parameters, draft)
    found = deploy(warehouse.repository, named, to, schedules, dialect, request)
    return found, Result(f"deploy --to {to}", [*named, *in_folders, *flows], found.files)


def lineage(
    warehouse: Warehouse, subject: str, direct: bool, certain: bool = False
) -> "tuple[list[Source], Spot, str]":
    """With what the subject names, and notes on what is in doubt, one to a line."""
    from etlmgmt_spark.lineage.upstream import traced, why_no_source
    from etlmgmt_spark.lineage.walk import Walker

    walker = Walker(warehouse, certain)
    spot = walker.spot(subject, warehouse.dataset_id)
    sources, notes = traced(walker, spot, direct)
    if (more := len(notes) - _MOST_NOTES) > 0:
        notes[_MOST_NOTES:] = [f"`etlmgmt questions` has {more:,} more of these."]
    if not sources:
        notes.append(why_no_source(walker, spot))
    return sources, spot, "\n".join(filter(None, (walker.ambiguity(spot), *notes)))


def impact(
    warehouse: Warehouse, subjects: Sequence[str], changes: Sequence[str], certain: bool = False
) -> "tuple[list[Effect], list[str]]":
    """With a note for each subject that lies in several places."""
    from etlmgmt_spark.lineage.impact import Change, impact
    from etlmgmt_spark.lineage.subjects import changes_of
    from etlmgmt_spark.lineage.walk import Walker

    walker = Walker(warehouse, certain)
    stated = changes_of(warehouse, walker, subjects, changes)
    notes = (walker.ambiguity(change.spot) for change in stated if isinstance(change, Change))
    return impact(walker, stated), [*filter(None, notes)]


def check(
    warehouse: Warehouse, workflows: Sequence[str], since: int | None = None
) -> list[dict[str, Any]]:
    from etlmgmt_spark.checks.query import published

    earlier = None if since is None else Warehouse.open(warehouse.location, since).sql
    return published(warehouse.sql, [*map(warehouse.workflow_id, workflows)], earlier)
