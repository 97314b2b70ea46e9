"""Planning and making one step that serves several streams, between Π and Δ."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import LEFT, RIGHT, TABLE, Column
from etlmgmt_spark.model.edit import Draft
from etlmgmt_spark.model.graph import Port, reachable
from etlmgmt_spark.model.schemata import input_groups, passed_input
from etlmgmt_spark.model.traits import is_one_to_one
from etlmgmt_spark.model.types import INTEGER, DataType
from etlmgmt_spark.model.workflow import Link
from etlmgmt_spark.rewrite.core import sharing
from etlmgmt_spark.rewrite.merge.equal_steps import Members, free_inputs
from etlmgmt_spark.rewrite.merge.gathers import add_gather, common_type
from etlmgmt_spark.rewrite.merge.provenance import TAG, add_split, add_tag, plain_name
from etlmgmt_spark.rewrite.merge.view import MergeView


@dataclass(eq=False)
class _Slot:
    """One column of the gathered stream: the input that it enters, and each branch's feed."""

    step: str
    column: Column
    providers: dict[int, Port] = field(default_factory=dict)
    is_logic: bool = False


@dataclass(frozen=True)
class _Exit:
    """A link that is to leave Δ: from an output of the logic, a table column, or a slot."""

    kept: str
    member: str
    number: int
    link: Link
    route: str
    source: str | Column | _Slot


def region(view: MergeView, member: str) -> tuple[set[str], list[Link]]:
    """The steps of its stream that depend on a step, and the links that go round it to them.

    The step's rows will leave Δ as a new stream, so those links must take the same way.
    """
    if not is_one_to_one(view.steps[member]):
        return {member}, []
    inside = reachable(
        [member], lambda step: (n for n in view.consumers(step) if is_one_to_one(view.steps[n]))
    )
    leaving = (
        x for step in inside for links in view.graph.links_from[step].values() for x in links
    )
    entries = {(x.to_step, view.graph.inputs[x.to_step][x.to_column].group) for x in leaving}
    around = [
        link
        for step in sorted({step for step, _ in entries})
        for column, link in view.graph.links_into[step].items()
        if (step, view.graph.inputs[step][column].group) in entries and link.from_step not in inside
    ]
    return inside, around


def going_round(view: MergeView, steps: Sequence[str]) -> list[Link]:
    """The links that go round all of these steps, which stand side by side."""
    return [link for link in region(view, steps[0])[1] if link.from_step not in steps]


class Tagging:
    """Each of the sets of equal steps becomes one step. Several sets stand side by side."""

    def __init__(self, view: MergeView, *sets: Members) -> None:
        self._view = view
        self._sets = sets
        self._numbers = range(1, len(sets[0]) + 1)
        self._kept = sets[0][0]
        self._slots: dict[Hashable, _Slot] = {}
        self._exits: list[_Exit] = []
        self._positions: dict[str, dict[str, int]] = {}
        for number, branch in enumerate(zip(*sets, strict=True), 1):
            around = going_round(view, branch)
            for members, member in zip(sets, branch, strict=True):
                self._plan(members[0], member, number, around if member == branch[0] else [])
        self._twins = self._find_twins()
        self._types = {slot: self._type(slot) for slot in dict.fromkeys(self._twins.values())}

    @property
    def is_possible(self) -> bool:
        """Each member must have a column to send on each side, and each column a type."""
        fed = {(number, slot.column.group) for slot in self._types for number in slot.providers}
        needed = {(number, side) for number in self._numbers for side in self._sides()}
        return needed <= fed and all(t for slot, t in self._types.items() if slot.providers)

    def _sides(self) -> Sequence[str]:
        return (LEFT, RIGHT) if self._view.steps[self._kept].kind in ("join", "diff") else ("",)

    def _plan(self, kept: str, member: str, number: int, around: list[Link]) -> None:
        view, names = self._view, sharing.names_in(self._view, kept, member)
        inputs = view.graph.inputs[member]
        entering = {}
        for own, name in names.inputs.items():
            if inputs[own].group != TABLE:
                slot = _Slot(kept, view.graph.inputs[kept][name], is_logic=True)
                slot = self._slots.setdefault((kept, name), slot)
                if provider := view.provider(member, own):
                    slot.providers[number] = provider
                    if view.arrives_unchanged(member, inputs[own]):
                        entering[view.value(provider)] = slot
        for output, links in view.graph.links_from[member].items():
            column = view.graph.outputs[member][output]
            route = names.groups.get(column.group, "")
            passed = inputs.get(passed_input(view.steps[member], column))
            for link in links:
                source: str | Column | _Slot
                if output in names.outputs or passed is None:
                    source = names.outputs[output]
                elif passed.group == TABLE:
                    source = passed
                elif passed.name in names.inputs:
                    source = self._slots[kept, names.inputs[passed.name]]
                else:
                    provider = view.provider(member, passed.name)
                    source = self._slot(kept, number, passed, provider, link)
                self._exits.append(_Exit(kept, member, number, link, route, source))
        for link in around:
            provider = link.from_step, link.from_column
            plain = Column(link.from_column, view.type_of(provider), "in")
            known = entering.get(view.value(provider))
            slot = known or self._slot(kept, number, plain, provider, link)
            self._exits.append(_Exit(kept, member, number, link, "", slot))

    def _slot(
        self, kept: str, number: int, column: Column, provider: Port | None, link: Link
    ) -> _Slot:
        """Columns of different members share a slot if they go, or come, the same way."""
        treatment = kept, column.type, column.group, column.if_null and column.if_null.tree
        if provider is None:
            return self._slots.setdefault(treatment, _Slot(kept, column))
        way = self._destination(link) or self._parted_from(provider) or column.name.upper()
        slot = self._slots.setdefault((treatment, way), _Slot(kept, column))
        if slot.providers.setdefault(number, provider) == provider:
            return slot
        return self._slots.setdefault(
            (treatment, provider), _Slot(kept, column, {number: provider})
        )

    def _destination(self, link: Link) -> Hashable:
        view, step = self._view, self._view.steps[link.to_step]
        if step.kind == "project" and view.is_inserted(step.name):
            onward = view.graph.links_from[step.name].get(link.to_column)
            return self._destination(onward[0]) if onward else None
        if step.kind != "gather":
            return None
        if step.name not in self._positions:
            groups = input_groups(step).values()
            self._positions[step.name] = {c.name: i for g in groups for i, c in enumerate(g)}
        return step.name, self._positions[step.name][link.to_column]

    def _parted_from(self, provider: Port) -> Hashable:
        step, output = provider
        is_delta = self._view.steps[step].kind == "split" and self._view.is_inserted(step)
        return (step, self._view.graph.outputs[step][output].copies) if is_delta else None

    def _find_twins(self) -> dict[_Slot, _Slot]:
        """For each slot, the first one that carries the same."""
        first: dict[Hashable, _Slot] = {}
        twins = {}
        for slot in self._slots.values():
            column = slot.column
            key = slot.step, column.type, column.group, column.if_null, *slot.providers.items()
            twin = first.setdefault(key, slot)
            twins[slot] = slot if slot.is_logic else twin
        return twins

    def _type(self, slot: _Slot) -> DataType | None:
        return common_type([*map(self._view.type_of, slot.providers.values())], slot.column.type)

    def edit(self, draft: Draft) -> None:
        view, kept = self._view, self._kept
        for name, *_ in self._sets:
            free, step = {column.name for column in free_inputs(view, name)}, draft.steps[name]
            columns = (
                c for c in step.columns if (c.copies if c.role == "out" else c.name) not in free
            )
            draft.put(replace(step, columns=tuple(columns)))
        inputs = {
            slot: slot.column.name
            if slot.is_logic
            else draft.add_column(slot.step, replace(slot.column, role="in"))
            for slot in self._types
        }
        tags = {side: self._gather(draft, side, inputs) for side in self._sides()}
        _take_tags_into_account(draft, kept, tags)
        exits = defaultdict(list)
        for found in self._exits:
            exits[found.route].append(found)
        for route, leaving in exits.items():
            self._part(draft, route, leaving, inputs, _telling_tags(draft, kept, tags))
        for member in (member for members in self._sets for member in members[1:]):
            sharing.remove_with_table(draft, view, member)

    def _gather(self, draft: Draft, side: str, inputs: dict[_Slot, str]) -> str:
        """Feed one side of the kept step from all members. Returns the input that has the tag."""
        fed = {s: t for s, t in self._types.items() if t and s.providers and s.column.group == side}
        # Steps side by side take what they have in common from one column.
        firsts: dict[Hashable, _Slot] = {}
        carriers = {}
        for slot, type_ in fed.items():
            first = firsts.setdefault((type_, *slot.providers.items()), slot)
            carriers[slot] = slot if slot.step == self._kept else first
        slots = {slot: fed[slot] for slot in carriers.values()}
        groups = []
        for number in self._numbers:
            providers = [slot.providers.get(number) for slot in slots]
            ports = {port: self._view.type_of(port) for port in providers if port}
            tagged, tag = add_tag(draft, f"TAG{number}_{plain_name(self._kept)}", number, ports)
            groups.append([*(port and tagged[port] for port in providers), tag])
        tag_input = draft.add_column(self._kept, Column(TAG, INTEGER, "in", side))
        columns = [*((inputs[slot], t) for slot, t in slots.items()), (tag_input, INTEGER)]
        *outputs, tag = add_gather(draft, self._kept, columns, groups)
        gathered = dict(zip(slots, outputs, strict=True))
        for slot, carrier in carriers.items():
            draft.link(gathered[carrier], (slot.step, inputs[slot]))
        draft.link(tag, (self._kept, tag_input))
        return tag_input

    def _part(
        self,
        draft: Draft,
        route: str,
        exits: list[_Exit],
        inputs: dict[_Slot, str],
        tags: list[str],
    ) -> None:
        kept = self._kept
        handed = {
            slot: draft.hand_on(slot.step, inputs[self._twins[slot]], route)
            for slot in dict.fromkeys(x.source for x in exits if isinstance(x.source, _Slot))
        }
        names = [
            handed[x.source]
            if isinstance(x.source, _Slot)
            else sharing.looked_up(draft, self._view, x.kept, x.member, x.source)
            if isinstance(x.source, Column)
            else x.source
            for x in exits
        ]
        outputs = [(found.kept, name) for found, name in zip(exits, names, strict=True)]
        tags = [draft.hand_on(kept, tag, route) for tag in tags]
        types = {(n, c.name): c.type for n, *_ in self._sets for c in draft.steps[n].outputs}
        ports = {port: types[port] for port in (*outputs, *((kept, tag) for tag in tags))}
        parted = add_split(draft, kept, ports, tags, sorted({found.number for found in exits}))
        for found, output in zip(exits, outputs, strict=True):
            draft.link(parted[found.number, output], (found.link.to_step, found.link.to_column))


def _take_tags_into_account(draft: Draft, name: str, tags: dict[str, str]) -> None:
    """The policy of each kind. The others work row by row, and only hand the tag on."""
    step = draft.steps[name]
    operation = step.operation
    match operation:
        case ops.Aggregate() | ops.Rank():
            operation = replace(operation, keys=(*operation.keys, tags[""]))
        case ops.Deduplicate():
            operation = replace(operation, keys=(*operation.keys, ops.SortKey(tags[""])))
        case ops.Join() | ops.Diff():
            operation = replace(operation, keys=(*operation.keys, (tags[LEFT], tags[RIGHT])))
    draft.put(replace(step, operation=operation))


def _telling_tags(draft: Draft, name: str, tags: dict[str, str]) -> list[str]:
    """The tags of which each row has one: an outer join pads the other side's with NULL."""
    match draft.steps[name].operation:
        case ops.Join(how="full"):
            return [tags[LEFT], tags[RIGHT]]
        case ops.Join(how="right"):
            return [tags[RIGHT]]
    return [next(iter(tags.values()))]
