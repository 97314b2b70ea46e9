"""A mapping's CONNECTORs. They are a quarter of an export, and too plain to need a tree."""

import re
from collections.abc import Iterator

from etlmgmt_spark.formats.powercenter.catalog import Element
from etlmgmt_spark.formats.xml_tree import has_hidden_parts

_ATTRIBUTES = (
    *("FROMFIELD", "FROMINSTANCE", "FROMINSTANCETYPE"),
    *("TOFIELD", "TOINSTANCE", "TOINSTANCETYPE"),
)
# The values of these attributes, in this order.
Connector = tuple[str, ...]

_PLAIN_VALUE = r' ?="([^"&\t\r\n]*+)"'
_AS_EXPORTED = re.compile(rf"<CONNECTOR{''.join(f' {a}{_PLAIN_VALUE}' for a in _ATTRIBUTES)}/>\s*+")


def lift_connectors(mapping: bytes) -> tuple[bytes, list[Connector]]:
    """The mapping without its connectors, and these, if all are spelt as the tool spells them."""
    start = mapping.find(b"<CONNECTOR")
    if start < 0 or has_hidden_parts(mapping):
        return mapping, []
    parts = _AS_EXPORTED.split(mapping[start:].decode())
    step = len(_ATTRIBUTES) + 1
    rest = "".join(parts[::step])
    if "<CONNECTOR" in rest:
        return mapping, []
    values = (parts[place::step] for place in range(1, step))
    return mapping[:start] + rest.encode(), list(zip(*values, strict=True))


def connectors_in(body: Element) -> Iterator[Connector]:
    for connector in body.iterchildren("CONNECTOR"):
        yield tuple([connector.get(attribute, "") for attribute in _ATTRIBUTES])
