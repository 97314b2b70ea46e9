"""Sharing out stored models, so that exact copies follow each other in one task."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

# Copies differ in size only by the names of their places.
_SIZE_BITS = 9


def copies_together(models: DataFrame, tasks: int) -> DataFrame:
    """By name and size, as a tool's default name may be that of most workflows."""
    name, size = sf.substring_index("workflow_id", "/", -1), sf.length("model")
    shared_out = models.repartition(tasks, name, sf.shiftright(size, _SIZE_BITS))
    return shared_out.sortWithinPartitions(name, size)
