"""Gathers what the statements of one script read, write and return."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from etlmgmt_spark.formats.sql.changes import Change, Changes
from etlmgmt_spark.formats.sql.columns import Columns, Schema
from etlmgmt_spark.formats.sql.commands import Command, logged_into, uses_a_file
from etlmgmt_spark.formats.sql.effects import has_unseen_effects, own_function
from etlmgmt_spark.formats.sql.holes import with_names
from etlmgmt_spark.formats.sql.names import as_written, common_query, is_dummy, key_of, respelt_name
from etlmgmt_spark.formats.sql.parsing import Statement
from etlmgmt_spark.formats.sql.scopes import (
    GENERATED,
    MADE,
    STRAY,
    UNKNOWN,
    Value,
    aligned,
    mixed,
)
from etlmgmt_spark.model.sql import ANY_COLUMN, CONSTANT, Action, SqlChange, SqlColumn, SqlOutput


class Script:
    """Values pass from one statement to the next in variables, and in tables that it creates."""

    def __init__(self, dialect: str, schema: Schema) -> None:
        self._dialect = dialect
        self._known = {
            table.upper().rpartition(".")[2]: tuple(dict.fromkeys(map(str.upper, names)))
            for table, names in schema
        }
        self._variables: dict[str, list[Value]] = {}
        self._defaults: dict[str, str] = {}
        self._returned: list[Value] = []
        self.spellings: dict[str, str] = {}
        self.reads: list[str] = []
        self.changes: list[SqlChange] = []
        self.conditions: list[SqlColumn] = []
        self.functions: set[str] = set()
        self.does_more = False

    @property
    def outputs(self) -> tuple[SqlOutput, ...]:
        return tuple(map(_output, self._returned))

    def add(self, statement: Statement) -> None:
        for name in statement.piece.into or ():
            self._variables[name] = [] if statement.piece.is_loop else self._variables.get(name, [])
        for tree in statement.trees:
            self._add_tree(tree, statement)
        if statement.command:
            self._add_command(statement.command)

    def _name(self, written: str) -> str:
        """The key of a table, in the database and with the owner that the script has chosen."""
        if self._defaults and not written.startswith("#"):
            parts = written.split(".")
            parts[:0] = [self._defaults.get("owner", "")] * (len(parts) == 1)
            parts[:0] = [self._defaults.get("database", "")] * (len(parts) == 2)
            written = ".".join(parts).lstrip(".")
        written = with_names(written)
        self.spellings.setdefault(key := key_of(written), written)
        return key

    def _names(self, written: Iterable[str]) -> list[str]:
        names = (name for name in map(respelt_name, written) if name[0] != "@")
        return [self._name(name) for name in names if not is_dummy(name)]

    def _add_command(self, command: Command) -> None:
        reads = tuple(dict.fromkeys(self._names(command.reads)))
        self.reads += reads
        self.does_more |= command.does_more
        for written, action in command.writes:
            self._add_whole(written, action, reads)
        for source, target in command.moves:
            self._add_whole(source, "alter", ())
            self._add_whole(target, "unknown", tuple(self._names([source])))
        if command.default:
            self._defaults[command.default[0]] = respelt_name(command.default[1])

    def _add_whole(self, written: str, action: Action, reads: tuple[str, ...]) -> None:
        self.changes += (SqlChange(name, action, reads=reads) for name in self._names([written]))

    def _add_tree(self, tree: exp.Expr, statement: Statement) -> None:
        columns = Columns(self._dialect, self._known, self._name, self._variables)
        changes = Changes(tree, columns)
        read = []
        for node in tree.find_all(exp.Table, exp.Anonymous, exp.TableFromRows, bfs=False):
            if isinstance(node, exp.Anonymous):
                self.functions.update(filter(None, [with_names(own_function(node))]))
            elif isinstance(node, exp.TableFromRows):  # Snowflake's TABLE('name')
                self.does_more |= not isinstance(node.this, exp.Func)
            elif isinstance(node.this, exp.Placeholder):  # it is given its table for `?`
                self.does_more = True
            elif (
                isinstance(node, exp.Table)
                and id(node) not in changes.unread
                and self._is_stored(node)
            ):
                read.append(self._name(as_written(node)))
        reads = tuple(dict.fromkeys([*read, *map(self._name, columns.implied)]))
        self.reads += reads
        self.conditions += _conditions(columns.conditions)
        self.does_more |= has_unseen_effects(tree) or uses_a_file(
            statement.piece.text, self._dialect
        )
        for change in changes.found:
            self._add_change(change, reads, is_open=bool(statement.error))
        for log in logged_into(statement.piece.text, self._dialect) if changes.found else ():
            self._add_whole(log, "unknown", (*reads, changes.found[0].table))
        self._hand_on(changes.returns, statement.piece.into)

    def _is_stored(self, table: exp.Table) -> bool:
        written = as_written(table)
        is_named_again = isinstance(table.parent, exp.Lock | exp.Returning | exp.Hint)
        if not written or is_named_again or is_dummy(written):
            return False
        return not common_query(table, self._dialect)

    def _add_change(self, change: Change, reads: tuple[str, ...], is_open: bool) -> None:
        values = _opened(change.columns) if is_open else change.columns
        if change.table.startswith("@"):
            self._variables[change.table] = _joined(self._variables.get(change.table, []), values)
            return
        if change.action == "create" and values:
            values = [value if value.name else value._replace(name=ANY_COLUMN) for value in values]
            self._known[change.table] = tuple(value.name for value in values)
        outputs, conditions = tuple(map(_output, values)), _conditions(change.conditions)
        self.changes.append(SqlChange(change.table, change.action, outputs, conditions, reads))

    def _hand_on(self, values: list[Value], into: tuple[str, ...] | None) -> None:
        """A variable may hold whatever was ever put into it, as a branch may be skipped."""
        if into is None and values and all(value.name.startswith("@") for value in values):
            into = tuple(value.name for value in values)
        if into is None:
            if values and len(values) == len(self._returned):
                values = [
                    mixed(a.name, [a, b]) for a, b in zip(self._returned, values, strict=True)
                ]
            self._returned = values or self._returned
            return
        given = [values] if len(into) == 1 else [[value] for value in aligned(values, len(into))]
        for name, held in zip(into, given, strict=True):
            self._variables[name] = _joined(self._variables.get(name, []), held)


def _joined(held: Sequence[Value], more: Sequence[Value]) -> list[Value]:
    by_name = {value.name: value for value in held}
    for value in more:
        earlier = by_name.get(value.name)
        by_name[value.name] = mixed(value.name, [earlier, value]) if earlier else value
    return list(by_name.values())


def _opened(values: Sequence[Value]) -> list[Value]:
    """A clause that is not known may add any rows."""
    return [mixed(value.name, [value, Value("", (UNKNOWN,))]) for value in values]


def _output(value: Value) -> SqlOutput:
    stored = (UNKNOWN if c.table == STRAY else c for c in value.sources if c.table != MADE)
    sources = tuple(dict.fromkeys(stored))
    made_by = tuple(c.name for c in value.sources if c.table == MADE and c != GENERATED)
    made_by = made_by if value.sources else (CONSTANT,)
    return SqlOutput(with_names(value.name), sources, value.is_plain and bool(sources), made_by)


def _conditions(columns: Iterable[SqlColumn]) -> tuple[SqlColumn, ...]:
    stored = (c for c in columns if c.table != MADE and c != UNKNOWN)
    return tuple(dict.fromkeys(SqlColumn("", c.name) if c.table == STRAY else c for c in stored))
