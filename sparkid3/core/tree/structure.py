"""A tree as flat arrays, one element per node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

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


@dataclass(frozen=True, eq=False)
class Ragged:
    """A list of arrays, end to end: item `i` is `data[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    data: np.ndarray

    @classmethod
    def of(cls, lengths: np.ndarray, data: np.ndarray) -> Ragged:
        return cls(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]), data)

    @classmethod
    def join(cls, parts: Sequence[Ragged]) -> Ragged:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of(lengths, np.concatenate([part.data for part in parts]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def __getitem__(self, item: int) -> np.ndarray:
        return self.data[self.starts[item] : self.starts[item + 1]]

    def take(self, items: np.ndarray) -> Ragged:
        lengths = self.lengths[items]
        return Ragged.of(lengths, self.data[ranges(self.starts[items], lengths)])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, end to end."""
    ends = np.cumsum(lengths)
    return np.arange(lengths.sum()) + np.repeat(starts - (ends - lengths), lengths)


# A column that a node weighed: its gain, and its score after the charge for chance, in bits.
WEIGHED = np.dtype([("feature", np.int32), ("gain", np.float32), ("score", np.float32)])


@dataclass(frozen=True, eq=False)
class Branches:
    """The shape of a tree: all that is needed to send a row to its node.

    Nodes are numbered level by level from the root, 0, and siblings are adjacent, so `parent`
    ascends. A threshold split has two children: codes 1..`cut` go to the first and higher codes
    to the second; when `cut` is the column's last code, the second takes missing values only.
    `codes[node]` lists the categories that lead to `node` from its parent. Under a threshold it
    is `[MISSING]` for the child that takes missing values, if the parent saw any, and otherwise
    empty. A row whose value has no branch stays at the parent.
    """

    features: tuple[Feature, ...]
    parent: np.ndarray  # -1 for the root
    feature: np.ndarray  # index into `features`, or LEAF
    cut: np.ndarray  # 0 unless the node splits at a threshold
    codes: Ragged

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
        feature, cut = self.features[self.feature[parent]], int(self.cut[parent])
        codes = self.codes[node].tolist()
        missing = MISSING in codes
        if not feature.ordered:
            return Condition(feature, missing, tuple(code for code in codes if code != MISSING))
        is_first = node == self.child_starts[parent]
        if cut == len(feature.values):
            return Condition(feature, missing, None if is_first else ())
        if is_first:
            return Condition(feature, missing, at_most=cut)
        return Condition(feature, missing, above=cut)

    def path(self, node: int) -> list[Condition]:
        """The conditions from the root to `node`, combined into one per column."""
        upwards = []
        while node:
            upwards.append(self.condition(node))
            node = self.parent[node]
        return combine(reversed(upwards))


@dataclass(frozen=True, eq=False)
class FlatTree(Branches):
    """A fitted tree. Features that no node splits on keep their names but not their values."""

    label: Feature  # class `k` is `label.value(k + 1)`
    counts: np.ndarray  # (nodes, classes) float64: training rows, times their weights if any
    class_weights: np.ndarray  # (classes,); all 1 unless classes were weighted
    prediction: np.ndarray  # class index
    gain: np.ndarray  # bits; 0 at a leaf
    reason: np.ndarray  # a Reason
    weighed: Ragged  # WEIGHED records, best first; may be only the leading columns
    n_weighed: np.ndarray  # how many columns the node weighed in all

    @property
    def classes(self) -> list[Any]:
        return [self.label.value(code) for code in range(1, self.label.width)]

    @cached_property
    def probabilities(self) -> np.ndarray:
        weighted = self.counts * self.class_weights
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
        totals = np.bincount(self.feature[splits], bits, len(self.features))
        shares = totals / (totals.sum() or 1)
        return {self.features[i].name: float(shares[i]) for i in np.argsort(-shares, kind="stable")}
