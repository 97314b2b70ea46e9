"""Removing what only old runs need, and what runs that did not end have left.

A file is deleted only if a run has recorded it: in a table's log, in a column `files`, or in the
journal.
"""

import fnmatch
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypedDict

import pyarrow.parquet as pq

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.object_store.address import AnyPath, each, entries, files_below, name_in
from etlmgmt_spark.warehouse import delta_log, journal
from etlmgmt_spark.warehouse.declared import declared
from etlmgmt_spark.warehouse.editions import is_outdated
from etlmgmt_spark.warehouse.files import staging_folders
from etlmgmt_spark.warehouse.lease import require_lease
from etlmgmt_spark.warehouse.location import is_table, locate
from etlmgmt_spark.warehouse.publish import commit_runs, locked, write_views
from etlmgmt_spark.warehouse.runs import Run, read_runs
from etlmgmt_spark.warehouse.session import data_files

_WITHHELD = "The message of an earlier release is removed, as it may quote an export."


class Vacuumed(TypedDict):
    """The runs that are `kept` and those that were `removed`, and the files that were deleted.

    `unrecorded` are left in `files/` and among the tables' rows, as no run says it wrote them.
    """

    kept: list[int]
    removed: list[int]
    files: int
    bytes: int
    unrecorded: list[str]


def vacuum(warehouse: str | os.PathLike[str], keep: int) -> Vacuumed:
    """The last `keep` complete runs stay readable, and a run with stages left can go on."""
    if keep < 1:
        raise EtlmgmtError("At least one run must be kept.")
    location = locate(warehouse)
    if not is_table(location / "runs"):
        raise EtlmgmtError(f"There is no warehouse at {location}.")
    with locked(location):
        runs = read_runs(location)
        tables = {*declared(), *(name for run in runs for name in run.versions)}
        sound = [run for run in runs if run.status != "failed" and run.versions]
        complete = [run for run in sound if run.status == "complete"]
        kept = sorted({run.run_id for run in (*complete[-keep:], *sound[-1:])})
        removed = [run.run_id for run in runs if run.versions and run.run_id not in kept]
        # First what no run needs: on a full disk, that makes room for the commit.
        sizes = _sweep(location, tables, _needed(location, tables, sound))
        left = [run if run.run_id in kept else _emptied(run) for run in runs]
        if left != runs:
            commit_runs(location, left)
        else:
            write_views(location, left)
        needed = _needed(location, tables, left)
        sizes += _sweep(location, tables, needed)
        for table in tables:
            delta_log.forget_statistics(
                location / table, {name.rpartition("/")[2] for name in needed}
            )
        require_lease(location)
        journal.clear(location)
        unrecorded = sorted(_found(location, tables).keys() - needed)
    return Vacuumed(
        kept=kept, removed=removed, files=len(sizes), bytes=sum(sizes), unrecorded=unrecorded
    )


def _emptied(run: Run) -> Run:
    may_quote = run.status == "failed" and is_outdated(run.software)
    return run._replace(versions={}, recipes={}, message=_WITHHELD if may_quote else run.message)


def _sweep(location: AnyPath, tables: set[str], needed: set[str]) -> list[int]:
    """Delete the recorded files that are not needed, and give the size of each."""
    found, noted = _found(location, tables), journal.noted(location)
    logged = {f"{name}/{file}" for name in tables for file in delta_log.recorded(location / name)}
    rows = (logged & found.keys()) - needed
    for pattern in [name for name in noted if "*" in name]:
        noted.update(fnmatch.filter(found, pattern))
    others = ((_listed(found[name] for name in rows) | noted) & found.keys()) - rows - needed
    staged = [file for folder in staging_folders(location) for file in files_below(folder)]
    sizes = []
    # The rows last, as they are the record of the others.
    for files in ([*(found[name] for name in others), *staged], [found[name] for name in rows]):
        require_lease(location)
        sizes += each(partial(_delete, location), files)
    return sizes


def _delete(location: AnyPath, file: AnyPath) -> int:
    size = file.stat().st_size
    file.unlink(missing_ok=True)
    if isinstance(file, Path):
        delta_log.checksum_of(file).unlink(missing_ok=True)
        with suppress(OSError):  # at the first that holds more
            for folder in file.parents[: name_in(location, file).count("/") - 1]:
                folder.rmdir()
    return size


def _needed(location: AnyPath, tables: set[str], runs: Sequence[Run]) -> set[str]:
    """A table's latest version stays whole too, for those who read it without `runs`."""
    pinned = {both for run in runs for both in run.versions.items()}
    latest = {(name, None) for name in tables if is_table(location / name)}
    versions = each(lambda pin: data_files(location / pin[0], pin[1]), [*pinned, *latest])
    rows = {name_in(location, file) for files in versions for file in files}
    found = _found(location, tables)
    return rows | _listed(found[name] for name in rows & found.keys())


def _listed(rows: Iterable[AnyPath]) -> set[str]:
    """What the column `files` of these Parquet files names."""
    return {name for names in each(_files_in, rows) for name in names if name.startswith("files/")}


def _files_in(rows: AnyPath) -> list[str]:
    with rows.open("rb") as stream, pq.ParquetFile(stream, pre_buffer=False) as file:
        if "files" not in file.schema_arrow.names:
            return []
        listed = file.read(["files"], use_threads=False)["files"]
        return list(listed.combine_chunks().flatten().to_pylist())


def _found(location: AnyPath, tables: set[str]) -> dict[str, AnyPath]:
    """By their names in the warehouse: the files beside each table's log, and those in `files/`."""
    beside = each(lambda name: entries(location / name, "*.parquet"), tables)
    rows = [file for files in beside for file in files if file.is_file()]
    return {name_in(location, file): file for file in (*rows, *files_below(location / "files"))}
