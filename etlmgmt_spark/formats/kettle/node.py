"""Settings, which both tools store as the text of elements."""

from collections.abc import Collection, Iterable
from functools import cached_property

from lxml import etree

from etlmgmt_spark.formats.xml_tree import Element
from etlmgmt_spark.model.operations import Options

# What every step has, whatever its type.
COMMON = frozenset(
    {"name", "type", "description", "distribute", "custom_distribution", "copies", "GUI"}
    | {"partitioning", "target_step_partitioning", "cluster_schema", "remotesteps", "attributes"}
)
# The path, the value and the element of a setting.
Leaf = tuple[str, str, Element]
_NOTES = "etlmgmt"
NOTES = f"attributes/group[name='{_NOTES}']"


class Node:
    """`seen` collects the elements whose text was asked for, of it and of its parts."""

    def __init__(self, element: Element, seen: set[Element] | None = None) -> None:
        self.element = element
        self.seen = set() if seen is None else seen
        self._children = {child.tag: child for child in reversed(element)}

    def __getitem__(self, path: str) -> str:
        """Blanks count, as a name may end in one."""
        found = self._find(path) if "/" in path else self._children.get(path)
        if found is None:
            return ""
        self.seen.add(found)
        return found.text or ""

    @property
    def text(self) -> str:
        self.seen.add(self.element)
        return self.element.text or ""

    @property
    def all_text(self) -> str:
        """Of it and its parts, in one piece."""
        return etree.tostring(self.element, method="text", encoding="unicode", with_tail=False)

    def peek(self, path: str) -> str:
        """For a setting that the model takes only a part of, so that it is kept as well."""
        found = self._find(path)
        return "" if found is None else found.text or ""

    def _find(self, path: str) -> Element | None:
        """A search costs ten look-ups, and most are for what the step does not have."""
        first = path.partition("/")[0]
        if first.isidentifier() and (first == path or first not in self._children):
            return self._children.get(first)
        return self.element.find(path)

    def first(self, *paths: str) -> str:
        return next(filter(None, map(self.__getitem__, paths)), "")

    def on(self, path: str, default: bool = False) -> bool:
        text = self[path]
        return text[0] in "YyTt" if text else default

    @cached_property
    def has_notes(self) -> bool:
        return any(len(found) for found in self.element.iterchildren("attributes"))

    def all(self, path: str) -> "list[Node]":
        return [Node(found, self.seen) for found in self.element.iterfind(path)]

    def options(self, *paths: str) -> Options:
        """Those of these settings that are switched on."""
        return tuple((p, self[p]) for p in paths if self[p] not in ("", "N", "0", "false"))

    def flat(self, skipped: Collection[str] = COMMON) -> Options:
        """Every setting that has a value, by its path. `put` is the inverse."""
        found = leaves(self.element, skipped)
        self.seen.update(leaf for _, _, leaf in found)
        return tuple(sorted((path, text) for path, text, _ in found))


def noted(node: Node, key: str) -> str:
    """What `note` left among the attributes of a step."""
    for found in node.all(f"{NOTES}/attribute"):
        if found["key"] == key:
            return found["value"]
    return ""


def note(step: Element, key: str, value: str) -> None:
    """Both tools keep the attributes of a step, and do nothing with those of another group."""
    if step.find(NOTES) is None:
        add(step, "attributes/group", [{"name": _NOTES}])
    if noted(Node(step), key) != value:
        add(step.findall(NOTES)[0], "attribute", [{"key": key, "value": value}])


def leaves(element: Element, skipped: Collection[str] = ()) -> list[Leaf]:
    """Each setting that has a value."""
    return _add_leaves([], element, skipped, "")


def _add_leaves(
    found: list[Leaf], element: Element, skipped: Collection[str], prefix: str
) -> list[Leaf]:
    counts: dict[str, int] = {}
    for child in element:
        tag = child.tag
        number = counts[tag] = counts.get(tag, 0) + 1
        path = f"{prefix}{tag}[{number}]" if number > 1 else f"{prefix}{tag}"
        if path in skipped:
            continue
        for name, value in child.items():
            found.append((f"{path}/@{name!s}", str(value), child))
        if len(child):
            _add_leaves(found, child, skipped, f"{path}/")
        elif (text := child.text) and not (text.isspace() and _is_indentation(str(tag), text)):
            found.append((path, text, child))
    return found


def _is_indentation(tag: str, blanks: str) -> bool:
    """Of an empty list. A separator, though, may be one line break."""
    return "\n" in blanks and (blanks not in ("\n", "\r\n") or tag.endswith(("s", "group")))


def put(element: Element, settings: Iterable[tuple[str, object]]) -> Element:
    """Set each path, such as `fields/field[2]/name`. A truth value is written as Y or N."""
    for path, value in settings:
        target, (pieces, _, attribute) = element, path.partition("/@")
        for piece in pieces.split("/"):
            tag, _, number = piece.rstrip("]").partition("[")
            siblings, place = target.findall(tag), int(number or 1)
            siblings += [etree.SubElement(target, tag) for _ in range(len(siblings), place)]
            target = siblings[place - 1]
        text = ("Y" if value else "N") if isinstance(value, bool) else str(value)
        if attribute:
            target.set(attribute, text)
        else:
            target.text = text or None
    return element


def add(element: Element, path: str, items: Iterable[dict[str, object]]) -> Element:
    """Append an element at `path` for each item."""
    parents, _, tag = path.rpartition("/")
    parent = element
    for name in filter(None, parents.split("/")):
        found = parent.find(name)
        parent = etree.SubElement(parent, name) if found is None else found
    for item in items:
        put(etree.SubElement(parent, tag), item.items())
    return element
