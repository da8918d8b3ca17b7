"""What every section shares: a local session, a clock, and a meter for memory."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from pyspark.sql import SparkSession

Record = dict[str, Any]

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
SUBMIT = [BIN / "spark-submit", "--master", "local[*]", "--conf", "spark.ui.enabled=false"]

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"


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


def run_process(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def in_turns(rounds: int, *works: Callable[[], object]) -> list[float]:
    """The median seconds of each. Taking turns spreads the machine's slow spells over them all."""
    seconds = [[timed(work)[1] for work in works] for _ in range(rounds)]
    return [round(median(own), 3) for own in zip(*seconds, strict=True)]


def around[Peer](
    peer: Callable[[], Peer], *ours: Callable[[], object]
) -> tuple[Peer, float, list[float]]:
    """Run a slow peer once, and each of ours twice before it and twice after, for a median."""
    before = [[timed(work)[1] for work in ours] for _ in range(2)]
    result, peer_seconds = timed(peer)
    after = [[timed(work)[1] for work in ours] for _ in range(2)]
    return (
        result,
        peer_seconds,
        [round(median(own), 3) for own in zip(*before, *after, strict=True)],
    )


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
