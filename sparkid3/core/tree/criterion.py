"""The information that a split gains, in nats, for many runs of a histogram at once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkid3.core.data.schema import MISSING
from sparkid3.core.stats.entropy import TOLERANCE, impurity, snap_to_zero, xlogx, xlogx_up_to
from sparkid3.core.tree.segments import Segments


@dataclass(frozen=True, eq=False)
class Cuts:
    """The best way to cut each run in two."""

    information: np.ndarray  # minus infinity if the run cannot be cut
    last_left: np.ndarray  # the position within the run of the last entry that goes left
    left_rows: np.ndarray
    missing_right: np.ndarray  # the first entry is for missing values, and goes right all the same

    def goes_right(self, segments: Segments) -> np.ndarray:
        """By entry."""
        right = np.arange(len(segments.codes)) > segments.spread(segments.starts + self.last_left)
        right[segments.starts[self.missing_right]] = True
        return right


class Criterion:
    """`totals` is (classes, nodes) as counted. `scale`, of that shape, turns counts into rows."""

    def __init__(self, totals: np.ndarray, scale: np.ndarray | None, min_rows: int) -> None:
        self.scale, self.min_rows = scale, min_rows
        self.class_rows = totals if scale is None else totals * scale
        self.rows = self.class_rows.sum(axis=0)
        self.impurity = impurity(self.class_rows, axis=0)

    def rows_of(self, segments: Segments) -> np.ndarray:
        """(classes, entries), in rows."""
        if self.scale is None:
            return segments.counts.astype(np.int64)
        return segments.counts * segments.spread(self.scale[:, segments.nodes])

    def class_rows_of(self, segments: Segments) -> np.ndarray:
        """(classes, runs), in rows."""
        totals = segments.totals
        return totals if self.scale is None else totals * self.scale[:, segments.nodes]

    def _as_rows(self, counts: np.ndarray, klass: int, segments: Segments) -> np.ndarray:
        if self.scale is None:
            return counts
        return counts * segments.spread(self.scale[klass, segments.nodes])

    def _xlogx(self, rows: np.ndarray) -> np.ndarray:
        return xlogx_up_to(rows, self.rows.max())

    def multiway(self, segments: Segments) -> tuple[np.ndarray, np.ndarray]:
        """The information and the split information of each whole run, with a branch an entry."""
        sizes: Any = 0
        purity: Any = 0
        for klass, counts in enumerate(segments.counts):
            rows = self._as_rows(counts.astype(np.int64), klass, segments)
            sizes, purity = sizes + rows, purity + self._xlogx(rows)
        spread, nodes = segments.sums(self._xlogx(sizes)), segments.nodes
        information = self.impurity[nodes] - spread + segments.sums(purity)
        return snap_to_zero(information, self.rows[nodes]), xlogx(self.rows)[nodes] - spread

    def branch_by_value(self, segments: Segments) -> np.ndarray:
        """A branch for each entry, as `Segments.pooled` names them, each with `min_rows` or more.

        A run's rare values share one branch, or join its smallest if they are still too few.
        """
        if self.min_rows == 1:
            return np.arange(len(segments.codes))
        sizes = self.rows_of(segments).sum(axis=0)
        rare = sizes < self.min_rows
        enough = segments.spread(segments.sums(np.where(rare, sizes, 0)) >= self.min_rows)
        shared = segments.first_best(np.where(rare, np.where(enough, 0, -np.inf), -sizes))
        return np.where(rare, segments.spread(shared), np.arange(len(sizes)))

    def best_cuts(self, segments: Segments, ordered: bool = True) -> Cuts:
        """Cut between neighbouring entries. In `ordered` runs, missing values try both sides."""
        cuts = self._best_cuts(segments, missing_right=False)
        has_missing = (segments.codes[segments.starts] == MISSING) & ordered
        runs = np.flatnonzero(has_missing & (segments.lengths > 2))
        if len(runs):
            other = self._best_cuts(segments.take(runs), missing_right=True)
            margin = TOLERANCE * self.rows[segments.nodes[runs]]
            better = other.information > cuts.information[runs] + margin
            for name, values in vars(cuts).items():
                values[runs[better]] = getattr(other, name)[better]
        return cuts

    def _best_cuts(self, segments: Segments, missing_right: bool) -> Cuts:
        starts, totals = segments.starts, segments.totals
        purity = np.zeros(len(segments.codes))
        left_rows: Any = 0
        for klass, counts in enumerate(segments.counts):
            left, ends = counts.astype(np.int64), totals[klass]
            if missing_right:
                ends = ends - left[starts]
                left[starts] = 0
            left[starts[1:]] -= ends[:-1]  # restarts the running sum at each run
            np.cumsum(left, out=left)
            right = segments.spread(totals[klass])
            right -= left
            left = self._as_rows(left, klass, segments)
            purity += self._xlogx(left)
            purity += self._xlogx(self._as_rows(right, klass, segments))
            left_rows = left_rows + left
        class_rows = self.class_rows_of(segments)
        rows = class_rows.sum(axis=0)
        right_rows = segments.spread(rows) - left_rows
        purity -= self._xlogx(left_rows)
        purity -= self._xlogx(right_rows)
        purity[starts + segments.lengths - 1] = -np.inf
        if missing_right:
            purity[starts] = -np.inf
        if self.min_rows > 1:
            purity[np.minimum(left_rows, right_rows) < self.min_rows] = -np.inf
        best = segments.first_best(purity, TOLERANCE * rows)
        information = impurity(class_rows, axis=0) + purity[best]
        information = np.where(purity[best] > -np.inf, snap_to_zero(information, rows), -np.inf)
        return Cuts(information, best - starts, left_rows[best], np.full(len(rows), missing_right))
