"""One workflow of a family lacks something that its copies have: a cleaning or a guard in a
formula, a condition, a filter, or a deduplication.

At least two others, and half of the family, must agree, and no other may be like this one.
"""

from collections.abc import Iterator

from etlmgmt_spark.checks.case import Case, Place, Remark, listed

SEVERITY = "warning"
FIX = "Make the same change here, or waive the rule if this copy is meant to differ."


def check_in(place: Place, case: Case) -> Iterator[Remark]:
    for lack in place.lacks:
        message = f"It lacks what {len(lack.others)} of its copies have."
        evidence = f"Here: {lack.own or 'no such step'}. In {listed(lack.others)}: {lack.theirs}"
        yield Remark(lack.step, message, evidence)
