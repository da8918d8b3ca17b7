"""What every section shares: a local session, a clock, and a meter for memory."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil
from pyspark.sql import SparkSession

Record = dict[str, Any]

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["PATH"] = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"


def start_spark(
    driver_memory: str, master: str = "local[*]", settings: Record | None = None
) -> SparkSession:
    spark = (
        SparkSession.builder.master(master)
        .config("spark.driver.memory", driver_memory)
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", False)
        .config("spark.ui.showConsoleProgress", False)
        .config("spark.sql.shuffle.partitions", 2 * (os.cpu_count() or 1))
        .config(map=settings or {})
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    result = work()
    return result, round(time.perf_counter() - started, 3)


def median_of[Result](runs: int, work: Callable[[], Result]) -> tuple[Result, float]:
    return sorted((timed(work) for _ in range(runs)), key=lambda run: run[1])[runs // 2]


def compared(work: str, ours: float, peer: float, **more: Any) -> Record:
    return {"work": work, "ours_s": ours, "peer_s": peer, "ratio": round(peer / ours, 1), **more}


@contextmanager
def peak_memory(spark: SparkSession) -> Iterator[Record]:
    """Peak megabytes: resident in this process, the JVM and the largest worker; and cached."""
    peaks = dict.fromkeys(["driver_python_mb", "jvm_mb", "worker_mb", "cache_mb", "spilled_mb"], 0)
    stop, own = threading.Event(), psutil.Process()

    def note(name: str, size: int) -> None:
        peaks[name] = max(peaks[name], size >> 20)

    def watch() -> None:
        while not stop.wait(0.25):
            for process in [own, *own.children(recursive=True)]:
                with suppress(psutil.Error):
                    role = "jvm_mb" if process.name() == "java" else "worker_mb"
                    note("driver_python_mb" if process == own else role, process.memory_info().rss)
            cached = spark.sparkContext._jsc.sc().getRDDStorageInfo()
            note("cache_mb", sum(rdd.memSize() + rdd.diskSize() for rdd in cached))
            note("spilled_mb", sum(rdd.diskSize() for rdd in cached))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        stop.set()
        watcher.join()
