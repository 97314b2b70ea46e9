"""The repository over stored models, each decoded when it is first asked for."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from operator import attrgetter
from typing import Any

from msgspec import json
from msgspec.structs import replace

from etlmgmt_spark.model.access import Access, Mode
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.encoding import (
    decode_control_flow,
    decode_schedules,
    decode_work,
    decode_workflow,
)
from etlmgmt_spark.model.places import PLACE, dataset_at, known_name, may_be
from etlmgmt_spark.model.repository import Use, callers_among
from etlmgmt_spark.model.schedule import ControlFlow, Schedule
from etlmgmt_spark.model.ways import Search, Ways
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.warehouse.stale import Query, Staleness

_decode_uses = json.Decoder(list[tuple[str, str, str, Mode]]).decode

_KEPT = 512
_IN_EACH_FLOW = """SELECT control_flow_id, list(DISTINCT workflow_id) FROM schedules
    WHERE workflow_id <> '' GROUP BY 1"""

# The `model` and the `schedules` of each row of a table that has this key.
Models = Callable[[str], list[tuple[Any, ...]]]


class StoredRepository:
    """An unknown id is a `KeyError`, as in a `MemoryRepository`."""

    def __init__(self, rows: Query, models: Models, flows: Models, staleness: Staleness) -> None:
        self._rows, self._models, self._flows = rows, models, flows
        self._staleness = staleness
        self._workflow = lru_cache(_KEPT)(self._read_workflow)
        self._schedules = lru_cache(_KEPT)(self._read_schedules)
        self._flow = lru_cache(_KEPT)(self._read_flow)
        self._inside = lru_cache(_KEPT)(self._read_inside)
        self._uses = lru_cache(_KEPT)(self._read_uses)
        self._uses_at = cache(self._read_uses_at)
        self._ways = Ways(self)

    def workflow(self, workflow_id: str) -> Workflow:
        return self._workflow(workflow_id)

    def schedules(self, workflow_id: str) -> Sequence[Schedule]:
        return self._schedules(workflow_id) if workflow_id else self._unresolved

    @cached_property
    def _unresolved(self) -> list[Schedule]:
        found = self._rows("SELECT schedules FROM control_flows WHERE schedules IS NOT NULL", ())
        schedules = (s for (stored,) in found for s in decode_schedules(stored))
        return sorted((s for s in schedules if not s.workflow_id), key=lambda s: s.id)

    def control_flow(self, control_flow_id: str) -> ControlFlow:
        flow = self._flow(control_flow_id)[0]
        if flow is None:
            raise KeyError(control_flow_id)
        return flow

    def schedules_in(self, control_flow_id: str) -> Sequence[Schedule]:
        return self._inside(control_flow_id)

    def callers(self, control_flow_id: str) -> Sequence[ControlFlow]:
        return callers_among(self._calling, self.control_flow(control_flow_id))

    def control_flows_of(self, project_id: str) -> Sequence[ControlFlow]:
        return [flow for flow in self._outlines if flow.project_id == project_id]

    @cached_property
    def _calling(self) -> list[ControlFlow]:
        return [flow for flow in self._outlines if any(task.calls for task in flow.tasks)]

    @cached_property
    def _outlines(self) -> list[ControlFlow]:
        """All of them, without their native text."""
        query = "SELECT model FROM control_flows WHERE model IS NOT NULL ORDER BY control_flow_id"
        flows = (decode_control_flow(model) for (model,) in self._rows(query, ()))
        return [replace(flow, native=()) for flow in flows]

    def uses(self, dataset: Dataset) -> Sequence[Use]:
        return self._uses(dataset)

    def way(self, search: Search) -> Sequence[str]:
        return self._ways.shortest(search)

    def _read_workflow(self, workflow_id: str) -> Workflow:
        for model, _ in self._models(workflow_id):
            return self._staleness.marked(decode_workflow(model))
        query = "SELECT work FROM control_flows WHERE work_id = ?"
        for (work,) in self._rows(query, [workflow_id]):
            return decode_work(work).workflow
        raise KeyError(workflow_id)

    def _read_schedules(self, workflow_id: str) -> Sequence[Schedule]:
        return next((decode_schedules(stored) for _, stored in self._models(workflow_id)), ())

    def _read_flow(self, flow_id: str) -> tuple[ControlFlow | None, Sequence[Schedule]]:
        """With those of its schedules that have no workflow."""
        found = self._flows(flow_id)
        flow = next((decode_control_flow(model) for model, _ in found if model), None)
        return flow, [schedule for _, stored in found for schedule in decode_schedules(stored)]

    def _read_inside(self, flow_id: str) -> Sequence[Schedule]:
        run = (s for id_ in self._in_each_flow.get(flow_id, ()) for s in self._schedules(id_))
        inside = [s for s in (*self._flow(flow_id)[1], *run) if s.control_flow_id == flow_id]
        return sorted(inside, key=lambda schedule: schedule.id)

    @cached_property
    def _in_each_flow(self) -> dict[str, list[str]]:
        return dict(self._rows(_IN_EACH_FLOW, ()))

    def _read_uses(self, dataset: Dataset) -> Sequence[Use]:
        if key := known_name(dataset):
            rivals = [*self._places.get(key, ()), *self._places.get("", ())]
        else:
            rivals = [known for places in self._places.values() for known in places]
        meant = sorted(place for place, rival in rivals if may_be(rival, dataset))
        found = (use for place in meant for use in self._uses_at(place))
        return sorted(
            found, key=attrgetter("workflow_id", "schedule_id", "access.step", "access.mode")
        )

    def _read_uses_at(self, place: str) -> list[Use]:
        dataset = dataset_at(place)
        return [
            Use(workflow_id, schedule_id, Access(step, dataset, mode))
            for workflow_id, schedule_id, step, mode in _decode_uses(self._packed_uses[place])
        ]

    @cached_property
    def _packed_uses(self) -> dict[str, str]:
        """One query for all, as a search asks for thousands. As JSON they take little room."""
        uses = "to_json(list([workflow_id, schedule_id, step, mode]))"
        return dict(self._rows(f"SELECT {PLACE}, {uses} FROM dataset_uses GROUP BY 1", ()))

    @cached_property
    def _places(self) -> dict[str, list[tuple[str, Dataset]]]:
        places: dict[str, list[tuple[str, Dataset]]] = {}
        for place in self._packed_uses:
            dataset = dataset_at(place)
            places.setdefault(known_name(dataset), []).append((place, dataset))
        return places
