"""Cuts a script into its statements: at semicolons, between T-SQL's, and out of blocks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from etlmgmt_spark.formats.sql.masks import BRACKETS, NAME, PART, flat, masked, part, pattern


class Piece(NamedTuple):
    """A statement, and the line on which it starts.

    One that `is_inner` stands for a part of a block, and cannot be run alone: a test or an
    assignment becomes a query, whose values go `into` variables and to no caller.
    The variable of one that `is_loop` is new.
    """

    text: str
    line: int
    is_inner: bool = False
    into: tuple[str, ...] | None = None
    is_loop: bool = False


_ENDS = re.compile(r";|^[ \t]*(?:GO(?:[ \t]+\d+)?|/)[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
# Its body is stored, and not run.
DEFINES_CODE = pattern(
    r"\s*+(?:CREATE|ALTER|REPLACE)(?: OR (?:REPLACE|ALTER))?(?: DEFINER\s*=\s*\S+| \w*EDITIONABLE)?"
    r" (?:PROC|PROCEDURE|FUNCTION|TRIGGER|PACKAGE|MACRO)\b"
)
_HAS_BODY = pattern(r"[^;]*?\b(?:BEGIN\b|(?:IS|AS)\b(?!\s*+'))")

_T_SQL = pattern(
    r"[()]|(?<![\w.@#$:])(?:SELECT|INSERT|UPDATE(?: STATISTICS)?|DELETE|MERGE(?! "
    r"(?:JOIN|RANGE))|TRUNCATE|CREATE"
    r"|DROP|ALTER|EXEC|EXECUTE|DECLARE|SET|IF(?! EXISTS [^(])|ELSE|WHILE|BEGIN|END|CASE|VALUES"
    r"|COMMIT|ROLLBACK|PRINT|RAISERROR|RETURN|USE|GRANT|REVOKE|DENY|OPEN|CLOSE|FETCH|DEALLOCATE"
    r"|WAITFOR|DBCC|BULK|CHECKPOINT|BREAK|CONTINUE|GOTO|DUMP"
    rf"|WITH(?= {PART}\s*+(?:{BRACKETS}\s*+)?AS\s*+\())(?![\w#@$])"
)
_CHANGES = ("INSERT", "UPDATE", "DELETE", "MERGE")
_BEFORE_A_QUERY = ("UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR")
_AN_OBJECT = pattern(r" (?:TABLE|VIEW|INDEX|PROC|PROCEDURE|FUNCTION|TRIGGER|SCHEMA|DATABASE)\b")
_A_SETTING = pattern(r" (?:NOCOUNT|IDENTITY_INSERT|XACT_ABORT|ANSI_\w+|ROWCOUNT \d+)\b")
_FIRST_WORD = re.compile(r"\s*+(\w+|\S)")

_OPENS_A_BLOCK = pattern(
    r"\s*+(?:<<|DECLARE\b(?! (?:GLOBAL|LOCAL) TEMP)"
    r"|BEGIN\b(?!\s*+\Z| (?:TRAN|TRANSACTION|WORK|ISOLATION)\b))"
)
_SUBSTANCE = re.compile(r"\S")
_A_TEXT = r"N?(?P<code>'_*')"
# SQL that is given as one literal text.
_RUNS_TEXT = pattern(
    rf"\s*+(?:EXECUTE IMMEDIATE|DO(?: LANGUAGE \w+)?|EXEC(?:UTE)?(?: (?:\w+\.+)*sp_executesql)?)"
    rf"\s*+\(?\s*+{_A_TEXT}\s*+\)?(?:\s*+LANGUAGE \w+)?\s*+\Z"
)
_VARIABLE = r"[@:]?[\w$#]++"
# What leads a statement of a block. `test` and `value` are expressions, and `query` is a query.
_LEADS = {
    False: (
        r"<<\w+>>|DECLARE\b|BEGIN(?: NOT)?(?: ATOMIC)?\b|ELSE\b|LOOP\b|EXCEPTION\b",
        r"(?:END|NULL|RAISE|RETURN|EXIT|CONTINUE|PRAGMA|OPEN(?!.* FOR )|CLOSE|SIGNAL)\b.*",
        r"(?:IF|ELSE?IF)\b(?P<test>.*?)\bTHEN\b",
        r"WHEN\b.*?\bTHEN\b",
        r"WHILE\b(?P<test>.*?)\b(?:LOOP|DO)\b",
        r"FOR \w+ IN\b[^()]*?\.\..*?\bLOOP\b",
        r"FOR (?P<into>\w+) IN (?P<cursor>\w+)\s*+(?:\(_*\)\s*+)?LOOP\b",
        r"FOR (?P<into>\w+) (?:IN|AS)\b(?P<query>.*?)\b(?:LOOP|DO)\b",
        r"CURSOR (?P<into>\w+).*?\bIS\b(?P<query>.*)",
        r"(?P<into>\w+) CURSOR\b.*?\bFOR\b(?P<query>.*)",
        r"FETCH (?:NEXT |FROM )*+(?P<cursor>\w+) (?:BULK COLLECT )?INTO (?P<into>.*)",
        r"PERFORM\b(?P<value>.*)",
        r"(?:LET )?(?P<into>\w+)[^:]*?:=(?P<value>.*)",
        r"SET (?P<into>\w+)\s*+=(?P<value>.*)",
        r"(?P<into>\w+) (?:CONSTANT )?(?:[\w.$#]+%\w+|N?(?:VAR)?CHAR\w*|NUM\w+|\w*INT"
        r"(?:EGER|\d)?|DATE"
        r"|DEC\w*|TIMESTAMP\w*|TEXT|BOOL\w*|RECORD|EXCEPTION|CLOB|FLOAT|DOUBLE)\b.*",
    ),
    True: (
        r"(?:BEGIN(?! (?:TRAN|DISTRIBUTED))|END)(?: TRY| CATCH)?\b|ELSE\b",
        r"(?:RETURN|BREAK|CONTINUE|GOTO|OPEN|CLOSE|DEALLOCATE|THROW)\b.*",
        r"(?:IF|WHILE)\b(?P<test>.*)",
        r"DECLARE (?P<into>\w+) .*?\bCURSOR\b.*?\bFOR\b(?P<query>.*)",
        r"FETCH (?:NEXT |FROM )*+(?P<cursor>\w+) INTO (?P<into>.*)",
        r"(?:(?:DECLARE|SET) |,\s*+)(?P<into>@\w+)[^,=]*+(?:=(?P<value>[^,]*+))?",
    ),
}
_LEADING = {
    is_t_sql: [pattern(rf"\s*+(?:{lead})") for lead in leads] for is_t_sql, leads in _LEADS.items()
}
_SETS_A_VARIABLE = pattern(r"\s*+SET (?P<into>@\w+)\s*+:?=(?P<value>.*)")
_INTO = pattern(
    rf"\s*+(?:SELECT|SEL|WITH)\b.*?\b(?P<clause>(?:BULK COLLECT )?INTO (?:STRICT )?"
    rf"(?!(?:OUT|DUMP)FILE\b)(?P<into>{_VARIABLE}(?:\s*+,\s*+{_VARIABLE})*+))(?= FROM\b|\s*+\Z)"
)
_SELECTS_INTO_TABLES = ("tsql", "postgres", "redshift", "")
_A_CHANGE = pattern(rf"\b(?:INSERT|MERGE) INTO {NAME}")


def pieces_of(text: str, dialect: str, line: int = 1, is_inner: bool = False) -> Iterator[Piece]:
    mask, done = masked(text, dialect), 0
    for start, end in _spans(mask, dialect):
        line += text.count("\n", done, start)
        done = start
        is_inner = is_inner or bool(dialect != "tsql" and _OPENS_A_BLOCK.match(mask, start, end))
        yield from _opened(text[start:end], mask[start:end], dialect, line, is_inner)


def _spans(mask: str, dialect: str) -> Iterator[tuple[int, int]]:
    start = 0
    for end in (*_ENDS.finditer(mask), None):
        stop = end.start() if end else len(mask)
        if end and end[0].strip() == "/" and not _ends_a_statement(mask, end):
            continue
        defines = DEFINES_CODE.match(mask, start, stop)
        if defines and end and end[0] == ";" and _HAS_BODY.match(mask, start, stop):
            continue
        cuts = _t_sql_starts(mask, start, stop) if dialect == "tsql" and not defines else []
        for first, last in zip([start, *cuts], [*cuts, stop], strict=True):
            if found := _SUBSTANCE.search(mask, first, last):
                yield found.start(), last
        start = end.end() if end else stop


def _ends_a_statement(mask: str, slash: re.Match[str]) -> bool:
    """Alone on its line, it may still divide."""
    following = _SUBSTANCE.search(mask, slash.end())
    return not following or bool(_T_SQL.match(mask, following.start()) and following[0] != "(")


def _t_sql_starts(mask: str, start: int, stop: int) -> list[int]:
    """T-SQL needs no semicolons. The words that start its statements are all reserved."""
    starts: list[int] = []
    depth = cases = 0
    seen: list[str] = []
    for found in _T_SQL.finditer(mask, start, stop):
        word = found[0].upper()
        depth += (word == "(") - (word == ")")
        if depth or word == ")":
            continue
        if word == "CASE" or (cases and word in ("ELSE", "END")):
            cases += (word == "CASE") - (word == "END")
        elif word == "VALUES" or (seen and _continues(seen, word, found)):
            seen = [word] if seen == ["WITH"] else [*seen, word]
        else:
            starts.append(found.start())
            seen = [word]
    return starts


def _continues(seen: list[str], word: str, found: re.Match[str]) -> bool:
    """`seen` are the words of the statement so far, of those that can start one."""
    mask, verb = found.string, seen[0]
    last = _FIRST_WORD.match(mask[max(0, found.start() - 200) : found.start()][::-1])
    before = last[1][::-1].upper() if last else ""
    if seen == ["WITH"] or before in (",", "OR", "GRANT", "REVOKE", "DENY", "BULK"):
        return True
    if word in ("SELECT", "WITH"):
        is_a_query = before in _BEFORE_A_QUERY and not (before == "ALL" and verb == "ALTER")
        return is_a_query or (seen == ["INSERT"] and word == "SELECT")
    if word in _CHANGES:
        return before in ("THEN", "FOR") or (before == "ON" and verb in ("CREATE", "ALTER"))
    if word == "SET":
        is_own = seen in (["UPDATE"], ["ALTER"]) and not _A_SETTING.match(mask, found.end())
        return is_own or before in ("UPDATE", "DELETE")
    if word in ("DROP", "ALTER"):
        return verb == "ALTER" and not _AN_OBJECT.match(mask, found.end())
    if word in ("EXEC", "EXECUTE"):
        return seen == ["INSERT"]
    return word == "FETCH" and before in ("ROW", "ROWS")


def _opened(text: str, mask: str, dialect: str, line: int, is_inner: bool) -> Iterator[Piece]:
    """The statement without the words of a block that lead it, and what those evaluate."""
    level, place = flat(mask), 0
    leads = _LEADING[dialect == "tsql"] if is_inner or dialect == "tsql" else [_SETS_A_VARIABLE]
    while found := next(filter(None, (lead.match(level, place) for lead in leads)), None):
        yield _evaluated(text, found, line)
        place, is_inner = found.end(), True
    text, level = text[place:], level[place:]
    if runs := _RUNS_TEXT.match(mask[place:]):
        yield Piece("", line, is_inner=True)
        yield from pieces_of(_unquoted(part(text, runs, "code")), dialect, line, is_inner=True)
    elif (into := _INTO.match(level)) and _are_variables(into, dialect, is_inner):
        query = text[: into.start("clause")] + text[into.end("clause") :]
        yield Piece(query, line, is_inner=True, into=_variables(into["into"]))
    elif level.strip():
        yield Piece(text, line, is_inner)


def _are_variables(into: re.Match[str], dialect: str, is_inner: bool) -> bool:
    if dialect == "tsql" or _A_CHANGE.search(into[0]):
        return False
    return is_inner or dialect not in _SELECTS_INTO_TABLES or into["into"][0] in ":@"


def _evaluated(text: str, lead: re.Match[str], line: int) -> Piece:
    held = {name: part(text, lead, name) for name, found in lead.groupdict().items() if found}
    forms = {"test": "SELECT 1 WHERE {}", "value": "SELECT {}", "cursor": "SELECT {}.*"}
    queries = (forms.get(name, "{}").format(sql) for name, sql in held.items() if name != "into")
    is_loop = lead[0].upper().split()[0] == "FOR"
    return Piece(next(queries, ""), line, True, _variables(held.get("into", "")), is_loop)


def _variables(names: str) -> tuple[str, ...]:
    return tuple(name.lstrip(":").upper() for name in re.findall(_VARIABLE, names))


def _unquoted(literal: str) -> str:
    if literal[0] == "$":
        tag = literal.index("$", 1) + 1
        return literal[tag:-tag]
    opening = literal.index("'") + 1
    is_raw = "Q" in literal[:opening].upper()
    return literal[opening + 1 : -2] if is_raw else literal[opening:-1].replace("''", "'")
