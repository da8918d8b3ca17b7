"""One context that takes a DataFrame to its column statistics, and from those to a counter."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Protocol

from pyspark.sql import DataFrame

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import BinMapper, Binning, TableCounts, TableStats, table_stats
from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget, check_engine
from sparkid3.spark.arrow.engine import ArrowEngine
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.sql.engine import SqlEngine
from sparkid3.spark.weights import weight_scale


class Engine(Protocol):
    def count_columns(self, bin_mapper: BinMapper) -> TableCounts:
        """Every column's class counts by value."""

    def counter(self, stats: TableStats, row_major: bool) -> Counter:
        """A counter over the rows, encoded by the features of `stats`."""


class Dataset:
    """A DataFrame whose columns have been counted. `open_dataset` makes one."""

    def __init__(self, job: JobContext, engine: Engine, plan: ColumnPlan, counts: TableCounts):
        self.job, self._engine, self.plan, self.counts = job, engine, plan, counts

    @cached_property
    def stats(self) -> TableStats:
        return table_stats(self.counts, self.plan.set_aside)

    def counter(self, row_major: bool = True, stats: TableStats | None = None) -> Counter:
        """Encode the rows, by these statistics or by coarser ones made from them.

        Trees read the codes fastest by row, and joint counts by column.
        """
        return self._engine.counter(stats or self.stats, row_major)


@contextmanager
def open_dataset(
    frame: DataFrame,
    plan: ColumnPlan,
    title: str,
    engine: str,
    binning: Binning,
    budget: Budget | None = None,
) -> Iterator[Dataset]:
    """Count the plan's columns. Whatever is cached from here on is released when the block ends.

    Without a budget the rows are not kept, so the dataset has statistics but no counter.
    """
    check_engine(engine)
    if frame.isStreaming:
        raise InputError("A streaming DataFrame cannot be counted. Fit on a batch, then transform.")
    with JobContext(frame.sparkSession, title) as job:
        with job.phase("statistics"):
            job.report("reading the table")
            weight_factor, unit = weight_scale(frame, plan)
            kind = ArrowEngine if engine == "arrow" else SqlEngine
            counting: Engine = kind(job, frame, plan, budget, weight_factor)
            counts = counting.count_columns(BinMapper(binning, unit))
        yield Dataset(job, counting, plan, counts)
