"""The arrow engine: it counts the columns, and then encodes the same rows for a counter."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame

from sparkid3.core.counter import Counter, MemoryCounter
from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.column_stats import BinMapper, TableCounts, TableStats
from sparkid3.core.data.encoded_rows import concatenate
from sparkid3.core.options import Budget
from sparkid3.spark.arrow.column_stats import KeptRows, count_blocks
from sparkid3.spark.arrow.counter import ArrowCounter, RowFilter
from sparkid3.spark.arrow.encoding import encode
from sparkid3.spark.arrow.routes import BlockSource, on_best_route
from sparkid3.spark.arrow.staging import block_of
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.weights import Weighting


@dataclass(eq=False)
class ArrowEngine:
    job: JobContext
    frame: DataFrame
    plan: ColumnPlan
    budget: Budget | None
    weighting: Weighting

    def count_columns(self, bin_mapper: BinMapper) -> TableCounts:
        def run(source: BlockSource) -> tuple[TableCounts, KeptRows]:
            return count_blocks(job, source, plan, self.weighting, bin_mapper, self.budget)

        job, plan = self.job, self.plan
        counts, self.kept = on_best_route(self.frame, plan.read(plan.candidates), job.tasks, run)
        return counts

    def release(self) -> None:
        if self.kept.cached is not None:
            self.job.release(self.kept.cached)

    def counter(self, stats: TableStats, row_major: bool) -> Counter:
        assert self.budget
        position = {spec.name: i for i, spec in enumerate(self.plan.candidates)}
        wanted = [position[feature.name] for feature in stats.features]
        wanted += range(len(position), len(self.plan.read(self.plan.candidates)))
        bundles = Bundles(stats.widths) if row_major else None
        encoded = partial(
            encode,
            features=stats.features,
            label=stats.label,
            weighting=self.weighting,
            bundles=bundles,
        )
        if self.kept.fetched:
            parts = [encoded(block_of(columns, wanted)) for columns in self.kept.fetched]
            return MemoryCounter(concatenate(parts), stats.widths, len(stats.totals))
        frame, blocks, rows = (
            self.kept.source.frame,
            self.kept.source.blocks,
            sum(self.kept.task_rows),
        )
        read = RowFilter(lambda batches: map(encoded, blocks(batches, wanted)))
        counter = ArrowCounter(
            self.job,
            stats,
            bundles,
            self.budget,
            frame,
            read,
            rows,
            rows,
            bool(self.weighting.columns),
        )
        if (fetched := counter.fetched_if_small()) is not counter:
            return fetched
        return counter.cached(rebalance=max(self.kept.task_rows) > 1.6 * rows / self.job.tasks)
