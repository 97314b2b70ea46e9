"""A mapping's instances with their definitions and connectors, mapplets expanded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.formats.powercenter.catalog import Definition, Element, Folder, attributes
from etlmgmt_spark.formats.powercenter.connectors import Connector, connectors_in
from etlmgmt_spark.formats.powercenter.runtime import Runtime, Runtimes
from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model.step import Origin
from etlmgmt_spark.model.workflow import Problem

SOURCE = "Source Definition"
TARGET = "Target Definition"
_DEFINITION_TAGS = {SOURCE: "SOURCE", TARGET: "TARGET", "Mapplet": "MAPPLET"}
_TYPES_BY_ROLE = {"SOURCE": SOURCE, "TARGET": TARGET, "MAPPLET": "Mapplet"}


@dataclass(eq=False)
class Instance:
    """`name` is its step's. `feeds` gives the instance and port that feed each linked port."""

    name: str
    type: str
    element: Element
    definition: Definition | None
    origin: Origin | None
    session_name: str
    feeds: "dict[str, tuple[Instance, str]]" = field(default_factory=dict)
    linked_outputs: set[str] = field(default_factory=set)
    associated: "list[Instance]" = field(default_factory=list)

    @property
    def is_defined(self) -> bool:
        return self.definition is not None and self.definition.element.tag != "SHORTCUT"

    @property
    def body(self) -> Element:
        """The definition, or the childless instance where there is none."""
        return self.definition.element if self.definition else self.element

    @cached_property
    def own_settings(self) -> dict[str, str]:
        return attributes(self.body, "TABLEATTRIBUTE") | attributes(self.element, "TABLEATTRIBUTE")

    def settings(self, runtime: Runtime) -> dict[str, str]:
        return {**self.own_settings, **runtime.overrides}

    def runtime(self, runtimes: Runtimes) -> Runtime:
        return runtimes(self.session_name, self.type)

    @property
    def counter(self) -> tuple[str, ...]:
        """Where the value of a shared sequence is kept, however it is reached."""
        if not (self.origin and self.definition):
            return ()
        folder, name = self.definition.folder, self.body.get("NAME", "")
        is_reusable = self.body.get("REUSABLE") == "YES" or self.origin.kind == "step"
        return folder.repository, folder.name, name if is_reusable else f"{self.origin.name}.{name}"

    @property
    def native(self) -> tuple[bytes, ...]:
        return (xml(self.element), *(self.definition.native if self.definition else ()))


class Instances:
    def __init__(self, mapping: Element, folder: Folder, lifted: Sequence[Connector] = ()) -> None:
        self._lifted = lifted
        self.all: list[Instance] = []
        self.mapplets: list[Instance] = []
        self.problems: list[Problem] = []
        self._mapplet_ports: dict[Instance, dict[str, tuple[Instance, str]]] = {}
        self._expand(mapping, folder, None)
        self._tell_names_apart()

    def _expand(self, body: Element, folder: Folder, mapplet: Instance | None) -> list[Instance]:
        local = {t.get("NAME", "").upper(): t for t in body.iterchildren("TRANSFORMATION")}
        found = []
        for element in body.iterchildren("INSTANCE"):
            instance = _instance(element, local, folder, mapplet)
            if instance.type == "Mapplet" and mapplet:
                continue  # a mapplet lists its own interface as an instance
            found.append(instance)
            if instance.type == "Mapplet" and instance.definition and instance.is_defined:
                self._open(instance, instance.definition)
            else:
                self.all.append(instance)
        self._connect(body, found, inside_mapplet=mapplet is not None)
        return found

    def _open(self, mapplet: Instance, definition: Definition) -> None:
        if len(definition.element.findall("INSTANCE[@TRANSFORMATION_TYPE='Mapplet']")) > 1:
            raise EtlmgmtError(f"its mapplet {mapplet.name} holds a mapplet, which is not allowed")
        self.mapplets.append(mapplet)
        inside = self._expand(definition.element, definition.folder, mapplet)
        inner = {instance.element.get("NAME"): instance for instance in inside}
        self._mapplet_ports[mapplet] = {
            port.get("NAME", ""): (group, port.get("REF_FIELD") or port.get("NAME", ""))
            for port in definition.element.iterfind(
                "TRANSFORMATION[@TYPE='Mapplet']/TRANSFORMFIELD"
            )
            if (group := inner.get(port.get("REF_TRANSFORMATION") or port.get("MAPPLETGROUP")))
        }

    def _connect(self, body: Element, found: list[Instance], inside_mapplet: bool) -> None:
        by_name = {instance.element.get("NAME"): instance for instance in found}
        exact = {(i.element.get("NAME"), i.type): i for i in found}
        ports = self._mapplet_ports
        has_namesakes = len(by_name) < len(found)
        lifted = () if inside_mapplet else self._lifted
        for output, start, start_type, port, end, end_type in (*lifted, *connectors_in(body)):
            provider, consumer = by_name.get(start), by_name.get(end)
            if has_namesakes:
                provider = exact.get((start, start_type), provider)
                consumer = exact.get((end, end_type), consumer)
            if provider in ports:
                provider, output = ports[provider].get(output, (None, output))
            if consumer in ports:
                consumer, port = ports[consumer].get(port, (None, port))
            if provider and consumer and port not in consumer.feeds:
                consumer.feeds[port] = (provider, output)
                provider.linked_outputs.add(output)
            elif not (inside_mapplet and "Mapplet" in (start_type, end_type)):
                cause = "is its second link" if provider and consumer else "has a loose end"
                message = f"the link from {start}.{output} to {end}.{port} {cause}"
                self.problems.append(Problem("broken-link", message, end))
        for instance in found:
            named = instance.element.iterchildren("ASSOCIATED_SOURCE_INSTANCE")
            sources = [exact.get((source.get("NAME"), SOURCE)) for source in named]
            sources += [provider for provider, _ in instance.feeds.values()]
            instance.associated = [s for s in dict.fromkeys(sources) if s and s.type == SOURCE]

    def _tell_names_apart(self) -> None:
        """Instances of different types may share a name. A qualified source is no step."""
        qualified = {source for instance in self.all for source in instance.associated}
        taken: set[str] = set()
        for instance in sorted(self.all, key=lambda i: (i.type == SOURCE, i.type)):
            if instance not in qualified:
                while instance.name in taken:
                    instance.name += "~"
                taken.add(instance.name)


def _instance(
    element: Element, local: dict[str, Element], folder: Folder, mapplet: Instance | None
) -> Instance:
    name = element.get("NAME", "")
    wanted = element.get("TRANSFORMATION_NAME") or name
    kind = _TYPES_BY_ROLE.get(element.get("TYPE", "")) or element.get("TRANSFORMATION_TYPE", "")
    tag = _DEFINITION_TAGS.get(kind, "TRANSFORMATION")
    origin, definition = None, None
    if tag != "TRANSFORMATION" or element.get("REUSABLE") == "YES" or wanted.upper() not in local:
        definition = folder.find(tag, wanted, element.get("DBDNAME", ""))
    if tag == "TRANSFORMATION" and definition:
        origin = Origin("step", definition.element.get("NAME", ""))
    elif tag == "TRANSFORMATION" and wanted.upper() in local:
        definition = Definition(local[wanted.upper()], folder)
    if mapplet is None:
        return Instance(name, kind, element, definition, origin, session_name=name)
    origin = Origin("component", mapplet.body.get("NAME", ""), mapplet.name)
    return Instance(
        f"{mapplet.name}/{name}", kind, element, definition, origin, f"{mapplet.name}.{name}"
    )
