"""A component as one opaque step."""

import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from etlmgmt_spark.formats.talend.job import Connection, Node, NotUnderstoodError
from etlmgmt_spark.formats.talend.steps import databases, elt, files
from etlmgmt_spark.formats.talend.steps.components import schema_of
from etlmgmt_spark.formats.talend.steps.mapper import Rows
from etlmgmt_spark.formats.talend.steps.opaque import maps, rows, scripts, stores
from etlmgmt_spark.formats.talend.steps.opaque.ends import Ends, Rule
from etlmgmt_spark.formats.talend.steps.opaque.stores import Effects
from etlmgmt_spark.formats.talend.steps.step_builder import StepBuilder
from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import Column

_SCRIPTS = ("tJava", "tJavaRow", "tJavaFlex", "tGroovy", "tGroovyFile", "tSystem", "tSSH")
_THROWS = re.compile(r"\bthrow\s|\bSystem\s*\.\s*exit\b|\bassert\s")
_STOPPING = ("ERROR", "FAILON", "DIE_ON_ERROR", "DIEONERROR", "DIE_ON_CHILD_ERROR")
_RULES: dict[str, Rule] = {
    **rows.RULES,
    **dict.fromkeys(("tMap", "tXMLMap"), maps.mapping),
    **dict.fromkeys(("tJavaRow", "tJavaFlex"), scripts.script),
}


def opaque(
    drawing: StepBuilder, inputs: Rows, outputs: Sequence[Connection], why: str, job: str
) -> Rows:
    """Each connection is a group, named as the component's Java knows it."""
    node, outputs = drawing.node, sorted(outputs, key=lambda link: link.group)
    inputs = {link: inputs[link] for link in sorted(inputs, key=lambda link: link.group)}
    ends = Ends(drawing, inputs, outputs)
    into, out = ends.into, ends.out
    columns = [
        Column(into[k], p.type, "in", k.rpartition(".")[0]) for k, p in ends.arriving.items()
    ]
    columns += [
        Column(out[k], e.type, "out", k.rpartition(".")[0]) for k, e in ends.leaving.items()
    ]
    sql, tables, flows = _effects(ends, job)
    operation = ops.Opaque(
        "a script" if node.component in _SCRIPTS else why,
        node.definition,
        sql=sql,
        tables=tables,
        can_abort=_aborts(node),
        flows=tuple(dict.fromkeys(flows)),
        options=node.schemas,
    )
    ports = drawing.add("", operation, columns, {into[k]: p for k, p in ends.arriving.items()})
    around = [xml(link.element) for link in (*inputs, *outputs)]
    schemas = (drawing.job.nodes[c.source].metadata(c.schema, c.connector) for c in inputs)
    around += [b"<metadata/>" if schema is None else xml(schema) for schema in schemas]
    drawing.steps[0] = replace(drawing.steps[0], native=(*drawing.steps[0].native, *around))
    return {
        link: {
            e.name: ports[out[f"{link.group}.{e.name}"]]._replace(is_primitive=e.is_primitive)
            for e in schema_of(drawing, link)
        }
        for link in outputs
    }


def _effects(ends: Ends, job: str) -> Effects:
    node = ends.node
    if files.is_reader(node) or (files.is_writer(node) and ends.main):
        return stores.of_a_file(ends, job)
    if node.component == "tIterateToFlow":
        return stores.of_an_iteration(ends, job)
    if databases.is_database(node) or elt.is_elt(node):
        with suppress(NotUnderstoodError):
            return stores.of_a_database(ends)
    rule = _RULES.get(node.component)
    return Effects(flows=rule(ends) if rule and (ends.into or ends.out) else ())


def _aborts(node: Node) -> bool:
    """Whether it is there to stop the run."""
    if node.component in _SCRIPTS:
        return any(_THROWS.search(value) for _, value in node.meaningful)
    is_told_to = node.component != "tMap" and any(map(node.settings.is_on, _STOPPING))
    return is_told_to or node.component in ("tDie", "tAssert")
