"""A DuckDB connection that sees Delta tables at given versions, and nothing else."""

import glob
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import duckdb

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.object_store.address import Address, AnyPath
from etlmgmt_spark.object_store.errors import StoreError
from etlmgmt_spark.warehouse.location import delta_table

T = TypeVar("T")

_ASKS_FOR_THE_CATALOG = {"show", "information_schema", "duckdb_views", "duckdb_columns"}
_REMOTE = "warehouse://tables/"


def data_files(folder: AnyPath, version: int | None) -> list[AnyPath]:
    """The Parquet files of one version. The folder also holds those of the others."""
    try:
        uris = delta_table(folder, version).file_uris()
    except StoreError as error:
        raise EtlmgmtError(f"Cannot read the table {error}") from error
    return [folder / name for name in sorted(uri.rpartition("/")[2] for uri in uris)]


def connect(location: AnyPath) -> duckdb.DuckDBPyConnection:
    """It can read the files of this warehouse, and no others."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    if isinstance(location, Address):
        from etlmgmt_spark.warehouse.remote_files import RemoteFiles

        connection.register_filesystem(RemoteFiles(location))
        folders = [_REMOTE]
    else:
        folders = [f"{location}/", f"{glob.escape(str(location))}/"]
    connection.execute(
        f"SET allowed_directories = [{', '.join(map(quoted, folders))}];"
        "SET enable_external_access = false; SET parquet_metadata_cache = true;"
        "SET lock_configuration = true"
    )
    return connection


def store_error(error: duckdb.Error) -> StoreError | None:
    """What a store has raised, DuckDB passes on as the text of a traceback."""
    found = re.search(r"^(?:Store|Absent)Error: (.*)", str(error), re.M)
    return StoreError(found[1]) if found else None


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def reading(folder: AnyPath, version: int | None) -> str:
    """One version of a table, as SQL for a FROM clause."""
    # DuckDB's own Delta reader is a download, and an Arrow dataset doubles a cold start.
    listed = ", ".join(quoted(_pattern(file)) for file in data_files(folder, version))
    return f"read_parquet([{listed}], hive_partitioning = false)"


def _pattern(file: AnyPath) -> str:
    if isinstance(file, Address):
        return f"{_REMOTE}{file.parent.name}/{file.name}"
    return glob.escape(str(file))


class Session:
    """Opens a table when a query first names it. Threads may share a session."""

    def __init__(self, location: AnyPath, versions: Mapping[str, int | None]) -> None:
        self._location = location
        self._unopened = dict(versions)
        self._latest = [name for name, version in versions.items() if version is None]
        self._sources: dict[str, str] = {}
        self._opening = threading.Lock()
        self._connection = connect(location)

    def add(self, versions: Mapping[str, int]) -> None:
        self._unopened.update(versions)

    def execute(self, query: str, parameters: Sequence[object] = ()) -> duckdb.DuckDBPyConnection:
        return self.ask(query, lambda cursor: cursor.execute(query, parameters))

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """Its temporary tables are its own, and end with it."""
        return self._connection.cursor()

    def ask(self, query: str, run: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
        """`run` runs the query, which may only read."""
        cursor = self.cursor()
        if [s.type for s in cursor.extract_statements(query)] != [duckdb.StatementType.SELECT]:
            # DuckDB finds the values of a PIVOT by creating a type.
            hint = " A PIVOT needs its values, as IN (...)." if "pivot" in query.lower() else ""
            raise EtlmgmtError(
                f"Give one query that only reads: a warehouse is changed by `run`.{hint}"
            )
        return self.with_tables(query, lambda: run(cursor))

    def with_tables(self, query: str, run: Callable[[], T]) -> T:
        """`run` runs the query. A column that is newer than its table reads as NULL."""
        try:
            self._open_named(query)
            return run()
        except duckdb.BinderException:
            with self._opening:
                self._add_newer_columns()
        except duckdb.Error as error:
            if not (isinstance(error, duckdb.IOException) or store_error(error)):
                raise
            with self._opening:  # `vacuum` keeps only the newest version of `runs`
                self._unopened |= dict.fromkeys(self._latest)
        self._open_named(query)
        return run()

    def _open_named(self, query: str) -> None:
        words = set(re.findall(r"\w+", query.lower()))
        with self._opening:
            for name in list(self._unopened):
                if name in words or words & _ASKS_FOR_THE_CATALOG:
                    self._open(name)

    def _open(self, name: str) -> None:
        self._sources[name] = reading(self._location / name, self._unopened[name])
        self._connection.execute(f'CREATE OR REPLACE VIEW "{name}" AS FROM {self._sources[name]}')
        del self._unopened[name]

    def _add_newer_columns(self) -> None:
        from etlmgmt_spark.warehouse.declared import declared  # loads slowly, and is rarely needed

        for name in self._sources.keys() & declared().keys():
            held = self._connection.sql(f'FROM "{name}"').columns
            wanted = self._connection.from_arrow(declared()[name].arrow([]))
            columns = zip(wanted.columns, wanted.types, strict=True)
            if more := [f'NULL::{type_} AS "{c}"' for c, type_ in columns if c not in held]:
                select = f"SELECT *, {', '.join(more)} FROM {self._sources[name]}"
                self._connection.execute(f'CREATE OR REPLACE VIEW "{name}" AS {select}')
