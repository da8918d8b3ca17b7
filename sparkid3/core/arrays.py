"""Grouping and summing by integer key, and lists of arrays that differ in length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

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
        keys = keys.astype(np.int32, copy=False)  # narrow keys sort twice as fast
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
    """Non-negative integers in the smallest type that holds them, so they are cheap to send."""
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


@dataclass(frozen=True, eq=False)
class Ragged:
    """A list of arrays, end to end: item `i` is `data[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    data: np.ndarray

    @classmethod
    def of(cls, lengths: np.ndarray, data: np.ndarray) -> Ragged:
        return cls(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), data)

    @classmethod
    def join(cls, parts: Sequence[Ragged]) -> Ragged:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of(lengths, np.concatenate([part.data for part in parts]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def __getitem__(self, item: int) -> np.ndarray:
        return self.data[self.starts[item] : self.starts[item + 1]]

    def take(self, items: np.ndarray) -> Ragged:
        lengths = self.lengths[items]
        return Ragged.of(lengths, self.data[ranges(self.starts[items], lengths)])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, end to end."""
    ends = np.cumsum(lengths)
    return np.arange(lengths.sum()) + np.repeat(starts - (ends - lengths), lengths)
