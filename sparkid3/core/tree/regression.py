"""Giving a tree that was grown on a label's bins its means and quantiles.

The label itself is the table's last feature, in fine bins. One more pass counts it in the leaves.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.errors import changed_input
from sparkid3.core.tree.grower import Grown
from sparkid3.core.tree.histogram import NodeBatches
from sparkid3.core.tree.probabilities import shrunk
from sparkid3.core.tree.structure import LEAF, FlatTree, NumericLeaves
from sparkid3.core.tree.trainer import Trainer

REGRESSION_BINS = 16
LEVELS = (
    np.array([0, 1, 2.5, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 97.5, 99, 100]) / 100
)
# A leaf's own labels lie closer together than new ones will, so its parent lends it some rows.
_PRIOR_ROWS = 4.0


def finish_regression(trainer: Trainer, grown: Grown, counter: Counter) -> FlatTree:
    """Prune the tree, and describe the label at each node."""
    tree, stats = trainer.pruned(grown), trainer.stats
    assert stats.label_bins
    ends, counts = stats.features[-1].values, _label_counts(tree, stats, counter)
    values, rows = stats.label_bins.means(ends), counts.sum(axis=1, keepdims=True)
    shares = counts / rows
    observed = shares @ values[:, None]
    means = shrunk(tree, observed, observed[0], are_shares=False)[:, 0]
    deviations = np.sqrt((shares * (values - observed) ** 2).sum(axis=1))
    prior = _PRIOR_ROWS / (rows / stats.unit * stats.evidence + _PRIOR_ROWS)
    for level in tree.levels[1:]:
        shares[level] += prior[level] * (shares[tree.parent[level]] - shares[level])
    # A bin's labels are taken to lie evenly about its mean, up to its end.
    smallest = stats.label_bins.values[0]
    starts = np.maximum(2 * values - ends, np.append(smallest, ends[:-1]))
    quantiles = _quantiles(shares, np.minimum(starts, ends), ends)
    numeric = NumericLeaves(np.clip(means, smallest, ends[-1]), deviations, LEVELS, quantiles)
    tree = replace(
        tree,
        features=tree.features[:-1],
        label=replace(tree.label, ordered=False, values=np.zeros(1)),
        counts=rows / stats.unit,
        class_weights=np.ones(1),
        numeric=numeric,
    )
    return trainer.within_max_leaves(tree)


def _label_counts(tree: FlatTree, stats: TableStats, counter: Counter) -> np.ndarray:
    """(nodes, the label's fine bins)."""
    leaves, column = np.flatnonzero(tree.feature == LEAF), np.array([len(stats.features) - 1])
    batches = NodeBatches.plan(leaves, tree.counts[leaves], column, stats.widths[column])
    weight, width = round(tree.counts[0].sum() * stats.unit), int(batches.widths[0])
    counts = np.zeros((tree.n_nodes, width))
    for batch, histogram in enumerate(counter.at(tree, leaves, weight).count(batches)):
        node, code = np.divmod(histogram.slots.astype(np.int64), width)
        counts[batches.nodes[batches.span(batch)][node], code] = histogram.counts.sum(axis=0)
    for level in reversed(tree.levels):
        counts[level] += tree.sum_of_children(counts, level)
    if not np.allclose(counts.sum(axis=1) / stats.unit, tree.counts.sum(axis=1), rtol=1e-12):
        raise changed_input()
    return counts[:, 1:]


def _quantiles(shares: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    below, nodes, quantiles = shares.cumsum(axis=1), np.arange(len(shares)), []
    for level in np.clip(LEVELS, 1e-4, 1 - 1e-4):
        at = (below < level).sum(axis=1)
        beyond = (below[nodes, at] - level) / shares[nodes, at]
        quantiles.append(ends[at] - beyond * (ends[at] - starts[at]))
    return np.column_stack(quantiles)
