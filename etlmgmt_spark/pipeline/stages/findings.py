"""Runs the checks on each workflow, with the little that they need to know of the others."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pyarrow as pa
from msgspec import msgpack
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from etlmgmt_spark.checks.family import Lack
from etlmgmt_spark.checks.findings import ASKED, Finding, check_options, findings
from etlmgmt_spark.checks.keys import declared_keys
from etlmgmt_spark.checks.options import DesignOptions
from etlmgmt_spark.gc_tuning import few_collections
from etlmgmt_spark.model import encoding
from etlmgmt_spark.pipeline.runtime.changed import Changed
from etlmgmt_spark.pipeline.runtime.copies import copies_together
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
from etlmgmt_spark.warehouse.tables.checks import FINDINGS, GAPS, LACKS, TABLE_KEYS
from etlmgmt_spark.warehouse.tables.imports import MODELS
from etlmgmt_spark.warehouse.tables.repository import DATASET_USES, WORKFLOWS

_MODELS_A_BATCH = 64


def build(context: Context) -> Outputs:
    options = context.settings.design
    check_options(options)
    changed = Changed(context, _inputs)
    context.work["checked"] = changed.count
    if changed.is_nothing:
        return changed.kept([FINDINGS, GAPS])
    models = changed.among(context.read(MODELS).select("workflow_id", "model", "schedules"))
    cases = copies_together(_with_surroundings(context.read, models), changed.tasks)
    found = cases.mapInArrow(partial(_check, options), spark_schema(FINDINGS))
    found, is_asked = found.localCheckpoint(), sf.col("verdict") == ASKED
    gaps = found.where(is_asked).selectExpr(
        "workflow_id", "rule", "message AS gap", "evidence AS subject"
    )
    return {
        FINDINGS: changed.patched(FINDINGS, found.where(~is_asked)),
        GAPS: changed.patched(GAPS, gaps),
    }


def _inputs(read: Read) -> DataFrame:
    return _with_surroundings(read, read(MODELS).select("workflow_id", "digest"))


def _with_surroundings(read: Read, models: DataFrame) -> DataFrame:
    """The models, each with all else that its findings depend on."""
    workflows = read(WORKFLOWS)
    firsts = workflows.groupBy("repository", "folder").agg(
        sf.min("workflow_id").alias("workflow_id")
    )
    firsts = firsts.select("workflow_id", sf.lit(True).alias("is_first"))
    uses = read(DATASET_USES)
    for more in (firsts, _writers(uses, workflows), _keys(uses, read(TABLE_KEYS)), read(LACKS)):
        models = models.join(more.hint("shuffle_hash"), "workflow_id", how="left")
    return models


def _keys(uses: DataFrame, declared: DataFrame) -> DataFrame:
    """For each workflow, the keys that its project declares for the tables that it looks up."""
    looked_up = uses.where(sf.col("mode") == "lookup").withColumn("name", sf.upper("name"))
    known = looked_up.join(declared.drop("workflow_id").distinct(), ["project", "name"], "inner")
    return known.groupBy("workflow_id").agg(
        sf.sort_array(sf.collect_set(sf.struct("name", "key"))).alias("keys")
    )


def _writers(uses: DataFrame, workflows: DataFrame) -> DataFrame:
    """For each workflow, its datasets with the folders from which they are written."""
    writes = uses.where(sf.col("mode") == "write").join(workflows, "workflow_id", "inner")
    folders = writes.groupBy("dataset").agg(
        sf.sort_array(sf.collect_set("folder")).alias("folders")
    )
    known = uses.select("workflow_id", "dataset").join(folders, "dataset", "inner")
    return known.groupBy("workflow_id").agg(
        sf.sort_array(sf.collect_set(sf.struct("dataset", "folders"))).alias("writers")
    )


def _check(options: DesignOptions, batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in sliced(batches, _MODELS_A_BATCH):
        with few_collections():
            rows = [found for case in batch.to_pylist() for found in _findings(options, case)]
        yield FINDINGS.batch(rows)


def _findings(options: DesignOptions, case: Mapping[str, Any]) -> list[Finding]:
    workflow = encoding.decode_workflow(case["model"])
    schedules = encoding.decode_schedules(case["schedules"])
    writers = {found["dataset"]: found["folders"] for found in case["writers"] or ()}
    keys = [(found["name"], found["key"]) for found in case["keys"] or ()]
    lacks = msgpack.decode(case["lacks"], type=list[Lack]) if case["lacks"] else ()
    return findings(workflow, schedules, options, writers, bool(case["is_first"]), lacks, keys)


def _key_rows(subject: Subject, settings: Settings) -> Rows:
    workflow = subject.workflow
    return {TABLE_KEYS: [(workflow.id, *found) for found in declared_keys(workflow)]}


KEYS = Producer((TABLE_KEYS,), _key_rows)
STAGE = Stage(
    "findings", (MODELS, WORKFLOWS, DATASET_USES, TABLE_KEYS, LACKS), (FINDINGS, GAPS), build
)
