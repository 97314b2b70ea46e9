"""Every command, API function and page that reads a warehouse: CPU time, once.

The small warehouse is a run on all public exports. The large one has its PowerCenter rows `copies`
times. Commands start cold. Functions and pages are called in this process, after their imports; a
page is timed at its first visit. The baseline of all is the command `sql "select 1"`.
"""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from lxml import html

from benchmarks.harness import ETLMGMT, Bench, Figure, command, cpu_time, side_by_side
from benchmarks.replicas import replicate
from etlmgmt_spark import api
from etlmgmt_spark.warehouse.reader import Warehouse
from tests.shared import CORPUS
from tests.web.client import client_of

_ONE, _OTHER = "m_LES_Load_LES_EMP_DETAIL_RECTYPE_1_TBL", "m_LES_Load_LES_EMP_DETAIL_RECTYPE_2_TBL"
_WIDE = "Test_Repo_Srvc/CPM/m_CPM_OIG_Load_CPM_OIG_File"
_FOLDER, _FLOW = "Prd_Repo_Srvc/LES", "Prd_Repo_Srvc/LES/wf_LES"
_PAIR = f"{_FOLDER}/{_ONE}", f"{_FOLDER}/{_OTHER}"
_DIRTY = "Prd_Repo_Srvc/EHRP2BIIS/m_EHRP2BIIS_UPDATE"
_PORTABLE = "Prd_Repo_Srvc/LES/m_LES_Load_LES_PRIMARY_DATA_TBL"
_COLUMN = "INFO_TARGET.LES_EMP_DETAIL_RECTYPE_1_TBL.PP_NUM"
_COMPONENT = """SELECT kind, workflow_ids[1:2] FROM plan
    WHERE action = 'extract' AND status = 'ready' ORDER BY rank, item_id LIMIT 1"""
_COPIES = """SELECT workflow_ids FROM plan
    WHERE action = 'template' AND status = 'ready' ORDER BY rank, item_id LIMIT 1"""
# What only reads is held to the first goal, and what writes files to the second.
_READS, _WRITES = 8, 25

Works = dict[str, tuple[Callable[[], object], int]]


def measure(bench: Bench) -> Iterator[Figure]:
    if not CORPUS.is_dir():
        return
    small = bench.kept("corpus", lambda new: command(ETLMGMT, "run", CORPUS, "--warehouse", new)())
    copies = bench.size(100, 2, "copies")
    large = bench.kept(f"corpus_{copies}", partial(_replicate, small, copies))
    for work, _ in _functions(small).values():
        work()
    for size, warehouse in (("small", small), ("large", large)):
        select = command(ETLMGMT, "sql", "select 1", "--warehouse", warehouse)
        [baseline] = side_by_side(select, clock=cpu_time)
        works = _commands(warehouse, small, bench.scratch / size) | _functions(warehouse, small)
        times = ((name, _timed(work), goal) for name, (work, goal) in works.items())
        for name, ours, goal in chain(times, _pages(warehouse)):
            yield Figure(f"{name}, {size}", ours, baseline, '`sql "select 1"`', "at most", goal)


def _replicate(small: Path, copies: int, large: Path) -> None:
    query = "SELECT DISTINCT repository FROM workflows WHERE path LIKE '%hhs%'"
    replicate(small, large, [name for (name,) in Warehouse.open(small).rows(query)], copies)
    shutil.copytree(small / "files", large / "files")


def _timed(work: Callable[[], object]) -> float:
    return side_by_side(work, repeats=1, clock=cpu_time)[0]


def _subjects(small: Path) -> tuple[list[str], list[str]]:
    """What to extract, and the copies to make a template of."""
    tables = Warehouse.open(small)
    [(component, users)], [(copies,)] = tables.rows(_COMPONENT), tables.rows(_COPIES)
    return [component, *users], copies


def _commands(warehouse: Path, small: Path, out: Path) -> Works:
    shared, copies = _subjects(small)
    reading = {
        "sql": ("sql", "SELECT kind, count(*) FROM steps GROUP BY kind"),
        "search": ("search", "PAY_PERIOD"),
        "match": ("match", _WIDE),
        "match --top 100": ("match", _WIDE, "--top", "100"),
        "diff": ("diff", *_PAIR),
        "show WORKFLOW": ("show", _WIDE),
        "show FOLDER": ("show", _FOLDER),
        "show FLOW": ("show", _FLOW),
        "plan": ("plan",),
        "extract": ("extract",),
        "parameters": ("parameters", copies[0]),
        "questions": ("questions",),
        "lineage": ("lineage", _COLUMN),
        "impact": ("impact", _COLUMN, "--change", "drop"),
        "check": ("check",),
        "check WORKFLOW": ("check", _WIDE),
    }
    writing = {
        "show.svg": ("show", _WIDE),
        "export.csv": ("export", "steps"),
        "export.xlsx": ("export", "workflows"),
        "plan": ("plan",),
        "merge": ("merge", *_PAIR),
        "optimize": ("optimize", _WIDE),
        "extract": ("extract", *shared),
        "template": ("template", *copies),
        "pushdown": ("pushdown", _DIRTY),
    } | {
        f"deploy_to_{target}": ("deploy", _PORTABLE, "--to", target)
        for target in ("powercenter", "talend", "hop", "sql", "spark")
    }
    out.mkdir(exist_ok=True)
    run = partial(command, ETLMGMT)
    return {
        f"`{name}`": (run(*words, "--warehouse", warehouse), _READS)
        for name, words in reading.items()
    } | {
        f"`{words[0]} --out {name}`": (
            run(*words, "--out", out / name, "--warehouse", warehouse),
            _WRITES,
        )
        for name, words in writing.items()
    }


def _functions(warehouse: Path, small: Path | None = None) -> Works:
    shared, copies = _subjects(small or warehouse)
    export = min((CORPUS / "powercenter" / "hhs").iterdir(), key=lambda file: file.name.upper())
    reading: list[partial[Any]] = [
        partial(api.sql, "FROM workflows"),
        partial(api.search, "PAY_PERIOD"),
        partial(api.match, _WIDE),
        partial(api.contains, _PAIR[0]),
        partial(api.diff, *_PAIR),
        partial(api.show, _WIDE),
        partial(api.tasks, _FLOW),
        partial(api.plan),
        partial(api.parameters, copies[0]),
        partial(api.questions),
        partial(api.lineage, _COLUMN),
        partial(api.impact, _COLUMN, change="drop"),
        partial(api.check),
    ]
    writing: list[partial[Any]] = [
        partial(api.match_file, export),
        partial(api.merge, *_PAIR),
        partial(api.optimize, _WIDE),
        partial(api.extract, *shared),
        partial(api.template, *copies),
        partial(api.pushdown, _DIRTY),
        partial(api.deploy, _PAIR[0], to="sql"),
    ]
    return {
        f"`api.{call.func.__name__}`": (partial(call, warehouse=warehouse), goal)
        for calls, goal in ((reading, _READS), (writing, _WRITES))
        for call in calls
    }


def _pages(warehouse: Path) -> Iterator[tuple[str, float, int]]:
    """Follows one link of each kind: a path with the names of its fields."""
    client = client_of(warehouse)
    pending = {"/": "/", "/search?q": "/search?q=PAY_PERIOD"}
    pending["/impact?change&subject"] = f"/impact?subject={_COLUMN}&change=drop"
    seen = set(pending)
    while pending:
        kind = next(iter(pending))
        start = cpu_time()
        answer = client.get(pending.pop(kind)).raise_for_status()
        is_file = "attachment" in answer.headers.get("content-disposition", "")
        yield f"`{kind}`", cpu_time() - start, _WRITES if is_file else _READS
        for link in () if is_file else html.fromstring(answer.text).iterlinks():
            parts = urlsplit(link[2])
            own = f"{parts.path}?{'&'.join(sorted(parse_qs(parts.query)))}".rstrip("?")
            if parts.path[:7] not in ("", "/static") and link[1] != "action" and own not in seen:
                seen.add(own)
                pending[own] = link[2]
