"""All of a job but its steps: its contexts and its settings, from the jobs that it came from."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from lxml import etree

from etlmgmt_spark.errors import RefusedError
from etlmgmt_spark.formats.secrets.names import Secrecy, secrecy
from etlmgmt_spark.formats.talend import variables
from etlmgmt_spark.formats.talend.job import FIXED, GIVEN, PLACE, TOOL, Job, read_job
from etlmgmt_spark.formats.talend.scan import MAPPER
from etlmgmt_spark.formats.talend.schema import type_id
from etlmgmt_spark.formats.talend.scrub import SECRET
from etlmgmt_spark.formats.talend.settings import Cells
from etlmgmt_spark.formats.talend.subjobs import Subjobs
from etlmgmt_spark.formats.talend.writer.expressions import variable
from etlmgmt_spark.formats.talend.writer.parts import put
from etlmgmt_spark.formats.xml_tree import Element, parse, xml
from etlmgmt_spark.model.places import open_parameters
from etlmgmt_spark.model.schedule import Schedule
from etlmgmt_spark.model.workflow import COMPUTED, Parameter, Workflow

XMI = "http://www.omg.org/XMI"

_FILE = "platform:/resource/org.talend.model/model/TalendFile.xsd"
_NAMESPACES = {"xmi": XMI, "xsi": "http://www.w3.org/2001/XMLSchema-instance", "talendfile": _FILE}
_VARIABLE = re.compile(r"\bcontext\.(\w+)\b(?!\()")
_ROUTINES = ("Numeric", "Relational", "StringHandling", "TalendDate", "TalendString")


class JobSettings:
    def __init__(self, workflow: Workflow) -> None:
        texts = workflow.native if workflow.tool == TOOL else ()
        roots = [(text, parse(text)) for text in texts]
        self.texts = [text for text, root in roots if root.tag.endswith("ProcessType")]
        self.roots = [root for _, root in roots if root.tag.endswith("ProcessType")]
        self.joblets = {r.get("name", ""): r for _, r in roots if r.tag.endswith("JobletProcess")}
        names = [mark.get("name") for root in self.roots for mark in root.iterchildren("job")]
        # Whether it is still the job that was read, and so keeps its triggers.
        self.is_same_job = names == [workflow.name]

    @cached_property
    def jobs(self) -> list[Job]:
        return [read_job(root, self.joblets) for root in self.roots]

    @property
    def loads_context(self) -> bool:
        """Whether an original does so in a way that only its own triggers or settings keep."""
        is_drawn = any(b'<step name="tContextLoad' in text for text in self.texts)
        return is_drawn or any(Subjobs(job).loads_context for job in self.jobs)

    def parameters(self, workflow: Workflow) -> dict[str, Parameter]:
        declared = variables.declared([*self.roots, *self.joblets.values()])
        return declared | {parameter.name: parameter for parameter in workflow.parameters}

    def new_root(self) -> Element:
        namespaces = _NAMESPACES | {"TalendMapper": MAPPER.decode()}
        for root in self.roots:
            namespaces = {str(k): v for k, v in root.nsmap.items() if k} | namespaces
        default = self.roots[0].get("defaultContext", "Default") if self.roots else "Default"
        attributes = {f"{{{XMI}}}version": "2.0", "defaultContext": default, "jobType": "Standard"}
        new = etree.Element(f"{{{_FILE}}}ProcessType", attributes, namespaces)
        new.append(self._settings())
        return new

    def add_contexts(
        self,
        root: Element,
        workflow: Workflow,
        replaced: Sequence[Schedule],
        blanks: Mapping[str, str],
    ) -> None:
        """Each context of each original, with all their variables."""
        used = variables_used(root)
        values = _passed(replaced, used) | {
            variable(p.name): p.value
            for p in workflow.parameters
            if _is_passed(p) and p.value is not None
        }
        default, sources = root.get("defaultContext", ""), [*self.roots, *self.joblets.values()]
        names = [c.get("name", "") for source in self.roots for c in source.iterchildren("context")]
        for place, name in enumerate(dict.fromkeys([*names, default])):
            own: dict[str, Element] = {}
            for source in sources:
                for found in variables.variables(source, "" if name == default else name):
                    key = found.get("name", "")
                    first = own.setdefault(key, copy.copy(found))
                    is_open = key in used and key not in values and source in self.roots
                    if is_open and _meaning(first) != _meaning(found):
                        raise RefusedError(
                            f"context.{key} differs between the jobs, in the context {name}"
                        )
            _apply(own, workflow.parameters, values, name == default)
            root.insert(
                place, context := etree.Element("context", confirmationNeeded="false", name=name)
            )
            context.extend(own.values())
        fixed = (variables.parameter_name(name) for name in values)
        given = self._given(workflow) + [{"NAME": n, "SOURCE": s} for n, s in blanks.items()]
        put(root.findall("parameters")[0], {FIXED: " ".join(fixed), GIVEN: given})

    def _given(self, workflow: Workflow) -> Cells:
        """The variables whose values in the contexts are only defaults."""
        open_ = {name for table in workflow.tables for name in open_parameters(table.dataset)}
        sources = {n: "" for n in self.parameters(workflow) if n.upper() in open_}
        sources |= {p.name: p.bound_to for p in workflow.parameters if p.value is None}
        return [
            {"NAME": variables.parameter_name(variable(name)), "SOURCE": source}
            for name, source in sources.items()
            if not (name.startswith(COMPUTED) or source.startswith(variables.BY_CONTEXT))
            and (source or name.upper() in open_ or self.parameters(workflow)[name].default)
        ]

    def _settings(self) -> Element:
        found = [own for root in self.roots for own in root.iterchildren("parameters")]
        settings = copy.copy(found[0]) if found else etree.Element("parameters")
        routines = {
            r.get("name"): r for own in found for r in own.iterchildren("routinesParameter")
        }
        routines |= {
            n: etree.Element("routinesParameter", name=n) for n in _ROUTINES if n not in routines
        }
        etree.strip_elements(settings, "routinesParameter")
        settings.extend(map(copy.copy, routines.values()))
        if not self.is_same_job:
            is_shared = any(map(variables.context_source, self.jobs))
            own = {variables.IMPLICIT: str(is_shared).lower(), "MULTI_THREAD_EXECATION": "false"}
            put(settings, own)
        return settings


def variables_used(root: Element) -> set[str]:
    return set(_VARIABLE.findall(xml(root).decode()))


def finish(root: Element, workflow: Workflow, name: str) -> Iterator[str]:
    """Name the job and declare what it lacks. Gives the variables that need a value."""
    if root.find("parameters") is None:
        root.insert(len(root.findall("context")), etree.Element("parameters"))
    put(root.findall("parameters")[0], {PLACE: f"{workflow.repository}/{workflow.folder}/{name}"})
    used = variables_used(root)
    if used and root.find("context") is None:
        root.insert(0, etree.Element("context", name=root.get("defaultContext", "Default")))
    known = {found.get("name", ""): found for found in variables.variables(root)}
    for key in sorted(used):
        is_secret = bool(SECRET.fullmatch(key)) or secrecy(key) is Secrecy.SURE
        if key not in known and (is_secret or workflow.tool != TOOL):
            for context in root.iterchildren("context"):
                context.append(_declaration(key, "id_Password" if is_secret else "id_String"))
            yield key
        elif is_secret and key in known and not known[key].get("value"):
            yield key


def _declaration(name: str, kind: str) -> Element:
    attributes = {"name": name, "prompt": f"{name}?", "promptNeeded": "false", "type": kind}
    return etree.Element("contextParameter", attributes, value="")


def _meaning(found: Element) -> tuple[str, str]:
    return found.get("type", ""), variables.plain_value(found.get("value", ""))


def _apply(
    own: dict[str, Element],
    parameters: Sequence[Parameter],
    values: Mapping[str, str],
    is_default: bool,
) -> None:
    wanted = {}
    for parameter in (p for p in parameters if not p.name.startswith(COMPUTED)):
        key = variable(parameter.name)
        if is_default or key not in own:
            wanted[key] = parameter.default
        own.setdefault(key, _declaration(key, type_id(parameter.type)))
    for key, value in (wanted | (dict(values) if is_default else {})).items():
        if key in own and _meaning(own[key])[1] != value:
            own[key].set("value", value)


def _is_passed(parameter: Parameter) -> bool:
    """Whether a run has another value than the job's contexts give it."""
    return parameter.value != parameter.default


def _passed(replaced: Sequence[Schedule], used: set[str]) -> dict[str, str]:
    """What the tRunJobs gave the jobs, which the one that replaces them must agree on."""
    given = [{variable(p.name): p for p in s.parameters if _is_passed(p)} for s in replaced]
    values = {}
    for key in sorted(used & {key for own in given for key in own}):
        found = {(own[key].value, own[key].bound_to) if key in own else (None, "") for own in given}
        if len(found) > 1 or (None, "") in found:
            raise RefusedError(f"context.{key} is computed by a tRunJob, or differs between them")
        if (value := found.pop()[0]) is not None:
            values[key] = value
    return values
