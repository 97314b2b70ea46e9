"""The rows of the inverted index and of its facets."""

from itertools import count

from etlmgmt_spark.model.logic import Logic
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.pipeline.runtime.shared_rows import Part, SharedRows
from etlmgmt_spark.search.facets import facet_values
from etlmgmt_spark.search.postings import Place, postings, with_folder
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import Row
from etlmgmt_spark.warehouse.tables.search import FACETS, POSTINGS


def index_rows(subject: Subject, settings: Settings) -> Rows:
    id_ = subject.workflow.id
    found, rows, places = subject.logic.once(_postings)
    own = with_folder(found, subject.workflow.folder)
    replaced = [places[keyword] for keyword in own if keyword in places]
    values = facet_values(subject.graph, list(subject.bound.values()))
    return {
        POSTINGS: SharedRows(POSTINGS, id_, [Part(rows, left_out=replaced), Part([*own.items()])]),
        FACETS: [(facet, value, id_) for facet, value in values],
    }


def _postings(logic: Logic) -> tuple[dict[str, list[Place]], list[Row], dict[str, int]]:
    """Also as rows, with the place of each keyword's."""
    found = postings(logic.workflow, logic.schedules)
    return found, [*found.items()], dict(zip(found, count()))


PRODUCER = Producer((POSTINGS, FACETS), index_rows)
