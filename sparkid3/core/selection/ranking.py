"""Ranking columns, and showing one column's gain worked out, from column statistics alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.value_counts import ValueCounts
from sparkid3.core.display import Displayed, Section, Table, whole
from sparkid3.core.errors import InputError, require_choice
from sparkid3.core.results import RankedFeature, Ranking, ValueTable, field_names, pandas_frame
from sparkid3.core.selection.bands import banded, without_repeated_ids
from sparkid3.core.selection.values import (
    bin_text,
    class_of_interest,
    information_value,
    value_rows,
)
from sparkid3.core.stats.entropy import entropy_bits
from sparkid3.core.stats.joint_counts import summarise_cells
from sparkid3.core.stats.subset_score import score_summaries

if TYPE_CHECKING:
    import pandas as pd

_SCORES = ("adjusted_gain", "gain", "gain_ratio", "symmetric_uncertainty", "p_value")
RANK_BY = (*_SCORES, "information_value")
_VALUES_KEPT = 50  # a ranking's value table has at most this many rows for a category
_SHOWN_BRANCHES = 40


def rank_order(by: str | None, textbook: bool) -> str:
    by = by or ("gain" if textbook else "adjusted_gain")
    require_choice("The figure to rank by", by, RANK_BY)
    return by


def _figures(
    stats: TableStats, columns: dict[str, ValueCounts], trials: dict[str, float]
) -> dict[str, dict]:
    summaries = [summarise_cells(counts.code, counts.weight) for counts in columns.values()]
    names, unit = [(name,) for name in columns], stats.unit / stats.evidence
    scores = score_summaries(names, summaries, stats.totals, unit, trials)
    two_classes = len(stats.totals) == 2
    return {
        name: {
            **{figure: getattr(score, figure) for figure in _SCORES},
            "information_value": information_value(counts, 1, stats.unit) if two_classes else None,
            "distinct": counts.distinct,
            "missing": int(counts.rows[0]),
            "cuts": counts.cuts,
        }
        for (name, counts), score in zip(columns.items(), scores, strict=True)
    }


def rank_columns(
    stats: TableStats, by: str, positive_label: Any = None, most_values: int = _VALUES_KEPT
) -> Ranking:
    """Columns that were set aside come last, whatever their figures.

    `most_values` bounds each category's rows in the value table; 0 makes no table.
    """
    if by == "information_value" and len(stats.totals) != 2:
        raise InputError(
            f"Information value needs a label of two classes, but {stats.label.name!r} has "
            f"{len(stats.totals):,}. Rank by another figure, such as adjusted_gain."
        )
    stats, trials = banded(without_repeated_ids(stats))
    usable = {f.name: counts for f, counts in zip(stats.features, stats.counts, strict=True)}
    aside = {name: c for name, c in stats.set_aside_counts.items() if c.is_counted}
    figures = _figures(stats, usable | aside, trials)

    def standing(name: str) -> tuple[float, float]:
        if by == "p_value":  # it underflows to 0 on large tables, so the adjusted gain breaks ties
            return float(f"{figures[name][by]:.9e}"), -round(figures[name]["adjusted_gain"], 10)
        return -round(figures[name][by], 10), 0

    leaks = stats.leaks(range(len(usable)))
    notes = {leak.feature: f"likely leak: {leak.reason}" for leak in leaks} | stats.set_aside
    order = [*sorted(usable, key=standing), *stats.set_aside]
    return Ranking(
        label=stats.label.name,
        by=by,
        rows_used=stats.rows_used,
        rows_left_out=stats.rows_left_out,
        class_entropy=entropy_bits(stats.totals),
        features=[
            RankedFeature(name, rank, **figures.get(name, {}), note=notes.get(name))
            for rank, name in enumerate(order, start=1)
        ],
        set_aside=stats.set_aside,
        leaks=leaks,
        notes=list(stats.notes),
        values=None if most_values == 0 else _values(stats, order, positive_label, most_values),
    )


def _values(stats: TableStats, order: list[str], positive_label: Any, most: int) -> ValueTable:
    positive = class_of_interest(stats, positive_label)
    rows = {
        feature.name: value_rows(feature, counts, positive, stats.unit, most)
        for feature, counts in zip(stats.features, stats.counts, strict=True)
    }
    return ValueTable(
        label=stats.label.name,
        positive=bin_text(stats.label, positive + 1),
        base_rate=float(stats.totals[positive] / stats.totals.sum()),
        rows=[row for name in order for row in rows.get(name, ())],
    )


@dataclass(frozen=True)
class BranchWorking:
    value: str
    counts: list[float]  # by class
    entropy: float


@dataclass(frozen=True, repr=False)
class GainWorking(Displayed):
    feature: str
    label: str
    classes: list[str]
    counts: list[float]
    entropy: float
    branches: list[BranchWorking]
    remainder: float  # the branches' entropies, weighted by their rows
    gain: float

    def to_pandas(self) -> pd.DataFrame:
        """A row for each branch: its value, its counts by class and its entropy."""
        return pandas_frame(self.branches, field_names(BranchWorking))

    def sections(self) -> list[Section]:
        total, shown = whole(sum(self.counts)), self.branches[:_SHOWN_BRANCHES]
        shares = [f"{whole(sum(branch.counts)):.10g}/{total:.10g}" for branch in shown]
        terms = [f"{share} x {b.entropy:.3f}" for share, b in zip(shares, shown, strict=True)]
        hidden = len(self.branches) - len(shown)
        spread = ", ".join(f"{n:.10g} {c}" for n, c in zip(self.counts, self.classes, strict=True))
        return [
            f"Entropy({self.label}) = Entropy({spread}) = {self.entropy:.3f} bits",
            Table(
                [self.feature, *self.classes, "share", "entropy"],
                [[b.value, *b.counts, s, b.entropy] for s, b in zip(shares, shown, strict=True)],
            ),
            f"Weighted entropy = {' + '.join(terms)}"
            f"{f' + {hidden:,} more branches' if hidden else ''} = {self.remainder:.3f}",
            f"Gain({self.feature}) = {self.entropy:.3f} - {self.remainder:.3f} "
            f"= {self.gain:.3f} bits",
        ]


def gain_working(stats: TableStats) -> GainWorking:
    """The working for a table that has one feature."""
    stats, _ = banded(stats)
    (feature,), (counts,) = stats.features, stats.counts
    table, last = counts.dense(len(stats.totals)) / stats.unit, len(feature.values)
    branches = [
        BranchWorking(
            bin_text(feature, code), list(map(whole, table[code])), entropy_bits(table[code])
        )
        for code in np.roll(np.arange(last + 1), -1).tolist()
        if table[code].any()
    ]
    entropy, gain = entropy_bits(stats.totals), _figures(stats, {"": counts}, {})[""]["gain"]
    return GainWorking(
        feature=feature.name,
        label=stats.label.name,
        classes=[bin_text(stats.label, code) for code in range(1, stats.label.width)],
        counts=list(map(whole, stats.totals / stats.unit)),
        entropy=entropy,
        branches=branches,
        remainder=entropy - gain,
        gain=gain,
    )
