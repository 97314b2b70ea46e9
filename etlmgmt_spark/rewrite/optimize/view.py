"""What the rules of OPTIMIZE see, and the steps that are barriers to them."""

from functools import cached_property
from typing import Self

import networkx as nx

from etlmgmt_spark.formats.registry import tool_named
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import TABLE, Column
from etlmgmt_spark.model.conversions import can_fail_to_convert
from etlmgmt_spark.model.edit import Draft, map_formulas
from etlmgmt_spark.model.expression import Expr
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.traits import Traits, traits
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.rewrite.core.row_counts import RowCounts
from etlmgmt_spark.rewrite.core.sharing import is_shareable
from etlmgmt_spark.rewrite.core.view import View, may_fail
from etlmgmt_spark.rewrite.optimize.read_sql import is_plain
from etlmgmt_spark.rewrite.optimize.surroundings import Surroundings, surroundings
from etlmgmt_spark.shaping.folding import with_date_literals

_SUMS = ("sum", "avg", "stddev", "variance")


class OptimizeView(View):
    def __init__(
        self,
        workflow: Workflow,
        row_counts: RowCounts,
        around: Surroundings | None = None,
        earlier: View | None = None,
    ) -> None:
        super().__init__(workflow, earlier)
        self.row_counts, self.tool = row_counts, tool_named(workflow.tool)
        self.around = around or surroundings(self.graph)
        self._barriers: dict[str, str] = {}

    def after(self, draft: Draft) -> Self:
        return type(self)(draft.finish(), self.row_counts, self.around, self)

    def traits(self, name: str) -> Traits:
        """A constant date that is one cannot fail."""
        step, known = self.steps[name], self._traits
        if id(step) not in known and "parse_date" in step.ops:
            known[id(step)] = step, traits(map_formulas(step, with_date_literals))
        return super().traits(name)

    def is_pinned(self, name: str) -> bool:
        """Whether it may do more than the model says, or is known by its name elsewhere."""
        return name in self._pinned

    @cached_property
    def _pinned(self) -> set[str]:
        """With the other parts of their steps, which have the step's name before a dot."""
        found = {
            name
            for name, step in self.steps.items()
            if step.kind == "opaque"
            or step.component
            or name in self.around.named
            or not all(self.tool.is_plain_option(option) for option, _ in step.operation.options)
        }
        ends = ("read", "write", "sequence")
        wholes = {name.partition(".")[0] for name in found if self.steps[name].kind not in ends}
        return found | {name for name in self.steps if name.partition(".")[0] in wholes}

    def is_editable(self, name: str) -> bool:
        """A reusable step is also another workflow's."""
        return not (self.is_pinned(name) or self.steps[name].origin)

    def barrier(self, name: str) -> str:
        """Why the step has to get the rows that it gets. Empty if it may get fewer, or none."""
        if name not in self._barriers:
            self._barriers[name] = self._barrier(name)
        return self._barriers[name]

    def _barrier(self, name: str) -> str:
        own, step = self.traits(name), self.steps[name]
        parts = [*self.callees(name), *filter(None, [self.graph.lookup_tables.get(name)])]
        if self.is_pinned(name):
            return "is shared, is asked for by name, or has settings that are not understood"
        if own.holds_state or self.is_numbered(name):
            return "holds state from row to row"
        if own.has_side_effects or step.kind == "write":
            return "sets a variable, stops the run or changes data"
        if self._can_fail(name):
            return "can fail, and so reject a row"
        if own.depends_on_order:
            return "depends on the order of its rows"
        return next((why for part in parts if (why := self._of_a_part(name, part))), "")

    def _of_a_part(self, name: str, part: str) -> str:
        """A lookup's table is read whole whatever its settings, unless it is asked row by row."""
        if self.steps[part].kind != "lookup":
            is_asked = not getattr(self.steps[name].operation, "cached", True)
            is_safe = not is_asked or is_shareable(self, part)
            return "" if is_safe else "sends SQL that may do more than read"
        return self.barrier(part) and f"calls {part}, which {self.barrier(part)}"

    def _can_fail(self, name: str) -> bool:
        step = self.steps[name]
        inputs = self.graph.inputs[name]
        return (
            self.traits(name).can_fail
            or any(self.input_may_fail(name, c) for c in step.inputs if c.group != TABLE)
            or any(_may_overflow(column, inputs) for column in step.columns)
            or any(self.call_may_fail(formula.tree) for formula in step.formulas())
        )

    def call_may_fail(self, tree: Expr) -> bool:
        """Whether an argument may not fit its port."""
        calls = (n for n in tree.walk() if n.op == "call") if "call" in tree.ops else ()
        for call in calls:
            callee = self.steps.get(call.value or "")
            if callee is None:
                return True
            ports = (port.type for port in callee.inputs if port.group != TABLE)
            if any(map(can_fail_to_convert, call.args, ports)):
                return True
        return False

    def takes_conditions(self, name: str) -> bool:
        """Whether the database may be left to drop rows of this read, which nothing would miss."""
        step = self.steps[name]
        read, linked = step.operation, self.graph.links_from[name]
        if not isinstance(read, ops.Read) or not is_plain(read) or self.around.fixes_reads:
            return False
        ports = (port for port in step.outputs if port.name in linked)
        may_reject = any(_may_not_fit(step, read, port) for port in ports)
        return self.is_editable(name) and not (may_reject or self.traits(name).can_fail)

    def only_feeds(self, name: str, consumer: str) -> bool:
        return self.consumers(name) == {consumer}

    def order_shows(self, name: str) -> bool:
        """Whether anything after this step could tell that its rows left in another order."""
        return name in self._order_shows

    @cached_property
    def _order_shows(self) -> set[str]:
        """A lookup's table has an order too, which chooses among several matches."""
        found: set[str] = set()
        for name in reversed(self.graph.order):
            for link in (x for links in self.graph.links_from[name].values() for x in links):
                reader = link.to_step
                is_table = self.graph.inputs[reader][link.to_column].group == TABLE
                hands_on = reader in found and not self._sets_its_own_order(reader)
                if is_table or hands_on or self._notices_order(reader) or self.is_pinned(reader):
                    found.add(name)
        return found

    def _notices_order(self, name: str) -> bool:
        """The first or the last of `a` and `A` stands for a group that ignores case. And the last
        digits of a sum of doubles depend on the order of its terms.
        """
        step = self.steps[name]
        if isinstance(step.operation, ops.Aggregate | ops.Rank):
            nodes = (node for formula in step.formulas() for node in formula.tree.walk())
            terms = (node.args[0].type.kind for node in nodes if node.op in _SUMS)
            if not step.operation.case_sensitive or "double" in terms:
                return True
        return super()._notices_order(name)

    def _sets_its_own_order(self, name: str) -> bool:
        """Its rows have distinct keys, and leave in their order."""
        match self.steps[name].operation:
            case ops.Deduplicate(order="keys"):
                return True
            case ops.Aggregate():
                return self.tool.sorts_its_groups
        return False

    def above(self, name: str) -> set[str]:
        return set(nx.ancestors(self.graph.digraph, name))

    def below(self, name: str) -> set[str]:
        return set(nx.descendants(self.graph.digraph, name))


def _may_overflow(column: Column, inputs: dict[str, Column]) -> bool:
    if column.formula:
        return can_fail_to_convert(column.formula.tree, column.type)
    source = inputs.get(column.copies)
    return source is not None and can_fail_to_convert(Expr("column", source.type), column.type)


def _may_not_fit(step: Step, read: ops.Read, port: Column) -> bool:
    """Whether a value of the database can overflow the port."""
    names = {port.copies.upper()}
    if output := step.selected.get(port.name):
        if not output.is_plain:
            return port.type.kind not in ("string", "unknown", "double")
        names = {source.name for source in output.sources}
    is_placed = not read.query and any(table.alias == port.group for table in read.tables)
    fields = (found for name in names for found in step.fields.get(name, ()))
    stored = (field.type for table, field in fields if not is_placed or table.alias == port.group)
    return any(may_fail(own, port.type) for own in stored)
