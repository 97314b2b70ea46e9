"""A second run on the same input changes the target again: it adds the rows twice, or fails on
their keys, or updates a column from its own old value.

A load that is guarded as in `unguarded-insert`, or that uses up its input by a watermark or by
deleting it, can be rerun. Another workflow may clear the target, but this one may run without
it. It is unknown when a table may hold a watermark, or the guard's table only may be the target.
"""

from collections.abc import Iterator

from etlmgmt_spark.checks.case import Case, Remark, doubted, listed
from etlmgmt_spark.checks.loads import Load
from etlmgmt_spark.lineage.dependencies import Node

SEVERITY = "error"
FIX = "Empty or clear the target first, or skip the rows that are there."

_ACCUMULATING = frozenset({"add", "multiply", "concat"})


def check(case: Case) -> Iterator[Remark]:
    for load in case.loads:
        target = load.table.dataset.id
        if load.appends:
            evidence = "It appends, and nothing clears the target or skips the rows that are there."
            yield doubted(load, f"A second run loads {target} twice.", evidence)
        elif (
            "update" in load.actions and not load.consumes and (columns := _accumulated(case, load))
        ):
            yield Remark(load.step, f"Each run adds to the values in {target}.", listed(columns))


def _accumulated(case: Case, load: Load) -> list[str]:
    found = []
    for name in case.graph.links_into[load.step]:
        own = Node("source", load.table.dataset.id, name.upper())
        if own in case.origins_of(load.step, [name]):
            steps, made_of = case.graph.steps, case.made_of(load.step, [name])
            columns = (
                c
                for n in made_of
                if n.kind == "column"
                for c in steps[n.owner].columns
                if c.name == n.name
            )
            if any(c.formula and c.formula.tree.ops & _ACCUMULATING for c in columns):
                found.append(name)
    return found
