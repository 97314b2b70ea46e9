"""A workflow writes to a lower layer than one that it reads or is in, or looks up another layer
than the one that it loads.

The repairs that PUSHDOWN writes are exempt.
"""

import re
from collections.abc import Iterator

from etlmgmt_spark.checks.case import Case, Place, Remark
from etlmgmt_spark.model.access import accesses

SEVERITY = "error"
FIX = "Load the data that is needed into this layer, and never write back."

# The description that PUSHDOWN gives to a repair.
_REPAIR = re.compile(r"Repairs .+ as .+ cleans it\.")


def check_in(place: Place, case: Case) -> Iterator[Remark]:
    workflow = case.graph.workflow
    if _REPAIR.match(workflow.description) or not case.loads:
        return
    stored = (access for access in accesses(case.graph) if not access.dataset.is_transient)
    found = [(access, place.layers.of_dataset(access.dataset)) for access in stored]
    known = [(access, layer) for access, layer in found if layer]
    own = place.layers.of_folder(place.folder)
    highest = max(
        filter(None, [own, *(layer for a, layer in known if a.mode == "read")]), default=None
    )
    loaded = own or max((layer for access, layer in known if access.mode == "write"), default=None)
    for access, layer in known:
        where = f"{access.dataset.id} is in {layer.name}"
        if access.mode == "write" and highest and layer < highest:
            yield Remark(
                access.step,
                "It writes back to an earlier layer.",
                f"{where}, below {highest.name}.",
            )
        elif access.mode == "lookup" and loaded and layer != loaded:
            side = "an earlier" if layer < loaded else "a later"
            yield Remark(
                access.step, f"It looks up {side} layer.", f"{where}, and not in {loaded.name}."
            )
    for name in sorted({a.dataset.id for a, layer in found if not layer and a.mode != "read"}):
        yield Remark("", "The dataset's layer is not known.", name, False, "layers")
