"""A WORKFLOW as a control flow, with its worklets opened."""

from dataclasses import dataclass
from typing import Literal

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.formats.powercenter.catalog import (
    TOOL,
    Element,
    Folder,
    attributes,
    own_attributes,
    task_tag,
)
from etlmgmt_spark.formats.powercenter.datatypes import data_type
from etlmgmt_spark.formats.powercenter.link_conditions import always_holds, needs_success
from etlmgmt_spark.formats.powercenter.pmcmd import started_workflows
from etlmgmt_spark.formats.powercenter.problems import invalid
from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model.schedule import ControlFlow, Precedence, Task
from etlmgmt_spark.model.workflow import Parameter, Problem

MAX_TASKS = 100_000
MAX_WORKLET_DEPTH = 50

_EVALUATING = ("Decision", "Event Wait", "Event-Wait")
_KINDS: dict[str, Literal["run", "group", "start", "other"]] = {
    "Session": "run",
    "Worklet": "group",
    "Start": "start",
}


@dataclass(frozen=True)
class Run:
    """A session at one place in a workflow; without a `task`, one that no workflow uses.

    `groups` are the workflow and the worklets around it, from the outside in.
    """

    session: Element
    task: Element | None = None
    path: str = ""
    enabled: bool = True
    groups: tuple[Element, ...] = ()


def read_control_flow(element: Element, folder: Folder) -> tuple[ControlFlow, list[Run]]:
    walk = _Walk(folder)
    walk.visit(element, "", element.get("ISENABLED") != "NO")
    scheduler = element.find("SCHEDULER")
    if scheduler is None and (name := element.get("SCHEDULERNAME")):
        scheduler = walk.reusable("SCHEDULER", name)
    flow = ControlFlow(
        TOOL,
        folder.repository,
        folder.name,
        element.get("NAME", ""),
        tuple(sorted(walk.tasks, key=lambda task: task.path)),
        tuple(sorted(walk.precedences, key=lambda link: (link.from_task, link.to_task))),
        tuple(walk.variables),
        _timing(scheduler),
        element.get("DESCRIPTION", ""),
        problems=tuple(walk.problems),
        native=(xml(element), *map(xml, walk.used), *folder.native),
    )
    return flow, walk.runs


def components(session: Element, task: Element | None) -> list[Element]:
    """A session's commands, mails and assignments; a task instance's replace those of a type."""
    owners = (session,) if task is None else (session, task)
    found = {c.get("TYPE"): c for owner in owners for c in owner.iterchildren("SESSIONCOMPONENT")}
    return [component for component in found.values() if component.get("ISNONE") != "YES"]


def text_of(task: Element) -> str:
    """The commands, recipients and expressions of a task."""
    values = [pair.get("VALUE", "") for pair in task.iter("VALUEPAIR")]
    for name, value in attributes(task).items():
        if name.startswith(("Email", "Decision", "Filewatch", "Control")):
            values.append(value)
    return "\n".join(filter(None, values))


class _Walk:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._groups: list[Element] = []
        self.tasks: list[Task] = []
        self.precedences: list[Precedence] = []
        self.variables: list[Parameter] = []
        self.runs: list[Run] = []
        self.problems: list[Problem] = []
        self.used: dict[Element, None] = {}

    def reusable(self, tag: str, name: str) -> Element | None:
        found = self._folder.find(tag, name)
        if found:
            self.used[found.element] = None
        return found.element if found else None

    def visit(self, group: Element, prefix: str, enabled: bool) -> None:
        if prefix.count("/") > MAX_WORKLET_DEPTH or len(self.tasks) > MAX_TASKS:
            limits = f"{MAX_WORKLET_DEPTH} levels of worklets or {MAX_TASKS:,} tasks"
            raise EtlmgmtError(f"a worklet holds itself, or there are more than {limits}")
        local = {
            (e.tag, e.get("NAME")): e for e in group.iterchildren("TASK", "SESSION", "WORKLET")
        }
        self.problems += invalid(group)
        self._groups.append(group)
        for instance in group.iterchildren("TASKINSTANCE"):
            tag, name = (
                task_tag(instance.get("TASKTYPE", "")),
                instance.get("TASKNAME", ""),
            )
            definition = local.get((tag, name)) if instance.get("REUSABLE") != "YES" else None
            if definition is None:
                definition = self.reusable(tag, name)
            self._add(instance, definition, prefix + instance.get("NAME", ""), enabled)
        self._groups.pop()
        tasks = group.iterchildren("TASKINSTANCE")
        evaluating = {task.get("NAME") for task in tasks if task.get("TASKTYPE") in _EVALUATING}
        for link in group.iterchildren("WORKFLOWLINK"):
            start, condition = link.get("FROMTASK", ""), link.get("CONDITION", "")
            condition = "" if always_holds(condition) else condition
            is_work = start not in evaluating and needs_success(condition, start)
            end = prefix + link.get("TOTASK", "")
            self.precedences.append(Precedence(prefix + start, end, condition, is_work))
        self.variables += [
            Parameter(
                prefix + variable.get("NAME", ""),
                data_type(variable.get("DATATYPE"), None, None),
                variable.get("DEFAULTVALUE", ""),
                is_variable=True,
                keeps="last" if variable.get("ISPERSISTENT") == "YES" else "",
            )
            for variable in group.iterchildren("WORKFLOWVARIABLE")
            if variable.get("USERDEFINED") == "YES"
        ]

    def _add(self, instance: Element, definition: Element | None, path: str, enabled: bool) -> None:
        kind = instance.get("TASKTYPE", "")
        enabled = enabled and instance.get("ISENABLED") != "NO"
        assigns = [pair.get("NAME", "") for pair in instance.iterchildren("VALUEPAIR")]
        workflow_name, text, commands = "", "", list[str]()
        if definition is None and kind != "Start":
            message = f"no export defines the {kind} {instance.get('TASKNAME')}"
            self.problems.append(Problem("missing-definition", message, path))
        elif definition is not None and kind == "Session":
            self.runs.append(Run(definition, instance, path, enabled, tuple(self._groups)))
            workflow_name = definition.get("MAPPINGNAME", "")
            assigns += self._note_parts(definition, instance, commands)
        elif definition is not None and kind == "Worklet":
            self.visit(definition, path + "/", enabled)
        elif definition is not None:
            text = text_of(definition)
            commands += [text] if kind == "Command" else []
            if kind == "Assignment":
                assigns += [pair.get("NAME", "") for pair in definition.iter("VALUEPAIR")]
        self.tasks.append(
            Task(
                path,
                _KINDS.get(kind, "other"),
                kind,
                enabled,
                waits_for_all=instance.get("TREAT_INPUTLINK_AS_AND") != "NO",
                fails_parent=instance.get("FAIL_PARENT_IF_INSTANCE_FAILS") == "YES",
                workflow_name=workflow_name,
                assigns=tuple(dict.fromkeys(assigns)),
                text=text,
                calls="\n".join(started_workflows("\n".join(commands))),
            )
        )

    def _note_parts(self, session: Element, instance: Element, commands: list[str]) -> list[str]:
        """Keeps the reusable parts and the commands of a session, and gives what it assigns."""
        for reference in session.iterchildren("CONFIGREFERENCE"):
            self.reusable("CONFIG", reference.get("REFOBJECTNAME", ""))
        assigns = []
        for component in components(session, instance):
            kind = component.get("TYPE", "")
            task = None
            if component.get("REUSABLE") == "YES":
                task = self.reusable("TASK", component.get("REFOBJECTNAME", ""))
            if kind.endswith("command"):
                commands += [text_of(part) for part in (component, task) if part is not None]
            if kind.startswith("Post") and kind.endswith("assignment"):
                assigns += [pair.get("NAME", "") for pair in component.iter("VALUEPAIR")]
        return assigns


def _timing(scheduler: Element | None) -> str:
    parts = scheduler.iterfind(".//*") if scheduler is not None else ()
    stated = [
        f"{name}={value}"
        for part in parts
        for name, value in sorted(own_attributes(part).items())
        if value
    ]
    return "on demand" if stated in ([], ["SCHEDULETYPE=ONDEMAND"]) else " ".join(stated)
