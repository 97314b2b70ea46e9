"""Taking links and steps out, without a change to what the others do."""

from collections.abc import Collection, Iterable
from operator import attrgetter

from msgspec.structs import replace
from sqlglot import exp

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import TABLE, Column
from etlmgmt_spark.model.edit import Draft
from etlmgmt_spark.model.schemata import passed_input
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.types import DataType
from etlmgmt_spark.model.workflow import Link
from etlmgmt_spark.rewrite.core.pruning import Links, counts_its_links
from etlmgmt_spark.rewrite.core.view import may_fail
from etlmgmt_spark.rewrite.optimize.read_sql import is_plain, plain_query
from etlmgmt_spark.rewrite.optimize.view import OptimizeView


class SpareLinks(Links):
    """Rows need only one link from their stream, and one from each step that can reject them."""

    def __init__(self, view: OptimizeView, draft: Draft, name: str) -> None:
        super().__init__(view, draft, name)
        self._own = view

    def release(self, columns: Collection[Column]) -> bool:
        view, inputs = self._own, self._own.graph.inputs[self._name]
        links = [self._into[column.name] for column in columns if column.name in self._into]
        if any(view.input_may_fail(self._name, column) for column in columns):
            return False
        if any(column.name.upper() in view.around.members for column in columns):
            return False
        for link in links:
            group = inputs[link.to_column].group
            others = (x for c, x in self._into.items() if inputs[c].group == group and x != link)
            if not (self.is_idle(link) and self._stand_for(others, link)):
                return False
        self._into = {name: link for name, link in self._into.items() if link not in links}
        return True

    def _stand_for(self, others: Iterable[Link], link: Link) -> bool:
        view = self._own
        steps = {x.from_step for x in others if view.steps[x.from_step].kind != "sequence"}
        if link.from_step not in steps and view.barrier(link.from_step):
            return False  # with no reader left, it might not run
        needed = view.rejecters(link.from_step)
        return bool(steps) and needed <= frozenset().union(*map(view.rejecters, steps))

    def is_idle(self, link: Link) -> bool:
        view, name = self._own, link.from_step
        output = view.graph.outputs[name][link.from_column]
        match view.steps[name].operation:
            case ops.Lookup() if output.group == TABLE:
                return _chooses_no_match(view, name, output)
            case ops.Read(query=query) if query:
                return is_spare_item(view, name, output)
            case ops.Read(order=order) if output.name in order:
                return False
            case ops.Read(tables=tables) if output.type.kind != "string":
                # Whether a number that is none rejects its line may depend on being linked.
                return all(t.dataset.kind == "table" for t in tables) and super().is_idle(link)
        return super().is_idle(link)

    def is_as_stored(self, stored: DataType, port: DataType) -> bool:
        """PowerCenter gives each date a port with more digits than its column."""
        return port.holds(stored)


def _chooses_no_match(view: OptimizeView, name: str, output: Column) -> bool:
    """First and last go by the columns in use, so only the last of those decides nothing else."""
    lookup, linked = view.steps[name].operation, view.graph.links_from[name]
    assert isinstance(lookup, ops.Lookup)
    used = [c for c in view.steps[name].outputs if c.group == TABLE and c.name in linked]
    source = view.graph.inputs[name].get(passed_input(view.steps[name], output))
    if view.traits(name).holds_state or not source or view.input_may_fail(name, source):
        return False
    return lookup.pick not in ("first", "last") or lookup.in_order or output == used[-1]


def is_spare_item(view: OptimizeView, name: str, port: Column) -> bool:
    """Whether the item of a query that fills this port could go, if nothing used the port."""
    read = view.steps[name].operation
    assert isinstance(read, ops.Read)
    query = plain_query(read.query) if read.query and is_plain(read) else None
    if not (query and read.query and view.is_editable(name)) or name in view.graph.table_steps:
        return False
    names = set(map(attrgetter("name"), read.query.outputs))
    if not len(query.tree.selects) == len(read.query_columns) == len(names):
        return False
    if port.name not in read.query_columns or port.name.upper() in view.around.members:
        return False
    place = read.query_columns.index(port.name)
    item, order = query.tree.selects[place], query.tree.args.get("order")
    goes_by_places = order and any(term.this.is_int for term in order.expressions)
    rest = query.parts.string[query.parts.end("items") :].upper()
    if goes_by_places or not query.column(place) or (item.alias and item.alias.upper() in rest):
        return False
    # A bare name in ORDER BY means the item. Without that, it may fit a column of each table.
    bare = (
        (own.name.upper() for own in order.find_all(exp.Column) if not own.table) if order else ()
    )
    if query.tree.args.get("joins") and item.output_name.upper() in bare:
        return False
    sources = {source.name for source in read.query.outputs[place].sources}
    stored = [f.type for source in sources for _, f in view.steps[name].fields.get(source, ())]
    is_safe = bool(stored) and not any(may_fail(own, port.type) for own in stored)
    return is_safe or port.type.kind in ("string", "unknown")


def _handed_on(view: OptimizeView, name: str) -> list[tuple[str, Column]]:
    step = view.steps[name]
    return [
        (passed_input(step, c), c) for c in step.outputs if c.name in view.graph.links_from[name]
    ]


def hands_on_unchanged(view: OptimizeView, name: str) -> bool:
    """Whether each linked output has the very value that an input is given."""
    inputs = view.graph.inputs[name]
    return all(
        (port := inputs.get(source))
        and port.type == own.type
        and view.arrives_unchanged(name, port)
        for source, own in _handed_on(view, name)
    )


def can_bypass(view: OptimizeView, name: str) -> bool:
    """Whether its readers may take what it hands on from its providers.

    Not if a link would be lost by which a provider does its work, or by which it rejects rows.
    """
    links, handed = SpareLinks(view, Draft(view.workflow), name), dict(_handed_on(view, name))
    own = (c for c in view.steps[name].inputs if c.group != TABLE and view.provider(name, c.name))
    lost = (column for column in own if column.name not in handed)
    return (
        hands_on_unchanged(view, name)
        and all(stays_filled(view, name, column) and links.release([column]) for column in lost)
        and _keeps_rejections(view, name)
    )


def stays_filled(view: OptimizeView, name: str, column: Column) -> bool:
    """Where a query fills the linked ports, each stays linked until its item has gone."""
    step, _ = view.provider(name, column.name) or ("", "")
    return not (counts_its_links(view.steps[step]) and view.tool.reads_by_links)


def _keeps_rejections(view: OptimizeView, name: str) -> bool:
    """Each reader has to stay behind all the steps whose rejected rows it does not get today."""
    step, outputs = view.steps[name], view.graph.outputs[name]
    for reader in view.consumers(name):
        links = [x for x in view.graph.links_into[reader].values() if x.from_step == name]
        ports = (view.provider(name, passed_input(step, outputs[x.from_column])) for x in links)
        behind = frozenset().union(*(view.rejecters(port[0]) for port in ports if port))
        if not view.rejecters_above(name) <= behind:
            return False
    return True


def dissolve(view: OptimizeView, name: str, draft: Draft) -> None:
    """Remove a step. Where its ports or its links count, an expression with them stays."""
    if can_bypass(view, name):
        draft.bypass(name)
    else:
        as_expression(name, draft)


def as_expression(name: str, draft: Draft) -> None:
    """Leave of a filter or a lookup nothing but the ports that its rows pass."""
    step = draft.steps[name]
    own = {column.name for column in step.inputs if column.group != TABLE}
    columns = (replace(c, group="") for c in step.columns if (c.copies or c.name) in own)
    draft.put(Step(name, ops.Project(), tuple(columns), description=step.description))
