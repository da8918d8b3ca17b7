"""Scoring every column at every node of a batch, all at once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkid3.core.arrays import ranges, rank_keys
from sparkid3.core.stats.entropy import TOLERANCE, impurity, snap_to_zero, xlogx, xlogx_up_to
from sparkid3.core.stats.significance import expected_information
from sparkid3.core.tree.histogram import Histogram

_CELLS_AT_ONCE = 1 << 17
_EXACT_BELOW = 4  # expected rows in a cell, above which the series is within 0.01 nats


@dataclass(frozen=True, eq=False)
class Segments:
    """Runs of a table's entries. Each run holds the values of one column at one node."""

    counts: np.ndarray  # (classes, entries)
    codes: np.ndarray  # by entry
    lengths: np.ndarray  # by run
    nodes: np.ndarray  # by run, within the batch

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def take(self, runs: np.ndarray) -> Segments:
        if len(runs) == len(self.lengths):
            return self
        entries = ranges(self.starts[runs], self.lengths[runs])
        counts = self.counts.take(entries, axis=1)
        return Segments(counts, self.codes.take(entries), self.lengths[runs], self.nodes[runs])


def segments_of(table: Histogram, n_nodes: int, widths: np.ndarray) -> Segments:
    """A run for each node and column, node by node."""
    firsts = np.append(0, np.cumsum(np.tile(widths, n_nodes)))
    lengths = np.diff(np.searchsorted(table.slots, firsts))
    codes = table.slots - np.repeat(firsts[:-1].astype(table.slots.dtype), lengths)
    return Segments(table.counts, codes, lengths, np.repeat(np.arange(n_nodes), len(widths)))


@dataclass(frozen=True, eq=False)
class Scores:
    """By run, or reshaped to (nodes, columns). Information is in nats, and 0 if not `valid`."""

    valid: np.ndarray  # the column can split the node
    information: np.ndarray
    expected: np.ndarray  # under shuffled labels
    penalty: np.ndarray  # ln(cuts tried)
    split_information: np.ndarray
    last_left: np.ndarray  # at a threshold: the last entry of the run that goes left
    missing_right: np.ndarray  # at a threshold: missing values go right all the same


class Criterion:
    """`totals` is (classes, nodes) as counted; `scale` turns counts into rows, if they differ."""

    def __init__(
        self, totals: np.ndarray, scale: np.ndarray | None, min_rows: int, with_chance: bool
    ) -> None:
        self.totals, self.scale = totals, scale
        self.min_rows, self.with_chance = min_rows, with_chance
        self.class_rows = totals if scale is None else totals * scale
        self.rows = self.class_rows.sum(axis=0)
        self.impurity = impurity(self.class_rows, axis=0)

    def score(self, segments: Segments, ordered: np.ndarray) -> Scores:
        """`ordered` says which columns split at thresholds. The result is (nodes, columns)."""
        n_runs = len(segments.lengths)
        kinds = (bool, float, float, float, float, int, bool)
        scores = Scores(*(np.zeros(n_runs, kind) for kind in kinds))
        at_threshold = np.tile(ordered, len(self.rows))
        for method, chosen in ((self._categories, ~at_threshold), (self._cuts, at_threshold)):
            runs = np.flatnonzero(chosen if chosen.all() else chosen & (segments.lengths > 1))
            if len(runs):
                for name, values in method(segments.take(runs)).items():
                    getattr(scores, name)[runs] = values
        information = snap_to_zero(scores.information, self.rows[segments.nodes])
        scores.information[:] = np.where(scores.valid, information, 0)
        return Scores(*(array.reshape(len(self.rows), -1) for array in vars(scores).values()))

    def as_rows(self, counts: np.ndarray, klass: int, segments: Segments) -> np.ndarray:
        if self.scale is None:
            return counts
        return counts * np.repeat(self.scale[klass, segments.nodes], segments.lengths)

    def rows_of(self, segments: Segments) -> np.ndarray:
        """(classes, entries), in rows."""
        counts = segments.counts.astype(np.int64)
        return np.stack([self.as_rows(row, klass, segments) for klass, row in enumerate(counts)])

    def information(self, branches: Segments) -> np.ndarray:
        """What each run gains, if each of its entries is a branch."""
        run = np.repeat(np.arange(len(branches.lengths)), branches.lengths)
        left_over = np.bincount(run, impurity(self.rows_of(branches), axis=0))
        return snap_to_zero(self.impurity[branches.nodes] - left_over, self.rows[branches.nodes])

    def _xlogx(self, rows: np.ndarray) -> np.ndarray:
        return xlogx_up_to(rows, self.rows.max())

    def _categories(self, segments: Segments) -> dict[str, np.ndarray]:
        if self.min_rows > 1:
            segments = pooled(segments, self.branch_of_entry(segments))
        sizes: Any = 0
        order: Any = 0
        for klass, counts in enumerate(segments.counts):
            rows = self.as_rows(counts.astype(np.int64), klass, segments)
            sizes, order = sizes + rows, order + self._xlogx(rows)
        starts, nodes = segments.starts, segments.nodes
        spread = np.add.reduceat(self._xlogx(sizes), starts)
        result = {
            "valid": segments.lengths > 1,
            "information": self.impurity[nodes] - spread + np.add.reduceat(order, starts),
            "split_information": xlogx(self.rows)[nodes] - spread,
        }
        if self.with_chance:
            by_entry = self._expected(np.repeat(nodes, segments.lengths), sizes)
            result["expected"] = np.add.reduceat(by_entry, starts)
        return result

    def branch_of_entry(self, segments: Segments) -> np.ndarray:
        """The entry whose branch each entry joins, so that every branch has `min_rows`.

        A run's rare values share one branch, or join its smallest if they are still too few.
        """
        sizes = self.rows_of(segments).sum(axis=0)
        rare, starts = sizes < self.min_rows, segments.starts
        enough = np.add.reduceat(np.where(rare, sizes, 0), starts) >= self.min_rows
        preference = np.where(
            rare, np.where(np.repeat(enough, segments.lengths), 0, -np.inf), -sizes
        )
        host = _first_best_of_runs(preference, starts, segments.lengths, 0)
        return np.where(rare, np.repeat(host, segments.lengths), np.arange(len(sizes)))

    def _cuts(self, segments: Segments) -> dict[str, np.ndarray]:
        starts, lengths, nodes = segments.starts, segments.lengths, segments.nodes
        has_missing = segments.codes[starts] == 0
        best, order, left = self._best_cut(segments, drop_first=False)
        missing_right = np.zeros(len(starts), bool)
        # Missing values come first in a run, so they have gone left so far. Try them on the right.
        runs = np.flatnonzero(has_missing & (lengths > 2))
        if len(runs):
            other = self._best_cut(segments.take(runs), drop_first=True)
            better = other[1] > order[runs] + TOLERANCE * self.rows[nodes[runs]]
            missing_right[runs[better]] = True
            for current, rival in zip((best, order, left), other, strict=True):
                current[runs[better]] = rival[better]
        rows = self.rows[nodes]
        right = np.maximum(rows - left, 0)
        result = {
            "valid": order > -np.inf,
            "information": self.impurity[nodes] + order,
            "split_information": xlogx(rows) - xlogx(left) - xlogx(right),
            "last_left": best,
            "missing_right": missing_right,
        }
        if self.with_chance:
            result["penalty"] = np.log(np.maximum(lengths - 1, 1))
            sides = self._expected(np.tile(nodes, 2), np.concatenate([left, right]))
            result["expected"] = sides.reshape(2, -1).sum(axis=0)
        return result

    def _best_cut(
        self, segments: Segments, drop_first: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By run: the last entry on the left, minus the impurity left over, and the left rows."""
        starts, lengths, nodes = segments.starts, segments.lengths, segments.nodes
        order = np.zeros(len(segments.codes))
        left_rows: Any = 0
        for klass, counts in enumerate(segments.counts):
            totals = self.totals[klass, nodes]
            left = counts.astype(np.int64)
            ends = totals
            if drop_first:
                ends = totals - left[starts]
                left[starts] = 0
            left[starts[1:]] -= ends[:-1]  # restarts the running sum at each run
            np.cumsum(left, out=left)
            right = np.repeat(totals, lengths)
            right -= left
            left = self.as_rows(left, klass, segments)
            order += self._xlogx(left)
            order += self._xlogx(self.as_rows(right, klass, segments))
            left_rows = left_rows + left
        right_rows = np.repeat(self.rows[nodes], lengths) - left_rows
        order -= self._xlogx(left_rows)
        order -= self._xlogx(right_rows)
        order[starts + lengths - 1] = -np.inf
        if drop_first:
            order[starts] = -np.inf
        if self.min_rows > 1:
            order[np.minimum(left_rows, right_rows) < self.min_rows] = -np.inf
        best = _first_best_of_runs(order, starts, lengths, TOLERANCE * self.rows[nodes])
        return best - starts, order[best], left_rows[best]

    def _expected(self, nodes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Each branch's expected information. Branches of one size at one node share the work."""
        sizes = np.rint(sizes).astype(np.int64) if sizes.dtype.kind == "f" else sizes
        room = np.ceil(self.rows).astype(np.int64) + 2
        firsts = np.cumsum(room) - room
        distinct, which = rank_keys(firsts[nodes] + sizes, int(room.sum()))
        node = np.searchsorted(firsts, distinct, "right") - 1
        total = np.zeros(len(distinct))
        step = max(1, _CELLS_AT_ONCE // len(self.class_rows))
        for start in range(0, len(distinct), step):
            at = node[start : start + step]
            size = distinct[start : start + step] - firsts[at]
            terms = expected_information(size, self.class_rows[:, at], self.rows[at], _EXACT_BELOW)
            total[start : start + step] = terms.sum(axis=0)
        return total.take(which)


def pooled(segments: Segments, host: np.ndarray) -> Segments:
    """With each entry added into its `host`, an entry of the same run."""
    hosts, which = rank_keys(host, len(host))
    counts = np.stack([np.bincount(which, row) for row in segments.counts]).astype(np.int64)
    lengths = np.diff(np.searchsorted(hosts, segments.starts), append=len(hosts))
    return Segments(counts, segments.codes[hosts], lengths, segments.nodes)


def _first_best_of_runs(
    scores: np.ndarray, starts: np.ndarray, lengths: np.ndarray, tolerance: np.ndarray | float
) -> np.ndarray:
    floor = np.maximum.reduceat(scores, starts) - tolerance
    good = np.flatnonzero(scores >= np.repeat(floor, lengths))
    return good[np.searchsorted(good, starts)]
