"""Value counts kept by period. They add up, so a window is ranked without its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparkid3.core.data.column_stats import FRACTION_UNIT, BinMapper, ColumnSpec, TableCounts
from sparkid3.core.data.schema import NUMBER_KINDS, folds_case, stored_dtype
from sparkid3.core.data.screening import why_unusable
from sparkid3.core.data.value_counts import ValueCounts, add_up, with_classes
from sparkid3.core.errors import InputError
from sparkid3.core.selection.bands import MANY_IDS, first_binning

_ID_ROWS = 5  # a column of many values, none of which has this many rows, is tested as an id
# Weights are whole numbers, so a finer unit is needed where periods' mean weights differ. It is at
# most this many times finer, and keeps the total small enough for doubles to add exactly.
_FINEST_RATIO = 4096
_MAX_TOTAL = 1 << 52


@dataclass(frozen=True, eq=False)
class PeriodCounts(TableCounts):
    """One period's counts, which `rank_periods` adds to others."""

    mean_weight: float = 1.0  # the weight that `unit` stands for


def period_of(counts: TableCounts, mean_weight: float) -> PeriodCounts:
    """Without the counts of id-like columns, which would tell each id's label."""
    columns = []
    for spec, own in counts.columns:
        why = _why_not_stored(spec, own) if spec.guarded and own.is_counted else None
        columns.append((spec, ValueCounts.uncounted(why) if why else own))
    return PeriodCounts(**{**vars(counts), "columns": columns}, mean_weight=mean_weight)


def _why_not_stored(spec: ColumnSpec, counts: ValueCounts) -> str | None:
    if why := why_unusable(counts, spec.kind, spec.name):
        return why
    if len(counts.values) > MANY_IDS and counts.rows[1:].max() < _ID_ROWS:
        once = replace(counts, rows=np.minimum(counts.rows, 1))
        return why_unusable(once, spec.kind, spec.name) and "id-like: each value has few rows"
    return None


def _common_scale(periods: Sequence[PeriodCounts]) -> tuple[list[int], int, float]:
    """A whole multiplier for each period's weights, their unit after that, and a row's worth."""
    if all(period.unit == 1 for period in periods):
        return [1] * len(periods), 1, 1.0
    rows = np.array([period.label_counts.rows.sum() for period in periods], float)
    steps = np.array([period.mean_weight / period.unit for period in periods])
    weights = steps * [period.label_counts.weight.sum() for period in periods]
    squares = weights**2 / rows / [period.evidence for period in periods]
    unit = FRACTION_UNIT * int(np.clip(_MAX_TOTAL / FRACTION_UNIT / rows.sum(), 1, _FINEST_RATIO))
    multipliers = np.maximum(np.rint(steps * unit * rows.sum() / weights.sum()), 1)
    evidence = weights.sum() ** 2 / rows.sum() / squares.sum()  # Kish's effective sample size
    return multipliers.astype(int).tolist(), unit, min(float(evidence), 1.0)


def add_periods(
    periods: Sequence[PeriodCounts], textbook: bool
) -> tuple[TableCounts, dict[str, str]]:
    """The counts of all the periods' rows, and the columns that not every period counted."""
    left_out = sum(period.rows_left_out for period in periods)
    periods = [period for period in periods if period.label_counts.rows.sum()] or periods[-1:]
    label = _agreed([(period.label, period.label_counts) for period in periods])
    if len({period.notes for period in periods}) > 1:
        raise InputError(
            f"The periods disagree on the bins of the label {label.name!r}. Count them again with "
            "the same label_bins (--label-bins)."
        )
    multipliers, unit, evidence = _common_scale(periods)
    bin_mapper = BinMapper(first_binning(textbook), unit, textbook)
    # Each text file shows a class by its own commonest spelling.
    spellings: dict[str, Any] = {}
    own = [
        [
            spellings.setdefault(name.lower(), name)
            if label.from_text and isinstance(name, str) and folds_case(name, label.letter_case)
            else name
            for name in period.label_counts.values.tolist()
        ]
        for period in periods
    ]
    classes = sorted({name for names in own for name in names})

    def total(spec: ColumnSpec, parts: Sequence[ValueCounts]) -> ValueCounts:
        dtype = np.result_type(*(part.values.dtype for part in parts if len(part.values)), np.int64)
        parts = [
            replace(part, values=part.values.astype(dtype), weight=part.weight * np.int64(times))
            for part, times in zip(parts, multipliers, strict=True)
        ]
        parts = [with_classes(part, names, classes) for part, names in zip(parts, own, strict=True)]
        return add_up(parts, spec.ordered)

    by_name = [{spec.name: (spec, counts) for spec, counts in p.columns} for p in periods]
    columns, incomplete = [], {}
    for name in by_name[-1]:
        parts = [period[name] for period in by_name if name in period]
        unusable = [counts.unusable for _, counts in parts if counts.unusable]
        if len(parts) < len(periods):
            incomplete[name] = "not counted in every period of the window"
        elif unusable:
            partly = f", in {len(unusable)} of {len(parts)} periods"
            incomplete[name] = unusable[-1] + (partly if len(unusable) < len(parts) else "")
        else:
            spec = _agreed(parts)
            added = total(spec, [counts for _, counts in parts])
            columns.append((spec, bin_mapper(spec, added)))
    labels = [
        replace(period.label_counts, values=np.array(names, stored_dtype(label.kind)))
        for period, names in zip(periods, own, strict=True)
    ]
    notes, evidence = periods[-1].notes, 1.0 if textbook else evidence
    by_class = total(label, labels)
    counts = TableCounts(label, by_class, columns, unit, left_out, evidence, notes, textbook)
    return counts, incomplete


def _agreed(parts: Sequence[tuple[ColumnSpec, ValueCounts]]) -> ColumnSpec:
    """The latest period's view of a column. A period that holds no values of it has no say."""
    specs = [spec for spec, counts in parts if len(counts.values)] or [parts[-1][0]]
    forms = {(s.kind if s.kind not in NUMBER_KINDS else "number", s.ordered) for s in specs}
    if len(forms) > 1 or len({spec.name.lower() for spec, _ in parts}) > 1:
        seen = ", ".join(sorted({f"{spec.name} ({spec.kind})" for spec in specs}))
        raise InputError(
            f"The periods disagree on a column: {seen}. Count them again with the same settings, "
            "naming the column as categorical if it holds codes."
        )
    return (
        specs[-1] if len({spec.kind for spec in specs}) == 1 else replace(specs[-1], kind="double")
    )
