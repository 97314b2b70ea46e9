"""Identifiers, parameters, and the names under which a database reaches other tables."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from msgspec.structs import replace
from sqlglot import exp
from sqlglot.dialects import Dialect

from etlmgmt_spark.errors import EtlmgmtError, RefusedError
from etlmgmt_spark.formats.sql.holes import HOLE, name_in, pieces_of
from etlmgmt_spark.formats.sql.identifiers import identifier
from etlmgmt_spark.model.dataset import CASE_MAY_COUNT, PARAMETER, Dataset
from etlmgmt_spark.model.operations import Read
from etlmgmt_spark.model.places import SAME, compare, may_be
from etlmgmt_spark.model.questions import ask_if_one
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.rewrite.pushdown.candidate import UnknownError
from etlmgmt_spark.rewrite.pushdown.options import PushdownOptions
from etlmgmt_spark.rewrite.pushdown.tracing.read_conditions import parse, parse_condition

_Named = TypeVar("_Named", exp.Column, exp.Table)

_QUALIFIED = re.compile(r'(?:[\w$#@.]|"[^"]+"|`[^`]+`|\[[^\]]+\])+')
# How each database's own client spells a variable, as a value and as a text.
_VARIABLES = {
    "postgres": (":{}", ":'{}'"),
    "redshift": (":{}", ":'{}'"),
    "duckdb": ("${}", "${}"),
    "tsql": ("@{}", "@{}"),
    "mysql": ("@{}", "@{}"),
}


def known_dialect(name: str) -> str:
    dialect = {"postgresql": "postgres", "sqlserver": "tsql"}.get(name.lower(), name.lower())
    try:
        Dialect.get_or_raise(dialect)
    except ValueError as error:
        raise EtlmgmtError(f"{error} Try oracle, postgres, tsql, mysql or duckdb.") from error
    return dialect


def stored(name: exp.Identifier, dialect: str) -> str:
    is_folded = not name.quoted and dialect in ("postgres", "redshift", "oracle", "snowflake")
    return (
        Dialect.get_or_raise(dialect).normalize_identifier(name.copy()).name
        if is_folded
        else name.name
    )


def column(name: str, step: Step, dialect: str) -> exp.Identifier:
    """As the step's own SQL quotes it. Where that quotes every column, so is one that it omits."""
    written = _columns_in(_texts(step, dialect), dialect)
    if (own := written.get(name.upper())) is not None:
        return exp.to_identifier(own.name, quoted=True) if own.quoted else identifier(name, dialect)
    if written and all(other.quoted for other in written.values()):
        fields = {f.name.upper(): f.name for table in step.tables for f in table.fields}
        return exp.to_identifier(fields.get(name.upper(), name), quoted=True)
    return identifier(name, dialect)


def table(dataset: Dataset, step: Step, dialect: str) -> exp.Table:
    """In the letter case and quotes that the export gives it, where those count."""
    if open_parts := PARAMETER.findall(f"{dataset.owner}.{dataset.name}"):
        raise RefusedError(
            f"the name of the table depends on {open_parts[0]}, which is not known. "
            "Give its value in the setting imports.parameters, and run again"
        )
    name, owners = identifier(dataset.name, dialect), dataset.owner.split(".")
    owner = identifier(owners[-1], dialect) if owners[-1] else None
    if dialect in CASE_MAY_COUNT:
        spellings = (dataset.spelling, *(table.definition for table in step.tables), dataset.name)
        spelling = next(one for one in spellings if one.upper() == dataset.name.upper())
        name = exp.to_identifier(spelling, quoted=name.quoted)
    elif dataset.spelling and dataset.dialect == dialect:
        name = exp.to_identifier(dataset.spelling, quoted=True)
    for own in _written(_texts(step, dialect), dialect, exp.Table):
        if own.name.upper() == dataset.name.upper() and own.db.upper() in ("", owners[-1].upper()):
            name = own.this.copy()
            owner = own.args["db"].copy() if own.db else owner
    catalog = ".".join(identifier(part, dialect).sql(dialect) for part in owners[:-1] if part)
    return exp.Table(
        this=name,
        db=owner or ("" if catalog else None),
        catalog=exp.var(catalog) if catalog else None,
    )


def _texts(step: Step, dialect: str) -> tuple[str, ...]:
    """A read's SQL, if that is for this database."""
    read = step.operation
    parts = (read.query, read.filter, read.join) if isinstance(read, Read) else ()
    return tuple(sql.text for sql in parts if sql and sql.dialect in ("", dialect))


@lru_cache(maxsize=64)
def _columns_in(texts: tuple[str, ...], dialect: str) -> dict[str, exp.Identifier]:
    return {c.name.upper(): c.this for c in _written(texts, dialect, exp.Column) if c.name != "*"}


def _written(texts: tuple[str, ...], dialect: str, kind: type[_Named]) -> list[_Named]:
    own = (_parsed(text, dialect) for text in texts)
    found = (node for tree in own if tree for node in tree.find_all(kind))
    return [n for n in found if isinstance(n.this, exp.Identifier) and not HOLE.search(n.name)]


@lru_cache(maxsize=256)
def _parsed(text: str, dialect: str) -> exp.Expr | None:
    with suppress(RefusedError):
        return parse(text, dialect)
    with suppress(RefusedError):
        return parse_condition(text, dialect)
    return None


def reached(
    dataset: Dataset, step: Step, source: Dataset, dialect: str, options: PushdownOptions
) -> exp.Table:
    """The name by which the source's database knows a lookup's table. Both must be `located`."""
    staged = {name.upper(): copy for name, copy in options.staged.items()}
    links = {name.upper(): link for name, link in options.links.items()}
    if copy := staged.get(dataset.id.upper()) or staged.get(dataset.name.upper()):
        return _stated(copy)
    beside = replace(source, name=dataset.name, owner=dataset.owner, spelling=dataset.spelling)
    if dataset.kind == "table" and compare(beside, dataset) == SAME:
        return table(dataset, step, dialect)
    if dataset.kind == "table" and (link := links.get(dataset.connection.upper())):
        own, prefix = table(dataset, step, dialect), _stated(link).sql(dialect)
        name = own.sql(dialect)
        four_parts = f"{prefix}.{'' if dataset.owner else '.'}{name}"
        linked = {"oracle": f"{name}@{prefix}", "tsql": four_parts}.get(dialect)
        return exp.Table(this=exp.var(linked or f"{prefix}.{own.this.sql(dialect)}"))
    if dialect == "tsql" and (database := _on_the_same_server(beside, dataset)):
        name = f"{'' if dataset.owner else '.'}{table(dataset, step, dialect).sql(dialect)}"
        return exp.Table(this=exp.var(f"{identifier(database, dialect).sql(dialect)}.{name}"))
    linking = f", or a link for {dataset.connection} in pushdown.links" * (dataset.kind == "table")
    where = "is not known to be" if may_be(beside, dataset) else "is not"
    reason = (
        f"{dataset.id} {where} in the database of {source.name}; "
        f"name a copy of {dataset.name} there in the setting pushdown.staged{linking}"
    )
    if question := ask_if_one(beside, dataset, "yes"):
        # The first sign would be that both have this table, which is only supposed here.
        raise UnknownError(reason, replace(question, for_yes=question.for_yes[1:]))
    raise RefusedError(reason)


def _on_the_same_server(beside: Dataset, dataset: Dataset) -> str:
    """Its database, if the source's login reaches that by name. In Azure SQL none does."""
    address = dict(dataset.address)
    database, host = address.get("database", ""), address.get("host", "")
    moved = replace(
        beside, address=tuple(sorted({**dict(beside.address), "database": database}.items()))
    )
    is_plain = dataset.dialect == beside.dialect == "tsql" and "." not in dataset.owner
    is_near = (
        host and not host.endswith(".database.windows.net") and compare(moved, dataset) == SAME
    )
    return database if is_plain and is_near and not PARAMETER.search(database) else ""


def _stated(name: str) -> exp.Table:
    """As the settings spell it, since only its database knows what the parts mean."""
    if not _QUALIFIED.fullmatch(name):
        raise EtlmgmtError(f"The settings give {name!r}, which is no table or link.")
    return exp.Table(this=exp.var(name))


def variable_name(parameter: str) -> str:
    return re.sub(r"\W", "_", parameter.strip("${}"), flags=re.ASCII).upper()


def variable(parameter: str, dialect: str, *, is_text: bool) -> exp.Expr:
    return exp.var(
        _VARIABLES.get(dialect, (":{}", ":{}"))[is_text].format(variable_name(parameter))
    )


def with_variables(tree: exp.Expr, dialect: str) -> exp.Expr:
    """SQL from `read_sql.parse`, with a variable wherever the tool would paste a parameter."""

    def bound(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Column) and (hole := HOLE.fullmatch(node.name)):
            return variable(name_in(hole), dialect, is_text=False)
        if isinstance(node, exp.Literal) and HOLE.search(node.name):
            return _text_with_variables(node.name, dialect)
        if isinstance(node, exp.Identifier) and (hole := HOLE.search(node.name)):
            raise RefusedError(f"a name in its SQL depends on {name_in(hole)}")
        return node

    return tree.transform(bound)


def _text_with_variables(text: str, dialect: str) -> exp.Expr:
    first, *rest = pieces_of(text, lambda name: variable(name, dialect, is_text=True))
    for piece in rest:
        first = exp.DPipe(this=first, expression=piece)
    return exp.paren(first) if rest else first
