"""The files that a path stands for. Spark lists them, so that its rules hold for every format."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from sparkid3.core.errors import InputError
from sparkid3.io.filesystems import files_at, has_gateway, is_hidden, literal, local_path, unescaped

LINE = "sparkid3_line"


@dataclass(frozen=True)
class Listing:
    pattern: str  # the path as Spark's readers take it
    files: list[str]  # the sorted, unescaped URIs of the files that Spark scans
    partitions: list[str]  # the columns that come from `name=value` directories
    strays: int = 0  # files beside those directories, which Spark passes over

    @property
    def is_local(self) -> bool:
        return all(file.startswith("file:") for file in self.files)


def spark_pattern(spark: SparkSession, path: str) -> str:
    """`path` for Spark's readers. It is a glob only if nothing has that very name."""
    if not has_gateway(spark):
        return literal(path) if os.path.exists(path) else path
    files = files_at(spark, path)
    return literal(files.spark_path(path)) if files.exists(path) else files.spark_path(path)


def list_files(spark: SparkSession, pattern: str) -> Listing:
    named = unescaped(pattern)
    if has_gateway(spark) and named.startswith("file:") and os.path.isfile(local_path(named)):
        return Listing(pattern, [named], [])  # nothing is left for Spark to decide
    lines = text_lines(spark, pattern)
    partitions = lines.columns[1:]
    # Spark names more files than it scans: Parquet's summaries, and strays among partitions.
    listed = [name for name in map(file_name, lines.inputFiles()) if not _is_summary(name)]
    scanned = [name for name in listed if partition_values(name).keys() >= set(partitions)]
    return Listing(pattern, sorted(scanned), partitions, len(listed) - len(scanned))


def text_lines(spark: SparkSession, pattern: str) -> DataFrame:
    """Each line without its line feed, and then the partition columns."""
    reader = spark.read.schema(f"{LINE} string").option("lineSep", "\n")
    return reader.options(**base_path(pattern)).text(pattern)


def base_path(pattern: str) -> dict[str, str]:
    """The option that keeps a column for the partition directories that a glob chooses among."""
    fixed = re.match(r"((?:\\.|[^\\*?[{])*)/(?:\\.|[^\\*?[{/])*[*?[{]", pattern)
    return {"basePath": unescaped(fixed[1])} if fixed and fixed[1] else {}


def file_name(uri: str) -> str:
    """A URI of Spark's in the form that its readers take, and that people read."""
    return re.sub(r"^file:/+", "file:/", unquote(uri))


def partition_values(file: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in file.split("/")[:-1]]
    return {
        unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
        for name, equals, value in pairs
        if name and equals
    }


def no_data(path: str) -> InputError:
    return InputError(f"{path} is empty. Check the export that made it.")


def _is_summary(file: str) -> bool:
    return is_hidden(file.rpartition("/")[2])
