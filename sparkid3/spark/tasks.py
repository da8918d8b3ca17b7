"""Running our functions on executors and getting their results back, on classic and Connect."""

from __future__ import annotations

import pickle
import struct
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkid3.core.errors import InputError
from sparkid3.spark.arrow.source import SourceMismatch
from sparkid3.spark.connect import is_connect, setting
from sparkid3.spark.pandas_warning import without_pandas_warning
from sparkid3.spark.worker_socket import held_back

type Batches = Iterator[pa.RecordBatch]
type Message = tuple[int, Any]  # a key, and plain Python, numpy or Arrow data
type Task = Callable[[Batches], Iterable[Message]]

_FAULT = -1  # the key of a message that carries an error to the driver
_FAN_IN = 64

# Executors get our functions by value, so they need not have the package. Such functions import
# at the top of their module, and never send back instances of our classes. Their modules keep
# annotations as text, because cloudpickle would evaluate deferred ones and send what they name.
cloudpickle.register_pickle_by_value(sys.modules["sparkid3"])


def parallelism(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    if setting(spark, "spark.dynamicAllocation.enabled") == "true":
        # Executors come only when tasks wait for them, so today's count says nothing.
        partitions = setting(spark, "spark.sql.shuffle.partitions") or ""
        return int(partitions) if partitions.isdigit() else 200
    if not is_connect(spark):
        return spark.sparkContext.defaultParallelism
    # A range is spread over the default parallelism, which Connect does not otherwise reveal.
    numbered = spark.range(1 << 20).select(F.spark_partition_id().alias("partition"))
    return numbered.agg(F.max("partition")).collect()[0][0] + 1


def map_in_arrow(
    frame: DataFrame, function: Callable[[Batches], Batches], schema: StructType | str
) -> DataFrame:
    with without_pandas_warning():
        return frame.mapInArrow(function, schema)


def local_frame(spark: SparkSession, rows: list[dict[str, Any]], schema: str) -> DataFrame:
    """A few rows as a DataFrame. Through Arrow, showing it later starts no Python job."""
    with without_pandas_warning():
        return spark.createDataFrame(pa.Table.from_pylist(rows) if rows else [], schema)


def emit(frame: DataFrame, task: Task) -> DataFrame:
    """Run `task` on each partition. Each message is one row, since the JVM charges per cell.

    A fault in the input travels on as a message, and is raised again where that is read. The user
    then sees one clear error, not four failed attempts and a stack trace.
    """
    # Spark keys its cache by plan. This keeps two equal fits from releasing each other's blocks.
    token = uuid.uuid4().hex

    def row(key: int, body: bytes) -> pa.RecordBatch:
        buffers = [None, pa.py_buffer(struct.pack("=2i", 0, len(body))), pa.py_buffer(body)]
        columns = [pa.array([key], pa.int64()), pa.Array.from_buffers(pa.binary(), 1, buffers)]
        return pa.record_batch(columns, ["key", "body"])

    def run(batches: Batches) -> Batches:
        try:
            bodies = ((key, pickle.dumps(content)) for key, content in task(batches))
            yield from (row(key, body) for key, body in held_back(bodies))
        except InputError as fault:
            yield row(_FAULT, _fault_body(fault))

    run.__doc__ = token
    return map_in_arrow(frame, run, "key long, body binary")


def _fault_body(fault: InputError) -> bytes:
    return pickle.dumps((isinstance(fault, SourceMismatch), str(fault)))


def _opened(key: int, body: pa.Scalar) -> Any:
    content = pickle.loads(body.as_buffer())
    if key == _FAULT:
        is_mismatch, text = content
        raise SourceMismatch(text) if is_mismatch else InputError(text)
    return content


def messages(batches: Iterable[pa.RecordBatch]) -> Iterator[Message]:
    """Read back what `emit` wrote."""
    for batch in batches:
        for key, body in zip(batch["key"].to_pylist(), batch["body"], strict=True):
            yield key, _opened(key, body)


def group_by_key(
    emitted: DataFrame,
    combine: Callable[[int, list[Any]], Any],
    tasks: int,
    by_sender: bool = False,
) -> DataFrame:
    """One message for each key: `combine` of that key's messages, run on the executors."""

    def reduce(batches: Batches) -> Iterator[Message]:
        for batch in batches:
            for key, bodies in zip(batch["key"].to_pylist(), batch["bodies"], strict=True):
                yield key, combine(key, [_opened(key, body) for body in bodies.values])

    keys = ["key", "senders"] if by_sender else ["key"]
    if by_sender:
        emitted = emitted.withColumn("senders", F.expr(f"spark_partition_id() div {_FAN_IN}"))
    groups = emitted.repartition(tasks, *keys).groupBy(*keys)
    return emit(groups.agg(F.collect_list("body").alias("bodies")), reduce)


def add_by_key(
    emitted: DataFrame,
    add: Callable[[int, list[Any]], Any],
    tasks: int,
    finish: Callable[[int, Any], Any] = lambda key, total: total,
) -> DataFrame:
    """Add the tasks' partial counts. Many senders take two rounds, so no group grows large."""
    if tasks > _FAN_IN:
        emitted = group_by_key(emitted, add, tasks, by_sender=True)
    return group_by_key(emitted, lambda key, parts: finish(key, add(key, parts)), tasks)


def sum_by_cell(
    frame: DataFrame, task: Callable[[Batches], tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """Add up the (cell, count) pairs that `task` finds in each partition, with `groupBy().sum()`.

    The cells come back in ascending order. A fault in the input travels as in `emit`.
    """

    def run(batches: Batches) -> Batches:
        try:
            cells, counts = task(batches)
            fault = pa.nulls(len(cells), pa.binary())
        except InputError as error:
            cells = counts = np.array([_FAULT])
            fault = pa.array([_fault_body(error)])
        columns = [pa.array(cells, pa.int64()), pa.array(counts, pa.int64()), fault]
        yield pa.record_batch(columns, ["cell", "count", "fault"])

    pairs = map_in_arrow(frame, run, "cell long, count long, fault binary")
    totals = pairs.groupBy("cell", "fault").sum("count").toArrow()
    for fault in totals["fault"].drop_null():
        _opened(_FAULT, fault)
    cells, counts = totals["cell"].to_numpy(), totals["sum(count)"].to_numpy()
    order = np.argsort(cells)
    return cells[order], counts[order]


def sum_arrays(
    frame: DataFrame, task: Callable[[Batches], np.ndarray], shape: tuple[int, ...]
) -> np.ndarray:
    """The sum of the arrays of counts that `task` makes of each partition."""

    def nonzero(batches: Batches) -> tuple[np.ndarray, np.ndarray]:
        counts = np.ravel(task(batches))
        return np.flatnonzero(counts), counts[counts != 0]

    cells, counts = sum_by_cell(frame, nonzero)
    totals = np.zeros(shape, np.int64)
    totals.flat[cells] = counts
    return totals


def collect(emitted: DataFrame) -> list[Message]:
    return list(messages(emitted.toArrow().to_batches()))
