"""The one pass over the repository that serves all producers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from etlmgmt_spark.model import encoding
from etlmgmt_spark.pipeline.runtime.changed import Changed
from etlmgmt_spark.pipeline.runtime.copies import copies_together
from etlmgmt_spark.pipeline.runtime.one_pass import Rows, one_pass
from etlmgmt_spark.pipeline.runtime.producer import Producer, Subject
from etlmgmt_spark.pipeline.runtime.shared_rows import SharedRows
from etlmgmt_spark.pipeline.runtime.stage import Context, Outputs, Read, Stage
from etlmgmt_spark.pipeline.stages.describe import control_flow_rows
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import Row, TableSpec
from etlmgmt_spark.warehouse.tables.imports import CONTROL_FLOWS, MODELS
from etlmgmt_spark.warehouse.tables.repository import PROBLEMS


def each_workflow(producers: Sequence[Producer]) -> Stage:
    tables = tuple(spec for producer in producers for spec in producer.writes)
    return Stage("index", (MODELS, CONTROL_FLOWS), tables, partial(_build, producers, tables))


def produce(
    producers: Sequence[Producer], subject: Subject, settings: Settings
) -> dict[TableSpec, Rows]:
    """A producer that fails on a workflow costs only its own rows for it, and is reported."""
    produced: dict[TableSpec, Rows] = {}
    failures: list[Row] = []
    for producer in producers:
        try:
            found = producer.rows(subject, settings).items()
            produced |= {t: rows if isinstance(rows, SharedRows) else [*rows] for t, rows in found}
        except Exception as error:
            names = ", ".join(spec.name for spec in producer.writes)
            message = f"The workflow is missing from {names}: {type(error).__name__}: {error}"
            failures.append((subject.workflow.id, "", "", "", "not-analysed", message))
    produced[PROBLEMS] = [*produced.get(PROBLEMS, ()), *failures]
    return produced


def _build(producers: Sequence[Producer], tables: Sequence[TableSpec], context: Context) -> Outputs:
    changed = Changed(context, _identities)
    context.work["indexed"] = changed.count
    if changed.is_nothing:
        return changed.kept(tables)
    subjects = copies_together(changed.among(_subjects(context.read)), changed.tasks)
    work = partial(_decode_and_produce, producers, context.settings)
    produced = one_pass(context, subjects.drop("workflow_id"), tables, work, changed.are_few)
    return {spec: changed.patched(spec, rows) for spec, rows in produced.items()}


def _identities(read: Read) -> DataFrame:
    """The rows of control flows have an empty `workflow_id`, and so are all redone together."""
    flows = read(CONTROL_FLOWS).select(_work_id(), "build", "path", sf.lit(False))
    return read(MODELS).select("workflow_id", "digest", "path", "stale").union(flows)


def _subjects(read: Read) -> DataFrame:
    columns = ("path", "model", "schedules")
    flows = read(CONTROL_FLOWS).select(_work_id(), sf.lit(False), sf.lit(False), *columns, "work")
    models = read(MODELS).select(
        "workflow_id", sf.lit(True).alias("is_workflow"), "stale", *columns
    )
    return models.withColumn("work", sf.lit(None).cast("binary")).union(flows)


def _work_id() -> Column:
    return sf.coalesce("work_id", sf.lit(""))


def _decode_and_produce(
    producers: Sequence[Producer],
    settings: Settings,
    is_workflow: bool,
    stale: bool,
    path: str,
    model: bytes | None,
    schedules: bytes,
    work: bytes | None,
) -> Mapping[TableSpec, Rows]:
    if work:
        own = [replace(p, rows=p.of_work) for p in producers if p.of_work]
        return produce(own, Subject(encoding.decode_work(work).workflow), settings)
    decoded = encoding.decode_schedules(schedules)
    if is_workflow and model:
        subject = Subject(encoding.decode_workflow(model), decoded, path, stale)
        return produce(producers, subject, settings)
    return control_flow_rows(encoding.decode_control_flow(model) if model else None, decoded)
