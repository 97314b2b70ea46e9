"""The paper's Π, which tags rows with where they came from, and Δ, which parts them again."""

from collections.abc import Mapping, Sequence
from functools import reduce

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import Column
from etlmgmt_spark.model.edit import Draft, column_names, fresh_name, take_name
from etlmgmt_spark.model.expression import Expr, Formula, column, literal, predicate
from etlmgmt_spark.model.graph import Port
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.types import INTEGER, DataType

TAG = "PROVENANCE"


def add_tag(
    draft: Draft, name: str, number: int, ports: Mapping[Port, DataType]
) -> tuple[dict[Port, Port], Port]:
    """Pass these outputs through a new Π. Returns where each of them leaves it, and the tag."""
    names = column_names([port[1] for port in ports])
    tag = fresh_name(TAG, {name.upper() for name in names})
    columns = [Column(n, t, "through") for n, t in zip(names, ports.values(), strict=True)]
    columns.append(Column(tag, INTEGER, "out", formula=Formula(literal(str(number), INTEGER))))
    description = "Tags each row with the branch that it came from."
    step = draft.add(Step(name, ops.Project(), tuple(columns), description=description))
    for port, own in zip(ports, names, strict=True):
        draft.link(port, (step, own))
    return {port: (step, own) for port, own in zip(ports, names, strict=True)}, (step, tag)


def add_split(
    draft: Draft,
    shared: str,
    outputs: Mapping[Port, DataType],
    tags: Sequence[str],
    numbers: Sequence[int],
) -> dict[tuple[int, Port], Port]:
    """Part these outputs by a new Δ. Returns where each leaves it, for each number.

    The `tags` are outputs of the `shared` step, whose names stay.
    """
    taken = {name.upper() for step, name in outputs if step == shared}
    names = {port: port[1] if port[0] == shared else take_name(port[1], taken) for port in outputs}
    columns = [Column(name, outputs[port], "in") for port, name in names.items()]
    routes, leaving = [], {}
    for number in numbers:
        value = literal(str(number), INTEGER)
        tests = [predicate("eq", column(tag, INTEGER), value) for tag in tags]
        condition = reduce(lambda a, b: predicate("or", a, b), tests)
        routes.append(ops.Route(f"BRANCH{number}", Formula(condition)))
        for port, name in names.items():
            copy = leaving[number, port] = take_name(f"{name}{number}", taken)
            columns.append(Column(copy, outputs[port], "out", routes[-1].group, copies=name))
    description = "Sends each row back to the branch that it came from."
    operation = ops.Split(tuple(routes))
    name = f"SPLIT_{plain_name(shared)}"
    step = draft.add(Step(name, operation, tuple(columns), description=description))
    for port, name in names.items():
        draft.link(port, (step, name))
    return {key: (step, copy) for key, copy in leaving.items()}


def tag_of(step: Step) -> tuple[str, str] | None:
    """The column and the value that a Π adds."""
    computed = [(c.name, c.formula.tree) for c in step.columns if c.formula]
    match computed:
        case [(name, Expr(op="literal", value=str(value)))] if step.kind == "project":
            return name, value
    return None


def tested_tag(route: ops.Route) -> tuple[str, str] | None:
    """The column and the value that a route of a Δ asks for."""
    match route.condition and route.condition.tree:
        case Expr(
            op="eq", args=(Expr(op="column", value=str(name)), Expr(op="literal", value=str(value)))
        ):
            return name, value
    return None


def plain_name(step: str) -> str:
    """For use in a new step's name, which must not look like part of a component."""
    return step.replace("/", "_")
