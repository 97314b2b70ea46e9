"""Groups of workflows that are worth merging, ranked by what they would save."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from msgspec import msgpack
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sf

from etlmgmt_spark.model.encoding import decode_control_flow
from etlmgmt_spark.model.task_graph import task_depths, task_graph
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.pipeline.runtime.stage import Batches, Context, Outputs, Stage, spark_schema
from etlmgmt_spark.rewrite.core.row_counts import RowCounts, load_row_counts
from etlmgmt_spark.rewrite.merge import candidates
from etlmgmt_spark.rewrite.merge.options import Answer
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import INT, LONG, TEXT, TEXTS, column, table
from etlmgmt_spark.warehouse.tables.imports import CONTROL_FLOWS
from etlmgmt_spark.warehouse.tables.merge import MERGE_CANDIDATES, MERGE_PROFILES

_TASKS = table(
    "tasks",
    "Where each task stands in its control flow.",
    column("control_flow_id", TEXT, ""),
    column("task", TEXT, ""),
    column("depth", INT, "The longest way to it from the start."),
    column("follows", TEXTS, "The tasks just before it."),
)
_PROPOSALS = table("proposals", "", column("members", TEXTS, ""), column("weight", LONG, ""))
_UNRANKED = table(
    "unranked", "", *(MERGE_CANDIDATES.schema.field(name) for name in candidates.Candidate._fields)
)


def profiles(subject: Subject, _: Settings) -> Rows:
    workflow, rows = subject.graph.workflow, []
    for original in candidates.runs(workflow, subject.schedules):
        schedule = original.schedule
        known = subject.bound_fingerprints[schedule.id if schedule else ""]
        profile = candidates.profile(original, known)
        rows.append(
            (
                f"{workflow.id} {profile.schedule_id}",
                workflow.id,
                f"{workflow.folder}/{workflow.name}",
                *((schedule.control_flow_id, schedule.task) if schedule else ("", "")),
                [part.key for part in profile.parts if part.datasets],
                [part.key for part in profile.parts if not part.datasets],
                msgpack.encode(profile),
            )
        )
    return {MERGE_PROFILES: rows}


def build(context: Context) -> Outputs:
    options, known = context.settings.merge, context.read(MERGE_PROFILES)
    flows = context.read(CONTROL_FLOWS).where(sf.col("model").isNotNull()).select("model")
    tasks = flows.mapInArrow(_tasks, spark_schema(_TASKS))
    placed = known.drop("profile").join(tasks, ["control_flow_id", "task"], how="left")
    proposed = _holders(placed, options.largest_group).mapInArrow(
        _proposals, spark_schema(_PROPOSALS)
    )
    weighed = proposed.groupBy("members").agg(sf.sum("weight").alias("weight"))
    members = weighed.where(sf.col("weight") >= candidates.ENOUGH).select(
        sf.sha2(sf.to_json("members"), 256).alias("group"), sf.explode("members").alias("member")
    )
    groups = members.join(known.select("member", "profile"), "member", how="inner").groupBy("group")
    described = groups.agg(sf.collect_list("profile").alias("profiles")).mapInArrow(
        partial(
            _candidates, load_row_counts(options.row_counts, options.default_rows), options.answers
        ),
        spark_schema(_UNRANKED),
    )
    # Two groups can have the same part that is free of conflicts.
    distinct = described.dropDuplicates(["candidate_id"])
    best_first = Window.orderBy(sf.desc("saving"), sf.size("workflow_ids"), "candidate_id")
    ranked = distinct.withColumns(
        {"rank": sf.row_number().over(best_first), "schedule_id": sf.col("schedule_ids")[0]}
    )
    return {MERGE_CANDIDATES: ranked}


def _holders(placed: DataFrame, largest: int) -> DataFrame:
    """The workflows that have each key, in groups of at most `largest`.

    They are sorted as their control flows run them, so that neighbours stay together. A table
    that n workflows read so gives about n / `largest` groups, and not every pair.
    """

    def weighed(keys: str, weight: int) -> Column:
        return sf.transform(
            keys, lambda key: sf.struct(key.alias("key"), sf.lit(weight).alias("weight"))
        )

    keys = sf.concat(weighed("major_keys", candidates.ENOUGH), weighed("minor_keys", 1))
    held = placed.select("*", sf.inline(keys))
    order = sf.col("control_flow_id") == "", "control_flow_id", "depth", "member"
    one_run_each = Window.partitionBy("key", "name").orderBy(*order)
    in_order = Window.partitionBy("key").orderBy(*order)
    held = held.repartition("key").withColumn("nth", sf.row_number().over(one_run_each))
    chunk = sf.floor((sf.row_number().over(in_order) - 1) / largest)
    member = sf.struct(sf.col("member").alias("id"), "control_flow_id", "task", "follows")
    chunks = held.where(sf.col("nth") == 1).withColumn("chunk", chunk)
    groups = chunks.groupBy("key", "chunk", "weight").agg(sf.collect_list(member).alias("members"))
    return groups.where(sf.size("members") > 1).select("members", "weight")


def _tasks(batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for model in batch["model"].to_pylist():
            flow = decode_control_flow(model)
            graph = task_graph(flow)
            depths = task_depths(graph)
            yield _TASKS.batch((flow.id, t, depths.get(t), sorted(graph.pred[t])) for t in graph)


def _proposals(batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield _PROPOSALS.batch(
            (group, row["weight"])
            for row in batch.to_pylist()
            for group in candidates.proposals([candidates.Member(**m) for m in row["members"]])
        )


def _candidates(
    row_counts: RowCounts, answers: Sequence[Answer], batches: Batches
) -> Iterator[pa.RecordBatch]:
    decode = msgpack.Decoder(candidates.Profile).decode
    for batch in batches:
        yield _UNRANKED.batch(
            candidate
            for group in batch["profiles"]
            for candidate in candidates.candidates(
                [*map(decode, group.as_py())], row_counts, answers
            )
        )


PRODUCER = Producer(writes=(MERGE_PROFILES,), rows=profiles)
STAGE = Stage("merge_candidates", (MERGE_PROFILES, CONTROL_FLOWS), (MERGE_CANDIDATES,), build)
