"""Opening a table by its path or its catalog name."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame, SparkSession

from sparkid3.core.data.schema import LetterCase
from sparkid3.core.errors import InputError
from sparkid3.io import catalog
from sparkid3.io.filesystems import AnyPath, path_text, unescaped
from sparkid3.io.options import LISTED_FORMATS, ReadOptions, format_of
from sparkid3.io.read import desktop_files, spark_sources
from sparkid3.io.read.listing import Listing, list_files, spark_pattern
from sparkid3.io.read.notes import Note
from sparkid3.io.read.table_formats import enclosing_table
from sparkid3.io.read.text.frame import open_text
from sparkid3.io.read.text.splits import TextFiles, text_files
from sparkid3.spark.executor_versions import blame_older_libraries


@dataclass(frozen=True)
class Table:
    frame: DataFrame
    notes: list[Note] = field(default_factory=list)
    originals: dict[str, str] = field(default_factory=dict)  # column -> its untouched text


def read_table(
    spark: SparkSession,
    path: AnyPath,
    *,
    format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    quote: str | None = None,
    escape: str | None = None,
    missing: Sequence[str] | None = None,
    letter_case: LetterCase = "auto",
    decimal: str | None = None,
    date_order: str | None = None,
    text_cols: Sequence[str] = (),
    only_cols: Sequence[str] | None = None,
    skip_cols: Sequence[str] = (),
) -> DataFrame:
    """Read a file, a directory or a glob, or else a catalog table.

    `format` is csv, tsv, xlsx, arff, parquet, orc, json, delta, table, or the name of any Spark
    source. Typed sources are taken as they are. Text is typed from all its rows, and what was
    assumed goes to the `sparkid3` logger. docs/files.md describes the options.
    """
    options = ReadOptions(
        format=format,
        separator=separator,
        encoding=encoding,
        header=header,
        quote=quote,
        escape=escape,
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
        logging.getLogger("sparkid3").info(str(note))
    return table.frame


def open_table(spark: SparkSession, path: AnyPath, options: ReadOptions | None = None) -> Table:
    path, options = path_text(path), options or ReadOptions()
    try:
        if options.format == "table":
            return Table(catalog.read(spark, path))
        if options.format not in LISTED_FORMATS:
            return Table(spark_sources.load(spark, str(options.format), path))
        return _open_files(spark, path, options)
    except spark_sources.SPARK_ERRORS as error:
        blame_older_libraries(spark, error)
        if "PATH_NOT_FOUND" not in str(error):
            raise spark_sources.explained(error, path) from None
    if options.format is None and catalog.has_table(spark, path):
        return Table(catalog.read(spark, path))
    raise InputError(f"There is no file, directory or table {path}. Check the path.")


def _open_files(spark: SparkSession, path: str, options: ReadOptions) -> Table:
    pattern = spark_pattern(spark, path)
    try:
        listing = list_files(spark, pattern)
    except spark_sources.SPARK_ERRORS as error:
        # Iceberg's folders of data and metadata look to Spark like a fault in the partitions.
        is_absent = "PATH_NOT_FOUND" in str(error)
        if is_absent or not (managed := _managed_table(spark, path, Listing(pattern, [], []))):
            raise
        return Table(managed)
    first = listing.files[0] if listing.files else ""
    format = options.format or format_of(path) or format_of(first) or "csv"
    if format in ("parquet", "orc", "avro") or not first:
        if managed := _managed_table(spark, path, listing):
            return Table(managed)
        if not first:
            raise InputError(
                f"{path} holds no data files. Spark passes over names that begin with . or _, and "
                "subdirectories that are not called name=value; a glob such as DIR/* reaches those."
            )
    notes = []
    if listing.strays:
        notes.append(Note(f"Skipped {listing.strays} file(s) outside the partition directories."))
    options = replace(options, format="json" if format == "jsonl" else format)
    files: TextFiles
    if format in ("xlsx", "arff"):
        files, options, about_sheets = desktop_files.as_text(spark, path, listing, options)
        notes += about_sheets
    elif format in ("csv", "tsv"):
        files = text_files(spark, path, listing)
    else:
        return Table(spark_sources.read_files(spark, path, str(options.format), listing), notes)
    frame, assumed, originals = open_text(path, files, listing.partitions, options)
    return Table(frame, notes + assumed, originals)


def _managed_table(spark: SparkSession, path: str, listing: Listing) -> DataFrame | None:
    """The live rows, if the files belong to a Delta, Hudi or Iceberg table."""
    named = unescaped(listing.pattern)
    start = listing.files[0].rpartition("/")[0] if listing.files else named
    if listing.files == [named] or not (found := enclosing_table(spark, start)):
        return None
    format, root = found
    if root.rpartition("/")[2] != named.rpartition("/")[2]:
        raise InputError(
            f"{path} names files of the {format} table {root}, which may hold deleted rows. Name "
            "the table itself, and choose rows with --where."
        )
    return spark_sources.load(spark, format, root)
