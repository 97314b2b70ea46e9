"""Each workflow's column lineage, and its edges in the architecture graph."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import astuple

from etlmgmt_spark.lineage import architecture
from etlmgmt_spark.lineage.flows import Flow, all_dependencies, flows, with_fields
from etlmgmt_spark.lineage.uses import column_uses
from etlmgmt_spark.model.calls import with_calls
from etlmgmt_spark.model.logic import NOWHERE, Logic
from etlmgmt_spark.model.types import type_text
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.pipeline.runtime.shared_rows import Part, SharedRows
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import Row
from etlmgmt_spark.warehouse.tables.lineage import COLUMN_LINEAGE, COLUMN_USES, EDGES


class _Traced(NamedTuple):
    """The rows under each schedule. `edges` begin with those that every schedule has."""

    lineage: Sequence[Sequence[Row]]
    uses: Sequence[Sequence[Row]]
    edges: Sequence[Sequence[Row]]


def lineage_rows(subject: Subject, settings: Settings) -> Rows:
    id_, schedule_ids = subject.workflow.id, [s.id for s in subject.schedules] or [""]
    lineage, uses, edges = subject.logic.once(_traced)
    return {
        COLUMN_LINEAGE: SharedRows(COLUMN_LINEAGE, id_, [*map(Part, lineage, schedule_ids)]),
        COLUMN_USES: SharedRows(COLUMN_USES, id_, [*map(Part, uses, schedule_ids)]),
        EDGES: SharedRows(EDGES, id_, [*map(Part, edges, ["", *schedule_ids])], ("src", "dst")),
    }


def _traced(logic: Logic) -> _Traced:
    lineage, uses, edges = [], [], []
    handovers = [schedule.handover for schedule in logic.schedules] or [None]
    for bound, handover in zip(logic.bound, handovers, strict=True):
        graph = with_calls(bound, handover)
        by_step = with_fields(all_dependencies(graph), handover)
        found = list(column_uses(graph, by_step))
        read = {use.dataset for use in found if use.mode == "read"}
        uses.append([*map(astuple, found)])
        lineage.append(_flow_rows(flows(graph, by_step), read))
        edges.append(architecture.edges(graph, by_step, NOWHERE))
    return _Traced(lineage, uses, _shared_first(edges))


def _flow_rows(found: Iterable[Flow], read: set[str]) -> list[Row]:
    return [
        (
            origin.owner,
            origin.name,
            target.owner,
            target.name,
            "lookup" if origin.kind == "source" and origin.owner not in read else origin.kind,
            is_direct,
            is_gap,
            type_text(limit.type) if limit else "",
            limit.step if limit else "",
        )
        for origin, target, is_direct, is_gap, limit in map(astuple, found)
    ]


def _shared_first(edges: Sequence[Collection[architecture.Edge]]) -> list[list[architecture.Edge]]:
    """An edge that every schedule has is listed once, without a schedule."""
    first, *others = edges
    if not others:
        return [[*first]]
    always = dict.fromkeys(edge for edge in first if all(edge in own for own in others))
    return [[*always], *([edge for edge in own if edge not in always] for own in edges)]


PRODUCER = Producer((COLUMN_LINEAGE, COLUMN_USES, EDGES), lineage_rows, lineage_rows)
