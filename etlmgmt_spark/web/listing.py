"""A long list: its filters with their counts, and one page of its rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from etlmgmt_spark.web.visit import Paging, Visit

_MOST_OPTIONS = 200


class Filter(NamedTuple):
    """`values` is SQL for the list of a row's values. Only links set one that is not `offered`."""

    title: str
    values: str
    offered: bool = True


def by(title: str, value: str, offered: bool = True) -> Filter:
    """A filter on a single value."""
    return Filter(title, f"[({value})::VARCHAR]", offered)


class Source(NamedTuple):
    """`query` reads `table`, and `text` lists the columns in which words are looked for."""

    table: str
    query: str
    order: str
    text: str
    filters: Mapping[str, Filter] = {}


class Choice(NamedTuple):
    """`counts` are those under all other filters; None if it is not offered."""

    name: str
    title: str
    chosen: str
    counts: dict[str, int] | None


class Listing(NamedTuple):
    """It `is_missing` if the run did not write the table."""

    rows: list[dict[str, Any]]
    paging: Paging
    choices: Sequence[Choice] = ()
    is_filtered: bool = False
    is_missing: bool = False


def listing(visit: Visit, source: Source, parameters: Sequence[object] = ()) -> Listing:
    warehouse = visit.run.warehouse
    if source.table not in warehouse.versions:
        return Listing([], visit.paging(0), is_missing=True)
    tests = {
        name: (f"list_contains({one.values}, ?)", visit.fields[name])
        for name, one in source.filters.items()
        if visit.get(name)
    }
    for word in visit.get("q").split():
        tests[f"q {word}"] = f"contains(lower(concat_ws(' ', {source.text})), lower(?))", word

    def rows(without: str = "") -> tuple[str, list[object]]:
        kept = [test for name, test in tests.items() if name != without]
        where = " AND ".join(["true", *(sql for sql, _ in kept)])
        return f"FROM ({source.query}) WHERE {where}", [*parameters, *(value for _, value in kept)]

    def counts(name: str) -> dict[str, int]:
        query, given = rows(name)
        values = f"SELECT unnest(list_distinct({source.filters[name].values})) AS value {query}"
        commonest = f"""SELECT value, count(*) AS n FROM ({values}) WHERE value != ''
            GROUP BY value ORDER BY value = ? DESC, n DESC, value LIMIT {_MOST_OPTIONS}"""
        ordered = f"""FROM ({commonest})
            ORDER BY try_cast(regexp_extract(value, '^\\d+') AS BIGINT), lower(value)"""
        return dict(visit.run.counted(ordered, (*given, visit.get(name))))

    query, given = rows()
    paging = visit.paging(visit.run.counted(f"SELECT count(*) {query}", (*given,))[0][0])
    window = f"{query} ORDER BY {source.order} LIMIT {paging.size} OFFSET {paging.start}"
    choices = [
        Choice(name, one.title, visit.get(name), counts(name) if one.offered else None)
        for name, one in source.filters.items()
    ]
    return Listing(warehouse.sql(window, given), paging, choices, bool(tests))


def among(column: str, *values: str) -> str:
    """SQL that sorts by the place among these words."""
    return f"list_position({list(values)}, {column})"


def first_part(column: str) -> str:
    """SQL for the repository of an id."""
    return f"split_part({column}, '/', 1)"
