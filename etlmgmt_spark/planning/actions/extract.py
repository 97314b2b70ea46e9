"""Extract a shared component."""

from collections import Counter
from collections.abc import Iterator

from msgspec import json
from msgspec.structs import replace

from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.planning.actions.action import CONSIDERED, LAST, Action, Options
from etlmgmt_spark.planning.estate import Estate
from etlmgmt_spark.planning.item import Outcome, Proposal
from etlmgmt_spark.planning.size import Size
from etlmgmt_spark.rewrite.core.handover import TRIAL
from etlmgmt_spark.rewrite.reuse.components import Component, Use
from etlmgmt_spark.rewrite.reuse.extract import REPORT, extract
from etlmgmt_spark.rewrite.reuse.stored_components import component_of
from etlmgmt_spark.wording import listed

NAME = "extract"
# Each user has to be tested and released again, which fewer steps do not repay.
_FEWEST_STEPS_SAVED = 3
_CANDIDATES = f"""
    SELECT {", ".join(Component._fields)} FROM reuse_components
    WHERE len(obstacles) = 0 AND saving >= {_FEWEST_STEPS_SAVED} ORDER BY rank LIMIT {CONSIDERED}
"""


def propose(estate: Estate) -> Iterator[Proposal]:
    """Each workflow's detail is the component with that workflow's copies alone."""
    for row in estate.rows(_CANDIDATES, ()):
        whole, uses = component_of(row), dict[str, list[Use]]()
        for use in sorted(whole.uses):
            uses.setdefault(use.workflow_id, []).append(use)
        details = (json.encode(whole._replace(uses=own)).decode() for own in uses.values())
        worth = whole.saving / max(len(uses) - 1, 1)
        found = Proposal(NAME, tuple(uses), whole.component_id, tuple(details), worth)
        yield from map(found.only, estate.by_environment(uses))


def finalise(repository: Repository, proposal: Proposal, options: Options) -> list[Outcome]:
    """Each folder gets a definition, so a folder's only copy stays as it is."""
    parts = [json.decode(detail, type=Component) for detail in proposal.details]
    uses = [use for part in parts for use in part.uses]
    folders = {id_: repository.workflow(id_).folder for id_ in proposal.workflow_ids}
    copies = Counter(folders[use.workflow_id] for use in uses)
    component = parts[0]._replace(uses=[u for u in uses if copies[folders[u.workflow_id]] > 1])
    shared = proposal.only({use.workflow_id for use in component.uses})
    saved = Size(steps=component.steps * sum(count - 1 for count in copies.values()))
    if saved.steps < _FEWEST_STEPS_SAVED or len(shared.workflow_ids) < 2:
        return []
    where = listed(folders[id_] for id_ in shared.workflow_ids)
    title = f"Share {component.name} among {len(shared.workflow_ids)} workflows of {where}"
    result = extract(repository, component, checking=options.check, target=TRIAL)
    plain = Outcome(shared, title, saved, report=result.files[REPORT])
    if result.left:  # what the others save is counted again
        return [replace(plain, reasons=result.reasons, parts=(shared.without(result.left),))]
    flows = (delivery.control_flow for delivery in result.deliveries)
    summaries = Counter(check.evidence.summary for check in result.checks)
    return [
        replace(
            plain,
            result=", ".join(f"{one.folder}/{one.name}" for one in result.definitions),
            warnings=result.warnings,
            evidence=" ".join(
                f"For {count} of {len(result.checks)} runs: {summary}"
                for summary, count in summaries.items()
            ),
            rewrites=tuple(sorted({flow.id for flow in flows if flow})),
            deliveries=result.deliveries,
            checked={name: content for name, content in result.files.items() if name != REPORT},
        )
    ]


ACTION = Action(NAME, propose, finalise, turn=LAST)
