"""The places that a walk along column lineage passes, and which of them may be the same."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.lineage.namesakes import Namesakes, name_of
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.places import (
    PLACE,
    SAME,
    UNKNOWN,
    compare,
    dataset_at,
    seen_from_abroad,
    sphere_of,
)
from etlmgmt_spark.sql_lists import AMONG, joined

# Runs SQL with parameters on the warehouse's tables.
Query = Callable[[str, Any], list[tuple[Any, ...]]]
# The id of a place that is not recorded, or else the number of one that is; and the doubt.
Match = tuple[str, int, int]

ANY = "*"
# How a place stands to another that it may be. It is `REMOTE` if it is in another project, and
# fits only because one of the names is all parameters.
CERTAIN, POSSIBLE, REMOTE = range(3)

# Lineage names datasets by id. Which place that is depends on the workflow and its schedule.
PLACED = f"""(SELECT DISTINCT workflow_id, schedule_id, dataset, mode = 'write' AS writes,
    {PLACE} AS place FROM dataset_uses)"""


class Spot(NamedTuple):
    """A dataset's column, or with `ANY` all of them.

    Without a `place`, it stands for each place that has this id, in the `project` if one is given.
    """

    dataset: str
    column: str = ANY
    place: Dataset | None = None
    project: str = ""

    def __str__(self) -> str:
        return self.dataset if self.column == ANY else f"{self.dataset}.{self.column}"


class Tables(Protocol):
    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]: ...

    def scratch(self) -> AbstractContextManager[Query]: ...


class Walker:
    """With `certain_only`, a walk does not pass between datasets that only may be the same."""

    def __init__(self, tables: Tables, certain_only: bool = False) -> None:
        self.tables = tables
        self.query = tables.rows
        self._certain_only = certain_only
        self._rivals: dict[tuple[Spot, bool], dict[Dataset, int]] = {}
        self._matches = cache(self._find_matches)

    @cached_property
    def _uses(self) -> list[tuple[Dataset, bool, str]]:
        """Each place, whether it is written, and its text in the tables."""
        rows = self.query(f"SELECT DISTINCT place, writes FROM {PLACED} ORDER BY ALL", ())
        return [(dataset_at(place), writes, place) for place, writes in rows]

    @cached_property
    def places(self) -> list[Spot]:
        """In the order of their texts."""
        return [Spot(p.id, ANY, p) for p in {text: p for p, _, text in self._uses}.values()]

    @cached_property
    def numbers(self) -> dict[Dataset | None, list[int]]:
        """The positions of each in `places`, from 1."""
        found = defaultdict(list)
        for number, spot in enumerate(self.places, 1):
            found[spot.place].append(number)
        return dict(found)

    @cached_property
    def _namesakes(self) -> dict[bool, Namesakes]:
        return {
            w: Namesakes(p for p, writes, _ in self._uses if writes == w) for w in (True, False)
        }

    @cached_property
    def _in_spheres(self) -> dict[tuple[bool, str], Namesakes]:
        found = defaultdict(list)
        for place, writes, _ in self._uses:
            found[writes, sphere_of(place)].append(place)
        return defaultdict(lambda: Namesakes(()), {k: Namesakes(v) for k, v in found.items()})

    def named(self, spot: Spot) -> list[Dataset]:
        """The places that a spot stands for."""
        if spot.place:
            return [spot.place]
        found = {place: None for place, *_ in self._uses if place.id == spot.dataset}
        return [place for place in found if spot.project in ("", place.project)]

    def rivals(self, spot: Spot, written: bool) -> dict[Dataset, int]:
        """The written places, or the read ones, that may be the spot, each with its doubt."""
        key = spot._replace(column=ANY), written
        if key not in self._rivals:
            named = self.named(spot)
            found = {} if spot.place else dict.fromkeys(named, CERTAIN)
            for own in named:
                for other, doubt in _among(self._namesakes[written], own):
                    found[other] = min(doubt, found.get(other, REMOTE))
            self._rivals[key] = found  # only now, as threads may share a walker
        return self._rivals[key]

    def written_namesakes(self, place: Dataset) -> list[Dataset]:
        """None for a name that may be any."""
        return [] if name_of(place).is_open else self._namesakes[True].known(name_of(place))

    def placed(self, spot: Spot, workflow_id: str, schedule_id: str) -> list[Spot]:
        """The places that a workflow means by a target's id."""
        rows = self.query(
            f"SELECT place FROM {PLACED} WHERE writes AND workflow_id = ? AND schedule_id = ? "
            "AND dataset = ?",
            [workflow_id, schedule_id, spot.dataset],
        )
        return [spot._replace(place=dataset_at(place)) for (place,) in rows] or [spot]

    def ambiguity(self, spot: Spot) -> str:
        """A sentence, if the spot's id stands for places in several projects."""
        named = self.named(spot)
        projects = sorted({place.project for place in named})
        if len(projects) < 2 or all(compare(named[0], place) == SAME for place in named):
            return ""
        return (
            f"{len(projects)} projects have a {spot.dataset}, and all are followed. "
            f"To choose one, write '{projects[0]}:{spot}'. They are: {', '.join(projects[:10])}."
        )

    def spot(self, subject: str, dataset_id: Callable[[str], str], is_new: bool = False) -> Spot:
        """What a user means by `[PROJECT:]DATASET[.COLUMN]`. A new column need not exist."""
        projects = {place.project for place, *_ in self._uses} if ":" in subject else ()
        project = max((p for p in projects if subject.startswith(f"{p}:")), key=len, default="")
        spot = self._spot(subject.removeprefix(f"{project}:"), dataset_id, is_new)
        if project and not self.named(spot := spot._replace(project=project)):
            raise EtlmgmtError(f"No workflow of the project {project} uses {spot.dataset}.")
        return spot

    def _spot(self, subject: str, dataset_id: Callable[[str], str], is_new: bool) -> Spot:
        if exact := self._with_dotted_column(subject, dataset_id):
            return exact
        name, _, column = subject.rpartition(".")
        try:
            dataset = dataset_id(name) if name else ""
        except EtlmgmtError as error:
            try:
                return Spot(dataset_id(subject))
            except EtlmgmtError:
                raise error from None
        known = "SELECT DISTINCT column_name FROM column_uses WHERE dataset = ? ORDER BY 1"
        columns = [row[0] for row in self.query(known, [dataset])] if dataset else []
        if column.upper() in columns:
            return Spot(dataset, column.upper())
        try:
            return Spot(dataset_id(subject))
        except EtlmgmtError:
            if not dataset:
                raise
        if is_new:
            return Spot(dataset, column.upper())
        named = ", ".join(name for name in columns[:40] if name != ANY)
        raise EtlmgmtError(f"No export names a column {column} of {dataset}. They name: {named}.")

    def _with_dotted_column(self, subject: str, dataset_id: Callable[[str], str]) -> Spot | None:
        dotted = """SELECT DISTINCT dataset, column_name FROM column_uses
            WHERE contains(column_name, '.') AND ends_with(?, '.' || column_name) ORDER BY ALL"""
        for dataset, column in self.query(dotted, [subject.upper()]):
            with suppress(EtlmgmtError):
                if dataset_id(subject[: -len(column) - 1]) == dataset:
                    return Spot(dataset, column)
        return None

    def users(self, spot: Spot, writes: bool) -> list[str]:
        """The workflows and tasks that are known to write its dataset, or to read it."""
        places = {place for place, doubt in self.rivals(spot, writes).items() if doubt == CERTAIN}
        rows = self.query(
            f"SELECT workflow_id, place FROM {PLACED} WHERE writes = ? AND dataset {AMONG}",
            [writes, joined({place.id for place in places})],
        )
        return sorted({user for user, place in rows if dataset_at(place) in places})

    def firsts(self, spots: Sequence[Spot], written: bool) -> dict[Match, int]:
        """For each place and doubt, the position of the first of the spots that may be it."""
        firsts: dict[Match, int] = {}
        spheres: dict[Dataset, set[str]] = defaultdict(set)
        for turn, spot in enumerate(spots):
            own = spot.place
            copies = spheres[seen_from_abroad(own)] if own and sphere_of(own) else set()
            is_near = len(copies) > 1  # two copies of it have found all that lies abroad
            copies.add(own.project if own else "")
            for match in self._matches(spot, written, is_near):
                firsts.setdefault(match, turn)
        return firsts

    def _find_matches(self, spot: Spot, written: bool, is_near: bool) -> list[Match]:
        if is_near and (own := spot.place):
            spheres = (self._in_spheres[written, sphere] for sphere in (own.project, ""))
            doubts = [pair for places in spheres for pair in _among(places, own)]
        else:
            doubts = [*self.rivals(spot, written).items()]
        found = [("", number, doubt) for place, doubt in doubts for number in self.numbers[place]]
        found.append((spot.dataset, 0, POSSIBLE if spot.place or spot.project else CERTAIN))
        return [match for match in found if match[2] == CERTAIN or not self._certain_only]


def _among(places: Namesakes, own: Dataset) -> Iterator[tuple[Dataset, int]]:
    """Those that may be it. Copies of a project are compared once for all."""
    sphere = sphere_of(own)
    for other in places.of(name_of(own)):
        if sphere and sphere_of(other) not in ("", sphere):
            doubt = _doubt(seen_from_abroad(own, "own"), seen_from_abroad(other, "other"))
        else:
            doubt = _doubt(own, other)
        if doubt is not None:
            yield other, doubt


@lru_cache(maxsize=1 << 16)
def _doubt(one: Dataset, other: Dataset) -> int | None:
    """`None` if they are different."""
    if (answer := compare(one, other)) != UNKNOWN:
        return CERTAIN if answer == SAME else None
    is_named = name_of(one).says_something and name_of(other).says_something
    return POSSIBLE if is_named or one.project == other.project else REMOTE
