"""Finding or starting Spark. Our settings only fill the gaps in those that it was given."""

import logging
import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_NEEDS_JAVA = "Spark needs Java 17 or later. Install it, or point JAVA_HOME at it."


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def active_session() -> SparkSession | None:
    sql = sys.modules.get("pyspark.sql")
    return sql.SparkSession.getActiveSession() if sql else None


def has_own_filesystem() -> bool:
    """Whether Spark may have been told that a path without a scheme is on another machine."""
    return is_submitted() or bool({"HADOOP_CONF_DIR", "SPARK_REMOTE"} & os.environ.keys())


@contextmanager
def spark_session(name: str, verbose: bool, preload: Sequence[str]) -> Iterator[SparkSession]:
    """The active session, or one that ends with the block. `preload` is imported meanwhile."""
    from pyspark.sql import SparkSession

    if active := active_session():
        yield active
        return
    if not verbose:
        _quiet_python()
    if "SPARK_REMOTE" in os.environ:
        session = SparkSession.builder.getOrCreate()
    else:
        gateway = submitted_gateway() if is_submitted() else _launch(verbose)
        with ThreadPoolExecutor(1) as importer:
            importer.map(import_module, preload)
            session = _start(gateway, name, verbose)
    # PySpark's own handler calls the JVM over the connection that it has just interrupted.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        yield session
    finally:
        session.stop()


@cache
def submitted_gateway() -> Any:
    from pyspark.java_gateway import launch_gateway

    return launch_gateway()


def _launch(verbose: bool) -> Any:
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        raise RuntimeError(f"There is no Java {'in JAVA_HOME' if home else 'here'}. {_NEEDS_JAVA}")
    # Spark ranks both variables below spark-defaults.conf.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    os.environ.setdefault("SPARK_DRIVER_MEMORY", f"{_driver_gigabytes()}g")
    # The JVM warns before any log setting applies, so its output is set aside as a whole.
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        target = sys.stderr if verbose else log
        try:
            return launch_gateway(popen_kwargs={"stdout": target, "stderr": target})
        except PySparkRuntimeError:
            log.seek(0)
            said = " ".join(log.read().split())[:400]
            raise RuntimeError(f"Spark did not start. {_NEEDS_JAVA} {said}") from None


def _driver_gigabytes() -> int:
    """A quarter of the machine, since the Python workers need most of the rest."""
    if not hasattr(os, "sysconf"):
        return 2
    return min(max(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 32, 1), 8)


def _start(gateway: Any, name: str, verbose: bool) -> SparkSession:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    conf = SparkConf(_jvm=gateway.jvm)
    defaults = {"spark.ui.showConsoleProgress": "false"}
    if re.fullmatch(r"local(\[.*\])?", conf.get("spark.master", "local[*]")):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        defaults |= {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
        }
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    if not is_submitted():
        conf.setAppName(f"sparkid3 {name}")
    if not conf.contains("spark.log.level"):
        _set_log_level(gateway.jvm, "INFO" if verbose else "OFF")
    return SparkSession(SparkContext(conf=conf, gateway=gateway))


def _set_log_level(jvm: Any, level: str) -> None:
    """Unless the user has a log4j file. `setLogLevel` would have to wait for a noisy start."""
    utils = getattr(getattr(jvm.org.apache.spark.util, "Utils$"), "MODULE$")
    log4j = jvm.org.apache.logging.log4j
    utils.initializeLogIfNecessary(False, True)  # Spark picks its configuration now, silently
    source = log4j.LogManager.getContext(False).getConfiguration().getConfigurationSource()
    if "log4j2-defaults" in source.toString():
        utils.setLogLevel(log4j.Level.toLevel(level))


def _quiet_python() -> None:
    """Py4J logs a traceback for Ctrl-C, and PySpark one for each error that it raises."""
    from pyspark.logger import PySparkLogger

    logging.getLogger().addHandler(logging.NullHandler())
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True
