"""A text table's bytes, in splits that tasks can parse on their own.

Spark cuts and unpacks the files, with the cluster's credentials. Plain files on a local disk are
the same bytes to us as to Spark, so tasks open those directly, which spares the JVM every line.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkid3.core.errors import InputError, changed_input
from sparkid3.io.filesystems import has_gateway, literal, local_path
from sparkid3.io.options import COMPRESSED
from sparkid3.io.read.listing import LINE, Listing, file_name, no_data, text_lines
from sparkid3.spark.tasks import Batches, parallelism

BLOCK_BYTES = 16 << 20
# A local table this small is profiled on the driver, and its bytes travel with the tasks.
SMALL_BYTES = 8 << 20
_HEAD_LINES, _HEAD_BYTES = 200, 1 << 20
_TASK_BYTES = 128 << 20


@dataclass(frozen=True)
class Split:
    """Consecutive lines of one file, as chunks of bytes."""

    path: str
    chunks: Iterable[bytes]
    starts_file: bool = True
    ends_file: bool = True


@dataclass(frozen=True)
class Workload:
    """A frame with one partition for each task, and how a task finds its splits in it."""

    frame: DataFrame
    splits: Callable[[Batches], Iterator[Split]]


class MemoryText:
    def __init__(self, spark: SparkSession, contents: dict[str, bytes]) -> None:
        self._spark = spark
        self.splits = [Split(name, [content]) for name, content in contents.items()]
        self.first, self.head = next((name, _head(data)) for name, data in contents.items())

    def workload(self, whole_files: bool) -> Workload:
        splits = self.splits
        return Workload(self._spark.range(0, 1, 1, 1), lambda batches: iter(splits))


@dataclass(frozen=True)
class FileRange:
    """The lines of a local file that begin at or after byte `start`, and before byte `end`."""

    path: str
    size: int
    modified: int
    start: int = 0
    end: int | None = None  # None for the range that ends the file

    @classmethod
    def of(cls, path: str) -> FileRange:
        with _opened(path) as stream:
            status = os.fstat(stream.fileno())
        return cls(path, status.st_size, status.st_mtime_ns)

    def cut(self, size: int) -> list[FileRange]:
        starts = list(range(0, self.size - size + 1, size)) or [0]
        return [replace(self, start=start, end=end) for start, end in pairwise([*starts, None])]  # type: ignore[arg-type]

    def split(self) -> Split:
        return Split(self.path, self._chunks(), not self.start, self.end is None)

    def _chunks(self) -> Iterator[bytes]:
        with _opened(self.path) as stream:
            if self.modified != os.fstat(stream.fileno()).st_mtime_ns:
                raise changed_input()
            if self.start:
                stream.seek(self.start - 1)
                stream.readline()
            if self.end is None:
                yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
            elif (start := stream.tell()) < self.end:
                size = stream.seek(self.end - 1) + len(stream.readline()) - start
                stream.seek(start)
                yield stream.read(size)


class LocalText:
    def __init__(self, spark: SparkSession, files: list[FileRange]) -> None:
        self._spark, self._files, self.first = spark, files, files[0].path
        with _opened(self.first) as stream:
            self.head = _head(stream.read(_HEAD_BYTES))

    def workload(self, whole_files: bool) -> Workload:
        ranges = self._files
        if not whole_files:
            ranges = [part for file in self._files for part in file.cut(BLOCK_BYTES)]
        cores = parallelism(self._spark)
        waves = -(-sum(file.size for file in self._files) // (_TASK_BYTES * cores))
        tasks = min(len(ranges), waves * cores)

        def splits(batches: Batches) -> Iterator[Split]:
            for batch in batches:
                for task in batch["id"].to_pylist():
                    own = ranges[task * len(ranges) // tasks : (task + 1) * len(ranges) // tasks]
                    yield from map(FileRange.split, own)

        return Workload(self._spark.range(0, tasks, 1, tasks), splits)


class SparkText:
    def __init__(self, spark: SparkSession, path: str, listing: Listing) -> None:
        self._lines = _located_lines(spark, listing.pattern)
        for file in listing.files:
            top = _located_lines(spark, literal(file)).where("start = 0")
            if found := top.select(F.substring("line", 1, _HEAD_BYTES)).take(_HEAD_LINES):
                self.first, self.head = file, _head(b"".join(line + b"\n" for (line,) in found))
                return
        raise no_data(path)

    def workload(self, whole_files: bool) -> Workload:
        lines = self._lines
        if whole_files:
            numbered = lines.withColumn("number", F.monotonically_increasing_id())
            in_order = numbered.repartition("path").sortWithinPartitions("path", "start", "number")
            lines = in_order.selectExpr("line", "path", "0L as start", "true as last")
        return Workload(lines, _joined_lines)


TextFiles = MemoryText | LocalText | SparkText


def text_files(spark: SparkSession, path: str, listing: Listing) -> TextFiles:
    if not (has_gateway(spark) and listing.is_local) or any(map(COMPRESSED.search, listing.files)):
        return SparkText(spark, path, listing)
    files = [file for file in map(FileRange.of, map(local_path, listing.files)) if file.size]
    if not files:
        raise no_data(path)
    if sum(file.size for file in files) > SMALL_BYTES:
        return LocalText(spark, files)
    return MemoryText(spark, {file.path: b"".join(file.split().chunks) for file in files})


def _head(content: bytes) -> bytes:
    return b"".join(content[:_HEAD_BYTES].splitlines(keepends=True)[:_HEAD_LINES])


def _located_lines(spark: SparkSession, pattern: str) -> DataFrame:
    """Each line, with its file, the start of its split, and whether that split is the last."""
    return text_lines(spark, pattern).selectExpr(
        f"cast({LINE} as binary) as line",
        "_metadata.file_path as path",
        "_metadata.file_block_start as start",
        "_metadata.file_block_start + _metadata.file_block_length >= _metadata.file_size as last",
    )


def _joined_lines(batches: Batches) -> Iterator[Split]:
    for (path, start, last), runs in groupby(_runs_of_lines(batches), itemgetter(0)):
        yield Split(file_name(path), _in_blocks(map(itemgetter(1), runs)), not start, last)


def _runs_of_lines(batches: Batches) -> Iterator[tuple[tuple[str, int, bool], bytes]]:
    """The text of each run of a batch's lines that come from one split."""
    for batch in filter(len, batches):
        lines, paths, starts, lasts = batch.columns
        changes = pc.or_(pc.not_equal(paths[1:], paths[:-1]), pc.not_equal(starts[1:], starts[:-1]))
        edges = np.flatnonzero(changes.to_numpy(zero_copy_only=False)) + 1
        for begin, end in pairwise([0, *edges.tolist(), len(batch)]):
            run = pa.ListArray.from_arrays([begin, end], lines.cast(pa.binary()))
            key = paths[begin].as_py(), starts[begin].as_py(), lasts[begin].as_py()
            yield key, pc.binary_join(run, b"\n")[0].as_py() + b"\n"


def _in_blocks(texts: Iterable[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    for text in texts:
        held.append(text)
        if sum(map(len, held)) >= BLOCK_BYTES:
            yield b"".join(held)
            held = []
    yield b"".join(held)


@contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    try:
        with open(path, "rb") as stream:
            yield stream
    except OSError as error:
        raise InputError(
            f"Cannot read {path} ({error.strerror}). It must be readable at that path on every "
            "worker."
        ) from None
