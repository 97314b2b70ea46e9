"""`lineage`: where a dataset or a column comes from."""

from typing import NamedTuple

from etlmgmt_spark.lineage.paths import REACHED, walking
from etlmgmt_spark.lineage.walk import ANY, CERTAIN, Spot, Walker
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.questions import Question, ask_if_one
from etlmgmt_spark.wording import listed

_SOURCES = f"""SELECT workflow_id, dataset, col, origin, direct, gap, depth // 2, schedule_id,
    near, name, possible, place
FROM {REACHED} JOIN (SELECT near, dense_rank() OVER (ORDER BY path) AS way FROM paths) USING (near)
ORDER BY possible, depth, way, workflow_id, name, schedule_id"""


class Source(NamedTuple):
    """`workflow_id` reads `dataset.column`. Where it makes the value itself, `dataset` is empty
    and `origin` says how. `path` leads from here to what was asked for. It is only `possible` if
    it joins two datasets that are not known to be one. `questions` are the ids of those that
    settle whether another workflow fills its dataset.
    """

    workflow_id: str
    dataset: str
    column: str
    origin: str
    direct: bool
    gap: bool
    distance: int
    schedule_id: str
    path: tuple[str, ...]
    possible: bool
    questions: tuple[str, ...] = ()


def upstream(walker: Walker, spot: Spot, direct_only: bool = False) -> list[Source]:
    return traced(walker, spot, direct_only)[0]


def traced(walker: Walker, spot: Spot, direct_only: bool) -> tuple[list[Source], list[str]]:
    """With a sentence for each dataset on a certain path that others may fill."""
    with walking(walker, "upstream") as walk:
        walk.follow({spot: (str(spot),)}, direct_only)
        rows, paths = walk.query(_SOURCES, ()), walk.paths()
    wholes = [walk.spot(row[1], ANY, row[-1]) for row in rows]
    ends = (whole for whole, row in zip(wholes, rows, strict=True) if not row[-2])
    doubts = {
        end: _doubts(walker, end) for end in dict.fromkeys((spot._replace(column=ANY), *ends))
    }
    asked = {end: tuple(dict.fromkeys(q.id for _, q in own)) for end, own in doubts.items()}
    notes = [
        f"{end.dataset} may be filled by the writers of {other.id}. {question.next_step}"
        for end, own in doubts.items()
        for other, question in own
    ]
    sources = [
        Source._make((*own, (name, own[0], *paths[near][::-1]), possible, asked.get(whole, ())))
        for whole, (*own, near, name, possible, _) in zip(wholes, rows, strict=True)
    ]
    return sources, list(dict.fromkeys(notes))


def why_no_source(walker: Walker, spot: Spot) -> str:
    """For a spot of which nothing upstream was found."""
    if not (writers := walker.users(spot, True)):
        is_possible = bool(walker.rivals(spot, True).keys() - set(walker.named(spot)))
        return f"No workflow writes {spot.dataset}{' for certain' * is_possible}."
    written = f"{spot.dataset} is written by {listed(writers)}"
    if spot.column == ANY:
        return f"{written}, but the exports show no column that feeds it."
    return f"{written}, but no value is linked to its column {spot.column}."


def _doubts(walker: Walker, spot: Spot) -> list[tuple[Dataset, Question]]:
    """The written places of its name that are not known to be it, or to be another."""
    return [
        (other, question)
        for own in (walker.named(spot) if spot.dataset else ())
        for other in walker.written_namesakes(own)
        if spot.place or walker.rivals(spot, True).get(other) != CERTAIN
        if (question := ask_if_one(own, other))
    ]
