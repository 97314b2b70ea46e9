"""Workflows of extreme shapes: the CPU time for each of their parts, large against small.

All that is done for one workflow counts: its import, the pass of the producers, and the checks.
"""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.harness import Bench, Figure, cpu_time, side_by_side
from etlmgmt_spark.checks.findings import findings
from etlmgmt_spark.formats.importing.in_process import read_contents
from etlmgmt_spark.formats.powercenter.importer import IMPORTER
from etlmgmt_spark.gc_tuning import few_collections
from etlmgmt_spark.model.logic import first_alike
from etlmgmt_spark.pipeline.plan import PRODUCERS
from etlmgmt_spark.pipeline.runtime.one_pass import as_batch
from etlmgmt_spark.pipeline.runtime.producer import Subject
from etlmgmt_spark.pipeline.runtime.shared_rows import SharedRows
from etlmgmt_spark.settings import Settings
from tests.rewrite.pushdown.drawing import Drawing, export

_SMALLER = 4
GOAL = 2


def _chain(m: Drawing, steps: int) -> None:
    row = m.read()
    for number in range(steps // 2):
        row = m.keep(m.compute(row, "NAME=LTRIM(NAME)"), f"ID > {number}")
    m.load(row)


def _flows(m: Drawing, steps: int) -> None:
    for number in range(steps // 3):
        m.load(m.compute(m.read(f"IN_{number}"), "NAME=LTRIM(NAME)"), table=f"OUT_{number}")


def _targets(m: Drawing, targets: int) -> None:
    row = m.read()
    for number in range(targets):
        row = m.compute(row, "ID=ID + 1")
        m.load(row, table=f"OUT_{number}")


def _columns(m: Drawing, columns: int) -> None:
    names = [f"C{number}" for number in range(columns)]
    row = m.read("WIDE", " ".join(names))
    m.load(m.compute(row, *(f"{name}=LTRIM({name})" for name in names[::10])))


def _diamonds(m: Drawing, diamonds: int) -> None:
    row = m.read()
    for number in range(diamonds):
        left, right = m.route(row, f"ID > {number}")
        row = m.gather(m.compute(left, "NAME=LTRIM(NAME)"), right)
    m.load(row)


_SHAPES: dict[str, tuple[Callable[[Drawing, int], None], int]] = {
    "steps in one chain": (_chain, 2000),
    "steps in separate flows": (_flows, 2000),
    "targets off one chain": (_targets, 1000),
    "columns in one step": (_columns, 2000),
    "diamonds in a row": (_diamonds, 240),
}


def measure(bench: Bench) -> Iterator[Figure]:
    for name, (draw, full) in _SHAPES.items():
        large = bench.size(full, full // 10)
        sizes = large, large // _SMALLER
        works = (partial(_analyse, _export(draw, size)) for size in sizes)
        times = side_by_side(*works, repeats=bench.size(3, 1, "repeats"), clock=cpu_time)
        ours, small = (1000 * time / size for time, size in zip(times, sizes, strict=True))
        work = f"CPU time for each of {large:,} {name}"
        yield Figure(work, ours, small, f"of {sizes[1]:,}", "at most", GOAL, "ms")


def _export(draw: Callable[[Drawing, int], None], size: int) -> bytes:
    drawing = Drawing()
    draw(drawing, size)
    content: bytes = export(drawing)
    return content


def _analyse(content: bytes) -> None:
    settings = Settings()
    with few_collections():
        subject = Subject(read_contents({"export": content}, IMPORTER).workflow("R/F/m"))
        first_alike.cache_clear()  # a repeat would be taken for a copy
        for producer in PRODUCERS:
            for spec, rows in producer.rows(subject, settings).items():
                as_batch(spec, [rows if isinstance(rows, SharedRows) else [*rows]])
        first_alike.cache_clear()
        findings(subject.workflow, (), settings.design)
