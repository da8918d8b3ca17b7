"""The JSON record of one run."""

import platform
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from sparkid3.formats.envelope import RUN
from sparkid3.io.filesystems import path_text
from sparkid3.version import __version__

_LIBRARIES = ("pyspark", "pyarrow", "numpy", "pandas")


class Record:
    def __init__(self, command: str, settings: dict[str, Any]) -> None:
        self._began = time.monotonic()
        self.seconds: dict[str, float] = {}
        self.facts: dict[str, Any] = {
            "command": command,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "settings": settings,
            "input": None,
            "rows": None,
            "outputs": [],
        }

    @contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.seconds[phase] = round(time.monotonic() - began, 3)

    def content(self, outcome: str) -> dict[str, Any]:
        loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
        content = {
            "outcome": without_secrets(outcome),
            **without_secrets(self.facts),
            "seconds": {**self.seconds, "total": round(time.monotonic() - self._began, 3)},
            "versions": {"sparkid3": __version__, "python": platform.python_version(), **loaded},
        }
        return RUN.wrap(content)


def record_beside(path: str) -> str:
    """Spark passes over this name, so the directory that holds both can still be read."""
    directory, slash, name = path_text(path).rpartition("/")
    return f"{directory}{slash}_{name.replace('=', '-')}.run.json"


def without_secrets(value: Any) -> Any:
    """With the passwords and query strings of URIs blanked out."""
    if isinstance(value, dict):
        return {key: without_secrets(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item) for item in value]
    if not isinstance(value, str):
        return value
    value = re.sub(r"(://[^\s?]*\?)[\w.-]+=\S*", r"\1***", value)
    return re.sub(r"://[^\s/]*:\S*@", "://***@", value)
