"""The recipe: given a batch's scores, which column each node splits on, or why it stops."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sparkid3.core.data.screening import MANY_VALUES
from sparkid3.core.options import GrowOptions
from sparkid3.core.stats.entropy import LN2, TOLERANCE, first_best
from sparkid3.core.stats.significance import p_value, z_score
from sparkid3.core.tree.criterion import Criterion, Scores
from sparkid3.core.tree.structure import LEAF, Reason

STOP_ROWS = 50
STOP_MAJORITY = 0.8
STOP_LEVEL = 0.05
STRONG_LEVEL = 1e-4  # a split this significant is kept for its probabilities
SMALL_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class Context:
    """What the recipe knows beyond a batch's own counts."""

    options: GrowOptions
    ordered: np.ndarray  # by column
    suspect: np.ndarray  # by column: has many values, and did not beat chance at the root
    table_rows: float


@dataclass(frozen=True, eq=False)
class Choice:
    """By node, but for `eligible` and `score`, which are (nodes, columns)."""

    column: np.ndarray  # or LEAF
    reason: np.ndarray
    strong: np.ndarray  # the split is highly significant
    none_significant: np.ndarray  # no column is highly significant
    eligible: np.ndarray
    score: np.ndarray


def beats_guard(scores: Scores) -> np.ndarray:
    """A many-valued column must stand three standard deviations above chance."""
    return scores.information - scores.expected > 3 * np.sqrt(np.maximum(scores.expected, 0))


def choose(
    criterion: Criterion,
    scores: Scores,
    n_values: np.ndarray,
    partners: np.ndarray,
    context: Context,
) -> Choice:
    """`partners` is (nodes, 2): columns found to matter together at or above each node, or -1."""
    options, rows = context.options, criterion.rows
    nodes, tolerance = np.arange(len(rows)), TOLERANCE * rows
    score = scores.information - scores.expected - scores.penalty
    allowed = scores.valid & (scores.information >= options.min_info_gain * LN2 * rows[:, None])
    eligible = allowed
    if not options.textbook:
        many = ~context.ordered & ((n_values > MANY_VALUES) | context.suspect)
        eligible = allowed & (~many | beats_guard(scores))

    def best(merit: np.ndarray, among: np.ndarray) -> np.ndarray:
        found = first_best(np.where(among, merit, -np.inf), tolerance)
        return np.where(among.any(axis=1), found, LEAF)

    positive = eligible & (score > tolerance[:, None])
    if options.criterion == "gain_ratio":
        average = np.where(positive, score, 0).sum(axis=1) / np.maximum(positive.sum(axis=1), 1)
        ratio = score / np.maximum(scores.split_information, 1e-300) * rows[:, None]
        column = best(ratio, positive & (score >= (average - tolerance)[:, None]))
        reason = np.full(len(rows), Reason.BEST_RATIO)
    else:
        column = best(score, positive)
        reason = np.full(len(rows), Reason.BEST_GAIN if options.textbook else Reason.BEST_SCORE)

    strong = none_significant = np.zeros(len(rows), bool)
    reason[column == LEAF] = Reason.NO_GAIN
    if not options.textbook:
        evidence = scores.information - scores.penalty
        tests = np.maximum(eligible.sum(axis=1), 1)
        top = np.where(eligible, z_score(evidence, scores.expected), -np.inf).argmax(axis=1)
        p = p_value(evidence[nodes, top], scores.expected[nodes, top]) * tests
        p = np.where(eligible.any(axis=1), p, 1)
        strong = p < STRONG_LEVEL
        none_significant = ~strong

        # Splitting on a category even without gain is what finds XOR; pruning undoes the rest.
        explored = best(scores.information, eligible & (~context.ordered | (n_values == 2)))
        reason[(column == LEAF) & (explored != LEAF)] = Reason.EXPLORED
        column = np.where(column == LEAF, explored, column)

        settled = (rows >= STOP_ROWS) & (criterion.class_rows.max(axis=0) >= STOP_MAJORITY * rows)
        small = rows < SMALL_SHARE * context.table_rows
        stops = (settled | small) & (p > STOP_LEVEL)
        column[stops], reason[stops] = LEAF, Reason.NOT_SIGNIFICANT

        paired = (
            none_significant & (partners[:, 0] >= 0) & allowed[nodes[:, None], partners].all(axis=1)
        )
        paired &= rows >= STOP_ROWS
        narrower = n_values[nodes[:, None], partners].argmin(axis=1)
        column[paired], reason[paired] = partners[nodes, narrower][paired], Reason.INTERACTION

    reason[~allowed.any(axis=1)] = Reason.MIN_GAIN
    reason[~scores.valid.any(axis=1)] = Reason.TOO_FEW_ROWS
    reason[(n_values < 2).all(axis=1)] = Reason.NO_CANDIDATE
    return Choice(column, reason, strong & (column != LEAF), none_significant, eligible, score)
