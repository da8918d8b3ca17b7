"""What every section shares: a local session, a clock, and a meter for memory."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psutil
from pyspark.sql import SparkSession

Result = TypeVar("Result")
Record = dict[str, Any]

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["PATH"] = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"


def start_spark(driver_memory: str, master: str = "local[*]", ui: bool = False) -> SparkSession:
    spark = (
        SparkSession.builder.master(master)
        .config("spark.driver.memory", driver_memory)
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", ui)
        .config("spark.ui.showConsoleProgress", False)
        .config("spark.sql.shuffle.partitions", 2 * (os.cpu_count() or 1))
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    result = work()
    return result, round(time.perf_counter() - started, 3)


def median_of(runs: int, work: Callable[[], Result]) -> tuple[Result, float]:
    return sorted((timed(work) for _ in range(runs)), key=lambda run: run[1])[runs // 2]


def compared(work: str, ours: float, peer: float, **more: Any) -> Record:
    return {"work": work, "ours_s": ours, "peer_s": peer, "ratio": round(peer / ours, 1), **more}


@contextmanager
def peak_memory() -> Iterator[Record]:
    """Peak resident megabytes of this process, the JVM and the largest Python worker."""
    peaks = {"driver_python_mb": 0, "jvm_mb": 0, "worker_mb": 0}
    stop, own = threading.Event(), psutil.Process()

    def watch() -> None:
        while not stop.wait(0.2):
            for process in [own, *own.children(recursive=True)]:
                with suppress(psutil.Error):
                    role = "jvm_mb" if process.name() == "java" else "worker_mb"
                    role = "driver_python_mb" if process == own else role
                    peaks[role] = max(peaks[role], process.memory_info().rss >> 20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        stop.set()
        watcher.join()
