"""Sub-workflows that recur, and the parameter tables of families."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
from msgspec import msgpack
from msgspec.structs import replace
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sf

from etlmgmt_spark.model.logic import Logic
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.pipeline.runtime.stage import (
    Batches,
    Context,
    Outputs,
    Stage,
    sliced,
    spark_schema,
)
from etlmgmt_spark.rewrite.reuse.components import Component, components_of
from etlmgmt_spark.rewrite.reuse.label_graph import Outline, outline
from etlmgmt_spark.rewrite.reuse.labels import Labels
from etlmgmt_spark.rewrite.reuse.parameters import Member, parameter_values
from etlmgmt_spark.rewrite.reuse.search_scope import CIRCLE_HASH_BITS, Surroundings, surroundings
from etlmgmt_spark.rewrite.reuse.templates import template
from etlmgmt_spark.rewrite.schedules import preference
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import BYTES, LONG, TEXT, column, table
from etlmgmt_spark.warehouse.tables.match import FAMILIES, SIMILARITY
from etlmgmt_spark.warehouse.tables.reuse import FAMILY_PARAMETERS, REUSE_COMPONENTS, REUSE_PROFILES

# Up to this many workflows fit one task, which needs no shuffle: the stage is then one job.
FEW_WORKFLOWS = 2000
_WORKFLOWS_A_TASK = 5000
_ROWS_A_BATCH = 256

_SURROUNDINGS = table(
    "surroundings",
    "",
    column("circle", LONG, ""),
    *(column(name, TEXT, "") for name in ("workflow_id", "tool", "folder", "name")),
    column("seeds", pa.list_(LONG), ""),
    column("nodes", BYTES, ""),
    column("captions", BYTES, ""),
)
_UNRANKED = table("unranked", "", *map(REUSE_COMPONENTS.schema.field, Component._fields))


def profiles(subject: Subject, _: Settings) -> Rows:
    """Components are shared as they are drawn. Tables are as the first schedule binds them."""
    own = _outline(subject)
    schedule = min(subject.schedules, key=preference, default=None)
    schedule_id = schedule.id if schedule else ""
    logic = dict(zip(subject.bound, subject.logic.bound, strict=True))[schedule_id]
    blank = template(subject.bound[schedule_id], schedule, subject.workflow.settings, logic)
    outlined = subject.workflow.id, own.labels, msgpack.encode(own)
    return {REUSE_PROFILES: [(*outlined, schedule_id, blank.digest, msgpack.encode(blank))]}


def _outline(subject: Subject) -> Outline:
    if subject.fingerprints is not subject.logic.fingerprints:  # a parameter tells it from copies
        return outline(Labels(subject.graph, subject.fingerprints))
    folder = f"{subject.workflow.repository}/{subject.workflow.folder}"
    return replace(subject.logic.once(_shared_outline), folder=folder)


def _shared_outline(logic: Logic) -> Outline:
    return outline(Labels(logic.graph, logic.fingerprints))


def build_components(context: Context) -> Outputs:
    known = _gathered(context, context.read(REUSE_PROFILES))
    labelled = known.select("workflow_id", "outline", sf.posexplode("labels").alias("nth", "label"))
    # The outline travels with the first label, which spares a join.
    labelled = labelled.withColumn("outline", sf.when(sf.col("nth") == 0, sf.col("outline")))
    holders = Window.partitionBy("label")
    copies = sf.count("*").over(holders)
    who = sf.sum(sf.shiftright(sf.xxhash64("workflow_id"), 24)).over(holders)
    circle = sf.shiftleft(copies, CIRCLE_HASH_BITS) + sf.pmod(who, sf.lit(1 << CIRCLE_HASH_BITS))
    circled = labelled.withColumn("circle", sf.when(copies > 1, circle))
    recurring = sf.when(sf.col("circle").isNotNull(), sf.struct("label", "circle"))
    workflows = circled.groupBy("workflow_id").agg(
        sf.max("outline").alias("outline"), sf.collect_set(recurring).alias("circles")
    )
    parts = workflows.where(sf.size("circles") > 0).mapInArrow(_parts, spark_schema(_SURROUNDINGS))
    found = _by(context, parts, "circle", "workflow_id").mapInArrow(_found, spark_schema(_UNRANKED))
    # Searches from different steps can arrive at one component.
    fullest = Window.partitionBy("component_id").orderBy(sf.desc("copies"), sf.desc("uses"))
    distinct = found.withColumn("nth", sf.row_number().over(fullest)).where(sf.col("nth") == 1)
    is_blocked = sf.size("obstacles") > 0
    best_first = Window.orderBy(is_blocked, sf.desc("saving"), sf.desc("steps"), "component_id")
    return {REUSE_COMPONENTS: distinct.withColumn("rank", sf.row_number().over(best_first))}


def build_parameters(context: Context) -> Outputs:
    known = _gathered(context, context.read(REUSE_PROFILES)).select(*Member._fields)
    families = _gathered(context, context.read(FAMILIES)).select("workflow_id", "family_id")
    members = known.join(families.hint("merge"), "workflow_id", how="inner")
    # Other tables and constants can put one logic into two families.
    members = members.withColumn(
        "family_id", sf.min("family_id").over(Window.partitionBy("digest"))
    )
    members = _gathered(context, _beside_the_closest_group(members, context.read(SIMILARITY)))
    ordered = _by(
        context, members.select("family_id", *Member._fields), "family_id", "digest", "workflow_id"
    )
    return {FAMILY_PARAMETERS: ordered.mapInArrow(_values, spark_schema(FAMILY_PARAMETERS))}


def _beside_the_closest_group(members: DataFrame, pairs: DataFrame) -> DataFrame:
    """One more step can put a lone copy into another design, and so into another family."""
    members = members.withColumn("is_lone", sf.count("*").over(Window.partitionBy("digest")) == 1)
    lone = members.where("is_lone").select("workflow_id")
    grouped = members.where("NOT is_lone").select(sf.col("workflow_id").alias("other"), "family_id")
    ends = pairs.select("workflow_a", "workflow_b", "cosine").toDF("workflow_id", "other", "cosine")
    both_ways = ends.union(ends.select("other", "workflow_id", "cosine"))
    near = both_ways.join(lone, "workflow_id", how="inner").join(grouped, "other", how="inner")
    best = sf.max_by("family_id", sf.struct("cosine", "other")).alias("closest")
    moved = members.join(near.groupBy("workflow_id").agg(best), "workflow_id", how="left")
    return moved.withColumn("family_id", sf.coalesce("closest", "family_id"))


def _is_small(context: Context) -> bool:
    return context.count(REUSE_PROFILES) <= FEW_WORKFLOWS


def _gathered(context: Context, frame: DataFrame) -> DataFrame:
    return frame.coalesce(1) if _is_small(context) else frame


def _by(context: Context, frame: DataFrame, key: str, *order: str) -> DataFrame:
    """The rows of a key follow one another, so that a task can take them as a stream."""
    if not _is_small(context):
        cores = context.spark.sparkContext.defaultParallelism
        tasks = max(cores, context.count(REUSE_PROFILES) // _WORKFLOWS_A_TASK)
        frame = frame.repartition(tasks, key)
    return frame.sortWithinPartitions(key, *order)


def _rows(batches: Batches) -> Iterator[tuple[Any, ...]]:
    for batch in sliced(batches, _ROWS_A_BATCH):
        yield from zip(*batch.to_pydict().values(), strict=True)


def _parts(batches: Batches) -> Iterator[pa.RecordBatch]:
    decode = msgpack.Decoder(Outline).decode
    parts = (
        part
        for workflow_id, own, circles in _rows(batches)
        for part in surroundings(
            workflow_id, decode(own), {c["label"]: c["circle"] for c in circles}
        )
    )
    return _SURROUNDINGS.batches(parts, _ROWS_A_BATCH)


def _found(batches: Batches) -> Iterator[pa.RecordBatch]:
    circles = groupby(map(Surroundings._make, _rows(batches)), key=itemgetter(0))
    return _UNRANKED.batches((c for _, own in circles for c in components_of(own)), _ROWS_A_BATCH)


def _values(batches: Batches) -> Iterator[pa.RecordBatch]:
    values = (
        (family_id, *value)
        for family_id, rows in groupby(_rows(batches), key=itemgetter(0))
        for value in parameter_values(Member._make(row[1:]) for row in rows)
    )
    return FAMILY_PARAMETERS.batches(values, _ROWS_A_BATCH)


PRODUCER = Producer(writes=(REUSE_PROFILES,), rows=profiles)
COMPONENTS = Stage("reuse_components", (REUSE_PROFILES,), (REUSE_COMPONENTS,), build_components)
PARAMETERS = Stage(
    "family_parameters",
    (REUSE_PROFILES, FAMILIES, SIMILARITY),
    (FAMILY_PARAMETERS,),
    build_parameters,
)
