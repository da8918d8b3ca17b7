"""Each node's observed rate of one class, or its mean, with a 95% interval."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkid3.core.tree.leaf_values import rarest_class
from sparkid3.core.tree.paths import class_of_interest
from sparkid3.core.tree.structure import FlatTree

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


@dataclass(frozen=True, eq=False)
class Rates:
    """Arrays with an element for each node."""

    shown_class: int | None  # None for a numeric label
    rows: np.ndarray
    rate: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def lift(self) -> np.ndarray:
        """Each rate over the root's; NaN where that is not above 0, and a ratio means nothing."""
        return self.rate / (self.rate[0] if self.rate[0] > 0 else np.nan)


def node_rates(tree: FlatTree, label: Any = None) -> Rates:
    """For the class that `label` names, or else the positive class, or else the rarest."""
    wanted, rows = class_of_interest(tree, label), tree.counts.sum(axis=1)
    n = rows * tree.evidence
    if tree.numeric:
        means, margin = tree.numeric.means, _Z * tree.numeric.deviations / np.sqrt(n)
        return Rates(None, rows, means, means - margin, means + margin)
    wanted = rarest_class(tree.counts[0]) if wanted is None else wanted
    rate = tree.counts[:, wanted] / rows
    # Wilson's interval stays honest for few rows, and for rates of 0 and 1.
    centre = (n * rate + _Z**2 / 2) / (n + _Z**2)
    margin = _Z * np.sqrt(n * rate * (1 - rate) + _Z**2 / 4) / (n + _Z**2)
    low, high = np.clip(centre - margin, 0, rate), np.clip(centre + margin, rate, 1)
    return Rates(wanted, rows, rate, low, high)
