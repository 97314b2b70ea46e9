"""A folder's name does not begin with a number, so folders do not sort in the order of the data.

It is reported once for each folder, on its first workflow.
"""

from collections.abc import Iterator

from etlmgmt_spark.checks.case import Case, Place, Remark

SEVERITY = "info"
FIX = "Name folders by their layer, as in 100_Staging_Area."


def check_in(place: Place, case: Case) -> Iterator[Remark]:
    folder = place.folder
    if place.speaks_for_folder and not any(part[:1].isdigit() for part in folder.split("/")):
        yield Remark("", "The folder's name does not give its place in the flow.", folder)
