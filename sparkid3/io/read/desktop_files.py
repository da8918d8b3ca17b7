"""Workbooks and ARFF files. The driver rewrites one as CSV, which is then typed like any text."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sparkid3.core.errors import InputError
from sparkid3.io.filesystems import has_gateway, literal, local_path
from sparkid3.io.options import ReadOptions
from sparkid3.io.read.listing import Listing
from sparkid3.io.read.notes import Note
from sparkid3.io.read.text.rows import decoded
from sparkid3.io.read.text.splits import MemoryText

LARGEST_BYTES = 64 << 20  # the driver holds the whole file


def as_text(
    spark: SparkSession, path: str, listing: Listing, options: ReadOptions
) -> tuple[MemoryText, ReadOptions, list[Note]]:
    """The table as CSV, the options that read it, and notes on what was assumed."""
    if len(listing.files) > 1:
        raise InputError(f"{path} holds {len(listing.files)} {options.format} files. Name one.")
    content = _fetched(spark, listing)
    notes: list[Note] = []
    if options.format == "arff":
        rows, categories = _arff_rows(path, content, options.encoding)
        options = replace(options, header=True, text_cols=[*options.text_cols, *categories])
        options = replace(options, letter_case="keep")
    else:
        rows, notes = _workbook_rows(path, content)
    decimal = options.decimal or "."
    options = replace(
        options, separator=",", encoding="utf-8", quote='"', escape='"', decimal=decimal
    )
    return MemoryText(spark, {path: _csv(rows, decimal)}), options, notes


def _fetched(spark: SparkSession, listing: Listing) -> bytes:
    (file,) = listing.files
    if listing.is_local and has_gateway(spark):
        with Path(local_path(file)).open("rb") as stream:
            content = stream.read(LARGEST_BYTES + 1)
    else:
        whole = spark.read.format("binaryFile").load(literal(file))
        found = whole.select(F.substring("content", 1, LARGEST_BYTES + 1)).collect()
        content = bytes(found[0][0]) if found else b""
    if len(content) > LARGEST_BYTES:
        raise InputError(f"{file} is larger than 64 MB. Save the table as CSV or Parquet.")
    return content


def _workbook_rows(path: str, content: bytes) -> tuple[list[list], list[Note]]:
    calamine = _library("python_calamine", "python-calamine", "a workbook")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [s.name for s in book.sheets_metadata if s.visible == type(s.visible).Visible]
        sheets = (
            (name, book.get_sheet_by_name(name, load_merged_cells=False).to_python())
            for name in shown
        )
        name, rows = next(((name, rows) for name, rows in sheets if rows), ("", []))
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} cannot be opened as a workbook ({error}). Save it again."
        ) from None
    others = f", and not the {len(shown) - 1} other(s)" if len(shown) > 1 else ""
    return rows, [Note(f"Read the sheet {name!r}{others}.")]


def _arff_rows(path: str, content: bytes, encoding: str | None) -> tuple[list[list], list[str]]:
    """The names and the rows, and the columns that are declared to hold text."""
    arff = _library("arff", "liac-arff", "an ARFF file")
    text = b"".join(decoded([content], encoding or "utf-8", path)).decode()
    try:
        table = arff.loads(text)
    except arff.ArffException as error:
        raise InputError(f"{path} cannot be read as ARFF: {error} Mend that line.") from None
    kinds = dict(table["attributes"])
    categories = [
        name for name, kind in kinds.items() if kind not in ("NUMERIC", "REAL", "INTEGER")
    ]
    return [list(kinds), *table["data"]], categories


def _library(module: str, package: str, what: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"Reading {what} needs {package}. Run: pip install {package}") from None


def _csv(rows: Iterable[Sequence[object]], decimal: str) -> bytes:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return repr(value).removesuffix(".0").replace(".", decimal)
        return value

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()
