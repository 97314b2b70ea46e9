"""Several tables from one pass over stored models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame

from etlmgmt_spark.gc_tuning import few_collections
from etlmgmt_spark.pipeline.runtime.shared_rows import SharedRows, batch_of
from etlmgmt_spark.pipeline.runtime.stage import Batches, Context, sliced
from etlmgmt_spark.pipeline.runtime.table_files import Files, Share, gathered, written
from etlmgmt_spark.warehouse.spec import Row, TableSpec

# The rows that one model gives, for each table.
Produced = dict[TableSpec, list[Row]]
Rows = Sequence[Row] | SharedRows
Produce = Callable[..., Mapping[TableSpec, Rows]]

_MODELS_A_BATCH = 16


def one_pass(
    context: Context,
    models: DataFrame,
    tables: Sequence[TableSpec],
    produce: Produce,
    are_few: bool,
) -> Mapping[TableSpec, Files | pa.Table]:
    """`produce` gets each row's columns by name. If they `are_few`, the driver gets the rows."""
    work = partial(_map, produce, tables)
    if are_few:
        return gathered(models, tables, work)
    return written(context.warehouse.location, models, tables, work)


def _map(produce: Produce, tables: Sequence[TableSpec], batches: Batches) -> Iterator[Share]:
    for batch in sliced(batches, _MODELS_A_BATCH):
        with few_collections():
            produced = [produce(**row) for row in batch.to_pylist()]
        for spec in tables:
            if rows := [own for one in produced if (own := one.get(spec))]:
                yield spec, as_batch(spec, rows)


def as_batch(spec: TableSpec, rows: Sequence[Rows]) -> pa.RecordBatch:
    shared = [own for own in rows if isinstance(own, SharedRows)]
    return batch_of(shared) if len(shared) == len(rows) else spec.batch(chain(*rows))
