"""The arrow engine's first job: every column's class counts by value.

That is one pass, unless the counts outgrow a task's room. The columns that did not fit then follow
in further passes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark import TaskContext
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import BinMapper, TableCounts, check_classes
from sparkid3.core.data.value_counts import ValueCounts, add_up, with_classes
from sparkid3.core.errors import changed_input
from sparkid3.core.options import Budget
from sparkid3.spark.arrow.block_counter import BlockCounter
from sparkid3.spark.arrow.compression import compressed_counts, counts_from
from sparkid3.spark.arrow.routes import BlockSource, staged_blocks
from sparkid3.spark.arrow.staging import StagedBlock, staged
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.tasks import Batches, Message, Task, add_by_key, collect, emit
from sparkid3.spark.weights import Weighting

_STAGED, _SMALL_TABLE = -2, -3  # keys of messages that hold blocks; other keys hold counts
_LABEL = -1  # the label's position among a pass's columns


@dataclass(frozen=True)
class KeptRows:
    """The rows that were counted, kept so that they can be encoded next."""

    source: BlockSource
    task_rows: list[int]  # how many rows each task read
    fetched: list[StagedBlock] | None  # all the blocks, if they were small enough to come along
    cached: DataFrame | None


def count_blocks(
    job: JobContext,
    source: BlockSource,
    plan: ColumnPlan,
    weighting: Weighting,
    bin_mapper: BinMapper,
    budget: Budget | None,
) -> tuple[TableCounts, KeptRows]:
    """With a budget, a costly source is cached as it is read, and a small one is fetched."""
    tasks = 1 if source.one_task else job.tasks
    counts: list[ValueCounts] = []
    cached = None
    span, results = len(plan.candidates), list[_Result]()
    while not results or len(counts) < len(plan.candidates):
        columns = range(len(counts), min(len(counts) + span, len(plan.candidates)))
        stage = not source.cheap and bool(budget or results)
        allowance = budget.row_bytes // 4 if budget and len(columns) == len(plan.candidates) else 0
        one_pass = _Pass(plan, columns, weighting, bin_mapper, tasks)
        emitted = emit(source.frame, one_pass.counting(source, stage, allowance))
        if stage:
            cached = job.cache(emitted)
            source = staged_blocks(cached.where(f"key = {_STAGED}"))
            emitted = emitted.where(f"key != {_STAGED}")
        result = one_pass.result(
            dict(collect(add_by_key(emitted, one_pass.add, tasks, one_pass.finish)))
        )
        results.append(result)
        if not np.array_equal(result.label.rows, results[0].label.rows):
            raise changed_input()
        counts += result.counts
        span = 2 * span if len(result.counts) == len(columns) else len(result.counts)
    first, by_column = results[0], list(zip(plan.candidates, counts, strict=True))
    table_counts = TableCounts(
        plan.label, first.label, by_column, bin_mapper.unit, first.rows_left_out
    )
    return table_counts, KeptRows(source, first.task_rows, first.fetched, cached)


@dataclass(frozen=True)
class _Result:
    counts: list[ValueCounts]  # only for the first columns, for which every task had room
    label: ValueCounts
    rows_left_out: int
    task_rows: list[int]
    fetched: list[StagedBlock] | None


class _Pass:
    """One job, which counts a run of the columns. Only `result` runs on the driver."""

    def __init__(
        self,
        plan: ColumnPlan,
        columns: range,
        weighting: Weighting,
        bin_mapper: BinMapper,
        tasks: int,
    ) -> None:
        self.specs = [*(plan.candidates[i] for i in columns), plan.label]
        self.every_column = range(len(plan.read(plan.candidates)))
        self.wanted = [*columns, *self.every_column[len(plan.candidates) :]]
        self.weighting, self.bin_mapper, self.tasks = weighting, bin_mapper, tasks
        self.label_ends = plan.label_bins.ends if plan.label_bins else None
        self.n_keys = min(len(self.specs), 16 * tasks)  # each key carries every n_keys-th column

    def counting(self, source: BlockSource, stage: bool, allowance: int) -> Task:
        blocks = source.blocks

        def count(batches: Batches) -> Iterator[Message]:
            counter = BlockCounter(self.specs, self.weighting, self.label_ends)
            held: list[StagedBlock] = []
            # A source may have any number of partitions, so only the first few may send rows.
            has_share = TaskContext.get().partitionId() < self.tasks  # type: ignore[union-attr]
            room = has_share * allowance // self.tasks
            for block in blocks(batches, self.every_column if stage else self.wanted):
                block = counter.usable(block)
                found = counter.add(block.select(self.wanted) if stage else block)
                room -= block.get_total_buffer_size()
                if len(block) and (stage or room >= 0):
                    compact = staged(block, {self.wanted[i]: own for i, own in found.items()})
                    held = [*held, compact] if room >= 0 else []
                    if stage:
                        yield _STAGED, compact
            yield _SMALL_TABLE, held if room >= 0 else None
            for key in range(self.n_keys):
                columns = {
                    i: compressed_counts(add_up(parts, self.specs[i].ordered))
                    for i in range(_LABEL + key, counter.n_columns, self.n_keys)
                    if (parts := counter.parts[i])
                }
                yield key, (list(counter.classes), columns, counter.rows_left_out, [counter.rows])

        return count

    def add(self, key: int, parts: list[Any]) -> Any:
        if key == _SMALL_TABLE:
            return None if None in parts else [block for part in parts for block in part]
        classes = sorted({name for part in parts for name in part[0]})
        check_classes(self.specs[_LABEL], classes)
        filled = [(own, columns) for own, columns, _, _ in parts if own]
        totals = {}
        for i in filled[0][1] if filled else ():
            if all(i in columns for _, columns in filled):
                counts = [with_classes(counts_from(c[i]), own, classes) for own, c in filled]
                totals[i] = compressed_counts(add_up(counts, self.specs[i].ordered))
        return (
            classes,
            totals,
            sum(part[2] for part in parts),
            [n for part in parts for n in part[3]],
        )

    def finish(self, key: int, total: Any) -> Any:
        if key == _SMALL_TABLE:
            return total
        columns = {
            i: counts
            if i == _LABEL
            else compressed_counts(self.bin_mapper(self.specs[i], counts_from(counts)))
            for i, counts in total[1].items()
        }
        return columns, *total[2:]

    def result(self, totals: dict[int, Any]) -> _Result:
        fetched = totals.pop(_SMALL_TABLE, None)
        found = {i: counts_from(c) for total in totals.values() for i, c in total[0].items()}
        if not found:
            found = dict.fromkeys(
                range(_LABEL, len(self.specs) - 1), ValueCounts.uncounted("no rows")
            )
        _, rows_left_out, task_rows = totals.get(0, (None, 0, []))
        counts = [found[i] for i in range(len(found) - 1)]
        return _Result(counts, found[_LABEL], rows_left_out, task_rows, fetched)
