"""Lineage as OpenLineage job events, with column facets."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby, product
from operator import itemgetter
from typing import Any
from urllib.parse import quote

from msgspec import Raw, Struct, json
from openlineage.client.event_v2 import Job, JobEvent
from openlineage.client.facet_v2 import column_lineage_dataset as facet
from openlineage.client.serde import Serde

from etlmgmt_spark.lineage.walk import ANY, PLACED, Query
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.encoding import decode_work
from etlmgmt_spark.model.places import dataset_at, path_of

PRODUCER = "urn:etlmgmt"
_WORKFLOWS_A_QUERY = 1000
_FIRST_TWO = itemgetter(0, 1)

# An OpenLineage namespace and name.
_Name = tuple[str, str]


class _InputField(Struct, gc=False):
    """There are millions, which the client's own classes would take minutes to write."""

    namespace: str
    name: str
    field: str
    transformations: Raw


def _transformation(is_direct: bool, is_gap: bool, is_copy: bool) -> Raw:
    how = facet.Transformation(
        type="DIRECT" if is_direct else "INDIRECT",
        subtype=("IDENTITY" if is_copy else "TRANSFORMATION") if is_direct else None,
        description="assumed, across a step that is not understood" if is_gap else None,
    )
    return Raw(json.encode([Serde.to_dict(how)]))


_TRANSFORMATIONS = [_transformation(*flags) for flags in product((False, True), repeat=3)]
_FACET = Serde.to_dict(facet.ColumnLineageDatasetFacet({}, producer=PRODUCER))


def events(query: Query, time: str) -> Iterator[bytes]:
    """One line of JSON for each workflow under each of its schedules, and each task's work."""
    workflows = query("SELECT workflow_id, tool FROM workflows ORDER BY 1", ())
    stored = query("SELECT work FROM control_flows WHERE work IS NOT NULL ORDER BY work_id", ())
    work = (decode_work(encoded) for (encoded,) in stored)
    workflows += [(one.id, one.workflow.tool) for one in work]
    blank = Serde.to_dict(JobEvent(eventTime=time, producer=PRODUCER, job=Job("", "")))
    for start in range(0, len(workflows), _WORKFLOWS_A_QUERY):
        tools = {row[0]: row[1] for row in workflows[start : start + _WORKFLOWS_A_QUERY]}
        chosen = "WHERE workflow_id IN (SELECT unnest(?))"
        uses = query(f"FROM {PLACED} {chosen} ORDER BY ALL", [list(tools)])
        # The inputs of a column come as one text, as an object for each part takes far longer.
        flows = query(
            f"""SELECT workflow_id, schedule_id, list(target_dataset), list(target_column),
                list(inputs)
            FROM (SELECT workflow_id, schedule_id, target_dataset, target_column,
                    to_json(list(concat_ws(chr(0), source_dataset, source_column,
                        4 * direct::INT + 2 * gap::INT + (narrowest_type <> '')::INT))) AS inputs
                FROM column_lineage {chosen} AND '{ANY}' NOT IN (target_column, source_column)
                GROUP BY ALL) GROUP BY ALL""",
            [list(tools)],
        )
        by_job = {_FIRST_TWO(row): row[2:] for row in flows}
        for job, rows in groupby(uses, key=_FIRST_TWO):
            named = {"namespace": tools[job[0]], "name": " under ".join(filter(None, job))}
            own = sorted(zip(*by_job.get(job, ()), strict=True))
            yield json.encode(blank | {"job": blank["job"] | named} | _datasets(list(rows), own))


def _datasets(uses: list[tuple[Any, ...]], flows: list[tuple[Any, ...]]) -> dict[str, object]:
    sources, targets = (
        {row[2]: _name(dataset_at(row[4])) for row in uses if row[3] == writes}
        for writes in (False, True)
    )

    @cache
    def input_field(packed: str) -> Raw | None:
        source, name, how = packed.split("\0")
        if source not in sources:
            return None
        return Raw(json.encode(_InputField(*sources[source], name, _TRANSFORMATIONS[int(how)])))

    fields: dict[str, dict[str, object]] = defaultdict(dict)
    for target, column, packed in flows:
        if inputs := [*filter(None, map(input_field, sorted(json.decode(packed))))]:
            fields[target][column] = {"inputFields": inputs}
    return {
        "inputs": [_dataset(name, {}, "inputFacets") for name in sources.values()],
        "outputs": [
            _dataset(name, {"columnLineage": _FACET | {"fields": fields[target]}}, "outputFacets")
            for target, name in targets.items()
        ],
    }


def _dataset(name: _Name, facets: dict[str, object], of_its_side: str) -> dict[str, object]:
    return {"namespace": name[0], "name": name[1], "facets": facets, of_its_side: {}}


def _name(place: Dataset) -> _Name:
    """Where an export names no host, the connection stands for the namespace."""
    if place.kind == "file":
        return "file", path_of(place) if place.address else place.name
    address = dict(place.address)
    name = ".".join(filter(None, (address.get("database"), place.owner, place.name)))
    if server := ":".join(filter(None, (address.get("host"), address.get("port")))):
        return f"{place.dialect or 'jdbc'}://{server}", name
    return address.get("url") or f"connection://{quote(place.connection or 'unknown')}", name
