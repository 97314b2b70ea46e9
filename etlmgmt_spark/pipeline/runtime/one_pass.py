"""Several tables from one pass over stored models."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, chain

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf
from pyspark.sql.pandas.types import from_arrow_schema

from etlmgmt_spark.gc_tuning import few_collections
from etlmgmt_spark.pipeline.runtime.shared_rows import SharedRows, batch_of
from etlmgmt_spark.warehouse.spec import Row, TableSpec

# The rows that one model gives, for each table.
Produced = dict[TableSpec, list[Row]]
Rows = Sequence[Row] | SharedRows
Produce = Callable[..., Mapping[TableSpec, Rows]]

_MODELS_A_BATCH = 16


def one_pass(
    models: DataFrame, tables: Sequence[TableSpec], produce: Produce, are_few: bool
) -> dict[TableSpec, DataFrame | pa.Table]:
    """`produce` gets each row's columns by name. If they `are_few`, the driver gets the rows."""
    schema = pa.schema([(spec.name, pa.list_(pa.struct(spec.schema))) for spec in tables])
    lists = models.mapInArrow(partial(_map, produce, tables), from_arrow_schema(schema))
    if are_few:
        collected = lists.toArrow()
        return {spec: _flattened(collected[spec.name]) for spec in tables}
    lists.persist().count()
    return {spec: lists.select(sf.inline(spec.name)) for spec in tables}


def _flattened(lists: pa.ChunkedArray) -> pa.Table:
    return pa.Table.from_struct_array(lists.combine_chunks().flatten())


def _map(
    produce: Produce, tables: Sequence[TableSpec], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for start in range(0, len(batch), _MODELS_A_BATCH):
            rows = batch.slice(start, _MODELS_A_BATCH).to_pylist()
            with few_collections():
                produced = [produce(**row) for row in rows]
            produced = [rows for rows in produced if any(rows.values())]
            lists = [as_lists(spec, [rows.get(spec, []) for rows in produced]) for spec in tables]
            yield pa.RecordBatch.from_arrays(lists, [spec.name for spec in tables])


def as_lists(spec: TableSpec, rows: Sequence[Rows]) -> pa.ListArray:
    offsets = pa.array(accumulate(map(len, rows), initial=0), pa.int32())
    shared = [own for own in rows if isinstance(own, SharedRows)]
    is_shared = shared and sum(map(len, shared)) == offsets[-1].as_py()
    batch = batch_of(shared) if is_shared else spec.batch(chain(*rows))
    return pa.ListArray.from_arrays(offsets, batch.to_struct_array())
