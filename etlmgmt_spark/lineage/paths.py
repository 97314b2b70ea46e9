"""Follows column lineage from workflow to workflow.

A walk may reach millions of columns, so they stay in DuckDB. Python only says which places may be
the same, once for all the columns that are reached together.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from msgspec import json

from etlmgmt_spark.lineage.walk import ANY, CERTAIN, PLACED, REMOTE, Query, Spot, Walker
from etlmgmt_spark.model.dataset import is_handed_over
from etlmgmt_spark.sql_lists import AMONG, joined

Direction = Literal["upstream", "downstream"]

# The bits of a path's `level`. The least level is the best.
_POSSIBLE, _GAP, _INDIRECT = 4, 2, 1

# A place is its position in `Walker.places`, and a user is a workflow under a schedule. Spots are
# numbered as they are asked, the nearest first, and only those that lead on get a path. A `turn`
# counts those of one column in one round. Columns with the same places in turn form a `bundle`.
_TABLES = f"""
CREATE TEMP TABLE users AS
    SELECT *, row_number() OVER (ORDER BY workflow_id, schedule_id)::INT AS user,
        dense_rank() OVER (ORDER BY workflow_id)::INT AS workflow_rank
    FROM (SELECT DISTINCT workflow_id, schedule_id FROM column_lineage);
CREATE TEMP TABLE placed AS SELECT user, dataset, writes, place
    FROM (SELECT * REPLACE (dense_rank() OVER (ORDER BY place)::INT AS place) FROM {PLACED})
    JOIN users USING (workflow_id, schedule_id);
CREATE TEMP TABLE spots (number INT, round INT, dataset TEXT, col TEXT, place INT, turn INT,
    near INT, user INT);
CREATE TEMP TABLE paths (near INT, near_name TEXT, path TEXT, depth INT);
CREATE TEMP TABLE bundles (col TEXT, bundle INT);
CREATE TEMP TABLE firsts (bundle INT, turn INT, unplaced TEXT, place INT, doubt INT);
CREATE TEMP TABLE found (level INT, rank BIGINT, near INT, user INT, dataset TEXT, col TEXT,
    place INT, origin TEXT, direct BOOL, goes_on BOOL)"""

_BUNDLES = """SELECT list(col), wholes FROM (
    SELECT col, string_agg(if(place = 0, '.' || dataset, place::TEXT), chr(0) ORDER BY turn) wholes
    FROM spots WHERE round = ? GROUP BY col) GROUP BY wholes"""

# `hands_on`, as in a file's copy: each column that is not named goes on under its own name.
_FLOWS = f"""CREATE OR REPLACE TEMP TABLE flows AS
SELECT {{near}}_dataset AS near_dataset, {{near}}_column AS near_col,
    {{far}}_dataset AS dataset, {{far}}_column AS col,
    coalesce(n.place, 0) AS near_place, coalesce(f.place, 0) AS place,
    u.user, origin, direct, gap, narrowest_type, narrowest_step,
    near_col = '*' AND col = '*' AND direct AND NOT gap AS hands_on
FROM column_lineage JOIN users u USING (workflow_id, schedule_id)
LEFT JOIN (FROM placed WHERE writes = {{up}}) n ON n.user = u.user AND n.dataset = {{near}}_dataset
LEFT JOIN (FROM placed WHERE writes != {{up}}) f ON f.user = u.user AND f.dataset = {{far}}_dataset
WHERE {{near}}_dataset {AMONG} AND (? OR {{near}}_column {AMONG})
    AND coalesce(n.place, 0) IN (SELECT place FROM firsts) ORDER BY ALL"""

# Each flow with the first spot that it is, and the first that it may be. Those of its own column
# come before those of all columns. A flow of all columns only needs more if it hands each on.
_HOPS = """WITH asked AS (
    SELECT number, col, bundle, turn FROM spots JOIN bundles USING (col) WHERE round = $round),
own AS NOT MATERIALIZED (SELECT rowid AS flow, if(near_place = 0, near_dataset, '') AS unplaced,
    near_place AS place, near_dataset, near_col, hands_on, user FROM flows),
whole AS (SELECT unplaced, place, doubt, number, col FROM firsts
    SEMI JOIN (FROM own WHERE near_col = '*') USING (unplaced, place)
    JOIN asked USING (bundle, turn)),
hops AS (
    SELECT flow, doubt, number, col = '*' AS is_late, NULL AS handed
    FROM (SELECT flow, unplaced, place, unnest([near_col, '*']) AS col
        FROM own WHERE near_col != '*')
    JOIN bundles USING (col) JOIN firsts USING (bundle, unplaced, place)
    JOIN asked USING (col, turn)
    UNION ALL
    SELECT flow, doubt, number, false, NULL FROM own
    JOIN (SELECT unplaced, place, doubt, min(number) AS number FROM whole GROUP BY ALL)
        USING (unplaced, place)
    WHERE near_col = '*' AND NOT hands_on
    UNION ALL
    SELECT flow, doubt, number, false, col
    FROM (FROM own JOIN whole USING (unplaced, place) WHERE hands_on)
    ANTI JOIN (SELECT user, near_dataset, near_col AS col FROM own WHERE near_col != '*')
        USING (user, near_dataset, col))
SELECT (flow << 29) + (is_late::INT << 28) + number AS rank, number AS near, doubt,
    f.* REPLACE (coalesce(handed, col) AS col, gap OR doubt > 0 AS gap)
FROM hops JOIN flows f ON f.rowid = flow"""

# The best has the least `rank`: by its level, then its flow, counted over all rounds, then its
# spot. A path ends with a `REMOTE` hop: it would lead to all that there is.
_FIND = f"""INSERT INTO found
SELECT $level | if(doubt = {CERTAIN}, 0, {_POSSIBLE}) | if(gap, {_GAP}, 0)
        | if(direct, 0, {_INDIRECT}) AS own,
    (own::BIGINT << 60) + $since + rank, near, user, dataset, col, place, origin, direct,
    dataset != '' AND doubt != {REMOTE}
FROM ({_HOPS}) WHERE direct OR NOT $direct_only"""

_NAME = "if(col = '*', dataset, dataset || '.' || col)"
_PATHS = f"""INSERT INTO paths
SELECT number, {_NAME} AS name, concat_ws(chr(0), path, workflow_id, name), depth + 2
FROM spots JOIN paths USING (near) JOIN users USING (user)
WHERE round = $round AND number IN (SELECT near FROM found WHERE near > $count)"""

_ASK = f"""INSERT INTO spots
WITH new AS (
    FROM (SELECT dataset, col, place, arg_min(near, rank) AS near, arg_min(user, rank) AS user
        FROM found WHERE level = $level AND goes_on AND rank >= $since GROUP BY ALL)
    ANTI JOIN spots USING (dataset, col, place)),
nears AS (SELECT near, dense_rank() OVER (ORDER BY depth, path) AS nearness
    FROM paths SEMI JOIN new USING (near))
SELECT number, $round, dataset, col, place,
    row_number() OVER (PARTITION BY col ORDER BY number) - 1, near, user
FROM (SELECT *,
        $count + row_number() OVER (ORDER BY nearness, workflow_rank, {_NAME}, place) AS number
    FROM new JOIN nears USING (near) JOIN users USING (user))"""

# What `follow` has found. `is_own_direct` speaks of the last hop, the other flags of the whole
# path, which is that of `near`, then the workflow, then the `name`.
REACHED = f"""(SELECT users.*, dataset, col, place, origin, near, near_name,
    if(dataset = '', trim(origin || ' ' || col), {_NAME}) AS name, direct AS is_own_direct,
    level & {_INDIRECT} = 0 AS direct, level & {_GAP} > 0 AS gap,
    level & {_POSSIBLE} > 0 AS possible, depth + 2 AS depth
FROM found JOIN paths USING (near) JOIN users USING (user)
WHERE found.rowid IN (SELECT arg_min(rowid, rank) FROM found GROUP BY user, dataset, col))"""


class Hop(NamedTuple):
    """Through one workflow, from `near` to `far`."""

    near: Spot
    far: Spot
    workflow_id: str
    schedule_id: str
    narrowest_type: str
    narrowest_step: str


@contextmanager
def walking(walker: Walker, direction: Direction) -> Iterator["Walk"]:
    with walker.tables.scratch() as query:
        yield Walk(walker, query, direction)


class Walk:
    """`query` sees the walk's own tables. The `starts` are numbered from 1, in their order."""

    def __init__(self, walker: Walker, query: Query, direction: Direction) -> None:
        self.query = query
        self._walker = walker
        self._is_upstream = direction == "upstream"
        self._wholes = dict(enumerate(walker.places, 1))
        self._round = self._count = self._flows = 0
        self.starts: list[Spot] = []
        query(_TABLES, ())

    def spot(self, dataset: str, column: str, place: int) -> Spot:
        return Spot(dataset, column, self._wholes[place].place if place else None)

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if columns := [json.encode(column).decode() for column in zip(*rows, strict=True)]:
            values = ", ".join(["""unnest(from_json(?, '["TEXT"]'))"""] * len(columns))
            self.query(f"INSERT INTO {table} SELECT {values}", columns)

    def follow(self, starts: Mapping[Spot, tuple[str, ...]], direct_only: bool = False) -> None:
        """Finds each column, once for each workflow, by its best path: the surest, then direct,
        then the shortest. `starts` gives the path so far. Cycles end by themselves.
        """
        self._ask(dict(sorted(starts.items(), key=lambda start: (len(start[1]), start[1]))))
        new, level = len(starts), 0
        # The surest go first, so that a doubtful spot never stands for a sure one.
        while level is not None:
            new = new or self._ask_found(level, 0)
            while new and (flows := self._read_flows()):
                since, self._flows = self._flows << 29, self._flows + flows
                values = {"level": level, "since": since, "direct_only": direct_only}
                self.query(_FIND, {"round": self._round, **values})
                self.query(_PATHS, {"round": self._round, "count": self._count - new})
                new = self._ask_found(level, since)
            [(new, level)] = self.query("SELECT 0, min(level) FROM found WHERE level > ?", [level])

    def paths(self) -> dict[int, tuple[str, ...]]:
        """The way to each `near` of `REACHED`, which alternates spots and workflows."""
        rows = self.query("SELECT near, path FROM paths", ())
        return {near: tuple(path.split("\0")) for near, path in rows}

    def sure_hops(self, spots: Sequence[Spot]) -> list[Hop]:
        """Those with no gap. A flow comes once: for the first of the spots that it is."""
        self._ask(dict.fromkeys(spots, ()))
        self._read_flows()
        rows = self.query(
            f"""SELECT near, dataset, col, place, workflow_id, schedule_id, narrowest_type,
                narrowest_step FROM ({_HOPS}) JOIN users USING (user)
            WHERE NOT gap ORDER BY rank""",
            {"round": self._round},
        )
        return [Hop(self.starts[row[0] - 1], self.spot(*row[1:4]), *row[4:]) for row in rows]

    def _ask(self, paths: Mapping[Spot, tuple[str, ...]]) -> None:
        self._round += 1
        self.starts += paths
        turns: dict[str, int] = {}
        spots, ways = [], []
        for spot, path in paths.items():
            self._count += 1
            turn = turns[spot.column] = turns.get(spot.column, -1) + 1
            where = spot.dataset, spot.column, self._number(spot)
            spots.append((self._count, self._round, *where, turn, None, None))
            ways.append((self._count, str(spot), "\0".join(path), len(path)))
        self.insert("spots", spots)
        self.insert("paths", ways)

    def _number(self, spot: Spot) -> int:
        if spot.place:
            return self._walker.numbers[spot.place][0]
        if spot.project:
            self._wholes[len(self._wholes) + 1] = spot._replace(column=ANY)
        return len(self._wholes) if spot.project else 0

    def _ask_found(self, level: int, since: int) -> int:
        """Starts a round with this level's new spots, from that rank on. Gives how many."""
        self._round += 1
        rank = (level << 60) + since
        values = {"level": level, "round": self._round, "count": self._count, "since": rank}
        [(added,)] = self.query(_ASK, values)
        self._count += added
        return int(added)

    def _read_flows(self) -> int:
        """Fills `flows` with those that start where a spot of this round may be. Gives how many."""
        walker, is_upstream = self._walker, self._is_upstream
        bundles: list[tuple[str, int]] = []
        firsts: list[tuple[int, int, str, int, int]] = []
        for bundle, (columns, wholes) in enumerate(self.query(_BUNDLES, [self._round])):
            bundles += [(column, bundle) for column in columns]
            spots = [
                Spot(whole[1:]) if whole[0] == "." else self._wholes[int(whole)]
                for whole in wholes.split("\0")
            ]
            firsts += [(bundle, turn, *m) for m, turn in walker.firsts(spots, is_upstream).items()]
        self.query("TRUNCATE bundles; TRUNCATE firsts", ())
        self.insert("bundles", bundles)
        self.insert("firsts", firsts)
        names = {ANY, *(column for column, _ in bundles)}
        ids = {self._wholes[p].dataset if p else id_ for id_, p in {row[2:4] for row in firsts}}
        near, far = ("target", "source") if is_upstream else ("source", "target")
        [(count,)] = self.query(
            _FLOWS.format(near=near, far=far, up=is_upstream),
            [joined(ids), any(c == ANY for c, _ in bundles), joined(names)],
        )
        if is_upstream:
            self._mark_unfilled()
        return int(count)

    def _mark_unfilled(self) -> None:
        """Rows that are handed over by no known workflow come across a gap."""
        unfilled = [
            f"{place} {dataset}"
            for dataset, place in self.query("SELECT DISTINCT dataset, place FROM flows", ())
            if is_handed_over(dataset)
            and not self._walker.rivals(self.spot(dataset, ANY, place), True)
        ]
        if unfilled:
            marking = f"UPDATE flows SET gap = true WHERE place || ' ' || dataset {AMONG}"
            self.query(marking, [joined(unfilled)])
