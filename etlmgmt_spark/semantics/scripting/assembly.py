"""Statements over the steps' named queries, put in order so that each is written and run once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.model.dataset import Dataset
from etlmgmt_spark.model.graph import reachable
from etlmgmt_spark.semantics.scripting.databases import Database
from etlmgmt_spark.semantics.scripting.printing import Printer, comment
from etlmgmt_spark.semantics.scripting.written import tables_in
from etlmgmt_spark.semantics.steps import nodes
from etlmgmt_spark.semantics.steps.as_written import COLUMNS, WRITTEN
from etlmgmt_spark.semantics.steps.table_names import may_be_one_table

_MOST_COLUMNS_TO_REPEAT = 12
_MOST_NODES_IN_A_VIEW = 1500
# A database plans a statement in a time that grows as its queries times all their columns.
_MOST_PLANNING = 200_000


class Named(NamedTuple):
    """A query of a `step`. It must see the tables that it `reads` as they are at its `Moment`."""

    name: str
    query: exp.Query
    step: str = ""
    about: tuple[str, ...] = ()
    reads: tuple[Dataset, ...] = ()
    sought_by: str = ""
    is_shared: bool = False


class Moment(NamedTuple):
    """The place in a script at which these queries have their meaning."""

    queries: Sequence[Named]


@dataclass(frozen=True)
class Statement:
    """`template` has a place for `{query}`, and for its `{with}` if it can hold one."""

    step: str
    about: str
    query: exp.Expr | None = None
    template: str = "{query}"
    texts: Mapping[str, str] = field(default_factory=dict)
    changes: tuple[Dataset, ...] = ()


class Part(NamedTuple):
    about: str
    text: str


class Assembly:
    """`refuse` is told each step whose SQL the database cannot take."""

    def __init__(
        self,
        items: Sequence[Moment | Statement],
        db: Database,
        printer: Printer,
        digest: str,
        refuse: Callable[[str, str], None],
    ) -> None:
        self._items, self._db, self._printer, self._refuse = items, db, printer, refuse
        moments = [(at, item) for at, item in enumerate(items) if isinstance(item, Moment)]
        self._named = {q.name: q for _, moment in moments for q in moment.queries}
        self._times = {q.name: at for at, moment in moments for q in moment.queries}
        self._uses = {name: self._named_in(q.query) for name, q in self._named.items()}
        self._statements = {at: s for at, s in enumerate(items) if isinstance(s, Statement)}
        self._roots = {at: self._named_in(s.query) for at, s in self._statements.items()}
        # Tables, and views, which are computed at each use.
        self._kept: set[str] = set()
        self._views: set[str] = set()
        self._can_share = bool(db.share) and (db.binds_in_create or not self._has_placeholders())
        self._share()
        self._cut_long_chains()
        self._keep_what_is_costly()
        self._keep_what_would_change()
        self._needed = reachable(set().union(*self._roots.values()), self._uses.__getitem__)
        own = {name: db.kept.format(name=name, digest=digest) for name in self._kept}
        self._stored = {name: stored for name, stored in own.items() if stored != name}

    def parts(self) -> Iterator[Part]:
        for at, item in enumerate(self._items):
            if isinstance(item, Statement):
                yield Part(item.about, self._text(item, self._roots[at]))
                continue
            for named in item.queries:
                if named.name in self._needed and named.name in self._kept | self._views:
                    yield from self._creation(named)

    def drops(self) -> list[str]:
        stored = self._needed & (self._kept | self._views)
        made = [name for name in self._named if name in stored]
        templates = (self._db.drop if name in self._kept else self._db.unshare for name in made)
        pairs = zip(made, templates, strict=True)
        return [template.format(t=self._table(name)) for name, template in pairs if template][::-1]

    def _named_in(self, query: exp.Expr | None) -> set[str]:
        return self._named.keys() & set(tables_in(query)) if query else set()

    def _share(self) -> None:
        """From the last query back: one that two statements would compute gets its own."""
        db, can_share = self._db, self._can_share
        owners: dict[str, set[object]] = {name: set() for name in self._named}
        for at, names in self._roots.items():
            for name in names:
                owners[name].add(at)
        alone = {
            n
            for at, s in self._statements.items()
            if "{with}" not in s.template
            for n in self._roots[at]
        }
        for name, named in reversed(self._named.items()):
            is_wanted = named.is_shared or bool(named.sought_by and db.indexing)
            is_repeated = len(owners[name]) > 1 and not self._is_short(name)
            if owners[name] and (name in alone or (can_share and (is_wanted or is_repeated))):
                (self._views if db.shares_views else self._kept).add(name)
                owners[name] = {name}
            for used in self._uses[name]:
                owners[used] |= owners[name]

    def _has_placeholders(self) -> bool:
        return any(named.query.find(exp.Placeholder) for named in self._named.values())

    def _is_short(self, name: str) -> bool:
        """Copying a table would cost more than reading it twice."""
        query = self._named[name].query
        is_plain = all(isinstance(item.unalias(), exp.Column) for item in query.selects)
        source = query.args.get("from_")
        only_picks = {key for key, part in query.args.items() if part} == {"expressions", "from_"}
        is_table = (
            source is not None and isinstance(source.this, exp.Table) and not self._uses[name]
        )
        return (
            is_plain and only_picks and is_table and len(query.selects) <= _MOST_COLUMNS_TO_REPEAT
        )

    def _cut_long_chains(self) -> None:
        widths = {name: len(named.query.selects) for name, named in self._named.items()}
        for name in self._named if self._can_share else ():
            inner = self._computed_with({name}, self._kept | self._views)
            if len(inner) * sum(map(widths.__getitem__, inner)) > _MOST_PLANNING:
                self._kept.add(name)

    def _keep_what_is_costly(self) -> None:
        """A view is planned and computed again at each use."""
        sizes = {
            name: sum(1 for _ in q.query.walk()) for name, q in self._named.items() if self._views
        }
        for name in (name for name in self._named if name in self._views):
            if (
                sum(map(sizes.__getitem__, self._computed_with({name}, self._kept)))
                > _MOST_NODES_IN_A_VIEW
            ):
                self._views.remove(name)
                self._kept.add(name)

    def _keep_what_would_change(self) -> None:
        """A query that runs after its moment must not see what has been loaded since."""
        for at in sorted(self._roots, reverse=True):
            self._keep_for(self._roots[at], at)
        for name in reversed(self._named):
            if name in self._kept:
                self._keep_for(self._uses[name], self._times[name])

    def _keep_for(self, names: set[str], at: int) -> None:
        for name in names:
            if any(self._is_stale(inner, at) for inner in self._computed_with({name}, self._kept)):
                self._views.discard(name)
                self._kept.add(name)

    def _is_stale(self, name: str, at: int) -> bool:
        reads = self._named[name].reads
        between = range(self._times[name], at) if reads else ()
        changed = (d for n in between if n in self._statements for d in self._statements[n].changes)
        return any(may_be_one_table(read, dataset) for dataset in changed for read in reads)

    def _computed_with(self, names: set[str], stored: set[str]) -> set[str]:
        return reachable(names - stored, lambda name: self._uses[name] - stored)

    def _creation(self, named: Named) -> Iterator[Part]:
        db, table = self._db, self._table(named.name)
        template = db.keep if named.name in self._kept else db.share
        if not template:
            self._refuse(
                named.step,
                "its rows must wait in a work table, which is not written for this dialect",
            )
        inner = self._computed_with(self._uses[named.name], self._kept | self._views)
        queries = (self._named[name].query for name in (named.name, *inner))
        if not db.binds_in_create and any(query.find(exp.Placeholder) for query in queries):
            self._refuse(
                named.step,
                "its rows must wait in a work table, which cannot be made with a placeholder. "
                "Give the parameters values with --set",
            )
        query: exp.Expr = named.query
        uses, own = self._uses[named.name], ""
        if WRITTEN in named.query.meta:
            query, uses, own = (
                nodes.select({}, nodes.table(named.name), keeping=named.name),
                uses,
                named.name,
            )
        creation = Statement(named.step, "", query, template, {"t": table})
        yield Part("", self._text(creation, uses, own, () if own else named.about))
        for index in db.indexing if named.sought_by else ():
            yield Part("", index.format(t=table, column=self._printer.name(named.sought_by)))

    def _text(
        self, statement: Statement, uses: set[str], own: str = "", about: Sequence[str] = ()
    ) -> str:
        inner = self._computed_with(uses, self._kept | self._views) | {own}
        common = [self._common(named) for name, named in self._named.items() if name in inner]
        head = "WITH\n" + ",\n".join(common) + "\n" if common else ""
        stored = {name: table for name, table in self._stored.items() if name != own}
        own_query = statement.query
        body = self._printed(statement.step, own_query.copy(), stored) if own_query else ""
        query = "\n".join(filter(None, (comment(*about), body)))
        return statement.template.format_map({**statement.texts, "with": head, "query": query})

    def _common(self, named: Named) -> str:
        alias = nodes.table_alias(named.name)
        alias.set("columns", [*map(nodes.identifier, named.query.meta.get(COLUMNS, ()))])
        common = exp.CTE(this=named.query.copy(), alias=alias)
        text = self._printed(named.step, common, self._stored)
        return "\n".join(filter(None, (comment(*named.about), text)))

    def _printed(self, step: str, node: exp.Expr, stored: Mapping[str, str]) -> str:
        try:
            return self._printer.used_up(node, stored)
        except RefusedError as error:
            self._refuse(step, str(error))
            return ""

    def _table(self, name: str) -> str:
        return self._stored.get(name) or self._printer.name(name)
