"""What a stage is, and what it is given."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from etlmgmt_spark.formats.importing.input_files import File
from etlmgmt_spark.pipeline.runtime.table_files import Files
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.patch import Patch
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.runs import Stored
from etlmgmt_spark.warehouse.spec import TableSpec
from etlmgmt_spark.warehouse.tables.imports import CONTROL_FLOWS, MODELS
from etlmgmt_spark.warehouse.tables.repository import DATASET_USES, SCHEDULES

# An Arrow table is for rows that the driver already holds: committing it takes no Spark job.
# A version that is already stored stays as it is, and lets the stages that read it be skipped.
Output: TypeAlias = DataFrame | pa.Table | Files | Patch | Stored
Outputs = Mapping[TableSpec, Output]
Read = Callable[[TableSpec], DataFrame]

Batches = Iterable[pa.RecordBatch]

# What a stage reads through `warehouse.repository`.
REPOSITORY = (MODELS, CONTROL_FLOWS, SCHEDULES, DATASET_USES)


@dataclass(frozen=True)
class Earlier:
    """What a stage read and wrote when it last ran.

    If that `is_reusable`, it ran with today's code and settings. If it only `is_sound`, a part
    of it may be reused that is named by all that it was made from.
    """

    stored: Mapping[str, Stored]
    warehouse: Warehouse
    read: Read
    is_reusable: bool
    is_sound: bool = False


@dataclass(frozen=True)
class Context:
    """`read` and `warehouse` show the tables that the stage `reads`, as this run left them.

    `exports` gives each file's digest. What a stage puts in `work` is recorded in `runs`.
    """

    spark: SparkSession
    settings: Settings
    exports: Mapping[File, str]
    warehouse: Warehouse
    read: Read
    count: Callable[[TableSpec], int]
    earlier: Earlier | None = None
    work: dict[str, int] = field(default_factory=dict)

    @property
    def reusable(self) -> Earlier | None:
        return self.earlier if self.earlier and self.earlier.is_reusable else None


@dataclass(frozen=True)
class Stage:
    """Starts when all that it `reads` is committed. `build` returns all that it `writes`.

    The runner selects the declared columns, sorts, commits, and then unpersists what is cached.
    It skips a stage if those tables, the code and the settings are as they last were, so `build`
    must depend on nothing else. With a `section`, only that part of the settings counts.
    """

    name: str
    reads: tuple[TableSpec, ...]
    writes: tuple[TableSpec, ...]
    build: Callable[[Context], Outputs]
    section: str = ""


def spark_schema(spec: TableSpec) -> StructType:
    return from_arrow_schema(spec.schema)


def sliced(batches: Batches, size: int) -> Iterator[pa.RecordBatch]:
    return (batch.slice(at, size) for batch in batches for at in range(0, len(batch), size))
