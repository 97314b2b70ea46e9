"""A run: all stages or some of them, under the lock, ending in one commit to `runs`."""

import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from etlmgmt_spark.errors import EtlmgmtError, WrongStagesError
from etlmgmt_spark.formats.importing.input_files import File, find
from etlmgmt_spark.object_store.address import AnyPath, address_of
from etlmgmt_spark.pipeline.importing.file_history import with_digests
from etlmgmt_spark.pipeline.runtime.jars import cache_folder
from etlmgmt_spark.pipeline.runtime.run_record import RunRecord
from etlmgmt_spark.progress import Progress
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.declared import declared, is_public
from etlmgmt_spark.warehouse.location import is_table, locate
from etlmgmt_spark.warehouse.publish import locked
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.removals import RemovalsError
from etlmgmt_spark.warehouse.runs import Run
from etlmgmt_spark.warehouse.summary import Summary, summarise
from etlmgmt_spark.warehouse.tables.imports import MODELS

if TYPE_CHECKING:  # a run that has nothing to do loads neither Spark nor the stages
    from pyspark.sql import SparkSession

    from etlmgmt_spark.pipeline.runtime.runner import Runner

_PACKED_TO_A_TENTH = 10
_HAS_USABLE_FILES = "SELECT count(*) > 0 FROM imports WHERE workflows + runners > 0"


@dataclass(frozen=True)
class Request:
    """Without `jobs`, all of them. With `verbose`, Spark's own log is shown.

    To `rebuild` is to reuse no earlier result; without `exports`, it starts from stored objects.
    """

    exports: Sequence[str]
    settings: Settings
    jobs: Sequence[str] = ()
    rebuild: bool = False
    verbose: bool = False
    allow_removals: bool = False

    @property
    def scans(self) -> bool:
        imports = not self.jobs or "import" in self.jobs
        return imports and bool(self.exports or not self.rebuild)


def run_pipeline(request: Request, progress: Progress) -> Summary:
    location = locate(request.settings.warehouse)
    files = find(request.exports, str(location)) if request.scans else []
    if not request.scans and not is_table(location / "runs"):
        raise EtlmgmtError(f"There is no warehouse at {location}. Run the stage import first.")
    with locked(location, progress.say):
        run = _Job(request, location, files, progress).run()
    if request.scans and Warehouse(location, run.versions).rows(_HAS_USABLE_FILES) != [(True,)]:
        raise EtlmgmtError(
            f"No export could be read. Run {run.run_id} keeps the last good workflows, as stale, "
            "and the table imports gives the causes."
        )
    return summarise(location, run)


class _Job:
    def __init__(
        self, request: Request, location: AnyPath, files: Sequence[File], progress: Progress
    ) -> None:
        self._request = request
        self._location = location
        self._files = files
        self._progress = progress
        self._record = RunRecord(location, request.exports if files else None, request.settings)
        self._runner: Runner | None = None

    def run(self) -> Run:
        request = self._request
        try:
            exports = self._with_digests()
            if request.jobs or request.rebuild or not self._record.has_nothing_to_do(exports):
                run = self._run_stages(exports)
            else:
                self._progress.say("Nothing has changed since the last run")
                run = self._record.repeated()
        except WrongStagesError:
            raise
        except EtlmgmtError as error:
            self._record.failed(self._runner, str(error))
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            message = f"The run failed: {type(error).__name__}: {cause}"
            self._record.failed(self._runner, message)
            raise EtlmgmtError(message) from error
        if request.settings.spark.catalog_schema and run.status == "complete":
            self._register(run)
        return run

    def _run_stages(self, exports: Mapping[File, str]) -> Run:
        request, record = self._request, self._record
        import pyspark.sql  # noqa: F401 (two threads must not both be the first to import it)

        with ThreadPoolExecutor(1) as background:
            starting = background.submit(self._spark)
            # Importing the stages takes seconds, which the JVM needs anyway.
            from etlmgmt_spark.pipeline.plan import stages_of
            from etlmgmt_spark.pipeline.runtime.runner import Runner

            stages = [stage for stage in stages_of(request.jobs) if stage.reads or request.scans]
            stages = record.closed(stages)
            kept, precedents = record.kept(stages), record.precedents(stages, request.rebuild)
            spark = starting.result()
        self._runner = Runner(
            spark, request.settings, exports, self._location, kept, precedents, record.is_outdated
        )
        is_checked = MODELS.name not in kept and not request.allow_removals
        checks = {MODELS: record.require_few_removals} if is_checked else {}
        try:
            self._runner.run(stages, self._progress, checks)
        except RemovalsError:
            record.take_back()
            raise
        return record.ended(self._runner, stages)

    def _with_digests(self) -> dict[File, str]:
        """In local mode without Spark, which a run that has nothing to do need not start."""
        if not (self._files and self._may_have_a_cluster()):
            return with_digests(self._files)
        spark = self._spark()
        from etlmgmt_spark.pipeline.importing.digests import with_digests_from_executors

        return with_digests_from_executors(spark, self._files, self._request.settings.imports)

    def _may_have_a_cluster(self) -> bool:
        """Only its JVM knows spark-submit's master, and YARN fails a job that starts none."""
        options, pyspark = self._request.settings.spark, sys.modules.get("pyspark")
        if pyspark and (context := pyspark.SparkContext._active_spark_context):
            return not context.master.startswith("local")
        master = str(options.conf.get("spark.master", options.master))
        return "PYSPARK_GATEWAY_PORT" in os.environ or not master.startswith("local")

    def _spark(self) -> "SparkSession":
        from etlmgmt_spark.pipeline.runtime.connectors import connect
        from etlmgmt_spark.pipeline.runtime.session import spark_session

        spark = spark_session(
            self._request.settings.spark,
            size=self._size(),
            log=None if self._request.verbose else self._log(),
            warehouse=self._location,
            say=self._progress.say,
        )
        exports = map(address_of, self._request.exports if self._files else ())
        connect(spark, self._location, filter(None, exports))
        return spark

    def _log(self) -> Path:
        if isinstance(self._location, Path):
            return self._location / "spark.log"
        return cache_folder() / "logs" / self._location.host / self._location.key / "spark.log"

    def _size(self) -> int:
        """About how many bytes of XML the repository is."""
        if not self._files:
            stored = (self._location / "objects").glob("*.parquet")
            return sum(file.stat().st_size for file in stored) * _PACKED_TO_A_TENTH
        return sum(
            file.size * (_PACKED_TO_A_TENTH if file.path.endswith((".zip", ".gz")) else 1)
            for file in self._files
        )

    def _register(self, run: Run) -> None:
        from etlmgmt_spark.pipeline.catalog import register

        public = [declared()[name] for name in run.versions if is_public(name)]
        schema = self._request.settings.spark.catalog_schema
        register(self._spark(), schema, self._location, public, run.versions)
