"""A text table as a DataFrame, which converts its cells each time that it is read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkid3.core.data.schema import ALL_MISSING_KEY, LETTER_CASE_KEY, READING_KEY
from sparkid3.io.options import ReadOptions
from sparkid3.io.read.notes import Note
from sparkid3.io.read.remembered import reading_record
from sparkid3.io.read.text.columns import TextColumn
from sparkid3.io.read.text.first_pass import first_pass
from sparkid3.io.read.text.scan import Scan
from sparkid3.io.read.text.splits import MemoryText, TextFiles, Workload
from sparkid3.spark.arrow.source import ArrowSource, attach_source
from sparkid3.spark.tasks import Batches, map_in_arrow

_SPARK_TYPES = {
    "string": T.StringType(),
    "boolean": T.BooleanType(),
    "integer": T.LongType(),
    "double": T.DoubleType(),
    "date": T.DateType(),
    "timestamp": T.TimestampType(),
    "timestamp_ntz": T.TimestampNTZType(),
}
_ROWS_PER_BATCH = 20_000


def open_text(
    path: str, files: TextFiles, partitions: list[str], options: ReadOptions
) -> tuple[DataFrame, list[Note], dict[str, str]]:
    """The frame, the notes, and the names of the columns that hold untouched text."""
    first = first_pass(files, partitions, options)
    settled, notes = first.scan.settle(first.findings, path)
    columns = {column.source: column for column in settled}
    originals = _spare_names(list(columns)) if options.keep_text else {}
    columns |= {spare: TextColumn(name, untouched=True) for name, spare in originals.items()}
    workload, is_small = files.workload(first.whole_files), isinstance(files, MemoryText)
    return _frame(first.scan, workload, columns, is_small), first.notes + notes, originals


def _frame(scan: Scan, work: Workload, columns: dict[str, TextColumn], small: bool) -> DataFrame:
    splits = work.splits

    def read(batches: Batches, names: Sequence[str]) -> Iterator[pa.Table]:
        return scan.convert(splits(batches), columns, names)

    def read_for_spark(batches: Batches) -> Batches:
        for table in read(batches, list(columns)):
            for batch in table.to_batches(_ROWS_PER_BATCH):
                plain = [a.dictionary_decode() if hasattr(a, "dictionary") else a for a in batch]
                yield pa.record_batch(plain, batch.schema.names)

    schema = T.StructType([_field(name, column, scan) for name, column in columns.items()])
    frame = map_in_arrow(work.frame, read_for_spark, schema)
    return attach_source(frame, lambda: ArrowSource(work.frame, read, cheap=small, one_task=small))


def _field(name: str, column: TextColumn, scan: Scan) -> T.StructField:
    metadata: dict[str, Any] = {}
    if column.kind == "string" and not column.untouched:
        metadata[LETTER_CASE_KEY] = scan.options.letter_case
    if column.all_missing:
        metadata[ALL_MISSING_KEY] = True
    if name in scan.examined and (record := reading_record(scan, column)):
        metadata[READING_KEY] = record
    return T.StructField(name, _SPARK_TYPES[column.kind], metadata=metadata)


def _spare_names(names: list[str]) -> dict[str, str]:
    prefix = "_text_"
    while any(name.lower().startswith(prefix) for name in names):
        prefix = "_" + prefix
    return {name: f"{prefix}{position}" for position, name in enumerate(names)}
