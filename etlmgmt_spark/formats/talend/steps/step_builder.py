"""StepBuilder steps along rows, each of which takes all the columns that arrive."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from etlmgmt_spark.formats.java.lower import lower, lower_test
from etlmgmt_spark.formats.java.scope import Scope
from etlmgmt_spark.formats.talend.contexts import JOB_NAME, Context, Names
from etlmgmt_spark.formats.talend.job import STEP, Job, Node, NotUnderstoodError
from etlmgmt_spark.formats.talend.routines import ROUTINES
from etlmgmt_spark.formats.talend.schema import Entry
from etlmgmt_spark.formats.talend.steps.never_null import sure_outputs
from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import Column
from etlmgmt_spark.model.expression import Expr, Formula, column, literal
from etlmgmt_spark.model.step import Origin, Step
from etlmgmt_spark.model.types import BOOLEAN, STRING, DataType
from etlmgmt_spark.model.workflow import Link
from etlmgmt_spark.shaping.nulls import is_sure
from etlmgmt_spark.shaping.rows import columns_of, gathered, links_to, port_names, split_outputs
from etlmgmt_spark.shaping.trees import are_opposite, is_null_literal


class Port(NamedTuple):
    step: str
    port: str
    type: DataType
    is_sure: bool = False
    is_primitive: bool = False


# The columns that arrive, by their names in Java: `amount`, or in an expression `row1.amount`.
Row = dict[str, Port]


# The shared connections that the calling job has opened, by their names, each with its context.
Shared = Mapping[str, tuple[Node, Context]]


class Wanted(NamedTuple):
    """A column to compute: from Java, or as the copy of a column of the row."""

    name: str
    type: DataType
    java: str
    is_primitive: bool = False


def qualified(label: str, row: Row) -> Row:
    return {f"{label}.{name}": port for name, port in row.items()}


def default_of(data_type: DataType) -> Expr:
    """What a primitive holds until it is set."""
    zero = {"boolean": "false", "double": "0.0"}.get(data_type.kind, "0")
    return literal(zero, data_type)


class StepBuilder:
    """The steps of one component. They count only if all of it is understood."""

    def __init__(
        self, job: Job, node: Node, context: Context, is_plain: bool, shared: Shared
    ) -> None:
        self.job, self.node, self.context, self.is_plain = job, node, context, is_plain
        self.shared = shared
        self.settings = node.settings
        self.steps: list[Step] = []
        self.links: list[Link] = []

    def add(
        self, part: str, operation: ops.Operation, columns: Iterable[Column], feeds: Row
    ) -> Row:
        """The first step has the component's name and definition. Returns the outputs."""
        node = self.node
        name = (not node.joblet and node.settings[STEP]) or node.name
        step = Step(f"{name}.{part}", operation, tuple(columns), node.component)
        while any(step.name == other.name for other in self.steps):
            step = replace(step, name=f"{step.name}_")
        if not self.steps:
            own = {
                "description": self.settings["COMMENT"],
                "native": (node.text or xml(node.element),),
            }
            step = replace(step, name=name, **own)
        if node.joblet:
            step = replace(step, origin=Origin("component", node.joblet, name.partition("/")[0]))
        self.steps.append(step)
        self.links += links_to(step.name, feeds.items())
        sure = sure_outputs(step, {own for own, port in feeds.items() if port.is_sure})
        return {c.name: Port(step.name, c.name, c.type, c.name in sure) for c in step.outputs}

    def scope(self, row: Row, names: Mapping[str, str]) -> Scope:
        columns = {key: column(names[key], port.type) for key, port in row.items()}
        return Scope(
            Names({JOB_NAME: literal(self.context.job, STRING)} | columns, self.context.parameters),
            frozenset([columns[key] for key, port in row.items() if port.is_sure]),
            functions=ROUTINES,
            primitives={key for key, port in row.items() if port.is_primitive},
        )

    def condition(self, row: Row, java: str) -> Formula:
        return Formula(lower_test(java, self.scope(row, port_names(row))), java)

    def are_opposite(self, row: Row, first: str, second: str) -> bool:
        scope = self.scope(row, port_names(row))
        a, b = (lower(java, scope, BOOLEAN) for java in (first, second))
        return not a.values("impure") and is_sure(a, scope.sure) and are_opposite(a, b)

    def through(self, part: str, operation: ops.Operation, row: Row) -> Row:
        names = port_names(row)
        feeds = fed(row, names)
        outputs = self.add(part, operation, columns_of(feeds.items(), "through"), feeds)
        return handed_on(row, names, outputs)

    def split(self, part: str, row: Row, routes: Sequence[ops.Route]) -> list[Row]:
        """The rows of each route. A single one is a filter."""
        if len(routes) == 1 and routes[0].condition:
            return [self.through(part, ops.Filter(routes[0].condition), row)]
        feeds = fed(row, port_names(row))
        each = split_outputs(feeds.items(), (r.group for r in routes), lambda c, n: f"{c}__{n - 1}")
        columns = chain(columns_of(feeds.items(), "in"), *each)
        outputs = self.add(part, ops.Split(tuple(routes)), columns, feeds)
        names = ({key: c.name for key, c in zip(row, own, strict=True)} for own in each)
        return [handed_on(row, own, outputs) for own in names]

    def gather(self, part: str, rows: Sequence[Row], shape: Mapping[str, Port | Entry]) -> Row:
        """Columns go by their place, and those beyond the shape's are left behind."""
        inputs = [list(row.values())[: len(shape)] for row in rows]
        if any([p.type for p in ports] != [c.type for c in shape.values()] for ports in inputs):
            raise NotUnderstoodError("its inputs differ in their schemas")
        columns, feeds = gathered(shape.items(), inputs, "{}__{}".format)
        return self.add(part, ops.Gather(), columns, dict(feeds))

    def project(
        self, part: str, row: Row, wanted: Sequence[Wanted], variables: Sequence[Wanted] = ()
    ) -> Row:
        """The wanted columns, by their names. Variables are named `Var.<name>`."""
        names = port_names([*row, *(f"Var.{variable.name}" for variable in variables)])
        known, locals_ = dict(row), []
        for variable in variables:
            scope, key = self.scope(known, names), f"Var.{variable.name}"
            formula = _formula(variable, scope)
            locals_.append(Column(names[key], variable.type, "local", formula=formula))
            is_there = is_sure(formula.tree, scope.sure)
            known[key] = Port("", "", variable.type, is_there, variable.is_primitive)
        scope, own = self.scope(known, names), port_names(each.name for each in wanted)
        outputs = []
        for each in wanted:
            name, source = own[each.name], each.java.strip()
            if not is_copy(each, row):
                outputs.append(Column(name, each.type, "out", formula=_formula(each, scope)))
            elif names[source] == name:
                outputs.append(Column(name, each.type, "through"))
            else:
                outputs.append(Column(name, each.type, "out", copies=names[source]))
        passed = {c.name for c in outputs if c.role == "through"}
        inputs = [Column(names[k], p.type, "in") for k, p in row.items() if names[k] not in passed]
        ports = self.add(part, ops.Project(), (*inputs, *locals_, *outputs), fed(row, names))
        return {w.name: ports[own[w.name]]._replace(is_primitive=w.is_primitive) for w in wanted}


def kept(row: Row) -> list[Wanted]:
    return [Wanted(key, port.type, key, port.is_primitive) for key, port in row.items()]


def is_copy(wanted: Wanted, row: Row) -> bool:
    port = row.get(wanted.java.strip())
    may_throw = port and wanted.is_primitive and not (port.is_sure or port.is_primitive)
    return port is not None and port.type == wanted.type and not may_throw


def fed(row: Row, names: Mapping[str, str]) -> Row:
    return {names[key]: port for key, port in row.items()}


def handed_on(row: Row, names: Mapping[str, str], outputs: Row) -> Row:
    return {
        key: outputs[names[key]]._replace(is_primitive=True)
        if p.is_primitive
        else outputs[names[key]]
        for key, p in row.items()
    }


def _formula(wanted: Wanted, scope: Scope) -> Formula:
    tree = lower(wanted.java, scope, wanted.type)
    if "unknown" not in (tree.type.kind, wanted.type.kind) and not tree.type.is_like(wanted.type):
        raise NotUnderstoodError(f"{wanted.name} is {wanted.type}, and gets {tree.type}")
    if wanted.is_primitive and is_null_literal(tree):
        return Formula(default_of(wanted.type))
    is_unboxed = wanted.is_primitive and tree.op not in ("unknown", "impure")
    return Formula(scope.required(tree) if is_unboxed else tree, wanted.java)
