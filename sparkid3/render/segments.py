"""A tree's leaves as a list of groups, each with its size and its rate."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sparkid3.core.display import Displayed, Section, Table, whole
from sparkid3.core.results import field_names, pandas_frame
from sparkid3.core.tree.rates import Rates, node_rates
from sparkid3.core.tree.structure import LEAF, FlatTree
from sparkid3.render.wording import (
    MOST_VALUES,
    amount_words,
    count_words,
    counted,
    percent,
    quoted,
    rate_percent,
    rule_words,
    value_words,
)

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_SEGMENTS = 12
_RULE_WIDTH = 76


@dataclass(frozen=True)
class Segment:
    """One group of the training rows."""

    leaf: int
    rule: str
    rows: float
    share: float  # of all rows
    rate: float  # the observed share of the class, or a numeric label's mean
    low: float  # the rate's 95% interval
    high: float
    lift: float  # the rate over the whole table's


class _RuleTable(Table):
    """A rule, and then numbers that are already worded."""

    def numeric_columns(self) -> list[bool]:
        return [i > 0 for i in range(len(self.header))]

    def to_text(self) -> str:
        """A long rule goes on over several lines, so that the figures stay in view."""
        rows = []
        for rule, *figures in self.rows:
            first, *others = textwrap.wrap(
                rule, _RULE_WIDTH, subsequent_indent="  ", break_on_hyphens=False
            )
            rows += [[first, *figures], *([line, *[""] * len(figures)] for line in others)]
        return Table.to_text(_RuleTable(self.header, rows))


class Segments(Displayed):
    """A sequence of `Segment`, highest rate first. `label` is the class whose rate they give."""

    def __init__(self, flat: FlatTree, label: Any = None) -> None:
        self._flat, self._rates = flat, (rates := node_rates(flat, label))
        self.label = None if rates.shown_class is None else flat.classes[rates.shown_class]
        leaves = np.flatnonzero(flat.feature == LEAF)
        leaves = leaves[np.lexsort((-rates.rows[leaves], -rates.rate[leaves]))]
        figures = rates.rows / rates.rows[0], rates.rate, rates.low, rates.high, rates.lift
        self._segments = [
            Segment(
                leaf,
                rule_words(flat.path(leaf)),
                whole(rates.rows[leaf]),
                *(float(figure[leaf]) for figure in figures),
            )
            for leaf in leaves.tolist()
        ]

    def __len__(self) -> int:
        return len(self._segments)

    def __getitem__(self, index: int) -> Segment:
        return self._segments[index]

    def __iter__(self) -> Iterator[Segment]:
        return iter(self._segments)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each segment: leaf, rule, rows, share, rate, low, high and lift."""
        return pandas_frame(self, field_names(Segment))

    def sections(self) -> list[Section]:
        flat, rates = self._flat, self._rates
        header = ["segment", "rows", "share", "mean" if flat.numeric else "rate", "95%", "lift"]
        rows = [
            [rule_words(flat.path(each.leaf), MOST_VALUES), *figure_words(flat, rates, each.leaf)]
            for each in self
        ]
        return [headline(flat, rates), _RuleTable(header, rows)]


def subject_words(flat: FlatTree, rates: Rates) -> str:
    """What the rates are of, such as `late = True`."""
    name = quoted(flat.label.name)
    if rates.shown_class is None:
        return name
    return f"{name} = {value_words(flat.label, rates.shown_class + 1)}"


def headline(flat: FlatTree, rates: Rates) -> str:
    rate, rows = rate_words(flat, rates.rate[0]), counted(rates.rows[0], "row")
    verdict = f"averages {rate} over" if flat.numeric else f"in {rate} of"
    return f"{subject_words(flat, rates)} {verdict} {rows}"


def rate_words(flat: FlatTree, rate: float) -> str:
    return amount_words(rate, flat) if flat.numeric else rate_percent(rate)


def figure_words(flat: FlatTree, rates: Rates, node: int) -> list[str]:
    """A node's rows, share, rate, interval and lift."""
    low, high = (rate_words(flat, end[node]).removesuffix("%") for end in (rates.low, rates.high))
    rows, rate, base = rates.rows[node], rates.rate[node], rates.rate[0]
    return [
        count_words(rows),
        percent(rows / rates.rows[0]),
        rate_words(flat, rate),
        f"{low} to {high}" if flat.numeric else f"{low}-{high}",
        f"{rate / base:.2f}" if base > 0 else "-",
    ]
