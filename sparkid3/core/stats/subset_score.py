"""The information figures of a column or a subset, from the summary of its groups."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sparkid3.core.data.screening import MANY_VALUES
from sparkid3.core.display import Displayed, Section, Table
from sparkid3.core.errors import changed_input
from sparkid3.core.results import pandas_frame
from sparkid3.core.stats.entropy import LN2, TOLERANCE, entropy_bits, xlogx
from sparkid3.core.stats.joint_counts import Frequencies, GroupSummary
from sparkid3.core.stats.significance import expected_information, p_value

if TYPE_CHECKING:
    import pandas as pd

_FIGURES = ["gain", "adjusted_gain", "p_value", "consistency", "groups", "class_entropy"]
_EXACT_BELOW = 100  # expected rows in a cell; keeps the expected gain within 1e-7 bits


@dataclass(frozen=True, repr=False, slots=True)
class SubsetScore(Displayed):
    """How much the joint values of some columns tell about the label, in bits."""

    features: tuple[str, ...]
    gain: float
    expected_gain: float  # under shuffled labels, with what the choice of cuts would add
    entropy: float  # of the joint values
    class_entropy: float
    consistency: float  # the share of rows that are in their group's largest class
    groups: int
    classes: int
    rows: float  # as evidence: copies and uneven weights make it fewer than were counted
    log_trials: float = 0.0  # ln of the number of ways to cut the columns that were tried

    @property
    def adjusted_gain(self) -> float:
        adjusted = self.gain - self.expected_gain
        return adjusted if abs(adjusted) > TOLERANCE else 0.0

    @property
    def gain_ratio(self) -> float:
        return self.gain / self.entropy if self.gain else 0.0

    @property
    def symmetric_uncertainty(self) -> float:
        return 2 * self.gain / (self.entropy + self.class_entropy) if self.gain else 0.0

    @property
    def p_value(self) -> float:
        """The G-test, times the number of ways to cut the columns that were tried.

        With many thin groups, its degrees of freedom come from the expected gain.
        """
        nats, freedom = self.rows * LN2, (self.groups - 1.0) * (self.classes - 1)
        if self.groups > MANY_VALUES and self.rows < 5 * self.groups * self.classes:
            freedom = 2 * self.expected_gain * nats - self.log_trials
        p = float(p_value(self.gain * nats, freedom / 2))
        return math.exp(min(math.log(p) + self.log_trials, 0)) if p and self.log_trials else p

    def to_pandas(self) -> pd.DataFrame:
        """One row: `features`, and the figures that are printed."""
        return pandas_frame([self], ["features", *_FIGURES])

    def sections(self) -> list[Section]:
        return [
            f"Joint values of {', '.join(self.features) or 'no columns'}",
            Table(_FIGURES, [[getattr(self, name) for name in _FIGURES]]),
        ]


def score_summaries(
    names: Sequence[tuple[str, ...]],
    summaries: Sequence[GroupSummary],
    totals: np.ndarray,
    unit: float,
    log_trials: Mapping[str, float] | None = None,
) -> list[SubsetScore]:
    """`totals` is the weight of each class, and `unit` the weight of one row of evidence.

    `log_trials` names the columns whose cuts were chosen by the label. The best of n choices gains
    about ln(n) / 2 nats by luck alone, which is added to the expected gain.
    """
    if not summaries:
        return []
    weight = int(totals.sum())
    rows, class_entropy = weight / unit, entropy_bits(totals)
    # Group sizes repeat across subsets, so each size's expectation is worked out once.
    sizes = np.unique(np.rint(np.concatenate([s.groups[0] for s in summaries]) / unit))
    by_size = np.zeros(len(sizes))
    for class_rows, n_classes in zip(*np.unique(totals / unit, return_counts=True), strict=True):
        by_size += n_classes * expected_information(sizes, class_rows, rows, _EXACT_BELOW)

    def entropy(frequencies: Frequencies) -> float:
        return max(0.0, float(-(xlogx(frequencies[0] / weight) * frequencies[1]).sum() / LN2))

    scores = []
    for features, summary in zip(names, summaries, strict=True):
        counts, times = summary.groups
        if counts @ times != weight:
            raise changed_input()
        of_groups = entropy(summary.groups)
        gain = min(class_entropy + of_groups - entropy(summary.cells), class_entropy)
        expected = (by_size[np.searchsorted(sizes, np.rint(counts / unit))] * times).sum()
        trials = sum(log_trials.get(name, 0) for name in features) if log_trials else 0.0
        scores.append(
            SubsetScore(
                features=features,
                gain=gain if gain > TOLERANCE else 0.0,
                expected_gain=float((expected + trials / 2) / rows / LN2),
                entropy=of_groups,
                class_entropy=class_entropy,
                consistency=summary.majority / weight,
                groups=int(times.sum()),
                classes=int(np.count_nonzero(totals)),
                rows=rows,
                log_trials=trials,
            )
        )
    return scores
