"""The Spark session: the caller's, that of spark-submit, or one that is started here."""

import logging
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext, java_gateway
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from etlmgmt_spark.errors import EtlmgmtError
from etlmgmt_spark.object_store.address import AnyPath
from etlmgmt_spark.pipeline.java import check_java
from etlmgmt_spark.pipeline.runtime.jars import JARS, find_jars
from etlmgmt_spark.settings import SparkOptions
from etlmgmt_spark.warehouse.commit import ROW_GROUP_BYTES, ROW_GROUP_ROWS

launch_gateway: Callable[..., Any] = java_gateway.launch_gateway

_DEFAULTS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # A table's log is short, and only its writer reads it: readers are given a version's files.
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.databricks.delta.writeChecksumFile.enabled": "false",
    "spark.databricks.delta.stats.collect": "false",
}

_LOCAL = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.driver.maxResultSize": "0",
    "spark.sql.shuffle.partitions": str(8 * (os.cpu_count() or 1)),
    "spark.python.daemon.module": "etlmgmt_spark.pipeline.daemon",
    "spark.sql.warehouse.dir": str(Path(tempfile.gettempdir(), "etlmgmt-catalog")),
}

# Loading Spark's classes would set off several full collections.
_JVM = "-XX:+UseParallelGC -XX:MetaspaceSize=256m"
# Up to this much XML, the optimising compiler takes more time than it saves.
_SHORT_BYTES = 2 << 30
_SHORT_JVM = " -XX:TieredStopAtLevel=1"

# With few rows, generating code and planning again take longer than the work that they speed up.
_SMALL_BYTES = 256 << 20
_SMALL = {
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}

# Rows hold whole models, so the default batches of thousands of rows would not fit in memory.
_REQUIRED = {
    "spark.sql.parquet.columnarReaderBatchSize": "256",
    "spark.sql.inMemoryColumnarStorage.batchSize": "256",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # Spark's Delta writer takes these only from the session.
    "parquet.block.size": str(ROW_GROUP_BYTES),
    "parquet.block.row.count.limit": str(ROW_GROUP_ROWS),
}


def spark_session(
    options: SparkOptions,
    *,
    size: int = 0,
    log: Path | None = None,
    warehouse: AnyPath | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> SparkSession:
    """`size` is about how many bytes of XML the job is for.

    With a `log`, Spark's own messages go there, or under spark-submit are left out. The
    `warehouse` may call for more jars.
    """
    context = SparkContext._active_spark_context
    if context is None:
        context = _start(options, size, log, warehouse, say)
    _check_jars(context._jvm)
    spark = SparkSession.builder.getOrCreate()
    for key, value in _REQUIRED.items():
        spark.conf.set(key, value)
    if log:
        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger", "py4j"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
    return spark


def _start(
    options: SparkOptions,
    size: int,
    log: Path | None,
    warehouse: AnyPath | None,
    say: Callable[[str], None],
) -> SparkContext:
    given = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in options.conf.items()}
    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    gateway = SparkContext._gateway
    if gateway is None and is_submitted:
        gateway = launch_gateway()
    elif gateway is None:
        check_java()
        jars = [str(jar) for jar in find_jars(options, say, warehouse)]
        say("Starting Spark")
        gateway = _launch(options, given, size, log, jars)
    _check_jars(gateway.jvm)
    conf = SparkConf(_jvm=gateway.jvm)
    defaults = dict(_DEFAULTS)
    if conf.get("spark.master", "local").startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        defaults |= _LOCAL | (_SMALL if size < _SMALL_BYTES else {})
    if is_submitted and log:
        defaults["spark.log.level"] = "FATAL"
    for key, value in (defaults | given).items():
        conf.setIfMissing(key, value)
    return SparkContext(conf=conf, gateway=gateway)


def _launch(
    options: SparkOptions,
    given: dict[str, str],
    size: int,
    log: Path | None,
    jars: list[str],
) -> Any:
    launch = {"spark.master": options.master, "spark.driver.memory": options.driver_memory}
    launch |= {"spark.app.name": "etlmgmt", "spark.ui.showConsoleProgress": "false"}
    if options.master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        launch["spark.driver.defaultJavaOptions"] = _JVM + _SHORT_JVM * (size < _SHORT_BYTES)
        launch["spark.driver.extraClassPath"] = os.pathsep.join(jars)
    else:
        launch["spark.jars"] = ",".join(jars)
    conf = SparkConf(loadDefaults=False).setAll(list((launch | given).items()))
    if log is None:
        return launch_gateway(conf)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as file:
        try:
            return launch_gateway(conf, {"stdout": file, "stderr": file})
        except PySparkRuntimeError as error:
            raise EtlmgmtError(f"Spark did not start, and {log} says why.") from error


def _check_jars(jvm: Any) -> None:
    loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()
    missing = [j for j in JARS if loader.getResource(j.holds.replace(".", "/") + ".class") is None]
    if missing:
        raise EtlmgmtError(
            "Spark lacks jars. Start it with --properties-file conf/spark-defaults.conf, or with "
            f"--packages {','.join(jar.coordinate for jar in missing)}"
        )
