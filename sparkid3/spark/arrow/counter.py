"""The arrow engine's counter: one job per level over cached blocks of codes.

Each task applies all open branches' filters to its blocks and makes partial counts, and a
`groupBy` adds them. Once the rows that are left fit the driver's budget they are fetched, and the
same kernels finish in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkid3.core.counter import (
    Counter,
    MemoryCounter,
    is_at,
    routed,
    rows_at,
    rows_with,
    tally_rows,
)
from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.encoded_rows import (
    EncodedRows,
    code_dtype,
    concatenate,
    partitioned,
    rebatched,
)
from sparkid3.core.errors import changed_input
from sparkid3.core.options import Budget
from sparkid3.core.stats.cross_tables import Pairs, pair_counts, pair_tables
from sparkid3.core.stats.joint_counts import GroupSummary, Subset
from sparkid3.core.tree.histogram import Histogram, NodeBatches, add_histograms
from sparkid3.core.tree.histogram_builder import HistogramBuilder
from sparkid3.core.tree.predictor import Predictor
from sparkid3.core.tree.structure import Branches
from sparkid3.spark.arrow.compression import compressed_rows, rows_from
from sparkid3.spark.arrow.joint_counts import summarise_blocks
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.tasks import (
    Batches,
    Message,
    add_by_key,
    collect,
    emit,
    messages,
    sum_arrays,
    sum_by_cell,
)

_BATCH_BYTES = 96 << 20  # of rows that a task counts together
_BLOCK_BYTES = 16 << 20
TYPED_CELLS = 1 << 18  # a level with more counts than this is added up in numpy
_ROWS_KEY = 1 << 40  # of the message that says how many rows a pass saw

type CountTask = Callable[[Batches], tuple[dict[int, Histogram], int]]
type Reader = Callable[[Batches], Iterator[EncodedRows]]


@dataclass(frozen=True)
class RowFilter:
    """Reads a partition's rows inside a task, and keeps those that a counter is about."""

    read: Reader
    restrictions: tuple[tuple[int, Sequence[int]], ...] = ()
    place: tuple[Predictor, np.ndarray] | None = None

    def __call__(self, batches: Batches) -> Iterator[EncodedRows]:
        for rows in self.routed(batches):
            rows = rows_at(rows, self.place[1]) if self.place else rows
            if len(rows):
                yield rows

    def routed(self, batches: Batches) -> Iterator[EncodedRows]:
        """Each row with its node, before the rows at other nodes are dropped."""
        for rows in self.read(batches):
            for column, codes in self.restrictions:
                rows = rows_with(rows, column, codes)
            if len(rows):
                yield routed(rows, self.place[0]) if self.place else rows


def _stored_rows(bundles: Bundles | None) -> Reader:
    return lambda batches: (rows_from(fields, bundles) for _, fields in messages(batches))


@dataclass(eq=False)
class ArrowCounter:
    """A counter over encoded rows that stay on the executors."""

    job: JobContext
    stats: TableStats
    bundles: Bundles | None
    budget: Budget
    frame: DataFrame
    filter: RowFilter  # turns a partition of `frame` into this counter's rows
    rows: int  # how many rows this counter has, at most
    frame_rows: int  # how many rows `frame` holds
    weighted: bool
    own_frame: bool = False  # `frame` was cached for one tree, and is released once replaced
    by_node: bool = False  # each open node's rows lie in one partition
    tree_caches: list[DataFrame] = field(default_factory=list)  # shared with derived counters

    @property
    def _row_bytes(self) -> int:
        widths = self.stats.widths
        n_codes = self.bundles.row_length if self.bundles else len(widths)
        return n_codes * code_dtype(widths).itemsize + 1 + 8 * self.weighted

    def fetched_if_small(self) -> Counter:
        """This counter, or one in memory if its rows fit the budget."""
        if self.rows * self._row_bytes > self.budget.row_bytes:
            return self
        blocks = [rows_from(fields, self.bundles) for _, fields in collect(self._emit_rows())]
        if not blocks:
            raise changed_input()
        return MemoryCounter(concatenate(blocks), self.stats.widths, len(self.stats.totals))

    def cached(self, rebalance: bool) -> ArrowCounter:
        """With the encoded rows cached, and spread evenly over the tasks if `rebalance`."""
        frame = self._emit_rows()
        frame = frame.repartition(self.job.tasks) if rebalance else frame
        return replace(
            self, frame=self.job.cache(frame), filter=RowFilter(_stored_rows(self.bundles))
        )

    def where(self, column: int, codes: Sequence[int]) -> Counter:
        restrictions = (*self.filter.restrictions, (column, codes))
        return replace(self, filter=replace(self.filter, restrictions=restrictions))

    def at(self, tree: Branches, nodes: np.ndarray, weight: int) -> Counter:
        # Every row weighs at least 1, so the weight bounds the rows.
        place = replace(self.filter, place=(Predictor(tree), nodes))
        return replace(self, filter=place, rows=min(self.rows, weight)).fetched_if_small()

    def count(self, node_batches: NodeBatches) -> Iterator[Histogram]:
        earlier = self.frame if self.own_frame else None
        self._shrink(node_batches)
        for batch_range in node_batches.passes(self.budget.cells):
            yield from self._count_pass(node_batches, batch_range)
        if earlier is not None and earlier is not self.frame:
            self.job.release(earlier)

    def _count_pass(self, node_batches: NodeBatches, batch_range: range) -> list[Histogram]:
        # Adding a block's histograms to the task's must not cost more than counting the block.
        read, n_cells = self.filter, int(node_batches.cells[batch_range].sum())
        assert read.place
        open_nodes = read.place[1]
        block_bytes = min(_BATCH_BYTES, 8 * n_cells)

        def count(batches: Batches) -> tuple[dict[int, Histogram], int]:
            held: dict[int, Histogram] = {}
            n_rows = 0
            for rows in rebatched(read.routed(batches), block_bytes):
                builder = HistogramBuilder(rows, node_batches)
                n_rows += int(is_at(rows, open_nodes).sum())
                for batch in batch_range:
                    parts = [builder.count(batch), *([held[batch]] if batch in held else [])]
                    held[batch] = add_histograms(parts, *node_batches.shape(batch))
            return held, n_rows

        is_small = len(batch_range) == 1 and n_cells <= TYPED_CELLS
        add = self._add_typed if is_small else self._add_packed
        histograms, self.rows = add(count, node_batches, batch_range)
        return histograms

    def _add_typed(
        self, count: CountTask, node_batches: NodeBatches, batch_range: range
    ) -> tuple[list[Histogram], int]:
        """A row for each count, added by the JVM. That saves a second Python stage."""
        (batch,) = batch_range
        n_classes, _ = node_batches.shape(batch)

        def cells(batches: Batches) -> tuple[np.ndarray, np.ndarray]:
            held, n_rows = count(batches)
            histogram = held.get(batch) or add_histograms([], n_classes, 0)
            klass, entry = np.nonzero(histogram.counts)
            keys = histogram.slots[entry].astype(np.int64) * n_classes + klass
            counts = histogram.counts[klass, entry].astype(np.int64)
            return np.append(keys, _ROWS_KEY), np.append(counts, n_rows)

        keys, counts = sum_by_cell(self.frame, cells)
        slots, classes = np.divmod(keys[:-1], n_classes)
        return [node_batches.table(batch, slots, classes, counts[:-1])], int(counts[-1])

    def _add_packed(
        self, count: CountTask, node_batches: NodeBatches, batch_range: range
    ) -> tuple[list[Histogram], int]:
        """A row for each batch of nodes, added by numpy, since the JVM charges for every row."""

        def send(batches: Batches) -> Iterator[Message]:
            held, n_rows = count(batches)
            yield _ROWS_KEY, n_rows
            yield from ((batch, vars(histogram)) for batch, histogram in held.items())

        def add(batch: int, parts: list[Any]) -> Any:
            if batch == _ROWS_KEY:
                return sum(parts)
            histograms = [Histogram(**part) for part in parts]
            return vars(add_histograms(histograms, *node_batches.shape(batch)))

        totals = dict(collect(add_by_key(emit(self.frame, send), add, self.job.tasks)))
        n_rows = totals.pop(_ROWS_KEY)
        if len(totals) < len(batch_range):
            raise changed_input()
        return [Histogram(**totals[batch]) for batch in batch_range], n_rows

    def _shrink(self, node_batches: NodeBatches) -> None:
        """Cache only the open rows, once that is less to read or less to shuffle.

        Every task sends a partial table for every node, so the shuffle grows as tasks times
        cells. When that outweighs the rows themselves, each node's rows are moved to one task.
        From then on each count is sent once.
        """
        tasks = self.job.tasks
        regroup = (
            not self.by_node
            and (tasks - 1) * node_batches.cells.sum() > self.rows * self._row_bytes
            and len(node_batches.nodes) >= 16 * tasks
        )
        if not regroup and self.rows > 0.4 * self.frame_rows:
            return
        frame = self._emit_rows(32 * tasks if regroup else 1)
        self.frame = self.job.cache(frame.repartition(tasks, "key") if regroup else frame)
        self.tree_caches.append(self.frame)
        self.filter = RowFilter(_stored_rows(self.bundles), place=self.filter.place)
        self.frame_rows, self.own_frame, self.by_node = self.rows, True, self.by_node or regroup

    def _emit_rows(self, n_partitions: int = 1) -> DataFrame:
        read = self.filter

        def send(batches: Batches) -> Iterator[Message]:
            for rows in rebatched(read(batches), _BLOCK_BYTES // 2):
                if rows.nodes is None:
                    yield 0, compressed_rows(rows)
                    continue
                for partition, part in partitioned(rows, rows.nodes % n_partitions, n_partitions):
                    yield partition, compressed_rows(part)

        return emit(self.frame, send)

    def summarise(self, subsets: Sequence[Subset]) -> list[GroupSummary]:
        return summarise_blocks(
            self.frame, self.filter, subsets, self.stats, self.rows, self.job.tasks
        )

    def cross_tabulate(self, pairs: Pairs) -> list[np.ndarray]:
        read, n_classes = self.filter, len(self.stats.totals)

        def count(batches: Batches) -> np.ndarray:
            return np.asarray(sum(pair_counts(rows, pairs, n_classes) for rows in read(batches)))

        n_cells = sum(first.size * second.size for first, second in pairs) * n_classes
        return pair_tables(sum_arrays(self.frame, count, (n_cells,)), pairs)

    def tally(self, tree: Branches) -> np.ndarray:
        read, predictor, n_classes = self.filter, Predictor(tree), len(self.stats.totals)

        def count(batches: Batches) -> np.ndarray:
            return np.asarray(sum(tally_rows(rows, predictor, n_classes) for rows in read(batches)))

        return sum_arrays(self.frame, count, (tree.n_nodes, n_classes))

    def release(self) -> None:
        while self.tree_caches:
            self.job.release(self.tree_caches.pop())
