"""The information figures of a column or a subset, from the summary of its groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparkid3.core.data.screening import MANY_VALUES
from sparkid3.core.display import Displayed, Section, Table
from sparkid3.core.errors import changed_input
from sparkid3.core.stats.entropy import LN2, TOLERANCE, entropy_bits, xlogx
from sparkid3.core.stats.joint_counts import Frequencies, GroupSummary
from sparkid3.core.stats.significance import expected_information, p_value

_EXACT_BELOW = 100  # expected rows in a cell; keeps the expected gain within 1e-7 bits


@dataclass(frozen=True, repr=False, slots=True)
class SubsetScore(Displayed):
    """How much the joint values of some columns tell about the label, in bits."""

    features: tuple[str, ...]
    gain: float
    expected_gain: float  # under shuffled labels
    entropy: float  # of the joint values
    class_entropy: float
    consistency: float  # the share of rows that are in their group's largest class
    groups: int
    classes: int
    rows: float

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
        """The G-test. With many thin groups, its degrees of freedom come from the expected gain."""
        nats, freedom = self.rows * LN2, (self.groups - 1.0) * (self.classes - 1)
        if self.groups > MANY_VALUES and self.rows < 5 * self.groups * self.classes:
            freedom = 2 * self.expected_gain * nats
        return float(p_value(self.gain * nats, freedom / 2))

    def sections(self) -> list[Section]:
        names = ["gain", "adjusted_gain", "p_value", "consistency", "groups", "class_entropy"]
        return [
            f"Joint values of {', '.join(self.features) or 'no columns'}",
            Table(names, [[getattr(self, name) for name in names]]),
        ]


def score_summaries(
    names: Sequence[tuple[str, ...]],
    summaries: Sequence[GroupSummary],
    totals: np.ndarray,
    unit: int,
) -> list[SubsetScore]:
    """`totals` is the weight of each class in the rows that were summarised."""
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
        scores.append(
            SubsetScore(
                features=features,
                gain=gain if gain > TOLERANCE else 0.0,
                expected_gain=float(expected / rows / LN2),
                entropy=of_groups,
                class_entropy=class_entropy,
                consistency=summary.majority / weight,
                groups=int(times.sum()),
                classes=int(np.count_nonzero(totals)),
                rows=rows,
            )
        )
    return scores
