"""Where a dataset or a column comes from, and what a change to it would reach."""

from collections import Counter

from fastapi import APIRouter, Response

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.lineage.impact import KINDS, parse_change
from etlmgmt_spark.lineage.walk import ANY
from etlmgmt_spark.warehouse.reader import VacuumedError
from etlmgmt_spark.warehouse.subjects import surroundings
from etlmgmt_spark.web.choices import SPOTS, STEPS, UnclearNameError
from etlmgmt_spark.web.listing import Source, by, listing
from etlmgmt_spark.web.pages.maps import drawn
from etlmgmt_spark.web.visit import Visiting

router = APIRouter()

_MOST_DRAWN = 40
_USERS = """count(DISTINCT workflow_id) FILTER (mode = 'write') AS writers,
    count(DISTINCT workflow_id) FILTER (mode != 'write') AS readers"""
_USE = by(
    "Use",
    """CASE WHEN writers = 0 THEN 'only read' WHEN readers = 0 THEN 'only written'
    ELSE 'read and written' END""",
)
_DATASETS = Source(
    "dataset_uses",
    f"""SELECT dataset, min(connection) AS connection, {_USERS},
        if(starts_with(dataset, 'run:'), 'held during a run', min(kind)) AS kind
    FROM dataset_uses GROUP BY dataset""",
    "kind = 'held during a run', writers + readers DESC, dataset",
    "dataset",
    {"kind": by("Kind", "kind"), "connection": by("Connection", "connection"), "use": _USE},
)
_COLUMNS = Source(
    "column_uses",
    """SELECT dataset, column_name, count_if(writes) AS writers, count_if(NOT writes) AS readers
    FROM (SELECT DISTINCT dataset, column_name, workflow_id, mode = 'write' AS writes
        FROM column_uses WHERE column_name != '*') GROUP BY ALL""",
    "starts_with(dataset, 'run:'), writers + readers DESC, dataset, column_name",
    "dataset || '.' || column_name",
    {"use": _USE, "name": by("Column", "column_name", offered=False)},
)
_OWN_COLUMNS = """SELECT DISTINCT column_name FROM column_uses
    WHERE dataset = ? AND column_name != '*' ORDER BY 1"""
_NAMESAKES = "SELECT count(DISTINCT dataset) FROM column_uses WHERE column_name = upper(?)"


@router.get("/lineage")
def lineage(visit: Visiting, direct: bool = False, certain: bool = False) -> Response:
    run, subject = visit.run, visit.get("subject")
    if not subject:
        return visit.render("datasets", found=listing(visit, _DATASETS))
    try:
        sources, spot, note = run.lineage(subject, direct, certain)
    except VacuumedError:
        raise
    except EtlmgmtError:
        return visit.render("trace", unclear=UnclearNameError(run.warehouse, SPOTS, subject))
    near = surroundings(run.walker, spot.dataset, 1) if spot.column == ANY else []
    notes = note.splitlines()
    writers, readers = (run.walker.users(spot, writes) for writes in (True, False))
    near.sort(key=lambda id_: (id_ not in writers, id_ not in readers))
    return visit.render(
        "lineage",
        spot=spot,
        subject=f"{spot.project}:{spot}" if spot.project else str(spot),
        why_none="" if sources else notes.pop(),
        notes=notes,
        direct=direct,
        certain=certain,
        kinds=KINDS,
        writers=writers,
        readers=readers,
        columns=[name for (name,) in run.warehouse.rows(_OWN_COLUMNS, [spot.dataset])],
        namesakes=run.warehouse.rows(_NAMESAKES, [subject])[0][0] if spot.column == ANY else 0,
        picture=drawn(run, near[:_MOST_DRAWN], "flow", spot.dataset),
        not_drawn=len(near[_MOST_DRAWN:]),
        found=visit.paged(sources),
    )


@router.get("/columns")
def columns(visit: Visiting) -> Response:
    return visit.render("columns", found=listing(visit, _COLUMNS))


@router.get("/impact")
def what_if(visit: Visiting, change: str = "drop", certain: bool = False) -> Response:
    subject, type_ = visit.get("subject"), visit.get("type")
    stated = f"{change}={type_}" if type_ and change in ("retype", "add") else change
    form = {"subject": subject, "change": change, "type": type_, "kinds": KINDS, "certain": certain}
    if not subject:
        return visit.render("impact", found=None, **form)
    try:
        parse_change(stated)
    except EtlmgmtError as error:
        return visit.render("impact", 400, found=None, trouble=str(error), **form)
    try:
        effects, notes = visit.run.impact((subject,), (stated,), certain)
    except VacuumedError:
        raise
    except EtlmgmtError:
        unclear = UnclearNameError(visit.run.warehouse, STEPS if "#" in subject else SPOTS, subject)
        return visit.render("impact", 404, found=None, unclear=unclear, **form)
    return visit.render(
        "impact",
        notes=notes,
        counts=Counter(effect.effect for effect in effects),
        workflows=len({effect.workflow_id for effect in effects}),
        found=visit.paged([one for one in effects if visit.get("effect") in ("", one.effect)]),
        **form,
    )
