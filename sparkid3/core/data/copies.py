"""Noticing that rows are copies of each other, as after a join or oversampling.

A copy is no new evidence. Each function returns the design effect: how many counted rows are worth
one independent row. All of it comes from the column statistics, so it costs no further pass.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparkid3.core.arrays import run_starts
from sparkid3.core.data.value_counts import ValueCounts

RARE_ROWS = 20
_LEAST_VALUES = 200  # and however many copies there are, a table is worth this many rows
_LEAST_DIFFERENT_COUNTS = 8  # fewer could share a divisor by chance or by design
_LEAST_DISAGREEMENTS = 20


def copies_by_value(counts: ValueCounts, ordered: bool) -> float:
    """From a column of very many values, if rows that share a value nearly always share a class.

    That only shows copies if rows with different values often disagree. For an ordered column
    these are the rows with the next value, so that a real threshold is not taken for copies.
    """
    rows, present = counts.rows[1:].astype(np.float64), counts.code > 0
    if counts.shift or len(rows) < _LEAST_VALUES:
        return 1.0
    starts = run_starts(counts.code[present])
    klass, is_mixed = counts.klass[present][starts], np.diff(starts, append=present.sum()) > 1
    # A value with very many rows is a real category or a placeholder, such as 0.
    is_small = rows < (10 * np.median(rows) + RARE_ROWS if ordered else RARE_ROWS)
    repeated = is_small & (rows > 1)
    shares = np.bincount(klass) / len(klass)
    disagreements = (klass != np.roll(klass, 1) if ordered else 1 - shares[klass])[repeated].sum()
    if disagreements < _LEAST_DISAGREEMENTS or 5 * is_mixed[repeated].sum() > disagreements:
        return 1.0
    small = rows[is_small]
    return float(small @ small / small.sum()) if 2 * small.sum() > rows.sum() else 1.0


def copies_in_table(columns: Sequence[ValueCounts], totals: np.ndarray, weighted: bool) -> float:
    """The most that any column shows, or else the common divisor of each class's counts."""
    columns = [counts for counts in columns if counts.is_counted]
    if not columns:
        return 1.0
    rows = int(columns[0].rows.sum())
    if weighted:
        by_divisor = float(_common_divisor(np.concatenate([counts.rows for counts in columns])))
    else:
        cells = np.concatenate([counts.weight for counts in columns])
        klass = np.concatenate([counts.klass for counts in columns])
        by_class = np.split(cells[np.argsort(klass)], np.bincount(klass).cumsum()[:-1])
        divisors = np.maximum([*map(_common_divisor, by_class)], _common_divisor(cells))
        by_divisor = float(totals @ divisors / totals.sum())
    found = max(by_divisor, *(counts.copies for counts in columns))
    return max(min(found, rows / _LEAST_VALUES), 1.0)


def _common_divisor(counts: np.ndarray) -> int:
    divisor = int(np.gcd.reduce(counts))
    return divisor if divisor > 1 and len(np.unique(counts)) >= _LEAST_DIFFERENT_COUNTS else 1
