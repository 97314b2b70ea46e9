"""Equal steps with different inputs become one: tag each input (Π), gather, and split (Δ).

Safe because rows with different tags never meet. Steps that work row by row hand the tag on; an
aggregate, a rank and a distinct take it into their key; a join takes it into its condition.
Many steps side by side share one set of tags, and stay side by side.
Not done for:

- an ungrouped aggregate: with the tag as its key, an empty input gives no row;
- a last-row aggregate, or any step that depends on order, holds state or has side effects;
- a step below which order matters: a gather would shuffle the rows of a running total;
- rows that carry flags or transaction bounds, which a gather drops;
- first-match and last-match lookups that cache different columns;
- a column linked round the step from another that can reject rows, which would now do so for
  everything below the shared step.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import TABLE
from etlmgmt_spark.model.traits import is_one_to_one
from etlmgmt_spark.rewrite.core.cost import standing_cost_of
from etlmgmt_spark.rewrite.core.sharing import tables_agree
from etlmgmt_spark.rewrite.core.sites import Planned, Rewrites, Site, one_by_one, together
from etlmgmt_spark.rewrite.merge import equal_steps as equal
from etlmgmt_spark.rewrite.merge.cost import rows_entering, tagging_cost
from etlmgmt_spark.rewrite.merge.tagging import Tagging, going_round, region
from etlmgmt_spark.rewrite.merge.view import MergeView

_ROW_LEVEL = ("project", "filter", "split", "lookup", "sort", "row_action", "normalize")
_KEYED = ("aggregate", "rank", "deduplicate", "join", "diff")
# Shared one by one, they become a chain, in which each hands on the columns of all before it.
_MOST_TO_CHAIN = 10


def share_by_tag(view: MergeView) -> Rewrites[MergeView]:
    """First where no step is added, then where one step pays for the tags, then a run of them."""
    steps = view.of_kind(*_ROW_LEVEL, *_KEYED)
    yield from together(view, (_site(view, *sets) for sets in _side_by_side(view)))
    adjacent = list(equal.classes(view, steps, partial(_neighbourhood, view)))
    yield from together(view, _planned(view, adjacent))
    found = [members for members in taggable(view) if members not in adjacent]
    rows = rows_entering(view) if found else {}
    paying = [members for members in found if _saves(view, [members], rows)]
    yield from together(view, _planned(view, paying))
    by_first = {members[0]: members for members in found}
    for members in found:
        is_start = by_first.keys().isdisjoint(view.providers(members[0]))
        if is_start and members not in paying and _saves(view, _run(view, members, by_first), rows):
            yield from one_by_one(view, tag_sites(view, [members]))


def taggable(view: MergeView) -> list[equal.Members]:
    return list(equal.classes(view, view.of_kind(*_ROW_LEVEL, *_KEYED), partial(_fed, view)))


def _side_by_side(view: MergeView) -> list[list[equal.Members]]:
    """Sets of equal steps that in each branch take their rows from one place, and feed the same."""

    def place(name: str) -> Hashable:
        inputs, outputs = view.graph.inputs, view.graph.outputs
        entering = view.graph.links_into[name].values()
        leaving = (x for links in view.graph.links_from[name].values() for x in links)
        return (
            frozenset(
                (x.from_step, outputs[x.from_step][x.from_column].group)
                for x in entering
                if inputs[name][x.to_column].group != TABLE
            ),
            frozenset((x.to_step, inputs[x.to_step][x.to_column].group) for x in leaving),
        )

    steps = [n for n in view.of_kind("project", "lookup") if is_one_to_one(view.steps[n])]
    if len(steps) <= 2 * _MOST_TO_CHAIN:
        return []
    places = {name: place(name) for name in steps}
    counts = Counter(places.values())
    crowded = [name for name in steps if counts[places[name]] > _MOST_TO_CHAIN]
    found = defaultdict(list)
    for members in equal.classes(view, crowded, partial(_fed, view)):
        found[tuple(places[member] for member in members)].append(members)
    return [sets for sets in found.values() if len(sets) > _MOST_TO_CHAIN]


def _fed(view: MergeView, name: str) -> Hashable | None:
    operation = view.steps[name].operation
    if isinstance(operation, ops.Aggregate) and not operation.keys:
        return None
    if not equal.takes_rows(view, name) or view.order_matters(name) or view.is_marked(name):
        return None
    if any(view.input_may_fail(name, column) for column in equal.free_inputs(view, name)):
        return None
    return tuple(c in view.graph.links_into[name] for c in view.fingerprints.logic(name).inputs)


def _neighbourhood(view: MergeView, name: str) -> Hashable | None:
    """The gathers that would absorb the new Δ, or else the Δ that the new gather would undo."""
    consumers = frozenset(_past_tag(view, step) for step in view.consumers(name))
    providers = frozenset(view.providers(name))
    if all(view.steps[step].kind == "gather" for step in consumers):
        neighbours = consumers
    elif all(view.steps[step].kind == "split" and view.is_inserted(step) for step in providers):
        neighbours = providers
    else:
        return None
    fed = _fed(view, name)
    return None if fed is None else (neighbours, fed)


def _saves(view: MergeView, run: Sequence[equal.Members], rows: dict[str, float]) -> bool:
    """Whether the steps and caches that would go are worth one set of tags."""
    gone = [name for members in run for name in members[1:]]
    gone += filter(None, map(view.graph.lookup_tables.get, tuple(gone)))
    tagged = sum(rows[member] for member in run[0])
    sides = 2 if view.steps[run[0][0]].kind in ("join", "diff") else 1
    saving = sum(standing_cost_of(view.steps[name], view.row_counts) for name in gone)
    return saving > tagging_cost(len(run[0]), sides, tagged)


def _run(
    view: MergeView, start: equal.Members, by_first: dict[str, equal.Members]
) -> list[equal.Members]:
    """These equal steps, and the equal steps that follow them without a gap."""
    run, seen = [start], {start[0]}
    for members in run:
        following = sorted((view.consumers(members[0]) & by_first.keys()) - seen)
        seen.update(following)
        run += [by_first[name] for name in following]
    return run


def _past_tag(view: MergeView, step: str) -> str:
    is_tag = view.steps[step].kind == "project" and view.is_inserted(step)
    return min(view.consumers(step), default=step) if is_tag else step


def tag_sites(view: MergeView, found: Sequence[equal.Members]) -> list[Site]:
    return equal.sharing_sites(found, partial(_site, view))


def _planned(view: MergeView, found: Sequence[equal.Members]) -> list[Planned]:
    """Steps side by side all touch, so only the first is worked out unless it is passed over."""

    def site(members: equal.Members) -> Site | None:
        return next(iter(tag_sites(view, [members])), None)

    return [Planned(members, partial(site, members)) for members in found]


def _site(view: MergeView, *sets: equal.Members) -> Site | None:
    every = {member for members in sets for member in members}
    if any(not view.providers(member).isdisjoint(every) for member in every):
        return None  # one step cannot come both before and after itself
    steps: set[str] = set()
    relinked = set(every)
    for branch in zip(*sets, strict=True):
        inside, around = region(view, branch[0])[0], going_round(view, branch)
        above = view.rejecters_above(branch[0])
        if not steps.isdisjoint(inside) or any(view.rejecters(x.from_step) - above for x in around):
            return None
        steps |= inside | {link.from_step for link in around if view.providers(link.from_step)}
        if around:  # otherwise the steps below may be shared in the same rewrite
            relinked |= steps
    tagging = Tagging(view, *sets)
    is_possible = tagging.is_possible and all(tables_agree(view, [*members]) for members in sets)
    note = equal.stands_for(sets[0])
    if len(sets) > 1:
        note += f", and likewise the {len(sets) - 1} steps beside it"
    return Site(note, relinked, tagging.edit) if is_possible else None
