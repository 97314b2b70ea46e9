"""`etlmgmt impact`: what a change reaches."""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from etlmgmt_spark import operators
from etlmgmt_spark.cli.call import DONE, Call, Records

if TYPE_CHECKING:
    from etlmgmt_spark.lineage.impact import Effect

_COLUMNS = ("effect", "workflow_id", "dataset", "column", "gap", "possible", "reason", "path")
_FOLDED = ("effect", "workflow_id", "dataset", "gap", "possible", "reason", "columns")
_MOST_LINES = 10_000


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "subjects", nargs="+", metavar="SUBJECT", help="DATASET, DATASET.COLUMN or WORKFLOW#STEP"
    )
    parser.add_argument(
        "--change",
        action="append",
        required=True,
        metavar="drop|rename|retype[=TYPE]|add[=TYPE]",
        help="the change; give one for all subjects, or one for each",
    )
    parser.add_argument(
        "--certain", action="store_true", help="leave out datasets that only may be the same"
    )


def run(call: Call) -> int:
    args = call.args
    effects, notes = operators.impact(call.warehouse, args.subjects, args.change, args.certain)
    for note in notes:
        call.say(note)
    if "retype" in args.change:
        call.say(
            "To see what would be truncated, give the new type: --change 'retype=varchar(80)'."
        )
    if args.certain:
        effects = [effect for effect in effects if not effect.possible]
    if args.format == "table" and len(effects) > _MOST_LINES:
        call.print(_folded(effects))
        call.say(
            f"These {len(effects):,} effects are shown by dataset. "
            "--format csv or json gives each its own row, with its reason and path."
        )
    else:
        call.print([effect._asdict() for effect in effects], _COLUMNS)
    return DONE


def _folded(effects: "Sequence[Effect]") -> Records:
    """What is only affected loses its reason, so that its columns share a line."""
    lines: dict[tuple[object, ...], dict[str, None]] = defaultdict(dict)
    for workflow_id, dataset, column, effect, reason, gap, _, _, possible in effects:
        why = "" if effect == "affected" else reason
        lines[effect, workflow_id, dataset, gap, possible, why][column] = None
    return [dict(zip(_FOLDED, (*line, [*own]), strict=True)) for line, own in lines.items()]
