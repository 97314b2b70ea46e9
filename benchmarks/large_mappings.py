"""`merge`, `deploy` and `pushdown` of large mappings: CPU time, against the same at a smaller size.

Each is the function that the command calls, on a warehouse, with its check by execution.
Each runs once, after a tiny one, as a second run would find its trees in caches.
"""

import resource
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, Figure, cpu_time, side_by_side
from etlmgmt_spark import api
from tests.rewrite.pushdown.drawing import Drawing, Pin, repository
from tests.warehouse.filling import fill

Row = dict[str, Pin]
Shape = Callable[[Drawing, int], object]
Operator = Callable[[Path], None]


def _finish(m: Drawing, row: Row) -> None:
    m.load(row, table=f"OUT_{m.name}")


def lookups(m: Drawing, count: int, source: str = "PEOPLE") -> None:
    """Side by side, each with one column for the target."""
    row = m.read(source)
    for number in range(count):
        row = m.lookup(row, f"REF_{number}", f"CODES_{number}")
    _finish(m, row)


def lookups_of_two_sources(m: Drawing, count: int) -> None:
    """The mappings read different tables, so their rows need tags."""
    lookups(m, count, f"IN_{m.name}")


def chained_lookups_of_two_sources(m: Drawing, count: int) -> None:
    row = m.read(f"IN_{m.name}", "CITY")
    for number in range(count):
        row = {"CITY": m.lookup(row, "FOUND", f"CODES_{number}")["FOUND"]}
    _finish(m, row)


def expressions(m: Drawing, count: int) -> None:
    row = m.read()
    for number in range(count):
        row = m.compute(row, f"AMOUNT=AMOUNT + {number % 7}", "NAME=LTRIM(NAME)")
    _finish(m, row)


def widening_expressions(m: Drawing, count: int) -> None:
    """Each adds a port and hands on all others: ten times the steps have 70 times the ports."""
    row = m.read()
    for number in range(count):
        row = m.compute(row, f"C{number}=UPPER(NAME)")
    _finish(m, row)


def expressions_side_by_side(m: Drawing, count: int) -> None:
    row = m.read()
    for number in range(count):
        name = f"C{number}"
        row |= {name: m.compute({"NAME": row["NAME"]}, f"{name}=NAME || '{number}'")[name]}
    _finish(m, row)


def filters(m: Drawing, count: int) -> None:
    row = m.read()
    for number in range(count):
        row = m.keep(row, f"ID <> {1000 + number}")
    _finish(m, m.compute(row, "NAME=UPPER(NAME)"))


def decoded_pairs(m: Drawing, count: int) -> None:
    pairs = ", ".join(f"'OLD{number}', 'NEW{number}'" for number in range(count))
    _finish(m, m.compute(m.read(), f"CITY=DECODE(CITY, {pairs}, CITY)"))


def ports(m: Drawing, count: int) -> None:
    names = [f"C{number}" for number in range(count)]
    row = m.read("WIDE", " ".join(["ID:n:key", *names]))
    _finish(m, m.compute(row, *(f"{name}=UPPER({name})" for name in names[::10])))


def targets(m: Drawing, count: int) -> None:
    """Off one chain."""
    row = m.compute(m.read(), "NAME=UPPER(NAME)")
    for number in range(count):
        row = m.keep(row, f"ID <> {1000 + number}")
        m.load(row, table=f"OUT_{m.name}_{number}")


def merge(warehouse: Path) -> None:
    result = api.merge("A", "B", warehouse=warehouse)
    if result.status != "merged":
        raise RuntimeError(f"the merge is refused: {result.reasons}")


def deploy(warehouse: Path) -> None:
    if refused := api.deploy("A", to="sql", warehouse=warehouse).refused:
        raise RuntimeError(f"the script is refused: {refused}")


def pushdown(warehouse: Path) -> None:
    repairs = api.pushdown("A", warehouse=warehouse)
    if not any(repair.status == "repair" for repair in repairs):
        raise RuntimeError(f"there is no repair: {[repair.reasons for repair in repairs]}")


# The larger size, the smaller one, and the most that the larger may take of the smaller's time.
_CASES: tuple[tuple[Operator, Shape, int, int, int], ...] = (
    (merge, lookups, 100, 50, 3),
    (merge, lookups_of_two_sources, 100, 50, 3),
    (merge, chained_lookups_of_two_sources, 100, 50, 3),
    (merge, ports, 400, 200, 3),
    (merge, targets, 50, 25, 3),
    (deploy, expressions, 200, 20, 15),
    (deploy, widening_expressions, 200, 20, 15),
    (deploy, expressions_side_by_side, 200, 20, 15),
    (deploy, lookups, 100, 10, 15),
    (deploy, ports, 1000, 100, 15),
    (deploy, targets, 100, 10, 15),
    (pushdown, decoded_pairs, 300, 30, 15),
    (pushdown, filters, 200, 20, 15),
    (pushdown, ports, 300, 30, 15),
    (pushdown, targets, 100, 10, 15),
)


def measure(bench: Bench) -> Iterator[Figure]:
    for operator, shape, *full, goal in _CASES:
        large, small = (bench.size(size, max(size // 10, 1)) for size in full)
        operator(filled(bench.scratch / "warm", operator, shape, 2))
        works = (
            partial(operator, filled(bench.scratch, operator, shape, n)) for n in (large, small)
        )
        ours, baseline = side_by_side(*works, repeats=1, clock=cpu_time)
        work = f"`{operator.__name__}` of {large:,} {shape.__name__.replace('_', ' ')}"
        yield Figure(work, ours, baseline, f"of {small:,}", "at most", goal)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    yield Figure("Peak memory of them all", peak, 1024, "a gigabyte", "at most", 1, "MB")


def filled(folder: Path, operator: Operator, shape: Shape, size: int) -> Path:
    drawings = [Drawing(name) for name in ("AB" if operator is merge else "A")]
    for drawing in drawings:
        shape(drawing, size)
    warehouse = folder / f"{operator.__name__}_{shape.__name__}_{size}"
    fill(warehouse, repository(*drawings))
    return warehouse
