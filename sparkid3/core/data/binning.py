"""Cutting an ordered column into bins: near-quantiles for trees, the MDL rule for selection."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from sparkid3.core.data.schema import Kind
from sparkid3.core.data.value_counts import ValueCounts
from sparkid3.core.stats.entropy import LN2, TOLERANCE, first_best, impurity

MAX_BINS = 255
_MAX_MDL_CELLS = 1 << 23


def quantile_bins(counts: ValueCounts, most: int = MAX_BINS) -> ValueCounts:
    """At most `most` bins of about equal weight. A dominant value takes just one, to itself."""
    weights = counts.weight_by_code()[1:]
    if len(weights) <= most:
        return counts
    descending = np.sort(weights)[::-1][:most]
    lighter = weights.sum() - np.cumsum(descending) + descending
    target = most
    while True:
        # The bin size at which the values heavier than a bin take one each and the rest fit.
        sizes = lighter[:target] / (target - np.arange(target))
        size = sizes[np.argmax(descending[:target] <= sizes)]
        heavy = weights > size
        light = np.where(heavy, 0, weights)
        quantile = (np.cumsum(light) - light / 2) // size
        ends = np.append((np.diff(quantile) > 0) | heavy[1:] | heavy[:-1], True)
        excess = np.count_nonzero(ends) - most
        if excess <= 0:
            return counts.binned(np.flatnonzero(ends))
        target -= (int(excess) + 1) // 2


def mdl_bins(counts: ValueCounts, kind: Kind, unit: int) -> ValueCounts:
    """Fayyad and Irani's recursive cuts. Missing values are ignored, and stay a bin apart."""
    n_classes = int(counts.klass.max(initial=0)) + 1
    fine = quantile_bins(counts, _MAX_MDL_CELLS // n_classes)
    below = np.zeros((n_classes, len(fine.rows)))
    np.cumsum(fine.dense(n_classes)[1:].T, axis=1, out=below[:, 1:])
    below /= unit
    ends, pending = [], [(0, len(fine.values))]
    while pending:
        start, stop = pending.pop()
        middle = start + _accepted_cut(below[:, start + 1 : stop + 1] - below[:, start, None])
        if middle > start:
            pending += [(start, middle), (middle, stop)]
        elif stop > start:
            ends.append(stop - 1)
    last = np.array(sorted(ends), np.int64)
    cuts = low = fine.values[last[:-1]].astype(np.float64)
    if fine is counts and not counts.shift:
        # Only exact values show where the next one lies.
        with np.errstate(invalid="ignore"):
            middles = low / 2 + fine.values[last[:-1] + 1] / 2
        cuts = np.where(np.isfinite(middles), middles, low)
    cuts = np.nan_to_num(cuts) / (1e6 if kind.startswith("timestamp") else 1)
    return replace(fine.binned(last), cuts=cuts.tolist())


def _accepted_cut(cumulative: np.ndarray) -> int:
    """How many values go left of the best cut, or 0 if it does not pay for its description."""
    if cumulative.shape[1] < 2:
        return 0
    total = cumulative[:, -1]
    rows = total.sum()
    left, right = cumulative[:, :-1], total[:, None] - cumulative[:, :-1]
    information = impurity(total) - impurity(left, 0) - impurity(right, 0)
    best = int(first_best(information, TOLERANCE * rows))
    if information[best] <= TOLERANCE * rows or rows < 2:
        return 0

    def described(part: np.ndarray) -> float:
        return float(np.count_nonzero(part) * impurity(part) / part.sum() / LN2)

    delta = math.log2(3 ** int(np.count_nonzero(total)) - 2) - (
        described(total) - described(left[:, best]) - described(right[:, best])
    )
    return best + 1 if information[best] / LN2 > math.log2(rows - 1) + delta else 0
