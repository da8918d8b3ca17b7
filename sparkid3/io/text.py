"""A text table as a DataFrame: one job surveys every row, and the frame converts them on demand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from sparkid3.core.data.schema import ALL_MISSING_KEY, LETTER_CASE_KEY
from sparkid3.io.columns import TextColumn
from sparkid3.io.dialect import detect_layout
from sparkid3.io.listing import HadoopText, LocalText, Workload, listed_work
from sparkid3.io.options import ReadOptions
from sparkid3.io.rows import partition_values
from sparkid3.io.scan import SPLIT_INSIDE_CELL, Scan
from sparkid3.spark.arrow.source import ArrowSource, attach_source
from sparkid3.spark.tasks import Batches, collect, emit, map_in_arrow, messages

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
    spark: SparkSession, path: str, files: LocalText | HadoopText, options: ReadOptions
) -> tuple[DataFrame, list[str], dict[str, str]]:
    """The frame, the notes, and the names of the columns that hold untouched text."""
    layout, notes = detect_layout(files.first, options)
    # As in Spark, a `name=value` directory that the path itself spells out is not a column.
    spelled_out = partition_values(f"{files.root}/")
    partitions = [
        name
        for name, value in partition_values(files.first.path).items()
        if name not in layout.names and spelled_out.get(name) != value
    ]
    scan = Scan.of(replace(layout, partitions=tuple(partitions)), options)
    if files.small:
        work = listed_work(spark, files.small, tasks=1)
        findings = dict(scan.combine(scan.survey(files.small)))
    else:
        work = files.work(layout.encoding, split=True)
        findings = _survey(scan, work)
        # Each piece that ends between rows proves that the next begins between rows.
        if SPLIT_INSIDE_CELL in findings:
            work = files.work(layout.encoding, split=False)
            findings = _survey(scan, work)
    settled, column_notes = scan.settle(findings, path)
    columns = {column.source: column for column in settled}
    originals = _spare_names(list(columns)) if options.keep_text else {}
    columns |= {spare: TextColumn(name, untouched=True) for name, spare in originals.items()}
    return _frame(scan, work, columns, bool(files.small)), notes + column_notes, originals


def _survey(scan: Scan, work: Workload) -> dict[int, Any]:
    pieces = work.pieces
    partial = emit(work.frame, lambda batches: scan.survey(pieces(batches)))
    # Spellings are merged on executors, so that the driver never holds a column's values.
    by_column = partial.repartition("key")
    return dict(collect(emit(by_column, lambda batches: scan.combine(messages(batches)))))


def _frame(scan: Scan, work: Workload, columns: dict[str, TextColumn], small: bool) -> DataFrame:
    pieces = work.pieces

    def read(batches: Batches, names: Sequence[str]) -> Iterator[pa.Table]:
        return scan.convert(pieces(batches), {name: columns[name] for name in names})

    def read_for_spark(batches: Batches) -> Batches:
        for table in read(batches, list(columns)):
            for batch in table.to_batches(_ROWS_PER_BATCH):
                plain = [a.dictionary_decode() if hasattr(a, "dictionary") else a for a in batch]
                yield pa.record_batch(plain, batch.schema.names)

    schema = T.StructType([_field(name, c, scan.options) for name, c in columns.items()])
    frame = map_in_arrow(work.frame, read_for_spark, schema)
    return attach_source(frame, lambda: ArrowSource(work.frame, read, cheap=small, one_task=small))


def _field(name: str, column: TextColumn, options: ReadOptions) -> T.StructField:
    metadata: dict[str, Any] = {}
    if column.kind == "string" and not column.untouched:
        metadata[LETTER_CASE_KEY] = options.letter_case
    if column.all_missing:
        metadata[ALL_MISSING_KEY] = True
    return T.StructField(name, _SPARK_TYPES[column.kind], metadata=metadata)


def _spare_names(names: list[str]) -> dict[str, str]:
    prefix = "_text_"
    while any(name.lower().startswith(prefix) for name in names):
        prefix = "_" + prefix
    return {name: f"{prefix}{position}" for position, name in enumerate(names)}
