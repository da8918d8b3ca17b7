"""Sending rows down a tree: every branch's filter, applied in one pass."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from sparkid3.core.data.matching import Matcher
from sparkid3.core.data.schema import MISSING, Feature
from sparkid3.core.errors import find_column
from sparkid3.core.tree.structure import LEAF, Branches

_MAX_TABLE = 1 << 23
_ROWS_AT_ONCE = 1 << 15  # keeps the working arrays in the processor's cache


class Predictor:
    """A tree's branches as one look-up: `offset[node] + slot` gives the next node.

    The slot is the code at a category split, and 0, 1 or 2 (missing, left, right) at a threshold.
    Leaves and values with no branch lead back to the same node.
    """

    def __init__(self, tree: Branches) -> None:
        splits, at_threshold = tree.feature != LEAF, tree.cut > 0
        widths = np.array([feature.width for feature in tree.features] + [0])
        self.splits = splits
        self.column = np.maximum(tree.feature, 0).astype(np.int64)
        self.top_slot = np.where(at_threshold, 1, widths[tree.feature])
        self.cut = np.where(at_threshold, tree.cut, 1 << 30) if at_threshold.any() else None
        self.sizes = self.top_slot + 1 + at_threshold
        self.offset = np.cumsum(self.sizes) - self.sizes
        child = np.repeat(np.arange(tree.n_nodes), tree.codes.lengths)
        threshold = np.flatnonzero(at_threshold)
        first = tree.child_starts[threshold]
        base = self.offset[threshold]
        keys = np.concatenate(
            [self.offset[tree.parent[child]] + tree.codes.data, base + 1, base + 2]
        )
        order = np.argsort(keys)
        self.keys, self.targets = keys[order], np.concatenate([child, first, first + 1])[order]
        self._table: np.ndarray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_table": None}

    def route(self, codes: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """The node at which each row of `codes` (rows, features) stops, going on from `start`."""
        nodes = np.zeros(len(codes), np.int64) if start is None else start.astype(np.int64)
        if not len(self.keys):
            return nodes
        codes = codes if codes.flags.f_contiguous else np.ascontiguousarray(codes)
        flat = codes.ravel("K")
        row_step, column_step = (codes.shape[1], 1) if codes.flags.c_contiguous else (1, len(codes))
        column = self.column * column_step
        for begin in range(0, len(codes), _ROWS_AT_ONCE):
            rows = np.arange(begin, min(begin + _ROWS_AT_ONCE, len(codes)))
            at, places = nodes[begin : begin + _ROWS_AT_ONCE], rows * row_step
            while len(rows):
                before, at = at, self._step(at, flat.take(column.take(at) + places))
                moving = self.splits.take(at) & (at != before)
                # Dropping finished rows costs about a step, so wait until many have finished.
                if np.count_nonzero(moving) < 0.6 * len(rows):
                    nodes[rows] = at
                    kept = np.flatnonzero(moving)
                    rows, at, places = rows[kept], at[kept], places[kept]
        return nodes

    def _step(self, at: np.ndarray, code: np.ndarray) -> np.ndarray:
        key = np.minimum(code, self.top_slot.take(at))
        key += self.offset.take(at)
        if self.cut is not None:
            key += code > self.cut.take(at)
        if self.offset[-1] > _MAX_TABLE:
            found = np.minimum(np.searchsorted(self.keys, key), len(self.keys) - 1)
            return np.where(self.keys[found] == key, self.targets[found], at)
        if self._table is None:
            table = np.repeat(np.arange(len(self.sizes)), self.sizes)
            table[self.keys] = self.targets
            self._table = table
        return self._table.take(key)


@lru_cache(maxsize=256)
def _matcher(feature: Feature) -> Matcher:
    return Matcher(feature)


def node_of(tree: Branches, row: Mapping[str, Any]) -> int:
    """The node at which one row stops. An absent key is a missing value."""
    node = 0
    while tree.feature[node] != LEAF:
        feature = tree.features[tree.feature[node]]
        code = _matcher(feature).code(_look_up(row, feature.name, tree))
        first, end = tree.child_starts[node : node + 2]
        if feature.ordered and code != MISSING:
            node = int(first + (code > tree.cut[node]))
            continue
        starts = tree.codes.starts[first : end + 1]
        found = np.flatnonzero(tree.codes.data[starts[0] : starts[-1]] == code)
        if not len(found):
            break
        node = int(first + np.searchsorted(starts, starts[0] + found[0], "right") - 1)
    return node


def _look_up(row: Mapping[str, Any], name: str, tree: Branches) -> Any:
    if name in row:
        return row[name]
    known = {feature.name for feature in tree.features}
    # An unknown key beside an absent one is most likely a misspelling of it.
    unknown = [key for key in row if key not in known and key[:1].lower() == name[:1].lower()]
    return row[find_column(name, unknown, "key")] if unknown else None
