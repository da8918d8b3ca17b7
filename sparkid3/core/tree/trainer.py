"""One fit, from column statistics and a counter to a finished tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import TIME_KINDS
from sparkid3.core.options import GrowOptions
from sparkid3.core.stats.entropy import entropy_bits
from sparkid3.core.tree.editing import cut_back, without_unused_values
from sparkid3.core.tree.error_pruning import splits_that_save_errors
from sparkid3.core.tree.grower import Grower, Grown, LevelReport
from sparkid3.core.tree.leaf_values import (
    ClassWeight,
    check_positive,
    class_weights,
    positive_class,
    with_predictions,
)
from sparkid3.core.tree.probabilities import class_estimates
from sparkid3.core.tree.pruning import best_subtree, splits_that_pay
from sparkid3.core.tree.regression import with_numeric_leaves
from sparkid3.core.tree.structure import FlatTree, Reason
from sparkid3.core.tree.summary import TrainingSummary

_NOTED_TIME_SHARE = 0.05


@dataclass(frozen=True)
class Trainer:
    """Outside textbook mode, `stats` should have had `with_rare_values_pooled` applied."""

    stats: TableStats
    options: GrowOptions
    class_weight: ClassWeight = None

    def check(self, positive_label: Any, threshold: float | None) -> None:
        """Refuse settings that name an unknown class, before any time is spent growing."""
        class_weights(self.class_weight, self.stats.label, self.stats.totals)
        positive = positive_class(self.stats.label, positive_label, self.stats.totals)
        check_positive(self.stats.label, positive, positive_label, threshold)

    def candidates(self) -> range:
        """Every feature, but for the last one in regression, which is the label itself."""
        return range(len(self.stats.features) - self.options.regression)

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

    def finish(self, grown: Grown, counter: Counter | None = None) -> FlatTree:
        """Prune the tree and give its nodes their predictions. Regression needs the counter."""
        tree, options, confidence = grown.tree, self.options, self.options.pruning_confidence
        if not options.textbook and confidence != 0:
            n_classes = 2 if options.regression else len(tree.label.values)
            tree = cut_back(tree, splits_that_pay(tree, n_classes), Reason.PRUNED)
        if confidence:
            tree = cut_back(tree, splits_that_save_errors(tree, confidence), Reason.SAVES_NO_ERRORS)
        if options.regression:
            assert counter
            tree = with_numeric_leaves(tree, self.stats, counter)
        else:
            estimates = None if options.textbook else class_estimates(tree)
            positive = positive_class(tree.label, None, self.stats.totals)
            tree = replace(tree, estimates=estimates, positive=positive)
            tree = with_predictions(tree, ties_to_parent=not options.textbook)
        return best_subtree(tree, options.max_leaves or tree.n_leaves)

    def released(self, tree: FlatTree) -> FlatTree:
        """The tree as a model keeps it, which can no longer route the encoded rows."""
        shares = [counts.rows / self.stats.rows_used for counts in self.stats.counts]
        return without_unused_values(tree, shares)

    def summary(self, grown: Grown, tree: FlatTree, seconds: dict[str, float]) -> TrainingSummary:
        stats, importances = self.stats, tree.importances()
        times = [f.name for f in tree.features if f.kind in TIME_KINDS and f.ordered]
        leanings = [
            f"The tree leans on the time {name}, for {importances[name]:.0%} of its gain. Later "
            "rows all fall in its last band, so test it with time_col (--time-col)."
            for name in times
            if importances[name] >= _NOTED_TIME_SHARE
        ]
        return TrainingSummary(
            rows_used=stats.rows_used,
            rows_left_out=stats.rows_left_out,
            class_entropy=0.0 if tree.numeric else entropy_bits(stats.totals),
            gains=grown.root_gains,
            set_aside=stats.set_aside,
            leaks=stats.leaks(self.candidates()),
            nodes_grown=grown.tree.n_nodes,
            leaves_grown=grown.tree.n_leaves,
            nodes=tree.n_nodes,
            leaves=tree.n_leaves,
            depth=tree.depth,
            seconds=seconds,
            notes=[*stats.notes, *leanings],
        )
