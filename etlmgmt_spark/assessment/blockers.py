"""What keeps a workflow from each target of DEPLOY."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from etlmgmt_spark.assessment.copies import Copies, Reasons
from etlmgmt_spark.deploy import targets
from etlmgmt_spark.deploy.registry import writers
from etlmgmt_spark.formats.registry import tool_named
from etlmgmt_spark.model.delivery import Delivery
from etlmgmt_spark.model.schedule import ControlFlow, Schedule
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.rewrite.schedules import meaning, preference

ControlFlows = Callable[[str], ControlFlow]
_FAILS = "the writer fails: "


def blockers(
    workflow: Workflow,
    schedules: Sequence[Schedule],
    control_flow: ControlFlows,
    copies: Copies | None = None,
) -> dict[str, list[str]]:
    """By target, the reasons under any of its schedules. Without one, it can be deployed."""
    if stale := [p.message for p in workflow.problems if p.code.startswith("stale")]:
        return dict.fromkeys(writers(), stale)
    runs: dict[str, Delivery] = {}
    for schedule in sorted(schedules, key=preference):
        key = meaning(workflow, schedule) if len(schedules) > 1 else ""
        runs.setdefault(key, Delivery(workflow, schedule))
    deliveries = [*runs.values()] or [Delivery(workflow)]
    found = [_by_target(delivery, control_flow, copies or Copies()) for delivery in deliveries]
    return {
        target: [*dict.fromkeys(r for own in found for r in own[target])] for target in writers()
    }


def _by_target(delivery: Delivery, control_flow: ControlFlows, copies: Copies) -> Reasons:
    """Alone first, as a control flow may be large. Its own tool may need it to stay in that."""

    def tried(names: Iterable[str]) -> Reasons:
        return {target: _reasons(lambda: delivery, target) for target in names}

    tool = tool_named(delivery.workflow.tool)
    own = [target for target in writers() if target in (tool.name, *tool.relatives)]
    others = [target for target in writers() if target not in own]
    found = copies.reasons(delivery, partial(tried, own), partial(tried, others))
    flow_id = delivery.schedule.control_flow_id if delivery.schedule else ""
    for target in own if flow_id else ():
        if found[target] and not found[target][0].startswith(_FAILS):
            found[target] = _reasons(
                lambda: replace(delivery, control_flow=control_flow(flow_id)), target
            )
    return found


def _reasons(delivery: Callable[[], Delivery], target: str) -> Sequence[str]:
    try:
        return targets.blockers(delivery(), target)
    except Exception as error:  # `deploy` would fail as well, but a run must not
        return [f"{_FAILS}{type(error).__name__}: {error}"]
