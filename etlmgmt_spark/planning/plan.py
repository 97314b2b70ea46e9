"""The plan: ready items that are safe together, then questions, then what is refused."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec import msgpack
from msgspec.structs import replace

from etlmgmt_spark.formats.registry import tool_named
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.model.shape import digest_of
from etlmgmt_spark.planning import changes, standing
from etlmgmt_spark.planning.actions.action import FIRST, LAST, Options
from etlmgmt_spark.planning.actions.registry import ACTIONS
from etlmgmt_spark.planning.actions.retire import DUPLICATE
from etlmgmt_spark.planning.changes import Change, Files
from etlmgmt_spark.planning.choosing import Chooser
from etlmgmt_spark.planning.estate import Estate
from etlmgmt_spark.planning.item import Item, Outcome, Proposal, name_of
from etlmgmt_spark.planning.options import PlanOptions
from etlmgmt_spark.planning.together import Together, applied_as_one
from etlmgmt_spark.wording import listed, some

_Result = TypeVar("_Result")
_STATUSES = "ready", "question", "refused"


class Job(NamedTuple):
    """Equal keys promise equal results from one repository. `steps` says how long it takes."""

    key: str
    run: Callable[[Repository], Any]
    steps: int


class Workshop(Protocol):
    def __call__(self, jobs: Sequence[Job], result: type[_Result]) -> list[_Result]: ...


class Plan(NamedTuple):
    """`hours` has the run time that each item saves, where the run history gives it."""

    items: list[Item]
    changes: list[Change]
    hours: dict[str, float]
    notes: list[str]


def make_plan(
    estate: Estate,
    workshop: Workshop,
    options: PlanOptions,
    of_actions: Options,
    earlier: Mapping[str, Outcome],
) -> Plan:
    """`earlier` has the last plan's items that the settings decide on, without their files."""
    planner = _Planner(estate, workshop, options, of_actions)
    items, notes = planner.choose(earlier)
    made = planner.write(items)
    hours = {id_: h for id_, item in items.items() if (h := _hours(estate, item)) is not None}
    ranked = sorted(items.values(), key=lambda item: _rank(item, hours.get(item.outcome.id, 0)))
    places = {item.outcome.id: place for place, item in enumerate(ranked)}
    made.sort(key=lambda change: min(places[id_] for id_ in change.item_ids))
    return Plan(ranked, made, hours, [*notes, *estate.history.notes()])


class _Planner:
    def __init__(
        self, estate: Estate, workshop: Workshop, options: PlanOptions, of_actions: Options
    ) -> None:
        self._estate, self._workshop = estate, workshop
        self._options, self._of_actions = options, of_actions
        self._steps = {id_: max(one.steps, 1) for id_, one in estate.profiles.items()}

    def choose(self, earlier: Mapping[str, Outcome]) -> tuple[dict[str, Item], list[str]]:
        estate, options = self._estate, self._options
        decisions = {decision.item: decision for decision in options.decisions}
        together = Together(lambda id_: estate.dependence.fed_by(id_))
        turns = {name: action.turn for name, action in ACTIONS.items()}
        chooser = Chooser(self._finalise, together, turns, self._steps, options.budget, decisions)
        kept = {resolved for name in options.keep for resolved in estate.named(name)}
        proposals = [p.without(kept) for action in ACTIONS.values() for p in action.propose(estate)]
        life = standing.Standing(estate, options.dead_after_days)
        aside, doubtful = (
            [one for one in found if kept.isdisjoint(one.workflow_ids)]
            for found in (life.set_aside(), life.doubtful())
        )

        remembered = {
            id_: one
            for id_, one in earlier.items()
            if self._still_stands(one, kept, decisions[id_].decision == "reject")
        }
        known = {id_: one.proposal for id_, one in remembered.items()}
        known |= {id_: one for one in proposals if (id_ := one.id) in decisions}
        for id_ in sorted(remembered):
            if decisions[id_].decision == "reject":
                chooser.offer(remembered[id_])
        chooser.keep([known[id_] for id_ in sorted(known) if id_ not in chooser.items])
        for outcome in (one for one in (*aside, *doubtful) if one.id in decisions):
            chooser.offer(changes.placed(estate, outcome))

        # A backup that is an exact duplicate needs no question.
        chooser.choose(one for one in proposals if ACTIONS[one.action].turn == FIRST)
        rejected = (item.outcome for item in chooser.items.values() if item.verdict == "reject")
        wanted = {
            id_ for one in rejected if one.proposal.subject == DUPLICATE for id_ in one.workflow_ids
        }
        proposals = [one.without(wanted) for one in proposals]  # nor is it merged away instead
        for outcome in aside:
            chooser.offer(outcome)
        chooser.choose(p for p in proposals if ACTIONS[p.action].turn < LAST and not p.is_doubtful)
        chooser.choose(proposals, questions_too=True)
        chooser.explain()
        for outcome in doubtful:
            chooser.offer(outcome)
        items = {one.id: Item(one, decisions.get(one.id)) for one in life.elsewhere()}
        items |= chooser.items
        lapsed = sorted(decisions.keys() - items.keys())
        unknown = [name for name in options.keep if not estate.named(name)]
        return items, [*_notes(lapsed, unknown, chooser.beyond_budget)]

    def _still_stands(self, outcome: Outcome, kept: set[str], is_rejected: bool) -> bool:
        """A workflow that looked dead must look so today, or the decision on it has lapsed.

        A rejection holds for the workflows that are left.
        """
        if outcome.proposal.subject in standing.KINDS:
            return False
        left = sum(id_ in self._steps and id_ not in kept for id_ in outcome.workflow_ids)
        return left == len(outcome.workflow_ids) or (
            is_rejected and left >= outcome.proposal.fewest
        )

    def _finalise(self, proposals: Sequence[Proposal]) -> list[list[Outcome]]:
        jobs = [
            Job(
                digest_of(one.id, one.details, one.conflicts),
                partial(_finalised, proposal=one, options=self._of_actions),
                0 if one.conflicts else self._size(one.workflow_ids),
            )
            for one in proposals
        ]
        found = self._workshop(jobs, list[Outcome])
        return [[*filter(None, map(self._reviewed, outcomes))] for outcomes in found]

    def _reviewed(self, found: Outcome) -> Outcome | None:
        estate = self._estate
        if not (outcome := ACTIONS[found.proposal.action].review(estate, found)):
            return None
        own = [estate.profiles[id_] for id_ in outcome.workflow_ids]
        versions = [w.workflow_id for w in own if w.variant and tool_named(w.tool).import_command]
        if versions and not outcome.reasons:
            reason = (
                f"The exports hold several versions of {listed(map(name_of, versions))}, and do "
                "not say which is live. Keep only that in the exports, and run again."
            )
            return replace(outcome.refused(reason), parts=(outcome.proposal.without(versions),))
        return changes.placed(estate, outcome)

    def write(self, items: dict[str, Item]) -> list[Change]:
        """Where items cannot be written as one, those that fail alone give way, or the last."""
        made = []
        groups = applied_as_one([i.outcome for i in items.values() if i.status == "ready"])
        while groups:
            written = iter(self._workshop([self._job(g) for g in groups if _has_files(g)], Files))
            again = []
            for group in groups:
                files = next(written) if _has_files(group) else Files()
                if not files.reasons:
                    made.append(changes.change(self._estate, group, files.written))
                    continue
                refused = {one.id: one for one in self._giving_way(group, files.reasons)}
                items |= {id_: items[id_]._replace(outcome=one) for id_, one in refused.items()}
                again += applied_as_one([one for one in group if one.id not in refused])
            groups = again
        return made

    def _giving_way(self, group: Sequence[Outcome], reasons: Sequence[str]) -> list[Outcome]:
        """An item was checked without the other workflows of its control flows."""
        *others, last = group
        if not others:
            return [last.refused(*reasons)]
        own = [one for one in group if _has_files([one])]
        alone = zip(own, self._workshop([self._job([one]) for one in own], Files), strict=True)
        failing = [one.refused(*files.reasons) for one, files in alone if files.reasons]
        with_ = f"It cannot be written with {some(o.id for o in others)}. "
        return failing or [last.refused(*(with_ + reason for reason in reasons))]

    def _job(self, group: Sequence[Outcome]) -> Job:
        needed = [replace(one, report=b"", left=(), warnings=(), parts=()) for one in group]
        return Job(
            digest_of(msgpack.encode([(o.id, o.checked, o.written, o.deliveries) for o in needed])),
            partial(_written, outcomes=needed),
            sum(self._size(one.workflow_ids) for one in group),
        )

    def _size(self, workflow_ids: Sequence[str]) -> int:
        return sum(self._steps[id_] for id_ in workflow_ids)


def _has_files(group: Sequence[Outcome]) -> bool:
    return any(outcome.deliveries or outcome.written for outcome in group)


def _finalised(repository: Repository, proposal: Proposal, options: Options) -> list[Outcome]:
    try:
        return ACTIONS[proposal.action].finalise(repository, proposal, options)
    except Exception as error:  # one item must not cost the whole run
        title = f"{proposal.action.capitalize()} {some(map(name_of, proposal.workflow_ids), 3)}"
        return [Outcome(proposal, title, reasons=(_failure(error),))]


def _written(repository: Repository, outcomes: Sequence[Outcome]) -> Files:
    try:
        return changes.write(repository, outcomes)
    except Exception as error:
        return Files(reasons=(_failure(error),))


def _failure(error: Exception) -> str:
    logging.getLogger(__name__).debug("an item failed", exc_info=True)
    return f"etlmgmt failed on it: {type(error).__name__}: {error}"


def _rank(item: Item, hours: float) -> tuple[object, ...]:
    """An hour of each night is worth ten workflows. A guess comes after all that has evidence."""
    outcome, kinds = item.outcome, standing.KINDS
    doubt = kinds.index(kind) if (kind := outcome.proposal.subject) in kinds else -1
    return (
        _STATUSES.index(item.status),
        doubt if doubt > kinds.index(standing.DEAD) and item.status != "ready" else -1,
        -(outcome.saved.worth + 100 * hours),
        outcome.id,
    )


def _hours(estate: Estate, item: Item) -> float | None:
    usages = map(estate.history.workflows.get, item.outcome.workflow_ids)
    known = [usage.hours for usage in usages if usage and usage.hours is not None]
    return round(sum(known) * item.outcome.time_saved, 4) if known else None


def _notes(lapsed: Sequence[str], unknown: Sequence[str], beyond_budget: set[str]) -> Iterator[str]:
    if unknown:
        yield f"plan.keep names {listed(unknown)}, which is no workflow and no folder."
    if lapsed:
        yield (
            f"The settings decide on {listed(lapsed)}, which this plan does not have. It has been "
            "applied, or its workflows have changed. Decide again on any item that has them now."
        )
    if beyond_budget:
        yield (
            f"Candidates that were not tried, as the budget was used up: {len(beyond_budget):,}. "
            "Raise plan.budget."
        )
