"""A job as its file has it: components and the connections between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.formats.talend.harmless import JOB, LINK, ONLY_SHOWN
from etlmgmt_spark.formats.talend.settings import Settings
from etlmgmt_spark.formats.xml_tree import Element

TOOL = "talend"
# Settings that a deployed job has beyond Talend's own. A component whose STEP is empty only
# fits one step's columns to the next.
STEP, PLACE, FIXED = "ETLMGMT_STEP", "ETLMGMT_PLACE", "ETLMGMT_FIXED"
# A table of the variables that get their values from outside the job, and from where.
GIVEN = "ETLMGMT_GIVEN"
# On a connection: the name that it had before two jobs became one.
LABEL = "ETLMGMT_LABEL"
# The component that hands rows on unchanged.
WIRE = "tReplicate"
MAIN, LOOKUP, MERGE, ITERATE = "0", "8", "10", "7"

_ROW_STYLES = (MAIN, "2", LOOKUP, "9", MERGE)
# The links between ELT components.
_TABLES = ("TABLE", "TABLE_REF")
_DEEPEST_JOBLET, _MOST_COMPONENTS = 20, 100_000


class NotUnderstoodError(Exception):
    """Why a component stays opaque."""


@dataclass(frozen=True, eq=False)
class Node:
    """A component. One from a joblet is named `<instance>/<name>`."""

    name: str
    component: str
    element: Element
    settings: Settings
    text: bytes = b""
    joblet: str = ""

    @property
    def is_active(self) -> bool:
        return self.settings["ACTIVATE"] != "false"

    @cached_property
    def meaningful(self) -> list[tuple[str, str]]:
        """Its settings that may bear on a run."""
        return [*self.settings.meaningful()]

    @cached_property
    def definition(self) -> str:
        """Its settings, and what an editor of its own has saved."""
        lines = [f"{name}={value}" for name, value in self.meaningful]
        lines += (line for line in _stated(self.element) if not line.startswith("componentName="))
        for element in self.element.iterfind("nodeData//*"):
            if own := [*_stated(element), *(element.text or "").split()]:
                depth = sum(1 for _ in element.iterancestors("nodeData", "children", "nodes"))
                lines += [f"{element.tag!s} {depth}", *own]
        return "\n".join(lines)

    @cached_property
    def schemas(self) -> tuple[tuple[str, str], ...]:
        """A component may check or convert by any length, pattern or default."""
        return tuple(
            (f"column {place} of schema {number}", " ".join(sorted(_stated(column))))
            for number, schema in enumerate(self.element.iterchildren("metadata"), 1)
            for place, column in enumerate(schema.iterchildren("column"), 1)
        )

    def sibling(self, setting: str) -> str:
        """The name of the component that a setting names."""
        instance, slash, _ = self.name.rpartition("/")
        return instance + slash + self.settings[setting]

    def metadata(self, name: str = "", connector: str = "") -> Element | None:
        """The schema of this connector; of several, the one of this name. Names go stale."""
        schemas = [*self.element.iterchildren("metadata")]
        schemas = [m for m in schemas if m.get("connector") == connector] or schemas
        found = [m for m in schemas if m.get("name") == name] or schemas
        return found[0] if found else None


def _stated(element: Element) -> list[str]:
    return [f"{k!s}={v!s}" for k, v in element.items() if v and k not in ONLY_SHOWN]


@dataclass(frozen=True, eq=False)
class Connection:
    source: str
    target: str
    connector: str
    label: str
    style: str
    element: Element

    @property
    def carries_rows(self) -> bool:
        return self.style in _ROW_STYLES or self.connector in _TABLES

    @property
    def schema(self) -> str:
        return self.element.get("metaname", "")

    @property
    def group(self) -> str:
        """What an opaque step calls it."""
        return self.settings[LABEL] or self.label

    @cached_property
    def settings(self) -> Settings:
        return Settings(self.element, LINK)


@dataclass
class Job:
    """Only what is active, with joblets expanded. `left_out` names the deactivated components."""

    root: Element
    nodes: dict[str, Node] = field(default_factory=dict)
    connections: list[Connection] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    deactivated: list[Node] = field(default_factory=list)
    instances: list[Node] = field(default_factory=list)  # of joblets

    @cached_property
    def settings(self) -> Settings:
        return Settings(self.root.find("parameters"), JOB)

    @cached_property
    def rows_into(self) -> Mapping[str, list[Connection]]:
        found = defaultdict(list)
        for link in sorted(self._rows(), key=lambda c: int(c.element.get("mergeOrder", "0"))):
            found[link.target].append(link)
        return found

    @cached_property
    def rows_from(self) -> Mapping[str, list[Connection]]:
        found = defaultdict(list)
        for link in self._rows():
            found[link.source].append(link)
        return found

    def carries_rows(self, node: Node) -> bool:
        return bool(self.rows_into[node.name] or self.rows_from[node.name])

    def _rows(self) -> Iterator[Connection]:
        return (link for link in self.connections if link.carries_rows)


def node_of(element: Element, text: bytes = b"") -> Node:
    settings = Settings(element, element.get("componentName", ""))
    return Node(settings["UNIQUE_NAME"], settings.owner, element, settings, text)


def connection_of(element: Element) -> Connection:
    names = ("source", "target", "connectorName", "label")
    source, target, connector, label = (element.get(name, "") for name in names)
    return Connection(source, target, connector, label, element.get("lineStyle", MAIN), element)


def read_job(
    root: Element, joblets: Mapping[str, Element], texts: Iterable[bytes] = (), depth: int = 0
) -> Job:
    """`texts` are its components as the file spells them, if that is at hand."""
    if depth > _DEEPEST_JOBLET:
        raise EtlmgmtError(f"its joblets contain each other, or are over {_DEEPEST_JOBLET} deep")
    job = Job(root)
    links = map(connection_of, root.iterchildren("connection"))
    job.connections = [link for link in links if link.settings["ACTIVATE"] != "false"]
    for node in map(node_of, root.iterchildren("node", "jobletNodes"), chain(texts, repeat(b""))):
        if node.name in job.nodes:
            raise EtlmgmtError(f"two of its components are called {node.name}")
        job.nodes[node.name] = node
    _drop_deactivated(job)
    for node in [node for node in job.nodes.values() if node.component in joblets]:
        _expand(job, node, read_job(joblets[node.component], joblets, (), depth + 1))
    return job


def _drop_deactivated(job: Job) -> None:
    """One whose row connections are both still active lets the rows pass."""
    rows = [link for link in job.connections if link.carries_rows]
    passing = {link.source for link in rows} & {link.target for link in rows}
    for node in [node for node in job.nodes.values() if not node.is_active]:
        job.left_out.append(node.name)
        job.deactivated.append(node)
        if node.name in passing:
            job.nodes[node.name] = replace(node, component=WIRE)
        else:
            del job.nodes[node.name]
    off = set(job.left_out) - passing
    job.connections = [c for c in job.connections if off.isdisjoint((c.source, c.target))]


def _expand(job: Job, instance: Node, joblet: Job) -> None:
    """The joblet's inputs and outputs become wires, so that each side keeps its row names."""
    prefix = f"{instance.name}/"
    ends = [node for node in joblet.nodes.values() if node.element.tag == "jobletNodes"]
    del job.nodes[instance.name]
    for node in joblet.nodes.values():
        component = WIRE if node in ends else node.component
        own = replace(node, name=prefix + node.name, component=component, joblet=instance.component)
        job.nodes[own.name] = own
    if len(job.nodes) > _MOST_COMPONENTS:
        raise EtlmgmtError(f"with its joblets it has over {_MOST_COMPONENTS:,} components")
    entered = {link.target for link in joblet.connections}
    starts = [name for name in joblet.nodes if name not in entered] or [*joblet.nodes, ""]
    inputs = [node.name for node in ends if node.name not in entered]
    free = [n for n in inputs if joblet.rows_from[n] and not instance.settings[f"{n}:CONNECTION"]]

    def entry(link: Connection) -> str:
        named = [n for n in inputs if instance.settings[f"{n}:CONNECTION"] == link.label]
        if link.carries_rows and (named or free):
            return named[0] if named else free.pop(0)
        return next((name for name in inputs if not joblet.rows_from[name]), starts[0])

    def rewired(link: Connection) -> Connection:
        if link.source == instance.name:
            exit_ = link.connector if link.connector in joblet.nodes else starts[0]
            link = replace(link, source=prefix + exit_)
        return replace(link, target=prefix + entry(link)) if link.target == instance.name else link

    inner = (
        replace(c, source=prefix + c.source, target=prefix + c.target) for c in joblet.connections
    )
    job.connections = [*map(rewired, job.connections), *inner]
    job.instances += [instance, *joblet.instances]
    job.left_out += [prefix + name for name in joblet.left_out]
