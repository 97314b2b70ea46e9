"""Compares the workflows of one family, to find what all but one of them have added."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from etlmgmt_spark.model.expression import Expr, Formula
from etlmgmt_spark.model.expression import column as named
from etlmgmt_spark.model.printing import text_of
from etlmgmt_spark.model.schemata import passed_input
from etlmgmt_spark.model.workflow import Workflow
from etlmgmt_spark.shaping import trees

# The steps that a copy may lack as a whole: they keep bad rows out.
_GUARDS = ("filter", "deduplicate")
# These clean or guard a value. Another sum, text or type would be another purpose.
_FIXES = frozenset(
    {*trees.CHOICES, *trees.TRIMS, *trees.PADS, *trees.OPPOSITES, "and", "or", "upper", "lower"}
    | {"initcap", "replace", "replace_any_case", "substring", "abs", "round", "date_trunc"}
)
_WORD = re.compile(r"'[^']*'|\w+|\S")
_CLAUSES = ("AND", "WHERE", "DISTINCT")


class Part(NamedTuple):
    """A formula, or the words of some SQL, at a `place` that has one name in all copies."""

    place: tuple[str, ...]
    tree: Expr | None = None
    words: tuple[str, ...] = ()


Parts = list[tuple[Part, tuple[str, str]]]


class Member(NamedTuple):
    """All of a workflow that is compared. `parts` come with their step and their text."""

    id: str
    name: tuple[str, str]
    kinds: list[str]
    parts: Parts


class Lack(NamedTuple):
    """What a workflow has at a `step`, if anything, and what the `others` have there."""

    step: str
    own: str
    theirs: str
    others: tuple[str, ...]


def member_of(workflow: Workflow, parts: Parts | None = None) -> Member:
    name = f"{workflow.repository}/{workflow.folder}", workflow.name
    kinds = sorted(step.kind for step in workflow.steps)
    return Member(workflow.id, name, kinds, parts_of(workflow) if parts is None else parts)


def parts_of(workflow: Workflow) -> Parts:
    return [*dict(_parts(workflow)).items()]


def lacks(family: Sequence[Member]) -> dict[str, list[Lack]]:
    """By workflow. Versions of one workflow count once, and are not compared with each other."""
    members = [(workflow, dict(workflow.parts)) for workflow in family]
    holders: dict[Part, dict[tuple[str, str], str]] = defaultdict(dict)
    texts: dict[Part, str] = {}
    for workflow, parts in members:
        for part, (_, text) in parts.items():
            holders[part][workflow.name] = workflow.id
            texts.setdefault(part, text)
    size = len({workflow.name for workflow in family})
    usual = [part for part, found in holders.items() if len(found) >= max(2, size / 2)]
    found: dict[str, list[Lack]] = defaultdict(list)
    for workflow, parts in members:
        alone = [part for part in parts if len(holders[part]) == 1]
        for better in (part for part in usual if workflow.name not in holders[part]):
            others = tuple(sorted(holders[better].values()))
            if own := next((part for part in alone if _is_less(part, better)), None):
                found[workflow.id].append(Lack(*parts[own], texts[better], others))
            elif len(others) == size - 1 and _lacks_step(workflow, better, family):
                found[workflow.id].append(Lack("", "", texts[better], others))
    return found


def _parts(workflow: Workflow) -> Iterator[tuple[Part, tuple[str, str]]]:
    """Each with its step and its text."""
    for step in workflow.steps:
        for condition in step.conditions:
            yield Part((step.kind,), _plain(condition.tree)), (step.name, text_of(condition))
        for column in step.columns:
            source = passed_input(step, column) if step.kind == "project" else ""
            if formula := column.formula or (
                source and Formula(named(source, column.type), source)
            ):
                part = Part((step.kind, column.name.upper()), _plain(formula.tree))
                yield part, (step.name, f"{column.name} = {text_of(formula)}")
        for sql in step.statements:
            if sql.canonical:
                words = tuple(_WORD.findall(sql.canonical))
                yield Part((step.kind, "SQL", *sql.reads), words=words), (step.name, sql.canonical)
        if step.kind == "deduplicate":
            yield Part((step.kind,)), (step.name, "a step that removes duplicates")


def _plain(tree: Expr) -> Expr:
    return trees.untyped(trees.uncast(tree)).renamed({name: name.upper() for name in tree.columns})


def _is_less(own: Part, theirs: Part) -> bool:
    if own.place != theirs.place:
        return False
    if own.tree is not None and theirs.tree is not None:
        return bool(own.tree.columns) and _is_within(own.tree, theirs.tree)
    return own.tree is theirs.tree and _lacks_clause(own.words, theirs.words)


def _is_within(a: Expr, b: Expr) -> bool:
    """Whether `b` is `a` with something put around parts of it, or with a slip mended."""
    if a == b:
        return True
    if (a.op, a.value, a.type) == (b.op, b.value, b.type) and a.args:
        if a.op in trees.OPPOSITES and a.args[0] == a.args[1] and a.args[0] in b.args:
            return True
        if a.op in ("and", "or") and set(a.args) < set(b.args):
            return True
        if len(a.args) == len(b.args) and all(map(_is_within, a.args, b.args)):
            return True
    is_fix = b.op in _FIXES
    return is_fix and any(_is_within(a, arg) for arg in b.args if set(a.columns) <= {*arg.columns})


def _lacks_clause(own: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    added = len(theirs) - len(own)
    start = next((n for n, (a, b) in enumerate(zip(own, theirs, strict=False)) if a != b), len(own))
    if added <= 0 or own[start:] != theirs[start + added :]:
        return False
    return theirs[start] in _CLAUSES or theirs[start + added - 1] == "AND"


def _lacks_step(workflow: Member, part: Part, family: Sequence[Member]) -> bool:
    """Whether another member has the steps of this one, and that guard besides."""
    kind = part.place[0]
    if kind not in _GUARDS or len(part.place) > 1 or kind in workflow.kinds:
        return False
    own = sorted([kind, *workflow.kinds])
    return any(other.kinds == own for other in family)
