"""Results go to standard output; progress, notes and errors to standard error."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sparkid3.cli.session import is_submitted, submitted_gateway

log = logging.getLogger("sparkid3")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if is_submitted():
            # spark-submit merges Python's two streams, but keeps the JVM's apart.
            submitted_gateway().jvm.System.err.println(text)
        else:
            print(text, file=sys.stderr)


@contextmanager
def notes_shown() -> Iterator[None]:
    handler, level = _Notes(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def json_text(content: Any) -> str:
    return json.dumps(content, indent=1, default=str)


def print_result(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
