"""Writing a Delta table at a path. Its own log makes the new rows appear in one step."""

from __future__ import annotations

from pyspark.sql import DataFrame, SparkSession

from sparkid3.io.read.spark_sources import SPARK_ERRORS, load, no_connector

LOG = "_delta_log"
_MAPPING = "delta.columnMapping.mode"
_SIGNATURE = "written by sparkid3"


def write_delta(frame: DataFrame, path: str, exists: bool) -> None:
    options = {"overwriteSchema": "true", "userMetadata": _SIGNATURE}
    if any(set(name) & set(" ,;{}()\n\t=") for name in frame.columns):
        options[_MAPPING] = "name"  # without it, Delta refuses these characters in a name
        if exists:
            frame.sparkSession.sql(
                f"ALTER TABLE {_name(path)} SET TBLPROPERTIES ({_MAPPING} = 'name')"
            )
    try:
        frame.write.format("delta").mode("overwrite").options(**options).save(path)
    except SPARK_ERRORS as error:
        if "DATA_SOURCE_NOT_FOUND" in str(error):
            raise no_connector("delta", path) from None
        raise


def is_ours(spark: SparkSession, path: str) -> bool:
    """Whether every write that the table remembers was one of ours."""
    load(spark, "delta", path)  # reports a missing connector
    history = spark.sql(f"DESCRIBE HISTORY {_name(path)}")
    writes = history.where("operation not rlike '^(VACUUM|OPTIMIZE|SET TBLPROPERTIES)'")
    return {row[0] for row in writes.select("userMetadata").distinct().collect()} == {_SIGNATURE}


def _name(path: str) -> str:
    return f"delta.`{path.replace('`', '``')}`"
