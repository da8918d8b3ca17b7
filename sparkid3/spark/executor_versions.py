"""Explaining a task's failure by libraries that are older on the executors than on the driver."""

from __future__ import annotations

import re
from contextlib import suppress
from importlib.metadata import version

import pyarrow as pa
from pyspark.errors import PythonException
from pyspark.sql import SparkSession

from sparkid3.core.errors import InputError
from sparkid3.spark.tasks import Batches, map_in_arrow

_LIBRARIES = ("numpy", "pandas", "pyarrow")


def blame_older_libraries(spark: SparkSession, error: BaseException | None) -> None:
    """Raise a clearer error in place of `error`, if a task raised it on such an executor."""
    if not isinstance(error, PythonException) or "InputError: " in str(error):
        return
    theirs: list[str] = []
    with suppress(Exception):  # then the first error says more
        found = map_in_arrow(spark.range(0, 1, 1, 1), _executor_versions, "version string")
        theirs = [row[0] for row in found.collect()]
    older = [
        f"{name} {other} where the driver has {own}"
        for name, other, own in zip(_LIBRARIES, theirs, _driver_versions(), strict=False)
        if _release(other) < _release(own)
    ]
    if older:
        raise InputError(
            f"A task failed, and the executors have {' and '.join(older)}. Install the driver's "
            "versions on them, or ship its environment with --archives."
        ) from error


def _driver_versions() -> list[str]:
    return [version(name) for name in _LIBRARIES]


def _executor_versions(batches: Batches) -> Batches:
    yield pa.record_batch([pa.array([version(name) for name in _LIBRARIES])], ["version"])


def _release(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)[:2]]
