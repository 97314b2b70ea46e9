"""A SESSION as a schedule."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from etlmgmt_spark.formats.powercenter import unmodelled
from etlmgmt_spark.formats.powercenter.catalog import Element, Folder, attributes
from etlmgmt_spark.formats.powercenter.control_flow import Run, components, text_of
from etlmgmt_spark.formats.powercenter.datatypes import DIALECTS
from etlmgmt_spark.formats.powercenter.mapping import Mapping
from etlmgmt_spark.formats.powercenter.parameter_file import ParameterFile
from etlmgmt_spark.formats.powercenter.problems import invalid
from etlmgmt_spark.formats.powercenter.runtime import Runtime
from etlmgmt_spark.formats.powercenter.start_values import StartValues
from etlmgmt_spark.formats.powercenter.variables import named_in_run, self_references
from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model.operations import Options
from etlmgmt_spark.model.schedule import Action, Assignment, ControlFlow, Schedule
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.workflow import Problem, qualified_id

# The session's settings that bear on meaning, with the value that goes without saying.
SETTINGS = {
    "Enable high precision": "NO",
    "Stop on errors": "0",
    "Commit Type": "Target",
    "Commit Interval": "10000",
    "Rollback Transactions on Errors": "NO",
    "Recovery Strategy": "Fail task and continue workflow",
    "Enable Test Load": "NO",
    "Pushdown Optimization": "None",
    "Constraint based load ordering": "NO",
    "DateTime Format String": "MM/DD/YYYY HH24:MI:SS.US",
    "Pre 85 Timestamp Compatibility": "NO",
    "On Pre-Post SQL error": "Stop",
    "On Stored Procedure error": "Stop",
    "On Pre-session command task error": "Stop",
    "Commit On End Of File": "YES",
    "Session retry on deadlock": "NO",
    "Enable Recovery": "NO",
    "Line Sequential buffer length": "1024",
    "Cache LOOKUP() function": "YES",
    "Optimization Level": "Medium",
    "Allow Temporary View for Pushdown": "NO",
    "Allow Temporary Sequence for Pushdown": "NO",
    "Allow Pushdown for User Incompatible Connections": "NO",
    "Dynamic Partitioning": "Disabled",
    "Number of Partitions": "1",
    "Multiplication Factor": "Auto",
    "Is Enabled": "NO",
    "SORTORDER": "Binary",
    "Partitions": "1",
}
_TABLE_NAME = re.compile(rb"@(?i:TableName)")
_PARTITIONING = ("Partitions", "Partitioning")
# These act through the steps and the parameters.
APPLIED = (
    *("Treat source rows as", "Incremental Aggregation", "Parameter Filename"),
    *("$Source connection value", "$Target connection value"),
)
_DEFAULT_CONNECTIONS = {"$SOURCE": "READER", "$TARGET": "WRITER"}


def read_schedule(
    run: Run,
    flow: ControlFlow | None,
    mapping: Mapping | None,
    folder: Folder,
    parameter_files: Sequence[ParameterFile] = (),
) -> Schedule:
    name = run.session.get("NAME", "")
    schedule_id = (
        f"{flow.id}/{run.path}" if flow else qualified_id(folder.repository, folder.name, name)
    )
    reference = run.session.find("CONFIGREFERENCE")
    config = (
        folder.find("CONFIG", reference.get("REFOBJECTNAME", "")) if reference is not None else None
    )
    stated = attributes(config.element if config else None)
    for owner in _owners(run):
        stated |= attributes(owner.find("CONFIGREFERENCE")) | attributes(owner)
    assignments, actions = _assignments_and_actions(run, folder)
    own_file = stated.get("Parameter Filename", "")
    start = StartValues(run, flow, folder.name, own_file, parameter_files, assignments)
    start.settle(mapping.declarers if mapping else {})
    schedule = Schedule(
        schedule_id,
        name,
        run.session.get("MAPPINGNAME", ""),
        control_flow_id=flow.id if flow else "",
        task=run.path,
        enabled=run.enabled,
        settings=_settings(run.session, stated, mapping),
        assignments=assignments,
        actions=actions,
        parameter_file=start.file,
        description=run.session.get("DESCRIPTION", ""),
        native=(*map(xml, _owners(run)), *(config.native if config else ())),
        resumes=stated.get("Recovery Strategy", "").startswith("Resume"),
    )
    problems = [*start.problems(), *invalid(*run.groups, run.session)]
    if mapping is None:
        problems.append(
            Problem("missing-workflow", f"no export holds the mapping {schedule.workflow_name}")
        )
        return replace(schedule, problems=tuple(problems))

    parameters = mapping.workflow.parameters
    variables = (v.name.rpartition("/")[2].upper() for v in (flow.variables if flow else ()))
    initial = {p.name.upper() for p in parameters if start.is_initial(p)}
    plain = Runtime(
        session=stated,
        values=start.for_names(),
        is_partitioned=any(name.endswith(_PARTITIONING) for name, _ in schedule.settings),
        declared=mapping.drawn.declared.union(variables, start.known),
        initial={name: text for name, text in mapping.drawn.initial.items() if name in initial},
    )
    runtimes = _Runtimes(run, plain, mapping)
    with_sql = (part for step in mapping.workflow.steps if step.statements for part in step.native)
    if any(map(_TABLE_NAME.search, (*schedule.native, *with_sql))):
        start.known |= mapping.table_names(runtimes)
        runtimes = _Runtimes(run, replace(plain, values=start.for_names()), mapping)
    overrides = tuple(sorted(mapping.overrides(runtimes), key=lambda override: override.step))
    problems += [*runtimes.problems, *mapping.problems_under(overrides)]
    changed = [Step(override.step, override.operation) for override in overrides]
    more = start.undeclared((*changed, *mapping.workflow.steps), mapping.declarers)
    drawn = mapping.workflow.self_references
    bound = (*(start.bound(p, schedule.id) for p in parameters), *more)
    commands = (action.text for action in schedule.actions if action.kind == "command")
    named = named_in_run(schedule.name, (*commands, *(p.value or "" for p in bound)))
    return replace(
        schedule,
        workflow_id=mapping.workflow.id,
        overrides=overrides,
        parameters=bound,
        problems=tuple(problems),
        self_references=(*(r for r in self_references(changed) if r not in drawn), *named),
    )


def _owners(run: Run) -> tuple[Element, ...]:
    """The session, and then the task instance, which may override it."""
    return (run.session,) if run.task is None else (run.session, run.task)


def _settings(session: Element, stated: dict[str, str], mapping: Mapping | None) -> Options:
    partitions = [
        len(i.findall("PARTITION")) for i in session.iterchildren("SESSTRANSFORMATIONINST")
    ]
    found = stated | {
        "SORTORDER": session.get("SORTORDER", ""),
        "Partitions": str(max([1, *partitions])),
    }
    named = [(n, found[n]) for n, usual in SETTINGS.items() if found.get(n, "") not in ("", usual)]
    # A task names the setting of an instance as `instance.setting`.
    read = {*SETTINGS, *APPLIED, *(name for name in stated if "." in name)}
    if stated.get("Enable Test Load", "NO") == "NO":
        read.add("Number of rows to test")
    rest = unmodelled.of_session(session, stated, read)
    return (*named, *rest, *(mapping.workflow.settings if mapping else ()))


def _assignments_and_actions(
    run: Run, folder: Folder
) -> tuple[tuple[Assignment, ...], tuple[Action, ...]]:
    assignments, actions = [], []
    for component in components(run.session, run.task):
        kind = component.get("TYPE", "").lower()
        when: Literal["before", "success", "failure"] = (
            "before" if kind.startswith("pre") else "failure" if "failure" in kind else "success"
        )
        if kind.endswith("assignment"):
            pairs = component.iter("VALUEPAIR")
            assignments += [Assignment(when, p.get("NAME", ""), p.get("VALUE", "")) for p in pairs]
            continue
        name = component.get("REFOBJECTNAME", "")
        reusable = folder.find("TASK", name) if component.get("REUSABLE") == "YES" else None
        parts = [*([reusable.element] if reusable else component.findall("TASK")), component]
        lines = (line for part in parts for line in text_of(part).split("\n"))
        text = "\n".join(dict.fromkeys(filter(None, lines))) or name
        actions.append(Action(when, "mail" if "email" in kind else "command", text))
    return tuple(assignments), tuple(actions)


def instances_in(run: Run, values: dict[str, str]) -> dict[tuple[str, str], Runtime]:
    """All that a session says about instances, by their names in upper case and their types."""
    return _Runtimes(run, Runtime(values=values), None).found


class _Runtimes:
    """What the session says about each instance of its mapping."""

    def __init__(self, run: Run, plain: Runtime, mapping: Mapping | None) -> None:
        self._stated = plain.session
        self._plain = plain
        self._connections: dict[str, set[tuple[str, str]]] = defaultdict(set)
        self.found: dict[tuple[str, str], Runtime] = {}
        self.problems: list[Problem] = []
        for owner in _owners(run):
            for element in owner.iterchildren("SESSTRANSFORMATIONINST", "SESSIONEXTENSION"):
                self._add(element)
        if mapping is None:
            return
        self._apply_task_overrides(run, mapping)
        for instance in mapping.instances:
            if instance.type in ("Lookup Procedure", "Stored Procedure"):
                key = (instance.session_name.upper(), instance.type)
                runtime = self.found.get(key, self._plain)
                self.found[key] = self._connected(runtime, instance.settings(runtime))
        self.problems += self._strangers(mapping)

    def __call__(self, name: str, kind: str) -> Runtime:
        return self.found.get((name.upper(), kind), self._plain)

    def _add(self, element: Element) -> None:
        key = (element.get("SINSTANCENAME", "").upper(), element.get("TRANSFORMATIONTYPE", ""))
        runtime = self.found.get(key, self._plain)
        settings, native = self._attributes(element), (*runtime.native, xml(element))
        parts = (*runtime.parts, element)
        if element.tag == "SESSTRANSFORMATIONINST":
            flat_file = element.find("FLATFILE")
            self.found[key] = replace(
                runtime, overrides=settings, flat_file=flat_file, native=native, parts=parts
            )
            return
        is_relational = element.get("SUBTYPE", "").startswith("Relational")
        connection, dialect = runtime.connection, runtime.dialect
        for reference in element.findall("CONNECTIONREFERENCE")[:1]:
            connection = reference.get("CONNECTIONNAME") or reference.get("VARIABLE") or connection
            dialect = DIALECTS.get(reference.get("CONNECTIONSUBTYPE", "").lower(), dialect)
        if connection and is_relational:
            self._connections[element.get("TYPE", "")].add((connection, dialect))
        self.found[key] = replace(
            runtime,
            extension={**runtime.extension, **settings},
            connection=connection,
            dialect=dialect,
            is_relational=is_relational,
            is_remote=element.find("CONNECTIONREFERENCE[@CONNECTIONTYPE='FTP']") is not None,
            native=native,
            parts=parts,
        )

    def _attributes(self, element: Element) -> dict[str, str]:
        """Where partitions differ, the model follows the first and says so."""
        found: dict[str, str] = {}
        for attribute in element.iterchildren("ATTRIBUTE"):
            name, value = attribute.get("NAME", ""), attribute.get("VALUE", "")
            if found.setdefault(name, value) != value and not name.startswith("Reject"):
                message = f"its partitions differ in {name}; the first is used"
                self.problems.append(
                    Problem("partitioned", message, element.get("SINSTANCENAME", ""))
                )
        return found

    def _apply_task_overrides(self, run: Run, mapping: Mapping) -> None:
        """A task instance names the setting of a reusable session as `instance.setting`."""
        for name, value in attributes(run.task).items():
            for instance in mapping.instances:
                if name.upper().startswith(instance.session_name.upper() + "."):
                    key = (instance.session_name.upper(), instance.type)
                    runtime = self.found.get(key, self._plain)
                    setting = {name[len(instance.session_name) + 1 :]: value}
                    self.found[key] = replace(runtime, overrides={**runtime.overrides, **setting})

    def _connected(self, lookup: Runtime, settings: dict[str, str]) -> Runtime:
        """`$Source` and `$Target` are set by the session, or else are its only such connection."""
        name = lookup.connection or settings.get("Connection Information", "").rpartition(":")[2]
        if name.upper() in _DEFAULT_CONNECTIONS:
            used = {found for found, _ in self._connections[_DEFAULT_CONNECTIONS[name.upper()]]}
            stated = self._stated.get(f"${name[1:].title()} connection value", "").rpartition(":")[
                2
            ]
            name = stated or (min(used) if len(used) == 1 else name)
        dialects = {d for found in self._connections.values() for c, d in found if c == name and d}
        return replace(lookup, connection=name, dialect=lookup.dialect or min(dialects, default=""))

    def _strangers(self, mapping: Mapping) -> Iterator[Problem]:
        known = {instance.session_name.upper() for instance in mapping.instances}
        for (name, kind), runtime in self.found.items():
            if name not in known and (runtime.overrides or runtime.extension):
                yield Problem(
                    "stale-override", f"the session sets up a {kind} {name} that the mapping lacks"
                )
