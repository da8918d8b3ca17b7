"""Cutting an ordered column into bins without looking at the label."""

from __future__ import annotations

import numpy as np

from sparkid3.core.data.value_counts import ValueCounts

MAX_BINS = 255
_TAIL_BINS, _TAIL_RATIO, _LEAST_TAIL_ROWS = (
    18,
    1.35,
    5,
)  # each bin of a tail is smaller by the ratio
_K_MEANS_STEPS = 256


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


def tree_bins(counts: ValueCounts) -> ValueCounts:
    """Near-quantile bins that get finer toward both ends, so that a rare tail can be cut off."""
    if len(counts.values) <= MAX_BINS:
        return counts
    middle = MAX_BINS - 2 * _TAIL_BINS
    ends = [np.searchsorted(counts.values, quantile_bins(counts, middle).values)]
    below = np.cumsum(counts.weight_by_code()[1:])
    tail = below[-1] / middle / _TAIL_RATIO ** np.arange(1, _TAIL_BINS + 1)
    tail = tail[tail >= _LEAST_TAIL_ROWS * below[-1] / counts.rows[1:].sum()]
    ends += [np.searchsorted(below, tail), np.searchsorted(below, below[-1] - tail)]
    return counts.binned(np.unique(np.concatenate(ends)))


def k_means_edges(values: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """The upper ends, all but the last, of bins that keep close numbers together.

    `values` ascend. The outermost thousandths are drawn in, so that outliers do not take the bins.
    """
    if len(values) <= n_bins:
        return values[:-1]
    below = np.append(0, np.cumsum(weights))
    low, high = values[np.searchsorted(below[1:], below[-1] * np.array([0.001, 0.999]))]
    points = np.clip(values, low, high) if low < high else values
    sums = np.append(0, np.cumsum((points - points[0]) * weights))

    # Exact dynamic programming, over bounds that are spread both by rows and by value.
    steps = np.linspace(0, 1, _K_MEANS_STEPS)
    by_value = np.searchsorted(points, points[0] + steps * (points[-1] - points[0]), "right")
    bounds = np.unique([0, *by_value, *np.searchsorted(below, steps * below[-1]), len(values)])
    bounds = bounds[bounds <= len(values)]
    # The squared error of the bin between each two bounds, but for a term that all binnings share.
    total, weight = (each[bounds] - each[bounds, None] for each in (sums, below))
    cost = np.where(weight > 0, -total * (total / np.maximum(weight, 1)), np.inf)
    best, starts = cost[0], []
    for _ in range(min(n_bins, len(bounds) - 1) - 1):
        starts.append((best[:, None] + cost).argmin(axis=0))
        best = (best[:, None] + cost).min(axis=0)
    chosen = [len(bounds) - 1]
    for start in reversed(starts):
        chosen.append(int(start[chosen[-1]]))
    return values[bounds[chosen[:0:-1]] - 1]
