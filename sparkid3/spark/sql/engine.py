"""The sql engine: it counts the columns, and then encodes the same rows for a counter."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import DataFrame

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import BinMapper, TableCounts, TableStats
from sparkid3.core.options import Budget
from sparkid3.spark.arrow.source import source_of
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.sql.column_stats import count_rows, stored_frame
from sparkid3.spark.sql.counter import SqlCounter
from sparkid3.spark.sql.encoding import Layout, coded_frame
from sparkid3.spark.weights import Weighting


@dataclass(eq=False)
class SqlEngine:
    job: JobContext
    frame: DataFrame
    plan: ColumnPlan
    budget: Budget | None
    weighting: Weighting

    def count_columns(self, bin_mapper: BinMapper) -> TableCounts:
        self.stored = self.cached = stored_frame(self.frame, self.plan, self.weighting)
        # Caching raw cells costs several scans of a Parquet file, so plain files are read again.
        if not ((source := source_of(self.frame)) and source.cheap):
            # Spark would compress every string, which is slow. It caches bytes as they are.
            types = self.stored.dtypes
            as_bytes = (f"binary({n}) as {n}" if kind == "string" else n for n, kind in types)
            self.cached = self.job.cache(self.stored.selectExpr(*as_bytes))
            self.stored = self.cached.selectExpr(*(f"{kind}({n}) as {n}" for n, kind in types))
        return count_rows(self.job, self.stored, self.plan, bin_mapper)

    def release(self) -> None:
        self.job.release(self.cached)

    def counter(self, stats: TableStats, row_major: bool) -> Counter:
        assert self.budget
        layout, names = Layout(stats), [spec.name for spec in self.plan.candidates]
        coded = self.job.cache(coded_frame(self.stored, stats, layout, names))
        return SqlCounter(coded, layout, stats, self.budget.cells)
