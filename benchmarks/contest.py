"""What the benchmarks of the kernels share: generated vectors, and a race whose results must agree.

Every contender goes from Parquet to Parquet on all cores. Spark is started, and our kernel is
compiled and loaded, before anything is timed.
"""

from collections.abc import Callable
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from scipy.sparse import csr_matrix

from benchmarks.generated_vectors import generated_vectors
from benchmarks.harness import Bench, Figure, say, side_by_side
from etlmgmt_spark.match.kernels.matrix import matrix_of_packed
from etlmgmt_spark.match.options import MatchOptions
from etlmgmt_spark.match.vector import DECIMALS
from etlmgmt_spark.pipeline.runtime.session import spark_session
from etlmgmt_spark.pipeline.stages.similarity import all_pairs
from etlmgmt_spark.settings import SparkOptions
from etlmgmt_spark.warehouse.commit import ROW_GROUP_BYTES

_XML_BYTES = 3 << 30  # of 100,000 generated workflows, for which a run would tune Spark
OPTIONS = MatchOptions()
LEAST = OPTIONS.threshold - 10.0**-DECIMALS / 2
PAIRS = "SELECT workflow_a AS a, workflow_b AS b, cosine AS value FROM '{}/*.parquet'"

_DIFFERING = """FROM ({}) x FULL JOIN ({}) y USING (a, b)
    WHERE coalesce(abs(x.value - y.value) > 1e-8, true) LIMIT 1"""


def write(rows: DataFrame, folder: Path) -> None:
    """As the pipeline writes a table's files."""
    options = {"compression": "zstd", "parquet.block.size": str(ROW_GROUP_BYTES)}
    rows.write.mode("overwrite").options(**options).parquet(str(folder))


class Contest:
    """Contenders leave their results in the folders `ours` and `theirs`."""

    def __init__(self, bench: Bench, count: int) -> None:
        log = bench.scratch / "spark.log"
        self.spark = spark_session(SparkOptions(), size=_XML_BYTES, log=log)
        self.cores, self.count = self.spark.sparkContext.defaultParallelism, count
        self.folder = bench.kept(
            f"vectors_{count}", lambda folder: write(generated_vectors(self.spark, count), folder)
        )
        self.vectors = self.spark.read.parquet(str(self.folder))
        self.ours, self.theirs = bench.scratch / "ours", bench.scratch / "theirs"
        self.theirs.mkdir()
        self._repeats = bench.size(3, 1, "repeats")
        say("Warming up")
        self.our_pairs()

    def our_pairs(self) -> None:
        write(all_pairs(self.vectors, self.count, OPTIONS), self.ours)

    def read(self) -> tuple[pa.Array, csr_matrix]:
        rows = pq.read_table(self.folder).sort_by("workflow_id")
        matrix = matrix_of_packed(rows["cosine_dimensions"], rows["cosine_weights"])
        return rows["workflow_id"].combine_chunks(), csr_matrix(matrix)

    def race(
        self,
        work: str,
        ours: Callable[[], None],
        theirs: Callable[[], None],
        name: str,
        goal: float,
        compared: str = PAIRS,
    ) -> Figure:
        """The baseline takes long, and runs once."""
        (our_time,) = side_by_side(ours, repeats=self._repeats)
        say(f"{work}: {our_time:.2f} s; now {name}")
        (their_time,) = side_by_side(theirs, repeats=1)
        a, b = compared.format(self.ours), compared.format(self.theirs)
        if differing := duckdb.sql(_DIFFERING.format(a, b)).fetchall():
            raise AssertionError(f"{work}: {name} differs, as in {differing[0]}")
        work = f"{work}, {self.count:,} workflows"
        return Figure(work, our_time, their_time, name, "faster", goal)
