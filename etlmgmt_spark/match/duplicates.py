"""Duplicates: workflows that are known to do the same, as drawn and as they are run."""

from collections.abc import Callable, Mapping, Sequence

from etlmgmt_spark.model.fingerprint import Fingerprints
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.identity import identity
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.shape import digest_of
from etlmgmt_spark.model.workflow import Problem, Workflow

# Gives the identity of the workflow under a schedule, where the caller has it at hand.
Identity = Callable[[Schedule], str]

_WHEN = {"before": "before the run", "success": "after success", "failure": "after a failure"}


def unread(workflow: Workflow, schedules: Sequence[Schedule]) -> list[Problem]:
    problems = (*workflow.problems, *(p for schedule in schedules for p in schedule.problems))
    return [problem for problem in problems if problem.is_doubt or problem.code == "partitioned"]


def runs(
    graph: Graph, schedules: Sequence[Schedule], drawn: Fingerprints, known: Identity | None = None
) -> dict[str, Schedule | None]:
    """The first schedule for each thing that the workflow does, by a digest of that."""
    found: dict[str, Schedule | None] = {}
    for schedule in sorted(schedules, key=lambda s: s.id) or (None,):
        own = known(schedule) if known and schedule else _identity(graph, schedule, drawn)
        found.setdefault(digest_of(own, around(schedule)), schedule)
    return found


def _identity(graph: Graph, schedule: Schedule | None, drawn: Fingerprints) -> str:
    bound = graph.bound(schedule)
    is_as_drawn = bound.workflow == graph.workflow
    return identity(bound, drawn if is_as_drawn else Fingerprints(bound, drawn))


def around(schedule: Schedule | None) -> Mapping[str, str]:
    """What a schedule does beside running the workflow."""
    found: dict[str, str] = {}
    if schedule:
        done = [(f"{a.kind} {_WHEN[a.when]}", a.text) for a in schedule.actions]
        done += [
            (f"assignments {_WHEN[a.when]}", f"{a.target} = {a.source}")
            for a in schedule.assignments
        ]
        done += [("after a failure", "resumes from the last commit")] * schedule.resumes
        done += [
            (f"own {used.to} in {used.text}", schedule.id) for used in schedule.self_references
        ]
        done += [("parameter file", schedule.parameter_file)] * bool(schedule.parameter_file)
        for what, text in done:
            found[what] = f"{found[what]}; {text}" if what in found else text
    return dict(sorted(found.items()))


def duplicate_key(
    graph: Graph, schedules: Sequence[Schedule], drawn: Fingerprints, known: Identity | None = None
) -> str:
    """Equal only for duplicates. A workflow that is not wholly known has none."""
    if unread(graph.workflow, schedules):
        return digest_of(graph.workflow.id)
    return digest_of(identity(graph, drawn), sorted(runs(graph, schedules, drawn, known)))
