"""How the SQL of a workflow is to be written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from etlmgmt_spark.semantics.assumptions import Assumption
from etlmgmt_spark.semantics.steps.ordering import Ordering

# The table of trial numbers, in a batch.
TRIALS = "#trials"
# The time of every run, unless its caller gives one.
CLOCK = datetime(2021, 3, 14, 15, 9, 26)


@dataclass(frozen=True)
class Mode:
    """For showing, deploying, running or checking.

    - In a `batch`, every relation holds the rows of many trials, each with its trial's number.
    - `parameters` are by name in upper case. Trials take a parameter's values in turn; a
      parameter that is not listed is a placeholder.
    - `row_order` names a column that orders the rows of every dataset.
    - `stand_ins` lets a hash take the place of what is not understood.
    - `doubted` is the assumption whose opposite holds.
    - `discards` asks for the rows that fail a step's test, besides those dropped on error.
    - With `reasons_only`, a row that fails is reported without its values.
    - What `deploys` is a script, which keeps its state in a table.
    - With a script's `ordering`, a batch makes that script's choices where the tool has a choice.
    """

    dialect: str = "duckdb"
    batch: bool = False
    parameters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    clock: datetime | None = None
    row_order: str = ""
    stand_ins: bool = False
    doubted: Assumption | None = None
    discards: bool = False
    deploys: bool = False
    ordering: Ordering | None = None
    reasons_only: bool = False

    @property
    def is_for_script(self) -> bool:
        return self.deploys or self.ordering is not None
