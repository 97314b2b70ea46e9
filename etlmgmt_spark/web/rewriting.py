"""What the pages of all rewrites share: one state, a way to work it out, and its files."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.rewrite.core.handover import EDITS
from etlmgmt_spark.rewrite.schedules import choose
from etlmgmt_spark.web.downloads import delivered, digest
from etlmgmt_spark.web.rendering import address
from etlmgmt_spark.web.site import Snapshot
from etlmgmt_spark.web.visit import Visit, Visiting
from etlmgmt_spark.web.work import Job, Key, Outcome, Task

router = APIRouter()

# Quick work goes straight to its result, and the rest to a page that shows how it goes.
_SECONDS_AWAITED = 8
_SQL_ENDINGS = (".sql", ".ddl")
_OTHER_FILES = (
    "That link was for files that this result does not have, perhaps because the settings or the "
    "exports have changed. Read the result below, and download it from here."
)


class Rewrite(NamedTuple):
    """`stored` gives the run's own outcome, if it has one. `also` are further keys that the task
    fills, and `fields` the choices in its form that make no other rewrite of it.
    """

    key: Key
    title: str
    address: str
    task: Task
    stored: Callable[[], Outcome] = dict
    also: Sequence[Key] = ()
    fields: Mapping[str, str] = {}

    def begin(self, run: Snapshot) -> Job:
        job = Job(self.title, self.address, [self.key, *self.also], self.fields)
        return run.work.begin(job, self.task)

    def ask(self, run: Snapshot) -> Response:
        """The answer to a form."""
        self.begin(run).ended.wait(_SECONDS_AWAITED)
        return RedirectResponse(self.address, 303)

    def outcome(self, run: Snapshot) -> Outcome:
        """The one that was asked for last, else the run's, else an empty one."""
        return run.work.outcomes(self.key[0]).get(self.key) or self.stored()

    def shown(
        self, visit: Visit, template: str, values: Callable[[Outcome], dict[str, Any]]
    ) -> Response:
        """Its page, the sign that it is being worked out, or the file that is asked for."""
        run, file, view = visit.run, visit.get("file"), visit.get("view")
        if (file or view) and not self.outcome(run) and not visit.is_cross_site:
            self.begin(run).ended.wait()  # as after a restart
        job, result = run.work.latest(self.key), self.outcome(run)
        files = result.get("files", {})
        version = digest(files)
        is_as_shown = visit.get("version") in ("", version)
        if is_as_shown and (found := delivered(files, file, view, self.key[0])):
            return found
        if job and not job.ended.is_set():
            return visit.render("working", job=job)
        return visit.render(
            template,
            409 if file or view else 200,
            here=address(self.address, **result.get("fields", {})),
            to=visit.get("to") or (job.fields if job else {}).get("to", ""),
            result=result,
            version=version,
            scripts={n: files[n].decode() for n in sorted(files) if n.endswith(_SQL_ENDINGS)},
            edits=edits_in(files),
            trouble=_OTHER_FILES if file or view else job.error if job else "",
            **values(result),
        )


def edits_in(files: Mapping[str, bytes]) -> list[str]:
    """The lists of changes to make by hand, where no export is written for the tool."""
    return [content.decode() for name, content in files.items() if name.endswith(EDITS)]


class Scheduled(NamedTuple):
    """A workflow, and the schedule that a rewrite is for. It `is_open` if a user must choose."""

    workflow_id: str
    schedules: Sequence[Schedule]
    schedule_id: str
    is_open: bool = False

    @property
    def among_several(self) -> str:
        """The schedule, if an address has to name it."""
        return self.schedule_id if len(self.schedules) > 1 else ""


def scheduled(run: Snapshot, workflow_id: str, wanted: Sequence[str]) -> Scheduled:
    """Those `wanted` that are another workflow's are passed over."""
    repository = run.warehouse.repository
    schedules = repository.schedules(workflow_id)
    try:
        chosen = choose(repository, workflow_id, wanted)
    except RefusedError:
        return Scheduled(workflow_id, schedules, "", is_open=True)
    return Scheduled(workflow_id, schedules, chosen.id if chosen else "")


def with_statuses(run: Snapshot, kind: str, query: str) -> tuple[str, list[object]]:
    """A query of a run's candidates, which gives the statuses that were worked out since."""
    outcomes = run.work.outcomes(kind)
    statuses = {key[1]: outcome["status"] for key, outcome in outcomes.items()}
    running = (key for job in run.work.running for key in job.keys if key[0] == kind)
    statuses |= {key[1]: "working" for key in running}
    newer = "(?::VARCHAR[])[list_position(?::VARCHAR[], candidate_id)]"
    replaced = f"SELECT * REPLACE (coalesce({newer}, status) AS status) FROM ({query})"
    return replaced, [tuple(statuses.values()), tuple(statuses)]


def with_outcomes(run: Snapshot, kind: str, rows: Sequence[Outcome]) -> list[Outcome]:
    """Rows of such a query, with all else that was worked out since."""
    outcomes = run.work.outcomes(kind)
    return [
        row | outcomes.get((kind, row["candidate_id"]), {}) | {"status": row["status"]}
        for row in rows
    ]


@router.post("/stop")
def stop(visit: Visiting) -> Response:
    for job in visit.run.work.jobs:
        if str(job.number) == visit.get("job"):
            job.stop()
            return RedirectResponse(job.address, 303)
    return RedirectResponse("/", 303)
