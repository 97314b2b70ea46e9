"""The assessment: counts from the one pass, blockers from the writers, and the sums of both."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial, reduce
from operator import add

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sf

from etlmgmt_spark.assessment.blockers import blockers
from etlmgmt_spark.assessment.copies import Copies
from etlmgmt_spark.assessment.features import features, validity
from etlmgmt_spark.assessment.options import AssessmentOptions
from etlmgmt_spark.gc_tuning import few_collections
from etlmgmt_spark.model.encoding import decode_control_flow, decode_schedules, decode_workflow
from etlmgmt_spark.model.logic import Logic
from etlmgmt_spark.pipeline.runtime.changed import Changed
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.pipeline.runtime.stage import (
    Batches,
    Context,
    Outputs,
    Read,
    Stage,
    sliced,
    spark_schema,
)
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import Row
from etlmgmt_spark.warehouse.tables.assessment import ASSESSMENT, BLOCKERS, COUNTS, FEATURES
from etlmgmt_spark.warehouse.tables.imports import CONTROL_FLOWS, MODELS
from etlmgmt_spark.warehouse.tables.lineage import WAVES
from etlmgmt_spark.warehouse.tables.match import FAMILIES
from etlmgmt_spark.warehouse.tables.repository import SCHEDULES

_GRADES = ("low", "medium", "high", "very high")
_MODELS_A_BATCH = 16


def feature_rows(subject: Subject, _: Settings) -> Rows:
    workflow, schedules = subject.workflow, subject.schedules
    counts = subject.logic.once(_counts)
    stated = workflow.id, workflow.owner or None, validity(workflow, schedules)
    return {FEATURES: [(*stated, *(counts[column.name] for column in COUNTS))]}


def _counts(logic: Logic) -> Mapping[str, int]:
    return features(logic.bound, len(logic.schedules))


def build_blockers(context: Context) -> Outputs:
    most, read = context.settings.assessment.most_tried, context.read
    changed = Changed(context, partial(_inputs, most))
    if changed.is_nothing:
        return changed.kept([BLOCKERS])
    ids = changed.among(_tried(most, read))
    needed = read(SCHEDULES).join(ids, "workflow_id", how="left_semi")
    flows = read(CONTROL_FLOWS).join(needed, "control_flow_id", how="left_semi")
    stored = flows.select("control_flow_id", "model").dropna().toArrow().to_pydict()
    shared = context.spark.sparkContext.broadcast(dict(zip(*stored.values(), strict=True)))
    models = read(MODELS).join(ids, "workflow_id", how="left_semi")
    # Copies have one name, and so meet in one task.
    name = sf.substring_index("workflow_id", "/", -1)
    models = models.select("workflow_id", "model", "schedules").repartition(4 * changed.tasks, name)
    found = models.mapInArrow(lambda batches: _try(batches, shared.value), spark_schema(BLOCKERS))
    return {BLOCKERS: changed.patched(BLOCKERS, found)}


def _tried(most: int, read: Read) -> DataFrame:
    """Representatives come first, and those of the largest families before others."""
    is_member = sf.col("workflow_id") != sf.col("representative")
    in_order = read(FAMILIES).orderBy(is_member, sf.desc("family_size"), "workflow_id")
    return in_order.limit(most).select("workflow_id")


def _inputs(most: int, read: Read) -> DataFrame:
    flows = read(CONTROL_FLOWS).dropna(subset="model").select("control_flow_id", "build")
    runs = (
        read(SCHEDULES).join(flows, "control_flow_id", how="inner").select("workflow_id", "build")
    )
    models = read(MODELS).select("workflow_id", "digest", "stale")
    tried = models.join(_tried(most, read), "workflow_id", how="left_semi")
    return tried.join(runs, "workflow_id", how="left")


def _try(batches: Batches, flows: Mapping[str, bytes]) -> Iterator[pa.RecordBatch]:
    copies = Copies()

    def row(id_: str, model: bytes, schedules: bytes) -> Row:
        workflow, runs = decode_workflow(model), decode_schedules(schedules)
        found = blockers(workflow, runs, lambda flow: decode_control_flow(flows[flow]), copies)
        return id_, list(found.items())

    for batch in sliced(batches, _MODELS_A_BATCH):
        with few_collections():
            rows = list(map(row, *batch.to_pydict().values()))
        yield BLOCKERS.batch(rows)


def build(context: Context) -> Outputs:
    options, rows = context.settings.assessment, context.read(FEATURES)
    for spec in (FAMILIES, WAVES, BLOCKERS):
        rows = rows.join(context.read(spec), "workflow_id", how="left")
    points = (sf.col(name) * weight for name, weight in asdict(options.weights).items())
    rows = rows.withColumn("complexity", sf.round(reduce(add, points), 2))
    hours = options.base_hours + options.hours_per_point * sf.col("complexity")
    reached = reduce(add, ((sf.col("complexity") >= start).cast("int") for start in options.grades))
    free = sf.map_filter("blockers", lambda _, reasons: sf.size(reasons) == 0)
    columns = {
        "grade": sf.lit(list(_GRADES))[reached],
        "effort": sf.round(hours * (1 - _discount(options)), 2),
        "effort_alone": sf.round(hours, 2),
        "deploys_to": sf.map_keys(free),
    }
    return {ASSESSMENT: rows.withColumns(columns)}


def _discount(options: AssessmentOptions) -> Column:
    """The most complex of a family bears the whole effort, so that no discount hides it."""

    def follows(*group: str | Column) -> Column:
        window = Window.partitionBy(*group).orderBy(sf.desc("complexity"), "workflow_id")
        return sf.row_number().over(window) > 1

    return (
        sf.when(follows(sf.coalesce("duplicate_of", "workflow_id")), options.duplicate_discount)
        .when(follows(sf.coalesce("family_id", "workflow_id")), options.family_discount)
        .otherwise(0.0)
    )


PRODUCER = Producer(writes=(FEATURES,), rows=feature_rows)
_BLOCKERS_STAGE = Stage(
    "blockers",
    (MODELS, CONTROL_FLOWS, SCHEDULES, FAMILIES),
    (BLOCKERS,),
    build_blockers,
    "assessment",
)
STAGE = Stage(
    "assessment", (FEATURES, FAMILIES, WAVES, BLOCKERS), (ASSESSMENT,), build, "assessment"
)
STAGES = (_BLOCKERS_STAGE, STAGE)
