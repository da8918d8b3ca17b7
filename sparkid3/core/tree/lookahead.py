"""Finding two columns that matter only together, at a large node where none matters alone.

Each column is cut into a few groups, and one pass counts every pair. A second pass counts the
winning column's own codes beside its partner's groups, to place its thresholds.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.data.schema import MISSING
from sparkid3.core.stats.cross_tables import Grouping
from sparkid3.core.stats.entropy import first_best, impurity
from sparkid3.core.stats.significance import z_score
from sparkid3.core.tree.segments import Segments

MAX_COLUMNS = 40
_MAX_GROUPS = 64
_MAX_CELLS = 4_000_000
_ROWS_PER_GROUP = 5
_LEAST_Z = 4.5
_LEAD = 3  # a pair must gain this many times what the best column gains alone


@dataclass(frozen=True, eq=False)
class Interaction:
    column: int  # a position among the candidate columns
    branch_of_code: np.ndarray
    charge: float  # in nats of the counted rows


@dataclass(frozen=True, eq=False)
class Lookahead:
    """For one node. `runs` has a run for each candidate column."""

    counter: Counter
    runs: Segments
    columns: np.ndarray
    widths: np.ndarray
    ordered: np.ndarray
    unit: int
    evidence: float

    def interaction(self, best_alone: float) -> Interaction | None:
        """`best_alone` is the most that one column gains here, in nats of evidence."""
        totals = self.runs.sums(self.runs.counts)[:, 0] * self.evidence / self.unit
        varying = np.flatnonzero(self.runs.lengths > 1)
        narrowest = varying[np.argsort(self.runs.lengths[varying], kind="stable")[:MAX_COLUMNS]]
        groups = {i: self._grouping(i, totals.sum()) for i in sorted(narrowest.tolist())}
        pairs = sorted(combinations(groups, 2), key=lambda p: groups[p[0]].size * groups[p[1]].size)
        sizes = np.array([groups[a].size * groups[b].size for a, b in pairs])
        fits = (sizes * _ROWS_PER_GROUP <= totals.sum()) & (
            sizes.cumsum() * len(totals) < _MAX_CELLS
        )
        if not (pairs := pairs[: np.count_nonzero(fits)]):
            return None
        tables = self._count([(groups[a], groups[b]) for a, b in pairs])
        information, by_chance = np.array([*map(_information, tables)]).T
        z_scores, excess = z_score(information, by_chance), information - by_chance
        best = int(np.argmax(np.round(z_scores, 6)))
        if z_scores[best] < _LEAST_Z or excess[best] < _LEAD * best_alone:
            return None
        own, partner = sorted(pairs[best], key=lambda i: groups[i].size)
        if self.ordered[own]:
            every_code = Grouping(int(self.columns[own]), np.arange(self.widths[own]))
            branch = _branches(self._count([(every_code, groups[partner])])[0], ordered=True)
        else:
            table = tables[best] if own == pairs[best][0] else tables[best].swapaxes(0, 1)
            branch = _branches(table, ordered=False)[groups[own].group_of_code]
        charge = np.log(len(pairs)) + (
            len(np.unique(branch[self.runs.take(np.array([own])).codes])) - 1
        ) * (np.count_nonzero(totals) - 1)
        return Interaction(own, branch, float(charge / self.evidence))

    def _count(self, pairs: list[tuple[Grouping, Grouping]]) -> list[np.ndarray]:
        return [table * (self.evidence / self.unit) for table in self.counter.cross_tabulate(pairs)]

    def _grouping(self, i: int, rows: float) -> Grouping:
        """A group for each value if they are few. Otherwise quantiles, or the commonest values."""
        run = self.runs.take(np.array([i]))
        sizes, most = run.counts.sum(axis=0, dtype=np.int64), int(np.sqrt(rows / _ROWS_PER_GROUP))
        if not self.ordered[i]:
            group = np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), _MAX_GROUPS - 1)
        elif len(sizes) <= min(most, _MAX_GROUPS):
            group = np.arange(len(sizes))
        else:
            sizes[run.codes == MISSING] = 0
            n_quantiles = 8 if most > 25 else 4 if most > 5 else 2
            quantile = (sizes.cumsum() - sizes / 2) * n_quantiles // sizes.sum()
            group = np.unique(np.where(sizes > 0, quantile, -1), return_inverse=True)[1]
        group_of_code = np.zeros(self.widths[i], np.int64)
        group_of_code[run.codes] = group
        return Grouping(int(self.columns[i]), group_of_code)


def _information(table: np.ndarray) -> tuple[float, float]:
    """What a pair gains, and what chance would give it. `table` is (groups, groups, classes)."""
    totals = table.sum(axis=(0, 1))
    information = impurity(totals) - impurity(table).sum()
    freedom = (np.count_nonzero(table.sum(axis=2)) - 1) * (np.count_nonzero(totals) - 1)
    # In thin cells, chance gives up to a fifth more than half a nat for each degree of freedom.
    return float(information), float(0.6 * freedom)


def _branches(table: np.ndarray, ordered: bool) -> np.ndarray:
    """Each code's branch, from halvings that gain within the partner's groups.

    `table` is (codes, the partner's groups, classes). Missing values of a number stay apart.
    """
    seen = ordered + np.flatnonzero(table[int(ordered) :].any(axis=(1, 2)))
    branch, pending = np.zeros(len(table), np.int64), [seen]
    branch[seen] = 1
    while pending:
        if len(codes := pending.pop()) < 2:
            continue
        is_first, whole = len(codes) == len(seen), table[codes].sum(axis=0)
        if not ordered:
            shares = whole / np.maximum(whole.sum(axis=1, keepdims=True), 1e-300)
            surplus = table[codes] - table[codes].sum(axis=2, keepdims=True) * shares
            place = np.linalg.svd(surplus.reshape(len(codes), -1), full_matrices=False)[0][:, 0]
            codes = codes[np.argsort(np.round(place, 9), kind="stable")]
        left = table[codes].cumsum(axis=0)[:-1]
        right = np.maximum(whole - left, 0)
        gains = impurity(whole).sum() - (impurity(left) + impurity(right)).sum(axis=1)
        cut = int(first_best(gains, 1e-6))
        new_shares = np.count_nonzero(whole) - np.count_nonzero(whole.any(axis=1))
        if is_first or gains[cut] > new_shares + (np.log(len(codes)) if ordered else len(codes)):
            branch[codes[cut + 1 :]] = branch.max() + 1
            pending += [codes[: cut + 1], codes[cut + 1 :]]
    return branch
