"""Which units of a batch must be built, and the rows that building them gives.

A unit is named by a digest of all that its builder is given. One whose name an earlier run has
stored would give the same rows again. Linking is always redone, so a change reaches exactly the
units whose objects, files, variant or runners it alters.
"""

import hashlib
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import asdict, replace

from etlmgmt_spark.formats.importing.batches import Batch, Unit
from etlmgmt_spark.formats.importing.building import Built, build_each
from etlmgmt_spark.formats.importing.objects import WORKFLOW, Key
from etlmgmt_spark.formats.importing.reports import Applied, Gap
from etlmgmt_spark.formats.options import ImportOptions
from etlmgmt_spark.formats.registry import importers
from etlmgmt_spark.model.encoding import compressed
from etlmgmt_spark.model.work import Work
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.warehouse.spec import BOOL, BYTES, TEXT, TEXTS, Row, column, table
from etlmgmt_spark.warehouse.tables.imports import BUILDS, CONTROL_FLOWS, IMPORTS, MODELS

# The `table` of a row that names a build which stays.
KEPT = "kept"

# One pass fills several tables; `table` says which one a row is for.
BUILT = table(
    "built",
    "",
    *(column(name, TEXT, "") for name in ("table", "build", "scope", "id", "path", "digest")),
    column("work_id", TEXT, ""),
    column("paths", TEXTS, ""),
    column("stale_files", TEXTS, ""),
    column("stale", BOOL, ""),
    *(column(name, BYTES, "") for name in ("model", "schedules", "work", "gaps")),
)


class Names(Struct, frozen=True, array_like=True):
    """Only a gap tells of lines. So a unit without one is `plain`, and may move in its file."""

    plain: str
    with_lines: str
    is_stale: bool
    stale_files: list[str]


class Order(Struct):
    """A batch that owns only what must be built, the names of that, and those of the rest."""

    batch: Batch
    names: list[Names]
    kept: list[str]


def order_for(
    batch: Batch,
    known: Collection[str],
    stale: Collection[str],
    fresh: Collection[tuple[Key, str]] = (),
) -> Order:
    """`known` are the names of earlier builds, and `stale` the files that are.

    `fresh` has the key and the hash of each object that another file holds.
    """
    objects = [_digest(replace(raw, line=0, compressed=b"")) for raw in batch.objects]

    @cache
    def content(position: int) -> str:
        unit = batch.units[position]
        parts = {
            "objects": [objects[number] for number in unit.objects],
            "places": [path for path, _ in unit.places],
            "runners": [(content(runner), *rest) for runner, *rest in unit.runners],
        }
        return _digest(asdict(unit) | parts)

    def stale_files(unit: Unit) -> set[str]:
        """Those that alone hold the unit, one of its parts, or something that runs it."""
        own, *parts = (batch.objects[number] for number in unit.objects)
        if own.role != "workflow":  # each workflow that it runs answers for itself
            parts = [part for part in parts if part.key.kind != WORKFLOW]
        found = {path for path, _ in unit.places}
        if not all(path in stale for path in found):
            # Where only this copy is stale, a readable file holds the same, with equal parts.
            lost = (p.path for p in parts if p.path in stale and (p.key, p.hash) not in fresh)
            found = set() if own.path in stale and (own.key, own.hash) not in fresh else set(lost)
        return found.union(*(stale_files(batch.units[runner]) for runner, _, _ in unit.runners))

    order = Order(replace(batch, own=[]), [], [])
    for position in batch.own:
        unit = batch.units[position]
        is_stale = all(path in stale for path, _ in unit.places)
        files = sorted(stale_files(unit)) if stale else []
        plain = _digest((content(position), is_stale, files))
        places = [unit.places, *(batch.units[runner].places for runner, _, _ in unit.runners)]
        with_lines = _digest((plain, places))
        if plain in known or with_lines in known:
            order.kept.append(plain if plain in known else with_lines)
        else:
            order.batch.own.append(position)
            order.names.append(Names(plain, with_lines, is_stale, files))
    return (
        order if order.names else replace(order, batch=replace(order.batch, objects=[], units=[]))
    )


def rows_of(order: Order, options: ImportOptions) -> Iterator[Row]:
    batch = order.batch
    yield _row(IMPORTS.name, gaps=msgpack.encode([*map(Applied, batch.parameter_files)]))
    yield from (_row(KEPT, build=name) for name in order.kept)
    each = build_each(batch, importers(), options)
    for results, position, names in zip(each, batch.own, order.names, strict=True):
        gaps = [result for result in results if isinstance(result, Gap)]
        name = names.with_lines if gaps else names.plain
        scope = batch.objects[batch.units[position].objects[0]].key.scope
        yield _row(
            BUILDS.name, build=name, scope=scope, gaps=msgpack.encode(gaps) if gaps else None
        )
        for built in (result for result in results if isinstance(result, Built)):
            if built.model or built.schedules:
                yield _model(built, name, names)
            yield from (_work(work, name, built.paths) for work in built.work)


def model_digest(model: bytes, schedules: bytes) -> str:
    return hashlib.sha256(model + schedules).hexdigest()[:32]


def _model(built: Built, name: str, names: Names) -> Row:
    model = msgpack.encode(built.model) if built.model else None
    schedules = msgpack.encode(built.schedules)
    return _row(
        MODELS.name if isinstance(built.model, Workflow) else CONTROL_FLOWS.name,
        build=name,
        id=built.model.id if built.model else "",
        path=built.paths[0],
        digest=model_digest(model or b"", schedules),
        paths=built.paths,
        stale=names.is_stale,
        stale_files=names.stale_files,
        model=model and compressed(model),
        schedules=compressed(schedules),
    )


def _work(work: Work, name: str, paths: tuple[str, ...]) -> Row:
    return _row(
        CONTROL_FLOWS.name,
        build=name,
        id="",
        path=paths[0],
        paths=paths,
        schedules=compressed(msgpack.encode(())),
        work_id=work.id,
        work=compressed(msgpack.encode(work)),
    )


_COLUMNS = BUILT.schema.names[1:]


def _row(table_name: str, **values: object) -> Row:
    return (table_name, *map(values.get, _COLUMNS))


def _digest(value: Any) -> str:
    return hashlib.sha256(msgpack.encode(value)).hexdigest()[:32]
