"""What the server keeps between requests."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from threading import Lock
from typing import Any

from etlmgmt_spark import operators
from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.lineage.walk import Walker
from etlmgmt_spark.object_store.address import entries
from etlmgmt_spark.search.resident import ResidentIndex
from etlmgmt_spark.settings import Settings, load_settings
from etlmgmt_spark.warehouse.changes import Changes, since_the_last_run
from etlmgmt_spark.warehouse.location import locate
from etlmgmt_spark.warehouse.reader import VacuumedError, Warehouse
from etlmgmt_spark.web.choices import WORKFLOWS, UnclearNameError
from etlmgmt_spark.web.names import Names, own_name
from etlmgmt_spark.web.work import Work

_WALKS_KEPT = 16
_COUNTS_KEPT = 256


class NoRunError(EtlmgmtError):
    """There is nothing to show yet."""


class NotFoundError(EtlmgmtError):
    """An address names something that this run does not hold. `listed` has those it does."""

    def __init__(self, message: str, listed: str = "") -> None:
        super().__init__(message)
        self.listed = listed


class Snapshot:
    """One run, with all that was worked out from it. `config` is the file of the settings."""

    def __init__(self, warehouse: Warehouse, settings: Settings, config: str | None = None) -> None:
        self.warehouse = warehouse
        self.config = config
        self._settings = settings
        self.names = Names(self.optional)
        self.work = Work(warehouse.run_id, self.settings)
        self.walker = Walker(warehouse)
        # Each page of a long answer asks for the same walk, and the same counts.
        self.counted = lru_cache(_COUNTS_KEPT)(warehouse.rows)
        self.lineage = lru_cache(_WALKS_KEPT)(partial(operators.lineage, warehouse))
        self.impact = lru_cache(_WALKS_KEPT)(partial(operators.impact, warehouse))

    def settings(self) -> Settings:
        """As the file has them now, so that an answer counts without a restart."""
        given = self._settings
        return load_settings(self.config, given.warehouse) if self.config else given

    @cached_property
    def index(self) -> ResidentIndex:
        return ResidentIndex(self.warehouse.rows, self.warehouse.arrow)

    @cached_property
    def changes(self) -> Changes | None:
        return since_the_last_run(self.warehouse)

    def optional(
        self, table: str, query: str, parameters: Sequence[object] = ()
    ) -> list[dict[str, Any]]:
        """No rows, if the run did not write the table."""
        return self.warehouse.sql(query, parameters) if table in self.warehouse.versions else []

    def labels(self, ids: Iterable[str]) -> dict[str, str]:
        wanted = sorted(ids) or [""]
        rows = self.optional(
            "labels",
            """SELECT workflow_id, label FROM labels WHERE workflow_id BETWEEN ? AND ?
            AND workflow_id IN (SELECT unnest(string_split(?, chr(0))))""",
            [wanted[0], wanted[-1], "\0".join(wanted)],
        )
        return {row["workflow_id"]: row["label"] for row in rows}

    def one(
        self, table: str, query: str, parameters: Sequence[object] = ()
    ) -> dict[str, Any] | None:
        return next(iter(self.optional(table, query, parameters)), None)

    def workflow_id(self, ending: str) -> str:
        try:
            return self.warehouse.workflow_id(ending.strip())
        except VacuumedError:
            raise
        except EtlmgmtError as error:
            raise UnclearNameError(self.warehouse, WORKFLOWS, ending) from error

    def files(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Those that a table lists, by their own names."""
        return dict(zip(map(own_name, paths), self.warehouse.read_files(paths), strict=True))


class Site:
    """Follows the warehouse from run to run, unless it shows the run `as_of`."""

    def __init__(self, settings: Settings, as_of: int | None, config: str | None) -> None:
        self._as_of = as_of
        self._config = config
        self._settings = settings
        self._log = locate(settings.warehouse) / "runs" / "_delta_log"
        self._opening = Lock()
        self._seen: object = None
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        with self._opening:
            try:
                last = entries(self._log, "*.json")[-1:]
            except EtlmgmtError as error:
                raise NoRunError(str(error)) from error
            commits = [(file.name, file.stat().st_mtime_ns) for file in last]
            if self._snapshot is None or commits != self._seen:
                try:
                    warehouse = Warehouse.open(self._settings.warehouse, self._as_of)
                except VacuumedError:
                    raise
                except EtlmgmtError as error:
                    raise NoRunError(str(error)) from error
                self._snapshot = Snapshot(warehouse, self._settings, self._config)
                self._seen = commits
            return self._snapshot
