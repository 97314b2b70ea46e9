"""PowerCenter as a maker of templates.

Each session keeps its name and its place, and states its own tables, files and connections.
Constants become mapping parameters, with a section for each session in a parameter file.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.filling import expanded
from etlmgmt_spark.formats.powercenter.parameter_file import OWN_FILE
from etlmgmt_spark.formats.powercenter.sharing import moved
from etlmgmt_spark.formats.powercenter.templates.blanking import IN_SESSION, Opened
from etlmgmt_spark.formats.powercenter.templates.constants import statements_of, with_parameters
from etlmgmt_spark.formats.powercenter.templates.notes import about_reusable_tasks, about_values
from etlmgmt_spark.formats.powercenter.templates.obstacles import obstacles
from etlmgmt_spark.formats.powercenter.writer.elements import parse
from etlmgmt_spark.formats.powercenter.writer.tool import read, write
from etlmgmt_spark.formats.secrets.ledger import keeping_values
from etlmgmt_spark.formats.templating.blanks import Blank, Parameters, Slot, stated_in
from etlmgmt_spark.formats.templating.drafts import Draft, Run
from etlmgmt_spark.formats.writing.renaming import rename
from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import Table
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.delivery import Delivery
from etlmgmt_spark.model.edit import map_datasets, map_formulas
from etlmgmt_spark.model.expression import Expr, literal
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.model.schedule import Override, Schedule, bind
from etlmgmt_spark.model.shape import digest_of
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.types import DataType
from etlmgmt_spark.model.workflow import Parameter, Workflow, qualified_id

_BY_PORTS = re.compile(rb"<(?:HASHKEY|KEYRANGE) ")
_PREFIX = "$$TPL_"
# A longer value would be cut short, and a later copy may well have one.
_TEXT_SIZE = 255


def blanks(repository: Repository, copies: Sequence[Workflow]) -> Iterator[Blank | str]:
    for copy in copies:
        why = next(obstacles(repository, copy), "")
        yield why or Opened(copy).blank(repository.schedules(copy.id))


def draft(repository: Repository, blanks: Sequence[Blank], name: str) -> Draft:
    copies = [Opened(blank.workflow) for blank in blanks]
    parameters = Parameters(blanks, _PREFIX, (p.name for p in copies[0].workflow.parameters))
    template = _template(copies, parameters, name if name.startswith("m_") else f"m_{name}")
    deliveries, starts, notes = list[Delivery](), dict[str, str](), list[str]()
    for copy in copies:
        own, values = copy.workflow, parameters.of(copy.workflow.id)
        for old in repository.schedules(own.id) or [_session_for(own)]:
            flow = repository.control_flow(old.control_flow_id) if old.control_flow_id else None
            new = _schedule(old, copy, copies[0], template, values)
            deliveries.append(Delivery(template, new, control_flow=flow))
            notes += about_values(old, own, values)
            notes += about_reusable_tasks(old, own, flow)
        if not repository.schedules(own.id):
            starts[own.id] = f"the session {_session_for(own).name}, in a workflow of its own"
            notes.append(
                f"No export holds a session of {own.name}. Choose the connections of its new one, "
                "and move any other to the template."
            )
    return Draft(
        template.tool,
        template.name,
        tuple(copy.workflow.id for copy in copies),
        parameters.table | stated_in(blanks, IN_SESSION),
        len(template.steps),
        control_flow_ids=tuple(sorted({d.control_flow.id for d in deliveries if d.control_flow})),
        deliveries=tuple(deliveries),
        starts=starts,
        notes=tuple(dict.fromkeys(notes)),
    )


def _template(copies: Sequence[Opened], parameters: Parameters, name: str) -> Workflow:
    columns = zip(*(copy.constants for copy in copies), strict=True)
    declared: dict[str, Parameter] = {}

    def fill(slot: Slot, _: DataType) -> Expr | None:
        slots, types = zip(*next(columns), strict=True)
        if len(set(values := [own.value for own in slots])) == 1:
            return None
        kind = _holding(types, values)
        found = parameters.name_for(slot.name, values, kind)
        declared.setdefault(
            found, Parameter(found, kind, description="Each session gives its own.")
        )
        return Expr("parameter", kind, value=found)

    first = copies[0].workflow
    steps = {step.name: with_parameters(step, fill) for step in copies[0].steps}
    natives = parse(first.native)
    for mapping in (found for found in natives if found.tag == "MAPPING"):
        mapping.set("NAME", name)  # so that an import may replace an earlier edition
    return replace(
        first,
        name=name,
        description=f"Does the work of {len(copies)} former copies, each with its own session.",
        steps=tuple(steps[step.name] for step in first.steps),
        parameters=(*first.parameters, *declared.values()),
        native=tuple(map(xml, natives)),
    )


def _holding(types: Sequence[DataType], values: Sequence[str]) -> DataType:
    if types[0].kind == "string":
        return DataType("string", max(_TEXT_SIZE, *map(len, values)))
    if widest := next((own for own in types if all(map(own.holds, types))), None):
        return widest
    scale = max(own.scale for own in types)
    return DataType("decimal", max(own.precision - own.scale for own in types) + scale, scale)


def _session_for(copy: Workflow) -> Schedule:
    name = f"s_{copy.name.removeprefix('m_')}"
    return Schedule(qualified_id(copy.repository, copy.folder, name), name, copy.name, copy.id)


def _schedule(
    old: Schedule, copy: Opened, first: Opened, template: Workflow, values: Mapping[str, str]
) -> Schedule:
    """`old`, for the steps of the template. What it overrode, it still does."""
    renames = copy.renames_to(first)
    ports = (pair for own in renames.columns.values() for pair in own.inputs.items())
    if _BY_PORTS.search(b"".join(old.native)) and any(a != b for a, b in ports):
        raise RefusedError(f"{old.name} partitions by ports, which the copies name differently")
    drawn, bound = (
        {s.name: s for s in rename(w, renames).steps}
        for w in (copy.workflow, bind(copy.workflow, old))
    )
    natives = {renames.steps[override.step]: override.native for override in old.overrides}
    overrides = (
        Override(step.name, operation, natives.get(step.name, ()))
        for step in template.steps
        if (operation := _operation(step, drawn[step.name], bound[step.name])) != step.operation
        or step.name in natives
    )
    given = (replace(p, value=values[p.name]) for p in template.parameters if p.name in values)
    new = replace(
        old,
        workflow_name=template.name,
        workflow_id=template.id,
        overrides=tuple(overrides),
        parameters=(*old.parameters, *given),
        parameter_file=old.parameter_file or (OWN_FILE if values else ""),
    )
    pairs = list(zip(copy.steps, first.steps, strict=True))
    targets = {own.name: theirs.name for own, theirs in pairs if own.kind == "write"}
    others = {own.name: theirs.name for own, theirs in pairs if own.kind != "write"}
    for own, theirs in (pair for pair in pairs if copy.is_a_qualifier(pair[0])):
        others |= {a.alias: b.alias for a, b in zip(own.tables, theirs.tables, strict=True)}
    return moved(new, *({a: b for a, b in names.items() if a != b} for names in (others, targets)))


def _operation(template: Step, drawn: Step, bound: Step) -> ops.Operation:
    """The copy's as its session ran it, but with the template's formulas, SQL and definitions."""
    if not template.tables:
        return template.operation if bound.operation == drawn.operation else bound.operation
    unchanged = {name: sql.text for name, sql in statements_of(drawn).items()}
    changes: dict[str, Any] = {
        name: statements_of(template)[name]
        for name, sql in statements_of(bound).items()
        if unchanged.get(name) == sql.text
    }
    tables = tuple(map(_table, template.tables, bound.tables))
    changes |= {"table": tables[0]} if template.kind == "write" else {"tables": tables}
    return replace(bound.operation, **changes)


def _table(template: Table, own: Table) -> Table:
    """A session must name a file that only the copy's definition did."""
    is_other = own.dataset.kind == "file" and own.dataset.name != template.dataset.name
    dataset = replace(own.dataset, is_assumed=False) if is_other else own.dataset
    return replace(template, dataset=dataset, layout=own.layout)


def files(_: Repository, drafts: Sequence[Draft]) -> dict[str, bytes]:
    """An export holds one repository."""
    found: dict[str, bytes] = {}
    for repository in dict.fromkeys(own.deliveries[0].workflow.repository for own in drafts):
        own = [d for d in drafts if d.deliveries[0].workflow.repository == repository]
        stem = f"templates_{digest_of([d.name for d in own])[:4]}" if own[1:] else own[0].name
        with keeping_values():
            found |= write([delivery for d in own for delivery in d.deliveries], stem)
    return found


def runs(repository: Repository, draft: Draft, files: Mapping[str, bytes]) -> Iterator[Run]:
    with keeping_values():
        again = read(files)
    template = again.workflow(draft.deliveries[0].workflow.id)
    for copy in map(repository.workflow, draft.workflow_ids):
        olds: Sequence[Schedule | None] = repository.schedules(copy.id)
        for old in olds or [None]:
            new = _counterpart(old or _session_for(copy), again.schedules(template.id))
            before = bind(copy, old)
            after = _with_values(bind(template, new), before, draft)
            yield Run(copy.id, old.id if old else new.id, before, after)


def _counterpart(old: Schedule, deployed: Sequence[Schedule]) -> Schedule:
    """A session that no workflow ran has been given one, and so another id."""
    own = (s for s in deployed if (s.id == old.id if old.control_flow_id else s.name == old.name))
    new = next(own, None)
    if new is None or (new.assignments, new.actions) != (old.assignments, old.actions):
        raise RefusedError(f"the session {old.name} would not be kept as it is")
    return new


def _with_values(run: Workflow, before: Workflow, draft: Draft) -> Workflow:
    """Other parameters keep their sources, as the session does."""
    values = {p.name: p.value for p in run.parameters if p.name in draft.parameters}
    known = {p.name.upper(): p for p in before.parameters}

    def filled(node: Expr) -> Expr:
        value = values.get(node.value or "") if node.op == "parameter" else None
        return node if value is None else literal(value, node.type)

    def sent(step: Step) -> Step:
        texts = {name.upper(): value for name, value in values.items() if value is not None}
        statements: dict[str, Any] = {
            name: replace(
                sql,
                text=expanded(sql.text, texts)[0],
                parameters=tuple(p for p in sql.parameters if p.upper() not in texts),
            )
            for name, sql in statements_of(step).items()
        }
        return replace(step, operation=replace(step.operation, **statements))

    def unconnected(dataset: Dataset) -> Dataset:
        """Where no session chose a connection, the design's is only a guess."""
        guesses = (table.dataset for table in before.tables if table.dataset.is_assumed)
        same = (d for d in guesses if replace(d, connection=dataset.connection) == dataset)
        return next(same, dataset)

    parameters = (
        old if (old := known.get(p.name.upper())) and old.value == p.value else p
        for p in run.parameters
        if values.get(p.name) is None
    )
    steps = (
        map_datasets(sent(map_formulas(step, lambda tree: tree.transform(filled))), unconnected)
        for step in run.steps
    )
    return replace(run, name=before.name, steps=tuple(steps), parameters=tuple(parameters))
