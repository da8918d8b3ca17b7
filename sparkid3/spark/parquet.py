"""The direct route for Parquet: pyarrow reads the files inside our tasks."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from sparkid3.spark.blocks import block_rows
from sparkid3.spark.columns import kind_of
from sparkid3.spark.source import ArrowSource, SourceMismatch
from sparkid3.spark.tasks import Batches, parallelism

_MAX_FETCHED_BYTES = 512 << 20  # other filesystems hand over whole files
_FILES_PER_TASK = 4  # with fewer, tasks share out row groups instead of files


def parquet_source(frame: DataFrame) -> ArrowSource | None:
    """For a frame that is `spark.read.parquet(...)` and nothing more."""
    spark, uris = frame.sparkSession, sorted(frame.inputFiles())
    types = {
        field.name: _arrow_type(field.dataType) for field in frame.schema if kind_of(field.dataType)
    }
    if not uris:
        return None
    reader, tasks = _Reader(types), parallelism(spark)
    if all(uri.startswith("file:") for uri in uris):
        paths = [unquote(urlsplit(uri).path) for uri in uris]
        local = _LocalFiles(reader, paths, tasks)
        return ArrowSource(spark.range(0, tasks, 1, tasks), local.read, cheap=True)
    literal = [re.sub(r"[][{}*?\\]", r"\\\g<0>", unquote(uri)) for uri in uris]
    files = spark.read.format("binaryFile").load(literal)
    if files.agg(F.max("length")).collect()[0][0] > _MAX_FETCHED_BYTES:
        return None
    return ArrowSource(files.select("content").coalesce(tasks), reader.read_contents)


def _arrow_type(data_type: T.DataType) -> pa.DataType:
    kind = str(kind_of(data_type))
    if kind.startswith("timestamp"):
        return pa.timestamp("us")
    return pa.string() if kind == "string" else to_arrow_type(data_type)


@dataclass(frozen=True)
class _Reader:
    types: dict[str, pa.DataType]  # as Spark sees the columns

    def read_contents(self, batches: Batches, names: Sequence[str]) -> Iterator[pa.Table]:
        for batch in batches:
            for content in batch["content"]:
                yield from self.read(pa.BufferReader(content.as_buffer()), names, None)

    def read(
        self, file: str | pa.NativeFile, names: Sequence[str], row_groups: list[int] | None
    ) -> Iterator[pa.Table]:
        try:
            strings = [name for name in names if self.types[name] == pa.string()]
            with pq.ParquetFile(
                file, read_dictionary=strings, coerce_int96_timestamp_unit="us"
            ) as parquet:
                rows = block_rows(len(names))
                for batch in parquet.iter_batches(rows, row_groups, names, use_threads=False):
                    table = pa.table(batch).select(names)
                    for name, column in zip(names, table.columns, strict=True):
                        _check_agreement(column, self.types[name])
                    yield table
        except (KeyError, OSError, pa.ArrowException) as error:
            # A partition directory, a column that a file lacks, encryption: Spark knows best.
            raise _mismatch(error) from error


@dataclass(frozen=True)
class _LocalFiles:
    """Spark needs `file:` paths on every executor, so tasks can open them and read just a part."""

    reader: _Reader
    paths: list[str]
    tasks: int

    def read(self, batches: Batches, names: Sequence[str]) -> Iterator[pa.Table]:
        for batch in batches:
            for task in batch["id"].to_pylist():
                for path, row_groups in self._share(task):
                    yield from self.reader.read(path, names, row_groups)

    def _share(self, task: int) -> list[tuple[str, list[int] | None]]:
        """Every task works out the same even division, and takes its own run of it."""
        pieces: list[tuple[str, list[int] | None]] = []
        sizes = []
        try:
            for path in self.paths:
                if len(self.paths) >= _FILES_PER_TASK * self.tasks:
                    pieces.append((path, None))
                    sizes.append(os.path.getsize(path))
                    continue
                footer = pq.read_metadata(path)
                for group in range(footer.num_row_groups):
                    pieces.append((path, [group]))
                    sizes.append(footer.row_group(group).num_rows)
        except (OSError, pa.ArrowException) as error:
            raise _mismatch(error) from error
        middles = np.cumsum(sizes) - np.array(sizes) / 2
        owners = middles * self.tasks // (sum(sizes) + 1)
        return [piece for piece, owner in zip(pieces, owners, strict=True) if owner == task]


def _check_agreement(column: pa.ChunkedArray, expected: pa.DataType) -> None:
    found = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_timestamp(found) and pa.types.is_timestamp(expected):
        agrees = found.unit != "ns"
    else:
        agrees = found == expected or (found, expected) == (pa.large_string(), pa.string())
    if agrees and pa.types.is_temporal(found) and column.null_count < len(column):
        # Spark rebases early dates that were written under the Julian calendar.
        agrees = pc.min(column).value >= pa.scalar(datetime(1900, 1, 2)).cast(found).value
    if not agrees:
        raise _mismatch(f"it holds {found} where Spark reads {expected}")


def _mismatch(cause: object) -> SourceMismatch:
    return SourceMismatch(
        f"A file changed while it was in use ({cause}). Run again once it is whole."
    )
