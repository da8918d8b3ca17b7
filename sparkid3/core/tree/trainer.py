"""One fit, from column statistics and a counter to a finished tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.matching import widen_floats
from sparkid3.core.options import GrowOptions
from sparkid3.core.tree.grower import Grower, Grown, LevelReport
from sparkid3.core.tree.leaf_values import (
    ClassWeight,
    check_positive,
    class_weights,
    positive_class,
    with_predictions,
)
from sparkid3.core.tree.pruning import prune
from sparkid3.core.tree.structure import FlatTree


@dataclass(frozen=True)
class Trainer:
    stats: TableStats
    options: GrowOptions
    class_weight: ClassWeight = None

    def check(self, positive_label: Any, threshold: float | None) -> None:
        """Refuse settings that name an unknown class, before any time is spent growing."""
        class_weights(self.class_weight, self.stats.label, self.stats.totals)
        positive = positive_class(self.stats.label, positive_label, self.stats.totals)
        check_positive(self.stats.label, positive, positive_label, threshold)

    def grow(
        self,
        counter: Counter,
        columns: Sequence[int],
        totals: np.ndarray | None = None,
        report: LevelReport | None = None,
    ) -> Grown:
        stats = self.stats
        by_class = stats.totals if totals is None else totals
        weights = class_weights(self.class_weight, stats.label, by_class)
        return Grower(stats, self.options, weights, columns, totals).grow(counter, report)

    def finish(self, grown: Grown) -> FlatTree:
        tree, confidence = grown.tree, self.options.confidence
        if confidence:
            tree = prune(tree, grown.strong, confidence)
        tree = replace(tree, positive=positive_class(tree.label, None, self.stats.totals))
        return with_predictions(tree, ties_to_parent=not self.options.textbook)


def without_unused_values(tree: FlatTree) -> FlatTree:
    """Without the values of unused features, and with float32 thresholds safe for doubles."""
    used, features = set(tree.used), []
    for index, feature in enumerate(tree.features):
        values = feature.values if index in used else feature.values[:0]
        widen = feature.kind == "float" and feature.ordered
        features.append(replace(feature, values=widen_floats(values) if widen else values))
    return replace(tree, features=tuple(features))
