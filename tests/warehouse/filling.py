"""Fills a warehouse from models without Spark, by the same producers as a run."""

import hashlib
from collections import defaultdict
from datetime import UTC, datetime

from msgspec import msgpack

from etlmgmt_spark.model.encoding import compressed
from etlmgmt_spark.pipeline.runtime.producer import Subject
from etlmgmt_spark.pipeline.stages import control_flows, describe, index
from etlmgmt_spark.settings import Settings
from etlmgmt_spark.warehouse.commit import commit_rows
from etlmgmt_spark.warehouse.editions import EDITION
from etlmgmt_spark.warehouse.publish import publish
from etlmgmt_spark.warehouse.reader import Warehouse
from etlmgmt_spark.warehouse.runs import FORMAT_VERSION, Run, read_runs
from etlmgmt_spark.warehouse.tables.imports import CONTROL_FLOWS, MODELS


def fill(location, repository, producers=(describe.PRODUCER, index.PRODUCER)):
    tables = defaultdict(list, {spec: [] for producer in producers for spec in producer.writes})
    tables[MODELS] = []
    for workflow in repository.workflows.values():
        subject = Subject(workflow, tuple(repository.schedules(workflow.id)))
        tables[MODELS].append(model_row(workflow, subject.schedules))
        for producer in producers:
            for spec, rows in producer.rows(subject, Settings()).items():
                tables[spec] += rows
    tables[CONTROL_FLOWS] = [
        flow_row(flow, [s for s in repository.schedules_in(flow.id) if not s.workflow_id])
        for flow in repository.control_flows.values()
    ]
    tables[CONTROL_FLOWS] += map(work_row, repository.work.values())
    for work in repository.work.values():
        for producer in (producer for producer in producers if producer.of_work):
            for spec, rows in producer.of_work(Subject(work.workflow), Settings()).items():
                tables[spec] += rows
    of_flows = map(control_flows.flow_rows, repository.control_flows.values())
    for produced in (*of_flows, *map(control_flows.work_rows, repository.work.values())):
        for spec, rows in produced.items():
            tables[spec] += rows
    record(location, tables)
    return Warehouse.open(location)


def record(location, tables, status="complete", format_version=FORMAT_VERSION, software=EDITION):
    """Commit these rows as the next run."""
    versions = {t.name: commit_rows(location, t, t.arrow(rows)) for t, rows in tables.items()}
    now = datetime.now(UTC)
    run_id = len(read_runs(location)) + 1
    run = Run(run_id, status, format_version, now, now, [], versions, {}, {}, "{}", "", software)
    publish(location, run)


def model_row(workflow, schedules):
    row = flow_row(workflow, schedules)[:-2]
    return *row, row[-1], False, []


def flow_row(model, schedules):
    encoded = _stored(model), _stored(schedules)
    return model.id, "", [], *encoded, hashlib.sha256(b"".join(encoded)).hexdigest(), None, None


def work_row(work):
    return "", "", [], None, _stored(()), work.id, work.id, _stored(work)


def _stored(model):
    return compressed(msgpack.encode(model))
