"""A workflow with its tables and constants taken out, and the values that stood there.

Columns are known by their place in their step, so names make no difference.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from etlmgmt_spark.match.duplicates import around
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import Table
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.expression import Expr, Formula
from etlmgmt_spark.model.graph import Graph, once_for_each_graph
from etlmgmt_spark.model.logic import NOWHERE
from etlmgmt_spark.model.operations import Options
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.shape import digest_of
from etlmgmt_spark.model.sql import Sql
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.workflow import Parameter

TABLE = "table"
CONSTANT = "constant"
_SQL_TOKEN = re.compile(r"""'(?:[^']|'')*'|(?:"[^"]*"|[\w$#]+)(?:\.(?:"[^"]*"|[\w$#]+))*""")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_SQL_NAME = re.compile(r'"[^"]*"|[^.]+')


class Slot(NamedTuple):
    """`where` it stands in its step. A table's `place` tells it from others of its name."""

    kind: str
    where: str
    value: str
    place: str = ""


class StepTemplate(Struct, frozen=True, array_like=True, gc=False):
    name: str
    kind: str
    digest: str
    slots: list[Slot]


class Template(Struct, frozen=True, array_like=True):
    """Under equal digests, the steps correspond by position, and so do their slots.

    The last step stands for the workflow's parameters and settings.
    """

    digest: str
    steps: list[StepTemplate]


def template(
    graph: Graph, schedule: Schedule | None = None, drawn: Options = (), logic: Graph | None = None
) -> Template:
    """`graph` is as `schedule` binds it, and `drawn` are the settings that this replaced.

    `logic` has the same steps and links, and serves its copies too.
    """
    shared, linked = _linked_steps(logic or graph)
    steps = [_in_project(step, graph.workflow.project_id) for step in shared]
    steps.append(_parameters(graph, around(schedule), drawn))
    return Template(digest_of(graph.workflow.tool, [step.digest for step in steps], linked), steps)


def _in_project(step: StepTemplate, project: str) -> StepTemplate:
    slots = [
        s._replace(place=s.place.replace(NOWHERE, project)) if s.place else s for s in step.slots
    ]
    return replace(step, slots=slots)


@once_for_each_graph
def _linked_steps(graph: Graph) -> tuple[list[StepTemplate], list[tuple[int, int, str]]]:
    blanks = {name: _Blanking(step) for name, step in graph.steps.items()}
    wiring = defaultdict[tuple[str, str], list[tuple[int, int]]](list)
    for link in graph.workflow.links:
        ends = (
            blanks[link.from_step].outputs[link.from_column],
            blanks[link.to_step].inputs[link.to_column],
        )
        wiring[link.from_step, link.to_step].append(ends)
    edges = {pair: digest_of(sorted(ends)) for pair, ends in wiring.items()}
    for name, blank in blanks.items():
        edges |= {
            (callee, name): f"call {n}" for n, callee in enumerate(blank.calls) if callee in blanks
        }
    order = _order(graph.order, blanks, edges)
    places = {name: place for place, name in enumerate(order)}
    steps = [StepTemplate(n, graph.steps[n].kind, blanks[n].digest, blanks[n].slots) for n in order]
    return steps, sorted((places[a], places[b], label) for (a, b), label in edges.items())


def _order(
    names: tuple[str, ...], blanks: "dict[str, _Blanking]", edges: dict[tuple[str, str], str]
) -> list[str]:
    """By all that is above and below each step. Only steps that tie in both go by their names."""
    providers, consumers = defaultdict(list), defaultdict(list)
    for (start, end), label in edges.items():
        providers[end].append((start, label))
        consumers[start].append((end, label))
    above: dict[str, str] = {}
    below: dict[str, str] = {}
    for name in names:
        above[name] = digest_of(
            blanks[name].digest, sorted((above[p], x) for p, x in providers[name])
        )
    for name in reversed(names):
        below[name] = digest_of(above[name], sorted((below[c], x) for c, x in consumers[name]))
    depth: dict[str, int] = {}
    for name in names:
        depth[name] = 1 + max((depth[provider] for provider, _ in providers[name]), default=0)
    return sorted(names, key=lambda name: (depth[name], below[name], name))


def _parameters(graph: Graph, beside: Mapping[str, str], drawn: Options) -> StepTemplate:
    workflow = graph.workflow
    declared = sorted(workflow.parameters, key=lambda parameter: parameter.name.upper())
    slots = [Slot(CONSTANT, p.name, _value(p)) for p in declared]
    used = sorted({reference.to for reference in workflow.self_references})
    slots += (Slot(CONSTANT, f"its own {what}", workflow.own(what)) for what in used)
    slots += (Slot(CONSTANT, what, text) for what, text in beside.items())
    kinds = [
        (p.name.upper(), p.type, p.is_variable, p.keeps, p.is_expression, p.is_inherited)
        for p in declared
    ]
    digest = digest_of(kinds, used, sorted(workflow.settings), sorted(drawn), list(beside))
    return StepTemplate("parameters", "parameters", digest, slots)


def _value(parameter: Parameter) -> str:
    if parameter.value is not None:
        return parameter.value
    source = f"(from {parameter.bound_to})" * bool(parameter.bound_to)
    return " ".join(filter(None, (parameter.default, source)))


def _place(dataset: Dataset) -> str:
    reached = [f"{part} {text}" for part, text in dataset.address] or [f"in {NOWHERE}"]
    return ", ".join(filter(None, (*reached, dataset.spelling)))


class _Blanking:
    def __init__(self, step: Step) -> None:
        self._step = step
        self.slots: list[Slot] = []
        self.calls: list[str] = []
        self.inputs = {c.name: n for n, c in enumerate(step.columns) if c.role != "out"}
        self.outputs = {c.name: n for n, c in enumerate(step.columns) if c.role != "in"}
        self._groups = {g: n for n, g in enumerate(dict.fromkeys(c.group for c in step.columns))}
        is_read, groups, inputs = step.kind == "read", self._groups, self.inputs
        columns = [
            (
                c.type,
                c.role,
                groups[c.group],
                c.copies.upper() if is_read else inputs.get(c.copies),
                c.formula and self._formula(c.formula, c.name),
                c.if_null and self._formula(c.if_null, f"default of {c.name}"),
                c.on_error and self._formula(c.on_error, f"default of {c.name}"),
            )
            for c in step.columns
        ]
        # These steps find their columns by name.
        filled = [c.name.upper() for c in step.columns] if step.kind in ("write", "opaque") else []
        native_type = step.native_type if step.kind == "opaque" else ""
        operation = self._part(step.operation, "")
        self.digest = digest_of(step.kind, native_type, columns, filled, operation)

    def _part(self, part: object, where: str) -> object:
        match part:
            case None | bool() | ():
                return part
            case str():
                known = self.inputs.get(part), self.outputs.get(part), self._groups.get(part)
                return part if known == (None, None, None) or not part else known
            case int() if where == "load_order":
                return part
            case int():
                self.slots.append(Slot(CONSTANT, where, str(part)))
            case Formula():
                return self._formula(part, where)
            case Table():
                if not part.dataset.is_transient:
                    place = _place(part.dataset)
                    self.slots.append(Slot(TABLE, "", part.dataset.id, place))
                is_file = part.dataset.kind == "file"
                fields = is_file and [(f.type, f.layout) for f in part.fields]
                is_loaded = isinstance(self._step.operation, ops.Write)
                return is_file, part.layout, fields, is_loaded and sorted(map(str.upper, part.key))
            case Sql():
                own = tuple(table.dataset.name.upper() for table in self._step.tables)
                blank, slots = _sql(part.canonical or part.text, own, part.reads + part.writes)
                self.slots += [Slot(kind, where, value) for kind, value in slots]
                return blank
            case tuple():
                return part if where == "options" else [self._part(item, where) for item in part]
            case Struct():
                return [*map(self._part, astuple(part), part.__struct_fields__)]
        return None

    def _formula(self, formula: Formula, where: str) -> object:
        blank, columns, calls, constants = _tree(formula.tree)
        self.slots += [Slot(CONSTANT, where, value) for value in constants]
        self.calls += [name for name in calls if name not in self.calls]
        return blank, [*map(self.inputs.get, columns)], [*map(self.calls.index, calls)]


@lru_cache(maxsize=1 << 14)
def _tree(tree: Expr) -> tuple[str, list[str], list[str], list[str]]:
    """Sizes are left out of the types, as a longer constant makes longer results."""
    blind: list[object] = []
    found = defaultdict[str, list[str]](list)
    for node in tree.walk():
        role = _ROLES.get(node.op) if node.value is not None else None
        blind.append((node.op, node.type.kind, len(node.args), None if role else node.value))
        if role:
            found[role].append(node.value or "")
    return digest_of(blind), found["column"], found["call"], found[CONSTANT]


_ROLES = {"column": "column", "previous": "column", "call": "call", "literal": CONSTANT}


@lru_cache(maxsize=1 << 12)
def _sql(
    text: str, own: tuple[str, ...], named: tuple[str, ...]
) -> tuple[str, list[tuple[str, str]]]:
    """The step's `own` tables have their slots already."""
    names = {part for table in (*own, *named) for part in table.split(".")}
    slots = []

    def blank(found: re.Match[str]) -> str:
        token = found[0]
        if token[0] == "'" or _NUMBER.fullmatch(token):
            slots.append((CONSTANT, token[1:-1].replace("''", "'") if token[0] == "'" else token))
            return "?"
        parts = _SQL_NAME.findall(token)
        table = [*takewhile(lambda part: part.strip('"').upper() in names, parts)]
        if not table:
            return token
        name = ".".join(table).replace('"', "")
        mark = f"#{own.index(name.upper())}" if name.upper() in own else "#"
        if mark == "#":
            slots.append((TABLE, name))
        return ".".join([mark, *parts[len(table) :]])

    return _SQL_TOKEN.sub(blank, text), slots
