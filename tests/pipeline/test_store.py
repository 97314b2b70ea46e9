import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from etlmgmt_spark.pipeline.runtime.store import Store
from etlmgmt_spark.pipeline.runtime.table_files import _FILE_BYTES, written
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.spec import INT, TEXTS, column, table
from etlmgmt_spark.warehouse.tables.repository import PROBLEMS
from etlmgmt_spark.warehouse.vacuum import vacuum
from tests.warehouse.filling import record

pytestmark = pytest.mark.spark

THINGS = table(
    "things", "", column("n", INT, "A number."), column("words", TEXTS, "Words."), order=("n",)
)


def test_both_writers_can_take_turns_on_one_table(spark, tmp_path):
    location = tmp_path / "a b"
    location.mkdir()
    for by_spark, count in [(False, 3), (True, 2), (True, 0), (False, 0)]:
        store = Store(spark, location, by_spark)
        frame = spark.range(count).selectExpr("array('a') AS words", "0 AS extra", "id AS n")
        stored = store.write(THINGS, frame)
        expected = [(n, ["a"]) for n in range(count)]
        tables = Warehouse(location, {"things": stored.version})
        assert (stored.rows, tables.rows("FROM things ORDER BY n")) == (count, expected)
        assert sorted(map(tuple, store.read(THINGS, stored.version).collect())) == expected
        delta = DeltaTable(location / "things")
        assert (delta.protocol()[:2], delta.version()) == ((1, 2), stored.version)
        assert delta.schema().fields[0].metadata["comment"] == "A number."


def test_tasks_write_sorted_files_of_a_bounded_size_beside_other_rows(spark, tmp_path):
    def work(batches):
        for n in (n for batch in batches for n in batch["id"].to_pylist()):
            yield THINGS, THINGS.batch([(-n, ["x" * (_FILE_BYTES // 2)])])

    files = written(tmp_path, spark.range(5, numPartitions=1), [THINGS], work)[THINGS]
    held = [pq.read_table(path, columns=["n"])["n"].to_pylist() for path in files.paths]
    assert sorted(held) == [[-4], [-3, -2], [-1, 0]]
    other = spark.range(7, 8).selectExpr("id AS n", "array('a') AS words")
    stored = Store(spark, tmp_path, False).write(THINGS, files._replace(other=other))
    found = Warehouse(tmp_path, {"things": stored.version}).rows("SELECT n FROM things ORDER BY n")
    assert (stored.rows, found) == (6, [(-4,), (-3,), (-2,), (-1,), (0,), (7,)])


def test_vacuum_deletes_the_files_of_a_task_that_failed_and_no_other(spark, tmp_path):
    def work(batches):
        yield PROBLEMS, PROBLEMS.batch([("x" * _FILE_BYTES, *[""] * 5)])
        raise ValueError("lost")

    record(tmp_path, {PROBLEMS: []})
    (tmp_path / "problems" / "part-mine.parquet").write_bytes(b"")
    with pytest.raises(Exception, match="lost"):
        written(tmp_path, spark.range(1, numPartitions=1), [PROBLEMS], work)
    swept = vacuum(tmp_path, 1)
    assert (swept["files"], swept["unrecorded"]) == (1, ["problems/part-mine.parquet"])
