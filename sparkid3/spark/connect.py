"""Where Spark Connect differs from a classic session. PySpark is not imported here."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def is_connect(spark: object) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def setting(spark: SparkSession, key: str) -> str | None:
    """None if it is not set, or if a managed service keeps it from its clients."""
    from pyspark.errors import PySparkException

    try:
        return spark.conf.get(key)
    except PySparkException:
        return None
