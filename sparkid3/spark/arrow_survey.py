"""The arrow engine's first job: every column's class counts by value, in one pass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

from sparkid3.core.options import Budget
from sparkid3.core.survey import Finisher, Surveyed, too_many_classes
from sparkid3.core.values import MAX_CLASSES, ValueCounts, add_up, with_classes
from sparkid3.spark.blocks import BlockSurveyor
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.reading import BlockSource, compacted, staged_blocks
from sparkid3.spark.tasks import Batches, Message, add_by_key, collect, emit
from sparkid3.spark.work import Work

_STAGED, _SMALL_TABLE = -2, -3  # keys of messages that hold blocks; other keys hold counts


@dataclass(frozen=True)
class KeptRows:
    """Where a counter finds the surveyed rows."""

    source: BlockSource
    largest_task: int  # the most rows that one task read
    fetched: list[list[pa.Array]] | None  # all the blocks, if they were small enough to come along


def survey_blocks(
    work: Work,
    source: BlockSource,
    plan: ColumnPlan,
    weight_factor: float | None,
    finisher: Finisher,
    budget: Budget | None,
) -> tuple[Surveyed, KeptRows]:
    """With a budget, a costly source is cached as it is read, and a small one is fetched."""
    specs, blocks = [*plan.candidates, plan.label], source.blocks
    tasks = 1 if source.one_task else work.tasks
    every_column = range(len(plan.read(plan.candidates)))
    n_keys = min(len(specs), 16 * tasks)  # each key carries every n_keys-th column
    stage = budget is not None and not source.cheap
    allowance = budget.row_bytes // 4 // tasks if budget else 0

    def count(batches: Batches) -> Iterator[Message]:
        surveyor, held = BlockSurveyor(specs, weight_factor), list[pa.Table]()
        # A source may have any number of partitions, and the allowances must stay in the budget.
        room = allowance if TaskContext.get().partitionId() < tasks else 0  # type: ignore[union-attr]
        for block in blocks(batches, every_column):
            surveyor.add(block)
            if len(surveyor.classes) > MAX_CLASSES:
                raise too_many_classes(plan.label)
            if stage:
                yield _STAGED, compacted(block)
            room -= block.get_total_buffer_size()
            held = [*held, block] if room >= 0 else []
        yield _SMALL_TABLE, list(map(compacted, held)) if room >= 0 else None
        for key in range(n_keys):
            columns = {
                i: vars(add_up(parts, specs[i].ordered))
                for i in range(key, len(specs), n_keys)
                if (parts := surveyor.parts[i])
            }
            yield key, (list(surveyor.classes), columns, surveyor.rows_left_out, surveyor.rows)

    def add(key: int, parts: list[Any]) -> Any:
        if key == _SMALL_TABLE:
            return None if None in parts else [block for part in parts for block in part]
        classes = sorted({name for part in parts for name in part[0]})
        if len(classes) > MAX_CLASSES:
            raise too_many_classes(plan.label)
        totals = {}
        for i in range(key, len(specs), n_keys) if classes else ():
            counts = [
                with_classes(ValueCounts(**columns[i]), own, classes)
                for own, columns, _, _ in parts
                if own
            ]
            totals[i] = vars(add_up(counts, specs[i].ordered))
        return classes, totals, sum(part[2] for part in parts), max(part[3] for part in parts)

    def finish(key: int, total: Any) -> Any:
        if key == _SMALL_TABLE:
            return total
        columns = {
            i: vars(finisher(specs[i], ValueCounts(**counts))) if i < len(specs) - 1 else counts
            for i, counts in total[1].items()
        }
        return columns, *total[2:]

    emitted = emit(source.frame, count)
    if stage:
        source = staged_blocks(work.cache(emitted).where(f"key = {_STAGED}"))
        emitted = emitted.where(f"key != {_STAGED}")
    results = dict(collect(add_by_key(emitted, add, tasks, finish)))
    fetched = results.pop(_SMALL_TABLE, None)
    found = {i: ValueCounts(**c) for columns, _, _ in results.values() for i, c in columns.items()}
    counts = [found.get(i, ValueCounts.uncounted("no rows")) for i in range(len(specs))]
    _, rows_left_out, largest_task = results.get(0, (None, 0, 0))
    columns = list(zip(plan.candidates, counts, strict=False))
    surveyed = Surveyed(plan.label, counts[-1], columns, finisher.unit, rows_left_out)
    return surveyed, KeptRows(source, largest_task, fetched)
