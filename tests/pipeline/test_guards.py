"""What keeps a warehouse from harm, in whole runs."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from msgspec.structs import replace

from etlmgmt_spark import api
from etlmgmt_spark.cli.main import main
from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.importing.objects import Found, stored
from etlmgmt_spark.formats.registry import import_exports
from etlmgmt_spark.model.encoding import uncompressed
from etlmgmt_spark.pipeline.importing.file_history import Scan, as_table
from etlmgmt_spark.pipeline.importing.object_rows import object_row, objects_in
from etlmgmt_spark.pipeline.runtime.stage import spark_schema
from etlmgmt_spark.pipeline.runtime.store import Store
from etlmgmt_spark.warehouse.commit import commit_rows
from etlmgmt_spark.warehouse.publish import commit_runs
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.runs import read_runs
from etlmgmt_spark.warehouse.spec import TEXT, column, table
from etlmgmt_spark.warehouse.tables.imports import OBJECTS, SCANS
from tests.fixtures import EXAMPLES
from tests.formats.exports import write
from tests.pipeline.estate import contents, export
from tests.warehouse.filling import record

pytestmark = pytest.mark.spark

NOTES = table("notes", "", column("text", TEXT, ""))
SECRET = "Zq7vK2mXw9"


def test_a_run_that_would_remove_most_workflows_stops(examples_warehouse, tmp_path, capsys):
    warehouse = shutil.copytree(examples_warehouse, tmp_path / "w")
    before, one = contents(warehouse), EXAMPLES / "master_data.xml"
    assert main(["run", str(one), "--warehouse", str(warehouse)]) == 1
    assert "would remove 6 of 7 workflows" in capsys.readouterr().err
    with pytest.raises(RefusedError, match="allow_removals=True"):
        api.run(one, warehouse=warehouse, stages=["import"])
    assert contents(warehouse) == before
    latest = {n: DeltaTable(warehouse / n).to_pyarrow_dataset().count_rows() for n in before}
    assert latest == {name: len(rows) for name, rows in before.items()}
    assert api.run(EXAMPLES, warehouse=warehouse)["changes"] == {}
    assert contents(warehouse) == before
    confirmed = api.run(one, warehouse=warehouse, stages=["import"], allow_removals=True)
    assert confirmed["files"] == {"read": 1}


@pytest.mark.parametrize("name", ["w", "a b's [w]"])
def test_the_views_follow_a_warehouse_that_has_moved(spark, tmp_path, name):
    def seen(warehouse):
        for statement in (warehouse / "views.sql").read_text().split(";")[:-1]:
            spark.sql(statement)
        return spark.table("runs").count()

    record(first := tmp_path / name, {})
    assert seen(first) == 1
    record(first, {})
    moved = first.rename(tmp_path / f"moved {name}")
    spark.conf.set("etlmgmt.warehouse", str(moved))
    try:
        assert seen(moved) == 2
    finally:
        spark.conf.unset("etlmgmt.warehouse")
    api.vacuum(9, warehouse=moved)
    assert seen(moved) == 2


def holders(warehouse, text):
    """The folders with a file that holds the text, however it is compressed."""

    def bytes_of(path):
        rows = pq.read_table(path) if path.suffix == ".parquet" else pa.table({})
        batches = rows.to_batches() if path.parent.name == OBJECTS.name else ()
        objects = (raw.content for batch in batches for raw in objects_in(batch))
        cells = (cell for row in rows.to_pylist() for cell in row.values())
        models = (uncompressed(cell) for cell in cells if isinstance(cell, bytes) and not batches)
        return b"".join([path.read_bytes(), repr(rows.to_pylist()).encode(), *objects, *models])

    files = filter(lambda path: path.is_file(), warehouse.rglob("*"))
    return {path.parent.name for path in files if text.encode() in bytes_of(path)}


def as_the_first_edition_left_it(spark, exports, warehouse):
    """With a secret in each mapping, in the statistics of Spark's writer, and in a failure."""
    variable = f'<MAPPINGVARIABLE NAME="$$PASSWORD" DEFAULTVALUE="{SECRET}"/></MAPPING>'.encode()
    imported = import_exports([exports])
    objects = [
        stored(
            Found(o.key, o.role, o.content.replace(b"</MAPPING>", variable), o.line, o.needs),
            o.path,
        )
        for o in imported.objects
    ]
    pairs = zip(objects, imported.objects, strict=True)
    rows = [object_row(replace(new, enclosure=old.enclosure)) for new, old in pairs]
    record(warehouse, {}, software={})
    record(warehouse, {}, "failed", software={})
    notes = spark.createDataFrame([(SECRET,)], spark_schema(NOTES))
    store = Store(spark, warehouse, by_spark=True)
    spark.conf.set("spark.databricks.delta.stats.collect", "true")
    store.write(NOTES, notes)
    spark.conf.set("spark.databricks.delta.stats.collect", "false")
    commit_rows(warehouse, NOTES, NOTES.arrow([]))
    tables = {
        OBJECTS.name: store.write(OBJECTS, OBJECTS.arrow(rows)),
        SCANS.name: store.write(SCANS, as_table(SCANS, (Scan(r, "") for r in imported.reports))),
        NOTES.name: store.write(NOTES, NOTES.arrow([])),
    }
    complete, failed = read_runs(warehouse)
    complete = complete.holding(tables)._replace(recipes={"scan": "{}"}, status="partial")
    commit_runs(warehouse, [complete, failed._replace(message=f"near {SECRET}")])


def test_an_upgrade_and_the_vacuum_that_it_names_leave_no_secret(spark, tmp_path):
    exports = write(tmp_path / "exports", {"a.xml": export("a"), "b.xml": export("b")})
    as_the_first_edition_left_it(spark, exports, warehouse := tmp_path / "w")
    assert holders(warehouse, SECRET) == {"objects", "runs", "notes", "_delta_log"}
    summary = api.run(write(exports, {"b.xml": "<POWERMART>"}), warehouse=warehouse)
    assert "`etlmgmt vacuum --keep 1`" in summary["notes"][-1]
    api.vacuum(1, warehouse=warehouse)
    assert holders(warehouse, SECRET) == set()
    workflows = Warehouse.open(warehouse).rows("SELECT name, stale FROM workflows ORDER BY 1")
    assert workflows == [("a", False), ("b", True)]
    assert spark.read.format("delta").load(str(warehouse / NOTES.name)).count() == 0
    assert not any(
        "earlier release" in note for note in api.run(exports, warehouse=warehouse)["notes"]
    )
