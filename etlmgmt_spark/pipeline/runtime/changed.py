"""Redoing a stage's work only for the workflows whose input has changed since it last ran."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

import duckdb
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from etlmgmt_spark.pipeline.runtime.stage import (
    Context,
    Output,
    Outputs,
    Read,
    spark_schema,
)
from etlmgmt_spark.pipeline.runtime.table_files import Files
from etlmgmt_spark.warehouse.patch import Patch
from etlmgmt_spark.warehouse.spec import TableSpec
from etlmgmt_spark.warehouse.tables.imports import MODELS

# The driver commits the rows of this many models sooner than a Spark job for each table would.
FEW_MODELS = 500
# It holds a table of few rows whole. A larger one it streams, at a fraction of Spark's cost.
FEW_ROWS = 200_000
STREAMED_ROWS = 20_000_000
_MODELS_A_TASK = 2000


class Changed:
    """`inputs` gives each `workflow_id` with all that its rows depend on. It is asked for today's
    tables and for the earlier ones. If there are none to reuse, every workflow has changed.
    With `shared`, so have the rows whose `workflow_id` is empty.
    """

    def __init__(
        self, context: Context, inputs: Callable[[Read], DataFrame], shared: bool = False
    ) -> None:
        self._spark = context.spark
        self._earlier = context.reusable
        self.count, self.is_nothing = context.count(MODELS), False
        if self._earlier:
            found = _differing(inputs(context.read), inputs(self._earlier.read))
            self._ids = found.union(self._spark.range(int(shared)).select(sf.lit(""))).persist()
            counts = sf.count("*"), sf.count_if(sf.col("workflow_id") != "")
            ((ids, self.count),) = self._ids.agg(*counts).collect()
            self.is_nothing = ids == 0

    @property
    def tasks(self) -> int:
        """How many should share the work."""
        cores = self._spark.sparkContext.defaultParallelism
        return cores * math.ceil(max(self.count, 1) / (cores * _MODELS_A_TASK))

    @property
    def are_few(self) -> bool:
        return self.count <= FEW_MODELS

    def among(self, rows: DataFrame) -> DataFrame:
        if not self._earlier:
            return rows
        return rows.join(sf.broadcast(self._ids), "workflow_id", how="left_semi")

    def kept(self, tables: Iterable[TableSpec]) -> Outputs:
        assert self._earlier
        return {spec: self._earlier.stored[spec.name] for spec in tables}

    def patched(self, spec: TableSpec, rows: DataFrame | pa.Table | Files) -> Output:
        """The earlier table, with these rows in the place of those of the changed workflows."""
        earlier = self._earlier
        if not earlier:
            return rows
        if not isinstance(rows, DataFrame | Files):
            stored, rows = earlier.stored[spec.name], rows.cast(spec.schema)
            if _are_the_same(self._earlier_rows(spec, "IN"), rows):
                return stored
            if stored.rows <= FEW_ROWS:
                return pa.concat_tables([self._earlier_rows(spec, "NOT IN"), rows])
            if stored.rows <= STREAMED_ROWS:
                return Patch(earlier.warehouse, self._changed_ids, rows)
            rows = self._spark.createDataFrame(rows, spark_schema(spec))
        others = earlier.read(spec).join(sf.broadcast(self._ids), "workflow_id", how="left_anti")
        if isinstance(rows, Files):
            return rows._replace(other=rows.other.unionByName(others) if rows.other else others)
        return others.unionByName(rows)

    def _earlier_rows(self, spec: TableSpec, test: Literal["IN", "NOT IN"]) -> pa.Table:
        assert self._earlier
        query = f"""FROM "{spec.name}" WHERE workflow_id {test} (SELECT unnest(?::VARCHAR[]))"""
        rows = self._earlier.warehouse.arrow(query, [self._changed_ids])
        return rows.select(spec.schema.names).cast(spec.schema)

    @cached_property
    def _changed_ids(self) -> list[str]:
        """Only for changes so few that the driver holds their rows."""
        return list(self._ids.toArrow()["workflow_id"].to_pylist())


def _differing(now: DataFrame, then: DataFrame) -> DataFrame:
    signed = now.withColumn("sign", sf.lit(1)).union(then.withColumn("sign", sf.lit(-1)))
    sums = signed.repartition("workflow_id").groupBy(now.columns).agg(sf.sum("sign").alias("sign"))
    return sums.where(sf.col("sign") != 0).select("workflow_id").distinct()


def _are_the_same(one: pa.Table, other: pa.Table) -> bool:
    if len(one) != len(other):
        return False
    with duckdb.connect() as connection:
        connection.register("one", one).register("other", other)
        return not connection.sql("FROM one EXCEPT ALL FROM other LIMIT 1").fetchall()
