"""Merges that would load other rows, as the jobs only seem to be independent or alike."""

import pytest

from etlmgmt_spark.formats.registry import read_exports
from etlmgmt_spark.formats.xml_tree import parse, xml
from etlmgmt_spark.rewrite.deploy import deploy
from etlmgmt_spark.rewrite.merge.merge import merge
from tests.formats.talend.jobs import Job, Out
from tests.formats.talend.running import kinds
from tests.formats.talend.test_places import LOADED, borrowing, calling, merged, reading
from tests.shared import CRM


@pytest.mark.corpus
def test_the_papers_mappings_still_merge_as_jobs(tmp_path):
    mappings = read_exports([CRM])
    ids = [w.id for w in mappings.workflows.values() if w.name in ("m_load_catalog", "m_load_www")]
    for name, content in deploy(mappings, ids, "talend").files.items():
        (tmp_path / name).write_bytes(content)
    jobs = read_exports([tmp_path])
    result = merge(jobs, list(jobs.workflows))
    assert result.status == "merged", result.reasons
    assert kinds(result.workflow)["write"] == 1
    for host, path in zip(("north", "south"), sorted(tmp_path.glob("*.item")), strict=True):
        root = parse(path.read_bytes())
        root.find("context/*[@name='GEO_host']").set("value", host)
        path.write_bytes(xml(root))
    jobs = read_exports([tmp_path])
    assert "GEO_host" in merge(jobs, list(jobs.workflows)).reasons[0]


def test_contexts_from_two_files_of_one_name_are_two():
    places = ({"IMPLICIT_TCONTEXTLOAD_FILE": f'"/{n}/etl.cfg"'} for n in ("north", "south"))
    jobs = (
        reading(name, {"host": "db"}, LOADED | place, HOST="context.host")
        for name, place in zip("ab", places, strict=True)
    )
    assert "/south/etl.cfg" in merged(*jobs).reasons[0]


def test_a_reader_of_a_wildcard_does_not_run_beside_a_writer_that_fits():
    a, b = Job("a"), Job("b")
    a.node("tFileOutputDelimited", a.read("T", "s"), FILENAME='"/in/day.csv"')
    b.write(b.node("tFileInputDelimited", schema="s", FILENAME='"/in/*.csv"'))
    assert "day.csv" in merged(a, b).reasons[0]


def test_two_connections_to_one_server_lead_to_one_table():
    (a, first), (b, second) = (borrowing(name, "db.example") for name in "ab")
    a.write(a.read("T", "s", **first), "STAGE", **first)
    b.write(b.read("STAGE", "s", **second), "FACT", **second)
    assert "STAGE" in merged(a, b).reasons[0]


@pytest.mark.parametrize(("host", "status"), [("10.0.0.7", "refused"), ("far.example", "merged")])
def test_a_job_is_not_moved_behind_what_may_read_its_table(host, status):
    rates, user = Job("rates"), Job("b")
    rates.write(rates.read("FEED", "s"), "RATES", HOST=f'"{host}"')
    user.write(user.read("RATES", "s"), "B", "DWH")
    source = reading("a")
    rates.write(rates.read("A", "s", database="DWH"), "COPY")
    assert merged(source, rates, user, calling("all", "a", "rates", "b")).status == status


def dying(job):
    rows = job.read("T", "s")
    job.node("tDie", job.filter(rows, ("s", "==", "null"))[0])
    job.write(job.read("T", "s"), "CHECKED")


def throwing(job):
    code = "if (input_row.s == null) throw new Exception(); output_row.s = input_row.s;"
    job.write(job.node("tJavaRow", job.read("T", "s"), CODE=code), "CHECKED")


def checking_a_file(job):
    checks = {"DIE_ON_ERROR": True, "CHECK_FIELDS_NUM": True}
    job.write(job.node("tFileInputDelimited", schema="s", FILENAME='"/in"', **checks), "CHECKED")


@pytest.mark.parametrize("check", [dying, throwing, checking_a_file])
def test_a_check_keeps_its_place_before_a_truncate(check):
    check(a := Job("a"))
    b = Job("b")
    rows = b.map(b.read("T", "s"), Out("out", "s", ["row1.s"]))
    b.write(rows, "LIVE", TABLE_ACTION="TRUNCATE")
    result = merged(a, b, calling("all", "a", "b"))
    assert result.status == "refused"
    assert any("can stop the run" in reason for reason in result.reasons), result.reasons


@pytest.mark.parametrize("kind", ["ITERATE", "RUN_IF"])
def test_a_job_that_only_comes_after_a_conditional_one_has_no_condition(kind):
    parent = Job("parent")
    start = parent.node("tLoop")
    parent.trigger(start, parent.run("a"), kind, "context.full" * (kind == "RUN_IF"))
    parent.trigger(start, parent.run("b"))
    assert "runs only if" in merged(reading("a"), reading("b"), parent).reasons[0]


def test_subjobs_without_a_trigger_between_them_keep_their_order():
    loader, parent = Job("loader"), Job("parent")
    loader.write(loader.read("S", "s"), "T")
    for name in ("a", "loader", "b"):
        parent.run(name)
    assert "between" in merged(reading("a"), reading("b"), loader, parent).reasons[0]


def test_a_reader_waits_for_a_load_that_the_database_does():
    first = Job("a")
    rows = first.read("S", "s")
    first.node("tOracleSCD", rows, TABLE='"T"', **first.server("DB"))
    assert "a writes DB.T" in merged(first, reading("b")).reasons[0]


def test_a_reader_waits_for_a_file_that_is_written_in_parts():
    first, second = Job("a"), Job("b")
    first.node("tFileOutputDelimited", first.read("S", "s"), FILENAME='"/d/x.csv"', SPLIT=True)
    second.write(second.node("tFileInputDelimited", schema="s", FILENAME='"/d/x0.csv"'))
    assert "a writes /d/x.csv" in merged(first, second).reasons[0]


@pytest.mark.parametrize("jump", ["continue", "break", "return", "System.exit(0)"])
def test_java_that_leaves_the_loop_does_not_take_rows_from_another_job(jump):
    code = f"if (input_row.s == null) {jump}; output_row.s = input_row.s;"
    job = Job("b")
    job.write(job.node("tJavaRow", job.read("T", "s"), CODE=code), "B", "DWH")
    assert "with no failure" in merged(reading("a"), job, calling("all", "a", "b")).reasons[0]


def test_a_job_that_dies_with_success_is_refused():
    job = Job("b")
    job.node("tDie", job.read("T", "s"), CODE="0")
    assert "with no failure" in merged(reading("a"), job, calling("all", "a", "b")).reasons[0]


def test_a_job_with_a_course_of_its_own_is_named_as_the_one_to_leave_out():
    job = Job("b")
    job.node("tBufferOutput", job.read("T", "s"))
    (reason,) = merged(reading("a"), job).reasons
    assert "tBufferOutput_1" in reason
    assert reason.endswith("Leave b out.")


@pytest.mark.parametrize(
    ("java", "named"), [("row1.s", "row1"), ('"" + nb_line_tDBInput_1', "tDBInput_1")]
)
@pytest.mark.parametrize("component", ["tMap", "tJavaRow"])
def test_java_that_reaches_past_its_input_does_not_get_the_rows_of_another_job(
    component, java, named
):
    job = Job("b")
    rows = job.map(job.read("U", "s"), Out("marked", "s", ['row1.s + "!"']))
    if component == "tMap":
        rows = job.map(rows, Out("out", "s", [java]))
    else:
        rows = job.node(component, rows, CODE=f"output_row.s = {java};")
    job.write(rows, "B", "DWH")
    assert f"that names {named}, which" in merged(reading("a"), job).reasons[0]


def test_a_text_that_looks_like_a_row_is_no_obstacle():
    job = Job("b")
    rows = job.map(job.read("U", "s"), Out("marked", "s", ['row1.s + "!"']))
    job.write(job.node("tJavaRow", rows, CODE='for (;;) log("row1.s", marked.s);'), "B", "DWH")
    assert merged(reading("a"), job).status == "merged"


def test_a_sequence_with_a_computed_name_may_be_that_of_another_job():
    jobs = Job("a"), Job("b")
    for job, name in zip(jobs, ('"s1"', "row1.s"), strict=True):
        numbered = Out("out", "n:int", [f"Numeric.sequence({name}, 1, 1)"])
        job.write(job.map(job.read("T", "s"), numbered), job.name)
    assert "a computed name" in merged(*jobs).reasons[0]


@pytest.mark.parametrize("component", ["tMap", "tJavaRow"])
@pytest.mark.parametrize(
    ("java", "is_asked"),
    [
        ("Rates.find({})", True),
        ("routines.Rates.find({}).trim()", True),
        ("TalendString.removeAccents({})", False),
        ("String.valueOf({}.hashCode())", False),
    ],
)
def test_a_routine_of_the_users_may_read_what_another_job_loads(component, java, is_asked):
    job = Job("b")
    rows = job.read("U", "s")
    if component == "tMap":
        rows = job.map(rows, Out("out", "s", [java.format("row1.s")]))
    else:
        rows = job.node(component, rows, CODE=f"output_row.s = {java.format('input_row.s')};")
    job.write(rows, "B", "DWH")
    result = merged(reading("a"), job, calling("all", "a", "b"))
    assert result.status == ("refused" if is_asked else "merged")
    assert is_asked == ("routine Rates.find" in " ".join(result.reasons))
