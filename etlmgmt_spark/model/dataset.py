"""Where rows are kept: tables and files."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

# What may be a parameter in a name or in SQL: `${name}`, `$$name`, `$name`, and PowerCenter's
# `$$$SessStartTime` and `$PMname@TableName`. `$100` and `V$PARAMETER` hold none.
PARAMETER = re.compile(
    # With the `$` in front of all, a search skips to the next one.
    r"\$(?:\{[^}]*\}|\$\$(?i:SessStartTime)|\$\w+|(?i:PM\w+@(?:TableName|num\w+Rows))"
    r"|(?<![A-Za-z0-9$]\$)[^\W\d]\w*"
    r"|(?i:Param(?!eter)|PM(?:Workflow|Session|Mapping|Folder))\w+)"
)
# The server's or the session's, which no workflow declares.
RUN_PARAMETER = re.compile(r"\$(?![${])|\$\$\$")
# Begins the name of a place that holds rows only while a run lasts.
TRANSIENT = "run:"
# Begins the name of the rows that pass between a caller and what it calls.
HANDED_OVER = f"{TRANSIENT}call/"

_FOLDS_TO_LOWER_CASE = frozenset({"postgres", "redshift", "hive", "spark", "databricks"})
# Whether these tell `Orders` from `orders` depends on the server.
CASE_MAY_COUNT = frozenset({"mysql", "bigquery"})
_QUOTES = re.compile(r'["`\[\]]')
_PARAMETER_OR_REST = re.compile(f"({PARAMETER.pattern})")
# No dot in quotes, in a parameter or in the name of a database link ends an owner.
_LAST_PART = re.compile(r'(?:\$\{[^}]*\}|"[^"]*"|`[^`]*`|\[[^\]]*\]|(?<=[\w"}])@[\w.]*|[^.])++')


class Dataset(Struct, frozen=True, gc=False, omit_defaults=True, cache_hash=True):
    """A table `connection.owner.name`, or a file whose path is `name`.

    Readers fold the case of names as the database would. An empty connection or owner is
    one that the export does not state. `dialect` is sqlglot's name for the database, if any.
    `is_assumed` marks a connection or a path taken from the design, which no schedule confirms.
    Where parameter values or aliases changed the name, `written` is what writers deploy.

    The id is only a name. Whether two datasets are one is for `model.places` to say, from these:

    - `address`: what the export says that the connection reaches, or a file's whole path.
    - `spelling`: the name as its database sees it, where quotes or case set it apart from `name`.
    - `bindings`: where each open parameter, by its name in upper case, gets its value.
    - `project`: where its connection's name and its variables hold. `located` fills it in.

    The settings add the places that it is `apart_from`, the name of all that it is `one_with`, and
    what the names `in_sql` of its step mean.
    """

    kind: Literal["table", "file"]
    name: str
    connection: str = ""
    owner: str = ""
    dialect: str = ""
    is_assumed: bool = False
    written: "Dataset | None" = None
    address: tuple[tuple[str, str], ...] = ()
    spelling: str = ""
    bindings: tuple[tuple[str, str], ...] = ()
    project: str = ""
    apart_from: tuple[str, ...] = ()
    one_with: str = ""
    in_sql: "tuple[tuple[str, Dataset], ...]" = ()

    @property
    def id(self) -> str:
        return ".".join(filter(None, (self.connection, self.owner, self.name)))

    @property
    def as_written(self) -> "Dataset":
        """With its parameters, and not their values."""
        return self.written or self

    @property
    def is_resolved(self) -> bool:
        return PARAMETER.search(self.id) is None

    @property
    def is_transient(self) -> bool:
        """A log, the console or a buffer, which no later run reads."""
        return self.kind == "file" and self.name.startswith(TRANSIENT)

    @property
    def is_log(self) -> bool:
        """The console or the log, to which all add lines. A buffer is named after its workflow."""
        return self.is_transient and "/" not in self.name


def count_of(datasets: Iterable[Dataset]) -> int:
    """SQL may name a table with its owner, where its definition has none."""
    distinct = {dataset.id: dataset for dataset in datasets}
    twins = {replace(dataset, owner="").id for dataset in distinct.values() if dataset.owner}
    return len(distinct.keys() - twins)


def is_handed_over(dataset_id: str) -> bool:
    return dataset_id.startswith(HANDED_OVER)


@lru_cache(maxsize=4096)
def table_dataset(name: str, connection: str = "", owner: str = "", dialect: str = "") -> Dataset:
    """An owner inside `name` beats `owner`."""
    prefix, table = (_QUOTES.sub("", part) for part in owner_and_name(name.strip()))
    lower = dialect in _FOLDS_TO_LOWER_CASE
    folded = _fold(table, lower)
    keeps_case = dialect in CASE_MAY_COUNT or (name.strip().endswith('"') and dialect != "tsql")
    return Dataset(
        "table",
        folded,
        connection=_fold(connection.strip(), lower=False),
        owner=_fold(prefix or _QUOTES.sub("", owner).strip().rstrip("."), lower),
        dialect=dialect,
        spelling=table if keeps_case and table != folded else "",
    )


def owner_and_name(written: str) -> tuple[str, str]:
    parts = list(_LAST_PART.finditer(written))
    start = parts[-1].start() if parts and not written.endswith(".") else len(written)
    return written[:start].removesuffix("."), written[start:]


def _fold(name: str, lower: bool) -> str:
    parts = _PARAMETER_OR_REST.split(name)
    parts[::2] = [part.lower() if lower else part.upper() for part in parts[::2]]
    return "".join(parts)
