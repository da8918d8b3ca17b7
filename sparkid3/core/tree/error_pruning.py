"""C4.5's pessimistic pruning, which `pruningConfidence` turns on."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from sparkid3.core.tree.structure import LEAF, FlatTree


def estimated_errors(rows: np.ndarray, errors: np.ndarray, confidence: float) -> np.ndarray:
    """The upper confidence limit on a leaf's errors."""
    z = NormalDist().inv_cdf(1 - confidence)

    def upper(seen: np.ndarray | float) -> np.ndarray:
        rate = np.minimum((seen + 0.5) / rows, 1)
        spread = z * np.sqrt(rate * (1 - rate) / rows + z * z / (4 * rows * rows))
        return rows * (rate + z * z / (2 * rows) + spread) / (1 + z * z / rows)

    # The normal approximation fails below one error, where the limit for none is exact.
    for_none = rows * (1 - confidence ** (1 / rows))
    return np.where(errors < 1, for_none + errors * (upper(1) - for_none), upper(errors))


def splits_that_save_errors(tree: FlatTree, confidence: float) -> np.ndarray:
    """By node: whether its subtree is expected to make fewer errors on new rows than a leaf."""
    rows = tree.counts.sum(axis=1)
    weighted = tree.counts * tree.class_weights
    cost_per_row = weighted.sum(axis=1) / rows
    errors = rows - weighted.max(axis=1) / cost_per_row
    cost = estimated_errors(rows, errors, confidence) * cost_per_row
    splits = tree.feature != LEAF
    for level in reversed(tree.levels):
        below = tree.sum_of_children(cost, level)
        splits[level] &= below + 0.1 < cost[level]
        cost[level] = np.where(splits[level], below, cost[level])
    return splits
