"""Summarising subsets' joint groups on the executors, all of a search step's subsets in one job.

A subset with few possible groups is counted densely in each task. For the others, partial counts
would be as large as the rows, once per subset. So the rows themselves are shuffled, once, by
columns that the subsets share. Each group then lies whole in one bucket, and is summarised there.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkid3.core.arrays import budgeted_starts, narrowest
from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.encoded_rows import EncodedRows, concatenate, partitioned
from sparkid3.core.stats.joint_counts import (
    GroupSummary,
    Subset,
    add_summaries,
    class_table,
    joint_keys,
    summarise_rows,
    summarise_table,
)
from sparkid3.spark.tasks import Batches, Message, collect, emit, group_by_key

_MAX_DENSE_CELLS = 1 << 19  # of one subset
_DENSE_CELLS_PER_PASS = 1 << 24  # held by each task
_BUCKET_CELLS = 8_000_000
_BUCKET_BITS = 32  # a key is (batch + 1, bucket); batch -1 is the dense subsets


def summarise_blocks(
    frame: DataFrame,
    read: Callable[[Batches], Iterator[EncodedRows]],
    subsets: Sequence[Subset],
    stats: TableStats,
    n_rows: int,
    tasks: int,
) -> list[GroupSummary]:
    widths, n_classes = stats.widths, len(stats.totals)
    cells = np.array([min(_span(s, widths) * n_classes, 1 << 40) for s in subsets], np.int64)
    is_dense = cells <= min(_MAX_DENSE_CELLS, n_rows // tasks)
    dense = np.flatnonzero(is_dense)
    passes = np.split(dense, budgeted_starts(cells[dense], _DENSE_CELLS_PER_PASS)[1:-1])
    sparse = [subsets[i] for i in np.flatnonzero(~is_dense).tolist()]
    parts: dict[Subset, list[GroupSummary]] = {subset: [] for subset in subsets}
    for positions in passes:
        one_pass = _Job(
            [subsets[i] for i in positions.tolist()], sparse, widths, n_classes, n_rows, tasks
        )
        counted = emit(frame, lambda batches, one_pass=one_pass: one_pass.count(read(batches)))  # type: ignore[misc]
        for _, summaries in collect(group_by_key(counted, one_pass.reduce, tasks)):
            for subset, fields in summaries.items():
                parts[subset].append(GroupSummary(**fields))
        sparse = []
    return [add_summaries(parts[subset]) for subset in subsets]


def _span(columns: Sequence[int], widths: np.ndarray) -> int:
    return math.prod(int(widths[column]) for column in columns)


class _Job:
    def __init__(
        self,
        dense: list[Subset],
        sparse: list[Subset],
        widths: np.ndarray,
        n_classes: int,
        n_rows: int,
        tasks: int,
    ) -> None:
        self.dense, self.widths, self.n_classes = dense, widths, n_classes
        self.n_chunks = min(len(dense), 8 * tasks)
        # Each batch: its subsets, the columns they share, the columns they use, its buckets.
        self.batches: list[tuple[list[Subset], list[int], list[int], int]] = []
        pending = [sparse] if sparse else []
        while pending:
            batch = pending.pop()
            shared, used = set(batch[0]).intersection(*batch), set().union(*batch)
            buckets = max(8 * tasks, n_rows * (len(used) + 8) // _BUCKET_CELLS)
            if len(batch) == 1 or _span(list(shared), widths) >= 32 * buckets:
                self.batches.append((batch, sorted(shared), sorted(used), buckets))
            else:
                pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]

    def count(self, blocks: Iterator[EncodedRows]) -> Iterator[Message]:
        tables: list[Any] = [0] * len(self.dense)
        for rows in blocks:
            for i, (key, span) in enumerate(joint_keys(rows, self.widths, self.dense, False)):
                tables[i] += class_table(rows, key, span, self.n_classes)
            for batch, (_, shared, used, buckets) in enumerate(self.batches):
                narrow = replace(rows, codes=rows.codes.T[used].T, nodes=None)
                for bucket, part in partitioned(narrow, _hashed(rows, shared, buckets), buckets):
                    yield (batch + 1 << _BUCKET_BITS) + bucket, vars(part)
        for chunk in range(self.n_chunks if np.ndim(tables[:1]) > 1 else 0):
            yield chunk, [narrowest(table) for table in tables[chunk :: self.n_chunks]]

    def reduce(self, key: int, parts: list[Any]) -> dict[Subset, dict[str, Any]]:
        batch = (key >> _BUCKET_BITS) - 1
        if batch < 0:
            subsets = self.dense[key :: self.n_chunks]
            totals = (np.sum(tables, axis=0, dtype=np.int64) for tables in zip(*parts, strict=True))
            summaries = [summarise_table(np.asarray(total)) for total in totals]
        else:
            subsets, _, used, _ = self.batches[batch]
            position = {column: i for i, column in enumerate(used)}
            local = [tuple(position[column] for column in subset) for subset in subsets]
            rows = concatenate([EncodedRows(**part) for part in parts])
            summaries = summarise_rows(rows, self.widths[used], self.n_classes, local)
        return {s: vars(summary) for s, summary in zip(subsets, summaries, strict=True)}


def _hashed(rows: EncodedRows, columns: Sequence[int], buckets: int) -> np.ndarray:
    """A bucket for each row. It only spreads the work: rows are never compared by their hash."""
    state = np.zeros(len(rows), np.uint32)
    for column in columns:
        state += rows.codes[:, column]
        state *= np.uint32(2654435761)
    return (state.astype(np.int64) * buckets) >> 32
