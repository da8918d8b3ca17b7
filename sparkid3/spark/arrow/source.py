"""Reading a table's files inside our own tasks, which skips the JVM's costly rows.

Nothing proves that an arbitrary DataFrame is a plain scan, so a source belongs to the very
object that `read_table` returned. Anything derived from it takes the general route.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from sparkid3.core.errors import InputError

_ATTRIBUTE = "_sparkid3_source"


class SourceMismatch(InputError):
    """Raised in a task for a file that Spark might read differently. Spark then reads it.

    It reaches the user only if a file passed on the first reading and failed on a later one.
    """


@dataclass(frozen=True)
class ArrowSource:
    """The same rows as a DataFrame, in any order.

    `read(batches, names)` runs on executors over one partition of `pieces` and yields tables of
    bounded size that hold the named columns. Strings may be dictionary-encoded.
    """

    pieces: DataFrame
    read: Callable[[Iterator[pa.RecordBatch], Sequence[str]], Iterator[pa.Table]]
    cheap: bool = False  # reading again costs less than caching what was read
    one_task: bool = False  # so small that starting another Python worker would not pay
    # Whether `read` is sure to raise no SourceMismatch for these columns. Runs on the driver.
    holds: Callable[[Sequence[str]], bool] = field(default=lambda names: True)


def attach_source(frame: DataFrame, source: Callable[[], ArrowSource | None]) -> DataFrame:
    vars(frame)[_ATTRIBUTE] = source
    return frame


def source_of(frame: DataFrame) -> ArrowSource | None:
    source = vars(frame).get(_ATTRIBUTE)
    # A cached frame means the rows as they were, whatever has happened to the files since.
    return source() if source and not _is_cached(frame) else None


def _is_cached(frame: DataFrame) -> bool:
    with suppress(PySparkException):  # a managed Connect service has no cache to ask about
        return frame.is_cached
    return False
