"""Counting rows into a level's histograms, which is most of the work of growing a tree.

The rows are put in order of node and counted a few nodes at a time, so that the counts stay in the
processor's cache. Large nodes count each bundle's byte once, and then add up those counts by
column. Smaller ones count each column's code, and the smallest keep no count for absent values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sparkid3.core.arrays import ranges
from sparkid3.core.data.bundles import BUNDLE_CODES
from sparkid3.core.data.encoded_rows import EncodedRows
from sparkid3.core.tree.histogram import (
    Histogram,
    NodeBatches,
    add_histograms,
    compact_histogram,
    histogram_of,
)

_KEYS_AT_ONCE = 1 << 20
_CELLS_AT_ONCE = 1 << 17
_ROWS_IN_A_STEP = 1 << 17
_MOST_DENSE_CELLS = 1 << 23
# Adding up bundles by column costs as much as counting this many rows, and more for each class.
_BUNDLE_ROWS, _BUNDLE_ROWS_PER_CLASS = 600, 32
_MOST_BUNDLES = 512  # each needs a matrix of about 50 KB
_CELLS_PER_KEY = 3  # with more cells than this for each code counted, most would stay empty

# The built-in `map`, or one that uses threads.
type Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
# `np.bincount`, or a function that gives the same for its keys, weights and size.
type BinCount = Callable[[np.ndarray, np.ndarray | None, int], np.ndarray]


class HistogramBuilder:
    """Counts routed, bundled rows at a level's nodes. Threads may share `count`."""

    def __init__(
        self,
        rows: EncodedRows,
        batches: NodeBatches,
        mapper: Mapper = map,
        bincount: BinCount = np.bincount,
    ) -> None:
        assert rows.nodes is not None and rows.bundles
        self.bincount = bincount
        self.rows, self.batches, self.width = rows, batches, int(batches.widths.sum())
        self._sort_rows(rows.nodes, mapper)
        self.class_slots, self.offsets = batches.class_slots().astype(np.intp), batches.offsets
        self.sources = rows.bundles.of_column[batches.columns]
        self.look_up, starts = rows.bundles.look_up
        self.look_up_starts = starts[batches.columns]
        self.is_shared = rows.bundles.is_shared[batches.columns]
        self.bundles = np.unique(self.sources[self.is_shared])

    def _sort_rows(self, nodes: np.ndarray, mapper: Mapper) -> None:
        """Each wanted row becomes one integer: its node's position, its number and its label.

        Sorting those is faster than an argsort, and saves looking up the labels afterwards.
        """
        wanted, labels = self.batches.nodes, self.rows.labels
        self.label_bits = len(self.batches.present.T).bit_length()
        self.node_shift = self.label_bits + len(labels).bit_length()
        firsts = np.arange(len(wanted) + 1) << self.node_shift
        by_node = np.full(wanted.max() + 2, -1)
        by_node[wanted] = firsts[:-1]

        def packed(start: int) -> np.ndarray:
            span = slice(start, start + _ROWS_IN_A_STEP)
            keys = by_node.take(nodes[span], mode="clip")
            kept = np.flatnonzero(keys >= 0)
            return keys.take(kept) + ((kept + start) << self.label_bits) + labels[span].take(kept)

        parts = mapper(packed, range(0, len(labels), _ROWS_IN_A_STEP))
        self.sorted = np.concatenate([firsts[:0], *parts])
        # Partitioning is quick, and leaves two halves that can be sorted at the same time.
        parts = [self.sorted]
        if len(self.sorted) > _ROWS_IN_A_STEP:
            self.sorted.partition(middle := len(self.sorted) // 2)
            parts = np.split(self.sorted, [middle])
        list(mapper(np.ndarray.sort, parts))
        self.bounds = np.searchsorted(self.sorted, firsts)

    @cached_property
    def _sums(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For each shared bundle, a matrix of ones that adds up its counts by column and code.

        Then the bundle and the matrix column of each sum, and the slot that it belongs in.
        """
        shared = np.flatnonzero(self.is_shared)
        bundle = np.searchsorted(self.bundles, self.sources[shared])
        widths, filled = self.batches.widths[shared], np.zeros(len(self.bundles), np.intp)
        firsts = np.zeros(len(shared), np.intp)
        for i, (own, width) in enumerate(zip(bundle.tolist(), widths.tolist(), strict=True)):
            firsts[i], filled[own] = filled[own], filled[own] + width
        every_code = np.arange(BUNDLE_CODES)
        codes = self.look_up[self.look_up_starts[shared, None] + every_code]
        matrices = np.zeros((len(filled), BUNDLE_CODES, filled.max()))
        matrices[bundle[:, None], every_code, firsts[:, None] + codes] = 1
        slots = ranges(self.offsets[shared], widths)
        return matrices, np.repeat(bundle, widths), ranges(firsts, widths), slots

    def count(self, batch: int, mapper: Mapper = map) -> Histogram:
        span, (n_classes, _) = self.batches.span(batch), self.batches.shape(batch)
        steps, first = [], int(span.start)
        while first < span.stop:
            n_rows = int(self.bounds[first + 1] - self.bounds[first])
            method, n_nodes = self._method(n_rows, n_classes)
            # Steps of bounded size can be shared out evenly among threads.
            n_nodes = min(n_nodes, 1 + _ROWS_IN_A_STEP // (n_rows + 1))
            steps.append((method, range(first, min(first + n_nodes, span.stop))))
            first += n_nodes
        parts = list(mapper(lambda step: step[0](step[1], n_classes), steps))
        slots = [
            part.slots.astype(np.int64) + (nodes.start - span.start) * self.width
            for part, (_, nodes) in zip(parts, steps, strict=True)
        ]
        return compact_histogram(np.concatenate(slots), np.hstack([p.counts for p in parts]))

    def _method(self, n_rows: int, n_classes: int) -> tuple[Callable[[range, int], Histogram], int]:
        """How to count nodes of about this size, and how many of them at once."""
        cells = n_classes * self.width
        if cells > min(_CELLS_PER_KEY * n_rows * len(self.sources), _MOST_DENSE_CELLS):
            return self._count_sparsely, 1 + 4 * _CELLS_AT_ONCE // self.width
        n_nodes = 1 + _CELLS_AT_ONCE // (cells + n_classes * len(self.bundles) * BUNDLE_CODES)
        pays = (n_rows - _BUNDLE_ROWS_PER_CLASS * n_classes) * n_nodes >= _BUNDLE_ROWS
        if pays and 0 < len(self.bundles) <= _MOST_BUNDLES:
            return self._count_bundles, n_nodes
        return self._count_densely, 1 + _CELLS_AT_ONCE // cells

    def _count_sparsely(self, nodes: range, n_classes: int) -> Histogram:
        shape = n_classes, len(nodes) * self.width
        first_slots = np.arange(0, shape[1], self.width)[:, None] + self.offsets
        parts = []
        for bundled, node, klass, weights in self._chunks(nodes, _KEYS_AT_ONCE):
            slots = first_slots.take(node, axis=0) + self._codes(bundled)
            weights = None if weights is None else np.repeat(weights, len(self.sources))
            parts.append(histogram_of(slots, klass[:, None], weights, *shape))
        return add_histograms(parts, *shape)

    def _count_densely(self, nodes: range, n_classes: int) -> Histogram:
        size = n_classes * len(nodes) * self.width
        first_keys = np.arange(0, size, self.width)[:, None] + self.offsets
        return _occupied(self._add(nodes, first_keys, size, self._codes), n_classes)

    def _count_bundles(self, nodes: range, n_classes: int) -> Histogram:
        """The counts of the shared bundles lie behind the histogram, until they are added to it."""
        n_tables = n_classes * len(nodes)
        size, joint_size = n_tables * self.width, n_tables * BUNDLE_CODES
        tables, joints = np.arange(n_tables)[:, None], np.arange(len(self.bundles)) * joint_size
        alone = ~self.is_shared
        first_keys = np.hstack(
            [size + joints + tables * BUNDLE_CODES, tables * self.width + self.offsets[alone]]
        )
        sources = np.append(self.bundles, self.sources[alone])
        order = np.argsort(sources)
        sources, first_keys = sources[order], first_keys.take(order, axis=1)
        counts = self._add(
            nodes, first_keys, size + len(joints) * joint_size, lambda rows: _taken(rows, sources)
        )
        matrices, bundle, column, slots = self._sums
        sums = counts[size:].reshape(-1, n_tables, BUNDLE_CODES).astype(np.float64) @ matrices
        by_table = counts[:size].reshape(n_tables, self.width)
        by_table[:, slots] = sums[bundle, :, column].T
        return _occupied(by_table, n_classes)

    def _add(
        self,
        nodes: range,
        first_keys: np.ndarray,
        size: int,
        codes_of: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """`first_keys` has a row for each class and node, to which a row's codes are added."""
        first_keys = first_keys.astype(np.int32)
        counts: np.ndarray = np.zeros(size, np.int32 if self.rows.weights is None else np.int64)
        for bundled, node, klass, weights in self._chunks(nodes, max(_KEYS_AT_ONCE, size)):
            keys = first_keys.take(klass * len(nodes) + node, axis=0)
            keys += codes_of(bundled)
            amounts = None if weights is None else np.repeat(weights, keys.shape[1])
            counts += self.bincount(keys.ravel(), amounts, size).astype(counts.dtype, copy=False)
        return counts

    def _codes(self, bundled: np.ndarray) -> np.ndarray:
        """(rows, columns)."""
        codes = _taken(bundled, self.sources)
        return self.look_up.take(codes + self.look_up_starts) if len(self.bundles) else codes

    def _chunks(
        self, nodes: range, n_keys: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]]:
        """The rows' codes, their nodes' positions among `nodes`, their class slots and weights."""
        step, end = max(1, n_keys // len(self.sources)), self.bounds[nodes.stop]
        for start in range(self.bounds[nodes.start], end, step):
            keys = self.sorted[start : min(start + step, end)]
            position, label = keys >> self.node_shift, keys & ((1 << self.label_bits) - 1)
            at = (keys & ((1 << self.node_shift) - 1)) >> self.label_bits
            klass = self.class_slots.take(position * len(self.class_slots.T) + label)
            weights = None if self.rows.weights is None else self.rows.weights.take(at)
            yield self.rows.codes_at(at), position - nodes.start, klass, weights


def _taken(codes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    are_leading = np.array_equal(columns, np.arange(len(columns)))
    return codes[:, : len(columns)] if are_leading else codes.take(columns, axis=1)


def _occupied(counts: np.ndarray, n_classes: int) -> Histogram:
    by_class = counts.reshape(n_classes, -1)
    slots = np.flatnonzero(np.bitwise_or.reduce(by_class) > 0)
    return Histogram(slots, by_class.take(slots, axis=1))
