"""Entropy and gain.

The working unit is *information*: rows times gain, in nats. It adds up over branches and is half
the G statistic. Results are turned into bits per row only at the edge.
"""

from __future__ import annotations

from functools import cache

import numpy as np

LN2 = float(np.log(2))
# Gains closer than this, in nats per row, are equal: far above rounding, far below any real gap.
TOLERANCE = 1e-11
_TABLE_SIZE = 1 << 18


def xlogx(counts: np.ndarray) -> np.ndarray:
    """x ln x, with 0 ln 0 = 0."""
    values = np.asarray(counts, np.float64)
    return values * np.log(np.maximum(values, 1e-300))


@cache
def _xlogx_table() -> np.ndarray:
    return xlogx(np.arange(_TABLE_SIZE))


def xlogx_up_to(counts: np.ndarray, largest: float) -> np.ndarray:
    """`xlogx` for counts known to be at most `largest`: a look-up if they are small integers."""
    if largest < _TABLE_SIZE and counts.dtype.kind != "f":
        return _xlogx_table().take(counts, mode="clip")
    return xlogx(counts)


def impurity(counts: np.ndarray, axis: int = -1) -> np.ndarray:
    """Rows times entropy, in nats, of the distributions along `axis`."""
    return np.maximum(xlogx(counts.sum(axis)) - xlogx(counts).sum(axis), 0)


def entropy_bits(counts: np.ndarray) -> float:
    return float(impurity(counts) / counts.sum() / LN2)


def snap_to_zero(information: np.ndarray, rows: np.ndarray | float) -> np.ndarray:
    """Rounding must not make an independent table look informative, or negative."""
    return np.where(information > TOLERANCE * rows, information, 0.0)


def first_best(scores: np.ndarray, tolerance: np.ndarray | float) -> np.ndarray:
    """Along the last axis, the first score that is within `tolerance` of the highest."""
    return np.argmax(scores >= (scores.max(axis=-1) - tolerance)[..., None], axis=-1)
