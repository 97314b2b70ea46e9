"""The vertices of the architecture graph: each workflow's own, and each dataset's once."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from etlmgmt_spark.lineage.architecture import vertices
from etlmgmt_spark.model.calls import with_calls
from etlmgmt_spark.model.encoding import decode_schedules, decode_work, decode_workflow
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.pipeline.runtime.changed import STREAMED_ROWS, Changed
from etlmgmt_spark.pipeline.runtime.one_pass import Produced, one_pass
from etlmgmt_spark.pipeline.runtime.stage import Context, Outputs, Read, Stage
from etlmgmt_spark.pipeline.runtime.table_files import Files
from etlmgmt_spark.warehouse.tables.imports import CONTROL_FLOWS, MODELS
from etlmgmt_spark.warehouse.tables.lineage import COLUMN_USES, VERTICES
from etlmgmt_spark.warehouse.tables.repository import DATASET_USES


def build(context: Context) -> Outputs:
    changed = Changed(context, _inputs, shared=True)
    work = (
        context.read(CONTROL_FLOWS).select(sf.col("work_id").alias("workflow_id"), "work").dropna()
    )
    models = context.read(MODELS).select("workflow_id", "model", "schedules")
    models = changed.among(models.unionByName(work, allowMissingColumns=True)).drop("workflow_id")
    are_few = bool(context.reusable) and changed.are_few
    are_few &= context.count(COLUMN_USES) <= STREAMED_ROWS
    own = one_pass(context, models, [VERTICES], _own, are_few)[VERTICES]
    shared = _shared(context.read)
    if isinstance(own, Files):
        return {VERTICES: changed.patched(VERTICES, own._replace(other=shared))}
    rows = pa.concat_tables([own, shared.toArrow().cast(VERTICES.schema)])
    return {VERTICES: changed.patched(VERTICES, rows)}


def _inputs(read: Read) -> DataFrame:
    work = read(CONTROL_FLOWS).select("work_id", "build").dropna()
    return read(MODELS).select("workflow_id", "digest").union(work)


def _shared(read: Read) -> DataFrame:
    dataset = sf.concat(sf.lit("dataset:"), "dataset")
    datasets = read(DATASET_USES).select(
        dataset.alias("id"),
        sf.lit("dataset").alias("kind"),
        sf.lit("").alias("parent"),
        sf.col("dataset").alias("name"),
        sf.col("kind").alias("type"),
    )
    field = sf.concat(sf.lit("field:"), "dataset", sf.lit("#"), "column_name")
    distinct = read(COLUMN_USES).select("dataset", "column_name", "type").distinct()
    fields = distinct.select(field, sf.lit("field"), dataset, "column_name", "type")
    shared = datasets.union(fields).groupBy("id", "kind", "parent", "name")
    return shared.agg(sf.max("type").alias("type")).withColumn("workflow_id", sf.lit(""))


def _own(model: bytes, schedules: bytes, work: bytes | None) -> Produced:
    """A call adds steps for the rows that it trades. No other schedule changes the steps."""
    workflow = decode_work(work).workflow if work else decode_workflow(model)
    runs = () if work else decode_schedules(schedules)
    graph = Graph(workflow)
    graphs = (with_calls(graph, handover) for handover in {s.handover for s in runs} or {None})
    return {VERTICES: [*dict.fromkeys(vertex for own in graphs for vertex in vertices(own))]}


STAGE = Stage("vertices", (MODELS, CONTROL_FLOWS, DATASET_USES, COLUMN_USES), (VERTICES,), build)
