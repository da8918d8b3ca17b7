"""The files that a path stands for, and how tasks get at them."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkid3.core.errors import InputError
from sparkid3.io.filesystems import is_hidden, literal, local_path
from sparkid3.io.pieces import BLOCK_BYTES, GZIP_MAGIC, HEAD_BYTES, Piece, is_splittable
from sparkid3.spark.tasks import Batches, parallelism

# A table this small is surveyed on the driver, and its bytes travel with the tasks.
SMALL_BYTES = 8 << 20
_TASK_BYTES = 128 << 20


@dataclass(frozen=True)
class Workload:
    """A frame with one partition for each task, and how a task finds its pieces in it."""

    frame: DataFrame
    pieces: Callable[[Batches], Iterator[Piece]]


class LocalText:
    """Files that the driver and the tasks open by themselves."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark, self.root = spark, os.path.abspath(local_path(path))
        stats = [(name, os.stat(name)) for name in local_files(path)]
        self._files = [Piece(n, s.st_size, modified=s.st_mtime_ns) for n, s in stats if s.st_size]
        if not self._files:
            raise no_data(path)
        self._size = sum(file.size for file in self._files)
        self.first = self._files[0]
        self.small: list[Piece] = []
        if self._size <= SMALL_BYTES:
            self.small = [replace(f, content=Path(f.path).read_bytes()) for f in self._files]

    def work(self, encoding: str, split: bool) -> Workload:
        pieces = self._files
        if split and is_splittable(encoding):
            pieces = [piece for file in self._files for piece in byte_ranges(file)]
        cores = parallelism(self._spark)
        waves = -(-self._size // (_TASK_BYTES * cores))
        return listed_work(self._spark, pieces, min(len(pieces), waves * cores))


class HadoopText:
    """Files that Spark fetches whole, with its own credentials."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self.root = path
        self._files = files = binary_files(spark, path)
        several = len(files.inputFiles()) > 1
        if several:
            name = files.where("length > 0").agg(F.min("path")).collect()[0][0]
            files = binary_files(spark, literal(name)) if name else files
        head = F.substring("content", 1, SMALL_BYTES)
        found = files.select("path", "length", head).collect()
        if not found:
            raise no_data(path)
        name, size, content = found[0]
        self.first = Piece(name, size, content=bytes(content))
        self.small = [self.first] if not several and size <= SMALL_BYTES else []

    def work(self, encoding: str, split: bool) -> Workload:
        return Workload(self._files.select("path", "content"), _fetched_pieces)


def listed_work(spark: SparkSession, pieces: list[Piece], tasks: int) -> Workload:
    def pieces_of(batches: Batches) -> Iterator[Piece]:
        for batch in batches:
            for task in batch["id"].to_pylist():
                yield from pieces[task * len(pieces) // tasks : (task + 1) * len(pieces) // tasks]

    return Workload(spark.range(0, tasks, 1, tasks), pieces_of)


def byte_ranges(file: Piece, size: int = BLOCK_BYTES) -> list[Piece]:
    if file.size <= size:
        return [file]
    with open(file.path, "rb") as stream:
        head = stream.read(HEAD_BYTES)
    if head.startswith(GZIP_MAGIC) or b"\n" not in head:
        return [file]
    return [
        replace(file, start=start, end=start + size if start + 2 * size <= file.size else None)
        for start in range(0, file.size - size + 1, size)
    ]


def local_files(path: str) -> Iterator[str]:
    """The data files under a file, directory or glob, in sorted order."""
    path = os.path.abspath(local_path(path))
    if os.path.exists(path):
        roots = [path]
    else:
        found = {name for pattern in _alternatives(path) for name in glob.glob(pattern)}
        roots = sorted(name for name in found if not is_hidden(os.path.basename(name)))
    for root in roots:
        if not os.path.isdir(root):
            yield root
        for directory, folders, names in os.walk(root, followlinks=True):
            folders[:] = sorted(name for name in folders if not is_hidden(name))
            yield from (f"{directory}/{name}" for name in sorted(names) if not is_hidden(name))


def binary_files(spark: SparkSession, path: str) -> DataFrame:
    return spark.read.format("binaryFile").option("recursiveFileLookup", True).load(path)


def no_data(path: str) -> InputError:
    return InputError(f"{path} is empty. Check the export that made it.")


def _alternatives(pattern: str) -> list[str]:
    """Hadoop's globs have `{a,b}`, which Python's lack."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [p for choice in braces[1].split(",") for p in _alternatives(before + choice + after)]


def _fetched_pieces(batches: Batches) -> Iterator[Piece]:
    for batch in batches:
        for path, content in zip(batch["path"], batch["content"], strict=True):
            data = content.as_py()
            yield Piece(path.as_py(), len(data), content=data)
