"""How much information shuffled labels would show, and how surprising more than that is."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc

from sparkid3.core.stats.entropy import xlogx

_TERMS_AT_ONCE = 1 << 15


def expected_information(
    branch: np.ndarray, klass: np.ndarray, rows: np.ndarray | float, exact_below: float
) -> np.ndarray:
    """E[x ln(x / e)] for each cell, given its branch total, class total and the grand total.

    x is hypergeometric with mean e. Summed over a table's cells this is its expected information
    under shuffled labels. Cells with e above `exact_below` use a series whose error is about
    0.1 / e**2. Fractional totals are rounded.
    """
    r, c, n = np.broadcast_arrays(*(np.rint(total) for total in (branch, klass, rows)))
    n = np.maximum(n, 1)
    mean = r * c / n
    variance = mean * (1 - r / n) * (n - c) / np.maximum(n - 1, 1)
    third_moment = variance * (n - 2 * r) * (n - 2 * c) / (n * np.maximum(n - 2, 1))
    e = np.maximum(mean, 1e-9)
    terms = variance / (2 * e) - third_moment / (6 * e * e) + variance**2 / (4 * e * e * e)
    exact = (mean <= exact_below) & (variance > 0)
    terms[exact] = _summed(r[exact], c[exact], n[exact], mean[exact], variance[exact])
    return terms


def _summed(
    r: np.ndarray, c: np.ndarray, n: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    reach = np.ceil(6 * np.sqrt(variance) + 3)
    low = np.maximum(np.maximum(r + c - n, 0), np.floor(mean) - reach)
    length = np.minimum(np.minimum(r, c), np.ceil(mean) + reach) - low + 1
    # Cells are summed in batches of one padded length, which depends on the cell alone.
    doublings = np.ceil(np.log2(length))
    result = np.empty(len(r))
    for doubled in range(1, int(doublings.max(initial=0)) + 1):
        cells, step = np.flatnonzero(doublings == doubled), _TERMS_AT_ONCE >> doubled
        for start in range(0, len(cells), step):
            at = cells[start : start + step]
            x = low[at] + np.arange(1 << doubled)[:, None]
            # The odds of x + 1 against x. They reach zero where the support ends.
            mass = np.ones_like(x)
            below, above = x[:-1], x[1:]
            np.multiply(r[at] - below, c[at] - below, out=mass[1:])
            mass[1:] /= above * (n[at] - r[at] - c[at] + above)
            for term in range(2, len(mass)):
                mass[term] *= mass[term - 1]
            terms = xlogx(x) - x * (np.log(mean[at]) + 1) + mean[at]
            result[at] = (mass * terms).sum(axis=0) / mass.sum(axis=0)
    return result


def p_value(information: np.ndarray | float, expected: np.ndarray | float) -> np.ndarray:
    """The G-test, with the degrees of freedom that give the statistic its true mean.

    On well-filled tables these are the usual (branches - 1)(classes - 1). On sparse ones the
    usual test would call any many-valued column significant.
    """
    return chdtrc(np.maximum(2 * expected, 1), 2 * np.maximum(information, 0))


def z_score(information: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """`p_value` as a normal deviate (Wilson and Hilferty): cheap, and it never underflows."""
    freedom = np.maximum(2 * expected, 1)
    spread = 2 / (9 * freedom)
    return (np.cbrt(2 * np.maximum(information, 0) / freedom) - 1 + spread) / np.sqrt(spread)
