"""A tree as flat arrays, one element per node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from sparkid3.core.arrays import Ragged
from sparkid3.core.data.schema import MISSING, Feature
from sparkid3.core.tree.conditions import Condition, combine

LEAF = -1


class Reason(IntEnum):
    """Why a node split or stopped. Saved models hold these numbers, so only append."""

    BEST_GAIN = 0
    BEST_SCORE = 1
    BEST_RATIO = 2
    EXPLORED = 3
    INTERACTION = 4
    PURE = 5
    NO_CANDIDATE = 6
    NO_GAIN = 7
    NOT_SIGNIFICANT = 8
    MAX_DEPTH = 9
    TOO_FEW_ROWS = 10
    MIN_GAIN = 11
    PRUNED = 12
    PAYS_CHARGE = 13
    BELOW_CHARGE = 14
    MAX_LEAVES = 15
    SMALL_TABLE = 16
    SAVES_NO_ERRORS = 17


# A column that a node weighed: its gain, and its score after the charge for its search, in bits.
WEIGHED = np.dtype([("feature", np.int32), ("gain", np.float32), ("score", np.float32)])


@dataclass(frozen=True, eq=False)
class Branches:
    """The shape of a tree: all that is needed to send a row to its node.

    Nodes are numbered level by level from the root, 0, and siblings are adjacent, so `parent`
    ascends. The other arrays describe the branch that leads to each node from its parent.

    Under an ordered column the children are bands in ascending order: each takes the codes above
    its elder sibling's `upper`, up to its own. A last child whose `upper` is 0 takes no band.
    Under a category, `codes[node]` lists the values, and at most one child `takes_others`: every
    value that no sibling lists, seen in training or not. Under both, `codes[node]` holds MISSING
    for the child that takes missing values. A row whose value has no branch stays at the parent.
    """

    features: tuple[Feature, ...]
    parent: np.ndarray  # -1 for the root
    feature: np.ndarray  # what the node splits on: an index into `features`, or LEAF
    upper: np.ndarray
    codes: Ragged
    takes_others: np.ndarray

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @cached_property
    def child_starts(self) -> np.ndarray:
        """The children of `node` are `child_starts[node]` up to `child_starts[node + 1]`."""
        return np.searchsorted(self.parent, np.arange(self.n_nodes + 1))

    @cached_property
    def level_starts(self) -> list[int]:
        """The nodes at depth `d` are `level_starts[d]` up to `level_starts[d + 1]`."""
        starts = [0, 1]
        while starts[-1] < self.n_nodes:
            starts.append(int(self.child_starts[starts[-1]]))
        return starts

    @property
    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        return [slice(start, stop) for start, stop in pairwise(self.level_starts)]

    def sum_of_children(self, values: np.ndarray, level: slice) -> np.ndarray:
        """For each node of a level, the total of its children's `values`, which are by node."""
        below = slice(level.stop, self.child_starts[level.stop])
        totals = np.zeros((level.stop - level.start, *values.shape[1:]))
        np.add.at(totals, self.parent[below] - level.start, values[below])
        return totals

    @cached_property
    def depths(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.level_starts) - 1), np.diff(self.level_starts))

    @property
    def used(self) -> list[int]:
        """The features that some node splits on."""
        return np.unique(self.feature[self.feature != LEAF]).tolist()

    def children(self, node: int) -> range:
        return range(self.child_starts[node], self.child_starts[node + 1])

    def condition(self, node: int) -> Condition:
        """What a row at the parent of `node` must meet to go on to it."""
        parent = self.parent[node]
        feature, siblings = self.features[self.feature[parent]], self.children(parent)
        missing = MISSING in self.codes[node]
        if feature.ordered and self.upper[node]:
            above = int(self.upper[node - 1]) if node > siblings.start else None
            at_most = int(self.upper[node]) if self.upper[node] < len(feature.values) else None
            return Condition(feature, missing, above=above, at_most=at_most)
        excluded, starts = bool(self.takes_others[node]), self.codes.starts
        first, end = (siblings.start, siblings.stop) if excluded else (node, node + 1)
        codes = np.sort(self.codes.data[starts[first] : starts[end]])
        return Condition(feature, missing, tuple(codes[codes != MISSING].tolist()), excluded)

    def path(self, node: int) -> list[Condition]:
        """The conditions from the root to `node`, combined into one per column."""
        upwards = []
        while node:
            upwards.append(self.condition(node))
            node = self.parent[node]
        return combine(reversed(upwards))


@dataclass(frozen=True, eq=False)
class NumericLeaves:
    """What each node of a regression tree knows of the label."""

    means: np.ndarray  # the prediction
    deviations: np.ndarray  # the standard deviation of the node's training labels
    levels: np.ndarray  # ascending shares from 0 to 1
    quantiles: np.ndarray  # (nodes, levels)

    def quantile(self, level: float) -> np.ndarray:
        """Each node's quantile at any level, interpolated between the stored ones."""
        above = int(np.clip(np.searchsorted(self.levels, level), 1, len(self.levels) - 1))
        low, high = self.levels[above - 1 : above + 1]
        share = (level - low) / (high - low)
        return (1 - share) * self.quantiles[:, above - 1] + share * self.quantiles[:, above]


@dataclass(frozen=True, eq=False)
class FlatTree(Branches):
    """A fitted tree. Its features keep only the values that some branch names.

    A regression tree has `numeric`, and a single class that counts its rows.
    """

    label: Feature  # class `k` is `label.value(k + 1)`
    counts: np.ndarray  # (nodes, classes) float64: training rows, times their weights if any
    class_weights: np.ndarray  # (classes,); all 1 unless classes were weighted
    prediction: np.ndarray  # class index
    gain: np.ndarray  # bits a row; 0 at a leaf
    charge: np.ndarray  # bits a row that the split paid for its search; 0 if it paid none
    reason: np.ndarray  # a Reason
    weighed: Ragged  # WEIGHED records, best first; may be only the leading columns
    n_weighed: np.ndarray  # how many columns the node weighed in all
    estimates: np.ndarray | None = None  # (nodes, classes): shrunk shares, or None for raw ones
    evidence: float = 1.0  # what a counted row is worth: under 1 with copies or uneven weights
    positive: int | None = None  # the class of interest, if one stands out or was named
    numeric: NumericLeaves | None = None
    threshold: float | None = None  # `prediction` is the positive class from this probability up

    @property
    def classes(self) -> list[Any]:
        return [self.label.value(code) for code in range(1, self.label.width)]

    @cached_property
    def probabilities(self) -> np.ndarray:
        weighted = (self.counts if self.estimates is None else self.estimates) * self.class_weights
        return weighted / weighted.sum(axis=1, keepdims=True)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.feature == LEAF))

    @property
    def depth(self) -> int:
        return len(self.level_starts) - 2

    def importances(self) -> dict[str, float]:
        """Each feature's share of the information that the splits gain, largest first."""
        splits = self.feature != LEAF
        bits = (self.gain * (self.counts @ self.class_weights))[splits]
        if self.numeric:  # a regression tree's gains are relative to each node's own variance
            bits *= self.numeric.deviations[splits] ** 2
        totals = np.bincount(self.feature[splits], bits, len(self.features))
        shares = totals / (totals.sum() or 1)
        return {self.features[i].name: float(shares[i]) for i in np.argsort(-shares, kind="stable")}


def upper_codes(
    features: Sequence[Feature], parent: np.ndarray, feature: np.ndarray, cut: np.ndarray
) -> np.ndarray:
    """`Branches.upper` for a tree whose ordered splits have two children and one `cut`."""
    last = np.array([len(each.values) for each in features] + [0])[feature][parent]
    is_first = np.diff(parent, prepend=-1) > 0
    cut = np.where(parent >= 0, cut[parent], 0)
    return np.where(is_first, cut, np.where((cut > 0) & (cut < last), last, 0))
