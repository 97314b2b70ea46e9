"""The places where a workflow can tell one value from another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.access import dataset_in_sql
from etlmgmt_spark.model.column import TABLE, Column
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.expression import Expr
from etlmgmt_spark.model.graph import Port, reachable
from etlmgmt_spark.model.places import located, may_be
from etlmgmt_spark.model.schemata import deciding_columns
from etlmgmt_spark.model.sql import Sql, SqlColumn
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.rewrite.pushdown.tracing.port_trees import ports_in
from etlmgmt_spark.rewrite.pushdown.tracing.sources import SourceColumn, origins, source_column
from etlmgmt_spark.rewrite.pushdown.tracing.values import Values

_DECIDING = {
    "join": "is a join column of",
    "diff": "is a join column of",
    "lookup": "is matched by the lookup",
    "aggregate": "groups the rows of",
    "denormalize": "groups the rows of",
}


class Watch(Struct, frozen=True):
    """A value with an `effect` outside its row. Of a test, only its being true counts."""

    tree: Expr
    effect: str
    is_test: bool = False


class Uses(Struct, frozen=True):
    """What a workflow does with values, in the order in which it does it.

    A use computes a port, is a watch, or with `None` is the step's SQL. `of_port` gives the
    places of those that read a port, and `in_sql` the places of all SQL.
    """

    ordered: list[tuple[Step, Column | Watch | None]]
    of_port: dict[Port, list[int]]
    in_sql: list[int]


class Flow:
    """What following a column forwards needs of a workflow, worked out once.

    `work` counts the terms that have been looked at on the way.
    """

    def __init__(self, values: Values) -> None:
        self.values = values
        self.work = 0
        self._entries: dict[str, list[tuple[Port, SourceColumn]]] = {}
        self._places: dict[Dataset, Dataset] = {}

    def place(self, dataset: Dataset) -> Dataset:
        """`located` in this workflow, unless it is in another already."""
        if dataset not in self._places:
            workflow = self.values.graph.workflow
            self._places[dataset] = dataset if dataset.project else located(dataset, workflow)
        return self._places[dataset]

    def may_be(self, one: SourceColumn, other: SourceColumn) -> bool:
        is_namesake = one.field.name.upper() == other.field.name.upper()
        return is_namesake and may_be(*(self.place(c.table.dataset) for c in (one, other)))

    @cached_property
    def uses(self) -> Uses:
        uses, graph = Uses([], {}, []), self.values.graph
        for step in map(graph.steps.__getitem__, graph.order):
            read = step.operation if isinstance(step.operation, ops.Read) else None
            if step.statements or (read and (read.distinct or read.order)):
                uses.in_sql.append(len(uses.ordered))
                uses.ordered.append((step, None))
            for use, ports in () if read else self._uses_in(step):
                for port in ports:
                    uses.of_port.setdefault(port, []).append(len(uses.ordered))
                uses.ordered.append((step, use))
        return uses

    def entries(self, source: SourceColumn) -> Iterator[tuple[Port, SourceColumn]]:
        """The linked outputs of reads that may bring this column into the workflow."""
        steps, name = self.values.graph.steps, source.field.name.upper()
        if name not in self._entries:
            self._entries[name] = [
                ((read, output), found)
                for read, output in self._read_outputs.get(name, ())
                if (found := source_column(steps[read], output)) and self._is_taken(read, output)
            ]
        return (entry for entry in self._entries[name] if self.may_be(entry[1], source))

    @cached_property
    def _read_outputs(self) -> dict[str, list[Port]]:
        """The linked outputs of reads, by the name of the column that each hands on."""
        graph, found = self.values.graph, defaultdict(list)
        for name, step in graph.steps.items():
            if isinstance(step.operation, ops.Read):
                for output in graph.links_from[name]:
                    selected = step.operation.query and source_column(step, output)
                    field = selected.field.name if selected else graph.outputs[name][output].copies
                    found[field.upper()].append((name, output))
        return found

    @cached_property
    def join_columns(self) -> list[tuple[str, SourceColumn]]:
        """Each join with the source columns that it compares, cleaned or not."""
        return [
            (step.name, source)
            for step in self.values.graph.steps.values()
            if step.kind in ("join", "diff")
            for name in deciding_columns(step)
            for port in ports_in(self.values.input(step, name))
            for source in origins(port, self.values)
        ]

    @cached_property
    def _live(self) -> set[str]:
        graph = self.values.graph
        return reachable(graph.of_kind("write", "opaque"), graph.digraph.predecessors)

    def _is_taken(self, read: str, output: str) -> bool:
        """A lookup's table has all of its columns, also those that the lookup never uses."""
        graph = self.values.graph
        for link in graph.links_from[read][output]:
            step = graph.steps[link.to_step]
            if not isinstance(step.operation, ops.Lookup):
                return True
            used = (*graph.links_from[step.name], *deciding_columns(step), step.operation.returns)
            if link.to_column in used or step.operation.dynamic:
                return True
        return False

    def _uses_in(self, step: Step) -> Iterator[tuple[Column | Watch, Sequence[Port]]]:
        """The variables, the linked outputs and the watches, each with the ports that it reads."""
        linked = self.values.graph.links_from[step.name]
        computed = [c for c in step.columns if c.role == "local"]
        for column in computed + [c for c in step.outputs if c.name in linked]:
            alternatives = self.values.alternatives((step.name, column.name))
            yield column, [port for tree in alternatives for port in ports_in(tree)]
        for watch in self._watched(step) if step.name in self._live else ():
            yield watch, ports_in(watch.tree)

    def _watched(self, step: Step) -> Iterator[Watch]:
        values, name = self.values, step.name
        closed = [fork for fork in values.forks.values() if fork.is_closed]
        if fork := values.forks.get(name):
            yield Watch(fork.keeps, f"decides which rows reach {name}", is_test=True)
        if step.kind == "write":
            own = next((fork for fork in closed if name in fork.exits), None)
            fed = values.graph.links_into[name]
            loaded = {c: values.input(step, c) for c in fed} if own is None else own.outputs
            if own is None or name == own.exits[0]:
                yield from (Watch(t, f"is loaded into {name}.{c}") for c, t in loaded.items())
        elif not step.conditions:
            yield from self._watched_inputs(step)
        elif not any(name in fork.deciders for fork in closed):
            for formula in step.conditions:
                tree, is_test = values.formula(step, formula.tree), step.kind != "row_action"
                yield Watch(tree, f"decides what {name} does with a row", is_test)

    def _watched_inputs(self, step: Step) -> Iterator[Watch]:
        effect = f"{_DECIDING.get(step.kind, 'orders the rows of')} {step.name}"
        effects = dict.fromkeys(deciding_columns(step), effect)
        handed = f"is handed to {step.name}, which cannot be followed"
        match step.operation:
            case ops.Opaque() if step.name not in self.values.cleaners:
                effects |= {column.name: handed for column in step.inputs}
            case ops.Lookup(dynamic=dynamic):
                table = (c.name for c in step.inputs if dynamic or c.group == TABLE)
                effects |= dict.fromkeys(table, f"is in the table of the lookup {step.name}")
            case ops.Normalize(repeats=repeats):
                effects |= {member: handed for repeat in repeats for member in repeat.members}
            case ops.Denormalize(value=value):
                effects[value] = handed
        inputs = self.values.graph.inputs[step.name]
        yield from (Watch(self.values.input(step, c), e) for c, e in effects.items() if c in inputs)


def uses_in_sql(step: Step, source: SourceColumn, flow: Flow) -> Iterator[str]:
    """How the step's SQL uses the column, other than to hand it on through a described table."""
    read = step.operation if isinstance(step.operation, ops.Read) else None
    for sql in step.statements:
        if not sql.canonical:
            if source.field.name.upper() in sql.text.upper():
                yield f"the SQL of {step.name} names the column, and was not understood"
        elif any(_may_be(step, named, source, flow) for named in _unfollowed(step, sql, source)):
            yield f"the SQL of {step.name} compares the column, or computes with it"
    if read and not read.query:
        fixed = [c.name for c in step.columns] if read.distinct else read.order
        if any((found := source_column(step, c)) and flow.may_be(found, source) for c in fixed):
            yield f"{step.name} sorts by the column, or selects its distinct values"


def _unfollowed(step: Step, sql: Sql, source: SourceColumn) -> Iterator[SqlColumn]:
    """Of the outputs, only those that may be named as the source is."""
    yield from (*sql.conditions, *sql.columns_of_changes)
    read = step.operation
    names = read.query_columns if isinstance(read, ops.Read) and sql is read.query else ()
    wanted = source.field.name.upper(), "*"
    for index, output in enumerate(sql.outputs):
        if not any(named.name in wanted for named in output.sources):
            continue
        is_followed = index < len(names) and names[index] and source_column(step, names[index])
        if not is_followed or " DISTINCT " in sql.canonical:
            yield from output.sources


def _may_be(step: Step, named: SqlColumn, source: SourceColumn, flow: Flow) -> bool:
    # A query that gives the column by name gives only the others under its `*`.
    is_rest = step.name == source.step and any(column.name == "*" for column in step.outputs)
    is_rest &= not any(" DISTINCT " in sql.canonical for sql in step.statements)
    if named.name != source.field.name.upper() and (named.name != "*" or is_rest):
        return False
    datasets = dataset_in_sql(step, named.table), source.table.dataset
    return not named.table or may_be(*map(flow.place, datasets))
