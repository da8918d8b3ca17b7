"""One context that takes a DataFrame to its column statistics, and from those to a counter."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

from pyspark.sql import DataFrame

from sparkid3.core.counter import Counter
from sparkid3.core.data.column_stats import (
    CONTINUOUS,
    BinMapper,
    Binning,
    ColumnSpec,
    TableCounts,
    TableStats,
    table_stats,
    with_rare_values_pooled,
)
from sparkid3.core.data.label_bins import LabelBins, is_continuous
from sparkid3.core.data.time_strings import time_kind
from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget, check_engine
from sparkid3.spark.arrow.engine import ArrowEngine
from sparkid3.spark.columns import ColumnPlan, with_nested_columns
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.nested import streaming_refused
from sparkid3.spark.sql.engine import SqlEngine
from sparkid3.spark.weights import Weighting, check_weights
from sparkid3.spark.wide_vectors import screened, wide_paths


class Engine(Protocol):
    def count_columns(self, bin_mapper: BinMapper) -> TableCounts:
        """Every column's class counts by value."""

    def counter(self, stats: TableStats, row_major: bool) -> Counter:
        """A counter over the rows, encoded by the features of `stats`."""

    def release(self) -> None:
        """Drop what `count_columns` cached, when no counter will follow."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A DataFrame whose columns have been counted. `open_dataset` makes one."""

    job: JobContext
    plan: ColumnPlan
    counts: TableCounts
    screened_out: int
    _engine: Engine

    @cached_property
    def stats(self) -> TableStats:
        stats = table_stats(self.counts, self.plan.set_aside)
        return replace(stats, label_bins=self.plan.label_bins, screened_out=self.screened_out)

    @cached_property
    def tree_stats(self) -> TableStats:
        """The statistics that trees are grown from."""
        return self.stats if self.plan.textbook else with_rare_values_pooled(self.stats)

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
        raise streaming_refused()
    with JobContext(frame.sparkSession, title) as job:
        with job.phase("statistics"):
            job.report("reading the table")
            kind = ArrowEngine if engine == "arrow" else SqlEngine
            opener = _Opener(job, frame, kind, check_weights(frame, plan), binning, budget)
            dataset = opener.open(plan)
        yield dataset


@dataclass(frozen=True)
class _Opener:
    """Most tables are counted once. Some turn out to need other types, and are counted again."""

    job: JobContext
    frame: DataFrame
    kind: type[ArrowEngine | SqlEngine]
    weighting: Weighting
    binning: Binning
    budget: Budget | None

    def open(self, plan: ColumnPlan) -> Dataset:
        may_be_classes = isinstance(plan.bin_request, str)
        if plan.bin_request is not None and (not may_be_classes or wide_paths(plan)):
            plan = self._with_label_bins(plan)
        n_offered, plan = len(plan.candidates), screened(self.frame, plan)
        try:
            engine, counts = self._count(plan, self.binning, self.budget)
        except InputError as error:
            if not may_be_classes or CONTINUOUS not in str(error):
                raise
            plan = self._with_label_bins(plan)
            engine, counts = self._count(plan, self.binning, self.budget)
        if (with_times := _with_time_strings(plan, counts)) is not plan:
            engine.release()
            plan = with_times
            engine, counts = self._count(plan, self.binning, self.budget)
        # A regression tree counts its label as a candidate too, and its bins need no remark.
        bins = plan.label not in plan.candidates and plan.label_bins
        notes = (bins.note(plan.label.name),) if bins else ()
        evidence = 1.0 if plan.textbook else self.weighting.evidence
        counts = replace(counts, evidence=evidence, notes=notes, textbook=plan.textbook)
        return Dataset(self.job, plan, counts, n_offered - len(plan.candidates), engine)

    def _count(
        self, plan: ColumnPlan, binning: Binning, budget: Budget | None
    ) -> tuple[Engine, TableCounts]:
        frame = with_nested_columns(self.frame, plan.candidates)
        engine = self.kind(self.job, frame, plan, budget, self.weighting)
        return engine, engine.count_columns(BinMapper(binning, self.weighting.unit, plan.textbook))

    def _with_label_bins(self, plan: ColumnPlan) -> ColumnPlan:
        """The label's own values are counted first, as a column beside a single class."""
        assert plan.bin_request is not None
        label = ColumnSpec(plan.label.name, "double", ordered=True)
        alone = replace(plan, candidates=(label,), label=label, label_bins=LabelBins.single())
        engine, counts = self._count(alone, "digest", None)
        engine.release()
        table_stats(counts, {})  # refuses a table without rows
        ((_, values),) = counts.columns
        if isinstance(plan.bin_request, str) and not is_continuous(values.values):
            return plan
        bins = LabelBins.of(label.name, values, plan.bin_request)
        if self.binning == "digest" and not bins.given:
            raise InputError(
                f"Stored counts of the numeric label {label.name!r} need the same bins in every "
                "period. Give their edges as label_bins (--label-bins)."
            )
        return replace(plan, label=label, label_bins=bins)


def _with_time_strings(plan: ColumnPlan, counts: TableCounts) -> ColumnPlan:
    """With the string columns that hold only ISO times to be read as times."""
    kinds = {
        spec.name: kind
        for spec, column in counts.columns
        if (kind := time_kind(column.time_form)) and spec.name not in plan.categorical
    }
    if plan.textbook or not kinds:
        return plan
    candidates = (
        replace(spec, kind=kinds[spec.name], ordered=True, from_string=True)
        if spec.name in kinds
        else spec
        for spec in plan.candidates
    )
    return replace(plan, candidates=tuple(candidates))
