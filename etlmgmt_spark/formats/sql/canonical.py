"""One spelling for SQL that differs only in case, spacing, comments or the order of conditions."""

from sqlglot import Dialect, Generator, exp


def canonical(statement: exp.Expr, dialect: str) -> str:
    """Changes the tree."""
    nodes = list(statement.walk())
    tables = [node for node in nodes if isinstance(node, exp.Table)]
    selects = [node for node in nodes if isinstance(node, exp.Select)]
    has_one_table = len(tables) == 1 and len(selects) == 1 and selects[0] is statement
    only = tables[0].alias_or_name.upper() if has_one_table else None
    for node in nodes:
        if isinstance(node, exp.Identifier):
            if not node.quoted and not node.name.isupper():
                node.set("this", node.name.upper())
        elif has_one_table and isinstance(node, exp.Column) and _is_of(node, only):
            node.set("table", None)
            node.set("db", None)
    generator = Dialect.get_or_raise(dialect or None).generator(comments=False)
    for where in reversed([node for node in nodes if isinstance(node, exp.Where)]):
        _order_conditions(where, generator)
    return generator.generate(statement, copy=False)


def _is_of(column: exp.Column, table: str | None) -> bool:
    # In ORDER BY, a bare name could mean an item of the select list.
    return column.table.upper() == table and not column.find_ancestor(exp.Order)


def _order_conditions(where: exp.Where, generator: Generator) -> None:
    condition = where.this.unnest()
    terms = list(condition.flatten()) if isinstance(condition, exp.And) else [condition]
    if any(isinstance(term, exp.Column) for term in terms):
        return  # a parameter that stands for whole conditions may bind either way
    for term in terms:
        if isinstance(term, exp.EQ | exp.NEQ) and not term.find(exp.Any, exp.All):
            left, right = sorted((term.left, term.right), key=lambda side: _text(side, generator))
            term.set("this", left)
            term.set("expression", right)
    if len(terms) > 1:
        terms.sort(key=lambda term: _text(term, generator))
    where.set("this", exp.and_(*terms, copy=False))


def _text(node: exp.Expr, generator: Generator) -> str:
    """Generating may change a tree, but only where it holds a query or a call."""
    return generator.generate(node, copy=node.find(exp.Query, exp.Func) is not None)
