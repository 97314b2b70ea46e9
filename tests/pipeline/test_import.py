from unittest.mock import ANY

import pytest
from msgspec import msgpack
from msgspec.structs import asdict

from etlmgmt_spark.formats.options import ImportOptions
from etlmgmt_spark.model.encoding import uncompressed
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.pipeline.importing import build, scan
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.tables.imports import CONTROL_FLOWS, IMPORTS, MODELS, OBJECTS
from tests.formats.exports import document, imported, objects, session, zipped
from tests.formats.importing.test_linking import shared_folder, versions

pytestmark = pytest.mark.spark

FINELY_DIVIDED = ImportOptions(range_mb=1e-3, batch_mb=1e-4, objects_per_linker=8)


@pytest.mark.parametrize("options", [ImportOptions(), FINELY_DIVIDED], ids=["whole", "divided"])
def test_the_stages_give_what_one_process_gives(run_stage, tmp_path, options):
    files = versions() | shared_folder()
    files["cut"] = document(*objects("a"), G=objects("b"))[:-90]
    files["z.zip"] = zipped(
        {"a": document(session("loose", "absent")), "b": "[F.s]\n$$A=1", "c": ""}
    )
    expected = imported(tmp_path, files)
    stages = [scan.STAGE, build.STAGE]
    tables = run_stage(stages, settings=Settings(imports=options), exports=[tmp_path])

    for row, report in zip(tables[IMPORTS], map(asdict, expected.reports), strict=True):
        assert row == {name: report.get(name) for name in row} | {"digest": ANY, "stale": False}
    assert {row["status"] for row in tables[IMPORTS]} == {"read", "partial", "skipped", "failed"}
    assert sorted((row["path"], row["line"], row["hash"]) for row in tables[OBJECTS]) == sorted(
        (raw.path, raw.line, raw.hash) for raw in expected.objects
    )
    for spec in (MODELS, CONTROL_FLOWS):
        found = (
            (r["paths"], r["model"] and uncompressed(r["model"]), uncompressed(r["schedules"]))
            for r in tables[spec]
        )
        assert sorted(found) == sorted(
            (list(b.paths), b.model and msgpack.encode(b.model), msgpack.encode(b.schedules))
            for b in expected.built
            if isinstance(b.model, Workflow) == (spec == MODELS)
        )
