"""A stored control flow, with all that is shown of it."""

from typing import NamedTuple

from etlmgmt_spark.comprehension.control_flow import ShownTask, flow_diagram, shown_tasks
from etlmgmt_spark.model.encoding import decode_work
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.schedule import ControlFlow
from etlmgmt_spark.pictures.diagram import Diagram
from etlmgmt_spark.warehouse.reader import Warehouse


class ShownFlow(NamedTuple):
    flow: ControlFlow
    tasks: list[ShownTask]

    def diagram(self, zoom: str) -> Diagram:
        return flow_diagram(self.flow, self.tasks, zoom in ("datasets", "columns"))


def shown_flow(warehouse: Warehouse, flow_id: str) -> ShownFlow:
    flow = warehouse.repository.control_flow(flow_id)
    query = "SELECT work_id, work FROM control_flows WHERE starts_with(work_id, ?)"
    rows = warehouse.rows(query, [f"{flow_id}/"])
    work = {id_: Graph(decode_work(encoded).workflow) for id_, encoded in rows}
    return ShownFlow(flow, shown_tasks(warehouse.repository, flow, work))
