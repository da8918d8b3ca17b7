"""Tables that are known by a name in Spark's catalog."""

from __future__ import annotations

import re
import uuid

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from sparkid3.core.errors import InputError
from sparkid3.io.documents import already_exists, is_input

_NAME = re.compile(r"((?:(?:\w+|`[^`]+`)\.){0,2})(\w+|`[^`]+`)", re.ASCII)
_MARKER = "sparkid3.output"


def has_table(spark: SparkSession, name: str) -> bool:
    try:
        return bool(_NAME.fullmatch(name)) and spark.catalog.tableExists(name)
    except AnalysisException:  # a name such as a.csv.gz, whose first part is no catalog
        return False


def read(spark: SparkSession, name: str) -> DataFrame:
    if not has_table(spark, name):
        raise InputError(f"There is no table {name} in the catalog. Check the name.")
    return spark.table(name)


def check_writable(spark: SparkSession, name: str, overwrite: bool, inputs: list[str]) -> None:
    namespace = _namespace(name).removesuffix(".")
    if namespace and not spark.catalog.databaseExists(namespace):
        raise InputError(f"There is no database {namespace} to hold {name}. Create it first.")
    if not has_table(spark, name):
        return
    for source in inputs:
        if has_table(spark, source) and _identity(spark, source) == _identity(spark, name):
            raise is_input(name, source)
    if not overwrite:
        raise already_exists(name)
    if _MARKER not in [row.key for row in spark.sql(f"SHOW TBLPROPERTIES {name}").collect()]:
        raise InputError(
            f"The table {name} was not written by sparkid3, so it will not be replaced. Choose "
            "another name, or drop it yourself."
        )


def replace_table(frame: DataFrame, name: str) -> None:
    """Spark's own overwrite drops a table before it has the new rows, so rename a draft instead."""
    spark = frame.sparkSession
    draft, earlier = (
        f"{_namespace(name)}sparkid3_{role}_{uuid.uuid4().hex}" for role in ("draft", "earlier")
    )
    try:
        frame.write.saveAsTable(draft)
        spark.sql(f"ALTER TABLE {draft} SET TBLPROPERTIES ('{_MARKER}' = 'true')")
        if has_table(spark, name):
            spark.sql(f"ALTER TABLE {name} RENAME TO {earlier}")
        spark.sql(f"ALTER TABLE {draft} RENAME TO {name}")
    finally:
        if has_table(spark, earlier) and not has_table(spark, name):
            spark.sql(f"ALTER TABLE {earlier} RENAME TO {name}")
        spark.sql(f"DROP TABLE IF EXISTS {draft}")
    spark.sql(f"DROP TABLE IF EXISTS {earlier}")


def _namespace(name: str) -> str:
    """All of a table's name but its last part, with the closing dot."""
    parts = _NAME.fullmatch(name)
    if parts is None:
        raise InputError(f"{name!r} is not a table name. Use one like predictions or db.scores.")
    return parts[1]


def _identity(spark: SparkSession, name: str) -> str:
    table = spark.catalog.getTable(name)
    return f"{table.catalog} {table.namespace} {table.name}".lower()
