"""The first pass over a table: every column's value counts, and the features made from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Literal

import numpy as np

from sparkid3.core.data.binning import quantile_bins
from sparkid3.core.data.schema import (
    NUMBER_KINDS,
    TIME_KINDS,
    Feature,
    Kind,
    LetterCase,
    folds_case,
)
from sparkid3.core.data.screening import find_leak, why_unusable
from sparkid3.core.data.supervised_binning import mdl_bins
from sparkid3.core.data.value_counts import MAX_CLASSES, ValueCounts, add_up
from sparkid3.core.errors import InputError, changed_input
from sparkid3.core.results import Leak

type Binning = Literal["quantile", "mdl", "digest"]
FRACTION_UNIT = 1 << 16  # what a weight of 1 counts as, when weights are fractional


@dataclass(frozen=True)
class ColumnSpec:
    name: str
    kind: Kind
    ordered: bool = False
    guarded: bool = False  # may be set aside; otherwise the user insists on it
    letter_case: LetterCase = "auto"
    from_text: bool = False  # so spellings that differ in case were folded, as the rule allows

    def feature(self, values: np.ndarray, missing_share: float = 0.0) -> Feature:
        return Feature(self.name, self.kind, self.ordered, values, self.letter_case, missing_share)


@dataclass(frozen=True)
class BinMapper:
    """Bins a column's total counts on the executors, so that the driver gets only what it needs."""

    binning: Binning
    unit: int = 1

    def withholds(self, spec: ColumnSpec, counts: ValueCounts) -> str | None:
        """Why the column's values must not be sent, if so."""
        guarded = spec.guarded and self.binning != "digest"
        return why_unusable(counts, spec.kind) if guarded else None

    def __call__(self, spec: ColumnSpec, counts: ValueCounts) -> ValueCounts:
        if not counts.is_counted:
            return counts
        if self.binning == "digest":
            return _digested(spec, counts) if spec.kind == "string" else counts
        why = self.withholds(spec, counts)
        distinct = None if counts.shift else int(np.count_nonzero(counts.rows))
        if spec.ordered and self.binning == "quantile":
            counts = quantile_bins(counts)
        elif spec.ordered:
            counts = mdl_bins(counts, spec.kind, self.unit)
        values = counts.values[:0] if why else counts.values
        return replace(counts, values=values, unusable=why, distinct=distinct)


def _digested(spec: ColumnSpec, counts: ValueCounts) -> ValueCounts:
    """Stored counts must match up across periods, but need not reveal their strings."""
    texts = (
        text.lower() if spec.from_text and folds_case(text, spec.letter_case) else text
        for text in counts.values
    )
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return add_up([replace(counts, values=np.frombuffer(digests, "<i8"))], ordered=False)


@dataclass(frozen=True, eq=False)
class TableStats:
    """A table's label and usable features, each with its class counts by code."""

    label: Feature
    totals: np.ndarray  # weight by class
    unit: int  # what a weight of 1 counts as
    rows_used: int
    rows_left_out: int
    features: tuple[Feature, ...]
    counts: tuple[ValueCounts, ...]  # of each feature
    set_aside: dict[str, str]  # column -> why
    set_aside_counts: dict[str, ValueCounts]
    evidence: float = 1.0  # what a counted row is worth: under 1 with copies or uneven weights
    notes: tuple[str, ...] = ()  # what users should know of how the table was counted

    @property
    def widths(self) -> np.ndarray:
        return np.array([feature.width for feature in self.features], np.int64)

    def leaks(self, among: Sequence[int]) -> list[Leak]:
        found = (find_leak(self.features[i], self.counts[i], self.label, self.unit) for i in among)
        return [leak for leak in found if leak]


@dataclass(frozen=True, eq=False)
class TableCounts:
    """The value counts of a table's columns, as an engine made them and before any checks."""

    label: ColumnSpec
    label_counts: ValueCounts
    columns: Sequence[tuple[ColumnSpec, ValueCounts]]
    unit: int
    rows_left_out: int


def table_stats(table_counts: TableCounts, set_aside: dict[str, str]) -> TableStats:
    """Check the counts, and sort the columns into features and those set aside."""
    label, label_counts = table_counts.label, table_counts.label_counts
    rows = int(label_counts.rows.sum())
    _check_label(label, label_counts, table_counts.rows_left_out)
    kept, unusable = [], {}
    for spec, counts in table_counts.columns:
        if counts.unusable and not spec.guarded:
            raise InputError(
                f"The column {spec.name!r} has {counts.unusable}, which is the limit. "
                "Group its values, or leave it out."
            )
        if counts.is_counted and counts.rows.sum() != rows:
            raise changed_input()
        if counts.unusable:
            unusable[spec.name] = counts
        else:
            kept.append((spec.feature(counts.values, int(counts.rows[0]) / rows), counts))
    return TableStats(
        label=label.feature(label_counts.values),
        totals=label_counts.weight_by_code()[1:],
        unit=table_counts.unit,
        rows_used=rows,
        rows_left_out=table_counts.rows_left_out,
        features=tuple(feature for feature, _ in kept),
        counts=tuple(counts for _, counts in kept),
        set_aside={**set_aside, **{name: str(c.unusable) for name, c in unusable.items()}},
        set_aside_counts=unusable,
    )


def too_many_classes(label: ColumnSpec, distinct: str = f"more than {MAX_CLASSES:,}") -> InputError:
    if label.kind in NUMBER_KINDS + TIME_KINDS:
        return InputError(
            f"The label {label.name!r} looks continuous: it has {distinct} distinct values. "
            "ID3 predicts classes, so bin the label into ranges or use a regression model."
        )
    return InputError(
        f"The label {label.name!r} has {distinct} classes, which is the limit. "
        "Check that it is the right column, or group its rare values."
    )


def _check_label(label: ColumnSpec, counts: ValueCounts, rows_left_out: int) -> None:
    rows, classes = int(counts.rows.sum()), counts.values
    if rows == 0 and rows_left_out:
        raise InputError(
            f"None of the {rows_left_out:,} rows can be used: in each, the label {label.name!r} "
            "is null or the weight is zero. Check the label column."
        )
    if rows == 0:
        raise InputError("The table has no rows. Check the path and any filter.")
    if label.kind in NUMBER_KINDS and len(classes) > 20:
        fractional = classes.dtype.kind == "f" and np.any(classes != np.floor(classes))
        if fractional or (len(classes) > 100 and 2 * len(classes) > rows):
            raise too_many_classes(label, f"{len(classes):,}")
