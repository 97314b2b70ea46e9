"""The identity of a workflow: equal only for workflows that are known to do the same."""

from etlmgmt_spark.model.fingerprint import Fingerprints, binding
from etlmgmt_spark.model.graph import Graph
from etlmgmt_spark.model.shape import digest_of
from etlmgmt_spark.model.step import Step


def identity(graph: Graph, fingerprints: Fingerprints | None = None) -> str:
    """Its canonical form, and all around the steps that bears on their rows."""
    workflow, fingerprints = graph.workflow, fingerprints or Fingerprints(graph)
    return digest_of(
        workflow.project_id,
        fingerprints.form,
        sorted(workflow.settings),
        sorted(
            digest_of(binding(p), p.is_variable, p.keeps, p.is_inherited)
            for p in workflow.parameters
        ),
        sorted({workflow.own(reference.to) for reference in workflow.self_references}),
        _load_order(graph, fingerprints),
        fingerprints.selected,
        sorted((fingerprints.cone(s.name), h) for s in workflow.steps if (h := headings(s))),
    )


def headings(step: Step) -> list[str]:
    """The names of the fields of a file that it writes, which the file may hold as spelt."""
    is_file = step.kind == "write" and step.tables[0].dataset.kind == "file"
    return [field.name for field in step.tables[0].fields] if is_file else []


def _load_order(graph: Graph, fingerprints: Fingerprints) -> list[list[str]]:
    turns: dict[int, list[str]] = {}
    for name, order in graph.workflow.load_orders.items():
        turns.setdefault(order, []).append(fingerprints.cone(name))
    return [sorted(turns[order]) for order in sorted(turns)]
