"""The arrow engine's counter: one job per level over cached blocks of codes.

Each task applies all open branches' filters to its blocks and makes partial counts, and a
`groupBy` adds them. Once the rows that are left fit the driver's budget they are fetched, and the
same kernels finish in memory.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkid3.core.counter import Counter, MemoryCounter, routed, rows_at, rows_with, tally_rows
from sparkid3.core.counts import CountTable, LevelRows, Tiling, add_tables
from sparkid3.core.errors import changed_input
from sparkid3.core.groups import GroupSummary, Subset
from sparkid3.core.options import Budget
from sparkid3.core.routing import Router
from sparkid3.core.rows import Rows, code_dtype, concatenate, dealt, slabs
from sparkid3.core.survey import Survey
from sparkid3.core.tree import Branches
from sparkid3.spark.arrow_groups import summarise_blocks
from sparkid3.spark.tasks import Batches, Message, add_by_key, collect, emit, messages
from sparkid3.spark.work import Work

_SLAB_BYTES = 96 << 20  # of rows that a task counts together
_BLOCK_BYTES = 16 << 20
_ROWS_KEY = 1 << 40  # of the message that says how many rows a pass saw

type Reader = Callable[[Batches], Iterator[Rows]]


@dataclass(frozen=True)
class RowFilter:
    """The part of a counter that tasks need."""

    read: Reader
    restrictions: tuple[tuple[int, Sequence[int]], ...] = ()
    place: tuple[Router, np.ndarray] | None = None

    def __call__(self, batches: Batches) -> Iterator[Rows]:
        for rows in self.routed(batches):
            rows = rows_at(rows, self.place[1]) if self.place else rows
            if len(rows):
                yield rows

    def routed(self, batches: Batches) -> Iterator[Rows]:
        """With the rows at other nodes still in."""
        for rows in self.read(batches):
            for column, codes in self.restrictions:
                rows = rows_with(rows, column, codes)
            if len(rows):
                yield routed(rows, self.place[0]) if self.place else rows


def _packed(rows: Rows) -> dict[str, Any]:
    """Codes shrink to about a third, and Spark's copying costs more than unpacking them."""
    order = "C" if rows.codes.flags.c_contiguous else "F"
    body = pa.Codec("zstd", 1).compress(rows.codes.ravel("K"), asbytes=True)
    return {**vars(rows), "codes": (body, rows.codes.shape, rows.codes.dtype, order)}


def _unpacked(fields: dict[str, Any]) -> Rows:
    body, shape, dtype, order = fields["codes"]
    codes = pa.decompress(body, math.prod(shape) * dtype.itemsize, "zstd")
    return Rows(**{**fields, "codes": np.frombuffer(codes, dtype).reshape(shape, order=order)})


def stored_rows(batches: Batches) -> Iterator[Rows]:
    return (_unpacked(fields) for _, fields in messages(batches))


@dataclass(eq=False)
class ArrowCounter:
    work: Work
    survey: Survey
    budget: Budget
    frame: DataFrame
    filter: RowFilter  # turns a partition of `frame` into this counter's rows
    rows: int  # at most this many
    frame_rows: int
    own_frame: bool = False  # made for one tree, and released when that no longer needs it
    by_node: bool = False  # each open node's rows lie in one partition

    @property
    def _row_bytes(self) -> int:
        widths, weighted = self.survey.widths, self.survey.totals.sum() != self.survey.rows_used
        return len(widths) * code_dtype(widths).itemsize + 1 + 8 * bool(weighted)

    def settled(self) -> Counter:
        """This counter, or one in memory if its rows fit the budget."""
        if self.rows * self._row_bytes > self.budget.row_bytes:
            return self
        blocks = [_unpacked(fields) for _, fields in collect(self._emit_rows())]
        if not blocks:
            raise changed_input()
        return MemoryCounter(concatenate(blocks), self.survey.widths, len(self.survey.totals))

    def cached(self, rebalance: bool) -> ArrowCounter:
        frame = self._emit_rows()
        frame = frame.repartition(self.work.tasks) if rebalance else frame
        return replace(self, frame=self.work.cache(frame), filter=RowFilter(stored_rows))

    def where(self, column: int, codes: Sequence[int]) -> Counter:
        restrictions = (*self.filter.restrictions, (column, codes))
        return replace(self, filter=replace(self.filter, restrictions=restrictions))

    def at(self, tree: Branches, nodes: np.ndarray, weight: int) -> Counter:
        # Every row weighs at least 1, so the weight bounds the rows.
        place = replace(self.filter, place=(Router(tree), nodes))
        return replace(self, filter=place, rows=min(self.rows, weight)).settled()

    def count(self, tiling: Tiling) -> Iterator[CountTable]:
        earlier = self.frame if self.own_frame else None
        self._shrink(tiling)
        for tiles in tiling.passes(self.budget.cells):
            yield from self._count_pass(tiling, tiles)
        if earlier is not None and earlier is not self.frame:
            self.work.release(earlier)

    def _count_pass(self, tiling: Tiling, tiles: range) -> list[CountTable]:
        # Adding a block's tables to the task's must not cost more than counting the block.
        read, slab_bytes = self.filter, min(_SLAB_BYTES, 8 * int(tiling.cells[tiles].sum()))

        def count(batches: Batches) -> Iterator[Message]:
            held: dict[int, CountTable] = {}
            n_rows = 0
            for rows in slabs(read.routed(batches), slab_bytes):
                level = LevelRows(rows, tiling)
                n_rows += len(level)
                for tile in tiles:
                    parts = [level.count(tile), *([held[tile]] if tile in held else [])]
                    held[tile] = add_tables(parts, *tiling.shape(tile))
            yield _ROWS_KEY, n_rows
            yield from ((tile, vars(table)) for tile, table in held.items())

        def add(tile: int, parts: list[Any]) -> Any:
            if tile == _ROWS_KEY:
                return sum(parts)
            return vars(add_tables([CountTable(**part) for part in parts], *tiling.shape(tile)))

        totals = dict(collect(add_by_key(emit(self.frame, count), add, self.work.tasks)))
        self.rows = totals.pop(_ROWS_KEY)
        if len(totals) < len(tiles):
            raise changed_input()
        return [CountTable(**totals[tile]) for tile in tiles]

    def _shrink(self, tiling: Tiling) -> None:
        """Cache only the open rows, once that is less to read or less to shuffle.

        Every task sends a partial table for every node, so the shuffle grows as tasks times
        cells. When that outweighs the rows themselves, each node's rows are moved to one task.
        From then on each count is sent once.
        """
        tasks = self.work.tasks
        regroup = (
            not self.by_node
            and (tasks - 1) * tiling.cells.sum() > self.rows * self._row_bytes
            and len(tiling.nodes) >= 16 * tasks
        )
        if not regroup and self.rows > 0.4 * self.frame_rows:
            return
        frame = self._emit_rows(32 * tasks if regroup else 1)
        self.frame = self.work.cache(frame.repartition(tasks, "key") if regroup else frame)
        self.filter = RowFilter(stored_rows, place=self.filter.place)
        self.frame_rows, self.own_frame, self.by_node = self.rows, True, self.by_node or regroup

    def _emit_rows(self, n_hands: int = 1) -> DataFrame:
        read = self.filter

        def send(batches: Batches) -> Iterator[Message]:
            for rows in slabs(read(batches), _BLOCK_BYTES // 2):
                if rows.nodes is None:
                    yield 0, _packed(rows)
                    continue
                nodes = rows.nodes.astype(np.int32)
                for hand, part in dealt(replace(rows, nodes=nodes), nodes % n_hands, n_hands):
                    yield hand, _packed(part)

        return emit(self.frame, send)

    def summarise(self, subsets: Sequence[Subset]) -> list[GroupSummary]:
        return summarise_blocks(
            self.frame, self.filter, subsets, self.survey, self.rows, self.work.tasks
        )

    def tally(self, tree: Branches) -> np.ndarray:
        read, router, n_classes = self.filter, Router(tree), len(self.survey.totals)

        def count(batches: Batches) -> Iterator[Message]:
            yield 0, sum(tally_rows(rows, router, n_classes) for rows in read(batches))

        added = add_by_key(emit(self.frame, count), lambda _, parts: sum(parts), self.work.tasks)
        return np.zeros((tree.n_nodes, n_classes), np.int64) + collect(added)[0][1]
