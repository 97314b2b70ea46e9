"""The record of runs. The last complete one pins the versions that readers see."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from types import MappingProxyType
from typing import Literal, NamedTuple

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.object_store.address import AnyPath
from etlmgmt_spark.warehouse.location import is_table
from etlmgmt_spark.warehouse.session import Session

FORMAT_VERSION = 2

Status = Literal["complete", "partial", "failed"]


class Stored(NamedTuple):
    """A version of a table."""

    version: int
    rows: int


class Run(NamedTuple):
    """A row of `runs`. A column that is added needs a default, for the rows of older releases."""

    run_id: int
    status: Status
    format_version: int
    started_at: datetime
    finished_at: datetime
    exports: list[str]
    versions: dict[str, int]
    counts: dict[str, int]
    seconds: dict[str, float]
    settings: str
    message: str
    software: Mapping[str, str] = MappingProxyType({})
    work: Mapping[str, int] = MappingProxyType({})
    recipes: Mapping[str, str] = MappingProxyType({})

    @property
    def stored(self) -> dict[str, Stored]:
        return {name: Stored(v, self.counts.get(name, 0)) for name, v in self.versions.items()}

    def holding(self, stored: Mapping[str, Stored]) -> "Run":
        tables = sorted(stored.items())
        return self._replace(
            versions={name: table.version for name, table in tables},
            counts={name: table.rows for name, table in tables},
        )


def read_runs(location: AnyPath) -> list[Run]:
    """Every run, oldest first."""
    if not is_table(location / "runs"):
        return []
    session = Session(location, {"runs": None})
    formats = session.execute("SELECT format_version FROM runs").fetchall()
    check_format(location, [version for (version,) in formats])
    cursor = session.execute("FROM runs ORDER BY run_id")
    names = [column[0] for column in cursor.description]
    rows = (zip(names, row, strict=True) for row in cursor.fetchall())
    return [Run(**{name: value for name, value in row if name in Run._fields}) for row in rows]


def last_complete(runs: Iterable[Run]) -> Run | None:
    return max((r for r in runs if r.status == "complete"), key=lambda r: r.run_id, default=None)


def check_format(location: AnyPath, formats: Iterable[int]) -> None:
    newest = max(formats)
    if newest > FORMAT_VERSION:
        raise EtlmgmtError(
            f"The warehouse {location} has format {newest}, and this release reads formats up to "
            f"{FORMAT_VERSION}. Upgrade etlmgmt."
        )
