"""Runs the rules on a workflow."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import NamedTuple

from etlmgmt_spark.checks.case import Case, Place, Remark, listed
from etlmgmt_spark.checks.family import Lack
from etlmgmt_spark.checks.keys import Keys
from etlmgmt_spark.checks.layers import Layers, matches
from etlmgmt_spark.checks.names import CATEGORIES
from etlmgmt_spark.checks.options import DesignOptions
from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.model.logic import Logic, logic_of
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.workflow import Workflow

# The verdict of what belongs in `questions`. The `message` is then its gap.
ASKED = "asked"


class Rule(NamedTuple):
    name: str
    category: str
    description: str
    severity: str
    fix: str
    check: Callable[[Case], Iterable[Remark]] | None
    check_in: Callable[[Place, Case], Iterable[Remark]] | None


def _rule(name: str, category: str) -> Rule:
    file = import_module(f"etlmgmt_spark.checks.rules.{name.replace('-', '_')}")
    checks = getattr(file, "check", None), getattr(file, "check_in", None)
    return Rule(name, category, file.__doc__ or "", file.SEVERITY, file.FIX, *checks)


RULES = tuple(_rule(name, category) for category, names in CATEGORIES.items() for name in names)


class Finding(NamedTuple):
    """`verdict` is `fail`, `unknown`, `waived` or `ASKED`. A doubt has the severity `unknown`."""

    workflow_id: str
    schedule_id: str
    rule: str
    severity: str
    verdict: str
    step: str
    message: str
    evidence: str
    fix: str
    waiver: str
    category: str


def check_options(options: DesignOptions) -> None:
    """A misspelt rule or layer would waive nothing, in silence."""
    names = [rule.name for rule in RULES]
    for name in (*options.severities, *(waiver.rule for waiver in options.waivers)):
        if name not in names:
            raise EtlmgmtError(
                f"The settings name the rule {name!r}. The rules are {', '.join(names)}."
            )
    for waiver in options.waivers:
        if waiver.layer and waiver.layer not in options.layers:
            layers = ", ".join(options.layers)
            raise EtlmgmtError(
                f"A waiver names the layer {waiver.layer!r}. The layers are {layers}."
            )


def findings(
    workflow: Workflow,
    schedules: Sequence[Schedule],
    options: DesignOptions,
    writers: Mapping[str, Sequence[str]] | None = None,
    speaks_for_folder: bool = False,
    lacks: Sequence[Lack] = (),
    keys: Keys = (),
) -> list[Finding]:
    """What holds under each of several schedules is listed once, without a schedule."""
    place = Place(workflow.folder, Layers(options.layers, writers or {}), speaks_for_folder, lacks)
    judged = logic_of(workflow, schedules).once(_judged, options, keys)
    found = {
        schedule_id: _one_for_each_doubt(_of(workflow.id, place, *own))
        for schedule_id, own in zip([s.id for s in schedules] or [""], judged, strict=True)
    }
    always = set.intersection(*map(set, found.values())) if len(found) > 1 else set()
    return sorted(
        {
            finding if finding in always else finding._replace(schedule_id=schedule_id)
            for schedule_id, own in found.items()
            for finding in own
        }
    )


def newly_broken(
    originals: Iterable[tuple[Workflow, Schedule | None]],
    result: Workflow,
    schedule: Schedule | None,
    options: DesignOptions,
) -> list[Finding]:
    """The failures of a rewritten workflow under the rules that all of its originals passed.

    An original that is waived, or of which the exports cannot tell, has not passed.
    """

    def found(workflow: Workflow, run: Schedule | None) -> list[Finding]:
        return findings(workflow, [run] if run else [], options)

    known = {finding.rule for original in originals for finding in found(*original)}
    return [f for f in found(result, schedule) if f.verdict == "fail" and f.rule not in known]


def _judged(
    logic: Logic, options: DesignOptions, keys: Keys
) -> list[tuple[Case, dict[str, list[Remark]]]]:
    """Under each schedule, the remarks of the rules that need no place."""
    runs: Sequence[Schedule | None] = logic.schedules or [None]
    cases = (Case(graph, s, options, keys) for graph, s in zip(logic.bound, runs, strict=True))
    rules = [rule for rule in RULES if options.severities.get(rule.name, rule.severity) != "off"]
    return [(case, {r.name: [*r.check(case)] for r in rules if r.check}) for case in cases]


def _of(
    workflow_id: str, place: Place, case: Case, known: Mapping[str, list[Remark]]
) -> Iterator[Finding]:
    left_open = {one.about for one in case.options.left_open}
    for rule in RULES:
        severity = case.options.severities.get(rule.name, rule.severity)
        if severity == "off":
            continue
        remarks = [*rule.check_in(place, case)] if rule.check_in else known[rule.name]
        waiver = _waiver(workflow_id, place, case.options, rule) if remarks else ""
        for step, message, evidence, is_known, gap in remarks:
            if gap and (waiver or gap in left_open):
                continue
            verdict = ASKED if gap else "waived" if waiver else "fail" if is_known else "unknown"
            yield Finding(
                workflow_id,
                "",
                rule.name,
                severity if is_known else "unknown",
                verdict,
                step,
                gap or message,
                evidence,
                rule.fix,
                waiver,
                rule.category,
            )


def _one_for_each_doubt(found: Iterable[Finding]) -> list[Finding]:
    """One cause may keep several rules from judging several steps. The first names the rest."""
    kept: list[Finding] = []
    doubts: dict[str, list[Finding]] = {}
    for finding in found:
        is_unknown = finding.verdict == "unknown"
        (doubts.setdefault(finding.evidence, []) if is_unknown else kept).append(finding)
    for first, *rest in doubts.values():
        others = listed(dict.fromkeys(f"{one.rule} at {one.step}" for one in rest))
        evidence = f"{first.evidence} That also leaves open: {others}." if rest else first.evidence
        kept.append(first._replace(evidence=evidence))
    return kept


def _waiver(workflow_id: str, place: Place, options: DesignOptions, rule: Rule) -> str:
    layer = place.layers.of_folder(place.folder)
    for waiver in options.waivers:
        is_named = bool(waiver.workflow) and matches(f"/{workflow_id}", [f"*/{waiver.workflow}"])
        if waiver.rule == rule.name and (is_named or (layer and layer.name == waiver.layer)):
            return waiver.reason
    return ""
