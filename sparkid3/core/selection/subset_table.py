"""Scores of subsets, counted a batch at a time and never twice."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.results import Redundancy
from sparkid3.core.stats.joint_counts import GroupSummary, summarise_cells, summarise_table
from sparkid3.core.stats.subset_score import SubsetScore, score_summaries

type Names = tuple[str, ...]


@dataclass(frozen=True)
class PairFigures:
    """(anchors, others), in bits. Each pair is an anchor together with one of the others."""

    gain: np.ndarray
    expected_gain: np.ndarray
    entropy: np.ndarray


class SubsetScores:
    """What an evaluator may ask about the table. Each call is a pass, so ask for many at once."""

    def __init__(
        self,
        stats: TableStats,
        make_counter: Callable[[TableStats], Counter],
        log_trials: Mapping[str, float] | None = None,
    ) -> None:
        """`make_counter` encodes the rows by `stats`. `log_trials` comes from `banded`."""
        self.stats, self._make_counter, self._log_trials = stats, make_counter, log_trials
        self.index = {feature.name: i for i, feature in enumerate(stats.features)}
        names: list[Names] = [(), *((name,) for name in self.index)]
        summaries = [summarise_table(stats.totals[:, None])]
        summaries += [summarise_cells(counts.code, counts.weight) for counts in stats.counts]
        self._known = {frozenset(s.features): s for s in self._scored(names, summaries)}
        self._pairs: dict[str, np.ndarray] = {}

    @cached_property
    def counter(self) -> Counter:
        return self._make_counter(self.stats)

    def _scored(self, names: list[Names], summaries: list[GroupSummary]) -> list[SubsetScore]:
        unit = self.stats.unit / self.stats.evidence
        return score_summaries(names, summaries, self.stats.totals, unit, self._log_trials)

    def of(self, subsets: Sequence[Sequence[str]]) -> list[SubsetScore]:
        keys = [frozenset(subset) for subset in subsets]
        new = list(dict.fromkeys(key for key in keys if key not in self._known))
        if new:
            names = [tuple(sorted(key, key=self.index.__getitem__)) for key in new]
            found = self.counter.summarise([tuple(self.index[n] for n in each) for each in names])
            self._known.update(zip(new, self._scored(names, found), strict=True))
        return [self._known[key] for key in keys]

    def one(self, *features: str) -> SubsetScore:
        return self.of([features])[0]

    def singles(self, names: Sequence[str], figure: str) -> np.ndarray:
        return np.array([getattr(score, figure) for score in self.of([(n,) for n in names])])

    def pairs(self, anchors: Sequence[str], others: Sequence[str]) -> PairFigures:
        columns = np.array([self.index[name] for name in others], np.int64)
        rows = [self._pairs.setdefault(a, np.full((3, len(self.index)), np.nan)) for a in anchors]
        new = [
            (anchor, others[i])
            for anchor, row in zip(anchors, rows, strict=True)
            for i in np.flatnonzero(np.isnan(row[0, columns])).tolist()
        ]
        for (anchor, other), score in zip(new, self.of(new), strict=True):
            figures = score.gain, score.expected_gain, score.entropy
            self._pairs[anchor][:, self.index[other]] = figures
        stacked = np.array([row[:, columns] for row in rows]).reshape(len(rows), 3, len(columns))
        return PairFigures(*stacked.transpose(1, 0, 2))

    def shared_information(self, anchors: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """(anchors, others): the mutual information between features."""
        apart = self.singles(anchors, "entropy")[:, None] + self.singles(others, "entropy")
        return np.maximum(apart - self.pairs(anchors, others).entropy, 0)

    def symmetric_uncertainty(self, anchors: Sequence[str], others: Sequence[str]) -> np.ndarray:
        apart = self.singles(anchors, "entropy")[:, None] + self.singles(others, "entropy")
        return 2 * self.shared_information(anchors, others) / np.maximum(apart, 1e-300)

    def redundancy(self, names: Sequence[str]) -> Redundancy:
        matrix = np.round(self.symmetric_uncertainty(names, names), 12)
        binned = [name for name in names if self._is_binned(self.index[name])]
        return Redundancy(list(names), matrix.tolist(), binned)

    def _is_binned(self, column: int) -> bool:
        counts = self.stats.counts[column]
        pooled = counts.distinct != np.count_nonzero(counts.rows)
        return self.stats.features[column].ordered and bool(pooled)
