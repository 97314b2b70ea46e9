"""One workflow as a job: its own file where nothing has changed, and otherwise drawn anew."""

from collections.abc import Callable, Iterator, Sequence

from lxml import etree
from msgspec.structs import replace

from etlmgmt_spark.errors import EtlmgmtError, RefusedError
from etlmgmt_spark.formats.importing.in_process import read_contents
from etlmgmt_spark.formats.talend import natives
from etlmgmt_spark.formats.talend.importer import IMPORTER
from etlmgmt_spark.formats.talend.job import TOOL
from etlmgmt_spark.formats.talend.self_references import (
    reaching_across,
    rows_in_settings,
    self_references,
)
from etlmgmt_spark.formats.talend.steps import sequences
from etlmgmt_spark.formats.talend.steps.elt import is_elt
from etlmgmt_spark.formats.talend.subjobs import lost_when_drawn
from etlmgmt_spark.formats.talend.writer import triggers
from etlmgmt_spark.formats.talend.writer.canvas import Canvas, native_node
from etlmgmt_spark.formats.talend.writer.endpoints import Endpoints
from etlmgmt_spark.formats.talend.writer.job_settings import JobSettings
from etlmgmt_spark.formats.talend.writer.lowering import in_talend_terms
from etlmgmt_spark.formats.talend.writer.routes import meeting, routes_of, waiting
from etlmgmt_spark.formats.talend.writer.rules import inexpressible
from etlmgmt_spark.formats.xml_tree import Element, parse, xml
from etlmgmt_spark.model.access import accesses
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.edit import map_datasets
from etlmgmt_spark.model.fingerprint import canonical_form
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.places import may_be
from etlmgmt_spark.model.run_settings import CONTROL
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.workflow import Workflow


def violations(workflow: Workflow) -> tuple[str, ...]:
    """Branches may meet again, by way of a hash, unless that changes what a read sees."""
    try:
        graph = Graph(in_talend_terms(workflow))
    except RefusedError as error:
        return error.reasons
    reasons = list(inexpressible(graph.workflow))
    if not _control(workflow) and (held := waiting(graph, list(routes_of(graph)))):
        found = accesses(graph)
        written = [access.dataset for access in found if access.mode == "write"]
        read = (access.dataset for access in found if access.mode != "write")
        both = [dataset for dataset in read if any(may_be(dataset, w) for w in written)]
        reasons += [
            f"{min(held).target}: Talend lets no branches meet again, and its rows cannot wait in "
            f"a hash while the job both reads and writes {dataset.id}"
            for dataset in both[:1]
        ]
    return tuple(reasons)


def unchanged(workflow: Workflow, settings: JobSettings) -> Element | None:
    """The job as its author saved it, if that still says what the workflow does."""
    if not settings.is_same_job:
        return None
    texts = {step.name: step.native[0] for step in workflow.steps if step.native}
    content = natives.filled(settings.texts[0], texts)
    items = {f"{name}.item": xml(joblet) for name, joblet in settings.joblets.items()}
    try:
        (again,) = read_contents(
            {**items, f"{workflow.name}_0.1.item": content}, IMPORTER
        ).workflows.values()
    except EtlmgmtError:
        return None
    return parse(content) if _meaning(again) == _meaning(workflow) else None


def with_datasets(workflow: Workflow, meant: Sequence[Dataset]) -> Workflow:
    """With the aliases of the import, which no file holds."""
    stated = [(dataset.written, dataset) for dataset in meant if dataset.written]
    by_id = {written.id: dataset for written, dataset in stated}
    by_place = {(own.id, own.address, own.spelling): dataset for own, dataset in stated}

    def restored(found: Dataset) -> Dataset:
        own = found.as_written
        return by_place.get((own.id, own.address, own.spelling)) or by_id.get(own.id, found)

    return _mapped(workflow, restored)


def _mapped(workflow: Workflow, new: Callable[[Dataset], Dataset]) -> Workflow:
    return replace(workflow, steps=tuple(map_datasets(step, new) for step in workflow.steps))


def _meaning(workflow: Workflow) -> object:
    form = canonical_form(_mapped(workflow, lambda dataset: dataset.as_written))
    return form, set(workflow.parameters), workflow.load_orders


def drawn(
    workflow: Workflow, settings: JobSettings, replaced: Sequence[Schedule], notes: list[str]
) -> Element:
    if reasons := (*violations(workflow), *_shared_state(workflow, settings)):
        raise RefusedError(*reasons)
    graph, parameters = Graph(in_talend_terms(workflow)), settings.parameters(workflow)
    known = [node for job in settings.jobs for node in job.nodes.values()]
    own = [*filter(None, map(native_node, workflow.steps if workflow.tool == TOOL else ()))]
    endpoints = Endpoints(workflow, parameters, [*own, *known])
    keeps_triggers = settings.is_same_job and bool(_control(workflow))
    if keeps_triggers and (step := meeting(list(routes_of(graph)))):
        raise RefusedError(
            f"{step}: branches meet here, which takes a subjob that its triggers lack"
        )
    taken = {triggers.own_name(n.name) for n in known if keeps_triggers and not n.joblet}
    canvas, root = Canvas(graph, parameters, endpoints, taken, keeps_triggers), settings.new_root()
    if keeps_triggers:
        triggers.as_before(root, canvas, graph, endpoints, settings.jobs[0])
        notes.append(f"{workflow.name} is drawn anew: check what its Java takes from globalMap.")
    else:
        triggers.by_load_order(root, canvas, graph, endpoints)
    if not keeps_triggers and settings.loads_context:
        notes.append(
            f"{workflow.name} does not load its context, as the job that it came from does."
        )
    triggers.arrange(root)
    if settings.is_same_job:
        triggers.as_placed(root, settings.roots[0], [*known, *own])
    settings.add_contexts(root, workflow, replaced, endpoints.blanks)
    etree.cleanup_namespaces(root, keep_ns_prefixes=[str(prefix) for prefix in root.nsmap])
    notes += endpoints.notes
    called = sequences.with_calls(workflow)
    if idle := [step.name for step in called.steps if step.name not in graph.steps]:
        notes.append(
            f"These steps of {workflow.name} lead nowhere, and are left out: {', '.join(idle)}."
        )
    if canvas.hashes:
        notes.append(
            f"{workflow.name} holds rows in memory, in {', '.join(a for a, _ in canvas.hashes)}."
        )
    if workflow.tool != TOOL and (names := [s.name for s in workflow.steps if s.operation.options]):
        notes.append(f"The {workflow.tool} options of {', '.join(names)} are not carried over.")
    return root


def _control(workflow: Workflow) -> str:
    return dict(workflow.settings).get(CONTROL, "") if workflow.tool == TOOL else ""


def _shared_state(workflow: Workflow, settings: JobSettings) -> Iterator[str]:
    """What a new job would change, and what jobs that become one would have in common."""
    for lost in (lost for job in settings.jobs for lost in lost_when_drawn(job)):
        yield f"the setting {lost} is not modelled, and would be lost"
    for node in (n for job in settings.jobs for n in job.nodes.values() if is_elt(n)):
        yield f"{node.name}: the database does its work, which a redrawn job would take over"
    for java in (java for job in settings.jobs for java in rows_in_settings(workflow, job)):
        yield f"{java} would mean another row in a job that is drawn anew"
    for java in (java for job in settings.jobs for java in reaching_across(workflow.steps, job)):
        yield f"{java} would mean another in a job that is drawn anew"
    if settings.roots and not settings.is_same_job:
        for found in (found for found in self_references(workflow) if found.to == "name"):
            yield f"{found.step}: its Java uses {found.text}, which is another in a new job"
    if len(settings.roots) < 2:
        return
    if reason := _control(workflow):
        yield f"the order of its subjobs is {reason}, which one job for several cannot keep"
    counts = sequences.uses(sequences.with_calls(workflow))
    for name, uses in counts.items():
        if (uses if name else counts.total()) > 1:
            which = f"the sequence {name}" if name else "a sequence with a computed name"
            yield f"{which} would number the rows of several jobs; rename it in one"
