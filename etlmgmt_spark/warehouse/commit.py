"""Making Parquet files the next version of a Delta table, without a JVM."""

import io
import json
import uuid
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import Schema
from deltalake.transaction import AddAction

from etlmgmt_spark.object_store.address import AnyPath
from etlmgmt_spark.object_store.errors import explained
from etlmgmt_spark.warehouse import journal
from etlmgmt_spark.warehouse.lease import require_lease
from etlmgmt_spark.warehouse.location import delta_table
from etlmgmt_spark.warehouse.spec import TableSpec
from etlmgmt_spark.warehouse.transactions import KEEP_THE_LOG, Transaction

# A look-up reads one row group of each file, so they are kept small.
ROW_GROUP_BYTES = 4 << 20
ROW_GROUP_ROWS = 1 << 15


def commit_rows(location: AnyPath, spec: TableSpec, rows: pa.Table) -> int:
    """Replace the table's rows, and give its new version."""
    file = new_file(location, spec)
    write_rows(file, spec, rows)
    return commit_files(location, spec, [file])


def write_rows(file: AnyPath, spec: TableSpec, rows: pa.Table) -> None:
    rows = rows.select(spec.schema.names).cast(spec.schema)
    if spec.order:
        rows = rows.sort_by([(name, "ascending") for name in spec.order])
    group_bytes = min(max(rows.nbytes // 32, 1 << 17), ROW_GROUP_BYTES)
    group_size = max(1, len(rows) * group_bytes // max(rows.nbytes, 1))
    content = io.BytesIO()
    pq.write_table(rows, content, compression="zstd", row_group_size=group_size)
    if isinstance(file, Path):
        file.parent.mkdir(exist_ok=True)
    file.write_bytes(content.getvalue())


def commit_files(location: AnyPath, spec: TableSpec, files: Sequence[AnyPath]) -> int:
    """As `commit_rows`, for files that lie in the table's folder."""
    actions = [_adding(file) for file in files]
    transaction = Transaction(location / spec.name)
    require_lease(location)  # in this order, no commit follows one of the next holder's
    transaction.overwrite(Schema.from_arrow(spec.schema), actions, spec.comment)
    return transaction.version


def make_latest(folder: AnyPath, version: int) -> int:
    """Undo what a run that did not end has committed since. Gives the version that results."""
    table = delta_table(folder)
    if table.version() != version:
        require_lease(folder.parent)
        with explained(folder):
            table.restore(version, post_commithook_properties=KEEP_THE_LOG)
    return table.version()


def new_file(location: AnyPath, spec: TableSpec) -> AnyPath:
    file = location / spec.name / f"part-{uuid.uuid4()}.parquet"
    journal.note(location, [file])
    if isinstance(file, Path):
        file.parent.mkdir(exist_ok=True)
    return file


def count_rows(file: AnyPath) -> int:
    return int(footer_of(file).num_rows)


def footer_of(file: AnyPath) -> pq.FileMetaData:
    with file.open("rb") as stream:
        return pq.read_metadata(stream)


def _adding(file: AnyPath) -> AddAction:
    stat = file.stat()
    statistics = json.dumps({"numRecords": count_rows(file)})
    return AddAction(file.name, stat.st_size, {}, stat.st_mtime_ns // 10**6, True, statistics)
