"""What the textbook's rule and the default rule share: choosing one column at each node."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sparkid3.core.options import GrowOptions
from sparkid3.core.stats.entropy import LN2, TOLERANCE, first_best
from sparkid3.core.tree.structure import LEAF, Reason


@dataclass(frozen=True, eq=False)
class Scores:
    """Each column's best split at each node. The arrays are (nodes, columns), in nats."""

    valid: np.ndarray  # the column can split the node
    information: np.ndarray
    split_information: np.ndarray
    score: np.ndarray  # the information, less any charge for the search

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Scores:
        return cls(np.zeros(shape, bool), np.zeros(shape), np.zeros(shape), np.zeros(shape))


@dataclass(frozen=True, eq=False)
class Choice:
    """What a rule decided for each node of a batch."""

    scores: Scores
    column: np.ndarray  # or LEAF
    reason: np.ndarray
    charge: np.ndarray  # in nats
    branch: np.ndarray  # for each entry of the chosen runs, as `Segments.pooled` names branches


def best_columns(
    scores: Scores, promising: np.ndarray, rows: np.ndarray, options: GrowOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's column or LEAF, and the reason, if the textbook would give one."""
    allowed = scores.valid & (scores.information >= options.min_info_gain * LN2 * rows[:, None])
    among, merit, tolerance = allowed & promising, scores.score, TOLERANCE * rows
    reason = np.full(len(rows), Reason.BEST_GAIN)
    if options.criterion == "gain_ratio":
        average = np.where(among, merit, 0).sum(axis=1) / np.maximum(among.sum(axis=1), 1)
        among &= merit >= (average - tolerance)[:, None]
        merit = merit / np.maximum(scores.split_information, 1e-12) * rows[:, None]
        reason[:] = Reason.BEST_RATIO
    best = first_best(np.where(among, merit, -np.inf), tolerance)
    reason[~among.any(axis=1)] = Reason.NO_GAIN
    reason[~allowed.any(axis=1)] = Reason.MIN_GAIN
    reason[~scores.valid.any(axis=1)] = Reason.TOO_FEW_ROWS
    return np.where(among.any(axis=1), best, LEAF), reason


def chosen_runs(column: np.ndarray, n_columns: int) -> np.ndarray:
    """The runs of a batch's segments that hold each splitting node's column."""
    nodes = np.flatnonzero(column != LEAF)
    return nodes * n_columns + column[nodes]
