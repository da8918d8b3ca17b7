"""Each value's rate, lift and weight of evidence, from a column's class counts."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import MISSING, Feature
from sparkid3.core.data.value_counts import ValueCounts
from sparkid3.core.display import whole
from sparkid3.core.results import ValueRow
from sparkid3.core.tree.leaf_values import positive_class, rarest_class


def class_of_interest(stats: TableStats, positive_label: Any = None) -> int:
    """The positive class, or the rarest where none stands out."""
    positive = positive_class(stats.label, positive_label, stats.totals)
    return rarest_class(stats.totals) if positive is None else positive


def bin_text(feature: Feature, code: int) -> str:
    """A category's value, or a band's bounds."""
    if not feature.ordered or code == MISSING:
        return feature.text(code) or '""'
    bounds = [f"> {feature.text(code - 1)}"] if code > 1 else []
    bounds += [f"<= {feature.text(code)}"] if code < len(feature.values) else []
    return " and ".join(bounds) or "any value"


def _against_the_rest(counts: ValueCounts, positive: int, unit: int) -> np.ndarray:
    """(2, codes): the rows of the positive class, and those of all the others."""
    hits = np.bincount(counts.code, counts.weight * (counts.klass == positive), len(counts.rows))
    return np.stack([hits, counts.weight_by_code() - hits]) / unit


def _weights_of_evidence(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight of evidence of each column of `table`, and its part of the information value.

    A bin that lacks one of the two classes would have an infinite weight. It gets half a row of
    that class, and rows of the other in the whole table's proportion, so its sign stays right.
    """
    totals = table.sum(axis=1, keepdims=True)
    if not totals.all():
        return np.zeros(table.shape[1]), np.zeros(table.shape[1])
    shares = table / totals
    padded = shares + ((table == 0) * 0.5 / totals).sum(axis=0)
    woe = np.log(padded[0] / padded[1])
    return woe, (shares[0] - shares[1]) * woe


def information_value(counts: ValueCounts, positive: int, unit: int) -> float:
    # An exact sum does not depend on the values' order, which differs in stored counts.
    return math.fsum(_weights_of_evidence(_against_the_rest(counts, positive, unit))[1].tolist())


def value_rows(
    feature: Feature, counts: ValueCounts, positive: int, unit: int, most: int
) -> list[ValueRow]:
    """A row for each value or band that occurs, with missing last.

    A category of more than `most` values has one row for all but its commonest. That row's `iv`
    is the sum of its values', so the rows still add up to the column's information value.
    """
    table = _against_the_rest(counts, positive, unit)
    sizes, (woe, iv) = table.sum(axis=0), _weights_of_evidence(table)
    total, base_rate = sizes.sum(), table[0].sum() / sizes.sum()

    def row(text: str, cells: np.ndarray, woe: float, iv: float) -> ValueRow:
        size = cells.sum()
        figures = size / total, cells[0] / size, cells[0] / size / base_rate, woe, iv
        return ValueRow(feature.name, text, whole(size), *map(float, figures))

    def own_rows(codes: list[int]) -> list[ValueRow]:
        return [row(bin_text(feature, c), table[:, c], woe[c], iv[c]) for c in codes if sizes[c]]

    codes, others = np.arange(1, len(sizes)), []
    if len(codes) > most and not feature.ordered:
        codes, rare = np.split(codes[np.argsort(-sizes[1:], kind="stable")], [most - 1])
        pooled = table[:, rare].sum(axis=1)
        pooled_woe, _ = _weights_of_evidence(np.stack([pooled, table.sum(axis=1) - pooled], 1))
        others = [row(f"({len(rare):,} other values)", pooled, pooled_woe[0], iv[rare].sum())]
    return [*own_rows(sorted(codes.tolist())), *others, *own_rows([MISSING])]
