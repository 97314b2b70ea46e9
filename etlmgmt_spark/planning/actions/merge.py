"""Merge workflows, where that saves real work."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.model.tokens import common_start, tokens
from etlmgmt_spark.planning.actions.action import CONSIDERED, Action, Options, with_hidden_callers
from etlmgmt_spark.planning.estate import Estate
from etlmgmt_spark.planning.item import Outcome, Proposal, name_of
from etlmgmt_spark.planning.names import plain_name
from etlmgmt_spark.planning.size import Size, size_of, total
from etlmgmt_spark.rewrite.core.cost import cost
from etlmgmt_spark.rewrite.core.handover import TRIAL
from etlmgmt_spark.rewrite.core.row_counts import load_row_counts
from etlmgmt_spark.rewrite.core.view import View
from etlmgmt_spark.rewrite.merge.candidates import Candidate, described, profile
from etlmgmt_spark.rewrite.merge.merge import REPORT, merge, unwritable
from etlmgmt_spark.rewrite.merge.original import Original
from etlmgmt_spark.rewrite.merge.result import MergeResult
from etlmgmt_spark.rewrite.schedules import preference
from etlmgmt_spark.wording import listed, some

NAME = "merge"
# The share of its estimated cost that a merge must save, to be worth one larger workflow.
_LEAST_GAIN = 0.1
# The same for a candidate, whose saving leaves out the work on each row.
_LEAST_ESTIMATED = 0.07
_AT_ONE_TIME = "Can they always run at one time, and fail as one?"
_CANDIDATES = f"""
    SELECT {", ".join(Candidate._fields)} FROM merge_candidates
    ORDER BY len(conflicts) > 0, control_flow_id = '', rank LIMIT {CONSIDERED}
"""


def propose(estate: Estate) -> Iterator[Proposal]:
    for found in map(Candidate._make, estate.rows(_CANDIDATES, ())):
        ids = found.workflow_ids
        steps = [estate.profiles[id_].steps for id_ in ids]
        if _is_real_work(found, steps):
            whole = Proposal(
                NAME,
                tuple(ids),
                worth=_estimate(found).worth / (len(ids) - 1),
                is_doubtful=bool(found.conflicts) or not found.control_flow_id,
                conflicts=() if found.questions else tuple(found.conflicts),
            )
            yield from map(whole.only, estate.by_environment(ids))


def _is_real_work(found: Candidate, steps: Sequence[int]) -> bool:
    """Jobs that only read one table belong together if one control flow runs them under one name.

    Those that run apart must have a source or a target in common, another step for each workflow
    that goes, and a sixth of all their steps. Those of one name are two ways to do one job.
    """
    names = [name_of(id_) for id_ in found.workflow_ids]
    if not found.control_flow_id:
        ends = (re.fullmatch(r"(?:source|target) .* \(in (\d+)\)", s, re.S) for s in found.shares)
        data = sum(int(end[1]) - 1 for end in ends if end)
        shares_work = data > 0 and found.steps_saved - data >= len(names) - 1
        are_two_jobs = len({*map(plain_name, names)}) == len(names)
        return shares_work and 6 * found.steps_saved >= sum(steps) and are_two_jobs
    words = [*map(tokens, names)]
    only_one_table = len(found.shares) == 1 and found.shares[0].startswith("source ")
    is_one_name = 2 * common_start(*words) > max(map(len, words))
    return bool(found.shares) and (is_one_name or not only_one_table)


def _estimate(found: Candidate) -> Size:
    workflows = len(found.workflow_ids) - 1
    return Size(workflows, found.steps_saved, found.scans_saved, found.caches_saved)


def finalise(repository: Repository, proposal: Proposal, options: Options) -> list[Outcome]:
    ids = proposal.workflow_ids
    runs = [
        Original(repository.workflow(id_), min(own, key=preference, default=None))
        for id_, own in zip(ids, map(repository.schedules, ids), strict=True)
    ]
    profiles = [*map(profile, runs)]
    holders = Counter(part.key for one in profiles for part in one.parts)
    sharing = (one for one in profiles if any(holders[part.key] > 1 for part in one.parts))
    if (part := proposal.only({one.footprint.workflow_id for one in sharing})) != proposal:
        return finalise(repository, part, options) if part.workflow_ids else []
    row_counts = load_row_counts(options.merge.row_counts, options.merge.default_rows)
    found = described(profiles, row_counts)
    least = _LEAST_ESTIMATED * sum(cost(View(run.workflow), row_counts) for run in runs)
    if found.saving < least or not _is_real_work(found, [len(run.drawn.steps) for run in runs]):
        return []
    plain = Outcome(proposal, f"Merge {some((run.name for run in runs), 3)}", _estimate(found))
    if proposal.conflicts:
        return [plain.refused(*proposal.conflicts)]
    if busy := [id_ for id_ in ids if len(repository.schedules(id_)) > 1]:
        reason = (
            f"{listed(map(name_of, busy))} would have to stay, for other schedules. "
            "`etlmgmt merge --schedule` merges the runs all the same."
        )
        return [replace(plain, reasons=(reason,), parts=(proposal.without(busy),))]
    result = merge(repository, ids, options.merge, (), options.check, options.design, TRIAL)
    if result.status == "merged":
        return [_merged(plain, result, runs)]
    if result.waits_for_answers and (in_vain := unwritable(repository, runs, options.merge)):
        result = MergeResult("refused", ids, reasons=in_vain, files={REPORT: b""})
    # Where no conflict says which to leave out, the fault is in one of the halves.
    safe = result.safe_part or (() if result.conflicts else ids[: len(ids) // 2])
    return [
        replace(
            plain,
            reasons=result.reasons,
            asks=() if found.control_flow_id else (_AT_ONE_TIME,),
            questions=result.questions if result.waits_for_answers else (),
            parts=(proposal.only(safe), proposal.without(safe)) if safe else (),
            report=result.files[REPORT],
        )
    ]


def _merged(plain: Outcome, result: MergeResult, runs: Sequence[Original]) -> Outcome:
    delivery, before, after = result.delivery, result.cost_before, result.cost_after
    assert delivery and result.evidence and before and after is not None
    ids, flow = plain.workflow_ids, delivery.control_flow
    originals = total(size_of(run.graph) for run in runs)
    saved, gain = originals - size_of(Graph(delivery.workflow)), 1 - after / before
    done = replace(plain, saved=saved, evidence=result.evidence.summary)
    if gain < _LEAST_GAIN:
        reason = (
            f"They can be merged, but that saves only {max(gain, 0):.0%} of their estimated work. "
            "`etlmgmt merge` writes it."
        )
        return replace(done, reasons=(reason,))
    elsewhere = [] if flow else [s for s in delivery.replaces if s.control_flow_id]
    return replace(
        done,
        result=delivery.workflow.id,
        removes=ids,
        asks=() if flow else (_AT_ONE_TIME,),
        signs=() if flow else ("No one control flow in the exports runs them all.",),
        warnings=(*result.warnings, *result.newly_broken_lines()),
        time_saved=gain,
        rewrites=(flow.id,) if flow else (),
        deliveries=(delivery,),
        by_hand=tuple(f"Take {s.task} out of {s.control_flow_id}." for s in elsewhere),
        checked={name: content for name, content in result.files.items() if name != REPORT},
        report=result.files[REPORT],
    )


ACTION = Action(NAME, propose, finalise, with_hidden_callers)
