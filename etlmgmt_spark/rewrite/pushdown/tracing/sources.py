"""From the ports of a workflow to the columns of its sources."""

from collections.abc import Iterator

from msgspec import Struct

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.access import dataset_in_sql
from etlmgmt_spark.model.column import Field, Table
from etlmgmt_spark.model.expression import Expr, column
from etlmgmt_spark.model.graph import Port
from etlmgmt_spark.model.sql import SqlOutput
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.rewrite.pushdown.kinds.cleaning import subjects_of
from etlmgmt_spark.rewrite.pushdown.tracing.declared_cleaners import namesake
from etlmgmt_spark.rewrite.pushdown.tracing.port_trees import port_of
from etlmgmt_spark.rewrite.pushdown.tracing.values import Values
from etlmgmt_spark.shaping import trees


class SourceColumn(Struct, frozen=True):
    """A column of a table, as the read `step` knows it."""

    step: str
    table: Table
    field: Field

    @property
    def name(self) -> str:
        return f"{self.table.dataset.id}.{self.field.name}"

    @property
    def value(self) -> Expr:
        return field_value(self.field)


def field_value(field: Field) -> Expr:
    return column(field.name, field.type)


def source_column(step: Step, output: str) -> SourceColumn | None:
    """The column that an output of a read hands on, if it is one of a described table."""
    read = step.operation
    if not isinstance(read, ops.Read):
        return None
    if read.query is None:
        port = next(c for c in step.columns if c.name == output)
        tables, name = [t for t in read.tables if t.alias == port.group], port.copies
    else:
        if not (item := _plain_item(step, output)):
            return None
        table, name = item.sources[0].table, item.sources[0].name
        meant = dataset_in_sql(step, table) if table else None
        tables = [t for t in read.tables if meant in (None, t.dataset)]
    found = [pair for pair in step.fields.get(name.upper(), ()) if pair[0] in tables]
    return SourceColumn(step.name, *found[0]) if len(found) == 1 else None


def _plain_item(step: Step, output: str) -> SqlOutput | None:
    """What the read's query selects for this output, if that is only a column."""
    item = step.selected.get(output)
    return item if item and item.is_plain else None


def undescribed(step: Step, output: str) -> SourceColumn | None:
    """The same for a table that only the read's SQL names. Its type is that of the port."""
    item = _plain_item(step, output)
    if not (item and item.sources[0].table):
        return None
    dataset = dataset_in_sql(step, item.sources[0].table)
    field = Field(item.sources[0].name, next(c.type for c in step.columns if c.name == output))
    return SourceColumn(step.name, Table(dataset, (field,)), field)


def origins(port: Port, values: Values) -> list[SourceColumn]:
    """The source columns that a port hands on, cleaned, combined or as they are."""
    found: list[SourceColumn] = []
    seen, pending = {port}, [port]
    while pending:
        current = pending.pop()
        step = values.graph.steps[current[0]]
        if source := source_column(step, current[1]) or undescribed(step, current[1]):
            found.append(source)
        new = [p for p in dict.fromkeys(_providers(current, values)) if p not in seen]
        seen.update(new)
        pending += reversed(new)
    return found


def _providers(port: Port, values: Values) -> Iterator[Port]:
    step = values.graph.steps[port[0]]
    definitions = list(values.alternatives(port))
    definitions = definitions or [
        values.input(step, name) for name in _inputs_behind(step, port[1])
    ]
    for tree in definitions:
        while tree.op in (*trees.CASTS, "min", "max", "first", "last", "sum", "avg"):
            tree = tree.args[0]
        yield from map(port_of, subjects_of(tree))


def _inputs_behind(step: Step, output: str) -> tuple[str, ...]:
    match step.operation:
        case ops.Normalize(repeats=repeats):
            return next((repeat.members for repeat in repeats if repeat.column == output), ())
        case ops.Denormalize(value=value):
            return (value,)
        case ops.Opaque():
            name = namesake(step, output) or (step.inputs[0].name if len(step.inputs) == 1 else "")
            return (name,) if name else ()
    return ()
