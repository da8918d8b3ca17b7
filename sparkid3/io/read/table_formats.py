"""Recognising the folders of Delta Lake, Hudi and Iceberg.

Such a folder keeps the files of deleted rows, so only its own connector can read it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from sparkid3.io.filesystems import HadoopFiles, has_gateway, literal

# A glob that matches only within the root folder of such a table.
_SIGNS = {"delta": "_delta_log", "hudi": ".hoodie", "iceberg": "metadata/*.metadata.json"}
CONNECTORS = {
    "delta": "Delta Lake (io.delta:delta-spark)",
    "hudi": "Hudi (org.apache.hudi:hudi-spark-bundle)",
    "iceberg": "Iceberg (org.apache.iceberg:iceberg-spark-runtime)",
}


def enclosing_table(spark: SparkSession, directory: str) -> tuple[str, str] | None:
    """The format and the root of the table that `directory` is, or lies within."""
    for root in _ancestors(directory):
        if _matches(spark, f"{literal(root)}/{{{','.join(_SIGNS.values())}}}"):
            signs = _SIGNS.items()
            return next(name for name, s in signs if _matches(spark, f"{literal(root)}/{s}")), root
    return None


def _ancestors(directory: str) -> Iterator[str]:
    while "/" in directory and not directory.endswith(("/", ":")):
        yield directory
        directory = directory.rpartition("/")[0]


def _matches(spark: SparkSession, pattern: str) -> bool:
    # The folders above a table are often closed to its readers.
    with suppress(PySparkException, Py4JJavaError):
        if has_gateway(spark):
            return HadoopFiles(spark, pattern).matches(pattern)
        return bool(spark.read.format("binaryFile").load(pattern).columns)
    return False
