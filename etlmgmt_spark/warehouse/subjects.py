"""What a name stands for: a workflow, a control flow, a folder, a dataset, or a task's work."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from etlmgmt_spark.comprehension.landscape import landscape
from etlmgmt_spark.comprehension.zoom import ZOOMS, around
from etlmgmt_spark.errors import EtlmgmtError, RefusedError
from etlmgmt_spark.lineage.walk import PLACED, Spot, Walker
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.places import dataset_at, known_name
from etlmgmt_spark.model.schedule import bind
from etlmgmt_spark.model.tokens import fold
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.pictures.diagram import Diagram
from etlmgmt_spark.rewrite.schedules import choose, unmatched
from etlmgmt_spark.warehouse.control_flows import shown_flow
from etlmgmt_spark.warehouse.names import resolve
from etlmgmt_spark.warehouse.reader import Warehouse

Kind = Literal["workflow", "control_flow", "folder", "dataset", "task"]

_FOLDER = "repository || '/' || folder"
_IDS: dict[Kind, tuple[str, str]] = {
    "workflow": ("SELECT workflow_id FROM workflows", "/"),
    "control_flow": ("SELECT control_flow_id FROM control_flows WHERE model IS NOT NULL", "/"),
    "folder": (f"SELECT DISTINCT {_FOLDER} FROM workflows", "/"),
    "dataset": ("SELECT DISTINCT dataset FROM dataset_uses", "./\\"),
    "task": ("SELECT work_id FROM control_flows WHERE work_id IS NOT NULL", "/"),
}


class Subject(NamedTuple):
    kind: Kind
    id: str


def subject_named(warehouse: Warehouse, name: str, among: Iterable[Kind] = _IDS) -> Subject:
    """Whole parts of an id win over any ending, and then the kinds in their order.

    `KIND:NAME`, such as `folder:NAME`, says which is meant.
    """
    prefix, _, rest = name.partition(":")
    kinds = [kind for kind in among if kind == prefix]
    kinds, name = (kinds, rest) if kinds else (list(among), name)
    ids = {kind: [row[0] for row in warehouse.rows(_IDS[kind][0])] for kind in kinds}
    for is_whole in (True, False):
        for kind in kinds:
            separators = _IDS[kind][1]
            endings = tuple(fold(s + name) for s in separators) if is_whole else fold(name)
            spellings = (fold(f"/{s}") for i in ids[kind] for s in (i, i.rpartition("@")[0]))
            if any(spelling.endswith(endings) for spelling in spellings):
                return Subject(kind, resolve(kind.replace("_", " "), name, ids[kind], separators))
    every = [id_ for found in ids.values() for id_ in found]
    nouns = [kind.replace("_", " ") for kind in kinds if kind != "task" or len(kinds) == 1]
    noun = " or ".join(filter(None, (", ".join(nouns[:-1]), nouns[-1])))
    return Subject(kinds[0], resolve(noun, name, every, "/"))


def to_deploy(warehouse: Warehouse, names: Iterable[str]) -> tuple[list[str], list[str], list[str]]:
    """The workflows that are named, those in or below the folders, and the control flows."""
    named: list[str] = []
    in_folders: list[str] = []
    flows: list[str] = []
    for name in names:
        kind, id_ = subject_named(warehouse, name, ("workflow", "control_flow", "folder"))
        if kind != "folder":
            (named if kind == "workflow" else flows).append(id_)
            continue
        for found, listed in ((in_folders, _IDS["workflow"]), (flows, _IDS["control_flow"])):
            found += sorted(
                one for (one,) in warehouse.rows(listed[0]) if one.startswith(f"{id_}/")
            )
    return named, in_folders, flows


def as_run(
    warehouse: Warehouse,
    workflow_id: str,
    schedule: str,
    say: Callable[[str], object] | None = None,
) -> Workflow:
    """As drawn, if its schedules differ in meaning and none is named."""
    repository = warehouse.repository
    workflow = repository.workflow(workflow_id)
    if unmatched(repository, [workflow_id], [schedule]):
        raise EtlmgmtError(f"{workflow_id} has no schedule {schedule}.")
    try:
        return bind(workflow, choose(repository, workflow_id, schedule))
    except RefusedError as several:
        if say:
            say(f"Shown as drawn: {several}")
        return workflow


def diagram_of(
    warehouse: Warehouse,
    subject: Subject,
    zoom: str,
    step: str = "",
    depth: int = 1,
    schedule: str = "",
    say: Callable[[str], object] | None = None,
) -> Diagram:
    if subject.kind in ("workflow", "task"):
        return workflow_diagram(Graph(as_run(warehouse, subject.id, schedule, say)), zoom, step)
    if step or schedule:
        noun = subject.kind.replace("_", " ")
        raise EtlmgmtError(f"A step or a schedule goes with a workflow, not a {noun}.")
    if subject.kind == "control_flow":
        return shown_flow(warehouse, subject.id).diagram(checked_zoom(zoom))
    return wider_diagram(warehouse, subject, zoom, depth)


def workflow_diagram(graph: Graph, zoom: str, step: str = "") -> Diagram:
    diagram = ZOOMS[checked_zoom(zoom)](graph)
    if step and not any(step in node.steps for node in diagram.nodes):
        raise EtlmgmtError(f"At the zoom {zoom}, {graph.workflow.id} has no step {step}.")
    return around(diagram, step) if step else diagram


def wider_diagram(warehouse: Warehouse, subject: Subject, zoom: str, depth: int = 1) -> Diagram:
    """Of a folder, or of the workflows up to `depth` before and after a dataset."""
    if subject.kind == "dataset":
        ids = surroundings(Walker(warehouse), subject.id, depth)
        return landscape(warehouse, ids, checked_zoom(zoom), subject.id)
    query = f"SELECT workflow_id FROM workflows WHERE {_FOLDER} = ? ORDER BY 1"
    ids = [row[0] for row in warehouse.rows(query, [subject.id])]
    return landscape(warehouse, ids, checked_zoom(zoom))


def checked_zoom(zoom: str) -> str:
    if zoom not in ZOOMS:
        raise EtlmgmtError(f"There is no zoom {zoom!r}. Choose one of {', '.join(ZOOMS)}.")
    return zoom


def surroundings(walker: Walker, dataset: str, depth: int) -> list[str]:
    """The workflows up to `depth` before and after it."""
    if depth < 1:
        raise EtlmgmtError(f"The depth must be at least 1, not {depth}.")
    found = set()
    for upstream in (True, False):
        seen = frontier = {Spot(dataset)}
        for _ in range(depth):
            # A name that is only a parameter would draw in the whole repository.
            near = {
                place
                for spot in frontier
                for names in [{*map(known_name, walker.named(spot))} - {""}]
                for place in walker.rivals(spot, upstream)
                if place.id == spot.dataset or known_name(place) in names
            }
            rows = walker.query(
                f"""SELECT DISTINCT near.workflow_id, near.place, far.dataset, far.place
                FROM {PLACED} near LEFT JOIN {PLACED} far
                    ON far.workflow_id = near.workflow_id AND far.writes != $2
                WHERE near.dataset IN (SELECT unnest($1::VARCHAR[])) AND near.writes = $2""",
                [sorted({place.id for place in near}), upstream],
            )
            rows = [row for row in rows if dataset_at(row[1]) in near]
            found |= {row[0] for row in rows}
            frontier = {Spot(far, place=dataset_at(at)) for *_, far, at in rows if far} - seen
            seen = seen | frontier
            if not frontier:
                break
    return sorted(found)
