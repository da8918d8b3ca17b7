"""Quinlan's rule: the highest gain wins, with a branch for each value or one threshold."""

from __future__ import annotations

import numpy as np

from sparkid3.core.arrays import rank_keys
from sparkid3.core.options import GrowOptions
from sparkid3.core.stats.entropy import xlogx
from sparkid3.core.tree.criterion import Criterion
from sparkid3.core.tree.merging import merged_branches
from sparkid3.core.tree.segments import Segments
from sparkid3.core.tree.split_rule import Choice, Scores, best_columns, chosen_runs
from sparkid3.core.tree.structure import Reason


def textbook_choice(
    segments: Segments, criterion: Criterion, ordered: np.ndarray, options: GrowOptions
) -> Choice:
    """`ordered` is by column. Outside textbook mode, this rule serves very small tables."""
    is_ordered = np.tile(ordered, len(criterion.rows))
    scores = Scores.empty((len(criterion.rows), len(ordered)))
    if len(runs := np.flatnonzero(~is_ordered)):
        branches = segments.take(runs)
        if criterion.min_rows > 1:
            branches = branches.pooled(criterion.branch_by_value(branches))
        scores.valid.flat[runs] = branches.lengths > 1
        information, scores.split_information.flat[runs] = criterion.multiway(branches)
        scores.information.flat[runs] = information
    if len(runs := np.flatnonzero(is_ordered & (segments.lengths > 1))):
        cuts, rows = criterion.best_cuts(segments.take(runs)), criterion.rows[segments.nodes[runs]]
        scores.valid.flat[runs] = cuts.information >= 0
        scores.information.flat[runs] = np.maximum(cuts.information, 0)
        sides = xlogx(cuts.left_rows) + xlogx(np.maximum(rows - cuts.left_rows, 0))
        scores.split_information.flat[runs] = xlogx(rows) - sides
    scores.score[:] = scores.information
    column, reason = best_columns(scores, scores.information > 0, criterion.rows, options)
    if not options.textbook:
        reason[reason == Reason.BEST_GAIN] = Reason.SMALL_TABLE
        # Splitting without any gain is what finds XOR. Pruning undoes it where it led nowhere.
        explored = (reason == Reason.NO_GAIN) & (options.min_info_gain == 0)
        column[explored], reason[explored] = scores.valid[explored].argmax(axis=1), Reason.EXPLORED
    runs = chosen_runs(column, len(ordered))
    branch = _branches(segments.take(runs), is_ordered[runs], criterion, bool(options.merge_values))
    return Choice(scores, column, reason, np.zeros(len(column)), branch)


def _branches(
    chosen: Segments, is_ordered: np.ndarray, criterion: Criterion, merge_values: bool
) -> np.ndarray:
    branch, by_entry = np.arange(len(chosen.codes)), chosen.spread(is_ordered)
    if is_ordered.any():
        runs = chosen.take(np.flatnonzero(is_ordered))
        sides = criterion.best_cuts(runs).goes_right(runs)
        branch[by_entry] = runs.spread(chosen.starts[is_ordered]) + sides
    if not is_ordered.all():
        runs = chosen.take(np.flatnonzero(~is_ordered))
        local = criterion.branch_by_value(runs)
        if merge_values:
            values, (names, which) = runs.pooled(local), rank_keys(local, len(local))
            local = names[merged_branches(criterion.rows_of(values), values.lengths)[which]]
        branch[~by_entry] = np.flatnonzero(~by_entry)[local]
    return branch
