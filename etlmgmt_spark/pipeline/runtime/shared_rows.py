"""Rows that exact copies of a workflow share. A batch converts them once for all of its copies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from etlmgmt_spark.model.logic import NOWHERE
from etlmgmt_spark.warehouse.spec import TEXT, Row, TableSpec

_OWN = ("workflow_id", "schedule_id")


class Part(NamedTuple):
    """`rows` lack the ids of the workflow and the schedule. `left_out` are places among them."""

    rows: Sequence[Row]
    schedule_id: str = ""
    left_out: Sequence[int] = ()


@dataclass(frozen=True)
class SharedRows:
    """In the columns that have it `within` their text, `NOWHERE` stands for the workflow's id."""

    spec: TableSpec
    workflow_id: str
    parts: Sequence[Part]
    within: tuple[str, ...] = ()

    def __len__(self) -> int:
        return sum(len(part.rows) - len(part.left_out) for part in self.parts)

    def __iter__(self) -> Iterator[Row]:
        return zip(*batch_of([self]).to_pydict().values(), strict=True)


def batch_of(shared: Sequence[SharedRows]) -> pa.RecordBatch:
    """Of one table, in order."""
    schema, within = shared[0].spec.schema, shared[0].within
    parts = [part for own in shared for part in own.parts]
    rows, places = _distinct(parts)
    fields = [field for field in schema if field.name not in _OWN]
    values = list(zip(*rows, strict=True)) or [()] * len(fields)
    arrays = {f.name: pa.array(own, f.type) for own, f in zip(values, fields, strict=True)}
    arrays |= {name: pc.split_pattern(arrays[name], NOWHERE) for name in within}
    taken = pa.array(np.concatenate(places))
    arrays = {name: array.take(taken) for name, array in arrays.items()}
    ids = [(own.workflow_id, part.schedule_id) for own in shared for part in own.parts]
    owners = pa.array(np.repeat(np.arange(len(parts)), [*map(len, places)]))
    for name, texts in zip(_OWN, zip(*ids, strict=True), strict=True):
        arrays[name] = pa.array(texts, TEXT).take(owners)
    arrays |= {name: pc.binary_join(arrays[name], arrays["workflow_id"]) for name in within}
    return pa.RecordBatch.from_arrays([arrays[name] for name in schema.names], schema=schema)


def _distinct(parts: Sequence[Part]) -> tuple[Iterator[Row], list[np.ndarray]]:
    """The rows of all parts, those that several have only once, and the places of each part's."""
    distinct = {id(part.rows): part.rows for part in parts}
    starts = dict(zip(distinct, accumulate(map(len, distinct.values()), initial=0), strict=False))
    places = []
    for rows, _, left_out in parts:
        own = np.arange(starts[id(rows)], starts[id(rows)] + len(rows))
        places.append(np.delete(own, left_out) if left_out else own)
    return chain(*distinct.values()), places
