"""Value counts kept by period. They add up, so a window is ranked without its rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sparkid3.core.data.column_stats import BinMapper, Binning, ColumnSpec, TableCounts
from sparkid3.core.data.schema import NUMBER_KINDS, folds_case, stored_dtype
from sparkid3.core.data.value_counts import ValueCounts, add_up, with_classes
from sparkid3.core.errors import InputError


def without_ids(period: TableCounts) -> TableCounts:
    """Without the counts of id-like columns, which would tell each id's label."""
    columns = [
        (spec, ValueCounts.uncounted(why) if why else counts)
        for spec, counts in period.columns
        for why in [counts.is_counted and BinMapper("quantile").withholds(spec, counts)]
    ]
    return replace(period, columns=columns)


def add_periods(
    periods: Sequence[TableCounts], binning: Binning
) -> tuple[TableCounts, dict[str, str]]:
    """The counts of all the periods' rows, and the columns that not every period counted."""
    left_out = sum(period.rows_left_out for period in periods)
    periods = [period for period in periods if period.label_counts.rows.sum()] or periods[-1:]
    label = _agreed([(period.label, period.label_counts) for period in periods])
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
            with_classes(replace(part, values=part.values.astype(dtype)), names, classes)
            for part, names in zip(parts, own, strict=True)
        ]
        return BinMapper(binning)(spec, add_up(parts, spec.ordered))

    by_name = [{spec.name: (spec, counts) for spec, counts in p.columns} for p in periods]
    columns, incomplete = [], {}
    for name in by_name[-1]:
        parts = [period[name] for period in by_name if name in period]
        unusable = [counts.unusable for _, counts in parts if counts.unusable]
        if len(parts) < len(periods):
            incomplete[name] = "not counted in every period of the window"
        elif unusable:
            partly = f", in {len(unusable)} of {len(parts)} periods" * (len(unusable) < len(parts))
            incomplete[name] = unusable[-1] + partly
        else:
            spec = _agreed(parts)
            columns.append((spec, total(spec, [counts for _, counts in parts])))
    labels = [
        replace(period.label_counts, values=np.array(names, stored_dtype(label.kind)))
        for period, names in zip(periods, own, strict=True)
    ]
    return TableCounts(label, total(label, labels), columns, 1, left_out), incomplete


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
