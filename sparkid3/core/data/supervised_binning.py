"""Cutting an ordered column where the classes change, for ranking and selection.

The textbook's MDL rule makes one cut at a time, so it misses a hump that no single cut pays for.
The default rule chooses all of a column's cuts together.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from sparkid3.core.data.binning import quantile_bins
from sparkid3.core.data.schema import Kind
from sparkid3.core.data.value_counts import ValueCounts
from sparkid3.core.stats.entropy import LN2, TOLERANCE, first_best, impurity

_MAX_MDL_CELLS = 1 << 23
_MAX_BAND_CELLS = 1 << 22  # possible bands times classes
_LEAST_SHARE = 0.002  # of a column's information that a cut must add, which keeps the bands few


def optimal_bins(counts: ValueCounts, kind: Kind, unit: float) -> ValueCounts:
    """The bands that gain most after a charge for each cut. Missing values stay a bin apart.

    `counts` has a few hundred bins at most, and `unit` is the weight of one row of evidence.
    """
    n_classes = int(counts.klass.max(initial=0)) + 1
    fine = quantile_bins(counts, math.isqrt(_MAX_BAND_CELLS // n_classes))
    last = np.arange(len(fine.values))
    if len(last) > 2:  # two values leave no choice of cut, so there is nothing to charge for
        last = optimal_ends(fine.dense(n_classes)[1:] / unit, _LEAST_SHARE)
    bands = cut_at(fine, last, kind, exact=counts.distinct == np.count_nonzero(fine.rows))
    return replace(bands, distinct=counts.distinct)


def optimal_ends(table: np.ndarray, least_share: float) -> np.ndarray:
    """The last position of each band in the best division of `table`, which is (bins, classes).

    This is optimal partitioning (Jackson et al., 2005), by dynamic programming over the bands'
    ends. Each cut is charged enough that about one column of pure noise in twenty gets any, and at
    least `least_share` of the information in all the bins.
    """
    n_bins, totals = len(table), table.sum(axis=0)
    information = float(impurity(totals) - impurity(table).sum())
    charge = math.log(max(n_bins - 1, 1)) / 2 + 0.75 + np.count_nonzero(totals)
    charge = max(charge, least_share * information)
    if information <= charge:
        return np.array([n_bins - 1])
    below = np.zeros((len(totals), n_bins + 1))
    np.cumsum(table.T, axis=1, out=below[:, 1:])
    stops, starts = np.tril_indices(n_bins + 1, -1)
    cost = np.zeros((n_bins + 1, n_bins + 1))
    cost[stops, starts] = impurity(below.take(stops, axis=1) - below.take(starts, axis=1), 0)
    least, start_of = np.zeros(n_bins + 1), np.zeros(n_bins + 1, np.int64)
    for stop in range(1, n_bins + 1):
        options = least[:stop] + cost[stop, :stop]
        start_of[stop] = start = options.argmin()
        least[stop] = options[start] + charge
    ends = [n_bins]
    while start_of[ends[-1]]:
        ends.append(int(start_of[ends[-1]]))
    return np.array(ends[::-1]) - 1


def log_trials(n_bins: int, n_bands: int) -> float:
    """ln of the factor by which choosing the best `n_bands` of `n_bins` can flatter a p-value.

    It counts the ways to place the cuts, and doubles for each cut since their number is free too.
    """
    if n_bins <= 2 or n_bands <= 1:
        return 0.0
    return math.log(math.comb(n_bins - 1, n_bands - 1) << (n_bands - 1))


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
    return cut_at(fine, np.array(sorted(ends), np.int64), kind, fine is counts and not counts.shift)


def cut_at(fine: ValueCounts, last: np.ndarray, kind: Kind, exact: bool) -> ValueCounts:
    """Bands that end at the positions `last`. `exact` says that each bin is a single value."""
    cuts = low = fine.values[last[:-1]].astype(np.float64)
    if exact:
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
