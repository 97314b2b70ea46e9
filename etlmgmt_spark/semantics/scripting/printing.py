"""Statements and comments as the text that a person reads."""

import re
from collections.abc import Iterable, Mapping
from textwrap import wrap
from zlib import crc32

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ErrorLevel, SqlglotError

from etlmgmt_spark.errors import EtlmgmtError, RefusedError
from etlmgmt_spark.semantics.scripting.layout import WIDTH, closed_up
from etlmgmt_spark.semantics.steps import nodes
from etlmgmt_spark.semantics.steps.as_written import WRITTEN
from etlmgmt_spark.semantics.steps.formulas import FAILED

# They stand for a line break, and take up room, until the rest is laid out.
_LINE_BREAK, _KEPT = "\ufdd0", "\ufdd1"
# What could end a comment, go on with it in the next line, or mislead a client that splits a file.
_UNSAFE_IN_COMMENTS = re.compile(r"[^\w .,:()/$@=+'<>%#?!|*^~\[\]{}-]")
_FOLDED_BY = {"postgres": str.lower, "oracle": str.upper, "snowflake": str.upper}
_NAMES_MAY_START_WITH_UNDERSCORE = ("duckdb", "postgres", "spark", "databricks", "mysql", "tsql")
_TEXT = ("text", "varchar")
_LONGEST_NAMES = {"postgres": 63, "mysql": 64}
_PLACEHOLDERS = {"postgres": ":'{}'", "tsql": "@{}"}


class Printer:
    def __init__(self, dialect: str) -> None:
        try:
            self._dialect = Dialect.get_or_raise(dialect)
        except ValueError as error:
            raise EtlmgmtError(str(error)) from error
        self._name, self._longest = dialect, _LONGEST_NAMES.get(dialect, 128)

    def printed(self, statement: exp.Expr, tables: Mapping[str, str] = {}) -> str:
        """`tables` gives the name in the database of those that go by another in the query."""
        return self.used_up(statement.copy(), tables)

    def used_up(self, statement: exp.Expr, tables: Mapping[str, str]) -> str:
        """As `printed`, of a statement that may be changed on the way."""
        tidy = self._tidy(statement, tables)
        spans_lines = any(
            "\n" in n.name for n in tidy.find_all(exp.Literal, exp.Identifier, exp.National)
        )
        text = self._generated(tidy, pretty=not isinstance(tidy, exp.TruncateTable))
        return (
            (text if spans_lines else closed_up(text)).replace(_LINE_BREAK, "\n").replace(_KEPT, "")
        )

    def name(self, name: str) -> str:
        return self.printed(nodes.identifier(name))

    def _generated(self, node: exp.Expr, pretty: bool = False) -> str:
        try:
            return self._dialect.generate(
                node,
                copy=False,
                pretty=pretty,
                comments=False,
                max_text_width=WIDTH,
                unsupported_level=ErrorLevel.RAISE,
            )
        except SqlglotError as error:
            raise RefusedError(f"{self._name} cannot say it: {error}") from error

    def _tidy(self, statement: exp.Expr, tables: Mapping[str, str]) -> exp.Expr:
        root = exp.Paren(this=statement)
        for node in reversed(list(statement.walk(prune=_is_written))):
            if (better := self._better(node, tables)) is not None:
                node.replace(better)
        found: exp.Expr = root.this.pop()
        return found

    def _better(self, node: exp.Expr, tables: Mapping[str, str]) -> exp.Expr | None:
        if _is_written(node):
            return self._as_written(node, tables)
        match node:
            case exp.Identifier() if len(node.name.encode()) > self._longest:
                return None if node.meta.get(nodes.EXACT) else self._shortened(node)
            case exp.Select() if self._name == "oracle" and not node.args.get("from_"):
                node.set("from_", exp.From(this=exp.Table(this=exp.var("DUAL"))))
            case exp.Select() if self._name == "mysql":
                _qualify_in_windows(node)
            case exp.Identifier() if node.quoted and not node.meta.get(nodes.EXACT):
                is_collation = node.find_ancestor(exp.Collate) and node.name == "C"
                return None if is_collation else self._name_of_ours(node.name)
            case exp.Not() if isinstance(test := node.this.unnest(), exp.Is):
                if not test.args.get("negate"):
                    return exp.Is(this=test.this, expression=test.expression, negate=True)
            case exp.Cast() if isinstance(node.this, exp.Cast) and node.this.to == node.to:
                return node.this
            case exp.Table() if (
                not node.db and node.alias == node.name and not _own_name(node.name, tables)
            ):
                node.set("alias", None)
            case exp.Ordered() if node.this.name == nodes.ROW:  # it is never NULL
                is_small = self._dialect.NULL_ORDERING == "nulls_are_small"
                is_large = self._dialect.NULL_ORDERING == "nulls_are_large"
                node.set("nulls_first", is_large if node.args.get("desc") else is_small)
            case exp.If() if isinstance(test := node.this, exp.Case) and _is_a_conjunction(
                node, test
            ):
                (arm,) = test.args["ifs"]
                node.set("this", exp.and_(arm.this, arm.args["true"], copy=False))
            case exp.Anonymous() if node.name == "COALESCE" and _are_no_text(node.expressions[1:]):
                return first if isinstance(first := node.expressions[0], exp.Column) else None
            case exp.Case() if not node.this:
                return _plainer(node)
            case exp.Placeholder() if self._name in _PLACEHOLDERS and node.this:
                return exp.var(_PLACEHOLDERS[self._name].format(node.name))
            case exp.Table() if not node.db and (own := _own_name(node.name, tables)):
                alias = node.args.get("alias") or exp.TableAlias(this=node.this)
                return exp.Table(this=exp.var(own), alias=alias, joins=node.args.get("joins"))
        return None

    def _shortened(self, name: exp.Identifier) -> exp.Identifier:
        """The database would refuse it, or cut it so that two are one."""
        start = name.name.encode()[: self._longest - 9].decode(errors="ignore")
        short = f"{start}_{crc32(name.name.upper().encode()):08x}"
        return self._name_of_ours(short) if name.quoted else exp.Identifier(this=short)

    def _name_of_ours(self, name: str) -> exp.Identifier:
        """One that is quoted only for being reserved means what it would mean without quotes."""
        if re.fullmatch("_[a-z_0-9]+", name) and self._name in _NAMES_MAY_START_WITH_UNDERSCORE:
            return exp.Identifier(this=name, quoted=False)
        fold = _FOLDED_BY.get(self._name) if re.fullmatch(r"\w+", name) else None
        return exp.Identifier(this=fold(name) if fold else name, quoted=True)

    def _as_written(self, node: exp.Expr, tables: Mapping[str, str]) -> exp.Expr:
        text = "".join(
            piece if isinstance(piece, str) else self._generated(self._tidy(piece.copy(), tables))
            for piece in node.meta[WRITTEN]
        )
        # Its lines are neither indented nor closed up, which could change a string or a comment.
        return exp.var(text.strip().replace("\n", _LINE_BREAK) + _KEPT * ("\n" in text) * WIDTH)


def _is_a_conjunction(arm: exp.If, test: exp.Case) -> bool:
    """`CASE WHEN a THEN b ELSE FALSE END`, in the test of a failure, which raises no error."""
    arms = test.args["ifs"]
    is_plain = len(arms) == 1 and not test.this and test.args.get("default") == exp.false()
    return is_plain and arm.args["true"].name.startswith(FAILED)


def _qualify_in_windows(query: exp.Select) -> None:
    """MySQL would take a name there for the new column that the same query gives that name."""
    source = query.args.get("from_")
    if not source or query.args.get("joins") or not source.this.alias_or_name:
        return
    made = {item.alias.casefold() for item in query.selects if isinstance(item, exp.Alias)}
    table = source.this.args["alias"].this if source.this.alias else source.this.this
    for window in (window for item in query.selects for window in item.find_all(exp.Window)):
        for column in window.find_all(exp.Column):
            if (
                not column.table
                and column.name.casefold() in made
                and column.parent_select is query
            ):
                column.set("table", table.copy())


def _plainer(choice: exp.Case) -> exp.Expr | None:
    """Flat, without a last test that always holds, and as a test for NULL if it is no more."""
    if isinstance(rest := choice.args.get("default"), exp.Case) and not rest.this:
        choice.set("ifs", [*choice.args["ifs"], *rest.args["ifs"]])
        choice.set("default", rest.args.get("default"))
    arms = choice.args["ifs"]
    if len(arms) > 1 and arms[-1].this == exp.true():
        choice.set("default", arms[-1].args["true"])
        choice.set("ifs", arms := arms[:-1])
    test, results = arms[0].this, (arms[0].args["true"], choice.args.get("default"))
    if len(arms) > 1 or not isinstance(test, exp.Is) or test.expression != exp.null():
        return None
    if results == (exp.false(), exp.true()):
        test.set("negate", not test.args.get("negate") or None)
    elif results not in ((exp.true(), exp.false()), (test, exp.false())):
        return None
    is_a_test = isinstance(choice.parent, exp.If | exp.Connector)
    return test if is_a_test else exp.Paren(this=test)


def _are_no_text(values: Iterable[exp.Expr]) -> bool:
    """The NULL that stands where a formula fails. That of a number could widen the type."""
    return all(
        isinstance(rest, exp.Cast) and rest.this == exp.null() and rest.is_type(*_TEXT)
        for rest in values
    )


def _own_name(name: str, tables: Mapping[str, str]) -> str:
    return next((own for stage, own in tables.items() if stage.casefold() == name.casefold()), "")


def _is_written(node: exp.Expr) -> bool:
    return bool(node._meta) and WRITTEN in node.meta


def comment(*notes: str) -> str:
    return "\n".join(comment_lines(notes))


def comment_lines(notes: Iterable[str]) -> list[str]:
    quoted = (note.replace('"', "'") for note in notes)
    safe = (" ".join(_UNSAFE_IN_COMMENTS.sub(" ", note).split()) for note in quoted)
    apart = (note.replace("/*", "/ *").replace("*/", "* /") for note in safe)
    lines = (
        wrap(note, WIDTH - 3, subsequent_indent="  ", break_on_hyphens=False) for note in apart
    )
    return [f"-- {line}" for note in lines for line in note]
