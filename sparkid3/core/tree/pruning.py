"""Cutting a tree back: to the splits that pay their charges, or to a number of leaves."""

from __future__ import annotations

import numpy as np

from sparkid3.core.errors import InputError
from sparkid3.core.stats.entropy import LN2, TOLERANCE, impurity
from sparkid3.core.tree.editing import cut_back, with_siblings_merged
from sparkid3.core.tree.structure import LEAF, FlatTree, Reason

_MOST_MARGIN = 6  # the margin is 2 nats and one for each class, up to this many


def subtree_worths(tree: FlatTree) -> np.ndarray:
    """By node: what its split and those below it gain beyond their charges, in bits; at least 0.

    For a regression tree the unit is each node's own variance, as it is for the gains.
    """
    rows = tree.counts.sum(axis=1)
    worth = (tree.gain - tree.charge) * rows
    for level in reversed(tree.levels):
        worth[level] = np.maximum(worth[level] + tree.sum_of_children(worth, level), 0)
    return np.where(worth > TOLERANCE * rows, worth, 0)


def splits_that_pay(tree: FlatTree, n_classes: int) -> np.ndarray:
    """By node: whether its subtree is worth anything.

    Some subtree of pure noise is often just lucky enough, so the whole tree must clear a margin.
    """
    worths = subtree_worths(tree)
    margin = (2 + min(n_classes, _MOST_MARGIN)) / LN2 / tree.evidence * tree.charge.any()
    return (worths > 0) & (worths[0] > margin)


def check_max_leaves(most: int) -> None:
    if not isinstance(most, int | np.integer) or most < 1:
        raise InputError(f"The number of leaves is {most!r}; use a whole number, 1 or more.")


def best_subtree(tree: FlatTree, max_leaves: int) -> FlatTree:
    """The tree of at most `max_leaves` leaves that gains most beyond its charges.

    It is found by dynamic programming. Where the default rule made a split, neighbouring branches
    may also join in one leaf, so that a split with many branches need not be dropped whole.
    """
    check_max_leaves(max_leaves)
    if tree.n_leaves <= max_leaves:
        return tree
    search = _SubtreeSearch(tree, max_leaves)
    splits, joins_elder = np.zeros(tree.n_nodes, bool), np.zeros(tree.n_nodes, bool)
    pending = [(0, int(np.argmax(search.worths[0])))]
    while pending:
        node, leaves = pending.pop()
        splits[node], first = leaves > 1, tree.child_starts[node]
        end = len(tree.children(node)) * (leaves > 1)
        while end:
            start, own = search.steps[node][end][:, leaves].tolist()
            joins_elder[first + start + 1 : first + end] = True
            pending.append((first + start, own))
            end, leaves = start, leaves - own
    merged = with_siblings_merged(tree, joins_elder)
    return cut_back(merged, splits, Reason.MAX_LEAVES, dropped=joins_elder)


class _SubtreeSearch:
    """`worths[node][n]` is the most that a subtree of exactly n leaves is worth.

    `steps[node][end][:, n]` says how the node's first `end` children best share n leaves: where
    the last group of them starts, and how many leaves that group gets.
    """

    def __init__(self, tree: FlatTree, max_leaves: int) -> None:
        self.tree, self.leaf = tree, np.array([-np.inf, 0])
        self.worths: dict[int, np.ndarray] = {}
        self.steps: dict[int, list[np.ndarray]] = {}
        weights = tree.class_weights if tree.estimates is None else 1
        self.sums = tree.counts * weights
        if tree.numeric:
            self.sums = np.column_stack([self.sums, self.sums[:, 0] * tree.numeric.means])
        budgets = max_leaves - tree.depths
        self.worths[0] = self.leaf
        for node in np.flatnonzero((tree.feature != LEAF) & (budgets > 1))[::-1].tolist():
            self._solve(node, int(budgets[node]))

    def _loss(self, sums: np.ndarray) -> np.ndarray:
        if not self.tree.numeric:
            return impurity(sums)
        centre = self.tree.numeric.means[0]
        return -((sums[..., 1] - centre * sums[..., 0]) ** 2) / sums[..., 0]

    def _solve(self, node: int, budget: int) -> None:
        tree, children = self.tree, self.tree.children(node)
        may_join = tree.charge[node] > 0
        if not may_join and len(children) > budget:
            return
        sums = self.sums[children.start : children.stop]
        before = np.vstack([np.zeros_like(sums[0]), sums.cumsum(axis=0)])
        whole, losses = self._loss(before[-1]), self._loss(sums)
        # Each branch but the first bears an equal part of the split's charge.
        paid = tree.charge[node] / max(tree.gain[node], 1e-9) * (whole - losses.sum())
        paid /= len(children) - 1
        best = np.full((len(children) + 1, budget + 1), -np.inf)
        best[0, 0], steps = whole + paid, [np.zeros((2, 0), np.int32)]
        for end, child in enumerate(children, start=1):
            step, own = np.zeros((2, budget + 1), np.int32), self.worths.get(child, self.leaf)
            shares = np.arange(1, min(len(own), budget + 1))
            earlier = np.arange(budget + 1)[:, None] - shares
            options = np.where(earlier >= 0, best[end - 1, earlier], -np.inf) + own[shares]
            step[0], step[1] = end - 1, shares[options.argmax(axis=1)]
            best[end] = options.max(axis=1) - losses[end - 1] - paid
            if may_join and end > 1:
                group_losses = self._loss(before[end] - before[: end - 1])
                options = best[: end - 1, :-1] - group_losses[:, None] - paid
                better = 1 + np.flatnonzero(options.max(axis=0) > best[end, 1:])
                best[end, better] = options.max(axis=0)[better - 1]
                step[0, better], step[1, better] = options.argmax(axis=0)[better - 1], 1
            steps.append(step)
        best[-1, 1] = 0
        self.worths[node] = best[-1, : np.flatnonzero(best[-1] > -np.inf)[-1] + 1]
        self.steps[node] = steps
