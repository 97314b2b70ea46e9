"""A workflow is not in the folder of the layer that it loads."""

from collections.abc import Iterator

from etlmgmt_spark.checks.case import Case, Place, Remark

SEVERITY = "warning"
FIX = "Move the workflow to the folder of its target's layer."


def check_in(place: Place, case: Case) -> Iterator[Remark]:
    folder = place.folder
    own = place.layers.of_folder(folder)
    if own is None and case.loads:
        yield Remark(
            "", "The workflow's layer is not known.", f"the folder {folder}", False, "layers"
        )
    for load in case.loads if own else ():
        target = load.table.dataset
        layer = place.layers.of_dataset(target)
        if layer is None:
            yield Remark(load.step, "The target's layer is not known.", target.id, False, "layers")
        elif layer != own:
            evidence = f"{target.id} is in {layer.name}, and the workflow in {folder}."
            yield Remark(load.step, "It loads another layer than its own.", evidence)
