"""Reusable transformations and mapplets, as a `formats.tool.Sharing`."""

from collections.abc import Mapping

from msgspec.structs import replace

from etlmgmt_spark.formats.powercenter.catalog import Element
from etlmgmt_spark.formats.powercenter.writer.elements import parse
from etlmgmt_spark.formats.powercenter.writer.names import legal
from etlmgmt_spark.formats.powercenter.writer.natives import StepNatives
from etlmgmt_spark.formats.powercenter.writer.sessions.session_parts import session_name
from etlmgmt_spark.formats.xml_tree import xml
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.step import Step

__all__ = [
    "ENTRY",
    "EXIT",
    "PREFIX",
    "fits_inside",
    "is_named_in",
    "legal",
    "moved",
    "own_settings",
]

PREFIX = "mplt_"
ENTRY = "Input Transformation"
EXIT = "Output Transformation"
_TARGET = "TARGET DEFINITION"

# Equal steps may spell these differently, and the model says what they mean.
_SPELLED = (
    "Connection Information",
    "Filter Condition",
    "Join Condition",
    "Lookup Source Filter",
    "Lookup Sql Override",
    "Lookup condition",
    "Lookup table name",
    "Post SQL",
    "Pre SQL",
    "Source Filter",
    "Sql Query",
    "Update Strategy Expression",
    "User Defined Join",
)


def fits_inside(step: Step) -> bool:
    """A VSAM source is read by a Normalizer."""
    return step.kind != "normalize" and step.native_type not in (
        "Normalizer",
        "XML Source Qualifier",
    )


def own_settings(step: Step) -> dict[str, str]:
    settings = StepNatives(step).own.settings
    return {name: value for name, value in settings.items() if name not in _SPELLED}


def is_named_in(name: str, text: str) -> bool:
    """As in `$PMSQ_ORDERS@numAppliedRows`."""
    return f"$PM{name}@".upper() in text.upper()


def moved(
    schedule: Schedule, names: Mapping[str, str], targets: Mapping[str, str] = {}
) -> Schedule:
    """A session calls a step of a mapplet `instance.step`. A target may have a source's name."""
    pairs = (*names.items(), *((_TARGET + old, name) for old, name in targets.items()))
    new = {session_name(old).upper(): session_name(name) for old, name in pairs}
    overrides = tuple(replace(o, native=_renamed(o.native, new)) for o in schedule.overrides)
    return replace(schedule, native=_renamed(schedule.native, new), overrides=overrides)


def _renamed(natives: tuple[bytes, ...], names: Mapping[str, str]) -> tuple[bytes, ...]:
    elements = parse(natives)
    for element in elements:
        _rename_parts(element, names)
        if element.tag == "SESSION":
            # It no longer is the exported one. The writer names the mapping again, and so
            # puts this session in place of the one that its workflow holds.
            element.set("MAPPINGNAME", "")
        for setting in element.iterchildren("ATTRIBUTE") if element.tag == "TASKINSTANCE" else ():
            instance, _, rest = setting.get("NAME", "").rpartition(".")
            if name := names.get(instance.upper()) or names.get(_TARGET + instance.upper()):
                setting.set("NAME", f"{name}.{rest}")
    return tuple(map(xml, elements))


def _rename_parts(element: Element, names: Mapping[str, str]) -> None:
    for part in element.iter("SESSTRANSFORMATIONINST", "SESSIONEXTENSION", "TRANSFORMRESOURCEREF"):
        kind = _TARGET * (part.get("TRANSFORMATIONTYPE", "").upper() == _TARGET)
        name = names.get(kind + part.get("SINSTANCENAME", "").upper())
        if name and part.get("TRANSFORMATIONNAME"):
            part.set("TRANSFORMATIONNAME", name)
        for attribute in ("SINSTANCENAME", "DSQINSTNAME"):
            if name := names.get(kind + part.get(attribute, "").upper()):
                part.set(attribute, name)
