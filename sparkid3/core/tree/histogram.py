"""Histograms for a level of the tree: class counts by node, column and value.

A level is cut into *batches* of similar nodes, each of bounded size, yet large enough for numpy
to score at full speed. A batch keeps only the values and classes that occur in it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparkid3.core.arrays import budgeted_starts, narrowest, rank_keys
from sparkid3.core.data.encoded_rows import EncodedRows

BATCH_CELLS = 1 << 20
_KEYS_AT_ONCE = 1 << 17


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
        n_classes, n_slots = self.shape(batch)
        distinct, entry = rank_keys(slots.ravel(), n_slots)
        keys = entry.reshape(slots.shape) + classes.astype(np.int64) * len(distinct)
        counts = np.bincount(keys.ravel(), weights, n_classes * len(distinct))
        return compact_histogram(distinct, counts.reshape(n_classes, -1))


class HistogramBuilder:
    """The rows that are at a level's nodes, by batch. Threads may share `count`."""

    def __init__(self, rows: EncodedRows, node_batches: NodeBatches) -> None:
        assert rows.nodes is not None
        self.rows, self.node_batches = rows, node_batches
        # Rows at other nodes sort last and are passed over, which is cheaper than dropping them.
        position = np.full(
            max(node_batches.nodes.max(), rows.nodes.max()) + 2, len(node_batches.nodes)
        )
        position[node_batches.nodes] = np.arange(len(node_batches.nodes))
        position, labels = narrowest(position).take(rows.nodes), rows.labels
        self.order, self.bounds = None, np.array([0, len(rows)])
        # In order of node, neighbouring rows touch only a small part of the histogram.
        if (
            node_batches.cells.sum() > _KEYS_AT_ONCE
            or node_batches.n_batches > 1
            or position.max() == len(node_batches.nodes)
        ):
            self.order = np.argsort(position, kind="stable" if position.itemsize <= 2 else None)
            position, labels = position.take(self.order), labels.take(self.order)
            self.bounds = np.searchsorted(position, node_batches.starts.astype(position.dtype))
        self.position, self.labels, self.class_slots = position, labels, node_batches.class_slots()

    def count(self, batch: int) -> Histogram:
        n_classes, n_slots = self.node_batches.shape(batch)
        n_keys = int(self.bounds[batch + 1] - self.bounds[batch]) * len(self.node_batches.columns)
        width = self.node_batches.widths.sum()
        first_slots = np.arange(0, n_slots, width)[:, None] + self.node_batches.offsets
        size = n_classes * n_slots
        if size > min(3 * n_keys, 8 * BATCH_CELLS):
            parts = [
                self.node_batches.table(
                    batch, first_slots[nodes] + codes, classes[:, None], weights
                )
                for codes, nodes, classes, weights in self._chunks(batch, 16 * _KEYS_AT_ONCE)
            ]
            return add_histograms(parts, n_classes, n_slots)
        # Each row's keys start from a prepared row of offsets, which is faster than computing them.
        first_keys = first_slots[:, None] + np.arange(0, size, n_slots)[:, None]
        first_keys = first_keys.astype(np.uint32).reshape(-1, len(self.node_batches.columns))
        dense: np.ndarray = np.zeros(size, np.int32 if self.rows.weights is None else np.int64)
        for codes, nodes, classes, weights in self._chunks(batch, _KEYS_AT_ONCE):
            keys = first_keys.take(nodes * n_classes + classes, axis=0)
            keys += codes
            amounts = np.int32(1) if weights is None else weights
            np.add.at(dense, keys.ravel().astype(np.intp), amounts)
        by_class = dense.reshape(n_classes, n_slots)
        slots = np.flatnonzero(np.bitwise_or.reduce(by_class) > 0)
        return compact_histogram(slots, by_class.take(slots, axis=1))

    def _chunks(
        self, batch: int, n_keys: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]]:
        """Codes, each row's node within the batch, its class slot, and a weight for each code."""
        node_batches, rows = self.node_batches, self.rows
        n_columns = len(node_batches.columns)
        step = max(1, n_keys // n_columns)
        for start in range(self.bounds[batch], self.bounds[batch + 1], step):
            span = slice(start, min(start + step, self.bounds[batch + 1]))
            at = span if self.order is None else self.order[span]
            codes = rows.codes[at] if isinstance(at, slice) else rows.codes.take(at, axis=0)
            if n_columns < codes.shape[1]:
                codes = codes.take(node_batches.columns, axis=1)
            position = self.position[span].astype(np.int64)
            classes = self.class_slots.take(position * len(self.class_slots.T) + self.labels[span])
            weights = None if rows.weights is None else np.repeat(rows.weights[at], n_columns)
            yield codes, position - node_batches.starts[batch], classes, weights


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
