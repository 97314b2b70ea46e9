"""The rows of one key, straight from a table's sorted files.

A query would plan over every group of rows, which takes fifty times as long as reading one.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from etlmgmt_spark.object_store.address import AnyPath, each
from etlmgmt_spark.warehouse.commit import footer_of

_GROUPS_OF_KEYS, _GROUPS_OF_ROWS = 1 << 14, 16


class _Group(NamedTuple):
    """`bounds` are its least and its greatest key, if the file states them."""

    file: int
    number: int
    bounds: tuple[str, str] | None


class Lookup:
    def __init__(self, files: Sequence[AnyPath], key: str, columns: Sequence[str]) -> None:
        self._files, self._footers = files, each(footer_of, files)
        self._groups = [
            _Group(file, number, bounds)
            for file, footer in enumerate(self._footers)
            for number, bounds in enumerate(_bounds(footer, key))
        ]
        self._keys = lru_cache(_GROUPS_OF_KEYS)(lambda at: self._read(at, [key])[0].to_pylist())
        self._rows = lru_cache(_GROUPS_OF_ROWS)(lambda at: self._read(at, columns))

    def rows(self, key: str) -> list[tuple[Any, ...]]:
        near = (g for g in self._groups if not g.bounds or g.bounds[0] <= key <= g.bounds[1])
        return [
            tuple(column[row].as_py() for column in self._rows(group).columns)
            for group in near
            for row, found in enumerate(self._keys(group))
            if found == key
        ]

    def _read(self, group: _Group, columns: Sequence[str]) -> pa.Table:
        with self._files[group.file].open("rb") as stream:
            file = pq.ParquetFile(stream, metadata=self._footers[group.file], pre_buffer=False)
            return file.read_row_group(group.number, columns, use_threads=False)


def _bounds(footer: pq.FileMetaData, key: str) -> Iterator[tuple[str, str] | None]:
    column = footer.schema.names.index(key)
    for number in range(footer.num_row_groups):
        stated = footer.row_group(number).column(column).statistics
        yield (stated.min, stated.max) if stated is not None and stated.has_min_max else None
