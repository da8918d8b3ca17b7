"""The first pass over a table: every column's value counts, and the features made from them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal

import numpy as np

from sparkid3.core.data.binning import quantile_bins, tree_bins
from sparkid3.core.data.copies import RARE_ROWS, copies_by_value, copies_in_table
from sparkid3.core.data.label_bins import LabelBins, is_continuous
from sparkid3.core.data.schema import (
    NUMBER_KINDS,
    TIME_KINDS,
    Feature,
    Kind,
    LetterCase,
    folds_case,
)
from sparkid3.core.data.screening import MANY_VALUES, find_leak, why_unusable
from sparkid3.core.data.supervised_binning import mdl_bins
from sparkid3.core.data.time_strings import NOT_TIMES, time_form
from sparkid3.core.data.value_counts import MAX_CLASSES, ValueCounts, add_up
from sparkid3.core.errors import InputError, changed_input
from sparkid3.core.results import Leak

type Binning = Literal["quantile", "mdl", "digest"]
_NOTED_COPIES = 1.2
FRACTION_UNIT = 1 << 16  # what a weight of 1 counts as, once weights are rescaled to a mean of 1


@dataclass(frozen=True)
class ColumnSpec:
    """A column that takes part, and how to read it. The last two fields are those of `Feature`."""

    name: str
    kind: Kind
    ordered: bool = False
    # A guarded candidate may be set aside. A guarded label is refused if it looks continuous.
    guarded: bool = False
    letter_case: LetterCase = "auto"
    from_text: bool = False  # so spellings that differ in case were folded, as the rule allows
    from_string: bool = False
    path: tuple[str | int, ...] = ()

    def feature(self, values: np.ndarray, missing_share: float = 0.0) -> Feature:
        described = self.name, self.kind, self.ordered, values, self.letter_case, missing_share
        return Feature(*described, from_string=self.from_string, path=tuple(self.path))


@dataclass(frozen=True)
class BinMapper:
    """Bins a column's total counts on the executors, so that the driver gets only what it needs."""

    binning: Binning
    unit: int = 1
    textbook: bool = False

    def withholds(self, spec: ColumnSpec, counts: ValueCounts) -> str | None:
        """Why the column's values must not be sent, if so."""
        guarded = spec.guarded and self.binning != "digest"
        return why_unusable(counts, spec.kind, spec.name) if guarded else None

    def __call__(self, spec: ColumnSpec, counts: ValueCounts) -> ValueCounts:
        if not counts.is_counted:
            return counts
        form = time_form(counts.values) if spec.kind == "string" else NOT_TIMES
        form = min(form, counts.time_form)
        if self.binning == "digest":
            return (
                replace(_digested(spec, counts), time_form=form)
                if spec.kind == "string"
                else counts
            )
        why, copies = self.withholds(spec, counts), copies_by_value(counts, spec.ordered)
        distinct = None if counts.shift else int(np.count_nonzero(counts.rows))
        if spec.ordered and self.binning == "quantile":
            counts = quantile_bins(counts) if self.textbook else tree_bins(counts)
        elif spec.ordered:
            counts = mdl_bins(counts, spec.kind, self.unit)
        found = {"unusable": why, "distinct": distinct, "copies": copies, "time_form": form}
        return replace(counts, values=counts.values[:0] if why else counts.values, **found)  # type: ignore[arg-type]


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
    copies: float = 1.0  # the part of `evidence` that copies explain: how many rows are worth one
    insisted: frozenset[str] = frozenset()  # features that may not be set aside
    label_bins: LabelBins | None = None
    screened_out: int = 0  # elements of wide arrays that were passed over for gaining less

    @property
    def widths(self) -> np.ndarray:
        return np.array([feature.n_codes for feature in self.features], np.int64)

    @cached_property
    def label_means(self) -> np.ndarray:
        """The mean of a binned label in each class."""
        assert self.label_bins
        return self.label_bins.means(self.label.values)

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
    evidence: float = 1.0  # what a counted row is worth, given how uneven the weights are
    notes: tuple[str, ...] = ()
    textbook: bool = False


def table_stats(table_counts: TableCounts, set_aside: dict[str, str]) -> TableStats:
    """Check the counts, and sort the columns into features and those set aside."""
    label, label_counts = table_counts.label, table_counts.label_counts
    rows = int(label_counts.rows.sum())
    _check_label(label, label_counts, table_counts.rows_left_out, table_counts.textbook)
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
    totals, counted = label_counts.weight_by_code()[1:], [c for _, c in table_counts.columns]
    copies, notes = 1.0, table_counts.notes
    if not table_counts.textbook:
        copies = copies_in_table(counted, totals, weighted=totals.sum() != rows)
    if copies > _NOTED_COPIES:
        notes += (
            f"Rows seem to be copies of each other, so {copies:.3g} count as one in every test.",
        )
    return TableStats(
        label=label.feature(label_counts.values),
        totals=totals,
        unit=table_counts.unit,
        rows_used=rows,
        rows_left_out=table_counts.rows_left_out,
        features=tuple(feature for feature, _ in kept),
        counts=tuple(counts for _, counts in kept),
        set_aside={**set_aside, **{name: str(c.unusable) for name, c in unusable.items()}},
        set_aside_counts=unusable,
        evidence=table_counts.evidence / copies,
        notes=notes,
        copies=copies,
        insisted=frozenset(spec.name for spec, _ in table_counts.columns if not spec.guarded),
    )


def with_rare_values_pooled(stats: TableStats) -> TableStats:
    """For a default tree: in a category of many values, those with few rows become one value.

    That keeps an id from winning. A column that has only rare values is set aside.
    """
    kept, set_aside = [], dict(stats.set_aside)
    for feature, counts in zip(stats.features, stats.counts, strict=True):
        is_common = counts.rows[1:] >= RARE_ROWS * stats.copies
        stays_whole = is_common.all() or (feature.name in stats.insisted and not is_common.any())
        if feature.ordered or len(feature.values) <= MANY_VALUES or stays_whole:
            kept.append((feature, counts))
        elif not is_common.any() and not counts.rows[0]:
            least = RARE_ROWS * stats.copies
            set_aside[feature.name] = f"id-like: none of its many values has {least:.0f} rows"
        else:
            values = feature.values[is_common]
            new_code = np.append(0, np.where(is_common, is_common.cumsum(), len(values) + 1))
            counts = counts.recoded(new_code, np.append(values, feature.values[~is_common][:1]))
            other_share = int(counts.rows[-1]) / stats.rows_used
            kept.append((replace(feature, values=values, other_share=other_share), counts))
    features, counted = tuple(f for f, _ in kept), tuple(c for _, c in kept)
    return replace(stats, features=features, counts=counted, set_aside=set_aside)


CONTINUOUS = "looks continuous"


def check_classes(label: ColumnSpec, classes: Collection[Any]) -> None:
    """Refuse a label that has too many values, even if only some of them are known so far."""
    is_number = label.kind in NUMBER_KINDS
    if (label.guarded and is_number and is_continuous(list(classes))) or (
        len(classes) > MAX_CLASSES and label.kind in NUMBER_KINDS + TIME_KINDS
    ):
        raise continuous_label(label)
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The label {label.name!r} has more than {MAX_CLASSES:,} classes, which is the limit. "
            "Check that it is the right column, or group its rare values."
        )


def continuous_label(label: ColumnSpec) -> InputError:
    return InputError(
        f"The label {label.name!r} {CONTINUOUS}, as it has so many distinct values. Use "
        "ID3Regressor (--task regression). If they really are classes, and at most "
        f"{MAX_CLASSES:,}, name the label in categoricalCols."
    )


def _check_label(
    label: ColumnSpec, counts: ValueCounts, rows_left_out: int, textbook: bool
) -> None:
    rows, classes = int(counts.rows.sum()), counts.values
    if rows == 0 and rows_left_out:
        raise InputError(
            f"None of the {rows_left_out:,} rows can be used: in each, the label {label.name!r} "
            "is null or the weight is zero. Check the label column."
        )
    if rows == 0:
        raise InputError("The table has no rows. Check the path and any filter.")
    if textbook and label.kind in NUMBER_KINDS and len(classes) > 20:
        fractional = classes.dtype.kind == "f" and np.any(classes != np.floor(classes))
        if fractional or (len(classes) > 100 and 2 * len(classes) > rows):
            raise continuous_label(label)
