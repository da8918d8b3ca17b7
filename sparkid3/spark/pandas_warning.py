"""PySpark warns of pandas 3 in every Arrow call, though ours pass it no pandas object."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_FILTERS_LOCK = threading.RLock()


def ignore_pandas_warning() -> None:
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """For one short call. Filters belong to the whole process, so threads take turns."""
    with _FILTERS_LOCK, warnings.catch_warnings():
        ignore_pandas_warning()
        yield
