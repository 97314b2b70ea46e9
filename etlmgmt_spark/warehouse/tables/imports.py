"""The tables of IMPORT."""

import pyarrow as pa

from etlmgmt_spark.warehouse.spec import (
    BOOL,
    BYTES,
    INT,
    LONG,
    TEXT,
    TEXTS,
    WORKFLOW_ID,
    column,
    table,
)

_PATH = column("path", TEXT, "The file; `archive.zip!/name` for one inside a zip.")
_FIRST_PATH = column("path", TEXT, "The first of the files that hold it.")
_PATHS = column("paths", TEXTS, "All files that hold it.")
_BUILD = column("build", TEXT, "Its row in `builds`.")

_REPORT: tuple[pa.Field, ...] = (
    _PATH,
    column("status", TEXT, "`read`, `partial`, `skipped` or `failed`."),
    column("tool", TEXT, "The tool that wrote it; empty if none is recognised."),
    column("workflows", LONG, "The data flows in it, duplicates included."),
    column("native_steps", LONG, "The steps of those, as the tool counts them."),
    column("runners", LONG, "Its control flows, and the schedules that stand outside them."),
    column("objects", LONG, "Its rows in `objects`."),
    column("is_parameters", BOOL, "Whether it is a file of parameter values."),
    column("secrets", LONG, "The secrets and unneeded values that were removed from it."),
    column("message", TEXT, "Why it was not read in full."),
    column("line", LONG, "The line of the first fault, if there is one."),
    column("file", TEXT, "The file that was opened: `path`, or the archive around it."),
    column("size", LONG, "The bytes of `file`."),
    column("digest", TEXT, "The SHA-256 of `file`; where it was not opened, the reason."),
    column("stale", BOOL, "True if it has turned unreadable, and what it last held is kept."),
    column("given", TEXT, "The argument of `run` that led to `file`."),
)

IMPORTS = table("imports", "What became of each file.", *_REPORT, order=("path",))

SCANS = table(
    "scans",
    "`imports` as it is before references are followed.",
    *_REPORT,
    column("ledger", TEXT, "The parameters that it uses, and those whose values it has or lost."),
    order=("path",),
    internal=True,
)

OBJECTS = table(
    "objects",
    "The definitions in each file, without their secrets. All else can be rebuilt from them.",
    column("hash", TEXT, "The SHA-256 of the content."),
    column("tool", TEXT, "The tool that wrote it."),
    column("repository", TEXT, "Its repository. Names are in upper case if the tool ignores case."),
    column("folder", TEXT, "Its folder."),
    column("kind", TEXT, "What it is, such as `workflow`, `source` or `session`."),
    column("name", TEXT, "Its name."),
    column("role", TEXT, "`workflow`, `runner`, `spare_runner` or `part`."),
    _PATH,
    column("line", LONG, "The line on which it starts."),
    column("needs", TEXT, "As JSON, the keys that may meet each of its references."),
    column("aliases", TEXT, "As JSON, the other keys under which it is found."),
    column("reaches", TEXTS, "The other folders in which it looks for something."),
    column("runs_in", TEXTS, "The other folders whose workflows it stands for."),
    column("enclosure", BYTES, "What its file says around it."),
    column("size", INT, "The bytes of the content."),
    column("content", BYTES, "Its text in UTF-8, compressed with Zstandard."),
)

BUILDS = table(
    "builds",
    "Each workflow or runner that was built, or tried, so that the next run need not.",
    column("build", TEXT, "A digest of all that it was built from."),
    column("scope", TEXT, "Its tool, repository and folder."),
    column("gaps", BYTES, "What it lacks, as MessagePack; NULL if nothing."),
    internal=True,
)

MODELS = table(
    "models",
    "Each workflow with its schedules, in the model.",
    WORKFLOW_ID,
    _FIRST_PATH,
    _PATHS,
    column("model", BYTES, "The workflow, as compressed MessagePack."),
    column("schedules", BYTES, "Its schedules, as compressed MessagePack."),
    _BUILD,
    column("digest", TEXT, "The same for the same `model` and `schedules`."),
    column("stale", BOOL, "True if all the files that hold it are stale."),
    column("stale_files", TEXTS, "The stale files that alone hold it, a part or a runner of it."),
    order=("workflow_id",),
    internal=True,
    in_a_group=16,
)

CONTROL_FLOWS = table(
    "control_flows",
    "Each control flow in the model, the schedules that have no workflow, and the work of tasks.",
    column("control_flow_id", TEXT, "Empty in a row that only holds schedules or work."),
    _FIRST_PATH,
    _PATHS,
    column("model", BYTES, "The control flow, as compressed MessagePack; NULL without an id."),
    column("schedules", BYTES, "The schedules whose workflow is absent, likewise."),
    _BUILD,
    column("work_id", TEXT, "In a row that holds the work of a task, its id; else NULL."),
    column("work", BYTES, "That work, as compressed MessagePack."),
    order=("control_flow_id",),
    internal=True,
    in_a_group=64,
)
