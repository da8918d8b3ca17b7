"""C4.5's pessimistic pruning, except that highly significant splits stay."""

from __future__ import annotations

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from sparkid3.core.tree.structure import LEAF, FlatTree, Reason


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


def prune(tree: FlatTree, strong: np.ndarray, confidence: float) -> FlatTree:
    """A split that leaves the majority unchanged saves no errors, yet may sharpen probabilities.

    So `strong` splits are kept, and with them the splits that lead there.
    """
    rows = tree.counts.sum(axis=1)
    weighted = tree.counts * tree.class_weights
    cost_per_row = weighted.sum(axis=1) / rows
    errors = rows - weighted.max(axis=1) / cost_per_row
    cost = estimated_errors(rows, errors, confidence) * cost_per_row
    splits, strong = tree.feature != LEAF, strong.copy()
    starts = tree.level_starts
    for top, middle, end in reversed(list(zip(starts, starts[1:], starts[2:], strict=False))):
        level, owner = slice(top, middle), tree.parent[middle:end] - top
        below = np.bincount(owner, cost[middle:end], middle - top)
        strong[level] |= np.bincount(owner, strong[middle:end], middle - top) > 0
        splits[level] &= strong[level] | (below + 0.1 < cost[level])
        cost[level] = np.where(splits[level], np.minimum(below, cost[level]), cost[level])
    return _cut_back(tree, splits)


def _cut_back(tree: FlatTree, splits: np.ndarray) -> FlatTree:
    alive = np.ones(tree.n_nodes, bool)
    for start, end in zip(tree.level_starts[1:], tree.level_starts[2:], strict=False):
        parent = tree.parent[start:end]
        alive[start:end] = alive[parent] & splits[parent]
    kept = np.flatnonzero(alive)
    pruned = (tree.feature != LEAF) & ~splits
    return replace(
        tree,
        parent=np.append(-1, (np.cumsum(alive) - 1)[tree.parent[kept[1:]]]),
        feature=np.where(pruned, LEAF, tree.feature)[kept],
        upper=tree.upper[kept],
        takes_others=tree.takes_others[kept],
        charge=tree.charge[kept],
        codes=tree.codes.take(kept),
        counts=tree.counts[kept],
        gain=np.where(pruned, 0, tree.gain)[kept],
        reason=np.where(pruned, Reason.PRUNED, tree.reason)[kept].astype(np.uint8),
        weighed=tree.weighed.take(kept),
        n_weighed=tree.n_weighed[kept],
    )
