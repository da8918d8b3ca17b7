"""Growing on some folds and testing on another, over rows that were encoded once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparkid3.core.counter import Counter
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
    """The tree, and the held-out rows by (node, class). `fold` is the feature that holds folds."""
    stats = trainer.stats
    totals = stats.counts[fold].dense(len(stats.totals))[list(train_codes)].sum(axis=0)
    tree = trainer.finish(trainer.grow(counter.where(fold, train_codes), columns, totals))
    return tree, counter.where(fold, [test_code]).tally(tree)


def accuracy_of(tree: FlatTree, tally: np.ndarray) -> float:
    return float(tally[np.arange(tree.n_nodes), tree.prediction].sum() / tally.sum())
