"""What a rewrite hands over: an export for its own tool, or else files for another target,
with the changes to make by hand.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from etlmgmt_spark.deploy import targets
from etlmgmt_spark.deploy.registry import REWRITE_TARGETS, writer_for, writers
from etlmgmt_spark.errors import EtlmgmtError, RefusedError
from etlmgmt_spark.formats.filling import filled
from etlmgmt_spark.formats.registry import tool_named
from etlmgmt_spark.model.delivery import Delivery, Order
from etlmgmt_spark.model.places import open_parameters
from etlmgmt_spark.model.repository import MemoryRepository, Repository
from etlmgmt_spark.model.schedule import bind
from etlmgmt_spark.rewrite.core.edits import Origin, edits
from etlmgmt_spark.rewrite.core.verify import Export, as_run
from etlmgmt_spark.rewrite.deploy import completed
from etlmgmt_spark.semantics.across_tools import loads_on
from etlmgmt_spark.wording import first_few

EDITS = ".edits.txt"
_DEFAULT = "sql"
_INPUTS = 100
_MOST_REASONS = 3


class Target(NamedTuple):
    """What the user asks for. Without `to` it is the workflow's own tool, or else SQL.

    What `is_trial` is only checked: the caller writes the deliveries again, with all around them.
    """

    to: str = ""
    dialect: str = ""
    is_trial: bool = False

    def of(self, tool: str) -> str:
        return self.to or (tool if tool in writers() else _DEFAULT)

    def check(self, tool: str) -> None:
        if self.to and self.to not in REWRITE_TARGETS:
            choices = ", ".join(REWRITE_TARGETS)
            raise EtlmgmtError(f"Cannot write this for {self.to}. Choose one of {choices}.")
        if self.dialect and not writer_for(self.of(tool)).in_dialect:
            raise EtlmgmtError("--dialect applies only to SQL. Add --to sql, or leave it out.")


OWN = Target()
TRIAL = Target(is_trial=True)


def hand_over(
    repository: Repository,
    deliveries: Sequence[Delivery],
    stem: str,
    origin: Origin,
    target: Target,
) -> Export:
    """Raises `RefusedError` for what the target cannot express."""
    if target.of(tool := deliveries[0].workflow.tool) != tool:
        return Conversion(deliveries[0], stem, origin, target)
    # The other workflows of a control flow are most of the work. As files they may set variables.
    is_alone = target.is_trial and tool_named(tool).import_command
    export = Export(deliveries if is_alone else completed(repository, deliveries), stem)
    if target.is_trial:  # the final files have their own
        export.notes = ()
    return export


class Conversion(Export):
    """One workflow for a target that is not its tool, without the control flow around it.

    The files are run against the workflow here, so `again` is the workflow itself.
    Without `writes` there is only the list of changes.
    """

    def __init__(
        self, delivery: Delivery, stem: str, origin: Origin, target: Target, writes: bool = True
    ) -> None:
        workflow = bind(delivery.workflow, delivery.schedule)
        self._delivery = replace(delivery, control_flow=None, in_place=None)
        self.target, self.files, self.notes = target.of(workflow.tool), {}, ()
        try:
            if writes:
                self._write(stem, target.dialect)
        except RefusedError as refusal:
            reasons = [r.removeprefix(f"{workflow.name}: ").rstrip(".") for r in refusal.reasons]
            if target.to or target.dialect:
                way_out = "Choose another --to, or leave that out"
                raise RefusedError(*reasons[:-1], f"{reasons[-1]}. {way_out}.") from None
            why = first_few(reasons, _MOST_REASONS)
            self.notes = (f"There is only the list of changes, as SQL cannot do all of it: {why}.",)
        self.edits = edits(origin, workflow, delivery)
        lines = (f"{number}. {edit}\n" for number, edit in enumerate(self.edits, 1))
        self.files[stem + EDITS] = "".join(lines).encode()

    def _write(self, stem: str, dialect: str) -> None:
        if not writer_for(self.target).write_each:
            self.files = targets.write([self._delivery], self.target, stem)
            self.notes = targets.notes(self.files)
            self._require_same_rows()
            return
        found = targets.write_each([self._delivery], Order(self.target), dialect)
        if found.refused:
            raise RefusedError(*map(str, found.refused))
        left_out = (
            f"The files leave out the commands, mails and assignments that go with {s.name}."
            for s in self._delivery.replaces
            if s.actions or s.assignments
        )
        self.files, self.notes = found.files, (*found.notes, *left_out)

    def _require_same_rows(self) -> None:
        meant = as_run(self._delivery.workflow, self._delivery.schedule)
        read = targets.read_back(self.files, self.target)
        found = as_run(read.workflow(meant.id), next(iter(read.schedules(meant.id)), None))
        # The writer makes parameters of the values that the tool's own names of datasets hold.
        unfilled = {name.upper() for t in meant.tables for name in open_parameters(t.dataset)}
        values = {p.name.upper(): p.default for p in found.parameters if p.default}
        known = {name: value for name, value in values.items() if name not in unfilled}
        found = replace(found, steps=tuple(filled(step, known) for step in found.steps))
        loads = loads_on(meant, found, _INPUTS)
        if any(ours != theirs for ours, theirs in loads):
            raise RefusedError(f"on generated rows, the files for {self.target} load other rows")
        if not any(ours for ours, _ in loads):
            raise RefusedError(f"no generated row reached a target in the files for {self.target}")

    @cached_property
    def again(self) -> Repository:
        return MemoryRepository([self._delivery.workflow], filter(None, [self._delivery.schedule]))
