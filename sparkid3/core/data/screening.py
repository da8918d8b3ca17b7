"""Spotting columns that identify rows, and columns that give the label away."""

from __future__ import annotations

import re

import numpy as np

from sparkid3.core.data.schema import Feature, Kind
from sparkid3.core.data.supervised_binning import mdl_bins
from sparkid3.core.data.value_counts import ValueCounts
from sparkid3.core.results import Leak
from sparkid3.core.stats.entropy import impurity

MANY_VALUES = 32
_FREE_TEXT_SHARE = 0.8
_LEAK_SHARE = 0.91  # of the entropy, as for a copy of a balanced label with 1% errors
_RARE_SHARE = 0.2
# What pandas and R call a saved index. Its numbers have gaps if the frame was a sample.
_INDEX_NAME = re.compile(r"index|level_0|X|\.\.\.1|row_?names|_c0")


def why_unusable(counts: ValueCounts, kind: Kind, name: str) -> str | None:
    """Why a column describes single rows rather than kinds of row, if it does."""
    rows = counts.rows[1:].astype(np.int64)
    if len(rows) < 2:
        return None
    if kind == "string":
        seen_once = np.count_nonzero(rows == 1)
        if seen_once == len(rows):
            return "id-like: every value is different"
        # The commonest value may be a placeholder, such as the empty string.
        if seen_once > MANY_VALUES and seen_once >= _FREE_TEXT_SHARE * (rows.sum() - rows.max()):
            return "id-like or free text: nearly every value is different"
    if kind == "integer" and _INDEX_NAME.fullmatch(name) and not counts.shift and rows.max() == 1:
        return "id-like: a saved index"
    if kind == "integer" and _is_row_number(counts.values, rows, counts.shift):
        return "id-like: unique, near-consecutive integers"
    return None


def _is_row_number(values: np.ndarray, rows: np.ndarray, shift: int) -> bool:
    """No bin holds more rows than integers, and most rows lie in bins that are over half full."""
    if not shift and rows.max() > 1:
        return False
    room, rows = np.diff(values.view(np.uint64)).astype(np.float64), rows[1:]
    if np.any(rows > room):
        return False
    # A bin that follows a gap is not judged, because Spark's own row ids jump between partitions.
    judged = room <= 2 * np.maximum(np.abs(values[1:]) * 2.0 ** (shift - 52), 1) if shift else True
    return bool(2 * rows[judged & (2 * rows > room)].sum() > (rows * judged).sum())


def find_leak(feature: Feature, counts: ValueCounts, label: Feature, unit: int) -> Leak | None:
    if feature.ordered and counts.cuts is None:
        counts = mdl_bins(counts, feature.kind, unit)
    rows = int(counts.rows.sum())
    # With few rows, or few per value, a perfect fit is no surprise.
    if rows < 20 or len(label.values) < 2 or rows < 3 * len(counts.values):
        return None
    table = counts.dense(len(label.values)) / unit
    by_presence = np.stack([table[0], table[1:].sum(axis=0)])
    for subject, view in (("whether it is missing", by_presence), ("its value", table)):
        if given := _given_away(view, label):
            return Leak(feature.name, f"{subject} gives {given} away")
    return None


def _given_away(table: np.ndarray, label: Feature) -> str | None:
    totals, sizes = table.sum(axis=0), table.sum(axis=1, keepdims=True)
    if impurity(table).sum() <= (1 - _LEAK_SHARE) * impurity(totals):
        return "the label"
    revealed = np.where((table >= 0.95 * sizes) & (sizes >= 3), table, 0).sum(axis=0)
    exposed = (totals <= _RARE_SHARE * totals.sum()) & (totals >= 10) & (revealed >= totals / 2)
    return f"the rare class {label.text(int(exposed.argmax()) + 1)}" if exposed.any() else None
