"""The steps and links of a job."""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.formats.java.problems import java_problems
from etlmgmt_spark.formats.talend import definitions
from etlmgmt_spark.formats.talend.contexts import Context
from etlmgmt_spark.formats.talend.job import (
    TOOL,
    WIRE,
    Connection,
    Job,
    Node,
    NotUnderstoodError,
)
from etlmgmt_spark.formats.talend.steps import bulk, components, databases, elt, files, mapper
from etlmgmt_spark.formats.talend.steps.compliance import compliance_check
from etlmgmt_spark.formats.talend.steps.components import only, passed, schema_of
from etlmgmt_spark.formats.talend.steps.mapper import Rows
from etlmgmt_spark.formats.talend.steps.opaque.step import opaque
from etlmgmt_spark.formats.talend.steps.sequences import with_sequence_steps
from etlmgmt_spark.formats.talend.steps.step_builder import Row, Shared, StepBuilder
from etlmgmt_spark.formats.talend.subjobs import Subjobs, is_housekeeping
from etlmgmt_spark.formats.talend.unmodelled import unmodelled
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.run_settings import NATIVE
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.workflow import Link, Problem, Workflow

# The step that stands for conditions between subjobs, or for a context that changes,
# in a job that has no other opaque step.
TRIGGERS = "triggers"
VARIABLES = "variables"

_COMPONENTS = {**components.COMPONENTS, "tSchemaComplianceCheck": compliance_check}
_WITHOUT_OPTIONS = {"tMap", "tJoin", *_COMPONENTS} - {*components.WITH_OPTIONS}
_REASONS = {
    "tRunJob": "it runs another job",
}


class Flow:
    """In a job that `is_plain`, a hash is only a way to draw a link."""

    def __init__(
        self,
        job: Job,
        subjobs: Subjobs,
        context: Context,
        name: str,
        shared: Shared,
        is_plain: bool,
    ) -> None:
        self._job, self._subjobs, self._context = job, subjobs, context
        self._name, self._shared, self._is_plain = name, shared, is_plain
        self._rows: dict[Connection, Row] = {}
        self._hashes: dict[str, list[Row]] = {}
        self._unordered: set[str] = set()
        self.steps: list[Step] = []
        self.links: list[Link] = []
        self.problems: list[Problem] = []
        self.drawn: dict[str, str] = {}  # the first step of each component
        self.places: dict[str, int] = {}
        self.in_java: set[str] = set()  # the variables that only text names
        for node in self._in_order():
            if not is_housekeeping(job, node):
                self._draw(node)
        self._number_loads()
        if is_plain and any("impure" in step.ops for step in self.steps):
            self._draw_sequences()
        self.problems += (problem for step in self.steps for problem in _problems(step))
        reason = _beyond_steps(job, subjobs)
        if reason and not any(step.kind == "opaque" for step in self.steps):
            self.steps.append(Step(TRIGGERS, ops.Opaque(reason), native_type=TRIGGERS))

    def _in_order(self) -> Iterator[Node]:
        job = self._job
        for link in job.connections:
            if lost := [name for name in (link.source, link.target) if name not in job.nodes]:
                message = f"{link.label} names {lost[0]}, which the job lacks"
                self.problems.append(Problem("broken-link", message))
        for members in self._subjobs.members.values():
            if len(members) == 1:
                yield from members
                continue
            providers = {n.name: [c.source for c in job.rows_into[n.name]] for n in members}
            try:
                names = list(TopologicalSorter(providers).static_order())
            except CycleError as error:
                raise EtlmgmtError(
                    f"its rows flow in a circle, through {error.args[1][0]}"
                ) from None
            yield from (job.nodes[name] for name in names if name in providers)

    def _draw(self, node: Node) -> None:
        job = self._job
        inputs = {link: self._rows[link] for link in job.rows_into[node.name] if link in self._rows}
        outputs = job.rows_from[node.name]
        drawing = StepBuilder(job, node, self._context, self._is_plain, self._shared)
        try:
            rows = self._understood(drawing, inputs, outputs)
        except NotUnderstoodError as error:
            drawing = StepBuilder(job, node, self._context, self._is_plain, self._shared)
            rows = opaque(drawing, inputs, outputs, str(error), self._name)
        self._rows.update(rows)
        drawing.steps[:1] = (self._with_variables(step, node) for step in drawing.steps[:1])
        self.steps += drawing.steps
        self.links += drawing.links
        if drawing.steps:
            self.drawn[node.name] = drawing.steps[0].name
        for step in (step for step in drawing.steps if step.kind in ("project", "filter")):
            if all(x.from_step in self._unordered for x in drawing.links if x.to_step == step.name):
                self._unordered.add(step.name)
        self.places |= {step.name: self._subjobs.place(node.name) for step in drawing.steps}

    def _with_variables(self, step: Step, node: Node) -> Step:
        """Java that is kept as text spells them in a way that nothing else would find."""
        own = step.operation
        texts = [value for table in step.tables for _, value in table.layout]
        texts += (value for name, value in own.options if name.startswith(NATIVE))
        if step.kind == "opaque":
            stated = node.meaningful
            texts += (v for n, v in stated if n != "PASS" and not node.settings.is_switched_off(n))
            texts += (str(v) for e in node.element.iterfind("nodeData//*") for v in e.values())
        if not (names := definitions.variables_in(texts, self._context.parameters)):
            return step
        self.in_java.update(names)
        options = (*own.options, (VARIABLES, " ".join(names)))
        return replace(step, operation=replace(own, options=options))

    def _understood(
        self, drawing: StepBuilder, inputs: Rows, outputs: Sequence[Connection]
    ) -> Rows:
        node, kind = drawing.node, drawing.node.component
        if not inputs and not outputs:
            raise NotUnderstoodError(_REASONS.get(kind, "it carries no rows"))
        if elt.is_elt(node):
            return elt.draw(drawing, inputs, outputs)
        if kind == WIRE:
            return dict.fromkeys(outputs, only(inputs))
        if not all(inputs.values()) or _is_dynamic(node):
            raise NotUnderstoodError("its columns are not known before it runs")
        if kind in _WITHOUT_OPTIONS:
            for name, _ in unmodelled(node.settings):
                raise NotUnderstoodError(f"its setting {name} is not modelled")
        if kind in ("tMap", "tJoin"):
            draw = mapper.mapper if kind == "tMap" else mapper.join
            return draw(drawing, inputs, outputs, self._unordered)
        if kind in _COMPONENTS:
            return _COMPONENTS[kind](drawing, inputs, outputs)
        if any(link.connector == "REJECT" for link in outputs):
            raise NotUnderstoodError("it hands on the rows that it rejects")
        if kind == files.ITERATOR and inputs:
            files.iterate(drawing, next(iter(inputs)).label, only(inputs), self._name)
            return dict.fromkeys(outputs, only(inputs))
        if inputs:
            self._write(drawing, only(inputs))
            return dict.fromkeys(outputs, only(inputs))
        return passed(drawing, components.trimmed(drawing, self._read(drawing)), outputs)

    def _read(self, drawing: StepBuilder) -> Row:
        node, schema = drawing.node, schema_of(drawing)
        if not schema:
            raise NotUnderstoodError("it has no columns")
        if node.component == "tHashInput" and self._is_plain:
            rows = self._hashes.get(files.hash_of(self._job, node), [])
            if len(rows) == 1 and [p.type for p in rows[0].values()] == [e.type for e in schema]:
                return dict(zip((entry.name for entry in schema), rows[0].values(), strict=True))
            return drawing.gather("", rows, {entry.name: entry for entry in schema})
        if files.is_reader(node):
            return files.read(drawing, schema, self._name)
        if not (databases.is_database(node) and node.component.endswith("Input")):
            raise NotUnderstoodError(_not_modelled(node))
        row = databases.read(drawing, schema)
        if not any(sql.is_ordered for sql in drawing.steps[0].statements):
            self._unordered.add(drawing.steps[0].name)
        return row

    def _write(self, drawing: StepBuilder, row: Row) -> None:
        node, schema = drawing.node, schema_of(drawing)
        if node.component == "tHashOutput" and self._is_plain:
            own = components.as_declared(row, schema)
            self._hashes.setdefault(files.hash_of(self._job, node), []).append(own)
        elif not any(entry.name in row for entry in schema):
            raise NotUnderstoodError(_not_modelled(node))
        elif files.is_writer(node):
            files.write(drawing, schema, row, self._name)
        elif databases.is_database(node) and node.component.endswith("Output"):
            databases.write(drawing, schema, row)
        elif databases.is_database(node) and node.component.endswith(bulk.BOTH):
            bulk.write(drawing, schema, row)
        else:
            raise NotUnderstoodError(_not_modelled(node))

    def _draw_sequences(self) -> None:
        found = with_sequence_steps(
            Workflow(TOOL, "", "", "", tuple(self.steps), tuple(self.links))
        )
        self.steps, self.links = list(found.steps), list(found.links)

    def _number_loads(self) -> None:
        places = sorted({self.places[step.name] for step in self.steps if step.kind == "write"})
        ranks = {place: rank for rank, place in enumerate(places, 1)}
        for at, step in enumerate(self.steps):
            if isinstance(write := step.operation, ops.Write):
                ordered = replace(write, load_order=ranks[self.places[step.name]])
                self.steps[at] = replace(step, operation=ordered)


def _beyond_steps(job: Job, subjobs: Subjobs) -> str:
    if subjobs.conditions:
        return "some of the job's subjobs run on a condition, or many times"
    sets_context = any(node.component == "tContextLoad" for node in job.nodes.values())
    return "the job sets its context from rows while it runs" * sets_context


def _is_dynamic(node: Node) -> bool:
    may_be = not node.text or b"id_Dynamic" in node.text
    return may_be and node.element.find("metadata/column[@type='id_Dynamic']") is not None


def _not_modelled(node: Node) -> str:
    return _REASONS.get(node.component, f"{node.component} is not modelled")


def _problems(step: Step) -> Iterator[Problem]:
    if isinstance(step.operation, ops.Opaque) and step.columns:
        yield Problem("opaque-step", step.operation.reason, step.name)
    if not step.native_type.startswith("t") and not step.origin:
        yield Problem(
            "missing-definition", f"no export holds the joblet {step.native_type}", step.name
        )
    for sql in step.statements:
        if sql.error:
            yield Problem("unparsed-sql", sql.error, step.name)
    yield from java_problems(step)
