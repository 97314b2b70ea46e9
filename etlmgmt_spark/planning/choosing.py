"""Choosing among proposals that overlap. The result is the same on any number of cores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from etlmgmt_spark.planning.item import Item, Outcome, Proposal, name_of
from etlmgmt_spark.planning.options import Decision
from etlmgmt_spark.planning.together import Together
from etlmgmt_spark.wording import listed

Finalise = Callable[[Sequence[Proposal]], Sequence[Sequence[Outcome]]]

# A refusal that checks nothing takes about a twentieth of the time.
_CHECKED_TO_UNCHECKED = 20


class Chooser:
    """Each workflow goes to the first item that takes it, and other proposals go on without it.

    `turns` orders the actions, and `steps` has the size of each workflow, for the `budget`.
    """

    def __init__(
        self,
        finalise: Finalise,
        together: Together,
        turns: Mapping[str, int],
        steps: Mapping[str, int],
        budget: int,
        decisions: Mapping[str, Decision],
    ) -> None:
        self.items: dict[str, Item] = {}
        self.beyond_budget: set[str] = set()
        self._finalise, self._together, self._turns = finalise, together, turns
        self._steps, self._budget, self._decisions = steps, float(budget), decisions
        self._taken: dict[str, str] = {}
        self._tried: set[str] = set()
        self._rejected: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._checked: dict[str, Outcome] = {}
        self._waiting: list[Outcome] = []
        self._refused: list[Outcome] = []

    def keep(self, proposals: Sequence[Proposal]) -> None:
        """Those that a person has decided on, as they are, and whatever the budget."""
        for proposal, outcomes in zip(proposals, self._finalise(proposals), strict=True):
            self._tried.add(proposal.id)
            for outcome in outcomes:
                self.offer(outcome)

    def choose(self, proposals: Iterable[Proposal], questions_too: bool = False) -> None:
        """In rounds, each of all the proposals that overlap no better one.

        What proves ready takes its turn again, by what it really saves.
        Without `questions_too`, one that waits for an answer holds up no other.
        """
        queue = list(proposals)
        for outcome in self._best_first(self._waiting) if questions_too else ():
            if not self.offer(outcome):
                queue.append(outcome.proposal)
                self._refused.append(outcome)
        while queue:
            batch, queue = self._next_round(queue)
            for proposal, outcomes in zip(batch, self._finalise(batch), strict=True):
                if not any(outcome.evidence for outcome in outcomes):
                    self._budget += self._cost(proposal) * (1 - 1 / _CHECKED_TO_UNCHECKED)
                for outcome in outcomes:
                    item = Item(outcome, self._decisions.get(outcome.id))
                    queue += () if item.decision else outcome.parts
                    if item.status == "question" and not (questions_too or item.decision):
                        self._waiting.append(outcome)
                    elif item.status == "ready" and not item.decision:
                        self._checked[outcome.id] = outcome
                        queue.append(outcome.proposal)
                    else:
                        self.offer(outcome)

    def offer(self, outcome: Outcome) -> bool:
        """False if another item has one of its workflows."""
        item = Item(outcome, self._decisions.get(outcome.id))
        rivals = sorted({self._taken[id_] for id_ in outcome.workflow_ids if id_ in self._taken})
        if outcome.id in self.items:
            return True
        if item.verdict == "reject":
            kind = outcome.proposal.action, outcome.proposal.subject
            self._rejected[kind].update(outcome.workflow_ids)
            why = "The settings reject it."
        elif rivals:
            why = f"{listed(rivals)} has some of its workflows. Reject one of the two."
            if not item.decision:
                return False
        else:
            why = self._together.add(outcome) if item.status == "ready" else ""
        item = item._replace(outcome=outcome.refused(why)) if why else item
        if item.status != "refused":
            self._taken |= dict.fromkeys(outcome.workflow_ids, outcome.id)
        if item.status != "refused" or item.decision:
            self.items[outcome.id] = item
        else:
            self._refused.append(item.outcome)
        return True

    def explain(self) -> None:
        """An item says why it is only a part of a group. Another refusal is an item of its own."""
        shown: set[str] = set()
        for outcome in self._best_first(self._refused):
            ids, action = outcome.workflow_ids, outcome.proposal.action
            takers = {self._taken[id_] for id_ in ids if id_ in self._taken}
            for item in (self.items[id_] for id_ in sorted(takers)):
                own = item.outcome
                rest = [id_ for id_ in ids if id_ not in self._taken and id_ not in shown]
                is_part = own.proposal.action == action and set(own.workflow_ids) < set(ids)
                if is_part and rest and (why := (*outcome.reasons, *outcome.asks)):
                    shown.update(rest)
                    said = f"{listed(map(name_of, rest))} would not fit a larger group: {why[0]}"
                    self.items[own.id] = item._replace(outcome=replace(own, left=(*own.left, said)))
            is_free = not any(self.items[id_].outcome.removes for id_ in takers)
            is_new = is_free and shown.isdisjoint(ids) and outcome.id not in self.items
            if is_new and Item(outcome).status == "refused":
                shown.update(ids)
                self.items[outcome.id] = Item(outcome)

    def _next_round(self, queue: Sequence[Proposal]) -> tuple[list[Proposal], list[Proposal]]:
        batch, later, wanted = list[Proposal](), [], set[str]()
        narrowed = (p for p in map(self._narrowed, queue) if len(p.workflow_ids) >= p.fewest)
        for proposal in sorted(narrowed, key=self._in_turn):
            is_checked = (id_ := proposal.id) in self._checked
            if id_ in self.items or (id_ in self._tried and not is_checked):
                continue
            if self._budget <= 0 and self._cost(proposal) and not is_checked:
                if batch:  # its refusals will give back most of their cost
                    later.append(proposal)
                else:
                    self.beyond_budget.add(id_)
                continue
            if not wanted.isdisjoint(proposal.workflow_ids):
                later.append(proposal)
            elif is_checked:
                self._tried.add(id_)
                self.offer(self._checked.pop(id_))
            else:
                self._tried.add(id_)
                self._budget -= self._cost(proposal)
                batch.append(proposal)
            wanted.update(proposal.workflow_ids)
        return batch, later

    def _narrowed(self, proposal: Proposal) -> Proposal:
        """What was rejected does not come back with a workflow more or less."""
        rejected = self._rejected.get((proposal.action, proposal.subject), ())
        return proposal.without(rejected).without(self._taken)

    def _cost(self, proposal: Proposal) -> int:
        return 0 if proposal.conflicts else sum(self._steps[id_] for id_ in proposal.workflow_ids)

    def _in_turn(self, proposal: Proposal) -> tuple[object, ...]:
        checked = self._checked.get(id_ := proposal.id)
        estimate = proposal.worth * max(len(proposal.workflow_ids) - 1, 1)
        worth = checked.saved.worth if checked else estimate
        return self._turns[proposal.action], bool(proposal.conflicts), -worth, id_

    def _best_first(self, outcomes: Iterable[Outcome]) -> list[Outcome]:
        return sorted(outcomes, key=lambda outcome: self._in_turn(outcome.proposal))
