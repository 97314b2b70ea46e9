"""Waves and dead ends.

Workflows, tasks and datasets make a graph of a few edges for each workflow, which one task handles
in linear time. Pregel would take a Spark job for each wave.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from etlmgmt_spark.lineage.dead_ends import Start, idle
from etlmgmt_spark.lineage.run_order import TaskRow
from etlmgmt_spark.lineage.waves import Dependence, Touch
from etlmgmt_spark.model.places import dataset_at
from etlmgmt_spark.pipeline.runtime.stage import Context, Outputs, Stage
from etlmgmt_spark.warehouse.spec import Row
from etlmgmt_spark.warehouse.tables.control_flows import TASKS
from etlmgmt_spark.warehouse.tables.lineage import DEAD_ENDS, WAVES
from etlmgmt_spark.warehouse.tables.repository import DATASET_USES, SCHEDULES, WORKFLOWS

# The columns that the one task needs of each table.
COLUMNS = {
    WORKFLOWS: ("workflow_id",),
    DATASET_USES: ("workflow_id", "mode", "place"),
    SCHEDULES: ("schedule_id", *Start._fields),
    TASKS: TaskRow._fields[:-1],
}
_FOUND = "workflow_id string, wave int, cycle_id string, kind string, dataset string"


def build(context: Context) -> Outputs:
    everything, *others = (
        context.read(spec).select(*names, sf.lit(spec.name).alias("table"))
        for spec, names in COLUMNS.items()
    )
    for other in others:
        everything = everything.unionByName(other, allowMissingColumns=True)
    found: DataFrame = everything.coalesce(1).mapInArrow(_found, _FOUND).persist()
    return {WAVES: found.dropna(subset="wave"), DEAD_ENDS: found.dropna(subset="kind")}


def _found(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    names = {spec.name: own for spec, own in COLUMNS.items()}
    tables = defaultdict(list)
    for row in (row for batch in batches for row in batch.to_pylist()):
        tables[row["table"]].append([row[name] for name in names[row["table"]]])
    waves, dead_ends = waves_and_dead_ends(*(tables[name] for name in names))
    both = [WAVES.arrow(waves), DEAD_ENDS.arrow(dead_ends)]
    yield from pa.concat_tables(both, promote_options="default").to_batches()


def waves_and_dead_ends(*tables: Sequence[Sequence[Any]]) -> tuple[list[Row], list[Row]]:
    """From the `COLUMNS` of each table."""
    workflows, uses, schedules, tasks = tables
    ids = [workflow_id for (workflow_id,) in workflows]
    one_for = cache(dataset_at)  # equal objects take long to compare
    touches = {Touch(id_, one_for(place), mode == "write") for id_, mode, place in uses}
    starts = {schedule_id: Start(*rest) for schedule_id, *rest in schedules}
    run = {schedule_id: start.workflow_id for schedule_id, start in starts.items()}
    rows = [TaskRow._make((*task, run.get(f"{task[0]}/{task[1]}"))) for task in tasks]
    dependence = Dependence(ids, touches, rows)
    unread = [(id_, "unread target", target) for id_, target in dependence.unread()]
    return (
        [(id_, *place) for id_, place in dependence.places().items()],
        [*unread, *((id_, kind, "") for id_, kind in idle(ids, starts.values()))],
    )


STAGE = Stage("waves", tuple(COLUMNS), (WAVES, DEAD_ENDS), build)
