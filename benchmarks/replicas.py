"""A large warehouse without a long run: the rows of a small one, under other repositories' names.

Its datasets keep their names, so a keyword finds all copies, and a change may reach them all.
Models are not renamed inside, so commands that read one must name a workflow of the original.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from etlmgmt_spark.warehouse.commit import commit_rows
from etlmgmt_spark.warehouse.declared import declared
from etlmgmt_spark.warehouse.publish import publish
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.runs import read_runs

# Of these, only queries of the user's own read more than the rows of one workflow.
_LEFT_SMALL = ("edges", "vertices", "objects")
# They are digests, and would else be equal in all copies.
_IDS = ('"candidate_id"', '"item_id"', '"question_id"', '"component_id"')


def replicate(small: Path, large: Path, repositories: Sequence[str], copies: int) -> None:
    source = Warehouse.open(small)
    pattern = f"'({'|'.join(map(re.escape, repositories))})'"
    versions = {}
    for name in source.versions:
        spec = declared()[name]
        texts = [f'"{field.name}"' for field in spec.schema if field.type == pa.string()]
        lists = [f'"{field.name}"' for field in spec.schema if field.type == pa.list_(pa.string())]
        renaming = f"{pattern}, '\\1_' || copy, 'g'"
        renamed = [
            f"{c} || '_' || copy AS {c}" if c in _IDS else f"regexp_replace({c}, {renaming}) AS {c}"
            for c in texts
        ]
        renamed += [f"[regexp_replace(x, {renaming}) FOR x IN {c}] AS {c}" for c in lists]
        every = ", ".join([*texts, *(f"{c}::TEXT" for c in lists)])
        query = f'FROM "{name}"'
        if texts and name not in _LEFT_SMALL:
            query += f""" UNION ALL SELECT t.* REPLACE ({", ".join(renamed)})
                FROM "{name}" t, range(1, {copies}) copies(copy)
                WHERE regexp_matches(concat({every}), {pattern})"""
        versions[name] = commit_rows(large, spec, source.arrow(query))
    publish(large, read_runs(small)[-1]._replace(versions=versions))
