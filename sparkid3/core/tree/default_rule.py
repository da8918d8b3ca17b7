"""The default rule: a split must pay for its own search.

Each column is halved again and again while that pays, and the column with the most gain left
after its charges wins. So values that behave alike share a branch, and numbers get bands.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sparkid3.core.options import GrowOptions
from sparkid3.core.tree.criterion import Criterion
from sparkid3.core.tree.halving import Branching, Halver, cut_charge
from sparkid3.core.tree.segments import Segments
from sparkid3.core.tree.split_rule import Choice, Scores, best_columns, chosen_runs
from sparkid3.core.tree.structure import Reason

# Growth goes on from this score, which is less than pruning asks: the splits below may make it up.
GROW_ABOVE = 2.5
# A further branch must gain this multiple of what the runner-up column gains a row. Otherwise the
# rows are better spent on that column. More is asked of a band, since an ordered column is easily
# cut again further down.
_FOR_A_GROUP, _FOR_A_BAND = 0.5, 2.0
# A node with more rows can spare them, so it asks less of a group. That also saves passes.
_LARGE_NODE = 250_000
_FEWEST_CHOICES = 6  # a narrow table is charged as for this many columns, or noise would often pass
FINALISTS = 4  # of each kind of column, the most that are branched in full


@dataclass(frozen=True, eq=False)
class DefaultRule:
    segments: Segments
    criterion: Criterion
    ordered: np.ndarray  # by column
    options: GrowOptions
    evidence: np.ndarray  # by node: what a nat of its information is worth
    n_categories: np.ndarray  # by node: the most category columns to branch in full
    screened_out: int  # columns that lost to these before the tree was grown

    def choice(self) -> Choice:
        rows, n_columns = self.criterion.rows, len(self.ordered)
        n_values = self.segments.lengths.reshape(len(rows), n_columns)
        n_choices = (n_values > 1).sum(axis=1) + self.screened_out
        column_charge = np.log(np.maximum(n_choices, _FEWEST_CHOICES))
        halver = Halver(self.criterion, self.evidence, column_charge)
        scores, first_score = self._scores(halver, n_values)
        # gain_ratio divides the scores, so it needs them above zero.
        paid = column_charge + self._class_charge
        lifted = Scores(**{**vars(scores), "score": scores.score + (paid / self.evidence)[:, None]})
        promising = (first_score > GROW_ABOVE) | (scores.score > 0)
        column, reason = best_columns(lifted, promising, rows, self.options)
        reason[reason == Reason.BEST_GAIN] = Reason.PAYS_CHARGE
        reason[reason == Reason.NO_GAIN] = Reason.BELOW_CHARGE
        runs, charge = chosen_runs(column, n_columns), np.zeros(len(rows))
        if not len(runs):
            return Choice(scores, column, reason, charge, runs)
        first_score.flat[runs] = 0
        for_a_group = _FOR_A_GROUP * np.minimum(_LARGE_NODE / rows, 1)
        multiple = np.where(self.ordered[column], _FOR_A_BAND, for_a_group)
        least_rate = multiple * first_score.max(axis=1) / rows
        lengths = self.segments.lengths[runs]
        branch = np.repeat(np.cumsum(lengths) - lengths, lengths)
        for ordered in (True, False):
            if (own := self.ordered[runs % n_columns] == ordered).any():
                branching = self._branch(halver, runs[own], ordered, least_rate)
                charge[runs[own] // n_columns] = branching.charge
                # A branch keeps its position within its run, wherever that run begins.
                starts = np.repeat(np.cumsum(lengths[own]) - lengths[own], lengths[own])
                branch[np.repeat(own, lengths)] += branching.branch - starts
        return Choice(scores, column, reason, charge / self.evidence, branch)

    @property
    def _class_charge(self) -> np.ndarray:
        return np.count_nonzero(self.criterion.class_rows, axis=0) - 1

    def _scores(self, halver: Halver, n_values: np.ndarray) -> tuple[Scores, np.ndarray]:
        """Every column gets a quick look, and the finalists are branched in full."""
        segments, evidence = self.segments, self.evidence[:, None]
        gain, is_ordered = np.full(n_values.shape, -np.inf), np.tile(self.ordered, len(n_values))
        if len(runs := np.flatnonzero(is_ordered & (segments.lengths > 1))):
            gain.flat[runs] = self.criterion.best_cuts(segments.take(runs)).information
        if len(runs := np.flatnonzero(~is_ordered)):
            gain.flat[runs] = self.criterion.multiway(segments.take(runs))[0]
        gain = np.where(n_values > 1, gain * evidence, -np.inf)
        by_chance = (n_values - 1) * self._class_charge[:, None] / 2
        quick = gain - np.where(
            self.ordered, cut_charge(n_values, self._class_charge[:, None] + 1), by_chance
        )
        first_score = np.where(self.ordered, quick, -np.inf)
        score = first_score - (halver.column_charge + self._class_charge)[:, None]
        finalists = _leading(np.where(first_score > 0, quick, -np.inf), FINALISTS)
        finalists |= _leading(np.where(self.ordered, -np.inf, quick), self.n_categories[:, None])
        split_information = np.full(n_values.shape, np.inf)
        for ordered in (True, False):
            if len(runs := np.flatnonzero(finalists & (self.ordered == ordered))):
                branching = self._branch(halver, runs, ordered, np.zeros(len(n_values)))
                first_score.flat[runs], gain.flat[runs] = branching.first_score, branching.gain
                score.flat[runs] = branching.gain - branching.charge
                split_information.flat[runs] = branching.split_information
        valid = first_score > -np.inf
        gain, score = np.maximum(gain, 0) / evidence, np.where(valid, score, 0) / evidence
        return Scores(valid, gain, split_information, score), first_score

    def _branch(
        self, halver: Halver, runs: np.ndarray, ordered: bool, least_rate: np.ndarray
    ) -> Branching:
        chosen = self.segments.take(runs)
        if ordered or self.options.merge_values is not False:
            return halver.branch(chosen, ordered, least_rate[chosen.nodes])
        # The user asked for a branch for each value. Then there is no search to pay for.
        branch = self.criterion.branch_by_value(chosen)
        branches, nodes = chosen.pooled(branch), chosen.nodes
        information, split_information = self.criterion.multiway(branches)
        gain, shares = information * self.evidence[nodes], self._class_charge[nodes]
        charge = halver.column_charge[nodes] + (branches.lengths - 1) * shares
        first_score = np.where(
            branches.lengths > 1, gain - (branches.lengths - 2) * shares, -np.inf
        )
        return Branching(branch, first_score, gain, charge, split_information)


def _leading(scores: np.ndarray, most: np.ndarray | int) -> np.ndarray:
    """Which scores are among the `most` highest of their row. Of equals, the earlier leads."""
    order = np.argsort(-np.round(scores, 6), axis=1, kind="stable")
    leading = np.empty(scores.shape, bool)
    np.put_along_axis(leading, order, np.arange(scores.shape[1])[None, :] < most, axis=1)
    return leading & (scores > -np.inf)
