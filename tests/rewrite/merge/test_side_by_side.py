"""Many equal steps side by side share one tag, whatever lies around them."""

import pytest

from etlmgmt_spark.rewrite.merge.merge import merge
from tests.rewrite.pushdown.drawing import Drawing, repository

COUNT = 12


def mapping(name, before=lambda m, row: row, after=lambda m, row: row, own_key=False):
    m = Drawing(name)
    row = first = before(m, m.read(f"IN_{name}"))
    for number in range(COUNT - 1):
        key = first["NAME" if own_key and number % 2 else "CITY"]
        found = m.lookup({"CITY": key}, f"REF_{number}", f"CODES_{number}")
        row = row | {f"REF_{number}": found[f"REF_{number}"]}
    row |= {"RATE": m.compute({"AMOUNT": first["AMOUNT"]}, "RATE=TO_CHAR(AMOUNT)")["RATE"]}
    m.load(after(m, row), table=f"OUT_{name}")
    return m


def upper(m, row):
    return m.compute(row, "NAME=UPPER(NAME)")


def kept(m, row):
    return m.keep(row, "ID > 1")


@pytest.mark.parametrize(
    "others",
    [
        [{"own_key": True}],
        [{"before": kept, "after": upper}, {"before": upper, "after": kept}],
    ],
)
def test_they_stay_side_by_side(others):
    drawings = [mapping("A"), *(mapping(n, **own) for n, own in zip("BC", others, strict=False))]
    found = repository(*drawings)
    result = merge(found, sorted(found.workflows))
    assert (result.status, result.evidence.verdict) == ("merged", "same")
    kinds = {step.name: step.kind for step in result.workflow.steps}
    assert [*kinds.values()].count("lookup") == COUNT - 1
    links = {(kinds[link.from_step], kinds[link.to_step]) for link in result.workflow.links}
    assert ("lookup", "lookup") not in links
