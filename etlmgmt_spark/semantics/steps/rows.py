"""The rows inside a step, whose SQL grows by one stage at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlglot import exp

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.model.column import TABLE, Column
from etlmgmt_spark.model.expression import Expr
from etlmgmt_spark.model.functions import ASSIGNMENTS
from etlmgmt_spark.model.types import TIMESTAMP
from etlmgmt_spark.semantics.assumptions import Assumption
from etlmgmt_spark.semantics.steps import nodes
from etlmgmt_spark.semantics.steps.build import Assigned, Build, Relation, Stage
from etlmgmt_spark.semantics.steps.demand import computation, is_observable
from etlmgmt_spark.semantics.steps.formulas import ABORTED, Formulas
from etlmgmt_spark.semantics.steps.nodes import ERROR, FLAG, ROW, TRIAL, Items

RESERVED = (TRIAL, ROW, FLAG, ERROR)
_TESTED = frozenset({"convert", "parse_date", "is_date", "date_add", "divide", "modulo", "power"})
_SHORT = 16


class Rows:
    """Starts from a relation whose columns are the step's inputs.

    Formulas are rendered first; `settle` then sets aside the rows on which they fail.
    `known` holds the columns of the `previous` and `call` nodes that formulas contain.
    """

    def __init__(self, build: Build, start: Relation, taken: Iterable[str] = ()) -> None:
        self.build = build
        self.name = start.name
        self.columns = dict(start.columns)
        self.numbered = start.numbered
        self.flags = start.flags
        self.known: dict[tuple[str, str | None, tuple[Expr, ...]], str] = {}
        self.names = nodes.Names((*RESERVED, *taken, *start.columns.values()))
        self.formulas = Formulas(build, self._leaf)
        self.stages = build.sql.stages
        self._inputs = dict(start.columns)
        self._error = ""

    def column(self, port: str, of: str = "") -> exp.Expr:
        return nodes.column(self.columns[port], of)

    def order(self, of: str = "") -> list[exp.Expr]:
        return [nodes.column(ROW, of)] if self.numbered else []

    @property
    def has_order(self) -> bool:
        """Whether `ROW` is to be gone by: a batch has it also where a script has not."""
        plan, step = self.build.plan, self.build.step.name
        fed = plan.demand.feeds[step]
        ends = fed.get(TABLE) or fed.get("", [])
        return plan.numbers_within_keys(step) or all(plan.has_order(name) for name, _ in ends)

    def flag(self, of: str = "") -> exp.Expr:
        return nodes.column(FLAG, of) if len(self.flags) > 1 else nodes.number(min(self.flags))

    def extend(
        self,
        label: str,
        items: Items,
        joins: Sequence[exp.Join] = (),
        where: exp.Expr | None = None,
    ) -> list[str]:
        """Add a stage with more columns, and return the names that they got."""
        named = {self.names.fresh(name): value for name, value in items.items()}
        where = nodes.all_of(self._unharmed(), where)
        query = nodes.select(named, nodes.table(self.name), where, joins, keeping=self.name)
        self.name, self._error = self.build.name(label), ""
        self.stages.append(Stage(self.name, query))
        return list(named)

    def add(self, label: str, name: str, value: exp.Expr) -> str:
        return self.extend(label, {name: value})[0]

    def select(self, items: Items, where: exp.Expr | None = None) -> exp.Select:
        self.settle()
        return nodes.select(items, nodes.table(self.name), nodes.all_of(self._unharmed(), where))

    def kept(self) -> str:
        """The name of a relation without the rows that failed."""
        self.settle()
        if self._error:
            self.extend("kept", {})
        return self.name

    def compute(self, port: Column, tree: Expr | None = None) -> exp.Expr:
        """The value of an output or a local. `tree` takes the place of its formula."""
        tree = tree or computation(self.build.graph, self.build.step, port)
        if tree is None:
            return self.formulas.typed(exp.Null(), port.type)
        on_error = port.on_error.tree if port.on_error else None
        return self.formulas.value(self.formulas.entering(tree, port.type), port.name, on_error)

    def outputs(self, ports: Iterable[Column]) -> dict[str, exp.Expr]:
        """The values of those that are live. Others are evaluated where that can show."""
        live = {port.name for port in self.build.live_outputs}
        wanted = evaluated(self.build, ports)
        self.name_parts(wanted)
        values = {port.name: self.compute(port) for port in wanted}
        return {name: value for name, value in values.items() if name in live}

    def name_parts(self, ports: Iterable[Column]) -> None:
        """A script gives a column to each long part, or it would print it for its test too."""
        formulas, levels = self.formulas, defaultdict[int, dict[Expr, str]](dict)

        def level_of(node: Expr, port: str) -> int:
            below = max((level_of(arg, port) for arg in node.args), default=0)
            if node.op not in _TESTED or not node.ops.isdisjoint(ASSIGNMENTS):
                return below
            is_date = node.op == "is_date"
            levels[below].setdefault(
                Expr("parse_date", TIMESTAMP, node.args) if is_date else node, port
            )
            return below + 1

        for port in ports if self.build.mode.deploys else ():
            if tree := computation(self.build.graph, self.build.step, port):
                level_of(formulas.simplified(formulas.entering(tree, port.type)), port.name)
        for _, parts in sorted(levels.items()):
            values = {formulas.pure(part): port for part, port in parts.items()}
            names, items = nodes.Names(), {}
            for value, place in values.items():
                short = formulas.with_parts(value.copy())
                if sum(1 for _ in short.walk()) > _SHORT:
                    items[names.fresh(f"{place}_value")] = value, short
            if items:
                added = self.extend("values", {name: short for name, (_, short) in items.items()})
                formulas.parts.update(
                    zip((value for value, _ in items.values()), added, strict=True)
                )

    def settle(self) -> None:
        formulas, sql = self.formulas, self.build.sql
        if formulas.failures:
            only, reason = formulas.failures[0][1], formulas.reason()
            is_at_hand = isinstance(only, exp.Column) and len(reason.args["ifs"]) == 1
            error = (
                only.name
                if is_at_hand and not self._error
                else self.add("checked", "_failure", reason)
            )
            self._error = error
            aborts = exp.Like(this=nodes.column(error), expression=nodes.text(f"{ABORTED}%"))
            if formulas.can_abort:
                sql.aborts.append(self._report(nodes.column(error), aborts))
            fails = exp.not_(aborts) if formulas.can_abort else nodes.is_set(nodes.column(error))
            sql.errors.append(self._report(nodes.column(error), fails))
            formulas.can_abort = False
        assignments, formulas.assignments = formulas.assignments, []
        for op, variable, value in assignments:
            query = self.select({**self.bookkeeping(), "value": value})
            sql.assignments.append(Assigned(op, variable, query))

    def discard(self, where: exp.Expr, reason: str) -> None:
        """Say which rows fail the step's test. `where` is copied."""
        if self.build.mode.discards:
            self.settle()
            where = nodes.all_of(self._unharmed(), where.copy()) or where
            self.build.sql.discards.append(self._report(nodes.text(reason), where))

    def emit(
        self,
        values: Items,
        where: exp.Expr | None = None,
        order: Sequence[exp.Expr] | None = None,
        group: str = "",
        flag: tuple[exp.Expr, frozenset[int]] | None = None,
    ) -> None:
        """Add an output of the step. `order` numbers its rows anew; `flag` flags them anew."""
        build, names = self.build, nodes.Names(RESERVED)
        columns = {port: names.fresh(port) for port in values}
        items = {columns[port]: value for port, value in values.items()} | build.trial_item()
        numbered = build.plan.is_numbered(build.step.name) or bool(order and build.mode.discards)
        if build.step.kind == "write":
            numbered = self.numbered
        if numbered:
            anew = order is not None
            items[ROW] = nodes.row_number(build.trial(), order or ()) if anew else nodes.column(ROW)
        flagged, flags = flag or (self.flag(), self.flags)
        if len(flags) > 1:
            items[FLAG] = flagged
        query = self._folded(self.select(items, where))
        build.sql.outputs[group] = Relation(build.stage(group, query), columns, numbered, flags)

    def bookkeeping(self) -> dict[str, exp.Expr]:
        return self.build.trial_item() | dict(zip([ROW], self.order(), strict=False))

    def _folded(self, query: exp.Select) -> exp.Select:
        """An output that only picks columns of the step's only stage takes that stage's place."""
        sql = self.build.sql
        has_others = sql.outputs or self.build.step.kind in ("split", "write")
        is_alone = len(sql.stages) == 1 and not has_others
        if (
            not is_alone
            or query.args.get("where")
            or sql.discards
            or sql.assignments
            or sql.draws
            or sql.aborts
        ):
            return query
        stage = sql.stages[0].query
        if not isinstance(stage, exp.Select) or stage.is_star:
            return query
        listed = {item.alias_or_name: item.unalias() for item in stage.expressions}
        picks = [(item.alias_or_name, item.unalias()) for item in query.expressions]
        if not all(isinstance(value, exp.Column) for _, value in picks):
            return query
        stage.set("expressions", [nodes.named(n, listed[value.name].copy()) for n, value in picks])
        sql.stages.clear()
        return stage

    def _report(self, reason: exp.Expr, where: exp.Expr) -> exp.Query:
        names = nodes.Names(RESERVED)
        inputs = {} if self.build.mode.reasons_only else self._inputs
        shown = {names.fresh(port): nodes.column(name) for port, name in inputs.items()}
        items = {**shown, **self.bookkeeping(), ERROR: reason}
        return nodes.select(items, nodes.table(self.name), where)

    def _unharmed(self) -> exp.Expr | None:
        return nodes.is_null(nodes.column(self._error)) if self._error else None

    def _leaf(self, node: Expr) -> exp.Expr:
        name = node.value or ""
        if node.op == "column":
            found = TRIAL if name == TRIAL else self.columns.get(name)
        else:
            found = self.known.get((node.op, name, node.args))
        if found is None:
            raise RefusedError(f"{name} has no value where a formula uses it")
        return nodes.column(found)


def evaluated(build: Build, ports: Iterable[Column]) -> list[Column]:
    """Those of these outputs that are live, or whose evaluation can show."""
    live = {port.name for port in build.live_outputs}
    linked = build.graph.links_from[build.step.name]

    def is_evaluated(port: Column) -> bool:
        if port.name not in live and not is_observable(build.graph, build.step, port):
            return False
        if port.name in linked or port.name in live:
            return True
        return not build.assumes(Assumption.UNLINKED_OUTPUT_IS_SKIPPED)

    return [port for port in ports if is_evaluated(port)]
