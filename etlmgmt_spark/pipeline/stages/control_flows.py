"""The tasks and links of control flows, and their index."""

from etlmgmt_spark.model import encoding
from etlmgmt_spark.model.dataset import is_handed_over
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.schedule import ControlFlow
from etlmgmt_spark.model.task_graph import predecessors
from etlmgmt_spark.model.work import Work
from etlmgmt_spark.pipeline.runtime.one_pass import Produced, one_pass
from etlmgmt_spark.pipeline.runtime.stage import Context, Outputs, Stage
from etlmgmt_spark.search.facets import dataset_values
from etlmgmt_spark.search.postings import flow_postings, work_postings
from etlmgmt_spark.warehouse.tables.control_flows import (
    FLOW_FACETS,
    FLOW_POSTINGS,
    TASK_LINKS,
    TASKS,
)
from etlmgmt_spark.warehouse.tables.imports import CONTROL_FLOWS

_TABLES = (TASKS, TASK_LINKS, FLOW_POSTINGS, FLOW_FACETS)
# The driver commits the rows of this many sooner than a Spark job for each table would.
_FEW_FLOWS = 2000


def build(context: Context) -> Outputs:
    models = context.read(CONTROL_FLOWS).select("model", "work")
    are_few = context.count(CONTROL_FLOWS) <= _FEW_FLOWS
    return one_pass(context, models, _TABLES, _decoded_rows, are_few)


def _decoded_rows(model: bytes | None, work: bytes | None) -> Produced:
    if work:
        return work_rows(encoding.decode_work(work))
    return flow_rows(encoding.decode_control_flow(model)) if model else {}


def flow_rows(flow: ControlFlow) -> Produced:
    id_, earlier = flow.id, predecessors(flow)
    project = flow.project or flow.repository
    return {
        TASKS: [
            (
                *(id_, t.path, f"{id_}/{t.path}", t.kind, t.native_type, t.enabled),
                *(t.workflow_name, t.calls.splitlines(), earlier[t.path], t.assigns, t.text),
                *(flow.name, flow.tool, project),
            )
            for t in flow.tasks
        ],
        TASK_LINKS: [
            (id_, p.from_task, p.to_task, p.condition, p.needs_success, p.only_orders)
            for p in flow.precedences
        ],
        FLOW_POSTINGS: [(keyword, id_, at) for keyword, at in flow_postings(flow).items()],
        FLOW_FACETS: [(f, getattr(flow, f), id_) for f in ("tool", "repository", "folder")],
    }


def work_rows(work: Work) -> Produced:
    workflow, id_ = work.workflow, work.control_flow_id or work.id
    if any(is_handed_over(table.dataset.id) for step in workflow.steps for table in step.tables):
        return {}
    values = {*dataset_values(Graph(workflow))}
    if not work.control_flow_id:
        values |= {("tool", workflow.tool), ("repository", workflow.repository)}
    return {
        FLOW_POSTINGS: [(keyword, id_, at) for keyword, at in work_postings(work).items()],
        FLOW_FACETS: [(facet, value, id_) for facet, value in sorted(values) if value],
    }


STAGE = Stage("control_flows", (CONTROL_FLOWS,), _TABLES, build)
