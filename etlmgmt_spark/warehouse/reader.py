"""Reading the published tables without a JVM."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import duckdb

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.object_store.address import Address, AnyPath, each
from etlmgmt_spark.object_store.errors import explained
from etlmgmt_spark.warehouse import editions
from etlmgmt_spark.warehouse.location import is_table, locate
from etlmgmt_spark.warehouse.names import resolve
from etlmgmt_spark.warehouse.runs import check_format
from etlmgmt_spark.warehouse.session import Session, data_files, store_error

if TYPE_CHECKING:
    import pyarrow as pa

    from etlmgmt_spark.warehouse.lookup import Lookup
    from etlmgmt_spark.warehouse.stored import Models, StoredRepository

_RUNS_NAMED = 10


class VacuumedError(EtlmgmtError):
    """The run that is being read, or was asked for, is no longer kept."""


class Warehouse:
    """The tables as one run left them, whatever is written meanwhile."""

    def __init__(
        self,
        location: AnyPath,
        versions: Mapping[str, int],
        run_id: int = 0,
        is_outdated: bool = False,
    ) -> None:
        self.location = location
        self.versions = dict(versions)
        self.run_id = run_id
        self.is_outdated = is_outdated
        self._allows_stale = False

    @classmethod
    def open(
        cls,
        warehouse: str | os.PathLike[str] | Address,
        run_id: int | None = None,
        *,
        allow_stale: bool = False,
    ) -> "Warehouse":
        """As of the last complete run, or of the given one.

        Without `allow_stale`, its `repository` marks the stale workflows, which rewrites refuse.
        """
        location = locate(warehouse)
        advice = "Fill it with `etlmgmt run EXPORT...`, or name another with --warehouse."
        if not is_table(location / "runs"):
            raise EtlmgmtError(f"There is no warehouse at {location}. {advice}")
        session = Session(location, {"runs": None})
        with _explained(()):
            formats = session.execute("SELECT DISTINCT format_version FROM runs").fetchall()
            check_format(location, [version for (version,) in formats])
            runs = session.execute("SELECT run_id, versions, status, software FROM runs").fetchall()
        complete = {run[0]: run[1] for run in runs if run[2] == "complete"}
        chosen = max(complete, default=0) if run_id is None else run_id
        if not complete:
            raise EtlmgmtError(f"The warehouse {location} has no complete run. {advice}")
        if not complete.get(chosen):
            kept = sorted(number for number, versions in complete.items() if versions)
            latest = f"The latest that can be read: {', '.join(map(str, kept[-_RUNS_NAMED:]))}."
            if chosen in complete:
                raise VacuumedError(
                    f"`etlmgmt vacuum` has removed run {chosen} from {location}. {latest}"
                )
            raise EtlmgmtError(f"The warehouse {location} has no complete run {chosen}. {latest}")
        software = next(run[3] for run in runs if run[0] == chosen)
        opened = cls(location, complete[chosen], chosen, editions.is_outdated(software))
        session.add(opened.versions)
        opened._session, opened._allows_stale = session, allow_stale
        return opened

    @cached_property
    def _session(self) -> Session:
        return Session(self.location, self.versions)

    @cached_property
    def repository(self) -> "StoredRepository":
        from etlmgmt_spark.warehouse.stale import Staleness
        from etlmgmt_spark.warehouse.stored import StoredRepository

        staleness = Staleness(self.rows, self.is_outdated, self._allows_stale)
        models = self._models_by("models", "workflow_id")
        flows = self._models_by("control_flows", "control_flow_id")
        return StoredRepository(self.rows, models, flows, staleness)

    def _models_by(self, table: str, key: str) -> "Models":
        @cache
        def opened() -> "Lookup":
            from etlmgmt_spark.warehouse.lookup import Lookup

            if table not in self.versions:
                raise EtlmgmtError(_advice(table, ["runs", *self.versions]))
            files = data_files(self.location / table, self.versions[table])
            return Lookup(files, key, ["model", "schedules"])

        def rows(wanted: str) -> list[tuple[Any, ...]]:
            with self._reading(), explained(f"Cannot read {self.location / table}"):
                return opened().rows(wanted)

        return rows

    def result(
        self, query: str, parameters: Sequence[object] = ()
    ) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The names of a query's columns, made distinct, and its rows."""
        with self._reading():
            cursor = self._session.execute(query, parameters)
            return _distinct([column[0] for column in cursor.description]), cursor.fetchall()

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        return self.result(query, parameters)[1]

    def sql(self, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
        names, rows = self.result(query, parameters)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def batches(
        self, query: str, parameters: Sequence[object] = ()
    ) -> Iterator[list[tuple[Any, ...]]]:
        """As `rows`, for a result that need not fit in memory."""
        with self._reading():
            cursor = self._session.execute(query, parameters)
            while batch := cursor.fetchmany(2048):
                yield batch

    def arrow(self, query: str, parameters: Sequence[object] = ()) -> "pa.Table":
        with self._reading():
            return self._session.ask(
                query, lambda cursor: cursor.sql(query, params=parameters).to_arrow_table()
            )

    def arrow_batches(self, query: str, size: int) -> Iterator["pa.RecordBatch"]:
        with self._reading():
            yield from self._session.ask(
                query, lambda cursor: cursor.sql(query).to_arrow_reader(size)
            )

    @contextmanager
    def scratch(self) -> Iterator[Callable[[str, Any], list[tuple[Any, ...]]]]:
        """As `rows`, for our own statements, which may also keep temporary tables."""
        session = self._session
        with self._reading(), session.cursor() as cursor:
            yield lambda query, parameters: session.with_tables(
                query, lambda: cursor.execute(query, parameters).fetchall()
            )

    def workflow_id(self, ending: str) -> str:
        ids = self.rows("SELECT workflow_id FROM workflows")
        return resolve("workflow", ending, [row[0] for row in ids], "/")

    def dataset_id(self, ending: str) -> str:
        ids = self.rows("SELECT DISTINCT dataset FROM dataset_uses")
        return resolve("dataset", ending, [row[0] for row in ids], "./\\")

    def write_files(self, folder: str, files: Mapping[str, bytes]) -> list[str]:
        """For stages: keep files beside the tables, and give their paths inside the warehouse."""
        from etlmgmt_spark.warehouse.files import keep_files

        return keep_files(self.location, folder, files)

    def read_files(self, paths: Sequence[str]) -> list[bytes]:
        """Those that a table names. A path or a link that leads out of `files/` is refused."""
        for path in paths:
            file = self.location / path  # a store has no links, and its connector refuses `..`
            real = file if isinstance(file, Address) else file.resolve()
            if not str(real).startswith(f"{self.location / 'files'}/"):
                raise EtlmgmtError(f"{path} is not among the files of the warehouse.")
        try:
            return each(lambda path: (self.location / path).read_bytes(), paths)
        except OSError as error:
            self.require_kept()
            cause = f"{error.filename}: {error.strerror}" if error.strerror else error
            message = f"Cannot read {cause}. `etlmgmt run --rebuild` writes it again."
            raise EtlmgmtError(message) from error

    def require_kept(self) -> None:
        """For one who misses a file: raises if `vacuum` has removed this run meanwhile."""
        if self.run_id:
            Warehouse.open(self.location, self.run_id)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with _explained(["runs", *self.versions]):
                yield
        except EtlmgmtError as error:
            if isinstance(error, OSError) or isinstance(error.__cause__, duckdb.OperationalError):
                self.require_kept()
            raise


@contextmanager
def _explained(tables: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        message = str(error)
        if missing := re.search(r"Table with name \"?(\w+)", message):
            message = f"{message.splitlines()[0]} {_advice(missing[1].lower(), tables)}"
        raise store_error(error) or EtlmgmtError(message) from error


def _advice(missing: str, tables: Sequence[str]) -> str:
    from etlmgmt_spark.warehouse.declared import declared

    listed = f"The tables are: {', '.join(sorted(tables))}."
    if missing not in declared():
        return listed
    return f"An older release wrote this run: `etlmgmt run EXPORT...` adds the table. {listed}"


def _distinct(names: Sequence[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        candidate, number = name, 0
        while candidate in found:
            number += 1
            candidate = f"{name}_{number}"
        found.append(candidate)
    return found
