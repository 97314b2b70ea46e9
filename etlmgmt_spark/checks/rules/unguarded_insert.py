"""Rows are inserted into a table with a key, without a check that the key is new.

Emptying the table first, an update that inserts what is missing, or a lookup or join on the
target that decides the rows, is a guard. A key from a sequence, or counted on from the target's
own, cannot collide. It is unknown when a command or an opaque step may prepare the table.
"""

from collections.abc import Iterator

from etlmgmt_spark.checks.case import Case, Remark, doubted, listed
from etlmgmt_spark.lineage.dependencies import Node

SEVERITY = "error"
FIX = "Look the key up in the target, and insert only the rows that are not there."


def check(case: Case) -> Iterator[Remark]:
    for load in case.inserts:
        target, key = load.table.dataset, case.key_of(load.table)
        if not (load.appends or load.consumes):
            continue
        if any(_is_fresh(node, target.id) for node in case.origins_of(load.step, key)):
            continue
        message = f"It inserts into {target.id} without checking for the key."
        if key:
            yield doubted(load, message, f"Nothing tests {listed(key)} against the table.")
        else:
            yield Remark(load.step, message, target.id, False, "keys")


def _is_fresh(origin: Node, target: str) -> bool:
    is_generated = origin.kind == "generator" and origin.name != "count"
    return is_generated or (origin.kind, origin.owner) == ("source", target)
