"""The qualifier of a read: a Source Qualifier, or the Normalizer of a VSAM source."""

from collections.abc import Collection, Sequence
from copy import deepcopy

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.powercenter.catalog import Element
from etlmgmt_spark.formats.powercenter.datatypes import whole_number
from etlmgmt_spark.formats.powercenter.endpoints import default_join
from etlmgmt_spark.formats.powercenter.writer.definitions import state_settings
from etlmgmt_spark.formats.powercenter.writer.elements import is_alike, is_checksummed, state
from etlmgmt_spark.formats.powercenter.writer.natives import Native
from etlmgmt_spark.formats.powercenter.writer.ports import in_order, plain_ports
from etlmgmt_spark.formats.powercenter.writer.settings import Settings, qualifier_settings
from etlmgmt_spark.formats.powercenter.writer.transformations import blank_transformation, type_name
from etlmgmt_spark.model import operations as ops
from etlmgmt_spark.model.column import Column
from etlmgmt_spark.model.step import Step


def qualifier(
    step: Step, read: ops.Read, linked: Collection[str], native: Native, sources: Sequence[Native]
) -> Element:
    """`linked` are the outputs from which a link leaves."""
    kind = type_name(step, native)
    if native.definition is None and (read.separate or (read.counters and kind != "Normalizer")):
        raise RefusedError("a Source Qualifier has one group of outputs, and numbers no rows")
    body = blank_transformation(kind) if native.definition is None else deepcopy(native.definition)
    for column, port in plain_ports(body, _ordered(step, read, linked)):
        if column.formula or column.if_null:
            raise RefusedError(f"a qualifier cannot compute {column.name}")
        if port.get("PORTTYPE") is None:
            _describe(port, column, kind)
        if column.name in dict(read.counters):
            port.set("SEQUENCE_GENERATOR_VALUE", str(dict(read.counters)[column.name]))
    if native.definition is None and kind == "Normalizer":
        state(body, ISVSAM_NORMALIZER="YES", REF_SOURCE_NAME=read.tables[0].definition)
    wanted = _beyond_the_implied(qualifier_settings(read), native, sources, len(linked))
    state_settings(body, wanted, native, is_shared=step.origin is not None)
    if native.definition is not None and is_alike(body, native.definition):
        return native.definition
    if is_checksummed(body):
        raise RefusedError("its definition has a checksum, and cannot change")
    return body


def _describe(port: Element, column: Column, kind: str) -> None:
    port.set("PORTTYPE", "INPUT/OUTPUT")
    if kind == "Normalizer":
        port.set("REF_SOURCE_FIELD", column.copies)
        if not column.copies:
            is_key = column.name.upper().startswith("GK_")
            port.set("PORTTYPE", f"GENERATED {'KEY' if is_key else 'COLUMN ID'}/OUTPUT")


def _ordered(step: Step, read: ops.Read, linked: Collection[str]) -> Sequence[Column]:
    """A query fills the linked ports by position, and the first linked ports are the sort key."""
    bound = read.query_columns if read.query else read.order
    if unlinked := [name for name in bound if name not in linked]:
        reason = "its query fills ports by position" if read.query else "it sorts by linked ports"
        raise RefusedError(f"{reason}, so {unlinked[0]} must be linked")
    rest = [c.name for c in step.columns if c.name in linked and c.name not in bound]
    if read.query and rest:
        raise RefusedError(f"its query does not fill {rest[0]}")
    return in_order(step.columns, [*bound, *rest])


def _beyond_the_implied(
    wanted: Settings, native: Native, sources: Sequence[Native], linked: int
) -> Settings:
    """Without what the native definition says in another way."""
    stated = native.settings
    implied = {
        "Number Of Sorted Ports": str(
            min(linked, whole_number(stated.get("Number Of Sorted Ports")))
        )
    }
    if not stated.get("User Defined Join", "").strip():
        definitions = [source.definition for source in sources if source.definition is not None]
        implied["User Defined Join"] = default_join(definitions)
    return {name: value for name, value in wanted.items() if implied.get(name) != value}
