"""Counting a level without the largest child of each split, whose histogram is what is left.

That saves about half of the counting. It needs the parents' histograms in dense form, so it is
used only while the nodes are few and large.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from sparkid3.core.counter import Counter
from sparkid3.core.errors import changed_input
from sparkid3.core.tree.histogram import Histogram, NodeBatches, compact_histogram
from sparkid3.core.tree.level import Level

_MAX_DENSE_CELLS = 1 << 23
_CODES_PER_CELL = 4  # with fewer codes to count for each dense cell, subtracting does not pay


class LevelCounter:
    """Counts one level after another, and remembers the last."""

    def __init__(self, unit: int) -> None:
        self.unit, self.nodes = unit, np.zeros(0, np.int64)
        self.dense = np.zeros(0, np.int64)  # (nodes, classes, slots)

    def count(self, counter: Counter, level: Level, batches: NodeBatches) -> Iterable[Histogram]:
        """What `counter.count(batches)` gives, for the open nodes of `level`."""
        nodes, known_nodes, known = np.sort(batches.nodes), self.nodes, self.dense
        counts, parent = level.counts[nodes - level.first], level.parent[nodes - level.first]
        shape = len(nodes), counts.shape[1], int(batches.widths.sum())
        most_cells = counts.sum() / self.unit * len(batches.columns) / _CODES_PER_CELL
        if np.prod(shape) > min(_MAX_DENSE_CELLS, most_cells):
            self.nodes, self.dense = nodes[:0], np.zeros(0, np.int64)
            return counter.count(batches)
        _, firsts, n_open = np.unique(parent, return_index=True, return_counts=True)
        largest = np.lexsort((-counts.sum(axis=1), parent))[firsts]
        # A child that is closed is not counted, so nothing can be worked out for its siblings.
        is_whole = n_open == np.bincount(level.parent)[parent[firsts]]
        derived = is_whole & np.isin(parent[firsts], known_nodes)
        counted = np.delete(np.arange(len(nodes)), largest[derived])
        plan = NodeBatches.plan(
            nodes[counted], counts[counted] / self.unit, batches.columns, batches.widths
        )
        self.nodes, self.dense = nodes, np.zeros(shape, np.int64)
        for batch, histogram in enumerate(counter.count(plan)):
            rows, classes = self._places(plan, batch)
            node, slot = np.divmod(histogram.slots.astype(np.int64), shape[2])
            firsts_of_class = (rows * shape[1] + classes) * shape[2]
            self.dense.ravel()[firsts_of_class.take(node, axis=1) + slot] = histogram.counts
        if derived.any():
            rest = known[np.searchsorted(known_nodes, parent[firsts[derived]])]
            eldest, n_children = firsts[derived], n_open[derived]
            for child in range(n_children.max()):
                own = np.flatnonzero(n_children > child)
                rest[own] -= self.dense[eldest[own] + child]
            if rest.min() < 0:
                raise changed_input()
            self.dense[largest[derived]] = rest
        return (self._histogram(batches, batch) for batch in range(batches.n_batches))

    def _places(self, batches: NodeBatches, batch: int) -> tuple[np.ndarray, np.ndarray]:
        """Where each node of a batch is kept, and the class behind each of its class slots."""
        span, (n_slots, _) = batches.span(batch), batches.shape(batch)
        classes = np.argsort(~batches.present[span], axis=1, kind="stable")[:, :n_slots]
        return np.searchsorted(self.nodes, batches.nodes[span]), classes.T

    def _histogram(self, batches: NodeBatches, batch: int) -> Histogram:
        rows, classes = self._places(batches, batch)
        by_class = self.dense[rows, classes].reshape(len(classes), -1)
        slots = np.flatnonzero(by_class.any(axis=0))
        return compact_histogram(slots, by_class.take(slots, axis=1))
