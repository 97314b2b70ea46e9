"""What a workflow does, apart from where it is kept.

Exact copies, as Test and Prod hold, share one `Logic` and all that is derived from it. It holds
nothing but what it is found by, so no result can depend on anything in which two copies differ.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeVar, TypeVarTuple

from msgspec import msgpack
from msgspec.structs import replace

from etlmgmt_spark.model.fingerprint import Fingerprints
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.workflow import Parameter, Workflow

# The repository and the folder of a logic. No export holds this text.
NOWHERE = "\0nowhere\0"
# Copies come one after another, so few need be kept.
_KEPT = 4

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


@dataclass(frozen=True)
class Logic:
    """`schedules` are in the order of the workflow's own."""

    key: bytes = field(repr=False)
    workflow: Workflow = field(compare=False)
    schedules: tuple[Schedule, ...] = field(compare=False)
    _derived: dict[object, tuple[object, Any]] = field(compare=False, default_factory=dict)

    @cached_property
    def graph(self) -> Graph:
        """As drawn."""
        return Graph(self.workflow)

    @cached_property
    def bound(self) -> list[Graph]:
        """As each schedule runs it; as drawn if it has none."""
        return [self.graph.bound(schedule) for schedule in self.schedules] or [self.graph]

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return Fingerprints(self.graph)

    def once(
        self, derive: Callable[["Logic", *_Arguments], _Result], *arguments: *_Arguments
    ) -> _Result:
        """Keeps the result for the last arguments. All copies share it, so none may change it."""
        known = self._derived.get(derive)
        if known is None or known[0] != arguments:
            known = self._derived[derive] = arguments, derive(self, *arguments)
        result: _Result = known[1]
        return result


def logic_of(workflow: Workflow, schedules: Sequence[Schedule]) -> Logic:
    def moved(text: str) -> str:
        return text.replace(f"{workflow.repository}/{workflow.folder}/", f"{NOWHERE}/{NOWHERE}/")

    def unplaced(parameters: Sequence[Parameter]) -> tuple[Parameter, ...]:
        return tuple(replace(p, bound_to=moved(p.bound_to)) for p in parameters)

    drawn = replace(
        workflow,
        repository=NOWHERE,
        folder=NOWHERE,
        parameters=unplaced(workflow.parameters),
        files=(),
        native=(),
        project=workflow.project_id if _has_answers(workflow, schedules) else "",
        **dict.fromkeys(("variant", "directory", "home", "owner"), ""),
    )
    runs = tuple(
        replace(
            s,
            id=moved(s.id),
            workflow_id=drawn.id,
            control_flow_id=moved(s.control_flow_id),
            parameters=unplaced(s.parameters),
            native=(),
        )
        for s in schedules
    )
    return first_alike(Logic(msgpack.encode((drawn, runs)), drawn, runs))


def _has_answers(workflow: Workflow, schedules: Sequence[Schedule]) -> bool:
    """Settings that set its datasets apart may name them with their project."""
    overridden = (Step(o.step, o.operation) for s in schedules for o in s.overrides)
    datasets = (table.dataset for step in (*workflow.steps, *overridden) for table in step.tables)
    return any(dataset.apart_from or dataset.in_sql for dataset in datasets)


@lru_cache(maxsize=_KEPT)
def first_alike(logic: Logic) -> Logic:
    return logic


def placed(logic: Graph, workflow: Workflow) -> Graph:
    """The graph of a workflow, with the steps and the indexes of its logic's."""
    shared = logic.workflow
    return logic.linked_alike(replace(workflow, steps=shared.steps, links=shared.links))
