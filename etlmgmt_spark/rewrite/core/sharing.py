"""Which steps may be shared, and giving the one that is kept the outputs of an equal one."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import TABLE, Column, Field, Table
from etlmgmt_spark.model.edit import Draft, redirect_calls
from etlmgmt_spark.model.fingerprint import Correspondence, correspondence
from etlmgmt_spark.model.places import ANY, path_of
from etlmgmt_spark.model.sql import Sql
from etlmgmt_spark.rewrite.core.view import View

# SQL that may answer differently each time that it is sent, as a function of a package may.
_VOLATILE = re.compile(
    r"\b(NEXTVAL|NEXT VALUE|DBMS_RANDOM|SYS_GUID|TABLESAMPLE)\b"
    r"|\b(RAND|RANDOM|NEWID|UUID|GEN_RANDOM_UUID|SAMPLE)\s*\("
    r"|\w\.\w+\((?!\+\))",
    re.IGNORECASE,
)
# Given the step that is kept, an equal one and its output: the output that gives the same.
Counterpart = Callable[[Draft, View, str, str, str], str]


def is_shareable(view: View, name: str) -> bool:
    """Steps that hold state, depend on order, have side effects or are opaque stay as they are.

    So does a step whose table, or whose callee, is one of those, and one that a sequence feeds.
    """
    table = view.graph.lookup_tables.get(name)
    if view.steps[name].kind == "lookup" and not (table and view.steps[table].kind == "read"):
        return False
    files = (t.dataset for t in view.steps[name].tables if t.dataset.kind == "file")
    if any(ANY in path_of(file) for file in files):  # a mask or a list may name others each time
        return False
    own = view.traits(name)
    return (
        own.is_deterministic
        and not (own.holds_state or own.depends_on_order or own.has_side_effects)
        and all(map(is_repeatable, view.steps[name].statements))
        and not view.is_numbered(name)
        and all(is_shareable(view, part) for part in [*view.callees(name), *filter(None, [table])])
    )


def is_repeatable(sql: Sql) -> bool:
    may_act = sql.calls_procedure or sql.functions or sql.writes
    return bool(sql.canonical) and not (may_act or _is_volatile(sql.canonical))


@lru_cache(maxsize=1 << 8)
def _is_volatile(text: str) -> bool:
    """A rule may ask for each column of a long query."""
    return _VOLATILE.search(text) is not None


def names_in(view: View, kept: str, member: str) -> Correspondence:
    """What `kept` calls the columns and groups of the member's logic."""
    return correspondence(view.fingerprints.logic(member), view.fingerprints.logic(kept))


def treats_alike(a: Column, b: Column) -> bool:
    return (a.type, a.if_null and a.if_null.tree) == (b.type, b.if_null and b.if_null.tree)


def agree_on_fields(view: View, reads: list[str]) -> bool:
    """Whether no two of these equal reads give one field different types."""
    types: dict[tuple[int, str], object] = {}
    return all(
        types.setdefault((position, field.name.upper()), field.type) == field.type
        for read in reads
        for position, table in enumerate(view.steps[read].tables)
        for field in table.fields
        if field.name.upper() in {column.copies.upper() for column in view.steps[read].columns}
    )


def selected(draft: Draft, view: View, kept: str, member: str, output: str) -> str:
    """The output of the kept read that gives the same as this one of an equal read."""
    names = names_in(view, kept, member)
    if output in names.outputs:
        return names.outputs[output]
    column = view.graph.outputs[member][output]
    group = names.groups.get(column.group, column.group)
    for own in draft.steps[kept].outputs:
        if (own.copies.upper(), own.group) == (column.copies.upper(), group) and treats_alike(
            own, column
        ):
            return own.name
    step = draft.steps[kept]
    assert isinstance(step.operation, ops.Read)
    tables = tuple(
        _with_field(own, other.fields, column.copies) if own.alias == group else own
        for own, other in zip(step.tables, view.steps[member].tables, strict=True)
    )
    draft.put(replace(step, operation=replace(step.operation, tables=tables)))
    return draft.add_column(kept, replace(column, group=group))


def _with_field(table: Table, fields: tuple[Field, ...], name: str) -> Table:
    if any(field.name.upper() == name.upper() for field in table.fields):
        return table
    missing = (field for field in fields if field.name.upper() == name.upper())
    return replace(table, fields=(*table.fields, *missing))


def looked_up(draft: Draft, view: View, kept: str, member: str, source: Column) -> str:
    """The output of the kept lookup that gives this column of an equal lookup's table."""
    table, provider = view.graph.lookup_tables[kept], view.provider(member, source.name)
    assert provider
    field = table, selected(draft, view, table, *provider)
    for own in draft.steps[kept].inputs:
        is_same = own.group == TABLE and draft.provider(kept, own.name) == field
        if is_same and treats_alike(own, source):
            return draft.hand_on(kept, own.name)
    name = draft.add_column(kept, replace(source, role="through"))
    draft.link(field, (kept, name))
    return name


def tables_agree(view: View, members: list[str]) -> bool:
    tables = view.graph.lookup_tables
    return agree_on_fields(view, [tables[member] for member in members if member in tables])


def remove_with_table(draft: Draft, view: View, member: str) -> None:
    draft.remove(member)
    table = view.graph.lookup_tables.get(member)
    if table and not draft.links_from(table):
        draft.remove(table)


def give_way(view: View, members: Sequence[str], counterpart: Counterpart, draft: Draft) -> None:
    """The first of these equal steps feeds the readers of the others, which are removed."""
    kept, *others = members
    for member in others:
        for output, links in view.graph.links_from[member].items():
            port = kept, counterpart(draft, view, kept, member, output)
            for link in links:
                draft.link(port, (link.to_step, link.to_column))
        remove_with_table(draft, view, member)


def call_the_first(view: View, members: Sequence[str], draft: Draft) -> None:
    """Formulas call the first of these equal lookups, and the others are removed."""
    for member in members[1:]:
        for caller in view.graph.callers[member]:
            draft.put(redirect_calls(draft.steps[caller], {member: members[0]}))
        remove_with_table(draft, view, member)
