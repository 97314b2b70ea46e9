"""All that a file says about the order of a job, where no step can."""

import re
from collections.abc import Iterable, Mapping

from etlmgmt_spark.formats.talend.harmless import COUNTING
from etlmgmt_spark.formats.talend.job import Connection, Job
from etlmgmt_spark.formats.talend.subjobs import Subjobs
from etlmgmt_spark.formats.talend.variables import IMPLICIT
from etlmgmt_spark.model.shape import digest_of
from etlmgmt_spark.model.workflow import Parameter

_VARIABLE = re.compile(r'\bcontext\s*\.\s*(?:get(?:Property)?\s*\(\s*\\?")?(\w+)')


def variables_in(texts: Iterable[str], parameters: Mapping[str, Parameter]) -> list[str]:
    """The parameters that Java names."""
    found = (name for text in texts if "context" in text for name in _VARIABLE.findall(text))
    names = {f"${{{name}}}" for name in found}
    return sorted(names & parameters.keys())


def triggers_of(subjobs: Subjobs) -> str:
    def told(link: Connection) -> str:
        own = "".join(f" ({name}={value.strip()})" for name, value in link.settings.meaningful())
        return f"{link.source} {link.connector} {link.target}{own}"

    links = sorted((*subjobs.loops, *subjobs.triggers), key=lambda c: subjobs.place(c.target))
    return "; ".join(map(told, links))


def digest_by_names(job: Job, subjobs: Subjobs) -> str:
    """Triggers and Java name components, so it counts which one has which name."""
    nodes = [*job.nodes.values(), *job.instances]
    is_counted = any(node.component in ("tStatCatcher", "tFlowMeterCatcher") for node in nodes)
    is_counted |= any(map(job.settings.is_on, ("ON_STATCATCHER_FLAG", "ON_METERCATCHER_FLAG")))
    counting = COUNTING if is_counted else ()
    return digest_of(
        list(subjobs.members),
        [*map(job.settings.is_on, ("MULTI_THREAD_EXECATION", IMPLICIT))],
        sorted(
            (n.name, n.component, n.definition, [*n.schemas], [n.settings[s] for s in counting])
            for n in nodes
        ),
        sorted(
            (
                *(c.source, c.target, c.connector, c.style, c.label * c.carries_rows),
                [c.element.get(name, "") for name in ("mergeOrder", "outputId")],
                [*c.settings.meaningful()],
                [c.settings[name] for name in counting],
            )
            for c in job.connections
        ),
    )[:12]
