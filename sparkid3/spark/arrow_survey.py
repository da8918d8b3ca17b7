"""The arrow engine's first job: every column's class counts by value, in one pass."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from sparkid3.core.survey import Finisher, Surveyed, too_many_classes
from sparkid3.core.values import MAX_CLASSES, ValueCounts, add_up, with_classes
from sparkid3.spark.blocks import BlockSurveyor
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.reading import BlockSource
from sparkid3.spark.tasks import Batches, Message, add_by_key, collect, emit


def survey_blocks(
    source: BlockSource,
    plan: ColumnPlan,
    weight_factor: float | None,
    finisher: Finisher,
    tasks: int,
) -> tuple[Surveyed, int]:
    """The counts, and the most rows that one task read."""
    specs, blocks = [*plan.candidates, plan.label], source.blocks
    every_column = range(len(plan.read(plan.candidates)))
    n_keys = min(len(specs), 16 * tasks)  # each key carries every n_keys-th column

    def count(batches: Batches) -> Iterator[Message]:
        surveyor = BlockSurveyor(specs, weight_factor)
        for block in blocks(batches, every_column):
            surveyor.add(block)
            if len(surveyor.classes) > MAX_CLASSES:
                raise too_many_classes(plan.label)
        for key in range(n_keys):
            columns = {
                i: vars(add_up(parts, specs[i].ordered))
                for i in range(key, len(specs), n_keys)
                if (parts := surveyor.parts[i])
            }
            yield key, (list(surveyor.classes), columns, surveyor.rows_left_out, surveyor.rows)

    def add(key: int, parts: list[Any]) -> Any:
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
        columns = {
            i: vars(finisher(specs[i], ValueCounts(**counts))) if i < len(specs) - 1 else counts
            for i, counts in total[1].items()
        }
        return columns, *total[2:]

    results = [
        result for _, result in collect(add_by_key(emit(source.frame, count), add, tasks, finish))
    ]
    found = {i: ValueCounts(**c) for columns, _, _ in results for i, c in columns.items()}
    counts = [found.get(i, ValueCounts.uncounted("no rows")) for i in range(len(specs))]
    _, rows_left_out, largest_task = results[0] if results else (None, 0, 0)
    columns = list(zip(plan.candidates, counts, strict=False))
    return Surveyed(plan.label, counts[-1], columns, finisher.unit, rows_left_out), largest_task
