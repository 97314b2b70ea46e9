"""Exact copies share the work, and still get the rows that each would get alone."""

import tomllib

import pytest
from msgspec import convert
from msgspec.structs import replace
from pyspark.sql import functions as sf

from etlmgmt_spark.checks.findings import findings
from etlmgmt_spark.formats.importing.stated_settings import Answers
from etlmgmt_spark.formats.options import ImportOptions
from etlmgmt_spark.formats.registry import read_exports
from etlmgmt_spark.model import logic
from etlmgmt_spark.model.access import accesses
from etlmgmt_spark.model.expression import Expr, Formula
from etlmgmt_spark.model.fingerprint import Fingerprints
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.operations import Filter
from etlmgmt_spark.model.questions import ask_if_one
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.types import BOOLEAN
from etlmgmt_spark.model.workflow import Parameter, Workflow
from etlmgmt_spark.pipeline.plan import PRODUCERS
from etlmgmt_spark.pipeline.runtime.copies import copies_together
from etlmgmt_spark.pipeline.runtime.producer import Subject
from etlmgmt_spark.pipeline.runtime.shared_rows import batch_of
from etlmgmt_spark.pipeline.stages.each_workflow import produce
from etlmgmt_spark.rewrite.pushdown.analyses import Analysis
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.tables.lineage import COLUMN_USES, EDGES
from etlmgmt_spark.warehouse.tables.pushdown import CLEANINGS
from etlmgmt_spark.warehouse.tables.search import POSTINGS
from tests.fixtures import EXAMPLES
from tests.rewrite.pushdown.drawing import Drawing, repository


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """Each workflow of an export, with its copy in a folder that is named as a column is."""
    text, found = (EXAMPLES / "staging.xml").read_text(), []
    for home, folder in (("PROD", "STAGING"), ("TEST", "AMOUNT")):
        file = tmp_path_factory.mktemp(home) / "export.xml"
        file.write_text(text.replace('"BANK"', f'"{home}"').replace('"STAGING"', f'"{folder}"'))
        read = read_exports([file])
        found.append(
            [Subject(w, tuple(read.schedules(i))) for i, w in sorted(read.workflows.items())]
        )
    return list(zip(*found, strict=True))


def anew(subject):
    return Subject(subject.workflow, subject.schedules)


def results(subject):
    rows = produce(PRODUCERS, anew(subject), Settings())
    checked = findings(subject.workflow, subject.schedules, Settings().design, {}, True)
    return {spec.name: list(own) for spec, own in rows.items()}, checked


def test_a_copy_gets_the_rows_that_it_would_get_alone(copies):
    for first, copy in copies:
        assert anew(first).logic is anew(copy).logic
        results(first)
        after_first = results(copy)
        logic.first_alike.cache_clear()
        assert after_first == results(copy)
        assert "nowhere" not in repr(after_first)
        assert "PROD/" not in repr(after_first)


def test_a_batch_gives_each_copy_its_own_ids_and_folder(copies):
    subjects = [anew(subject) for pair in copies for subject in pair]
    produced = [produce(PRODUCERS, subject, Settings()) for subject in subjects]
    for spec in (POSTINGS, EDGES, COLUMN_USES):
        together = batch_of([own[spec] for own in produced]).to_pydict().values()
        assert list(zip(*together, strict=True)) == [row for own in produced for row in own[spec]]
    amounts = [row[2] for own in produced[1::2] for row in own[POSTINGS] if row[0] == "amount"]
    assert len(amounts) == len(copies)
    assert any({"folder", "column"} <= {place["element"] for place in own} for own in amounts)


def test_a_difference_in_a_schedule_makes_another_logic(copies):
    subject = next(first for first, _ in copies if first.schedules)
    changed = (replace(subject.schedules[0], overrides=()), *subject.schedules[1:])
    assert anew(subject).logic != Subject(subject.workflow, changed).logic


def test_where_a_parameter_gets_its_value_stays_in_a_copy_s_identity():
    step = Step("keep", Filter(Formula(Expr("parameter", BOOLEAN, value="$$ALL"))))
    forms, logics = set(), set()
    for home in ("PROD", "TEST"):
        workflow = Workflow("powercenter", home, "F", "m", (step,))
        given = Parameter("$$ALL", BOOLEAN, bound_to=f"saved by {home}/F/s")
        copy = Subject(workflow, (Schedule("s", "s", "m", parameters=(given,)),))
        assert copy.bound_fingerprints["s"].form == Fingerprints(copy.bound["s"]).form
        forms.add(copy.bound_fingerprints["s"].form)
        logics.add(copy.logic)
    assert (len(logics), len(forms)) == (1, 2)


@pytest.mark.spark
def test_copies_follow_each_other_and_a_common_name_is_shared_out(spark):
    sizes = range(100, 20_000, 1000)
    rows = [
        (f"{place}/F{size}/main", bytes(size + len(place)))
        for place in ("DEV", "PROD")
        for size in sizes
    ]
    models = copies_together(spark.createDataFrame(rows, "workflow_id string, model binary"), 4)
    ids = models.select("workflow_id", sf.spark_partition_id()).collect()
    folders = [id_.split("/")[1] for id_, _ in ids]
    assert folders[::2] == folders[1::2]
    assert len({task for _, task in ids}) == 4


@pytest.mark.parametrize("project", ["", "SALES"])
def test_an_answer_that_names_the_project_holds_in_the_logic(project):
    def lookup_of_the_target():
        m = Drawing()
        row = m.lookup(m.read(), table="OUT", Connection_Information="GEO")
        return m.load(m.compute(row, "ZIP=IIF(ISNULL(ZIP), REF_ZIP, ZIP)"), "ID ZIP")

    def candidates(workflow):
        shared = produce(PRODUCERS, Subject(workflow), Settings())[CLEANINGS]
        assert len(shared) == len(Analysis(Graph(workflow), Settings().pushdown).candidates)
        return len(shared)

    drawn = replace(repository(lookup_of_the_target()).workflow("R/F/m"), project=project)
    used = [a.dataset for a in accesses(Graph(drawn)) if a.mode != "read"]
    answer = tomllib.loads(ask_if_one(*used).if_no)["imports"]
    answered, _ = Answers(convert(answer, ImportOptions)).applied(drawn, ())
    assert (candidates(drawn), candidates(answered)) == (0, 1)
