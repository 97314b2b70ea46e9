"""The steps of a component as a mapplet again, unless they were changed."""

from collections.abc import Hashable
from copy import deepcopy
from dataclasses import replace as with_fields

from msgspec.structs import replace

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.powercenter.catalog import Element
from etlmgmt_spark.formats.powercenter.writer.body import Body, End
from etlmgmt_spark.formats.powercenter.writer.elements import (
    content,
    first,
    new,
    or_new,
    pairs,
    parse,
    state,
    yes_no,
)
from etlmgmt_spark.formats.powercenter.writer.export import RENAME, Export
from etlmgmt_spark.formats.powercenter.writer.names import legal
from etlmgmt_spark.formats.powercenter.writer.natives import Native, local, natives_in
from etlmgmt_spark.formats.powercenter.writer.place import Place
from etlmgmt_spark.formats.powercenter.writer.transformations import BOUNDARIES
from etlmgmt_spark.formats.powercenter.writer.types import type_attributes
from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model.edit import take_name
from etlmgmt_spark.model.graph import Graph, Port
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.traits import is_one_to_one

_GRAPH = ("TRANSFORMATION", "INSTANCE", "CONNECTOR")
_TYPES = ("TYPE", "TRANSFORMATION_TYPE", "FROMINSTANCETYPE", "TOINSTANCETYPE")


class Mapplet:
    """One use of a component. `steps` are all named `<instance>/<inner name>`."""

    def __init__(self, steps: list[Step], graph: Graph) -> None:
        origin = steps[0].origin
        assert origin is not None
        self.name, self.instance = origin.name, steps[0].name.rpartition("/")[0]
        self._graph, self._names = graph, {step.name for step in steps}
        self._candidates = _natives_of(graph, self.name, self.instance)
        self._steps = steps
        self.native = Native()

    def choose_definition(self, place: Place) -> bool:
        """Whether it can be written as a mapplet: as one that it came from, or as a new one."""
        if not self._has_a_boundary():
            return False
        for candidate in self._candidates:
            self.native, scratch = candidate, Export()
            try:
                written = self._definition(
                    with_fields(place, export=scratch, folder=scratch.folder("", ""))
                )
            except RefusedError:
                continue
            if self._shape(written) == self._shape(self.native.definition):
                return True
        self.native = Native()
        return not self._candidates

    def write(self, mapping: Element, place: Place) -> dict[Port, End]:
        """Adds the instance to the mapping. Returns the ports that stand for inner ones."""
        stated = self.native.definition
        written = self._definition(with_fields(place, folder=place.home_of(self.native)))
        if stated is None:
            name = place.folder.add(written, RENAME)
        else:
            is_the_same = _parts(written, "INSTANCE") == _parts(stated, "INSTANCE")
            name = place.share(
                with_fields(self.native, definition=stated if is_the_same else written)
            )
        instance = deepcopy(
            or_new(self.native.instance, "INSTANCE", DESCRIPTION="", TYPE="MAPPLET")
        )
        state(instance, NAME=self.instance, TRANSFORMATION_NAME=name)
        state(instance, REUSABLE="YES", TRANSFORMATION_TYPE="Mapplet")
        mapping.append(instance)
        return {
            (f"{self.instance}/{port.get('MAPPLETGROUP')}", port.get("REF_FIELD") or outer): (
                self.instance,
                "Mapplet",
                outer,
            )
            for port in written.iterfind("TRANSFORMATION[@TYPE='Mapplet']/TRANSFORMFIELD")
            if (outer := port.get("NAME", ""))
        }

    def _has_a_boundary(self) -> bool:
        """Links enter only by an Input and leave only by an Output, and calls stay inside."""
        steps, inside = self._graph.steps, self._names
        for link in self._graph.workflow.links:
            starts, ends = link.from_step in inside, link.to_step in inside
            is_input = steps[link.to_step].native_type == BOUNDARIES[0]
            is_output = steps[link.from_step].native_type == BOUNDARIES[1]
            if (ends and is_input == starts) or (starts and is_output == ends):
                return False
        calls = self._graph.callers.items()
        return all((step in inside) == (by in inside) for step, callers in calls for by in callers)

    def _definition(self, place: Place) -> Element:
        stated = self.native.definition
        element = self._blank() if stated is None else deepcopy(stated)
        for child in element.iterchildren(*_GRAPH):
            if not _is_interface(child):
                element.remove(child)
        body = Body(element, self._graph, place)
        body.add_steps(_with_natives(step, stated) for step in self._steps)
        body.add_links(self._graph.workflow.links, {})
        return element

    def _shape(self, element: Element | None) -> tuple[set[Hashable], ...]:
        """A step that has lost its natives cannot be held to the native instance."""
        assert element is not None
        bare = {local(step.name) for step in self._steps if not step.native}
        bare |= {local(t.alias) for step in self._steps if not step.native for t in step.tables}
        instances: set[Hashable] = {
            name if (name := instance.get("NAME")) in bare else content(instance)
            for instance in element.iterchildren("INSTANCE")
        }
        return instances, _parts(element, "TRANSFORMATION"), _parts(element, "CONNECTOR")

    def _blank(self) -> Element:
        name, taken, ports = legal(self.name), set[str](), []
        for step in self._steps:
            for column in step.columns if step.native_type in BOUNDARIES else ():
                outer = take_name(column.name, taken)
                ports.append(
                    new(
                        "TRANSFORMFIELD",
                        NAME=outer,
                        MAPPLETGROUP=local(step.name),
                        PORTTYPE=step.native_type.split()[0].upper(),
                        REF_FIELD=column.name,
                        REF_INSTANCETYPE=step.native_type,
                        **type_attributes(column.type),
                    )
                )
        tables = self._graph.table_steps
        is_active = not all(is_one_to_one(s) or s.name in tables for s in self._steps)
        common = {"DESCRIPTION": "", "NAME": name, "OBJECTVERSION": "1", "VERSIONNUMBER": "1"}
        settings = pairs("TABLEATTRIBUTE", {"Is Active": yes_no(is_active)})
        interface = new(
            "TRANSFORMATION", *ports, *settings, REUSABLE="YES", TYPE="Mapplet", **common
        )
        kind = {"TRANSFORMATION_NAME": name, "TRANSFORMATION_TYPE": "Mapplet", "TYPE": "MAPPLET"}
        itself = new("INSTANCE", DESCRIPTION="", NAME=name, REUSABLE="YES", **kind)
        return new("MAPPLET", interface, itself, new("ERPINFO"), ISVALID="YES", **common)


def mapplets_in(graph: Graph) -> list[Mapplet]:
    members: dict[str, list[Step]] = {}
    for step in graph.workflow.steps:
        if step.component:
            members.setdefault(step.component.instance, []).append(step)
    return [Mapplet(steps, graph) for steps in members.values()]


def _natives_of(graph: Graph, name: str, instance: str) -> list[Native]:
    """The mapplets of this name, as merged workflows may hold several; the instance's own first."""
    kept = (b"<INSTANCE", b"<MAPPLET", b"<SHORTCUT")
    found = natives_in(parse(part for part in graph.workflow.native if part.startswith(kept)))
    defined = [n for n in found if n.definition is not None and n.definition.get("NAME") == name]
    for native in (n for n in found if n.name == instance and n.definition is None and defined):
        # A second instance of a mapplet is stored without the definition that they share.
        defined.append(with_fields(defined[0], instance=native.instance))
    return sorted(defined, key=lambda native: native.name != instance)


def _with_natives(step: Step, mapplet: Element | None) -> Step:
    """A step without natives takes those that the mapplet has under its name."""
    if step.native or mapplet is None:
        return step
    found = [first(mapplet, tag, NAME=local(step.name)) for tag in ("INSTANCE", "TRANSFORMATION")]
    parts = tuple(xml(element) for element in found if element is not None)
    return replace(step, native=parts) if len(parts) == len(found) else step


def _is_interface(element: Element) -> bool:
    return any(element.get(name) == "Mapplet" for name in _TYPES)


def _parts(mapplet: Element, tag: str) -> set[Hashable]:
    return {content(child) for child in mapplet.iterchildren(tag)}
