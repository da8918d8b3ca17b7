"""Growing on some folds and testing on another, over rows that were encoded once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.tree.regression import label_counts
from sparkid3.core.tree.structure import FlatTree
from sparkid3.core.tree.trainer import Trainer


def holdout_tally(
    trainer: Trainer,
    counter: Counter,
    columns: Sequence[int],
    fold: int,
    train_codes: Sequence[int],
    test_code: int,
) -> tuple[FlatTree, np.ndarray]:
    """The tree, and the held-out rows by node and by class, or by the label's fine bin.

    `fold` is the feature that holds the folds.
    """
    stats = trainer.stats
    totals = stats.counts[fold].dense(len(stats.totals))[list(train_codes)].sum(axis=0)
    training, held_out = counter.where(fold, train_codes), counter.where(fold, [test_code])
    tree = trainer.finish(trainer.grow(training, columns, totals), training)
    if not tree.numeric:
        return tree, held_out.tally(tree)
    sizes = np.tile(stats.totals / stats.unit, (tree.n_nodes, 1))
    return tree, label_counts(tree, stats, held_out, np.arange(tree.n_nodes), sizes)


def accuracy_of(tree: FlatTree, tally: np.ndarray) -> float:
    return float(tally[np.arange(tree.n_nodes), tree.prediction].sum() / tally.sum())
