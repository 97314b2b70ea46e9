import json
import random

import networkx as nx
import pytest

from etlmgmt_spark.activities import templates as t
from etlmgmt_spark.activities.scenario import file
from etlmgmt_spark.cli.main import main
from etlmgmt_spark.lineage.paths import REACHED, walking
from etlmgmt_spark.lineage.upstream import upstream
from etlmgmt_spark.lineage.walk import Spot, Walker
from etlmgmt_spark.model.repository import MemoryRepository
from etlmgmt_spark.model.work import Work
from etlmgmt_spark.pipeline.stages import describe, lineage
from tests.lineage.building import filled, load, random_loads, stored
from tests.warehouse.filling import fill


@pytest.mark.parametrize("seed", range(3))
def test_reachability_equals_a_search_in_memory(tmp_path, seed):
    workflows, pairs = random_loads(random.Random(seed))
    walker, graph = Walker(filled(tmp_path, workflows)), nx.DiGraph(list(pairs.values()))
    for dataset in sorted(graph)[:6]:
        spot = Spot(dataset, "ID")
        before, after = (
            find(graph, dataset) | {dataset} for find in (nx.ancestors, nx.descendants)
        )
        assert {(s.workflow_id, s.dataset) for s in upstream(walker, spot)} == {
            (workflow, source) for workflow, (source, target) in pairs.items() if target in before
        }
        with walking(walker, "downstream") as walk:
            walk.follow({spot: ()})
            reached = walk.query(f"SELECT workflow_id FROM {REACHED}", ())
        assert {workflow for (workflow,) in reached} == {
            workflow for workflow, (source, _) in pairs.items() if source in after
        }


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """RAW -> STAGE -> MART -> a file, and a reader of a STAGE on an unknown connection."""
    location = tmp_path_factory.mktemp("chain")
    out = file("/out/names.csv", {"ID": "int", "NAME": "varchar(99)"})
    workflows = [
        load("stage", stored("RAW"), stored("STAGE")),
        load("mart", stored("STAGE"), stored("MART", 10), t.selection("ID > 0")),
        load("export", stored("MART", 10), out, t.function_application(NAME="upper(NAME)")),
        load("maybe", stored("STAGE", connection="$DBConnection1"), stored("COPY")),
    ]
    filled(location, workflows)

    def run(capsys, *words, status=0):
        assert main([*words, "--warehouse", str(location), "--format", "json"]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def effects(rows):
    return {
        (r["workflow_id"].rpartition("/")[2], r["dataset"], r["column"]): r["effect"] for r in rows
    }


def test_lineage_walks_upstream(ask, capsys):
    rows = ask(capsys, "lineage", "names.csv.name")
    assert [(r["dataset"], r["column"], r["direct"]) for r in rows] == [
        ("DB.MART", "NAME", True),
        ("DB.STAGE", "ID", False),
        ("DB.STAGE", "NAME", True),
        ("DB.RAW", "ID", False),
        ("DB.RAW", "NAME", True),
    ]
    assert rows[-1]["path"][::2] == [
        "DB.RAW.NAME",
        "DB.STAGE.NAME",
        "DB.MART.NAME",
        "/out/names.csv.NAME",
    ]
    assert len(ask(capsys, "lineage", "names.csv.name", "--direct")) == 3


def test_an_unresolved_connection_is_followed_and_marked(ask, capsys):
    rows = ask(capsys, "lineage", "COPY.ID")
    assert [(r["dataset"], r["gap"]) for r in rows] == [
        ("$DBConnection1.STAGE", False),
        ("DB.RAW", True),
    ]


def test_a_drop_breaks_its_readers_and_affects_the_rest(ask, capsys):
    assert effects(ask(capsys, "impact", "RAW.NAME", "--change", "drop")) == {
        ("stage", "DB.RAW", "NAME"): "broken",
        ("stage", "DB.STAGE", "NAME"): "broken",
        ("mart", "DB.MART", "NAME"): "affected",
        ("maybe", "DB.COPY", "NAME"): "affected",
        ("export", "/out/names.csv", "NAME"): "affected",
    }


@pytest.mark.parametrize(
    ("new_type", "expected"),
    [
        ("varchar(8)", {}),
        ("varchar(15)", {("mart", "DB.MART", "NAME"): "truncated"}),
        (
            "varchar(50)",
            {("stage", "DB.RAW", "NAME"): "truncated", ("stage", "DB.STAGE", "NAME"): "truncated"},
        ),
        ("date", {("stage", "DB.RAW", "NAME"): "broken"}),
    ],
)
def test_a_retype_is_cut_at_the_first_narrower_column(ask, capsys, new_type, expected):
    found = effects(ask(capsys, "impact", "RAW.NAME", "--change", f"retype={new_type}"))
    assert {key: effect for key, effect in found.items() if effect != "affected"} == expected


def test_an_addition_matters_only_to_writers_and_to_positions(ask, capsys):
    found = effects(ask(capsys, "impact", "MART.NEW", "names.csv.NEW", "--change", "add"))
    assert found == {
        ("mart", "DB.MART", "NEW"): "affected",
        ("export", "/out/names.csv", "NEW"): "broken",
    }


def test_a_column_that_is_dropped_and_added_again_is_retyped(ask, capsys):
    together = ask(
        capsys, "impact", "RAW.NAME", "RAW.NAME", "--change", "drop", "--change", "add=varchar(15)"
    )
    assert together == ask(capsys, "impact", "RAW.NAME", "--change", "retype=varchar(15)")


def test_a_dataset_breaks_its_writers_too(ask, capsys):
    found = effects(ask(capsys, "impact", "MART", "--change", "rename"))
    assert found[("mart", "DB.MART", "*")] == found[("export", "DB.MART", "*")] == "broken"


def test_a_step_reaches_what_it_feeds(ask, capsys):
    found = effects(ask(capsys, "impact", "mart#selection", "--change", "drop"))
    assert (found[("mart", "DB.MART", "ID")], found[("export", "/out/names.csv", "ID")]) == (
        "broken",
        "affected",
    )
    assert len(ask(capsys, "impact", "mart#selection", "--change", "rename")) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("lineage", "MART.NOPE"), "They name: ID, NAME"),
        (("lineage", "MARZ.ID"), "Did you mean 'MART'"),
        (("impact", "MART", "--change", "paint"), "is no change"),
        (("impact", "mart#nope", "--change", "drop"), "has no step nope"),
    ],
)
def test_a_wrong_call_says_why(ask, capsys, words, message):
    assert message in ask(capsys, *words, status=2)


def test_openlineage_events_carry_column_facets(ask, capsys, tmp_path):
    ask(capsys, "lineage", "--openlineage", str(tmp_path / "events.ndjson"))
    events = [json.loads(line) for line in (tmp_path / "events.ndjson").read_text().splitlines()]
    (mart,) = (event for event in events if event["job"]["name"].endswith("/mart"))
    assert [(d["namespace"], d["name"]) for d in mart["inputs"]] == [("connection://DB", "STAGE")]
    fields = mart["outputs"][0]["facets"]["columnLineage"]["fields"]["NAME"]["inputFields"]
    assert [(f["field"], f["transformations"][0]["type"]) for f in fields] == [
        ("ID", "INDIRECT"),
        ("NAME", "DIRECT"),
    ]


def test_openlineage_has_an_event_for_the_work_of_a_task(tmp_path):
    work = Work(load("task", stored("A"), stored("B")))
    fill(tmp_path, MemoryRepository([], work=[work]), (describe.PRODUCER, lineage.PRODUCER))
    events = tmp_path / "events.ndjson"
    assert main(["lineage", "--openlineage", str(events), "--warehouse", str(tmp_path)]) == 0
    event = json.loads(events.read_text())
    assert (event["job"]["name"], [d["name"] for d in event["outputs"]]) == (work.id, ["B"])


def test_a_long_table_of_effects_names_the_columns_of_a_dataset_in_one_line(
    ask, capsys, monkeypatch, tmp_path
):
    filled(tmp_path, [load("a", stored("A"), stored("B")), load("b", stored("B"), stored("C"))])
    monkeypatch.setattr("etlmgmt_spark.cli.impact._MOST_LINES", 1)
    assert main(["impact", "A", "--change", "drop", "--warehouse", str(tmp_path)]) == 0
    printed = capsys.readouterr()
    [line] = [line for line in printed.out.splitlines() if line.startswith("affected")]
    assert line.endswith("ID, NAME")
    assert "--format csv or json" in printed.err
    assert len(ask(capsys, "impact", "RAW.NAME", "--change", "drop")[0]["path"]) == 2
