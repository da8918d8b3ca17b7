"""Cutting an ordered column where the classes change, for ranking and selection."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from sparkid3.core.data.binning import quantile_bins
from sparkid3.core.data.schema import Kind
from sparkid3.core.data.value_counts import ValueCounts
from sparkid3.core.stats.entropy import LN2, TOLERANCE, first_best, impurity

_MAX_MDL_CELLS = 1 << 23


def mdl_bins(counts: ValueCounts, kind: Kind, unit: int) -> ValueCounts:
    """Fayyad and Irani's recursive cuts. Missing values are ignored, and stay a bin apart."""
    n_classes = int(counts.klass.max(initial=0)) + 1
    fine = quantile_bins(counts, _MAX_MDL_CELLS // n_classes)
    below = np.zeros((n_classes, len(fine.rows)))
    np.cumsum(fine.dense(n_classes)[1:].T, axis=1, out=below[:, 1:])
    below /= unit
    ends, pending = [], [(0, len(fine.values))]
    while pending:
        start, stop = pending.pop()
        middle = start + _accepted_cut(below[:, start + 1 : stop + 1] - below[:, start, None])
        if middle > start:
            pending += [(start, middle), (middle, stop)]
        elif stop > start:
            ends.append(stop - 1)
    last = np.array(sorted(ends), np.int64)
    cuts = low = fine.values[last[:-1]].astype(np.float64)
    if fine is counts and not counts.shift:
        # Only exact values show where the next one lies.
        with np.errstate(invalid="ignore"):
            middles = low / 2 + fine.values[last[:-1] + 1] / 2
        cuts = np.where(np.isfinite(middles), middles, low)
    cuts = np.nan_to_num(cuts) / (1e6 if kind.startswith("timestamp") else 1)
    return replace(fine.binned(last), cuts=cuts.tolist())


def _accepted_cut(cumulative: np.ndarray) -> int:
    """How many values go left of the best cut, or 0 if it does not pay for its description."""
    if cumulative.shape[1] < 2:
        return 0
    total = cumulative[:, -1]
    rows = total.sum()
    left, right = cumulative[:, :-1], total[:, None] - cumulative[:, :-1]
    information = impurity(total) - impurity(left, 0) - impurity(right, 0)
    best = int(first_best(information, TOLERANCE * rows))
    if information[best] <= TOLERANCE * rows or rows < 2:
        return 0

    def described(part: np.ndarray) -> float:
        return float(np.count_nonzero(part) * impurity(part) / part.sum() / LN2)

    delta = math.log2(3 ** int(np.count_nonzero(total)) - 2) - (
        described(total) - described(left[:, best]) - described(right[:, best])
    )
    return best + 1 if information[best] / LN2 > math.log2(rows - 1) + delta else 0
