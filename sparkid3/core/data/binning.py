"""Cutting an ordered column into bins without looking at the label."""

from __future__ import annotations

import numpy as np

from sparkid3.core.data.value_counts import ValueCounts

MAX_BINS = 255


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
