"""A job and what it needs, as a workflow, a control flow and schedules."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from lxml import etree
from msgspec.structs import replace

from etlmgmt_spark.formats.importing.importer import Run, Runner
from etlmgmt_spark.formats.importing.objects import WORKFLOW, RawObject
from etlmgmt_spark.formats.talend import contexts, definitions, scan
from etlmgmt_spark.formats.talend.contexts import Context
from etlmgmt_spark.formats.talend.control_flow import control_flow, passed_values
from etlmgmt_spark.formats.talend.flow import Flow
from etlmgmt_spark.formats.talend.job import TOOL, Node, read_job
from etlmgmt_spark.formats.talend.natives import node_texts, shell
from etlmgmt_spark.formats.talend.self_references import (
    between_steps,
    may_have_any,
    reaching_across,
    self_references,
)
from etlmgmt_spark.formats.talend.steps import databases
from etlmgmt_spark.formats.talend.steps.step_builder import Shared
from etlmgmt_spark.formats.talend.subjobs import Subjobs
from etlmgmt_spark.formats.talend.unmodelled import of_the_job
from etlmgmt_spark.formats.talend.variables import Variables, context_source, declared
from etlmgmt_spark.formats.talend.work import calls_in, handover_of, work_in
from etlmgmt_spark.formats.work import absent_callee
from etlmgmt_spark.formats.xml_tree import Element, parse, xml
from etlmgmt_spark.model.access import accesses
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.operations import Options
from etlmgmt_spark.model.places import may_be
from etlmgmt_spark.model.run_settings import CONTROL, NATIVE
from etlmgmt_spark.model.schedule import ControlFlow, Override, Schedule
from etlmgmt_spark.model.work import Work
from etlmgmt_spark.model.workflow import Parameter, Problem, Workflow

# The setting of a job that loads its context as it starts.
CONTEXT = "context loaded from"
BY_NAMES = "components by their names"
DELETED = "deleted"


def joblet_in(root: Element) -> Element:
    return next(root.iter("{*}JobletProcess"))


def _of_the_run(flow: Flow) -> list[Parameter]:
    trees = (formula.tree for step in flow.steps for formula in step.formulas())
    used = {name for tree in trees for name in tree.values("parameter")}
    return [parameter for parameter in contexts.OF_THE_RUN.values() if parameter.name in used]


class Item:
    """A job, parsed."""

    def __init__(self, objects: Sequence[RawObject]) -> None:
        (own,) = (raw for raw in objects if raw.key.kind == WORKFLOW)
        self._content = content = own.content
        self.place = scan.decoded(own.enclosure)
        joblets = {raw.key.name: raw.content for raw in objects if raw.key.kind == scan.JOBLET}
        texts = [content, *joblets.values()]
        self._uses_globals = any(b"globalMap" in text for text in texts)
        self._may_name_itself = any(map(may_have_any, texts))
        self._joblets = {name: joblet_in(parse(text)) for name, text in joblets.items()}
        facts = [parse(raw.content) for raw in objects if raw.key.kind == scan.PROPERTIES]
        self.facts = facts[0] if facts else etree.Element("note")
        self._authors = [raw.content.decode() for raw in objects if raw.key.kind == scan.AUTHOR]
        self.job = read_job(parse(content), self._joblets, node_texts(content))
        self.subjobs = Subjobs(self.job)
        self._source = context_source(self.job)
        self.folder = self.place.folder or self.facts.get("path") or "process"
        self.in_names: set[str] = set()
        self.settings_of_runs: Options = ()
        loader = self._source and f"the context loaded from {self._source}"
        if self.subjobs.loads_context:
            loader = f"the context that {self.place.name} loads"
        self.variables = Variables(
            self.job, [*self._joblets.values()], texts, loader, self.place.name
        )

    def context(self, name: str) -> dict[str, Parameter]:
        return declared([self.job.root, *self._joblets.values()], name)

    def handed_on(self, is_called: bool) -> dict[str, Parameter]:
        """Its variables, as the jobs that it runs get them. A caller may have set any."""
        own, found = self.variables, {}
        for name, parameter in own.parameters.items():
            if name in own.assigned:  # it may change between two calls
                parameter = replace(parameter, bound_to="")
            elif not own.is_loaded and (is_called or not (parameter.bound_to or parameter.value)):
                source = f"{name} of the run of {self.place.name}"
                parameter = replace(parameter, value=None, bound_to=source)
            found[name] = parameter
        return found

    def variant(self, digest: str) -> str:
        version = self.facts.get("version") or self.place.version
        return "-".join(filter(None, (self.place.namesake, digest and version, digest)))

    def workflow(self, variant: str) -> Workflow:
        flow, context, control = self.flow({}, {})
        self.in_names = context.in_names
        problems = [Problem("deactivated", "it is left out", name) for name in self.job.left_out]
        if self.facts.get(DELETED) == "true":
            problems.append(Problem(DELETED, "the job is in the recycle bin"))
        settings = {CONTEXT: self._source, CONTROL: control and f"set by {control}"}
        settings |= of_the_job(self.job.settings)
        if (kind := self.job.root.get("jobType", "Standard")).casefold() != "standard":
            settings[f"{NATIVE}type of job"] = f"{kind} {self.job.root.get('framework', '')}"
        around = self._around_the_steps(flow, context, bool(control))
        in_a_run = control and f"set by {control} in {self.place.name} ({around[BY_NAMES]})"
        self.settings_of_runs = tuple(p for p in (settings | {CONTROL: in_a_run}).items() if p[1])
        settings |= around
        parameters = (p for p in context.parameters.values() if p.name not in self.variables.idle)
        texts = (self.facts.get(name) for name in ("text", "description"))
        workflow = Workflow(
            TOOL,
            self.place.project,
            self.folder,
            self.place.name,
            tuple(sorted(flow.steps, key=lambda step: step.name)),
            tuple(sorted(flow.links)),
            (*parameters, *_of_the_run(flow)),
            tuple((name, value) for name, value in settings.items() if value),
            "\n".join(dict.fromkeys(filter(None, texts))),
            self.variant(variant),
            (*flow.problems, *problems),
            tuple(self._natives(flow.drawn)),
            self.place.home,
            calls=tuple(calls_in(self.job, self.place.name, flow.steps)),
            owner=min(self._authors, default=""),
            is_valid=False if self.facts.get(scan.CHECKED) == "ERROR" else None,
        )
        if not self._may_name_itself:
            return workflow
        found = (*self_references(workflow), *between_steps(self.job))
        return replace(workflow, self_references=found)

    def _around_the_steps(self, flow: Flow, context: Context, has_control: bool) -> dict[str, str]:
        """It tells two jobs apart. No schedule has it, as jobs that become one may differ in it."""
        triggers = definitions.triggers_of(self.subjobs) if has_control else ""
        names = {*flow.in_java, *definitions.variables_in([triggers], context.parameters)}
        named = (context.parameters[name] for name in sorted(names))
        found = {"variables in Java": ", ".join(f"{p.name}={p.default}" for p in named)}
        if not has_control:
            alone = ", ".join(self.subjobs.on_their_own())
            return found | {"subjobs that run after a failure": alone}
        digest = definitions.digest_by_names(self.job, self.subjobs)
        return found | {"triggers": triggers, BY_NAMES: digest}

    def flow(self, given: Mapping[str, Parameter], shared: Shared) -> tuple[Flow, Context, str]:
        """The steps, and the first thing that makes the job more than its subjobs in order."""
        context = Context(self.variables, self.place.name, given)
        draw = partial(Flow, self.job, self.subjobs, context, self.place.name, shared)
        control = self.subjobs.beyond_order() or ("globalMap" if self._uses_globals else "")
        flow = draw(not control)
        if not control and (control := self._hidden_order(flow)):
            flow = draw(False)
        return flow, context, control

    def _hidden_order(self, flow: Flow) -> str:
        """Load orders place only what loads, and links do not say that a hash holds rows back."""
        for java in reaching_across(flow.steps, self.job):
            return java
        components = {node.component: node.name for node in self.job.nodes.values()}
        loading = {flow.places[step.name] for step in flow.steps if step.kind == "write"}
        opaque = dict.fromkeys(step.name for step in flow.steps if step.kind == "opaque")
        for node in self.job.nodes.values():
            if flow.drawn.get(node.name) in opaque and node.settings.is_on(
                "USE_EXISTING_CONNECTION"
            ):
                return node.name
        if len(set(flow.places.values())) > 1:
            for name in (name for name in opaque if flow.places[name] not in loading):
                return name
        if "tHashInput" not in components:
            return ""
        found = accesses(Graph(Workflow(TOOL, "", "", "", tuple(flow.steps), tuple(flow.links))))
        written = [access.dataset for access in found if access.mode == "write"]
        read = (access.dataset for access in found if access.mode != "write")
        return components["tHashInput"] if any(may_be(r, w) for r in read for w in written) else ""

    def _natives(self, drawn: Mapping[str, str]) -> Iterator[bytes]:
        """The job without the components that its steps hold, and then its joblets."""
        yield shell(self._content, self.job, drawn, self.place.name)
        for name, joblet in self._joblets.items():
            joblet.set("name", name)
            yield xml(joblet)


class Builder:
    def __init__(self) -> None:
        self._items: dict[tuple[tuple[str, bytes], ...], Item] = {}
        self._last: Item | None = None

    def workflow(self, objects: Sequence[RawObject], variant: str) -> Workflow:
        self._last = self._item(objects)
        return replace(self._last.workflow(variant), files=(scan.in_its_project(objects[0].path),))

    def work(self, workflow: Workflow) -> Iterator[Work]:
        if item := self._last:
            yield from work_in(item.job, Context(item.variables, item.place.name), workflow)

    def runner(self, objects: Sequence[RawObject], variant: str) -> Runner:
        key = objects[0].key
        if key.kind == scan.LAUNCH:
            return Runner(None, [Run((key, key._replace(kind=WORKFLOW)), self._launch)])
        item = self._item(objects)
        flow, calls = control_flow(item.job, item.subjobs)
        place = {"repository": item.place.project, "folder": item.folder, "name": item.place.name}
        flow = replace(flow, **place, variant=item.variant(variant), project=item.place.home)
        handed_on = item.handed_on(any(raw.key.kind == scan.CALLED for raw in objects))
        runs = [
            Run(
                (key, item.place.key(WORKFLOW, name)),
                partial(self._called, item, handed_on, flow, task, node, name),
                partial(absent_callee, flow, task),
            )
            for task, (node, name) in calls.items()
        ]
        return Runner(flow, runs)

    def _item(self, objects: Sequence[RawObject]) -> Item:
        own = [raw for raw in objects if raw.key.kind not in (scan.FLOW, scan.LAUNCH, scan.CALLED)]
        key = tuple(sorted((raw.hash, raw.enclosure) for raw in own))
        if key not in self._items:
            self._items[key] = Item(own)
        return self._items[key]

    def _launch(self, workflow: Workflow | None) -> Schedule:
        """A job that no other one runs is started by itself."""
        if workflow is None or self._last is None:
            return Schedule("", "", "")
        return Schedule(
            f"{workflow.id}/launch",
            workflow.name,
            workflow.name,
            workflow.id,
            enabled=all(problem.code != DELETED for problem in workflow.problems),
            parameters=tuple(self._last.variables.by_default().values()),
            settings=self._last.settings_of_runs,
        )

    def _called(
        self,
        parent: Item,
        handed_on: Mapping[str, Parameter],
        flow: ControlFlow,
        task: str,
        node: Node,
        name: str,
        workflow: Workflow | None,
    ) -> Schedule:
        child = self._last
        schedule = Schedule(
            f"{flow.id}/{task}", node.name, name, control_flow_id=flow.id, task=task
        )
        is_enabled = node.is_active and parent.facts.get(DELETED) != "true"
        handover = handover_of(parent.job, parent.place.name, node, name)
        schedule = replace(schedule, enabled=is_enabled, handover=handover)
        if workflow is None or child is None:
            problem = Problem("missing-workflow", f"no export holds the job {name}")
            return replace(schedule, problems=(problem,))
        is_picked = node.settings.is_on("USE_DYNAMIC_JOB")
        chosen = node.settings["CONTEXT_NAME" if is_picked else "PROCESS:PROCESS_TYPE_CONTEXT"]
        passed = passed_values(node, handed_on, child.context(chosen), child.variables)
        given = {parameter.name: parameter for parameter in passed}
        shared: Shared = {}
        if not (is_picked or node.settings.is_on("USE_INDEPENDENT_PROCESS")):
            opened = databases.shared_in(parent.job, Context(parent.variables, given=handed_on))
            shared = opened if opened and databases.shared_in(child.job, Context()) else {}
        overrides: list[Override] = []
        if shared or not child.in_names.isdisjoint(map(str.upper, given)):
            drawn = {step.name: step.operation for step in workflow.steps}
            steps = child.flow(given, shared)[0].steps
            overrides = [
                Override(s.name, s.operation)
                for s in steps
                if s.operation != drawn.get(s.name, s.operation)
            ]
        return replace(
            schedule,
            workflow_id=workflow.id,
            overrides=tuple(overrides),
            parameters=tuple((child.variables.by_default() | given).values()),
            settings=child.settings_of_runs,
        )
