"""Parquet, ORC, JSON Lines and every other source that Spark itself reads and types."""

from __future__ import annotations

import re
from bisect import bisect_left
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkid3.core.errors import InputError
from sparkid3.io.filesystems import literal, local_path
from sparkid3.io.read.listing import Listing, no_data
from sparkid3.io.read.table_formats import CONNECTORS
from sparkid3.spark.arrow.parquet import parquet_source
from sparkid3.spark.arrow.source import attach_source

SPARK_ERRORS = (PySparkException, Py4JJavaError)
_OPTIONS = {
    # Without merging, Spark takes one file's columns for those of all.
    "parquet": {"mergeSchema": "true", "parquet.page.verify-checksum.enabled": "true"},
    "orc": {"mergeSchema": "true"},
    "json": {"mode": "FAILFAST"},
}
_DAMAGED = "CANNOT_READ_FILE_FOOTER|not a Parquet file|Could not read footer|Malformed ORC"
_UNMERGEABLE = "CANNOT_MERGE|Failed to merge|Failed merging"
_FAULTS = {
    "Malformed records|MALFORMED_RECORD|INVALID_JSON": (
        "is not JSON Lines. Each line must be one complete JSON object"
    ),
    _DAMAGED: (
        "is damaged, or is not in the format that its name suggests. Copy it again, or pass "
        "--format (format=)"
    ),
    "UNABLE_TO_INFER_SCHEMA": "holds no data files. Check the path",
    "No FileSystem for scheme|FileSystem not found": (
        "is on a filesystem that this Spark has no connector for. Add it with --packages"
    ),
    "(?i)Conflicting.(directory|partition)": (
        "has directories that are not partitions of one table. Name one table's directory"
    ),
    "Relative path in absolute URI": (
        "has a colon in a file's name, which Spark cannot open. Rename the file"
    ),
}
_FOOTER_BYTES = 16 << 20


def load(spark: SparkSession, format: str, *paths: str) -> DataFrame:
    reader = spark.read.format(format).options(**_OPTIONS.get(format, {}))
    try:
        frame = reader.load(paths[0] if len(paths) == 1 else list(paths))
        _ = frame.schema  # Connect looks at the files only now
    except SPARK_ERRORS as error:
        if re.search("DATA_SOURCE_NOT_(FOUND|ENABLED)", str(error)):
            raise no_connector(format, paths[0]) from None
        raise
    return frame


def read_files(spark: SparkSession, path: str, format: str, listing: Listing) -> DataFrame:
    try:
        frame = load(spark, format, listing.pattern)
    except SPARK_ERRORS as error:
        if re.search(f"{_DAMAGED}|{_UNMERGEABLE}|PARQUET_TYPE_", str(error)):
            _blame_one_file(spark, format, listing.files)
        raise
    if not frame.columns:
        raise no_data(path)
    # Partition values are Spark's to type, and they outrank a column within the files.
    if format == "parquet" and listing.is_local and not listing.partitions:
        attach_source(frame, lambda: parquet_source(frame, list(map(local_path, listing.files))))
    return frame


def no_connector(format: str, path: str) -> InputError:
    return InputError(
        f"{path} needs Spark's connector for {CONNECTORS.get(format, repr(format))}, which this "
        "session lacks. Check the format's name, or add the connector with --packages."
    )


def explained(error: Exception, path: str) -> Exception:
    """Spark's complaints about the files themselves as an InputError; others as they are."""
    for sign, fault in _FAULTS.items():
        if re.search(sign, str(error)):
            return InputError(f"{path} {fault}.")
    return error


def _blame_one_file(spark: SparkSession, format: str, files: list[str]) -> None:
    """Raise an error for the first file that Spark cannot read together with those before it."""

    def schema(chosen: list[str]) -> StructType:
        return load(spark, format, *map(literal, chosen)).schema

    def fails(last: int) -> bool:
        with suppress(*SPARK_ERRORS):
            return schema(files[: last + 1]) is None
        return True

    first = bisect_left(range(len(files)), True, key=fails)
    if first == len(files):
        return
    try:
        own = schema([files[first]])
    except SPARK_ERRORS as error:
        if "NANOS" in str(error):
            raise _nanoseconds(spark, files[first]) from None
        raise explained(error, files[first]) from None
    earlier = {column.name.lower(): column.dataType for column in schema(files[:first])}
    for column in own:
        if (other := earlier.get(column.name.lower(), column.dataType)) != column.dataType:
            raise InputError(
                f"Column {column.name!r} is {column.dataType.simpleString()} in {files[first]}, "
                f"but {other.simpleString()} in the files before it. Write them with one type."
            )


def _nanoseconds(spark: SparkSession, file: str) -> InputError:
    """Spark does not say which column it refuses, so the file's footer is read here."""
    content = spark.read.format("binaryFile").load(literal(file))
    tail = F.substring("content", -F.least("length", F.lit(_FOOTER_BYTES)).cast("int"), 1 << 30)
    footer = pq.read_schema(pa.BufferReader(content.select(tail).collect()[0][0]))
    names = [column.name for column in footer if "[ns" in str(column.type)]
    return InputError(
        f"Column {', '.join(map(repr, names))} of {file} holds times in nanoseconds, which Spark "
        "cannot read. Write it again in microseconds: in pandas, pass coerce_timestamps='us' "
        "and allow_truncated_timestamps=True to to_parquet."
    )
