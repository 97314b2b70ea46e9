"""Which workflows are worth merging. Spark calls these functions on each workflow and group."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import networkx as nx
from msgspec import Struct, json

from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.fingerprint import Fingerprints
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.shape import digest_of
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.rewrite.core.cost import standing_cost
from etlmgmt_spark.rewrite.core.row_counts import RowCounts
from etlmgmt_spark.rewrite.core.sharing import is_shareable
from etlmgmt_spark.rewrite.core.view import View
from etlmgmt_spark.rewrite.merge.conflicts import advice
from etlmgmt_spark.rewrite.merge.conflicts.review import conflicts, fit
from etlmgmt_spark.rewrite.merge.footprint import Footprint, footprint
from etlmgmt_spark.rewrite.merge.options import Answer
from etlmgmt_spark.rewrite.merge.original import Original
from etlmgmt_spark.rewrite.schedules import preference

# A group is proposed for one source, lookup or target, or for this many other equal steps.
ENOUGH = 5
_LARGEST_GROUP_IN_PAIRS = 4
_MOST_SCHEDULES = 8


class Part(Struct, frozen=True, array_like=True):
    """Something that another workflow may have too, if it has the same `key`."""

    key: str
    kind: str
    name: str
    datasets: tuple[Dataset, ...] = ()


class Profile(Struct, frozen=True):
    schedule_id: str
    footprint: Footprint
    parts: tuple[Part, ...]


class Member(NamedTuple):
    """A workflow under a schedule, and the tasks that its control flow runs just before it."""

    id: str
    control_flow_id: str = ""
    task: str = ""
    follows: Sequence[str] | None = None


class Candidate(NamedTuple):
    candidate_id: str
    workflow_ids: list[str]
    schedule_ids: list[str]
    shares: list[str]
    saving: int
    conflicts: list[str]
    questions: Sequence[str] = ()
    control_flow_id: str = ""
    steps_saved: int = 0
    scans_saved: int = 0
    caches_saved: int = 0


def runs(workflow: Workflow, schedules: Sequence[Schedule]) -> list[Original]:
    """The workflow under each schedule that runs it in another way, up to a limit."""
    distinct: dict[str, Schedule] = {}
    for schedule in sorted(schedules, key=preference):
        operations = [override.operation for override in schedule.overrides]
        values = [parameter.value for parameter in schedule.parameters]
        distinct.setdefault(digest_of(schedule.control_flow_id, operations, values), schedule)
    enabled = [schedule for schedule in distinct.values() if schedule.enabled]
    if not schedules:
        return [Original(workflow)]
    return [Original(workflow, schedule) for schedule in enabled[:_MOST_SCHEDULES]]


def profile(original: Original, known: Fingerprints | None = None) -> Profile:
    """`known` saves describing again the steps that it has too."""
    view = View(original.workflow)
    view.fingerprints = Fingerprints(view.graph, known)
    found = (_part(view, name) for name in view.steps if name not in view.graph.table_steps)
    parts = {part.key: part for part in found if part}
    schedule_id = original.schedule.id if original.schedule else ""
    return Profile(schedule_id, footprint(original), tuple(parts.values()))


def _part(view: View, name: str) -> Part | None:
    step, place = view.steps[name], (view.workflow.tool, view.workflow.project_id)
    holder = view.steps[view.graph.lookup_tables.get(name, name)]
    datasets = tuple(table.dataset for table in holder.tables)
    label = ", ".join(dataset.id for dataset in datasets) or name
    if any(dataset.is_transient for dataset in datasets):
        return None
    if step.kind == "write":
        return Part(digest_of(place, label), step.kind, label, datasets)
    is_empty = step.kind == "project" and not any(step.formulas())
    if is_empty or not is_shareable(view, name):
        return None
    return Part(digest_of(place, view.fingerprints.logic(name).digest), step.kind, label, datasets)


def proposals(members: Sequence[Member]) -> set[tuple[str, ...]]:
    """The groups to look at among workflows that have one part in common.

    These are all of them, those of each control flow, those that it runs back to back or side by
    side, and the pairs of a small group: so never many more groups than workflows.
    """
    groups = [list(members)]
    if len(members) <= _LARGEST_GROUP_IN_PAIRS:
        groups += map(list, combinations(members, 2))
    flows = defaultdict(list)
    for member in members:
        flows[member.control_flow_id].append(member)
    for flow, own in flows.items():
        groups += [own, *_neighbours(own)] if flow else []
    return {tuple(sorted(member.id for member in group)) for group in groups if len(group) > 1}


def _neighbours(members: Sequence[Member]) -> Iterator[list[Member]]:
    graph: nx.Graph[str] = nx.Graph()
    graph.add_edges_from(
        (a.id, b.id)
        for a, b in combinations(members, 2)
        if a.task in (b.follows or ()) or b.task in (a.follows or ()) or a.follows == b.follows
    )
    for ids in nx.connected_components(graph):
        yield [member for member in members if member.id in ids]


def candidates(
    profiles: Sequence[Profile], row_counts: RowCounts, answers: Sequence[Answer] = ()
) -> Iterator[Candidate]:
    """The group, and if it has conflicts, also its largest parts that have none."""
    ordered = sorted(profiles, key=lambda one: (one.footprint.workflow_id, one.schedule_id))
    footprints = [one.footprint for one in ordered]
    kinds = conflicts(footprints, answers)
    reasons = advice.in_brief(kinds)
    kept: tuple[int, ...] = ()
    if reasons and len(ordered) > 2:
        kept = advice.largest_part(
            len(ordered), lambda pair: fit([footprints[n] for n in pair], answers)
        )
        reasons.append(advice.what_to_leave_out([one.name for one in footprints], kept))
    found = [conflict for kind in kinds for conflict in kind]
    asks = all(conflict.question for conflict in found)
    questions = [json.encode(q).decode() for q in advice.questions_in(found) if asks]
    yield described(ordered, row_counts)._replace(conflicts=reasons, questions=questions)
    if 1 < len(kept) < len(ordered):
        yield from candidates([ordered[n] for n in kept], row_counts, answers)
        if len(rest := [one for n, one in enumerate(ordered) if n not in kept]) > 1:
            parts = candidates(rest, row_counts, answers)
            yield from (part for part in parts if part.shares and not part.conflicts)


def described(profiles: Sequence[Profile], row_counts: RowCounts) -> Candidate:
    """What they share, without their conflicts."""
    holders = defaultdict(list)
    for one in profiles:
        for part in one.parts:
            holders[part.key].append(part)
    savings = sorted(
        (-(len(parts) - 1) * _saving(parts[0], row_counts), _described(parts[0], len(parts)))
        for parts in holders.values()
        if len(parts) > 1
    )
    workflow_ids = [one.footprint.workflow_id for one in profiles]
    schedule_ids = [one.schedule_id for one in profiles]
    flows = {one.footprint.control_flow_id for one in profiles}
    spared = [part for parts in holders.values() for part in parts[1:]]
    return Candidate(
        digest_of(workflow_ids, schedule_ids)[:12],
        workflow_ids,
        schedule_ids,
        [description for _, description in savings],
        -sum(saving for saving, _ in savings),
        [],
        control_flow_id=flows.pop() if len(flows) == 1 else "",
        steps_saved=len(spared),
        scans_saved=sum(part.kind == "read" and bool(part.datasets) for part in spared),
        caches_saved=sum(part.kind == "lookup" for part in spared),
    )


def _saving(part: Part, row_counts: RowCounts) -> int:
    table = standing_cost("read", part.datasets, row_counts) if part.kind == "lookup" else 0
    return table + standing_cost(part.kind, part.datasets, row_counts)


def _described(part: Part, workflows: int) -> str:
    kind = {"read": "source", "write": "target"}.get(part.kind, part.kind)
    return f"{kind} {part.name} (in {workflows})"
