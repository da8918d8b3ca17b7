"""A histogram cut into runs, so that numpy can work on every node and column at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparkid3.core.arrays import ranges, rank_keys
from sparkid3.core.tree.histogram import Histogram


@dataclass(frozen=True, eq=False)
class Segments:
    """Runs of a histogram's entries. Each run holds values of one column at one node."""

    counts: np.ndarray  # (classes, entries), integers
    codes: np.ndarray  # by entry
    lengths: np.ndarray  # by run
    nodes: np.ndarray  # by run: the node's position in its batch

    @classmethod
    def of(cls, histogram: Histogram, n_nodes: int, widths: np.ndarray) -> Segments:
        """A run for each node and column, node by node."""
        firsts = np.append(0, np.cumsum(np.tile(widths, n_nodes)))
        lengths = np.diff(np.searchsorted(histogram.slots, firsts))
        codes = histogram.slots - np.repeat(firsts[:-1].astype(histogram.slots.dtype), lengths)
        return cls(histogram.counts, codes, lengths, np.repeat(np.arange(n_nodes), len(widths)))

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def totals(self) -> np.ndarray:
        """(classes, runs)."""
        return self.sums(self.counts)

    def sums(self, by_entry: np.ndarray) -> np.ndarray:
        """The total of each run, along the last axis."""
        dtype = np.float64 if by_entry.dtype.kind == "f" else np.int64
        return np.add.reduceat(by_entry, self.starts, axis=-1, dtype=dtype)

    def spread(self, by_run: np.ndarray) -> np.ndarray:
        """Each run's value repeated for its entries, along the last axis."""
        return np.repeat(by_run, self.lengths, axis=-1)

    def take(self, runs: np.ndarray) -> Segments:
        """Only these runs, which ascend."""
        if len(runs) == len(self.lengths):
            return self
        entries = ranges(self.starts[runs], self.lengths[runs])
        return self.regrouped(entries, self.lengths[runs], self.nodes[runs])

    def regrouped(self, entries: np.ndarray, lengths: np.ndarray, nodes: np.ndarray) -> Segments:
        """These entries, as new runs."""
        return Segments(self.counts.take(entries, axis=1), self.codes.take(entries), lengths, nodes)

    def pooled(self, branch: np.ndarray) -> Segments:
        """With one entry for each branch. A branch is named by any position within its run."""
        names, which = rank_keys(branch, len(branch))
        counts = np.stack([np.bincount(which, row) for row in self.counts]).astype(np.int64)
        lengths = np.diff(np.searchsorted(names, self.starts), append=len(names))
        return Segments(counts, self.codes[names], lengths, self.nodes)

    def first_best(self, scores: np.ndarray, tolerance: np.ndarray | float = 0) -> np.ndarray:
        """The first entry of each run whose score is within `tolerance` of the run's highest."""
        floor = np.maximum.reduceat(scores, self.starts) - tolerance
        good = np.flatnonzero(scores >= self.spread(floor))
        return good[np.searchsorted(good, self.starts)]
