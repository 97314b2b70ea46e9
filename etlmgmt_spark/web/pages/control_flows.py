"""The list of control flows, and one of them."""

from fastapi import APIRouter, Response

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.model.encoding import decode_work
from etlmgmt_spark.model.schedule import calls
from etlmgmt_spark.pictures.diagram import Node
from etlmgmt_spark.warehouse.control_flows import shown_flow
from etlmgmt_spark.warehouse.subjects import subject_named
from etlmgmt_spark.web.choices import CONTROL_FLOWS, UnclearNameError
from etlmgmt_spark.web.drawing import node_address, picture
from etlmgmt_spark.web.listing import Source, by, first_part, listing
from etlmgmt_spark.web.visit import Visit, Visiting

router = APIRouter()

_FLOWS = Source(
    "tasks",
    """SELECT control_flow_id, any_value(tool) AS tool, count(task) AS tasks,
        count(*) FILTER (kind = 'run') AS runs, string_agg(task, ' ') AS task_names
    FROM (SELECT control_flow_id FROM control_flows WHERE model IS NOT NULL)
    LEFT JOIN tasks USING (control_flow_id) GROUP BY control_flow_id""",
    "control_flow_id",
    "control_flow_id, task_names",
    {"tool": by("Tool", "tool"), "repository": by("Repository", first_part("control_flow_id"))},
)
_MERGES = "SELECT count(*) AS n FROM merge_candidates WHERE control_flow_id = ?"


@router.get("/control-flows")
def control_flows(visit: Visiting) -> Response:
    return visit.render("control_flows", found=listing(visit, _FLOWS))


@router.get("/control-flow")
def control_flow(visit: Visiting, id: str, zoom: str = "steps") -> Response:
    run, repository = visit.run, visit.run.warehouse.repository
    try:
        subject = subject_named(run.warehouse, id, ("control_flow", "task"))
    except EtlmgmtError as error:
        raise UnclearNameError(run.warehouse, CONTROL_FLOWS, id) from error
    if subject.kind == "task":
        return task_page(visit, subject.id)
    shown = shown_flow(run.warehouse, subject.id)
    rows = {task.task: row for row, task in enumerate(shown.tasks)}
    calling = [task for task in shown.flow.tasks if task.calls]
    others = repository.control_flows_of(shown.flow.project_id) if calling else ()

    def link(node: Node) -> str:
        return node_address(node) if node.dataset or node.workflow_id else f"#task{rows[node.id]}"

    return visit.render(
        "control_flow",
        flow=shown.flow,
        tasks=shown.tasks,
        zoom=zoom,
        callers=repository.callers(subject.id),
        called={task.path: [f.id for f in others if calls(task, f)] for task in calling},
        merges=(run.one("merge_candidates", _MERGES, [subject.id]) or {"n": 0})["n"],
        picture=picture(run.names.noted(shown.diagram(zoom)), link=link),
    )


def task_page(visit: Visit, id_: str) -> Response:
    """What one task does to data."""
    rows = visit.run.warehouse.rows
    work = decode_work(rows("SELECT work FROM control_flows WHERE work_id = ?", [id_])[0][0])
    query = "SELECT DISTINCT mode, dataset FROM dataset_uses WHERE workflow_id = ? ORDER BY ALL"
    return visit.render("task", work=work, uses=rows(query, [id_]))
