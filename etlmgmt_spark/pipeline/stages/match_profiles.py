"""What MATCH needs of each workflow."""

from msgspec import msgpack

from etlmgmt_spark.match.duplicates import duplicate_key
from etlmgmt_spark.match.pattern import pattern_of
from etlmgmt_spark.match.profile import profile_of, signatures_of
from etlmgmt_spark.model.identity import identity
from etlmgmt_spark.model.logic import Logic
from etlmgmt_spark.pipeline.runtime.producer import Producer, Rows, Subject
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.spec import Row
from etlmgmt_spark.warehouse.tables.match import PROFILES


def rows(subject: Subject, settings: Settings) -> Rows:
    described = subject.logic.once(_described)
    key = duplicate_key(
        subject.graph,
        subject.schedules,
        subject.fingerprints,
        lambda s: identity(subject.bound[s.id], subject.bound_fingerprints[s.id]),
    )
    return {PROFILES: [(subject.workflow.id, key, *described)]}


def _described(logic: Logic) -> Row:
    profile, signatures = profile_of(logic.graph), signatures_of(logic.graph)
    return signatures, profile.names, msgpack.encode(profile), pattern_of(logic.bound)


PRODUCER = Producer(writes=(PROFILES,), rows=rows)
