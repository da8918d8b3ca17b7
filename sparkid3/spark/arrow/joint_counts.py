"""Summarising subsets' joint groups on the executors, all of a search step's subsets in one job.

A subset with few possible groups is counted densely in each task. For the others, partial counts
would be as large as the rows, once per subset. So the rows themselves are shuffled, once, by
columns that the subsets share. Each group then lies whole in one bucket, and is summarised there.

If most rows agree on the shared columns, one bucket would get them all. Tasks therefore send
counts in place of an overfull bucket's rows, and subsets are not batched on such columns when
their other columns would make those counts as many as the rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    distinct_rows,
    joint_keys,
    summarise_rows,
    summarise_table,
)
from sparkid3.spark.tasks import Batches, Message, collect, emit, group_by_key

_MAX_DENSE_CELLS = 1 << 19  # of one subset
_DENSE_CELLS_PER_PASS = 1 << 24  # held by each task
_BUCKET_CELLS = 8_000_000
_OVERFULL = 2  # times a bucket's fair share of a block's rows
_FEW_GROUPS = 4096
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
        one_pass = _Job([subsets[i] for i in positions.tolist()], sparse, stats, n_rows, tasks)
        counted = emit(frame, lambda batches, one_pass=one_pass: one_pass.count(read(batches)))  # type: ignore[misc]
        for _, summaries in collect(group_by_key(counted, one_pass.reduce, tasks)):
            for subset, fields in summaries.items():
                parts[subset].append(GroupSummary(**fields))
        sparse = []
    return [add_summaries(parts[subset]) for subset in subsets]


def _span(columns: Sequence[int], widths: np.ndarray) -> int:
    return math.prod(int(widths[column]) for column in columns)


def _commonest_share(columns: Iterable[int], stats: TableStats) -> float:
    """The share of rows that have every column's commonest value, if those are independent."""
    return math.prod(int(stats.counts[column].rows.max()) / stats.rows_used for column in columns)


class _Job:
    def __init__(
        self,
        dense: list[Subset],
        sparse: list[Subset],
        stats: TableStats,
        n_rows: int,
        tasks: int,
    ) -> None:
        widths = stats.widths
        self.dense, self.widths, self.n_classes = dense, widths, len(stats.totals)
        self.n_chunks = min(len(dense), 8 * tasks)
        # Each batch: its subsets, the columns they share, the columns they use, its buckets.
        self.batches: list[tuple[list[Subset], list[int], list[int], int]] = []
        pending = [sparse] if sparse else []
        while pending:
            batch = pending.pop()
            shared, used = set(batch[0]).intersection(*batch), set().union(*batch)
            buckets = max(8 * tasks, n_rows * (len(used) + 8) // _BUCKET_CELLS)
            spreads = _span(list(shared), widths) >= 32 * buckets and (
                _commonest_share(shared, stats) * buckets <= _OVERFULL
                or all(_span(list(set(subset) - shared), widths) <= _FEW_GROUPS for subset in batch)
            )
            if len(batch) == 1 or spreads:
                self.batches.append((batch, sorted(shared), sorted(used), buckets))
            else:
                pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]

    def count(self, blocks: Iterator[EncodedRows]) -> Iterator[Message]:
        tables: list[Any] = [0] * len(self.dense)
        for rows in blocks:
            for i, (key, span) in enumerate(joint_keys(rows, self.widths, self.dense, False)):
                tables[i] += class_table(rows, key, span, self.n_classes)
            for batch, (_, shared, used, buckets) in enumerate(self.batches):
                narrow = rows.of_columns(used)
                for bucket, part in partitioned(narrow, _hashed(rows, shared, buckets), buckets):
                    is_overfull = len(part) * buckets > _OVERFULL * len(rows)
                    counted = self._counted(batch, part) if is_overfull else None
                    yield (batch + 1 << _BUCKET_BITS) + bucket, counted or vars(part)
        for chunk in range(self.n_chunks if np.ndim(tables[:1]) > 1 else 0):
            yield chunk, [narrowest(table) for table in tables[chunk :: self.n_chunks]]

    def _local(self, batch: int) -> tuple[list[Subset], np.ndarray]:
        """The batch's subsets as positions among the columns that it uses, and their widths."""
        subsets, _, used, _ = self.batches[batch]
        position = {column: i for i, column in enumerate(used)}
        return [tuple(position[c] for c in subset) for subset in subsets], self.widths[used]

    def _counted(self, batch: int, rows: EncodedRows) -> list[dict[str, Any]] | None:
        """Each subset's distinct rows, unless together they are larger than the rows."""
        (subsets, widths), room, counted = self._local(batch), rows.codes.nbytes, []
        for subset in subsets:
            distinct = distinct_rows(rows, widths, subset)
            room -= distinct.codes.nbytes + 8 * len(distinct)
            if room < 0:
                return None
            counted.append(vars(distinct))
        return counted

    def _summarised(self, batch: int, parts: list[Any]) -> list[GroupSummary]:
        """Each part holds rows, or is a list of each subset's distinct rows."""
        subsets, widths = self._local(batch)
        plain = [EncodedRows(**part) for part in parts if isinstance(part, dict)]
        if len(plain) == len(parts):
            return summarise_rows(concatenate(plain), widths, self.n_classes, subsets)
        plain, summaries = [concatenate(plain)] if plain else [], []
        for i, subset in enumerate(subsets):
            counted = [EncodedRows(**part[i]) for part in parts if isinstance(part, list)]
            rows = concatenate(counted + [distinct_rows(each, widths, subset) for each in plain])
            whole = tuple(range(len(subset)))
            summaries += summarise_rows(rows, widths[list(subset)], self.n_classes, [whole])
        return summaries

    def reduce(self, key: int, parts: list[Any]) -> dict[Subset, dict[str, Any]]:
        batch = (key >> _BUCKET_BITS) - 1
        if batch < 0:
            subsets = self.dense[key :: self.n_chunks]
            totals = (np.sum(tables, axis=0, dtype=np.int64) for tables in zip(*parts, strict=True))
            summaries = [summarise_table(np.asarray(total)) for total in totals]
        else:
            subsets, summaries = self.batches[batch][0], self._summarised(batch, parts)
        return {s: vars(summary) for s, summary in zip(subsets, summaries, strict=True)}


def _hashed(rows: EncodedRows, columns: Sequence[int], buckets: int) -> np.ndarray:
    """A bucket for each row. It only spreads the work: rows are never compared by their hash."""
    state = np.zeros(len(rows), np.uint32)
    for column in columns:
        state += rows.column(column)
        state *= np.uint32(2654435761)
    return (state.astype(np.int64) * buckets) >> 32
