"""Tables whose Parquet files the executors' Python writes itself.

To hand millions of rows to the JVM, only for it to write them, takes longer than to make them.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame

from etlmgmt_spark.object_store.address import AnyPath
from etlmgmt_spark.warehouse import commit, journal
from etlmgmt_spark.warehouse.spec import TableSpec

Share = tuple[TableSpec, pa.RecordBatch]
Work = Callable[[Iterable[pa.RecordBatch]], Iterable[Share]]

# A task holds this much of each table, to sort it.
_FILE_BYTES = 48 << 20


class Files(NamedTuple):
    """Written, and not yet committed. The table is to have the `other` rows too."""

    paths: Sequence[AnyPath]
    other: DataFrame | None = None


def written(
    location: AnyPath, rows: DataFrame, tables: Sequence[TableSpec], work: Work
) -> dict[TableSpec, Files]:
    """Only the files of tasks that succeeded are named. The journal knows the others."""
    job = uuid.uuid4()
    journal.note(location, [location / spec.name / f"part-{job}-*.parquet" for spec in tables])
    write = partial(_write, location, f"part-{job}", work)
    found = rows.mapInArrow(write, "table string, file string").collect()
    return {
        spec: Files(sorted((location / t / file for t, file in found if t == spec.name), key=str))
        for spec in tables
    }


def gathered(rows: DataFrame, tables: Sequence[TableSpec], work: Work) -> dict[TableSpec, pa.Table]:
    """For rows so few that the driver can hold them."""
    found = rows.mapInArrow(partial(_send, work), "table string, batch binary").toArrow()
    batches = defaultdict(list)
    for name, batch in zip(found["table"].to_pylist(), found["batch"], strict=True):
        batches[name].append(batch.as_buffer())
    return {
        spec: pa.Table.from_batches(
            [pa.ipc.read_record_batch(batch, spec.schema) for batch in batches[spec.name]],
            spec.schema,
        )
        for spec in tables
    }


def _send(work: Work, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for spec, batch in work(batches):
        yield pa.record_batch({"table": [spec.name], "batch": [batch.serialize().to_pybytes()]})


def _write(
    location: AnyPath, stem: str, work: Work, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for spec, rows in _filled(work(batches)):
        name = f"{stem}-{uuid.uuid4().hex[:12]}.parquet"
        commit.write_rows(location / spec.name / name, spec, rows)
        yield pa.record_batch({"table": [spec.name], "file": [name]})


def _filled(shares: Iterable[Share]) -> Iterator[tuple[TableSpec, pa.Table]]:
    """The rows of each file."""
    held, sizes = defaultdict(list), defaultdict[TableSpec, int](int)
    for spec, batch in shares:
        if len(batch):
            held[spec].append(batch)
            sizes[spec] += batch.get_total_buffer_size()
        if sizes[spec] >= _FILE_BYTES:
            del sizes[spec]
            yield spec, pa.Table.from_batches(held.pop(spec))
    yield from ((spec, pa.Table.from_batches(batches)) for spec, batches in held.items())
