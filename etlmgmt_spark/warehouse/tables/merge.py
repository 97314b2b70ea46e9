"""The tables of MERGE."""

from etlmgmt_spark.warehouse.spec import BYTES, INT, LONG, TEXT, TEXTS, WORKFLOW_ID, column, table

_CANDIDATE_ID = column("candidate_id", TEXT, "The same for the same workflows and schedules.")
_RANK = column("rank", INT, "1 for the candidate that would save most.")
_WORKFLOW_IDS = column("workflow_ids", TEXTS, "The workflows to merge.")

MERGE_PROFILES = table(
    "merge_profiles",
    "What each workflow could share with others, under each schedule.",
    column("member", TEXT, "The workflow under this schedule."),
    WORKFLOW_ID,
    column("name", TEXT, "The workflow's folder and name, which its variants have in common."),
    column("control_flow_id", TEXT, "The control flow that runs it, if any."),
    column("task", TEXT, "Its place in that control flow."),
    column("major_keys", TEXTS, "Digests of its sources, lookups and targets."),
    column("minor_keys", TEXTS, "Digests of its other steps that can be shared."),
    column("profile", BYTES, "Those parts, and what may conflict with others, as MessagePack."),
    order=("member",),
    internal=True,
)

MERGE_CANDIDATES = table(
    "merge_candidates",
    "Groups of workflows that share a source, a lookup, a target or several equal steps.",
    _CANDIDATE_ID,
    _RANK,
    _WORKFLOW_IDS,
    column("schedule_id", TEXT, "The schedule of the first workflow; empty if it has none."),
    column("schedule_ids", TEXTS, "The schedule of each workflow, in the same order."),
    column("shares", TEXTS, "What two or more of them have in common, the costliest first."),
    column("saving", LONG, "The cost saved if all of that were shared."),
    column("conflicts", TEXTS, "Why they cannot be merged, as far as the workflows alone show."),
    column("questions", TEXTS, "If answers can lift all those conflicts: each question, as JSON."),
    column("control_flow_id", TEXT, "The control flow that runs all of them; empty if none does."),
    column("steps_saved", INT, "The steps saved if all that they have in common were shared."),
    column("scans_saved", INT, "How many of those are reads."),
    column("caches_saved", INT, "How many are lookups."),
    order=("rank",),
)

MERGES = table(
    "merges",
    "What became of each merge candidate.",
    _CANDIDATE_ID,
    _RANK,
    _WORKFLOW_IDS,
    column("status", TEXT, "`merged`, `refused`, `failed` or `not_finalised`."),
    column("reasons", TEXTS, "Why it is not merged."),
    column("warnings", TEXTS, "What a person must decide before deploying it."),
    column("newly_broken", TEXTS, "The design rules that it breaks, and no original did."),
    column("rules", TEXTS, "The rules applied, in order, each with what it did."),
    column("cost_before", LONG, "The estimated cost of the originals."),
    column("cost_after", LONG, "The estimated cost of the merged workflow."),
    column("evidence", TEXT, "The check of the export against the originals, as JSON."),
    column("files", TEXTS, "The files written, relative to the warehouse."),
    order=("rank",),
)

ATTEMPT = (
    column("key", TEXT, "A digest of what was tried, and of the code and settings."),
    column("questions", BYTES, "What it asked of the repository, as MessagePack."),
    column("answers", TEXT, "A digest of the answers."),
    column("result", BYTES, "What it gave, with its files, as compressed MessagePack."),
)

MERGE_ATTEMPTS = table(
    "merge_attempts",
    "The merges that the run tried, and all that each depends on.",
    *ATTEMPT,
    order=("key",),
    internal=True,
)
