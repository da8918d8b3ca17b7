"""Splitting a column's values in two, again and again, and what each search is charged.

The best of many tries gains something even from noise. So each halving is charged about what it
would cost to say which try won. Everything here is in nats of evidence.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sparkid3.core.arrays import ranges
from sparkid3.core.stats.entropy import xlogx
from sparkid3.core.tree.criterion import Criterion, Cuts
from sparkid3.core.tree.segments import Segments

_CUT_CHARGE = 0.5  # times ln(cuts tried); under 1, because neighbouring cuts are much alike
_CUT_CLASS_CHARGE = 0.1
_GROUPING_CHARGE = 1.2  # times the cost of saying which side each value takes
_DIRECTION_CHARGE = 1.0
_PRIOR_ROWS = 10  # pull a value with few rows toward its node, when values are put in order
_POWER_ITERATIONS = 6

# The entries with each left side first, unless they are so already; the cuts; and their charges.
type Halving = tuple[np.ndarray | None, Cuts, np.ndarray]


@dataclass(frozen=True, eq=False)
class Branching:
    """How some runs were divided. All but `branch` are by run."""

    branch: np.ndarray  # by entry, as `Segments.pooled` names branches
    first_score: np.ndarray  # of the first halving: its gain less the charge for its search
    gain: np.ndarray
    charge: np.ndarray
    split_information: np.ndarray


def cut_charge(n_values: np.ndarray, n_classes: np.ndarray) -> np.ndarray:
    """With more classes the gains of the cuts scatter more widely, so the best gains more."""
    rate = _CUT_CHARGE + _CUT_CLASS_CHARGE * np.sqrt(np.maximum(n_classes - 2, 0))
    return rate * np.log(np.maximum(n_values - 1, 1))


@dataclass(frozen=True, eq=False)
class Halver:
    criterion: Criterion
    evidence: np.ndarray  # by node: what a nat of its information is worth
    column_charge: np.ndarray  # by node: for choosing among its columns

    def branch(self, runs: Segments, ordered: bool, least_rate: np.ndarray) -> Branching:
        """Halve each run once, and then each branch while that pays and beats `least_rate` a row.

        The runs are all of ordered columns, or all of categories. Every halving is also charged
        for the column, and 1 for each class share that it adds.
        """
        n_runs, order = len(runs.lengths), np.arange(len(runs.codes))
        firsts = [runs.starts]  # where the branches begin, once the entries are put in `order`
        gain, charge, first_score = np.zeros(n_runs), np.zeros(n_runs), None
        part, places, owner, starts = runs, order.copy(), np.arange(n_runs), runs.starts
        while len(owner):
            class_rows = self.criterion.class_rows_of(part)
            arranged, cuts, search = (self._cut if ordered else self._group)(part)
            if arranged is not None:
                order[places] = order.take(places.take(arranged))
            information = cuts.information * self.evidence[part.nodes]
            score, n_left = information - search, cuts.last_left + 1 - cuts.missing_right
            fixed = self.column_charge[part.nodes] + np.count_nonzero(class_rows, axis=0) - 1
            taken = goes_on = (score > fixed) & (score > least_rate[owner] * class_rows.sum(axis=0))
            if first_score is None:
                first_score, taken, goes_on = score, score > -np.inf, score > 0
            firsts.append((starts + n_left)[taken])
            gain += np.bincount(owner[taken], information[taken], n_runs)
            charge += np.bincount(owner[taken], (search + fixed)[taken], n_runs)
            starts = np.column_stack([starts, starts + n_left])[goes_on].ravel()
            lengths = np.column_stack([n_left, part.lengths - n_left])[goes_on].ravel()
            owner = np.repeat(owner[goes_on], 2)
            owner, starts, lengths = (each[lengths > 1] for each in (owner, starts, lengths))
            places = ranges(starts, lengths)
            part = runs.regrouped(order.take(places), lengths, runs.nodes[owner])
        begins, branch = np.sort(np.concatenate(firsts)), np.empty_like(order)
        branch[order] = np.repeat(begins, np.diff(begins, append=len(order)))
        sizes = np.add.reduceat(self.criterion.rows_of(runs).sum(axis=0).take(order), begins)
        spread = np.add.reduceat(xlogx(sizes), np.searchsorted(begins, runs.starts))
        split_information = xlogx(self.criterion.class_rows_of(runs).sum(axis=0)) - spread
        assert first_score is not None
        return Branching(branch, first_score, gain, charge, split_information)

    def _cut(self, runs: Segments) -> Halving:
        cuts, arranged = self.criterion.best_cuts(runs), None
        if cuts.missing_right.any():
            side = 2 * runs.spread(np.arange(len(runs.lengths))) + cuts.goes_right(runs)
            arranged = np.argsort(side, kind="stable")
        return arranged, cuts, cut_charge(runs.lengths, np.count_nonzero(runs.totals, axis=0))

    def _group(self, runs: Segments) -> Halving:
        run = runs.spread(np.arange(len(runs.lengths)) << 34)
        arranged = np.argsort(run + self._places(runs), kind="stable")
        runs = runs.regrouped(arranged, runs.lengths, runs.nodes)
        cuts = self.criterion.best_cuts(runs, ordered=False)
        return arranged, cuts, self._grouping_charge(runs, cuts.goes_right(runs))

    def _places(self, runs: Segments) -> np.ndarray:
        """Each value's place along the direction in which its run's class shares vary most.

        With two classes that is the order by class share, which holds the best halving.
        """
        rows = self.criterion.rows_of(runs)
        sizes, totals = rows.sum(axis=0), self.criterion.class_rows_of(runs)
        offsets = (rows - sizes * runs.spread(totals / totals.sum(axis=0))) / (sizes + _PRIOR_ROWS)
        is_largest = np.arange(len(rows))[:, None] == totals.argmax(axis=0)

        def along(direction: np.ndarray) -> np.ndarray:
            length = np.sqrt((direction * direction).sum(axis=0)) + 1e-300
            return (offsets * runs.spread(direction / length)).sum(axis=0)

        places = along(np.where(is_largest, -1.0, totals > 0))
        for _ in range(_POWER_ITERATIONS if len(rows) > 2 else 0):
            places = along(runs.sums(offsets * (sizes * places)))
        # Whole numbers sort faster, and rounding keeps equal values in the order of their codes.
        return np.rint((places + 2) * 2**31).astype(np.int64)

    def _grouping_charge(self, runs: Segments, right: np.ndarray) -> np.ndarray:
        """A value that clearly belongs to its side costs the most. One that fits both is free."""
        rows = self.criterion.rows_of(runs)
        totals, on_right = self.criterion.class_rows_of(runs), runs.sums(rows * right)
        prior = totals / totals.sum(axis=0) / 2
        smoothed = [side + prior for side in (np.maximum(totals - on_right, 0), on_right)]
        left_shares, right_shares = (side / side.sum(axis=0) for side in smoothed)
        odds = np.where(totals > 0, right_shares, 1) / np.where(totals > 0, left_shares, 1)
        log_odds = np.log(odds) * self.evidence[runs.nodes]
        for_other_side = (rows * runs.spread(log_odds)).sum(axis=0) * np.where(right, -1, 1)
        share = runs.spread(runs.sums(right) / runs.lengths)
        own = np.maximum(np.where(right, share, 1 - share), 1e-12)
        cost = -runs.sums(np.log(own + (1 - own) * np.exp(np.minimum(for_other_side, 50))))
        # Two values can be halved in only one way, so that much is free.
        sides = _GROUPING_CHARGE * np.maximum(cost - 2 * np.log(2), 0)
        # With more than two classes, the direction that orders the values was searched for too.
        n_classes = np.count_nonzero(totals, axis=0)
        return sides + _DIRECTION_CHARGE * np.sqrt(
            (runs.lengths - 2) * np.maximum(n_classes - 2, 0)
        )
