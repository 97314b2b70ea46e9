"""What the tables say about the whole repository, as the plan asks for it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from etlmgmt_spark.formats.importing.projects import Trees
from etlmgmt_spark.formats.importing.reports import Report
from etlmgmt_spark.formats.registry import tool_named
from etlmgmt_spark.lineage.waves import Dependence, Touch
from etlmgmt_spark.model.dataset import PARAMETER
from etlmgmt_spark.model.places import dataset_at, may_equal
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.model.schedule import ControlFlow
from etlmgmt_spark.model.tokens import fold
from etlmgmt_spark.planning.names import environments_in
from etlmgmt_spark.planning.profile import NAMESAKES, Profile
from etlmgmt_spark.rewrite.core.run_history import Entry, History, Scheduled, resolve_history

Query = Callable[[str, Sequence[object]], list[tuple[Any, ...]]]

# By each word, the tasks whose text has it, with that text.
Words = dict[str, dict[str, str]]

_WORD = re.compile(r"\w+")
_UNRESOLVED = """
    SELECT schedule_id, control_flow_id, workflow_name FROM schedules
    WHERE enabled AND coalesce(workflow_id, '') = '' ORDER BY ALL
"""


class Estate:
    def __init__(self, rows: Query, repository: Repository, history: Sequence[Entry] = ()) -> None:
        self.rows, self.repository, self._entries = rows, repository, history
        self._words: dict[tuple[str, str], Words] = {}

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        query = f"SELECT {', '.join(Profile._fields)} FROM plan_profiles ORDER BY workflow_id"
        return {row[0]: Profile(*row) for row in self.rows(query, ())}

    def named(self, ending: str) -> list[str]:
        """The workflows whose id, or the id of a folder around them, ends so."""
        wanted = f"/{fold(ending).strip('/')}/"
        return [id_ for id_ in self.profiles if wanted in f"/{fold(id_)}/"]

    def groups(self, kind: str) -> list[list[Profile]]:
        query = "SELECT workflow_ids FROM plan_candidates WHERE kind = ? ORDER BY ALL"
        return [[self.profiles[id_] for id_ in ids] for (ids,) in self.rows(query, [kind])]

    @cached_property
    def history(self) -> History:
        query = f"SELECT {', '.join(Scheduled._fields)} FROM schedules"
        schedules = self.rows(query, ()) if self._entries else ()
        return resolve_history(self._entries, self.profiles, map(Scheduled._make, schedules))

    @cached_property
    def idle(self) -> dict[str, str]:
        """The workflows that no export starts: `unscheduled` or `disabled`."""
        return dict(self.rows("SELECT workflow_id, kind FROM dead_ends WHERE dataset = ''", ()))

    def environment(self, workflow_id: str) -> frozenset[str]:
        """Its own name counts only if another's differs in nothing else, as `x_dev` from `x`."""
        own = self.profiles[workflow_id]
        name = own.name if workflow_id in self._has_namesakes else ""
        return environments_in(own.repository, own.folder, name)

    def by_environment(self, workflow_ids: Iterable[str]) -> list[tuple[str, ...]]:
        """Those of two projects or environments are no copies that one workflow could replace."""
        found = defaultdict(list)
        for id_ in sorted(workflow_ids):
            found[self.profiles[id_].project, self.environment(id_)].append(id_)
        return [*map(tuple, found.values())]

    @cached_property
    def _has_namesakes(self) -> set[str]:
        return {one.workflow_id for group in self.groups(NAMESAKES) for one in group}

    def computed_calls(self, workflow_id: str) -> list[str]:
        """What may start this one: schedules that compute the name, and files that are not read."""
        own = self.profiles[workflow_id]
        unread = self._unread_starters.get(own.tool, [])
        if not (calls := self._computed.get((own.tool, own.project))):
            return unread
        stems = (posixpath.splitext(posixpath.basename(f))[0] for f in self.files(workflow_id))
        names = {own.name, *stems}
        return [id_ for id_, wanted in calls if any(may_equal(wanted, n) for n in names)] + unread

    @cached_property
    def _unread_starters(self) -> dict[str, list[str]]:
        tools = map(tool_named, {own.tool for own in self.profiles.values()})
        patterns = {tool.name: tool.unread_starters for tool in tools if tool.unread_starters}
        return {
            name: sorted(found[0][1:] for p in self._reports if (found := re.search(pattern, p)))
            for name, pattern in patterns.items()
        }

    @cached_property
    def _computed(self) -> dict[tuple[str, str], list[tuple[str, str]]]:
        found = defaultdict(list)
        for id_, flow_id, name in self.rows(_UNRESOLVED, ()):
            for project in self._projects_of(id_, flow_id) if PARAMETER.search(name) else ():
                found[project].append((id_, name))
        return found

    def _projects_of(self, schedule_id: str, flow_id: str) -> Iterator[tuple[str, str]]:
        """Without a control flow, its id begins with that of the workflow whose step calls."""
        if flow_id:
            flow = self.repository.control_flow(flow_id)
            yield flow.tool, flow.project or flow.repository
        starts = (schedule_id[:at] for at, letter in enumerate(schedule_id) if letter == "/")
        callers = filter(None, map(self.profiles.get, () if flow_id else starts))
        yield from ((caller.tool, caller.project) for caller in callers)

    def named_in_commands(self, workflow_id: str, by_schedule: bool = False) -> list[str]:
        """The tasks that are not understood, and that name its file or one of its schedules."""
        own, repository = self.profiles[workflow_id], self.repository
        if (project := (own.tool, own.project)) not in self._words:
            flows = repository.control_flows_of(repository.workflow(workflow_id).project_id)
            self._words[project] = _words_in(flows)
        if not (words := self._words[project]):
            return []
        if tool_named(own.tool).import_command:  # its file is only an export
            runs = repository.schedules(workflow_id) if by_schedule else ()
            names = [schedule.name for schedule in runs]
        else:
            names = [*map(posixpath.basename, self.files(workflow_id)), f"{own.name}_run.sh"]
        return sorted({task for name in names for task in _tasks_naming(words, name)})

    def files(self, workflow_id: str) -> list[str]:
        """Those that hold it, from the top of the exports."""
        return self._relative(self.profiles[workflow_id].tool, self._paths[workflow_id])

    def control_flow_files(self, control_flow_id: str) -> list[str]:
        tool = self.repository.control_flow(control_flow_id).tool
        return self._relative(tool, self._flow_paths[control_flow_id])

    def companions(self, workflow_id: str, endings: Sequence[str]) -> list[str]:
        """The files of the exports that have the stem of one of its own."""
        stems = (posixpath.splitext(path)[0] for path in self._paths[workflow_id])
        found = (stem + ending for stem in stems for ending in endings)
        tool = self.profiles[workflow_id].tool
        return self._relative(tool, [path for path in found if path in self._reports])

    def from_the_top(self, tool: str, path: str) -> str:
        """A tool's paths start in the folders that hold its own files, and these in all given."""
        return next(
            f"{top}/{path[len(own) :]}".strip("/")
            for own, top in self._tops[tool]
            if path.startswith(own)
        )

    @cached_property
    def _tops(self) -> dict[str, list[tuple[str, str]]]:
        known = [report for report in self._reports.values() if report.tool]
        every, found = Trees(known), defaultdict(list)
        for tool, root in {(r.tool, self._trees[r.tool].root_of(r.path) or "") for r in known}:
            own, top = (trees.relative(root) or "" for trees in (self._trees[tool], every))
            found[tool].append((f"{own}/".lstrip("/"), top))
        # A new file may lie above all of several folders.
        return {tool: [*sorted(pairs, reverse=True), ("", "")] for tool, pairs in found.items()}

    def _relative(self, tool: str, paths: Iterable[str]) -> list[str]:
        return [*filter(None, map(self._trees[tool].relative, paths))]

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        return dict(self.rows("SELECT workflow_id, paths FROM models", ()))

    @cached_property
    def _flow_paths(self) -> dict[str, list[str]]:
        query = "SELECT control_flow_id, flatten(list(paths)) FROM control_flows GROUP BY 1"
        return dict(self.rows(query, ()))

    @cached_property
    def _reports(self) -> dict[str, Report]:
        rows = self.rows("SELECT path, status, tool, given FROM imports", ())
        return {path: Report(path, status, tool, given=given) for path, status, tool, given in rows}

    @cached_property
    def _trees(self) -> dict[str, Trees]:
        reports = defaultdict(list)
        for report in self._reports.values():
            reports[report.tool].append(report)
        return {tool: Trees(own) for tool, own in reports.items()}

    @cached_property
    def dependence(self) -> Dependence:
        uses = self.rows("SELECT DISTINCT workflow_id, place, mode FROM dataset_uses", ())
        touches = (Touch(id_, dataset_at(place), mode == "write") for id_, place, mode in uses)
        return Dependence(self.profiles, touches)


def _words_in(flows: Iterable[ControlFlow]) -> Words:
    found: Words = defaultdict(dict)
    for flow in flows:
        for task in (task for task in flow.tasks if task.kind == "other"):
            for word in _WORD.findall(text := task.text.casefold()):
                found[word][f"{task.path} of {flow.name}"] = text
    return found


def _tasks_naming(words: Words, name: str) -> Iterator[str]:
    whole = re.compile(rf"(?<![\w-]){re.escape(name.casefold())}(?![\w-])")
    for word in _WORD.findall(name.casefold())[:1]:
        yield from (task for task, text in words.get(word, {}).items() if whole.search(text))
