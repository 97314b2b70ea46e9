"""Digests that agree only when steps, or whole graphs, mean the same.

Names, spacing, letter case, comments and descriptions make no difference. Types, precision,
defaults, overrides, options and the bindings of parameters do.
"""

from functools import cached_property

from msgspec import Struct

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import TABLE
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.places import open_parameters
from etlmgmt_spark.model.schemata import passed_input
from etlmgmt_spark.model.shape import Shape, Shapes, Surroundings, digest_of
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.workflow import Parameter, Workflow


class Correspondence(Struct, frozen=True):
    """The names in one step, and what an equal step calls them."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    groups: dict[str, str]


def correspondence(shape: Shape, equal: Shape) -> Correspondence:
    if shape.digest != equal.digest:
        raise ValueError("only the columns of equal steps correspond")
    return Correspondence(
        dict(zip(shape.inputs, equal.inputs, strict=True)),
        dict(zip(shape.outputs, equal.outputs, strict=True)),
        dict(zip(shape.groups, equal.groups, strict=True)),
    )


def binding(parameter: Parameter) -> tuple[object, ...]:
    """Equal for two parameters that a run gives the same value."""
    kind = parameter.type, parameter.is_expression
    if parameter.value is not None:
        return *kind, "value", parameter.value
    # `$$name` is one in any letter case, and `${name}` is not.
    name = parameter.name if parameter.name.startswith("${") else parameter.name.upper()
    return *kind, parameter.bound_to or name, parameter.default


def _parameters_in(step: Step) -> set[str]:
    """All that its shape may ask for, in upper case."""
    names = [*step.values("parameter"), *(n for sql in step.statements for n in sql.parameters)]
    names += (name for table in step.tables for name in open_parameters(table.dataset))
    return set(map(str.upper, names))


class Fingerprints:
    """The fingerprints of one workflow, each computed when it is first asked for.

    `earlier` are those of another version. Steps that both share are not described again.
    """

    def __init__(self, graph: Graph, earlier: "Fingerprints | None" = None) -> None:
        self._graph = graph
        self._shapes: dict[str, Shapes] = {}
        self._outputs: dict[str, dict[str, object]] = {}
        self._parameters = {p.name.upper(): binding(p) for p in graph.workflow.parameters}
        known = earlier._earlier | earlier._shapes if earlier else {}
        self._earlier: dict[str, Shapes] = {
            n: s for n, s in known.items() if graph.steps.get(n) == s.step
        }

    def under(self, graph: Graph) -> "Fingerprints":
        """Those of a graph that differs at most in where its parameters get their values."""
        used = {
            name for step in graph.steps for name in self._described(step).surroundings.parameters
        }
        other = Fingerprints(graph, self)
        return self if all(other._parameters[n] == self._parameters[n] for n in used) else other

    def step(self, name: str) -> Shape:
        """The whole step. A lookup includes its table, and a call the step that it calls."""
        return self._described(name).whole

    def logic(self, name: str) -> Shape:
        """The step without the columns that it only hands on, or that a read only selects."""
        return self._described(name).logic

    def cone(self, name: str) -> str:
        """The logic of a step and of everything above it: equal cones give equal rows."""
        return self._cones[0][name]

    def port(self, step: str, column: str) -> str:
        """The cone above an output: equal ports give equal values in equal rows."""
        return self._cones[1][step, column]

    @cached_property
    def form(self) -> str:
        """The whole graph."""
        graph, ports = self._graph, self._cones[1]
        return digest_of(
            sorted(
                digest_of(
                    self.cone(name),
                    self.step(name).digest,
                    sorted(ports[x.from_step, x.from_column] for x in into.values()),
                    sum(map(len, graph.links_from[name].values())),
                    *self._named_by(name),
                )
                for name, into in graph.links_into.items()
            )
        )

    @cached_property
    def selected(self) -> list[str]:
        """The types that the reads expect of their tables' columns."""
        return sorted(
            digest_of(self.cone(step.name), field.name.upper(), field.type)
            for step in self._graph.workflow.steps
            if step.kind == "read" and (copied := {column.copies for column in step.columns})
            for table in step.tables
            for field in table.fields
            if field.name in copied
        )

    def _named_by(self, name: str) -> list[str]:
        """Two flows may give one name to different steps."""
        steps = self._graph.steps
        named = (other for key, other in steps[name].operation.options if key == ops.NAMES_STEP)
        return [self.cone(other) for other in named if other in steps]

    def _described(self, name: str) -> Shapes:
        if name not in self._shapes:
            known, surroundings = self._earlier.get(name), self._surroundings(name)
            if known is None or known.surroundings != surroundings:
                known = Shapes(self._graph.steps[name], surroundings)
            self._shapes[name] = known
        return self._shapes[name]

    def _surroundings(self, name: str) -> Surroundings:
        graph, step = self._graph, self._graph.steps[name]
        used = self._parameters.keys() & _parameters_in(step) if self._parameters else ()
        parameters = {name: self._parameters[name] for name in used}
        callees = {c: self.logic(c).digest for c in step.values("call") if c in graph.steps}
        links = graph.links_into[name].items() if step.kind == "lookup" else ()
        table_columns = {
            column: (self.logic(x.from_step).digest, self._identities(x.from_step)[x.from_column])
            for column, x in links
            if graph.inputs[name][column].group == TABLE and graph.steps[x.from_step].kind == "read"
        }
        return Surroundings(parameters, callees, table_columns)

    @cached_property
    def _cones(self) -> tuple[dict[str, str], dict[tuple[str, str], str]]:
        graph = self._graph
        cones: dict[str, str] = {}
        ports: dict[tuple[str, str], str] = {}
        for name in graph.order:
            links, inputs, logic = graph.links_into[name], graph.inputs[name], self.logic(name)
            feeds = {column: ports[x.from_step, x.from_column] for column, x in links.items()}
            entries = {
                (inputs[column].group, x.from_step, graph.outputs[x.from_step][x.from_column].group)
                for column, x in links.items()
            }
            providers = {
                (self._group(name, group), cones[provider], self._route(provider, route))
                for group, provider, route in entries
            }
            used = [feeds.get(column) for column in logic.inputs]
            cone = cones[name] = digest_of(logic.digest, used, sorted(providers))
            step, identity = graph.steps[name], self._identities(name)
            for output in step.outputs:
                source = inputs.get(passed_input(step, output))
                default = source and source.if_null and source.if_null.tree
                passed = source and (feeds.get(source.name), source.type, default)
                ports[name, output.name] = digest_of(cone, passed, identity[output.name])
        return cones, ports

    def _identities(self, name: str) -> dict[str, object]:
        """What tells each output from the step's others, apart from the input that it hands on."""
        if name not in self._outputs:
            step = self._graph.steps[name]
            groups = {g: self._group(name, g) for g in {output.group for output in step.outputs}}
            is_read = step.kind == "read"
            found: dict[str, object] = {
                c.name: (
                    c.type,
                    groups[c.group],
                    is_read and (c.copies or c.name).upper(),
                    c.if_null and c.if_null.tree,
                )
                for c in step.outputs
            }
            self._outputs[name] = found | {c: n for n, c in enumerate(self.logic(name).outputs)}
        return self._outputs[name]

    def _route(self, step: str, group: str) -> str:
        match self._graph.steps[step].operation:
            case ops.Split() | ops.Opaque() | ops.Read(separate=True):
                return self._group(step, group)
        return ""

    def _group(self, step: str, group: str) -> str:
        groups = self.logic(step).groups
        return str(groups.index(group)) if group in groups else group


def canonical_form(workflow: Workflow) -> str:
    """Equal for workflows that differ only in their names and the order of their parts."""
    return Fingerprints(Graph(workflow)).form
