"""Grouping and summing by integer key, shared by every kind of count."""

from __future__ import annotations

import numpy as np


def sum_by_key(
    keys: np.ndarray, weights: np.ndarray | None, span: int
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, ascending, and their int64 totals. Keys lie below `span`.

    Weights are positive integers, and sums stay below 2**53, so adding them as floats is exact.
    """
    if span <= 2 * len(keys) + 4096:
        totals = np.bincount(keys, weights)
        present = np.flatnonzero(totals > 0)
        return present, totals[present].astype(np.int64, copy=False)
    if span < 2**31:
        keys = keys.astype(np.int32, copy=False)  # sorts twice as fast
    if weights is None:
        keys = np.sort(keys)
        starts = run_starts(keys)
        return keys[starts].astype(np.int64), np.diff(starts, append=len(keys))
    order = np.argsort(keys)
    keys = keys[order]
    starts = run_starts(keys)
    return keys[starts].astype(np.int64), np.add.reduceat(weights[order], starts, dtype=np.int64)


def rank_keys(keys: np.ndarray, span: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, ascending, and each key's position among them."""
    if span > 32 * len(keys) + 4096:
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(span, bool)
    seen[keys] = True
    distinct = np.flatnonzero(seen)
    position = np.empty(span, np.int32)
    position[distinct] = np.arange(len(distinct), dtype=np.int32)
    return distinct, position.take(keys)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal elements begins."""
    is_start = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def narrowest(counts: np.ndarray) -> np.ndarray:
    """Non-negative integers in the smallest type that holds them, for sending."""
    largest = int(counts.max(initial=0))
    return counts.astype(np.min_scalar_type(largest) if largest < 2**32 else np.int64, copy=False)


def budgeted_starts(costs: np.ndarray, budget: float) -> list[int]:
    """Cut items into runs that cost at most `budget`, or hold one item. Ends with `len(costs)`."""
    ends = np.cumsum(costs)
    starts = [0]
    while (start := starts[-1]) < len(costs):
        limit = ends[start] - costs[start] + budget
        starts.append(max(start + 1, int(np.searchsorted(ends, limit, "right"))))
    return starts
