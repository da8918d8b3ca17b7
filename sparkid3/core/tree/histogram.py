"""Histograms for a level of the tree: class counts by node, column and value.

A level is cut into *batches* of similar nodes, each of bounded size, yet large enough for numpy
to score at full speed. A batch keeps only the values and classes that occur in it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparkid3.core.arrays import budgeted_starts, narrowest, rank_keys

BATCH_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Histogram:
    """One *entry* for each value that occurs in a column at a node of the batch.

    `slots` is `node * total width + column's offset + code`, ascending. `counts` is
    (classes, entries), where each node numbers only the classes that it holds.
    """

    slots: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class NodeBatches:
    """A level's open nodes, cut into batches whose histograms are each of bounded size."""

    nodes: np.ndarray  # the nodes' ids, one batch after another
    starts: np.ndarray  # where each batch begins in `nodes`, and where the last one ends
    cells: np.ndarray  # the most counts that each batch's histogram can hold
    present: np.ndarray  # (nodes, classes): which classes each node holds
    columns: np.ndarray  # the features to count
    widths: np.ndarray  # how many codes each of those has

    @classmethod
    def plan(
        cls, nodes: np.ndarray, sizes: np.ndarray, columns: np.ndarray, widths: np.ndarray
    ) -> NodeBatches:
        """`sizes` is (nodes, classes), in rows."""
        rows, n_classes = np.ceil(sizes.sum(axis=1)), np.count_nonzero(sizes, axis=1)
        order = np.lexsort((-rows, -n_classes))
        # A node has at most min(rows, width) entries in each column.
        ascending = np.sort(widths)
        narrower = np.searchsorted(ascending, rows)
        entries = np.append(0, np.cumsum(ascending))[narrower] + rows * (len(widths) - narrower)
        cells = (entries * n_classes)[order]
        starts = np.array(budgeted_starts(cells + widths.sum() / 16, BATCH_CELLS))
        by_batch = np.add.reduceat(entries[order], starts[:-1]) * n_classes[order][starts[:-1]]
        return cls(nodes[order], starts, by_batch, sizes[order] > 0, columns, widths)

    @property
    def n_batches(self) -> int:
        return len(self.cells)

    @property
    def offsets(self) -> np.ndarray:
        return np.cumsum(self.widths) - self.widths

    def span(self, batch: int) -> slice:
        return slice(self.starts[batch], self.starts[batch + 1])

    def shape(self, batch: int) -> tuple[int, int]:
        """The batch's classes and possible slots."""
        span = self.span(batch)
        return int(self.present[span.start].sum()), (span.stop - span.start) * self.widths.sum()

    def passes(self, max_cells: int) -> list[range]:
        """Runs of batches whose counts fit the budget together."""
        starts = budgeted_starts(self.cells, max_cells)
        return [range(start, stop) for start, stop in pairwise(starts)]

    def class_slots(self) -> np.ndarray:
        """(nodes, classes): each class's position among the classes that the node holds."""
        return np.maximum(np.cumsum(self.present, axis=1, dtype=np.int16) - 1, 0)

    def table(
        self, batch: int, slots: np.ndarray, classes: np.ndarray, weights: np.ndarray | None
    ) -> Histogram:
        """A batch's histogram from single cells. Each node numbers only the classes it holds."""
        return histogram_of(slots, classes, weights, *self.shape(batch))


def histogram_of(
    slots: np.ndarray, classes: np.ndarray, weights: np.ndarray | None, n_classes: int, n_slots: int
) -> Histogram:
    distinct, entry = rank_keys(slots.ravel(), n_slots)
    keys = entry.reshape(slots.shape) + classes.astype(np.int64) * len(distinct)
    counts = np.bincount(keys.ravel(), weights, n_classes * len(distinct))
    return compact_histogram(distinct, counts.reshape(n_classes, -1))


def add_histograms(parts: Sequence[Histogram], n_classes: int, n_slots: int) -> Histogram:
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return Histogram(np.zeros(0, np.uint8), np.zeros((n_classes, 0), np.uint8))
    slots, entry = rank_keys(np.concatenate([part.slots for part in parts]), n_slots)
    counts = np.concatenate([part.counts for part in parts], axis=1)
    entry = entry.astype(np.int64)
    return compact_histogram(
        slots, np.stack([np.bincount(entry, row, len(slots)) for row in counts])
    )


def compact_histogram(slots: np.ndarray, counts: np.ndarray) -> Histogram:
    return Histogram(narrowest(slots), narrowest(counts))
