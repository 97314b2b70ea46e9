"""Rewrites on all the driver's cores, each taken from the last run if all that it asked of the
repository has the same answer.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from loky import ProcessPoolExecutor, cpu_count
from msgspec import msgpack

from etlmgmt_spark.gc_tuning import few_collections
from etlmgmt_spark.model.consulted import Answers, Consulted, Request
from etlmgmt_spark.model.encoding import compressed, uncompressed
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.model.shape import digest_of
from etlmgmt_spark.object_store.address import AnyPath
from etlmgmt_spark.pipeline.runtime.cache_keys import recipe
from etlmgmt_spark.pipeline.runtime.stage import Context
from etlmgmt_spark.planning.plan import Job
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.spec import TableSpec

_Result = TypeVar("_Result")

# A process takes as long to start as this many steps take to rewrite.
STEPS_FOR_A_PROCESS = 100

_opened: list[Answers] = []


class _Attempt(NamedTuple):
    questions: bytes
    answers: str
    result: bytes


class Attempts:
    """`table` keeps them for the next run. `counted` names the jobs that were done, in `runs`."""

    def __init__(self, context: Context, table: TableSpec, counted: str) -> None:
        self._context, self._table, self._counted = context, table, counted
        self._recipe = recipe(context.settings)
        self._answers = _answers(context.warehouse)
        self._done: dict[str, _Attempt] = {}
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> "Attempts":
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    def __call__(self, jobs: Sequence[Job], result: type[_Result]) -> list[_Result]:
        keyed = [(digest_of(self._recipe, job.key), job) for job in jobs]
        new = {key: job for key, job in keyed if not self._is_done(key)}
        longest_first = sorted(new, key=lambda key: -new[key].steps)
        self._done |= zip(longest_first, self._do([new[k] for k in longest_first]), strict=True)
        if new:
            self._context.work[self._counted] = self._context.work.get(self._counted, 0) + len(new)
        found = (uncompressed(self._done[key].result) for key, _ in keyed)
        return [msgpack.decode(one, type=result) for one in found]

    def rows(self) -> pa.Table:
        return self._table.arrow((key, *attempt) for key, attempt in self._done.items())

    def _is_done(self, key: str) -> bool:
        if key not in self._done and (found := self._earlier.pop(key, None)):
            asked = msgpack.decode(found.questions, type=list[Request])
            if self._answers.digest(asked) == found.answers:
                self._done[key] = found
        return key in self._done

    @cached_property
    def _earlier(self) -> dict[str, _Attempt]:
        earlier = self._context.earlier
        if not (earlier and earlier.is_sound):
            return {}
        query = f"SELECT key, questions, answers, result FROM {self._table.name}"
        return {key: _Attempt(*rest) for key, *rest in earlier.warehouse.rows(query)}

    def _do(self, jobs: Sequence[Job]) -> list[_Attempt]:
        warehouse = self._context.warehouse
        useful = min(cpu_count(), len(jobs), sum(j.steps for j in jobs) // STEPS_FOR_A_PROCESS)
        if self._pool is None and useful > 1:
            opening = warehouse.location, warehouse.versions, warehouse.is_outdated
            # loky takes a worker's caches for a leak, and goes on with a new worker.
            warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
            self._pool = ProcessPoolExecutor(useful, initializer=_open, initargs=opening)
        if self._pool is None:
            return [_attempt(job.run, self._answers) for job in jobs]
        return [*self._pool.map(_attempt_apart, [job.run for job in jobs])]


def _open(location: AnyPath, versions: dict[str, int], is_outdated: bool) -> None:
    _opened.append(_answers(Warehouse(location, versions, is_outdated=is_outdated)))


def _answers(warehouse: Warehouse) -> Answers:
    """The repository gives other models with a mark, which no stored digest covers."""
    sound = "SELECT workflow_id, digest FROM models WHERE len(stale_files) = 0"
    return Answers(
        warehouse.repository, {} if warehouse.is_outdated else dict(warehouse.rows(sound))
    )


@few_collections()
def _attempt_apart(run: Callable[[Repository], Any]) -> _Attempt:
    return _attempt(run, _opened[0])


def _attempt(run: Callable[[Repository], Any], answers: Answers) -> _Attempt:
    consulted = Consulted(answers.repository)
    result, asked = run(consulted), consulted.requests
    return _Attempt(
        msgpack.encode(asked), answers.digest(asked), compressed(msgpack.encode(result))
    )
