"""What a column tells about the label within groups of rows, less what luck could give.

The groups are the leaves of a tree. Small leaves cannot show a faint effect one by one, so each
node above them also pools its leaves, as the Mantel-Haenszel test does: it compares the counts of
each value with those that the leaves' own class shares lead one to expect. Everything is in nats
of information, which is rows times gain.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_SPARSE_BELOW = 20  # expected rows in a cell
_COARSE_BANDS = 4
_TINY = 1e-9


def net_information(information: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Information less a charge for the amount that is `expected` by chance.

    This is the exponent of Chernoff's bound on the chi-squared tail. So noise reaches x with a
    probability under exp(-x), and a strong signal keeps nearly all its information.
    """
    expected = np.maximum(expected, 0.5)
    ratio = np.maximum(information / expected, 1)
    return expected * (ratio - 1 - np.log(ratio))


@dataclass(frozen=True, eq=False)
class Nesting:
    """The nodes of a tree in depth-first order. Each holds a run of the leaves."""

    first: np.ndarray  # its first leaf
    end: np.ndarray  # one past its last leaf
    parent: np.ndarray  # -1 for the root
    depth: np.ndarray

    @classmethod
    def flat(cls, n_leaves: int) -> Nesting:
        """Leaves that are each a tree of their own."""
        leaves = np.arange(n_leaves)
        return cls(leaves, leaves + 1, np.full(n_leaves, -1), np.zeros(n_leaves, np.int64))

    def pooled(self, by_leaf: np.ndarray) -> np.ndarray:
        """The sum over each node's leaves, which are the last axis."""
        if len(self.first) == by_leaf.shape[-1]:
            return by_leaf
        below = np.zeros((*by_leaf.shape[:-1], by_leaf.shape[-1] + 1))
        np.cumsum(by_leaf, axis=-1, out=below[..., 1:])
        return below.take(self.end, axis=-1) - below.take(self.first, axis=-1)

    @cached_property
    def levels(self) -> np.ndarray:
        """(depths, nodes): 1 for the leaves of the tree when it is cut at each depth."""
        is_leaf = np.bincount(self.parent + 1, minlength=len(self.parent) + 1)[1:] == 0
        depths = np.arange(self.depth.max() + 1)[:, None]
        return ((self.depth == depths) | (is_leaf & (self.depth < depths))).astype(float)


def gain_within(table: np.ndarray, ordered: bool, nesting: Nesting) -> float:
    """A column's net information within the leaves. `table` is (classes, codes, leaves).

    The effect may be the same everywhere, differ in every node of some depth, or lie in a few
    nodes only. The most favourable of these readings counts.
    """
    by_node, by_level = _readings(table, ordered, nesting)
    sizes = nesting.pooled(table.sum(axis=(0, 1)))
    # Singling out a node costs more the smaller it is, since there are more such nodes to try.
    best = np.maximum(by_node - np.log(sizes[0] / sizes) - (nesting.depth > 0), 0)
    for depth in range(int(nesting.depth.max()), 0, -1):
        level = nesting.depth == depth
        best = np.maximum(best, np.bincount(nesting.parent[level], best[level], len(best)))
    return float(max(best[0], by_level - math.log(len(nesting.levels))))


def gain_by_leaf(table: np.ndarray, ordered: bool) -> np.ndarray:
    """A column's net information in each leaf on its own."""
    return _readings(table, ordered, Nesting.flat(table.shape[-1]))[0]


def _readings(table: np.ndarray, ordered: bool, nesting: Nesting) -> tuple[np.ndarray, float]:
    """The net information at each node, and the most that any whole level has.

    An ordered column is also read at its best single cut and in a few bands. Those see a smooth
    effect that its many bins would dilute.
    """
    totals, n_bins = table.sum(axis=1, keepdims=True), table.shape[1] - 1
    by_node = np.zeros(len(nesting.first))
    readings = [_information(table, totals, nesting).sum(axis=1)]
    if ordered and n_bins > 2:
        left = np.cumsum(table, axis=1)[:, :-1]
        below, above = (_information(side, totals, nesting) for side in (left, totals - left))
        by_node = net_information(*(below + above)).max(axis=0) - math.log(n_bins) / 2
    if ordered and n_bins > _COARSE_BANDS + 1:
        sizes = table[:, 1:].sum(axis=(0, 2))
        band = (np.cumsum(sizes) - sizes / 2) * _COARSE_BANDS // max(sizes.sum(), _TINY)
        starts = np.append(0, np.unique(band, return_index=True)[1] + 1)
        bands = np.add.reduceat(table, starts, axis=1)
        readings.append(_information(bands, totals, nesting).sum(axis=1))
    figures = np.stack(readings, axis=1)
    by_node = np.maximum(by_node, net_information(*figures).max(axis=0))
    return by_node, float(net_information(*(figures @ nesting.levels.T)).max())


def _information(table: np.ndarray, totals: np.ndarray, nesting: Nesting) -> np.ndarray:
    """(2, codes, nodes): each code's part of the information, and of its expectation by chance."""
    rows, sizes = totals.sum(axis=0), table.sum(axis=0)
    shares = totals / rows
    spread = shares * (1 - shares)
    without_replacement = np.maximum(rows - sizes, 0) / np.maximum(rows - 1, 1)
    observed = nesting.pooled(table)
    expected = np.maximum(nesting.pooled(sizes * shares), _TINY)
    excess = observed - expected
    cells = observed * np.log(np.maximum(observed, _TINY) / expected) - excess
    # In thin cells the information runs above its mean by chance, and Pearson's form does not.
    cells = np.where(expected < _SPARSE_BELOW, np.minimum(cells, excess**2 / expected / 2), cells)
    inverse = (expected > 1e-6) / expected
    chance = (nesting.pooled(sizes * without_replacement * spread) * inverse).sum(axis=0) / 2
    # Leaves that differ leave less to chance than their pooled shares suggest, so an excess means
    # more. The extra row in each term keeps a single stray row from meaning much.
    variance = nesting.pooled(sizes * spread)
    scale = 1 / np.clip(((variance + 1) / (expected + 1) * (inverse > 0)).sum(axis=0), 0.1, 1)
    return np.stack([cells.sum(axis=0), chance]) * scale
