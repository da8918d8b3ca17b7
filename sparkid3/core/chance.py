"""How much information shuffled labels would show, and how surprising more than that is."""

import numpy as np
from scipy.special import chdtrc

from sparkid3.core.arrays import budgeted_starts
from sparkid3.core.information import xlogx

_TERMS_AT_ONCE = 1 << 17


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
    reach = np.ceil(6 * np.sqrt(variance) + 5)
    low = np.maximum(np.maximum(r + c - n, 0), np.floor(mean) - reach)
    length = np.minimum(np.minimum(r, c), np.floor(mean) + reach) - low + 1
    # Cells are summed in batches of one padded length, which depends on the cell alone.
    padded = 2 ** np.ceil(np.log2(length)).astype(np.int64)
    result = np.empty(len(r))
    for size in np.unique(padded):
        cells = np.flatnonzero(padded == size)
        starts = budgeted_starts(padded[cells], _TERMS_AT_ONCE)
        for part in np.split(cells, starts[1:-1]):
            x = low[part] + np.arange(size)[:, None]
            # The odds of x + 1 against x. They reach zero where the support ends.
            odds = (r[part] - x) * (c[part] - x) / ((x + 1) * ((n - r - c)[part] + x + 1))
            mass = np.ones_like(x)
            np.cumprod(odds[:-1], axis=0, out=mass[1:])
            terms = xlogx(x) - x * np.log(mean[part]) - (x - mean[part])
            result[part] = (mass * terms).sum(axis=0) / mass.sum(axis=0)
    return result


def p_value(information: np.ndarray | float, expected: np.ndarray | float) -> np.ndarray:
    """The G-test, with the degrees of freedom that give the statistic its true mean.

    On well-filled tables these are the usual (branches - 1)(classes - 1). On sparse ones the
    usual test would call any many-valued column significant.
    """
    return chdtrc(np.maximum(2 * expected, 1), 2 * np.maximum(information, 0))


def surprise(information: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """`p_value` as a normal deviate (Wilson and Hilferty): cheap, and it never underflows."""
    freedom = np.maximum(2 * expected, 1)
    spread = 2 / (9 * freedom)
    return (np.cbrt(2 * np.maximum(information, 0) / freedom) - 1 + spread) / np.sqrt(spread)
