"""Opening a table by its path or its catalog name."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from sparkid3.core.data.schema import LetterCase
from sparkid3.core.errors import InputError
from sparkid3.io import catalog
from sparkid3.io.filesystems import AnyPath, LocalFiles, files_at, has_gateway, literal, path_text
from sparkid3.io.listing import HadoopText, LocalText, binary_files, local_files, no_data
from sparkid3.io.options import ReadOptions, format_of
from sparkid3.io.text import open_text
from sparkid3.spark.arrow.parquet import parquet_source
from sparkid3.spark.arrow.source import attach_source


@dataclass(frozen=True)
class Table:
    frame: DataFrame
    notes: list[str] = field(default_factory=list)  # what was assumed, as sentences
    originals: dict[str, str] = field(default_factory=dict)  # column -> its untouched text


def read_table(
    spark: SparkSession,
    path: AnyPath,
    *,
    format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] | None = None,
    letter_case: LetterCase = "auto",
    decimal: str | None = None,
    date_order: str | None = None,
    text_cols: Sequence[str] = (),
    only_cols: Sequence[str] | None = None,
    skip_cols: Sequence[str] = (),
) -> DataFrame:
    """Read CSV, TSV, Parquet, ORC or JSON Lines (a file, directory or glob) or a catalog table.

    Typed sources are taken as they are. Text is typed from all its rows, and what was assumed
    goes to the `sparkid3` logger. `ReadOptions` describes the options.
    """
    options = ReadOptions(
        format=format,
        separator=separator,
        encoding=encoding,
        missing=missing,
        letter_case=letter_case,
        decimal=decimal,
        date_order=date_order,
        text_cols=text_cols,
        only_cols=only_cols,
        skip_cols=skip_cols,
    )
    table = open_table(spark, path, options)
    for note in table.notes:
        logging.getLogger("sparkid3").info(note)
    return table.frame


def open_table(spark: SparkSession, path: AnyPath, options: ReadOptions | None = None) -> Table:
    path, options = path_text(path), options or ReadOptions()
    try:
        if options.format == "table":
            return Table(catalog.read(spark, path))
        return _open_files(spark, path, options)
    except FileNotFoundError:
        pass
    except (PySparkException, Py4JJavaError) as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise _explained(error, path) from None
    if options.format is None and catalog.has_table(spark, path):
        return Table(catalog.read(spark, path))
    raise InputError(f"There is no file, directory or table {path}. Check the path.")


def _open_files(spark: SparkSession, path: str, options: ReadOptions) -> Table:
    files = files_at(spark, path) if has_gateway(spark) else None
    present = (files or LocalFiles()).exists(path)
    pattern = files.spark_path(path) if files else path
    pattern = literal(pattern) if present else pattern
    local = isinstance(files, LocalFiles)
    first = next(local_files(path), None) if local else None
    if local and first is None:
        raise no_data(path) if present else FileNotFoundError(path)
    format = options.format or format_of(path)
    if format is None:
        first = first or min(binary_files(spark, pattern).inputFiles(), default="")
        format = format_of(first) or "csv"
    if format in ("csv", "tsv"):
        text = LocalText(spark, path) if local else HadoopText(spark, pattern)
        return Table(*open_text(spark, path, text, replace(options, format=format)))
    if format in ("json", "jsonl"):
        frame = spark.read.json(pattern, mode="FAILFAST")
    else:
        frame = spark.read.format(format).load(pattern)
    if not frame.columns:  # this also makes Connect, which is lazy, look at the files now
        raise no_data(path)
    if format == "parquet":
        attach_source(frame, lambda: parquet_source(frame, literal))
    return Table(frame)


def _explained(error: Exception, path: str) -> Exception:
    """Spark's complaints about the files themselves as an InputError; others as they are."""
    faults = {
        "Malformed records|MALFORMED_RECORD|INVALID_JSON": (
            "is not JSON Lines. Each line must be one complete JSON object"
        ),
        "CANNOT_READ_FILE_FOOTER|not a Parquet file|Could not read footer|Malformed ORC": (
            "is damaged, or is not in the format that its name suggests. Copy it again, or pass "
            "--format (format=)"
        ),
        "exceeds the max length allowed": (
            "has a text file too large for Spark to fetch at once (2 GB). Split it, or convert "
            "it to Parquet"
        ),
        "UNABLE_TO_INFER_SCHEMA": "holds no data files. Check the path",
        "No FileSystem for scheme|FileSystem not found": (
            "is on a filesystem that this Spark has no connector for. Add it with --packages"
        ),
        "(?i)Conflicting.(directory|partition)": (
            "has directories that are not partitions of one table. Name one table's directory"
        ),
    }
    for sign, fault in faults.items():
        if re.search(sign, str(error)):
            return InputError(f"{path} {fault}.")
    return error
