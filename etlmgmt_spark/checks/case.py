"""What a rule looks at: one workflow as one schedule runs it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from etlmgmt_spark.checks.family import Lack
from etlmgmt_spark.checks.keys import Keys
from etlmgmt_spark.checks.layers import Layers, matches
from etlmgmt_spark.checks.loads import NO_SCHEDULE, Load, datasets_of, loads
from etlmgmt_spark.checks.options import DesignOptions, Gap
from etlmgmt_spark.formats.registry import tool_named
from etlmgmt_spark.formats.tool import Tool
from etlmgmt_spark.lineage.dependencies import Dependency, Node, Relation, output_node
from etlmgmt_spark.lineage.flows import OF_A_STEP, all_dependencies
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.behind import Behind
from etlmgmt_spark.model.column import Table
from etlmgmt_spark.model.expression import Expr
from etlmgmt_spark.model.graph import Graph, reachable
from etlmgmt_spark.model.places import is_likely
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.traits import functions_in


class Remark(NamedTuple):
    """What a rule found. Where the export cannot tell, `is_known` is false.

    With a `gap`, the cause is one that a whole repository may share, and the `evidence` is what
    lacks a layer, a value or a key.
    """

    step: str
    message: str
    evidence: str
    is_known: bool = True
    gap: Gap | None = None


def doubted(load: Load, message: str, evidence: str) -> Remark:
    """A failure of this load, unless the exports cannot tell."""
    if load.doubt == NO_SCHEDULE:
        return Remark(load.step, message, load.table.dataset.id, False, "schedules")
    evidence = f"Not known: {load.doubt}." if load.doubt else evidence
    return Remark(load.step, message, evidence, not load.doubt)


class Place(NamedTuple):
    """All in which exact copies differ. A rule that needs it defines `check_in`, and no `check`.

    `speaks_for_folder` is true of one workflow in each folder. `lacks` come from its family.
    """

    folder: str
    layers: Layers
    speaks_for_folder: bool
    lacks: Sequence[Lack]


@dataclass(frozen=True)
class Case:
    """Exact copies share it, so its graph has no place. `keys` come from its project."""

    graph: Graph
    schedule: Schedule | None
    options: DesignOptions
    keys: Keys = ()

    @cached_property
    def tool(self) -> Tool:
        return tool_named(self.graph.workflow.tool)

    @cached_property
    def dependencies(self) -> dict[str, list[Dependency]]:
        return all_dependencies(self.graph)

    @cached_property
    def loads(self) -> list[Load]:
        return loads(
            self.graph, self.schedule, Behind(self._providers, self._outside_or_of("lookup"))
        )

    @cached_property
    def acting_steps(self) -> set[str]:
        """Those that write, or that may do something else outside the workflow."""
        return {step.name for step in self.graph.workflow.steps if _acts(step)}

    @cached_property
    def live(self) -> set[Node]:
        """The nodes on which a target or a side effect depends."""
        ends = [node for node in self._providers if node.kind == "target"]
        for name in self.acting_steps:
            step = self.graph.steps[name]
            ends.append(Node("step", name))
            acting = (c for c in step.columns if c.formula and _has_effect(c.formula.tree))
            ends += [Node("column", name, column.name) for column in acting]
        return reachable(ends, lambda node: self._providers.get(node, ()))

    def is_used(self, step: str, column: str) -> bool:
        is_output = column in self.graph.outputs[step]
        node = output_node(self.graph, step, column) if is_output else Node("column", step, column)
        return node in self.live

    def key_of(self, table: Table) -> tuple[str, ...]:
        """As its definition has it, or else the settings."""
        ends = f".{table.dataset.id}"
        stated = (key.columns for key in self.options.keys if matches(ends, [f"*.{key.table}"]))
        spelt = {field.name.upper(): field.name for field in table.fields}
        return table.key or tuple(spelt.get(name.upper(), name) for name in next(stated, ()))

    def definitions(self, read: Step) -> list[Table]:
        """Those of the one table that a step reads. Another step's may say more than its own."""
        named = [table.dataset for table in read.tables] or datasets_of(read)
        if len(named) != 1:
            return []
        others = (t for t in self.graph.workflow.tables if is_likely(t.dataset, named[0]))
        return [*others, Table(named[0])]

    def keys_behind(self, read: Step) -> list[Sequence[str]]:
        """Each key that is declared for the table that a step reads, in upper case."""
        tables = self.definitions(read)
        names = {table.dataset.name.upper() for table in tables}
        own = ([name.upper() for name in self.key_of(table)] for table in tables)
        return [*filter(None, own), *(key for name, key in self.keys if name in names)]

    def stored_name(self, lookup: str, column: str) -> str:
        """What the table calls a column that a lookup takes from it, in upper case."""
        if not (link := self.graph.links_into[lookup].get(column)):
            return column.upper()
        read = self.graph.steps[link.from_step].operation
        if isinstance(read, ops.Read) and read.query:
            items = dict(zip(read.query_columns, read.query.outputs, strict=False))
            if (item := items.get(link.from_column)) and item.is_plain:
                return item.sources[0].name
        return (self.graph.outputs[link.from_step][link.from_column].copies or column).upper()

    def made_of(self, step: str, columns: Iterable[str]) -> set[Node]:
        """What goes into the values of these columns."""
        providers = self._makers
        return reachable(_columns(step, columns), lambda node: providers.get(node, ()))

    def origins_of(self, step: str, columns: Iterable[str]) -> frozenset[Node]:
        """As `made_of`, of the steps' columns only those of reads and of opaque steps."""
        return self._origins.of(_columns(step, columns))

    @property
    def inserts(self) -> list[Load]:
        """The loads that insert into a table."""
        return [x for x in self.loads if x.table.dataset.kind == "table" and "insert" in x.actions]

    @cached_property
    def _origins(self) -> Behind[Node]:
        return Behind(self._makers, self._outside_or_of("read", "opaque"))

    def _outside_or_of(self, *kinds: str) -> Callable[[Node], bool]:
        steps = set(self.graph.of_kind(*kinds))
        return lambda node: node.owner in steps or node.kind not in OF_A_STEP

    @cached_property
    def _providers(self) -> dict[Node, list[Node]]:
        return self._by("copy", "compute", "gap", "decide", "feeds")

    @cached_property
    def _makers(self) -> dict[Node, list[Node]]:
        return self._by("copy", "compute")

    def _by(self, *relations: Relation) -> dict[Node, list[Node]]:
        found: dict[Node, list[Node]] = defaultdict(list)
        for edges in self.dependencies.values():
            for start, end, relation in edges:
                if relation in relations:
                    found[end].append(start)
        return found


def _columns(step: str, names: Iterable[str]) -> list[Node]:
    return [Node("column", step, name) for name in names]


def listed(names: Iterable[str]) -> str:
    return ", ".join(names)


def _acts(step: Step) -> bool:
    if step.kind in ("write", "opaque") or any(
        s.writes or s.calls_procedure for s in step.statements
    ):
        return True
    return any(_has_effect(formula.tree) for formula in step.formulas())


def _has_effect(tree: Expr) -> bool:
    """`ERROR` counts: it rejects the row."""
    return "error" in tree.ops or any(f.has_side_effects for f in functions_in(tree))
