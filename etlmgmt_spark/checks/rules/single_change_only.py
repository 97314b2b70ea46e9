"""Several changes of one key in one run go wrong: each is compared with the target as it was
before the run, so a new key is inserted twice.

A dynamic or uncached lookup sees the earlier change. It is not reported when the source's own
key, a deduplication or an aggregate allows only one row for each key. It is unknown when the
lookup's table only may be the target.
"""

from collections.abc import Iterator

import networkx as nx

from etlmgmt_spark.checks.case import Case, Remark
from etlmgmt_spark.lineage.dependencies import Node
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.places import DIFFERENT, SAME, compare
from etlmgmt_spark.model.schemata import deciding_columns

SEVERITY = "warning"
FIX = "Use a dynamic lookup, or order the changes and compare each with the one before."


def check(case: Case) -> Iterator[Remark]:
    graph = case.graph
    for load in case.inserts:
        deciding = {node.owner for node in load.deciders if node.kind == "column"}
        for name in sorted(deciding & graph.lookup_tables.keys()):
            lookup, table = graph.steps[name].operation, graph.lookup_tables[name]
            answers = {compare(t.dataset, load.table.dataset) for t in graph.steps[table].tables}
            is_own = bool(answers - {DIFFERENT})
            if not (isinstance(lookup, ops.Lookup) and is_own):
                continue
            keys = case.made_of(name, (match.column for match in lookup.matches))
            if lookup.cached and not lookup.dynamic and not _is_unique(case, name, keys):
                evidence = f"{name} caches {load.table.dataset.id} once, and a key may come twice."
                if not (is_known := SAME in answers):
                    evidence = f"Not known: whether {name} looks up {load.table.dataset.id} itself."
                message = "It can load only one change of a key in a run."
                yield Remark(load.step, message, evidence, is_known)


def _is_unique(case: Case, lookup: str, keys: set[Node]) -> bool:
    if not any(node.kind == "source" for node in keys):
        return True  # a constant key asks about the whole table
    for name in nx.ancestors(case.graph.digraph, lookup) - case.graph.table_steps:
        step = case.graph.steps[name]
        if step.kind in ("aggregate", "deduplicate"):
            identifying = [{Node("column", name, column) for column in deciding_columns(step)}]
        else:
            identifying = [
                {Node("source", table.dataset.id, column.upper()) for column in table.key}
                for table in step.tables
                if table.key
            ]
        if any(columns <= keys for columns in identifying):
            return True
    return False
