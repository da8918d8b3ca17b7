"""Count tables for a level of the tree: class counts by node, column and value.

A level is cut into *tiles* of similar nodes, each of bounded size, yet large enough for numpy
to score at full speed. A tile keeps only the values and classes that occur in it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparkid3.core.arrays import budgeted_starts, narrowest, rank_keys
from sparkid3.core.rows import Rows

TILE_CELLS = 1 << 20
_KEYS_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class CountTable:
    """One *entry* for each value that occurs in a column at a node of the tile.

    `slots` is `node * total width + column's offset + code`, ascending. `counts` is
    (classes, entries), where each node numbers only the classes that it holds.
    """

    slots: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Tiling:
    nodes: np.ndarray  # tile after tile
    starts: np.ndarray  # of each tile in `nodes`, and the end
    cells: np.ndarray  # the most that each tile can hold
    present: np.ndarray  # (nodes, classes): which classes each node holds
    columns: np.ndarray  # the features to count
    widths: np.ndarray  # of those

    @classmethod
    def plan(
        cls, nodes: np.ndarray, sizes: np.ndarray, columns: np.ndarray, widths: np.ndarray
    ) -> Tiling:
        """`sizes` is (nodes, classes), in rows."""
        rows, n_classes = np.ceil(sizes.sum(axis=1)), np.count_nonzero(sizes, axis=1)
        order = np.lexsort((-rows, -n_classes))
        # A node has at most min(rows, width) entries in each column.
        ascending = np.sort(widths)
        narrower = np.searchsorted(ascending, rows)
        entries = np.append(0, np.cumsum(ascending))[narrower] + rows * (len(widths) - narrower)
        cells = (entries * n_classes)[order]
        starts = np.array(budgeted_starts(cells + widths.sum() / 16, TILE_CELLS))
        by_tile = np.add.reduceat(entries[order], starts[:-1]) * n_classes[order][starts[:-1]]
        return cls(nodes[order], starts, by_tile, sizes[order] > 0, columns, widths)

    @property
    def n_tiles(self) -> int:
        return len(self.cells)

    @property
    def offsets(self) -> np.ndarray:
        return np.cumsum(self.widths) - self.widths

    def span(self, tile: int) -> slice:
        return slice(self.starts[tile], self.starts[tile + 1])

    def shape(self, tile: int) -> tuple[int, int]:
        """The tile's classes and possible slots."""
        span = self.span(tile)
        return int(self.present[span.start].sum()), (span.stop - span.start) * self.widths.sum()

    def passes(self, max_cells: int) -> list[range]:
        """Runs of tiles whose counts fit the budget together."""
        starts = budgeted_starts(self.cells, max_cells)
        return [range(start, stop) for start, stop in pairwise(starts)]

    def class_slots(self) -> np.ndarray:
        return np.maximum(np.cumsum(self.present, axis=1, dtype=np.int16) - 1, 0)

    def table(
        self, tile: int, slots: np.ndarray, classes: np.ndarray, weights: np.ndarray | None
    ) -> CountTable:
        """Add up cells given one by one, with classes as their nodes number them."""
        n_classes, n_slots = self.shape(tile)
        distinct, entry = rank_keys(slots.ravel(), n_slots)
        keys = entry.reshape(slots.shape) + classes.astype(np.int64) * len(distinct)
        counts = np.bincount(keys.ravel(), weights, n_classes * len(distinct))
        return _compact(distinct, counts.reshape(n_classes, -1))


class LevelRows:
    """The rows that are at a level's nodes, by tile. `count` may be called from several threads."""

    def __init__(self, rows: Rows, tiling: Tiling) -> None:
        assert rows.nodes is not None
        self.rows, self.tiling = rows, tiling
        # Rows at other nodes sort last and are passed over, which is cheaper than dropping them.
        position = np.full(max(tiling.nodes.max(), rows.nodes.max()) + 2, len(tiling.nodes))
        position[tiling.nodes] = np.arange(len(tiling.nodes))
        position, labels = narrowest(position).take(rows.nodes), rows.labels
        self.order, self.bounds = None, np.array([0, len(rows)])
        # In order of node, a batch of rows touches only a small part of its tile's table.
        if (
            tiling.cells.sum() > _KEYS_AT_ONCE
            or tiling.n_tiles > 1
            or position.max() == len(tiling.nodes)
        ):
            self.order = np.argsort(position, kind="stable" if position.itemsize <= 2 else None)
            position, labels = position.take(self.order), labels.take(self.order)
            self.bounds = np.searchsorted(position, tiling.starts.astype(position.dtype))
        self.position, self.labels, self.class_slots = position, labels, tiling.class_slots()

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def count(self, tile: int) -> CountTable:
        n_classes, n_slots = self.tiling.shape(tile)
        n_keys = int(self.bounds[tile + 1] - self.bounds[tile]) * len(self.tiling.columns)
        width = self.tiling.widths.sum()
        first_slots = np.arange(0, n_slots, width)[:, None] + self.tiling.offsets
        size = n_classes * n_slots
        if size > min(3 * n_keys, 8 * TILE_CELLS):
            parts = [
                self.tiling.table(tile, first_slots[nodes] + codes, classes[:, None], weights)
                for codes, nodes, classes, weights in self._batches(tile, 16 * _KEYS_AT_ONCE)
            ]
            return add_tables(parts, n_classes, n_slots)
        # Copying a row of narrow first keys is much faster than broadcasting a sum over it.
        first_keys = first_slots[:, None] + np.arange(0, size, n_slots)[:, None]
        first_keys = first_keys.astype(np.uint32).reshape(-1, len(self.tiling.columns))
        dense: np.ndarray = np.zeros(size, np.int32 if self.rows.weights is None else np.int64)
        for codes, nodes, classes, weights in self._batches(tile, _KEYS_AT_ONCE):
            keys = first_keys.take(nodes * n_classes + classes, axis=0)
            keys += codes
            amounts = np.int32(1) if weights is None else weights
            np.add.at(dense, keys.ravel().astype(np.intp), amounts)
        by_class = dense.reshape(n_classes, n_slots)
        slots = np.flatnonzero(np.bitwise_or.reduce(by_class) > 0)
        return _compact(slots, by_class.take(slots, axis=1))

    def _batches(
        self, tile: int, n_keys: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]]:
        """Codes, each row's node within the tile, its class slot, and a weight for each code."""
        tiling, rows = self.tiling, self.rows
        n_columns = len(tiling.columns)
        step = max(1, n_keys // n_columns)
        for start in range(self.bounds[tile], self.bounds[tile + 1], step):
            span = slice(start, min(start + step, self.bounds[tile + 1]))
            at = span if self.order is None else self.order[span]
            codes = rows.codes[at] if isinstance(at, slice) else rows.codes.take(at, axis=0)
            if n_columns < codes.shape[1]:
                codes = codes.take(tiling.columns, axis=1)
            position = self.position[span].astype(np.int64)
            classes = self.class_slots.take(position * len(self.class_slots.T) + self.labels[span])
            weights = None if rows.weights is None else np.repeat(rows.weights[at], n_columns)
            yield codes, position - tiling.starts[tile], classes, weights


def add_tables(parts: Sequence[CountTable], n_classes: int, n_slots: int) -> CountTable:
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return CountTable(np.zeros(0, np.uint8), np.zeros((n_classes, 0), np.uint8))
    slots, entry = rank_keys(np.concatenate([part.slots for part in parts]), n_slots)
    counts = np.concatenate([part.counts for part in parts], axis=1)
    entry = entry.astype(np.int64)
    return _compact(slots, np.stack([np.bincount(entry, row, len(slots)) for row in counts]))


def _compact(slots: np.ndarray, counts: np.ndarray) -> CountTable:
    return CountTable(narrowest(slots), narrowest(counts))
