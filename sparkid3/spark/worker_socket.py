"""Two ways to keep a Python worker from hanging on its socket.

The JVM keeps sending input while a worker writes its output. If that overflows the worker's
receive buffer, Linux can leave both sides waiting until the worker reads again.
"""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

import pyarrow as pa

HELD_BYTES = 64 << 20  # of a task's output wait in memory, and more than that on disk
STALL_SECONDS = 2.0
STEP_BYTES = 16 << 20  # half of the largest receive buffer that Linux gives by default
AHEAD_BYTES = 128 << 20


def held_back(outgoing: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """The same keys and bodies, but only once the task has read all of its input."""
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
    with SpooledTemporaryFile(HELD_BYTES, dir=folder) as held:
        sizes = [(key, held.write(body)) for key, body in outgoing]
        held.seek(0)
        for key, size in sizes:
            yield key, held.read(size)


def read_ahead_on_stall(incoming: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The same tables, for a task that must write as it goes. A thread reads on if it stalls."""
    ahead: deque[pa.Table] = deque()
    reading, finished = threading.Lock(), threading.Event()
    last_taken = time.monotonic()

    def watch() -> None:
        while not finished.wait(STALL_SECONDS):
            with reading:
                if time.monotonic() - last_taken < STALL_SECONDS:
                    continue
                room = min(STEP_BYTES, AHEAD_BYTES - sum(table.nbytes for table in ahead))
                while room > 0 and (table := next(incoming, None)) is not None:
                    ahead.append(table)
                    room -= table.nbytes

    threading.Thread(target=watch, daemon=True).start()
    try:
        while True:
            with reading:
                table = ahead.popleft() if ahead else next(incoming, None)
                last_taken = time.monotonic()
            if table is None:
                return
            yield table
    finally:
        finished.set()
