"""`impact`: what a set of changes breaks, truncates or merely affects."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import Literal, NamedTuple, cast

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.lineage.paths import REACHED, Walk, walking
from etlmgmt_spark.lineage.walk import ANY, CERTAIN, PLACED, Spot, Walker
from etlmgmt_spark.model.places import dataset_at
from etlmgmt_spark.model.types import DataType, TypeKind

Kind = Literal["drop", "rename", "retype", "add"]
Severity = Literal["broken", "truncated", "affected"]

KINDS: tuple[Kind, ...] = ("drop", "rename", "retype", "add")
_PAST = {"drop": "dropped", "rename": "renamed", "retype": "retyped", "add": "added"}
_WORST_FIRST = ("broken", "truncated", "affected")
_DOWNSTREAM = f"""SELECT user, dataset, col, near, is_own_direct, gap, possible,
    is_own_direct AND NOT gap AND list_contains(?, near) AS is_broken
FROM {REACHED} ORDER BY NOT is_broken, possible, depth, workflow_rank, dataset, col, user"""


class Change(NamedTuple):
    """Of a dataset or one of its columns. `to` is the type after a retype or an addition."""

    kind: Kind
    spot: Spot
    to: DataType | None = None


class StepChange(NamedTuple):
    """`targets` gives the columns that depend on the step, for each schedule."""

    kind: Kind
    workflow_id: str
    step: str
    targets: Sequence[tuple[str, Spot]]


class Effect(NamedTuple):
    """It is only `possible` if its path joins two datasets that are not known to be one."""

    workflow_id: str
    dataset: str
    column: str
    effect: Severity
    reason: str
    gap: bool
    schedule_id: str
    path: tuple[str, ...]
    possible: bool = False


def impact(walker: Walker, changes: Sequence[Change | StepChange]) -> list[Effect]:
    """Each column once for each workflow, with its worst effect; the worst come first."""
    effects: list[Effect] = []
    starts: dict[Spot, tuple[str, ...]] = {}
    gone = set()
    for change in _combined(changes):
        if isinstance(change, StepChange):
            effects += (own := list(_of_step(change)))
            for e in (effect for effect in own if effect.dataset):
                placed = walker.placed(Spot(e.dataset, e.column), e.workflow_id, e.schedule_id)
                starts |= dict.fromkeys(placed, e.path)
            continue
        effects += _on_users(walker, change)
        if change.kind == "retype" and change.to:
            with walking(walker, "downstream") as walk:
                effects += _truncations(walk, change.spot, change.to)
        if change.kind in ("drop", "rename"):
            gone.add(change.spot)
        if change.kind != "add":
            starts[change.spot] = (str(change.spot),)
    with walking(walker, "downstream") as walk:
        walk.follow(starts)
        return _worst_of_each(effects, _downstream(walk, gone))


def _downstream(walk: Walk, gone: set[Spot]) -> list[Effect]:
    """In `_order`. There may be a million, so they share their texts."""
    paths = walk.paths()
    users = [(), *walk.query("SELECT workflow_id, schedule_id FROM users ORDER BY user", ())]
    reasons = {
        near: (f"its rows depend on {name}", f"takes its value from {name}")
        for near, name in walk.query("SELECT near, near_name FROM paths", ())
    }
    rows = walk.query(_DOWNSTREAM, [[n for n, spot in enumerate(walk.starts, 1) if spot in gone]])
    named = cache(lambda dataset, column: (dataset, column, str(Spot(dataset, column))))
    found = []
    for user, dataset, column, near, is_direct, is_gap, is_possible, is_broken in rows:
        workflow_id, schedule_id = users[user]
        dataset, column, name = named(dataset, column)
        effect, reason = "broken" if is_broken else "affected", reasons[near][is_direct]
        path = paths[near] + (workflow_id, name)
        row = workflow_id, dataset, column, effect, reason, is_gap, schedule_id, path, is_possible
        found.append(Effect._make(row))
    return found


def _order(effect: Effect) -> tuple[object, ...]:
    return _WORST_FIRST.index(effect.effect), effect.possible, len(effect.path), effect


def _worst_of_each(few: list[Effect], many: list[Effect]) -> list[Effect]:
    """`many` are in order, and have each column once."""
    column_of = itemgetter(0, 1, 2, 6)
    columns = set(map(column_of, few))
    rest: list[Effect] = []
    for effect in many:
        (few if column_of(effect) in columns else rest).append(effect)
    worst = {column_of(effect): effect for effect in sorted(few, key=_order, reverse=True)}
    found: list[Effect] = []
    start = 0
    for effect in sorted(worst.values(), key=_order):
        end = bisect(rest, _order(effect), start, key=_order)
        found += (*rest[start:end], effect)
        start = end
    return found + rest[start:]


def _combined(changes: Sequence[Change | StepChange]) -> list[Change | StepChange]:
    """A column that goes and is added again under its name has only been given a new type."""
    data = [change for change in changes if isinstance(change, Change)]
    gone = {change.spot for change in data if change.kind in ("drop", "rename")}
    back = {
        change.spot: change.to for change in data if change.kind == "add" and change.spot in gone
    }
    kept = [c for c in changes if isinstance(c, StepChange) or c.spot not in back]
    return [*kept, *(Change("retype", spot, to) for spot, to in back.items())]


def _of_step(change: StepChange) -> Iterator[Effect]:
    name = f"{change.workflow_id}#{change.step}"
    effect: Severity = "broken" if change.kind == "drop" else "affected"
    reason = f"its step {change.step} is {_PAST[change.kind]}"
    yield Effect(change.workflow_id, "", "", effect, reason, False, "", (name,))
    if change.kind != "rename":  # which changes no row
        for schedule_id, spot in change.targets:
            yield Effect(
                change.workflow_id,
                spot.dataset,
                spot.column,
                effect,
                reason,
                False,
                schedule_id,
                (name, str(spot)),
            )


def _on_users(walker: Walker, change: Change) -> Iterator[Effect]:
    """The workflows that read or write the changed dataset itself."""
    spot = change.spot
    rivals = walker.rivals(spot, True) | walker.rivals(spot, False)
    rows = walker.query(
        f"""SELECT workflow_id, schedule_id, step, mode, dataset, place, bool_or(by_position),
            bool_or(used AND column_name = ?), bool_or(used AND column_name = '*'),
            max(type) FILTER (column_name = ?)
        FROM (SELECT *, mode = 'write' AS writes FROM column_uses)
        LEFT JOIN {PLACED} USING (workflow_id, schedule_id, dataset, writes)
        WHERE dataset IN (SELECT unnest(?)) GROUP BY ALL ORDER BY ALL""",
        [spot.column, spot.column, [spot.dataset, *{place.id for place in rivals}]],
    )
    for workflow_id, schedule_id, step, mode, dataset, place, *facts in rows:
        is_named = dataset == spot.dataset and not spot.project
        doubt = rivals.get(dataset_at(place)) if place else CERTAIN if is_named else None
        if doubt is not None and (verdict := _verdict(change, mode, *facts)):
            (effect, reason), is_gap = verdict, doubt != CERTAIN
            effect = "affected" if is_gap else effect
            path = (str(spot), workflow_id)
            yield Effect(
                workflow_id,
                dataset,
                spot.column,
                effect,
                f"{step} {reason}",
                is_gap,
                schedule_id,
                path,
                is_gap,
            )


def _verdict(
    change: Change,
    mode: str,
    by_position: bool,
    names_it: bool,
    may_use_it: bool,
    declared: str | None,
) -> tuple[Severity, str] | None:
    verb = "writes" if mode == "write" else "reads"
    if change.spot.column == ANY:
        return "broken" if change.kind in ("drop", "rename") else "affected", f"{verb} it"
    if by_position and change.kind in ("drop", "add"):
        return "broken", f"{verb} the columns by position"
    if change.kind == "add":
        return ("affected", "leaves the new column unfed") if mode == "write" else None
    if not names_it:
        return ("affected", "has SQL that may use it") if may_use_it else None
    if change.kind != "retype":
        return "affected" if by_position else "broken", f"{verb} it"
    before = _parsed(declared or "")
    if change.to and before and not before.is_like(change.to):
        return "broken", f"{verb} it as {before}"
    if change.to and before:
        narrow, wide = (change.to, before) if mode == "write" else (before, change.to)
        if not narrow.holds(wide):
            return "truncated", f"{verb} it as {before}"
    return "affected", f"{verb} it"


def _truncations(walk: Walk, start: Spot, to: DataType) -> Iterator[Effect]:
    """Follows the copies of a value for as long as each column on the way can hold it."""
    paths: dict[Spot, tuple[str, ...]] = {start: (str(start),)}
    frontier = [start]
    while frontier:
        hops = walk.sure_hops(frontier)
        frontier = []
        for hop in hops:
            limit = _parsed(hop.narrowest_type)
            if limit is None or not limit.is_like(to):
                continue
            path = (*paths[hop.near], hop.workflow_id, str(hop.far))
            if not limit.holds(to):
                reason = f"{hop.narrowest_step} holds only {limit}"
                yield Effect(
                    hop.workflow_id,
                    hop.far.dataset,
                    hop.far.column,
                    "truncated",
                    reason,
                    False,
                    hop.schedule_id,
                    path,
                )
            elif hop.far not in paths:
                paths[hop.far] = path
                frontier.append(hop.far)


def _parsed(text: str) -> DataType | None:
    """The reverse of `str(DataType)`. Fractions of a second are not compared."""
    kind, *size = re.findall(r"\w+", text) or ["unknown"]
    if kind == "unknown":
        return None
    return (
        DataType("timestamp", 29, 9)
        if kind == "timestamp"
        else DataType(cast(TypeKind, kind), *map(int, size))
    )


def parse_change(text: str) -> tuple[Kind, DataType | None]:
    """`drop`, `rename`, `retype` or `add`; the last two may go on with `=TYPE`."""
    kind, _, type_name = text.partition("=")
    if kind not in KINDS:
        raise EtlmgmtError(f"{text!r} is no change. Choose one of {', '.join(KINDS)}.")
    if not type_name or kind == "rename":  # the new name makes no difference
        return kind, None
    from etlmgmt_spark.activities.sql_expressions import type_named  # slow to load

    return kind, type_named(type_name)
