"""The direct route for Parquet: pyarrow reads local files inside our tasks."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from sparkid3.core.errors import InputError
from sparkid3.spark.arrow.blocks import block_rows
from sparkid3.spark.arrow.source import ArrowSource, SourceMismatch
from sparkid3.spark.column_types import arrow_type, kind_of
from sparkid3.spark.connect import setting
from sparkid3.spark.tasks import Batches, Message, collect, emit, parallelism

_FILES_PER_TASK = 4  # with fewer, tasks share out row groups instead of files
_READING = {
    "pre_buffer": False,  # with the next, this reads page by page and not whole files
    "buffer_size": 1 << 16,
    "coerce_int96_timestamp_unit": "us",
    "page_checksum_verification": True,
}
_REBASING = {
    "spark.sql.parquet.datetimeRebaseModeInRead": "legacy",
    "spark.sql.parquet.int96RebaseModeInRead": "legacy",
    "spark.sql.parquet.int96TimestampConversion": "true",
}


def parquet_source(frame: DataFrame, paths: list[str]) -> ArrowSource | None:
    """For a frame that is Spark's reading of these local files, and nothing more."""
    spark = frame.sparkSession
    if any(str(setting(spark, key)).lower() == value for key, value in _REBASING.items()):
        return None
    types = {f.name: arrow_type(f.dataType) for f in frame.schema if kind_of(f.dataType)}
    tasks = parallelism(spark)
    local, pieces = _LocalFiles(_Reader(types), paths, tasks), spark.range(0, tasks, 1, tasks)
    return ArrowSource(pieces, local.read, cheap=True, holds=partial(_holds, pieces, local))


def _holds(pieces: DataFrame, local: _LocalFiles, names: Sequence[str]) -> bool:
    def check(batches: Batches) -> Iterator[Message]:
        yield 0, len(list(local.read(batches, names, footers_only=True)))

    with suppress(SourceMismatch):
        return bool(collect(emit(pieces, check)))
    return False


@dataclass(frozen=True)
class _Reader:
    types: dict[str, pa.DataType]  # as Spark sees the columns

    def read(
        self, path: str, names: Sequence[str], row_groups: list[int] | None
    ) -> Iterator[pa.Table]:
        try:
            footer = pq.read_metadata(path)
            strings = {name for name in names if self.types[name] == pa.string()}
            coded = list(strings - _delta_encoded(footer, row_groups) if strings else ())
            with pq.ParquetFile(path, metadata=footer, read_dictionary=coded, **_READING) as file:
                schema, rebased = file.schema_arrow, _is_rebased(footer.metadata or {})
                for name in names:
                    _check_agreement(schema.field(name).type, self.types[name], rebased)
                if row_groups == []:
                    return
                rows = block_rows(len(names))
                for batch in file.iter_batches(rows, row_groups, names, use_threads=False):
                    yield pa.table(batch).select(names)
        except (KeyError, OSError, pa.ArrowException) as error:
            if "CRC checksum" in str(error):
                raise InputError(
                    f"{path} is damaged: it fails a checksum. Copy it again."
                ) from None
            # A column that a file lacks, or encryption: Spark knows best.
            raise _mismatch(error) from error


@dataclass(frozen=True)
class _LocalFiles:
    """Spark needs `file:` paths on every executor, so tasks can open them and read just a part."""

    reader: _Reader
    paths: list[str]
    tasks: int

    def read(
        self, batches: Batches, names: Sequence[str], footers_only: bool = False
    ) -> Iterator[pa.Table]:
        for batch in batches:
            for task in batch["id"].to_pylist():
                for path, row_groups in self._share(task):
                    yield from self.reader.read(path, names, [] if footers_only else row_groups)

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


def _delta_encoded(footer: pq.FileMetaData, row_groups: list[int] | None) -> set[str]:
    """The columns that pyarrow can read only as plain strings, and not as a dictionary."""
    groups = map(
        footer.row_group, range(footer.num_row_groups) if row_groups is None else row_groups
    )
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}


def _is_rebased(footer: dict[bytes, bytes]) -> bool:
    """Spark shifts the early dates of files that were written under the Julian calendar."""
    written_by = footer.get(b"org.apache.spark.version", b"3.1")
    return written_by < b"3.1" or any(key.startswith(b"org.apache.spark.legacy") for key in footer)


def _check_agreement(found: pa.DataType, expected: pa.DataType, rebased: bool) -> None:
    found = found.value_type if pa.types.is_dictionary(found) else found
    if pa.types.is_timestamp(found) and pa.types.is_timestamp(expected):
        agrees = found.unit != "ns"
    else:
        agrees = found == expected or (found, expected) == (pa.large_string(), pa.string())
    if not agrees or (rebased and pa.types.is_temporal(found)):
        raise _mismatch(f"it holds {found} where Spark reads {expected}")


def _mismatch(cause: object) -> SourceMismatch:
    return SourceMismatch(
        f"A file changed while it was in use ({cause}). Run again once it is whole."
    )
