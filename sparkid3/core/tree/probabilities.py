"""Shrinking each node's estimate toward its parent's, by how far its split can be trusted.

The search for a split favours differences that are partly luck. So going down the tree, a child
moves from its parent's estimate by only the trusted share of the difference that was observed.
"""

from __future__ import annotations

import numpy as np

from sparkid3.core.tree.pruning import subtree_worths
from sparkid3.core.tree.structure import FlatTree

_LUCK_SHARE = 0.6  # of a split's charge: the part of its gain that is put down to luck
_SUBTREE_SHARE = 0.5  # of what the splits below are worth: it speaks for this split too
_PRIOR_ROWS = 1.0  # of the parent's estimate, added to each child


def shrunk(tree: FlatTree, observed: np.ndarray, are_shares: bool) -> np.ndarray:
    """`observed` is (nodes, figures): class shares or means."""
    rows, worths = tree.counts.sum(axis=1), subtree_worths(tree)
    below = np.bincount(tree.parent[1:], worths[1:], tree.n_nodes) / rows
    support = np.maximum(tree.gain + _SUBTREE_SHARE * below, 1e-300)
    trust = np.maximum(1 - _LUCK_SHARE * tree.charge / support, 0)[:, None]
    size, estimates = (rows * tree.evidence)[:, None], np.empty(observed.shape)
    estimates[0] = observed[0]
    for level in tree.levels[1:]:
        parent = tree.parent[level]
        moved = estimates[parent] + trust[parent] * (observed[level] - observed[parent])
        if are_shares:
            moved = np.maximum(moved, 0)
            moved /= moved.sum(axis=1, keepdims=True)
        prior = _PRIOR_ROWS / (size[level] + _PRIOR_ROWS)
        estimates[level] = moved + prior * (estimates[parent] - moved)
    return estimates


def class_estimates(tree: FlatTree) -> np.ndarray:
    """(nodes, classes). With two classes or more, none is ever 0 or 1."""
    rows, n_classes = tree.counts.sum(axis=1, keepdims=True), tree.counts.shape[1]
    estimates = shrunk(tree, tree.counts / rows, are_shares=True)
    # No table can show that a class is much rarer than one row of it.
    floor = max(0.1 / n_classes / max(rows[0, 0] * tree.evidence, 1), 1e-12)
    return np.maximum(estimates, floor).astype(np.float32).astype(np.float64)
