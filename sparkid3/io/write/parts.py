"""Having Spark write a frame's rows into a new folder, one file for each task."""

from __future__ import annotations

import uuid

from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkid3.core.errors import InputError

SEPARATORS = {"csv": ",", "tsv": "\t"}
# Spark's own formats stop at milliseconds.
_TIME_FORMATS = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


def write_parts(frame: DataFrame, path: str, format: str, header: bool, zipped: bool) -> list[int]:
    """Returns the numbers of the tasks that had rows, each of which must have left a part."""
    tasks, task = Observation(), f"task_{uuid.uuid4().hex}"
    numbered = frame.withColumn(task, F.spark_partition_id())
    observed = numbered.observe(tasks, F.collect_set(task).alias("numbers")).drop(task)
    writer = observed.write.format("csv" if format in SEPARATORS else format)
    if format not in ("parquet", "orc"):
        writer = writer.options(compression="gzip" if zipped else "none", **_TIME_FORMATS)
    if format == "json":
        writer = writer.option("ignoreNullFields", False)
    if format in SEPARATORS:
        _check_flat(frame)
        writer = writer.options(
            sep=SEPARATORS[format],
            header=header,
            escape='"',
            ignoreLeadingWhiteSpace=False,
            ignoreTrailingWhiteSpace=False,
        )
    writer.save(path)
    return list(tasks.get["numbers"])


def _check_flat(frame: DataFrame) -> None:
    for column in frame.schema:
        if not isinstance(column.dataType, T.AtomicType):
            raise InputError(
                f"Column {column.name!r} is {column.dataType.simpleString()}, which CSV cannot "
                "hold. Write Parquet or JSON Lines instead."
            )
