"""Recognises the forms that only make sense whole."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import repeat

from etlmgmt_spark.formats.java import forms, library
from etlmgmt_spark.formats.java.arithmetic import number
from etlmgmt_spark.formats.java.date_masks import mask_of
from etlmgmt_spark.formats.java.forms import Form, Takes
from etlmgmt_spark.formats.java.scope import Scope, Value
from etlmgmt_spark.formats.java.syntax import Node, parse, tokens_of, unquoted
from etlmgmt_spark.model.conversions import converted, integer_in
from etlmgmt_spark.model.expression import Expr

# By the text of its top node: a form, its tree, and the methods that it calls.
_Index = dict[str, list[tuple[Form, Node, frozenset[str]]]]


class Idioms:
    """Of the expression that has these tokens."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self._tokens, self._words = tokens, frozenset(tokens)
        patterns = {b for a, b in zip(tokens, tokens[2:], strict=False) if a == "SimpleDateFormat"}
        self._masked = _index(f for p in patterns for f in forms.masked(mask_of(unquoted(p)) or ""))

    def at(self, node: Node) -> Iterator[tuple[Form, dict[int, Node]]]:
        """Each form that it has, with the code of the arguments by their places."""
        called = _as_method(node)
        listed = (*_fixed().get(called.text, ()), *self._masked.get(called.text, ()))
        for form, template, methods in listed:
            holes: dict[int, Node] = {}
            if methods <= self._words and self._fits(template, called, holes):
                yield form, holes

    def _fits(self, template: Node, node: Node, holes: dict[int, Node]) -> bool:
        if template.text[:1] == "#":
            first = holes.setdefault(int(template.text[1]), node)
            return self._tokens[first.start : first.end] == self._tokens[node.start : node.end]
        node = _as_method(node)
        if template.text[:1] == node.text[:1] == '"':
            return unquoted(template.text) == unquoted(node.text)
        if template.kind != node.kind or _shape(template) != _shape(node):
            return False
        return all(map(self._fits, template.parts, node.parts, repeat(holes)))


def meaning(form: Form, values: dict[int, Value], scope: Scope) -> Value | None:
    """None if an argument is not what the form takes."""
    if form.op == "cast" and form.takes[0].type.kind in ("unknown", "timestamp"):
        tree = _unwrapped(form, values[0].tree, scope)
    elif all(v.kind == form.takes[n].type.kind for n, v in values.items()):
        given = {n: library.before_widening(scope.required(v.tree)) for n, v in values.items()}
        args = [own.fixed or _counted(own, given[n]) for n, own in enumerate(form.takes)]
        is_allowed = all(own.allows(arg) for own, arg in zip(form.takes, args, strict=True))
        tree = Expr(form.op, form.gives, tuple(args)) if is_allowed else None
    else:
        return None
    is_primitive = library.is_primitive(form.gives) and not form.may_be_null
    return Value(tree, is_primitive) if tree else None


def _counted(own: Takes, arg: Expr) -> Expr:
    place = integer_in(arg) if own.counts_from_0 else None
    return arg if place is None else number(place + 1)


def _unwrapped(form: Form, tree: Expr, scope: Scope) -> Expr | None:
    """An object of any class, taken for one of the form's."""
    tree = tree if form.gives.kind == "timestamp" else scope.required(tree)
    if tree.type.is_numeric and form.gives.is_numeric:
        return library.as_number(form.gives)(scope, tree)
    if tree.type.kind == "unknown":
        return converted(tree, form.gives)
    return tree if tree.type.kind == form.gives.kind else None


def _shape(node: Node) -> tuple[str, int]:
    return node.text.removeprefix("java.lang."), len(node.parts)


def _as_method(node: Node) -> Node:
    """The parser cannot tell `a.f()` on a variable from a static call."""
    if node.kind != "static":
        return node
    owner, _, method = node.text.rpartition(".")
    if not owner or owner.startswith("new "):
        return node
    receiver = Node("name", owner, (), node.start, node.start + 2 * owner.count(".") + 1)
    return node._replace(kind="method", text=method, parts=(receiver, *node.parts))


@cache
def _fixed() -> _Index:
    return _index((*forms.IDIOMS, *forms.SYNONYMS))


def _index(listed: Iterable[Form]) -> _Index:
    found = defaultdict(list)
    for form in listed:
        template = parse(tokens_of(form.code))
        assert template, form.code
        template = _with_methods(template)
        found[template.text].append((form, template, _methods(template)))
    return found


def _methods(template: Node) -> frozenset[str]:
    own = [template.text] if template.kind == "method" else []
    return frozenset(own).union(*map(_methods, template.parts))


def _with_methods(node: Node) -> Node:
    node = _as_method(node)
    return node._replace(parts=tuple(map(_with_methods, node.parts)))
