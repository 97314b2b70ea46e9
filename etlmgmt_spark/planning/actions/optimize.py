"""Optimise a workflow in its place, where that saves real work."""

from collections.abc import Iterator, Sequence

from msgspec import msgpack
from msgspec.structs import astuple, replace

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.secrets.placeholders import notes_on
from etlmgmt_spark.model.delivery import AMONG_EXPORTS
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.repository import Repository
from etlmgmt_spark.planning.actions.action import CONSIDERED, LAST, Action, Options, Written
from etlmgmt_spark.planning.estate import Estate
from etlmgmt_spark.planning.item import Outcome, Proposal, name_of
from etlmgmt_spark.planning.size import Size, size_of
from etlmgmt_spark.rewrite.core.handover import TRIAL
from etlmgmt_spark.rewrite.core.row_counts import load_row_counts
from etlmgmt_spark.rewrite.optimize.delivery import Replacement
from etlmgmt_spark.rewrite.optimize.estimate import estimated_gain
from etlmgmt_spark.rewrite.optimize.optimize import REPORT, optimize
from etlmgmt_spark.rewrite.optimize.result import OptimizeResult

NAME = "optimize"
_CANDIDATES = f"""
    SELECT workflow_id, gain FROM plan_profiles WHERE gain IS NOT NULL
    ORDER BY gain DESC, workflow_id LIMIT {CONSIDERED}
"""


def propose(estate: Estate) -> Iterator[Proposal]:
    for id_, gain in estate.rows(_CANDIDATES, ()):
        yield Proposal(NAME, (id_,), worth=gain, fewest=1)


def finalise(repository: Repository, proposal: Proposal, options: Options) -> list[Outcome]:
    [id_], settings = proposal.workflow_ids, options.optimize
    plain = Outcome(proposal, f"Optimize {name_of(id_)}")
    try:
        replacement = Replacement(repository, id_)
    except RefusedError:
        why = "Its schedules run it in different ways. `etlmgmt optimize --schedule` writes a copy."
        return [plain.refused(why)]
    counts = load_row_counts(options.merge.row_counts, options.merge.default_rows)
    before = Graph(replacement.before)
    if estimated_gain(before, settings.budget, counts) < settings.least_gain:
        return []
    if why := replacement.why_a_copy:
        return [
            plain.refused(f"It cannot be replaced, as {why}. `etlmgmt optimize` writes a copy.")
        ]
    result = optimize(repository, id_, settings, "", options.check, counts, TRIAL)
    if result.status == "refused":
        return [replace(plain, reasons=result.reasons, report=result.files[REPORT])]
    if result.gain < settings.least_gain:
        return []
    return [_ready(plain, result, before, replacement.is_file)]


def _ready(plain: Outcome, result: OptimizeResult, before: Graph, is_file: bool) -> Outcome:
    assert result.workflow and result.evidence
    files = {name: content for name, content in result.files.items() if name != REPORT}
    saved = size_of(before) - size_of(Graph(result.workflow))
    done = replace(
        plain,
        title=f"{plain.title}, which then does {result.gain:.0%} less work by estimate",
        saved=Size(*(max(count, 0) for count in astuple(saved))),
        warnings=result.warnings,
        evidence=result.evidence.summary,
        time_saved=result.gain,
        report=result.files[REPORT],
    )
    if is_file and not result.edits:  # what runs it stays as it is
        return replace(done, written=msgpack.encode({"": next(iter(files.values()))}))
    flows = {d.control_flow.id for d in result.deliveries if d.control_flow}
    return replace(done, rewrites=tuple(sorted(flows)), deliveries=result.deliveries, checked=files)


def review(estate: Estate, outcome: Outcome) -> Outcome:
    """The file that was checked takes the place of each that holds the workflow."""
    if not outcome.written:
        return outcome
    [content] = _files(outcome).values()
    placed = dict.fromkeys(estate.files(outcome.workflow_ids[0]), content)
    return replace(outcome, written=msgpack.encode(placed))


def write(_: Repository, outcomes: Sequence[Outcome]) -> Written:
    files = {path: content for one in outcomes for path, content in _files(one).items()}
    return Written({AMONG_EXPORTS + path: own for path, own in files.items()}, [*notes_on(files)])


def _files(outcome: Outcome) -> dict[str, bytes]:
    return msgpack.decode(outcome.written, type=dict[str, bytes])


# Any other action would lose a partner by a workflow that this one has taken.
ACTION = Action(NAME, propose, finalise, review, write, turn=LAST + 1)
