"""Running our functions on executors and getting their results back, on classic and Connect."""

import pickle
import sys
import zipimport
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

Batches = Iterator[pa.RecordBatch]
Message = tuple[int, Any]  # a key, and plain Python, numpy or Arrow data

# Executors get our functions by value, so they need not have the package. Such functions import
# at the top of their module, and never send back instances of our classes.
cloudpickle.register_pickle_by_value(sys.modules["sparkid3"])


def is_connect(spark: SparkSession) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def parallelism(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    if not is_connect(spark):
        return spark.sparkContext.defaultParallelism
    # A range is spread over the default parallelism, which Connect does not otherwise reveal.
    return spark.range(1 << 20).agg(F.max(F.spark_partition_id())).collect()[0][0] + 1


def fetch(frame: DataFrame) -> pa.Table:
    """A result of bounded size, as Arrow."""
    if hasattr(DataFrame, "toArrow"):
        return frame.toArrow()
    rows = frame.collect()  # Spark 3.5
    return pa.table({name: [row[i] for row in rows] for i, name in enumerate(frame.columns)})


def emit(frame: DataFrame, task: Callable[[Batches], Iterable[Message]]) -> DataFrame:
    """Run `task` on each partition. Each message is one row, since the JVM charges per cell."""

    def run(batches: Batches) -> Batches:
        for key, content in task(batches):
            body = pa.array([pickle.dumps(content, protocol=5)], pa.binary())
            yield pa.record_batch([pa.array([key], pa.int64()), body], ["key", "body"])
        forget_zip_importers()

    return frame.mapInArrow(run, "key long, body binary")


def messages(batches: Iterable[pa.RecordBatch]) -> Iterator[Message]:
    """Read back what `emit` wrote."""
    for batch in batches:
        for key, body in zip(batch["key"], batch["body"], strict=True):
            yield key.as_py(), pickle.loads(body.as_buffer())


def collect(emitted: DataFrame) -> list[Message]:
    return list(messages(fetch(emitted).to_batches()))


def forget_zip_importers() -> None:
    """Spare this worker's next task a tenth of a second or more.

    PySpark starts each task with `importlib.invalidate_caches()`, which makes every cached zip
    importer read its whole archive's index again. Python recreates them when it needs them.
    """
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimport.zipimporter):
            del sys.path_importer_cache[path]
