"""Tables that are known by a name in Spark's catalog."""

from __future__ import annotations

import re
import uuid
from contextlib import suppress

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameWriterV2, SparkSession

from sparkid3.core.errors import InputError
from sparkid3.io.documents import already_exists, is_input, not_shared
from sparkid3.io.read.spark_sources import SPARK_ERRORS

_PART = re.compile(r"\w+|`[^`]+`", re.ASCII)
_NAME = re.compile(rf"((?:(?:{_PART.pattern})\.){{0,2}})({_PART.pattern})", re.ASCII)
_TRANSACTIONAL = ("delta", "iceberg")  # these replace a table in one step, and keep its history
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
    """Spark's own overwrite drops a table before it has the new rows, so write a draft first."""
    spark = frame.sparkSession
    if not has_table(spark, name):
        _create(frame, name)
    elif (provider := _provider(spark, name)) in _TRANSACTIONAL:
        _writer(frame, name).using(provider).replace()
    else:
        draft = _spare_name(name, "draft")
        _create(frame, draft)
        try:
            _swap(spark, draft, name)
        except SPARK_ERRORS:
            _copy(spark, draft, name)  # some catalogs, such as AWS Glue, cannot rename


def _create(frame: DataFrame, name: str) -> None:
    spark = frame.sparkSession
    _writer(frame, name).create()
    table = spark.table(name)
    is_local = all(file.startswith("file:") for file in table.inputFiles())
    if is_local and table.count() != frame.count():
        spark.sql(f"DROP TABLE {name}")
        raise not_shared("the catalog's warehouse")


def _writer(frame: DataFrame, name: str) -> DataFrameWriterV2:
    return frame.writeTo(name).tableProperty(_MARKER, "true")


def _provider(spark: SparkSession, name: str) -> str:
    facts = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    return next((str(row[1]).lower() for row in reversed(facts) if row[0] == "Provider"), "")


def _swap(spark: SparkSession, draft: str, name: str) -> None:
    earlier = _spare_name(name, "earlier")
    _rename(spark, name, earlier)
    try:
        _rename(spark, draft, name)
    finally:
        if not has_table(spark, name):
            _rename(spark, earlier, name)
    with suppress(*SPARK_ERRORS):  # the new rows are in place
        spark.sql(f"DROP TABLE {earlier}")


def _copy(spark: SparkSession, draft: str, name: str) -> None:
    """Until the copy is whole, the draft keeps the new rows."""
    try:
        spark.sql(f"DROP TABLE IF EXISTS {name}")
        _writer(spark.table(draft), name).create()
    except SPARK_ERRORS as error:
        raise RuntimeError(f"{name} could not be replaced. The new rows are in {draft}.") from error
    spark.sql(f"DROP TABLE {draft}")


def _rename(spark: SparkSession, old: str, new: str) -> None:
    # A table stays in its catalog, which the new name may therefore not repeat.
    spark.sql(f"ALTER TABLE {old} RENAME TO {'.'.join(_PART.findall(new)[-2:])}")


def _spare_name(name: str, role: str) -> str:
    return f"{_namespace(name)}sparkid3_{role}_{uuid.uuid4().hex}"


def _namespace(name: str) -> str:
    """All of a table's name but its last part, with the closing dot."""
    parts = _NAME.fullmatch(name)
    if parts is None:
        raise InputError(f"{name!r} is not a table name. Use one like predictions or db.scores.")
    return parts[1]


def _identity(spark: SparkSession, name: str) -> str:
    table = spark.catalog.getTable(name)
    return f"{table.catalog} {table.namespace} {table.name}".lower()
