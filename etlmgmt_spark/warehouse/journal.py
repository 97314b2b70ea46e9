"""The files that runs have begun to write, so that `vacuum` knows those of a run that was killed.

Its presence also marks a folder as a warehouse, before the first run has ended.
"""

import uuid
from collections.abc import Iterable

from etlmgmt_spark.object_store.address import Address, AnyPath, each, files_below, name_in

JOURNAL = ".etlmgmt-journal"
# A store cannot add to a file, so there each note is a file in this folder.
_NOTES = f"{JOURNAL}.d"

# Spark's Delta writer chooses the names of its files. This one stands for all of a table's.
BY_SPARK = f"part-*-{'?' * 8}-????-????-????-{'?' * 12}?c???*.parquet"


def begin(location: AnyPath) -> None:
    if not (location / JOURNAL).is_file():
        (location / JOURNAL).write_bytes(b"")


def note(location: AnyPath, files: Iterable[AnyPath]) -> None:
    """Before they exist. A name with a `*` is a pattern, for files that tasks will name."""
    lines = "".join(f"{name_in(location, file)}\n" for file in files).encode()
    if isinstance(location, Address):
        (location / _NOTES / uuid.uuid4().hex).write_bytes(lines)
        return
    location.mkdir(parents=True, exist_ok=True)
    with (location / JOURNAL).open("ab") as journal:
        journal.write(lines)


def noted(location: AnyPath) -> set[str]:
    parts = each(
        lambda file: file.read_bytes(), [location / JOURNAL, *files_below(location / _NOTES)]
    )
    return set(b"".join(parts).decode(errors="replace").splitlines())


def clear(location: AnyPath) -> None:
    (location / JOURNAL).write_bytes(b"")
    each(lambda file: file.unlink(missing_ok=True), files_below(location / _NOTES))
