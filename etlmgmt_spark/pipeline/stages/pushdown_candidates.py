"""The cleaning of each workflow, pushed to its sources and ranked across the repository."""

from pyspark.sql import Window
from pyspark.sql import functions as sf

from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.logic import Logic, placed
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.pipeline.runtime.stage import Context, Outputs, Stage
from etlmgmt_spark.rewrite.pushdown.analyses import Analysis
from etlmgmt_spark.rewrite.pushdown.candidate import Candidate
from etlmgmt_spark.rewrite.pushdown.description import described
from etlmgmt_spark.rewrite.pushdown.discovery.candidate_ids import placed_id
from etlmgmt_spark.rewrite.pushdown.options import PushdownOptions
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.tables.pushdown import CLEANINGS, PUSHDOWN_CANDIDATES


def rows(subject: Subject, settings: Settings) -> Rows:
    analysed = subject.logic.once(_analysed, settings.pushdown)
    return {
        CLEANINGS: [
            (
                found.id,
                subject.workflow.id,
                schedule_id,
                found.change.source.table.dataset.id,
                found.change.source.field.name,
                "+".join(found.kinds),
                found.port[0],
                found.is_layout,
                description,
                found.reasons,
                placed_id(found.change, graph),
            )
            for (schedule_id, own), (shared, cleanings) in zip(
                subject.bound.items(), analysed, strict=True
            )
            if cleanings
            for graph in [placed(shared, own.workflow)]
            for found, description in cleanings
        ]
    }


def _analysed(
    logic: Logic, options: PushdownOptions
) -> list[tuple[Graph, list[tuple[Candidate, str]]]]:
    """Under each schedule, the graph that was analysed and its candidates, each in words."""
    analyses = (Analysis(graph, options) for graph in logic.bound)
    return [(a.graph, [(c, described(c, a.graph)) for c in a.candidates]) for a in analyses]


def build(context: Context) -> Outputs:
    alike = Window.partitionBy("candidate_id")
    is_shared = sf.min("placed_id").over(alike) != sf.max("placed_id").over(alike)
    own_id = sf.when(is_shared, sf.col("placed_id")).otherwise(sf.col("candidate_id"))
    cleanings = context.read(CLEANINGS).withColumn("candidate_id", own_id)
    counted = cleanings.groupBy("candidate_id").agg(
        sf.size(sf.collect_set("workflow_id")).alias("workflows"),
        sf.min(sf.size("reasons") > 0).alias("is_refused"),
        sf.min("layout").alias("only_layout"),
    )
    best = (sf.desc("workflows"), sf.col("candidate_id"))
    # The first rank is kept for a true repair, and stays free if there is none.
    place = sf.row_number().over(Window.orderBy("only_layout", "is_refused", *best))
    counted = counted.withColumn("is_later", (place > 1) | sf.col("only_layout"))
    order = Window.partitionBy("is_later").orderBy("is_refused", "only_layout", *best)
    ranks = counted.withColumn("rank", sf.row_number().over(order) + sf.col("is_later").cast("int"))
    ranked = cleanings.join(ranks, "candidate_id", how="inner")
    return {PUSHDOWN_CANDIDATES: ranked.select(*PUSHDOWN_CANDIDATES.schema.names)}


PRODUCER = Producer(writes=(CLEANINGS,), rows=rows)
STAGE = Stage("pushdown_candidates", reads=(CLEANINGS,), writes=(PUSHDOWN_CANDIDATES,), build=build)
