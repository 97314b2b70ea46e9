"""The transformations, instances and connectors of a mapping or a mapplet."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import replace

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.powercenter.catalog import Element
from etlmgmt_spark.formats.powercenter.instances import SOURCE, TARGET
from etlmgmt_spark.formats.powercenter.writer import settings
from etlmgmt_spark.formats.powercenter.writer.definitions import (
    flat_file,
    state_settings,
    table_instance,
)
from etlmgmt_spark.formats.powercenter.writer.elements import is_alike, new, or_new, state, take
from etlmgmt_spark.formats.powercenter.writer.export import RENAME
from etlmgmt_spark.formats.powercenter.writer.names import legal
from etlmgmt_spark.formats.powercenter.writer.natives import Native, StepNatives, local
from etlmgmt_spark.formats.powercenter.writer.place import Place
from etlmgmt_spark.formats.powercenter.writer.qualifiers import qualifier
from etlmgmt_spark.formats.powercenter.writer.transformations import transformation, type_name
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import Table
from etlmgmt_spark.model.graph import Graph, Port
from etlmgmt_spark.model.step import Step
from etlmgmt_spark.model.workflow import Link

# An instance's name, its type and one of its ports.
End = tuple[str, str, str]


class Body:
    """Adds steps and links to `element`, and their shared definitions to the folders."""

    def __init__(self, element: Element, graph: Graph, place: Place) -> None:
        self.element, self._graph, self._place = element, graph, place
        self._types: dict[str, str] = {}
        self._sources: set[str] = set()

    def add_steps(self, steps: Iterable[Step]) -> None:
        reasons: list[str] = []
        for step in steps:
            try:
                if step.name not in self._graph.table_steps:
                    self._add(step, StepNatives(step))
            except RefusedError as refusal:
                reasons += [f"{step.name}: {reason}" for reason in refusal.reasons]
        if reasons:
            raise RefusedError(*reasons)

    def add_links(self, links: Iterable[Link], mapplet_ports: Mapping[Port, End]) -> None:
        """Those between the steps that were added, and the ports of mapplets."""

        def end(step: str, column: str) -> End | None:
            own = (local(step), self._types[step], column) if step in self._types else None
            return own or mapplet_ports.get((step, column))

        for link in links:
            start, finish = end(link.from_step, link.from_column), end(link.to_step, link.to_column)
            if start and finish:
                self._connect(start, finish)

    def _connect(self, start: End, finish: End) -> None:
        names = ("INSTANCE", "INSTANCETYPE", "FIELD")
        stated = {f"FROM{name}": value for name, value in zip(names, start, strict=True)}
        stated |= {f"TO{name}": value for name, value in zip(names, finish, strict=True)}
        self.element.append(new("CONNECTOR", **stated))

    def _add(self, step: Step, natives: StepNatives) -> None:
        native, operation = natives.own, step.operation
        if isinstance(operation, ops.Normalize) and operation.times:
            raise RefusedError("a Normalizer makes a fixed number of rows of each")
        self._types[step.name] = type_name(step, native)
        if isinstance(operation, ops.Write):
            self._types[step.name] = TARGET
            wanted = settings.target_settings(operation)
            instance = table_instance(step, operation.table, native, self._place, wanted)
            _describe(instance, step, operation.table.description)
            self.element.append(instance)
        elif isinstance(operation, ops.Read):
            self._add_read(step, operation, natives)
        elif native.is_undefined:
            self._add_instance(step, native, None)
        else:
            body = transformation(step, native, self._place)
            if isinstance(operation, ops.Lookup):
                body = self._with_table(body, step, operation, native)
            self._add_instance(step, native, body)

    def _add_read(self, step: Step, read: ops.Read, natives: StepNatives) -> None:
        sources = [natives.source(table) for table in read.tables]
        for table, source in zip(read.tables, sources, strict=True):
            instance = table_instance(step, table, source, self._place, {})
            if table.alias not in self._sources:
                self._sources.add(table.alias)
                self.element.append(instance)
        if step.native_type == SOURCE:
            self._types[step.name] = SOURCE
            return
        native, linked = natives.own, self._graph.links_from[step.name]
        body = None if native.is_undefined else qualifier(step, read, linked, native, sources)
        instance = self._add_instance(step, native, body)
        associated = [local(table.alias) for table in read.tables]
        if [s.get("NAME") for s in instance.iter("ASSOCIATED_SOURCE_INSTANCE")] != associated:
            take(instance, "ASSOCIATED_SOURCE_INSTANCE")
            instance.extend(new("ASSOCIATED_SOURCE_INSTANCE", NAME=name) for name in associated)
        for column in (column for column in step.columns if column.copies):
            source_name = local(_table_of(read, column.group, column.copies).alias)
            port = (local(step.name), self._types[step.name], column.name)
            self._connect((source_name, SOURCE, column.copies), port)

    def _with_table(self, body: Element, step: Step, lookup: ops.Lookup, native: Native) -> Element:
        table_step = self._graph.steps.get(self._graph.lookup_tables.get(step.name, ""))
        if table_step is None or not isinstance(table_step.operation, ops.Read):
            raise RefusedError("a Lookup takes its rows straight from a table or a file")
        for link in self._graph.links_into[step.name].values():
            field = self._graph.outputs[link.from_step][link.from_column].copies
            if link.from_step == table_step.name and link.to_column.upper() != field.upper():
                raise RefusedError(f"a Lookup cannot have a port for the column {field!r}")
        wanted = settings.lookup_table_settings(lookup, table_step.operation)
        table = table_step.operation.tables[0]
        dataset, edited = table.dataset.as_written, deepcopy(body)
        stated = native.settings.get("Connection Information", "").rpartition(":")[2]
        is_left_to_the_session = bool(native.session) or not dataset.connection
        if stated.upper() != dataset.connection.upper() and not is_left_to_the_session:
            wanted["Connection Information"] = dataset.connection
        if dataset.kind == "file" and native.definition is None:
            wanted["Lookup table name"] = table.definition
            edited.append(flat_file(table))
        written = replace(native, definition=body)
        state_settings(edited, wanted, written, is_shared=step.origin is not None)
        return body if is_alike(edited, body) else edited

    def _add_instance(self, step: Step, native: Native, body: Element | None) -> Element:
        """`body` is the native definition itself where that is unchanged."""
        name, kind = local(step.name), self._types[step.name]
        own = {"DESCRIPTION": "", "REUSABLE": "NO", "TYPE": "TRANSFORMATION"}
        instance = or_new(native.instance, "INSTANCE", **own)
        state(instance, NAME=name, TRANSFORMATION_TYPE=kind)
        self.element.append(instance)
        is_unchanged = body is native.definition
        if body is None or (is_unchanged and body.get("REUSABLE") == "YES"):
            if body is None:
                self._place.export.notes.append(
                    f"The folder must hold the {kind} {native.refers_to}."
                )
            state(instance, TRANSFORMATION_NAME=self._place.share(native))
            _describe(instance, step, "" if body is None else body.get("DESCRIPTION", ""))
            return instance
        if step.origin and step.origin.kind == "step" and body.get("REUSABLE") != "YES":
            state(body, NAME=legal(step.origin.name), REUSABLE="YES")
            state(
                instance, REUSABLE="YES", TRANSFORMATION_NAME=self._place.folder.add(body, RENAME)
            )
        else:
            self._add_own(body, instance, step)
        _describe(instance, step, body.get("DESCRIPTION", ""))
        return instance

    def _add_own(self, body: Element, instance: Element, step: Step) -> None:
        name = local(step.name)
        if body.get("NAME") != name and body.get("CRCVALUE") is None:
            body.set("NAME", name)
        if step.description != (instance.get("DESCRIPTION") or body.get("DESCRIPTION", "")):
            body.set("DESCRIPTION", step.description)
        if body.get("REUSABLE") == "YES":
            body.set("REUSABLE", "NO")
        if instance.get("REUSABLE") == "YES" or not step.native:
            instance.set("REUSABLE", "NO")
        state(instance, TRANSFORMATION_NAME=body.get("NAME", name))
        self.element.append(body)


def _describe(instance: Element, step: Step, inherited: str) -> None:
    if step.description != (instance.get("DESCRIPTION") or inherited):
        instance.set("DESCRIPTION", step.description)


def _table_of(read: ops.Read, alias: str, field: str) -> Table:
    holding = (t for t in read.tables if any(f.name == field for f in t.fields))
    found = next((t for t in read.tables if t.alias == alias), None) or next(holding, None)
    if found is None and len(read.tables) != 1:
        raise RefusedError(f"none of its tables has the column {field}")
    return found or read.tables[0]
