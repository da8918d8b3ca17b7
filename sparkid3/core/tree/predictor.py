"""Sending rows down a tree: every branch's filter, applied in one pass."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.matching import Matcher, is_missing
from sparkid3.core.data.schema import TIME_KINDS, Feature
from sparkid3.core.errors import InputError, find_column
from sparkid3.core.tree.structure import LEAF, Branches

_MAX_TABLE = 1 << 24
_ROWS_AT_ONCE = 1 << 16  # keeps the working arrays in the processor's cache


class Predictor:
    """A tree's branches as one look-up: `offset[node] + code` gives the next node.

    Leaves and values with no branch lead back to the same node. The look-up is kept as runs of
    codes that share a target, and is spelt out as a table where that is small enough.
    """

    def __init__(self, tree: Branches) -> None:
        nodes, parent = np.arange(tree.n_nodes), tree.parent
        self.splits = tree.feature != LEAF
        self.column = np.maximum(tree.feature, 0).astype(np.int64)
        # A feature's width is the code of an unseen value. LEAF, being -1, picks the extra 0.
        self.top_code = np.array([feature.width for feature in tree.features] + [0])[tree.feature]
        self.offset = np.cumsum(self.top_code + 1) - self.top_code - 1
        otherwise, others = nodes.copy(), np.flatnonzero(tree.takes_others)
        otherwise[parent[others]] = others
        listed = np.repeat(nodes, tree.codes.lengths)
        listed_keys = self.offset[parent[listed]] + tree.codes.data
        bands, inner = np.flatnonzero(tree.upper), np.flatnonzero(self.splits)
        lower = np.where(parent[bands - 1] == parent[bands], tree.upper[bands - 1], 0)
        # Where two runs begin at the same key, the one that is given first holds.
        runs = [
            (listed_keys, listed),
            (self.offset[parent[bands]] + lower + 1, bands),
            (self.offset, nodes),
            (self.offset[inner] + 1, otherwise[inner]),
            (listed_keys + 1, otherwise[parent[listed]]),
        ]
        keys, targets = map(np.concatenate, zip(*runs, strict=True))
        self.keys, first = np.unique(keys, return_index=True)
        self.targets = targets[first]
        self._table: np.ndarray | None = None

    @classmethod
    def over_used(cls, tree: Branches) -> Predictor:
        """A predictor for codes that have a column only for each of `tree.used`."""
        predictor = cls(tree)
        predictor.column = np.searchsorted(tree.used, predictor.column)
        return predictor

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_table": None}

    def route(
        self, codes: np.ndarray, start: np.ndarray | None = None, bundles: Bundles | None = None
    ) -> np.ndarray:
        """The node at which each row stops, going on from `start`.

        `codes` is (rows, features), or (rows, bundles) if `bundles` are given.
        """
        nodes = np.zeros(len(codes), np.int32) if start is None else start.astype(np.int32)
        if not self.splits[0]:
            return nodes
        codes = codes if codes.flags.f_contiguous else np.ascontiguousarray(codes)
        flat = codes.ravel("K")
        row_step, column_step = (codes.shape[1], 1) if codes.flags.c_contiguous else (1, len(codes))
        column = (bundles.of_column[self.column] if bundles else self.column) * column_step
        if bundles:
            table, starts = bundles.look_up
            starts = starts[np.where(self.splits, self.column, -1)]
        numbers = np.arange(min(len(codes), _ROWS_AT_ONCE))
        for begin in range(0, len(codes), _ROWS_AT_ONCE):
            reached, own = nodes[begin : begin + _ROWS_AT_ONCE], flat[begin * row_step :]
            at, rows = reached.astype(np.intp), numbers[: len(reached)]
            places = rows * row_step
            while len(rows):
                code = own.take(column.take(at) + places)
                if bundles:
                    code = table.take(starts.take(at) + code)
                else:
                    code = np.minimum(code, self.top_code.take(at))
                before, at = at, self._step(at, code)
                moving = self.splits.take(at) & (at != before)
                # Dropping finished rows costs about a step, so wait until many have finished.
                if np.count_nonzero(moving) < 0.6 * len(rows):
                    reached[rows if len(rows) < len(reached) else ...] = at
                    kept = np.flatnonzero(moving)
                    rows, at, places = rows.take(kept), at.take(kept), places.take(kept)
        return nodes

    def _step(self, at: np.ndarray, code: np.ndarray) -> np.ndarray:
        """The next node. No code may be above its node's `top_code`."""
        key = self.offset.take(at) + code
        if self.offset[-1] > _MAX_TABLE:
            return self.targets.take(np.searchsorted(self.keys, key, "right") - 1)
        if self._table is None:
            self._table = np.repeat(self.targets, np.diff(self.keys, append=self.offset[-1] + 1))
        return self._table.take(key)


@lru_cache(maxsize=256)
def _matcher(feature: Feature) -> Matcher:
    return Matcher(feature)


@lru_cache(maxsize=4)
def _predictor(tree: Branches) -> Predictor:
    return Predictor(tree)


def node_of(tree: Branches, row: Mapping[str, Any], time_zone: str | None = None) -> int:
    """The node at which one row stops. The row needs a key for each column on its path."""
    predictor, node = _predictor(tree), 0
    while tree.feature[node] != LEAF:
        feature = tree.features[tree.feature[node]]
        # The session's zone can change between calls, so the matcher of a time is not kept.
        matcher = Matcher(feature, time_zone) if feature.kind in TIME_KINDS else _matcher(feature)
        key, path = locate(feature, row, "key")
        code = matcher.code(nested_value(row[key], path, feature))
        if (below := int(predictor._step(np.array([node]), np.array([code]))[0])) == node:
            break
        node = below
    return node


def locate(feature: Feature, keys: Collection[Any], role: str) -> tuple[Any, Sequence[str | int]]:
    """The key that holds a feature, and the path to it within that key's value."""
    if feature.name in keys:
        return feature.name, ()
    by_text = {str(key): key for key in keys}
    path = feature.path
    lowered = {text.lower() for text in by_text}
    is_nested = path and feature.name.lower() not in lowered and str(path[0]).lower() in lowered
    name, inner = (str(path[0]), path[1:]) if is_nested else (feature.name, ())
    try:
        return by_text[find_column(name, list(map(str, keys)) or ["(none)"], role)], inner
    except InputError as error:
        raise InputError(f"{error} The tree needs it; a missing value is None.") from None


def nested_value(value: Any, path: Sequence[str | int], feature: Feature) -> Any:
    """What lies at `path` within dicts, rows, lists and vectors. Past a list's end it is None."""
    for step in path:
        if not hasattr(value, "__len__") and is_missing(value):
            return None
        if isinstance(value, str) or not hasattr(value, "__getitem__"):
            raise InputError(f"{feature.name!r} cannot be found in {value!r}. Give it as a key.")
        if isinstance(step, int):
            value = value[step] if step < len(value) else None
        else:
            fields = value.asDict() if hasattr(value, "asDict") else value
            value = fields[step if step in fields else find_column(step, list(fields), "field")]
    return value
