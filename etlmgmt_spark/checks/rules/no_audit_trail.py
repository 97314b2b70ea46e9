"""The rows inserted into a table do not say which run loaded them.

A fed column that matches `design.audit_columns`, or that takes the time of the run, is a trail.
So is one that takes a parameter with a name such as `runTime` or `BATCH_ID`.
It is unknown when a date comes from an opaque step, or from a query's arguments.
"""

import re
from collections.abc import Iterator

from etlmgmt_spark.checks.case import Case, Remark, listed
from etlmgmt_spark.checks.layers import matches
from etlmgmt_spark.lineage.dependencies import Node
from etlmgmt_spark.model import operations as ops

SEVERITY = "warning"
FIX = "Add a column for the run's id or time, and fill it."

_CLOCKS = {Node("generator", "", "now"), Node("generator", "", "run_start")}
_RUN_PARAMETER = re.compile(r"(RUN|BATCH|LOAD)_?(ID|TIME|DATE)", re.I)
_SQL_CLOCK = re.compile(
    r"\b(CURRENT_(TIMESTAMP|DATE)|LOCALTIMESTAMP|SYS(DATE|TIMESTAMP)|(NOW|GETDATE)\()", re.I
)


def check(case: Case) -> Iterator[Remark]:
    for load in case.inserts:
        target, fed = load.table.dataset, case.graph.links_into[load.step]
        if any(matches(name, case.options.audit_columns) for name in fed):
            continue
        made_of = case.origins_of(load.step, fed)
        clocks, doubts = _possible_clocks(case, made_of)
        parameters = (node.name for node in made_of if node.kind == "parameter")
        if clocks or made_of & _CLOCKS or any(map(_RUN_PARAMETER.search, parameters)):
            continue
        unfed = [f.name for f in load.table.fields if matches(f.name, case.options.audit_columns)]
        evidence = f"{listed(unfed)} is not fed." if unfed else "No fed column is an audit column."
        if doubts:
            evidence = f"Not known: {listed(doubts)} may be the time of the run."
        message = f"The rows in {target.id} cannot be traced to a run."
        yield Remark(load.step, message, evidence, not doubts)


def _possible_clocks(case: Case, made_of: frozenset[Node]) -> tuple[list[str], list[str]]:
    """Of the dates made where no formula shows how: those of a query's clock, and the others."""
    clocks, doubts = [], []
    for node in sorted(made_of):
        if node.kind not in ("column", "result"):
            continue
        operation = case.graph.steps[node.owner].operation
        column = case.graph.outputs[node.owner].get(node.name)
        if column is None or column.type.kind not in ("timestamp", "unknown"):
            continue
        name = f"{node.owner}.{node.name}"
        if isinstance(operation, ops.Opaque) and column.role == "out":
            doubts.append(name)
        elif isinstance(operation, ops.Read) and Node("generator", "", name) in made_of:
            if operation.query and _SQL_CLOCK.search(operation.query.canonical):
                clocks.append(name)
            elif operation.arguments:
                doubts.append(name)
    return clocks, doubts
