"""Sharing the driver's work among threads, which pays because numpy releases the interpreter."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice

THREADS = min(4, os.process_cpu_count() or 1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for all stages, since more threads than cores only wait for each other.

    A forked process has none of its parent's threads, so it gets a pool of its own.
    """
    return ThreadPoolExecutor(THREADS, "sparkid3")


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """An ordered `map` that reads only a little ahead.

    `items` may come from another call. `work` must not make one, or it could wait for itself.
    """
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    running: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            running.append(_pool(os.getpid()).submit(work, item))
            if len(running) > 2 * THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
