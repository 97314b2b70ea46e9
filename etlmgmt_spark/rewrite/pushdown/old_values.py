"""The table, beside the source, in which both forms of a repair keep the old values."""

import re

from msgspec.structs import replace

from etlmgmt_spark.model.column import Field
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.rewrite.pushdown.candidate import Change

STATE, TIME, ACTION = "REPAIR_STATE", "REPAIR_TIME", "REPAIR_ACTION"
# Without a key: a digest of the rest of the row, and where the row lay while it was repaired.
DIGEST, ADDRESS = "REPAIR_DIGEST", "REPAIR_ADDRESS"
# A row is pending only inside the transaction that saves it.
PENDING, DONE, UNDONE = "pending", "done", "undone"

_STEM = 15  # so that the whole name has at most 30 characters


def saved_table(change: Change, repair_id: str, word: str = "old") -> Dataset:
    source = change.source.table.dataset
    stem = re.sub(r"[^A-Za-z0-9]+", "_", source.name).lstrip("_0123456789")[:_STEM] or "T"
    name = f"{stem}_{word}_{repair_id.rpartition('-')[2]}"
    name = name.lower() if source.name.islower() else name.upper()
    written = source.written and replace(source.written, name=name, spelling="")
    return replace(source, name=name, spelling="", written=written, in_sql=())


def changed_fields(change: Change) -> list[Field]:
    if change.consolidation is None:
        return [change.source.field]
    fields = {field.name: field for field in change.source.table.fields}
    return [fields[name] for name, _ in change.consolidation.merged]


def old_and_new(change: Change) -> list[tuple[str, str]]:
    """The names under which each changed field is saved."""
    count = len(changed_fields(change))
    endings = [f"_{n}" for n in range(1, count + 1)] if change.consolidation else [""]
    return [(f"REPAIR_OLD{ending}", f"REPAIR_NEW{ending}") for ending in endings]


def naming_fields(change: Change) -> list[Field]:
    """What says which row it was: the key, or else all the other fields that the export shows."""
    table = change.source.table
    others = [field for field in table.fields if field != change.source.field]
    return [field for field in others if field.is_key] if table.key else others
