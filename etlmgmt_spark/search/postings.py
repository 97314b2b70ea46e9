"""Every keyword of a workflow, and where it occurs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import Table
from etlmgmt_spark.model.schedule import ControlFlow, Schedule
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.work import Work
from etlmgmt_spark.model.workflow import Parameter, Workflow
from etlmgmt_spark.search.keywords import name_keywords, text_keywords

# A step, a kind of element, and the element's name. Any but the kind may be empty.
Place = tuple[str, str, str]
Element = tuple[Place, frozenset[str]]


def postings(workflow: Workflow, schedules: Sequence[Schedule]) -> dict[str, list[Place]]:
    """Without those of its folder, which `with_folder` adds."""
    places = {place: name_keywords(place[2]) for place in _columns(workflow, schedules)}
    return _inverted(_elements(workflow, schedules), places)


def with_folder(found: Mapping[str, list[Place]], folder: str) -> dict[str, list[Place]]:
    """The postings that the name of the folder adds or changes."""
    place, keywords = _named("", "folder", folder)
    return {keyword: sorted([place, *found.get(keyword, ())]) for keyword in keywords}


def flow_postings(flow: ControlFlow) -> dict[str, list[Place]]:
    """A task stands where a workflow has a step."""
    elements = [_named("", "control_flow", flow.name), _named("", "folder", flow.folder)]
    elements += (_text("", "description", "", flow.description), *_parameters(flow.variables))
    elements += (_text(link.to_task, "condition", "", link.condition) for link in flow.precedences)
    for task in flow.tasks:
        path = task.path
        elements += (_named(path, "task", path), _named(path, "task_type", task.native_type))
        elements += (
            _named(path, "runs", n) for n in (task.workflow_name, *task.calls.splitlines())
        )
        elements += (_named(path, "parameter", name) for name in task.assigns)
        elements.append(_text(path, "text", "", task.text))
    return _inverted(elements, {})


def work_postings(work: Work) -> dict[str, list[Place]]:
    steps = [replace(step, name=work.task) for step in work.workflow.steps]
    elements = [element for step in steps for element in _operation(step)]
    elements += [] if work.control_flow_id else [_named(work.task, "task", work.task)]
    return _inverted(elements, {})


def _inverted(
    elements: Iterable[Element], places: dict[Place, frozenset[str]]
) -> dict[str, list[Place]]:
    for place, keywords in elements:
        known = places.get(place)
        places[place] = keywords if known is None or known is keywords else known | keywords
    found = defaultdict(list)
    for place in sorted(places):
        for keyword in places[place]:
            found[keyword].append(place)
    return found


def _columns(workflow: Workflow, schedules: Sequence[Schedule]) -> set[Place]:
    """Most places are the columns of steps and of their tables."""
    overridden = [Step(o.step, o.operation) for schedule in schedules for o in schedule.overrides]
    found = {(step.name, "column", c.name) for step in workflow.steps for c in step.columns}
    for step in (*workflow.steps, *overridden):
        found |= {(step.name, "column", f.name) for table in step.tables for f in table.fields}
    return found


def _named(step: str, element: str, name: str) -> Element:
    return (step, element, name), name_keywords(name)


def _text(step: str, element: str, name: str, text: str) -> Element:
    return (step, element, name), text_keywords(text)


def _elements(workflow: Workflow, schedules: Sequence[Schedule]) -> Iterator[Element]:
    yield _named("", "workflow", workflow.name)
    yield _text("", "description", "", workflow.description)
    yield from _parameters(workflow.parameters)
    for step in workflow.steps:
        yield from _step(step)
    for schedule in schedules:
        yield _named("", "schedule", schedule.name)
        yield _named("", "control_flow", schedule.control_flow_id.rpartition("/")[2])
        yield _named("", "parameter_file", schedule.parameter_file)
        yield _text("", "description", schedule.name, schedule.description)
        yield from _parameters(schedule.parameters)
        yield from (_text("", "command", schedule.name, a.text) for a in schedule.actions)
        for override in schedule.overrides:
            yield from _operation(Step(override.step, override.operation))


def _parameters(parameters: Sequence[Parameter]) -> Iterator[Element]:
    for p in parameters:
        yield _named("", "parameter", p.name)
        yield _text("", "parameter", p.name, f"{p.default} {p.value or ''} {p.description}")


def _step(step: Step) -> Iterator[Element]:
    name = step.name
    yield _named(name, "step", name)
    yield _named(name, "step_type", step.native_type)
    if step.origin:
        yield _named(name, "reusable", step.origin.name)
    yield _text(name, "description", "", step.description)
    for column in step.columns:
        if column.description:
            yield _text(name, "description", column.name, column.description)
        if column.formula or column.if_null or column.on_error:
            for formula in filter(None, (column.formula, column.if_null, column.on_error)):
                yield _text(name, "expression", column.name, formula.text)
    yield from _operation(step)


def _operation(step: Step) -> Iterator[Element]:
    name = step.name
    yield from (_text(name, "condition", "", formula.text) for formula in step.conditions)
    statements = step.statements
    match step.operation:
        case ops.Read(join=join, filter=condition):  # even where a query silences them
            statements += tuple(sql for sql in (join, condition) if sql)
        case ops.Split(routes=routes):
            yield from (_named(name, "group", route.group) for route in routes)
        case ops.Opaque(text=text):
            yield _text(name, "code", "", text)
    yield from (_text(name, "sql", "", sql.text) for sql in statements)
    for sql in (sql for sql in statements if sql.parameters):  # whose values may name tables
        yield _text(name, "sql", "", " ".join((*sql.reads, *sql.writes)))
    for table in step.tables:
        yield from _table(name, table)


def _table(step: str, table: Table) -> Iterator[Element]:
    dataset = table.dataset
    yield _named(step, "connection", dataset.connection)
    yield (step, dataset.kind, dataset.id), name_keywords(dataset.id) | name_keywords(dataset.name)
    for name in {table.alias, table.definition.rpartition("/")[2]}:
        if name.casefold() != dataset.name.casefold():
            yield _named(step, "definition", name)
        else:  # the dataset's name may have lost the changes of case that part its words
            yield (step, dataset.kind, dataset.id), name_keywords(name)
    yield _text(step, "description", dataset.name, table.description)
    for field in table.fields:
        if field.description:
            yield _text(step, "description", field.name, field.description)
