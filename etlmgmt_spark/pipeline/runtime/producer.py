"""Rows that depend on one workflow alone. All producers share one pass over the repository."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from etlmgmt_spark.model.calls import with_calls
from etlmgmt_spark.model.fingerprint import Fingerprints
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.logic import Logic, logic_of, placed
from etlmgmt_spark.model.schedule import Schedule, bind
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import Row, TableSpec

Rows = Mapping[TableSpec, Iterable[Row]]


@dataclass(frozen=True)
class Subject:
    """One workflow, decoded once, with the indexes that producers share."""

    workflow: Workflow
    schedules: tuple[Schedule, ...] = ()
    path: str = ""
    is_stale: bool = False

    @cached_property
    def logic(self) -> Logic:
        """Shared with its exact copies."""
        return logic_of(self.workflow, self.schedules)

    @cached_property
    def graph(self) -> Graph:
        """The workflow as drawn."""
        return placed(self.logic.graph, self.workflow)

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """Of the workflow as drawn."""
        return self.logic.fingerprints.under(self.graph)

    @cached_property
    def bound(self) -> dict[str, Graph]:
        """The workflow as each schedule runs it, by schedule id; under "" if it has none."""
        runs = zip(self.schedules, self.logic.bound, strict=False)
        return {s.id: placed(own, bind(self.workflow, s)) for s, own in runs} or {"": self.graph}

    @cached_property
    def bound_fingerprints(self) -> dict[str, Fingerprints]:
        """Of each of `bound`."""
        shared = zip(self.bound.items(), self.logic.once(_bound_fingerprints), strict=True)
        return {id_: prints.under(graph) for (id_, graph), prints in shared}

    @cached_property
    def with_calls(self) -> dict[str, Graph]:
        """As `bound`, with the rows that it trades with its caller and with what it calls."""
        handovers = {schedule.id: schedule.handover for schedule in self.schedules}
        return {id_: with_calls(graph, handovers.get(id_)) for id_, graph in self.bound.items()}


def _bound_fingerprints(logic: Logic) -> list[Fingerprints]:
    drawn = logic.fingerprints
    return [
        drawn if graph.workflow == logic.workflow else Fingerprints(graph, drawn)
        for graph in logic.bound
    ]


@dataclass(frozen=True)
class Producer:
    """`rows` runs on the executors, and must be a function of a module.

    Each row holds its subject's id as `workflow_id`, by which a later run replaces it.
    `of_work` gives the rows for the work of a task, in some of those tables.
    """

    writes: tuple[TableSpec, ...]
    rows: Callable[[Subject, Settings], Rows]
    of_work: Callable[[Subject, Settings], Rows] | None = None
