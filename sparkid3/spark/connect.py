"""Telling a Spark Connect session from a classic one, without importing PySpark."""

from __future__ import annotations


def is_connect(spark: object) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")
