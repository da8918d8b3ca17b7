"""Giving a tree that was grown on a label's bins its means and quantiles.

The label itself is the table's last feature, in fine bins. One more pass counts it in the leaves.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.errors import changed_input
from sparkid3.core.tree.histogram import NodeBatches
from sparkid3.core.tree.probabilities import shrunk
from sparkid3.core.tree.structure import LEAF, Branches, FlatTree, NumericLeaves

REGRESSION_BINS = 16
LEVELS = (
    np.array([0, 1, 2.5, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 97.5, 99, 100]) / 100
)
# A leaf's own labels lie closer together than new ones will, since the splits were chosen to
# make them so. So its parent lends it some rows, and its variance grows by a share that is this
# many rows over its own.
_PRIOR_ROWS, _WIDENING_ROWS = 4.0, 8.0


def with_numeric_leaves(tree: FlatTree, stats: TableStats, counter: Counter) -> FlatTree:
    """Describe the label at each node of a tree whose classes are the label's bins."""
    assert stats.label_bins
    leaves, ends = np.flatnonzero(tree.feature == LEAF), stats.features[-1].values
    counts = label_counts(tree, stats, counter, leaves, tree.counts[leaves])
    for level in reversed(tree.levels):
        counts[level] += tree.sum_of_children(counts, level)
    if not np.allclose(counts.sum(axis=1) / stats.unit, tree.counts.sum(axis=1), rtol=1e-12):
        raise changed_input()
    values, rows = stats.label_bins.means(ends), counts.sum(axis=1, keepdims=True)
    shares = counts / rows
    observed = shares @ values[:, None]
    means = shrunk(tree, observed, are_shares=False)[:, 0]
    deviations = np.sqrt((shares * (values - observed) ** 2).sum(axis=1))
    size = rows / stats.unit * stats.evidence
    prior = _PRIOR_ROWS / (size + _PRIOR_ROWS)
    for level in tree.levels[1:]:
        shares[level] += prior[level] * (shares[tree.parent[level]] - shares[level])
    # A bin's labels are taken to lie evenly about its mean, up to its end.
    smallest = stats.label_bins.values[0]
    starts = np.maximum(2 * values - ends, np.append(smallest, ends[:-1]))
    quantiles = _quantiles(shares, np.minimum(starts, ends), ends)
    medians = quantiles[:, LEVELS == 0.5]
    widening: np.ndarray = np.sqrt(1 + _WIDENING_ROWS / size[1:])
    spreads: np.ndarray = quantiles[1:] - medians[1:]
    quantiles[1:] += spreads * (widening - 1)
    quantiles = np.clip(quantiles, smallest, ends[-1])
    numeric = NumericLeaves(np.clip(means, smallest, ends[-1]), deviations, LEVELS, quantiles)
    return replace(
        tree,
        features=tree.features[:-1],
        label=replace(tree.label, ordered=False, values=np.zeros(1)),
        counts=rows / stats.unit,
        class_weights=np.ones(1),
        numeric=numeric,
    )


def label_counts(
    tree: Branches, stats: TableStats, counter: Counter, nodes: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """(all nodes, fine bins): the rows that stop at `nodes`. `sizes` bounds them by class."""
    column = np.array([len(stats.features) - 1])
    batches, width = NodeBatches.plan(nodes, sizes, column, stats.widths[column]), stats.widths[-1]
    counts, rows = np.zeros((tree.n_nodes, width)), counter.at(tree, nodes, int(stats.totals.sum()))
    for batch, histogram in enumerate(rows.count(batches)):
        node, code = np.divmod(histogram.slots.astype(np.int64), width)
        counts[batches.nodes[batches.span(batch)][node], code] = histogram.counts.sum(axis=0)
    counter.release()
    return counts[:, 1:]


def _quantiles(shares: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    below, nodes, quantiles = shares.cumsum(axis=1), np.arange(len(shares)), []
    for level in np.clip(LEVELS, 1e-4, 1 - 1e-4):
        at = (below < level).sum(axis=1)
        beyond = (below[nodes, at] - level) / shares[nodes, at]
        quantiles.append(ends[at] - beyond * (ends[at] - starts[at]))
    return np.column_stack(quantiles)
