from types import SimpleNamespace

import pytest

from etlmgmt_spark.planning import changes, plan
from etlmgmt_spark.planning.item import Item, Outcome, Proposal


@pytest.mark.parametrize(("unwritable", "refused"), [({"a"}, "a"), ({"a", "b"}, "bc")])
def test_only_an_item_that_is_in_the_way_gives_way(monkeypatch, unwritable, refused):
    """All three share a control flow. `a` fails alone, or else beside `b`."""

    def write(_, outcomes):
        fails = unwritable <= {outcome.title for outcome in outcomes}
        return changes.Files(reasons=("A neighbour is stale.",) * fails)

    monkeypatch.setattr(changes, "write", write)
    monkeypatch.setattr(changes, "change", lambda _, group, __: [one.title for one in group])
    outcomes = [
        Outcome(Proposal("template", (n,)), n, rewrites=("f",), written=b"x") for n in "abc"
    ]
    items = {outcome.id: Item(outcome) for outcome in outcomes}
    estate = SimpleNamespace(profiles={name: SimpleNamespace(steps=1) for name in "abc"})
    planner = plan._Planner(estate, lambda jobs, _: [job.run(None) for job in jobs], None, None)
    assert planner.write(items) == [[name for name in "abc" if name not in refused]]
    assert "".join(i.outcome.title for i in items.values() if i.status == "refused") == refused
