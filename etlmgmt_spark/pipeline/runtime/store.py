"""Between DataFrames and Delta tables."""

import re
import shutil
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.object_store.address import AnyPath, each
from etlmgmt_spark.pipeline.runtime.stage import Output, spark_schema
from etlmgmt_spark.pipeline.runtime.table_files import Files, written
from etlmgmt_spark.warehouse import commit, journal
from etlmgmt_spark.warehouse.files import STAGING, staging_folders
from etlmgmt_spark.warehouse.lease import require_lease
from etlmgmt_spark.warehouse.location import delta_table, spark_path
from etlmgmt_spark.warehouse.patch import Patch, commit_patch
from etlmgmt_spark.warehouse.runs import Stored
from etlmgmt_spark.warehouse.session import data_files
from etlmgmt_spark.warehouse.spec import TableSpec
from etlmgmt_spark.warehouse.transactions import MARK, TABLE_PROPERTIES, is_marked


class Store:
    """Spark's Delta writer takes about a second however few the rows, which would be most of a
    local run. Unless `by_spark`, Spark writes a DataFrame's Parquet files and `deltalake` commits
    them, as it does all other rows.
    """

    def __init__(self, spark: SparkSession, location: AnyPath, by_spark: bool) -> None:
        self._spark = spark
        self._location = location
        self._by_spark = by_spark

    def read(self, spec: TableSpec, version: int) -> DataFrame:
        """The version's own files, which spares Spark the jobs that replay the Delta log."""
        files = data_files(self._location / spec.name, version)
        patterns = [re.sub(r"[][{}*?\\]", r"\\\g<0>", _url(file)) for file in files]
        return self._spark.read.schema(spark_schema(spec)).parquet(*patterns)

    def write(self, spec: TableSpec, rows: Output) -> Stored:
        if isinstance(rows, Stored):
            return rows
        if isinstance(rows, Patch):
            return commit_patch(spec, rows)
        if isinstance(rows, Files):
            version = self._commit_files(spec, rows)
        elif isinstance(rows, DataFrame):
            write = self._write_delta if self._by_spark else self._write_parquet
            version = write(spec, _declared(spec, rows))
        else:
            return Stored(commit.commit_rows(self._location, spec, rows), len(rows))
        files = data_files(self._location / spec.name, version)
        if not files:  # readers take an empty table's columns from a file
            return self.write(spec, spec.arrow([]))
        return Stored(version, sum(each(commit.count_rows, files)))

    def clean(self) -> None:
        """Remove unfinished files, those of a run that was killed included."""
        for folder in staging_folders(self._location):
            shutil.rmtree(folder, ignore_errors=True)
        if isinstance(self._location, Path):
            with suppress(OSError):
                (self._location / STAGING).rmdir()

    def _commit_files(self, spec: TableSpec, files: Files) -> int:
        paths = [*files.paths]
        if files.other is not None:
            rows = _declared(spec, files.other)
            more = written(self._location, rows, [spec], lambda own: ((spec, b) for b in own))
            paths += more[spec].paths
        if not paths:
            return commit.commit_rows(self._location, spec, spec.arrow([]))
        return commit.commit_files(self._location, spec, paths)

    def _write_parquet(self, spec: TableSpec, rows: DataFrame) -> int:
        assert isinstance(self._location, Path)
        folder, staging = self._location / spec.name, self._location / STAGING
        for needed in (folder, staging):
            needed.mkdir(exist_ok=True)
        staged = Path(tempfile.mkdtemp(dir=staging), spec.name)
        grouped = {"parquet.block.row.count.limit": str(spec.in_a_group)}
        rows.write.options(**_PARQUET | _STAGED | grouped).parquet(_url(staged))
        parts = sorted(staged.glob("part-*"))
        journal.note(self._location, (folder / file.name for file in parts))
        files = [file.replace(folder / file.name) for file in parts]
        return commit.commit_files(self._location, spec, files)

    def _write_delta(self, spec: TableSpec, rows: DataFrame) -> int:
        folder, mark = self._location / spec.name, uuid.uuid4().hex
        options = {"overwriteSchema": "true", MARK: mark, **_PARQUET, **TABLE_PROPERTIES}
        require_lease(self._location)
        journal.note(self._location, [folder / journal.BY_SPARK])
        rows.write.format("delta").mode("overwrite").options(**options).save(_url(folder))
        table = delta_table(folder)
        if not is_marked(table, mark):  # a run that has lost the lock may end a write it had begun
            raise RefusedError(f"Another run has written to {folder} meanwhile. Run again.")
        return table.version()


_PARQUET = {
    "compression": "zstd",
    "parquet.block.size": str(commit.ROW_GROUP_BYTES),
    "parquet.block.row.count.limit": str(commit.ROW_GROUP_ROWS),
}

# The Delta commit is what makes a write whole, so Hadoop's own safeguards only cost time.
_STAGED = {
    "mapreduce.fileoutputcommitter.algorithm.version": "2",
    "mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}


def _declared(spec: TableSpec, rows: DataFrame) -> DataFrame:
    columns = [
        rows[name].cast(field.dataType).alias(name, metadata={"comment": spec.comment_on(name)})
        for name, field in zip(spec.schema.names, spark_schema(spec), strict=True)
    ]
    rows = rows.select(columns)
    return rows.sortWithinPartitions(*spec.order) if spec.order else rows


def _url(path: AnyPath) -> str:
    """A cluster would look for a bare path on its own file system."""
    return f"file:{path}" if isinstance(path, Path) else spark_path(path)
