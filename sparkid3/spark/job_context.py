"""The Spark side of one fit or search: its cached frames, its jobs and its progress."""

from __future__ import annotations

import logging
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from types import TracebackType
from typing import Self

from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from tqdm import tqdm

from sparkid3.core.display import printable
from sparkid3.spark.connect import is_connect
from sparkid3.spark.executor_versions import blame_older_libraries
from sparkid3.spark.tasks import parallelism

_log = logging.getLogger("sparkid3")
_QUIET_SECONDS = 1.5  # work shorter than this reports nothing


class _ProgressBar(tqdm):
    """tqdm without its monitor thread and its lock between processes, which would outlive us."""

    monitor_interval = 0
    _lock = threading.RLock()


class JobContext:
    """On leaving, however that happens, nothing stays cached or running and no setting differs."""

    def __init__(self, spark: SparkSession, title: str) -> None:
        self.spark, self.title = spark, title
        self.seconds: dict[str, float] = {}
        self._cached: list[DataFrame] = []
        self._tag = f"sparkid3-{uuid.uuid4().hex}"
        self._context = None if is_connect(spark) else spark.sparkContext
        self._started = time.monotonic()

    @cached_property
    def tasks(self) -> int:
        return parallelism(self.spark)

    def __enter__(self) -> Self:
        self._bar = _ProgressBar(
            total=1,
            bar_format="{percentage:3.0f}%|{bar:20}| {elapsed} {desc}",
            delay=_QUIET_SECONDS,
            mininterval=0,
            miniters=0,
            leave=False,
            disable=not (sys.stderr.isatty() or "ipykernel" in sys.modules),
        )
        if self._context:
            self._description = self._context.getLocalProperty("spark.job.description")
            self._tags = self._context.getLocalProperty("spark.job.tags")
            self._context.addJobTag(self._tag)
        else:
            self.spark.addTag(self._tag)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._bar.close()
        # Spark may have died of the error, and failing to tidy up must not hide that.
        with suppress(Exception) if error else nullcontext():
            self._tidy_up(cancel=error is not None)
        blame_older_libraries(self.spark, error)

    def _tidy_up(self, cancel: bool) -> None:
        if self._context:
            if cancel:
                self._context.cancelJobsWithTag(self._tag)
            self._context.setLocalProperty("spark.job.tags", self._tags)  # type: ignore[arg-type]
            self._context.setLocalProperty("spark.job.description", self._description)  # type: ignore[arg-type]
        else:
            if cancel:
                self.spark.interruptTag(self._tag)
            self.spark.removeTag(self._tag)
        while self._cached:
            self.release(self._cached[-1])

    def cache(self, frame: DataFrame) -> DataFrame:
        """`frame` must have a plan of its own, which `emit` sees to."""
        # A managed Connect service may refuse, and then each pass computes the frame again.
        with nullcontext() if self._context else suppress(PySparkException):
            self._cached.append(frame.persist(StorageLevel.MEMORY_AND_DISK_DESER))
        return frame

    def release(self, frame: DataFrame) -> None:
        if any(cached is frame for cached in self._cached):
            self._cached = [cached for cached in self._cached if cached is not frame]
            frame.unpersist(blocking=True)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.monotonic() - started, 3)

    def report(self, text: str, done: float = 0.0) -> None:
        """Name the next jobs in Spark's UI, and show a bar or, with nobody watching, log a line."""
        text = printable(f"{self.title}: {text}")
        if self._context:
            self._context.setJobDescription(f"sparkid3 {text}")
        if not self._bar.disable:
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(min(done, 1) - self._bar.n)
        elif time.monotonic() - self._started >= _QUIET_SECONDS:
            _log.info(text)
