import pytest

from etlmgmt_spark.assessment.blockers import blockers
from etlmgmt_spark.assessment.copies import Copies
from etlmgmt_spark.deploy import targets
from etlmgmt_spark.deploy.registry import OTHER_TARGETS, writers
from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.registry import read_exports
from etlmgmt_spark.model.delivery import Delivery
from etlmgmt_spark.rewrite.deploy import deploy
from tests.fixtures import EXAMPLES
from tests.formats.exports import imported
from tests.formats.talend.jobs import Job, repository


def refusal(found, workflow_id, target):
    try:
        deploy(found, [workflow_id], target)
    except RefusedError as error:
        return list(error.reasons)
    return []


def test_the_blockers_are_what_deploy_says(monkeypatch):
    monkeypatch.setitem(OTHER_TARGETS, "list", "tests.toy_target:WRITER")
    job = Job()
    job.write(job.node("tJavaRow", job.read("T", "s"), CODE="output_row.s = My.own(input_row.s);"))
    found = repository(job)
    ((id_, workflow),) = found.workflows.items()
    blocked = blockers(workflow, found.schedules(id_), found.control_flow)
    for target, reasons in blocked.items():
        said = "\n".join(refusal(found, id_, target))
        assert bool(reasons) == bool(said) and all(reason in said for reason in reasons)
    assert (blocked["talend"], "list" in blocked) == ([], True)
    assert "tJavaRow_1" in blocked["sql"][0]


def test_an_entry_that_needs_its_job_is_not_blocked_in_its_own_tool(tmp_path):
    folder = EXAMPLES.parent / "other_tools" / "kettle"
    files = {path.name: path.read_text() for path in folder.iterdir()}
    kind = "<type>TRANS</type>"
    files["nightly.kjb"] = files["nightly.kjb"].replace(
        kind, f"{kind}<exec_per_row>Y</exec_per_row>"
    )
    found = imported(tmp_path, files).repository
    id_, workflow = max(found.workflows.items())
    (schedule,) = found.schedules(id_)
    assert targets.blockers(Delivery(workflow, schedule), "kettle")
    assert blockers(workflow, [schedule], found.control_flow)["kettle"] == []


@pytest.mark.slow
def test_so_they_are_for_the_examples():
    found = read_exports([EXAMPLES.parent / "other_tools"])
    for id_, workflow in found.workflows.items():
        for target, reasons in blockers(workflow, found.schedules(id_), found.control_flow).items():
            assert bool(reasons) == bool(refusal(found, id_, target)), (id_, target)


def in_folder(tmp_path, folder, old="", new=""):
    text = (EXAMPLES / "staging.xml").read_text().replace(old, new)
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "staging.xml").write_text(text.replace('"STAGING"', f'"{folder}"'))
    found = read_exports([tmp_path / folder])
    id_, workflow = min(found.workflows.items())
    assert workflow.folder == folder
    return workflow, found.schedules(id_), found.control_flow


def test_a_copy_in_another_folder_is_written_again_only_for_what_differs(tmp_path, monkeypatch):
    tried, copies = [], Copies()
    monkeypatch.setattr(targets, "blockers", lambda _, target: tried.append(target) or ())
    blockers(*in_folder(tmp_path, "PROD"), copies)
    tried.clear()
    assert list(blockers(*in_folder(tmp_path, "TEST"), copies)) == list(writers())
    assert not tried
    blockers(*in_folder(tmp_path, "SHARED", "<FOLDER ", '<FOLDER SHARED="SHARED" '), copies)
    assert tried == ["powercenter"]
    blockers(*in_folder(tmp_path, "WIDER", 'PRECISION="1', 'PRECISION="2'), copies)
    assert sorted(tried[1:]) == sorted(writers())


def test_a_reason_that_names_a_folder_is_not_given_for_another(tmp_path, monkeypatch):
    copies = Copies()
    monkeypatch.setattr(targets, "blockers", lambda delivery, _: (delivery.workflow.id.lower(),))
    for folder in ("PROD", "TEST"):
        workflow, *rest = in_folder(tmp_path, folder)
        assert blockers(workflow, *rest, copies)["sql"] == [workflow.id.lower()]
