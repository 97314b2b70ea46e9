"""What each workflow lacks that the others of its family have. `findings` reports it."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import pyarrow as pa
from msgspec import msgpack
from pyspark.sql import functions as sf

from etlmgmt_spark.checks.family import Member, Parts, lacks, member_of, parts_of
from etlmgmt_spark.gc_tuning import few_collections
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
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.tables.checks import LACKS, MEMBERS
from etlmgmt_spark.warehouse.tables.match import FAMILIES

# One task compares a family, or a share of a larger one.
_MOST_COMPARED = 200
_FEWEST_COMPARED = 3


def member_rows(subject: Subject, _: Settings) -> Rows:
    member = member_of(subject.workflow, subject.logic.once(_parts))
    return {MEMBERS: [(subject.workflow.id, msgpack.encode(member))]}


def _parts(logic: Logic) -> Parts:
    return parts_of(logic.workflow)


def build(context: Context) -> Outputs:
    size = sf.col("family_size")
    share = sf.pmod(sf.xxhash64("workflow_id"), sf.ceil(size / _MOST_COMPARED))
    families = context.read(FAMILIES).where(size >= _FEWEST_COMPARED)
    members = context.read(MEMBERS).join(families, "workflow_id", how="inner")
    members = members.withColumn("copies", sf.concat_ws(" ", share, "family_id"))
    in_order = members.repartition("copies").sortWithinPartitions("copies", "workflow_id")
    return {LACKS: in_order.select("copies", "member").mapInArrow(_compare, spark_schema(LACKS))}


def _compare(batches: Batches) -> Iterator[pa.RecordBatch]:
    decode = msgpack.Decoder(Member).decode
    held = (batch.to_pydict().values() for batch in sliced(batches, _MOST_COMPARED))
    for _, copies in groupby(
        (row for some in held for row in zip(*some, strict=True)), itemgetter(0)
    ):
        with few_collections():
            family = [decode(member) for _, member in copies]
            found = lacks(family) if len(family) >= _FEWEST_COMPARED else {}
        if found:
            yield LACKS.batch((id_, msgpack.encode(own)) for id_, own in found.items())


PRODUCER = Producer((MEMBERS,), member_rows)
STAGE = Stage("lacks", (MEMBERS, FAMILIES), (LACKS,), build)
