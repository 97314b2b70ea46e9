"""A large table with other rows for a few workflows. It is streamed, and never held whole."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from etlmgmt_spark.warehouse import commit
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.runs import Stored
from etlmgmt_spark.warehouse.spec import TableSpec


class Patch(NamedTuple):
    """The `earlier` table, with `rows` in the place of those of these workflows."""

    earlier: Warehouse
    workflow_ids: Sequence[str]
    rows: pa.Table


def commit_patch(spec: TableSpec, patch: Patch) -> Stored:
    # A query with a join would not keep the order of the files.
    batches = patch.earlier.arrow_batches(f'FROM "{spec.name}"', spec.in_a_group)
    gone = pa.array(patch.workflow_ids, pa.string())
    kept = (pa.table(b.filter(pc.invert(pc.is_in(b["workflow_id"], gone)))) for b in batches)
    groups = (rows.select(spec.schema.names).cast(spec.schema) for rows in kept)
    location, content = patch.earlier.location, io.BytesIO()
    with pq.ParquetWriter(content, spec.schema, compression="zstd") as writer:
        for group in _merged(groups, patch.rows, spec.order):
            writer.write_table(group, spec.in_a_group * 2)
    file = commit.new_file(location, spec)
    file.write_bytes(content.getvalue())
    return Stored(commit.commit_files(location, spec, [file]), commit.count_rows(file))


def _merged(groups: Iterable[pa.Table], new: pa.Table, order: Sequence[str]) -> Iterator[pa.Table]:
    """Each new row joins the first group that reaches its key, so a look-up still reads few."""
    keys = [(name, "ascending") for name in order]
    for group in groups:
        if order:
            is_due = pc.less_equal(new[order[0]], pc.max(group[order[0]])).fill_null(False)
            due, new = new.filter(is_due), new.filter(pc.invert(is_due))
            yield pa.concat_tables([group, due]).sort_by(keys) if len(due) else group
        else:
            yield group
    yield new.sort_by(keys) if order else new
