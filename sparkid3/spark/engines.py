"""Opening a DataFrame for counting, with either engine."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Protocol

from pyspark.sql import DataFrame

from sparkid3.core.counter import Counter, MemoryCounter
from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget, check_engine
from sparkid3.core.rows import concatenate
from sparkid3.core.survey import Binning, Finisher, Survey, Surveyed
from sparkid3.spark.arrow_counter import ArrowCounter, RowFilter
from sparkid3.spark.arrow_survey import KeptRows, survey_blocks
from sparkid3.spark.blocks import encode
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.reading import BlockSource, block_of, on_best_route
from sparkid3.spark.sql_counter import SqlCounter, coded_frame
from sparkid3.spark.sql_survey import stored_frame, survey_rows
from sparkid3.spark.weights import weight_scale
from sparkid3.spark.work import Work


class Engine(Protocol):
    def survey(self, binning: Binning) -> Surveyed:
        """Count every column."""

    def counter(self, survey: Survey, for_tree: bool) -> Counter:
        """Encode the rows by the survey's features."""


def open_engine(
    name: str, work: Work, frame: DataFrame, plan: ColumnPlan, budget: Budget | None
) -> Engine:
    """Without a budget the rows are not kept, and no counter may follow the survey."""
    check_engine(name)
    if frame.isStreaming:
        raise InputError("A streaming DataFrame cannot be counted. Fit on a batch, then transform.")
    work.report("reading the table")
    kind = ArrowEngine if name == "arrow" else SqlEngine
    return kind(work, frame, plan, budget, *weight_scale(frame, plan))


@dataclass(eq=False)
class _Opened:
    work: Work
    frame: DataFrame
    plan: ColumnPlan
    budget: Budget | None
    weight_factor: float | None
    unit: int


class ArrowEngine(_Opened):
    def survey(self, binning: Binning) -> Surveyed:
        def run(source: BlockSource) -> tuple[Surveyed, KeptRows]:
            finisher = Finisher(binning, self.unit)
            return survey_blocks(work, source, plan, self.weight_factor, finisher, self.budget)

        work, plan = self.work, self.plan
        surveyed, self.kept = on_best_route(self.frame, plan.read(plan.candidates), work.tasks, run)
        return surveyed

    def counter(self, survey: Survey, for_tree: bool) -> Counter:
        assert self.budget
        position = {spec.name: i for i, spec in enumerate(self.plan.candidates)}
        wanted = [position[feature.name] for feature in survey.features]
        wanted += range(len(position), len(self.plan.read(self.plan.candidates)))
        encoded = partial(
            encode,
            features=survey.features,
            label=survey.label,
            weight_factor=self.weight_factor,
            row_major=for_tree,
        )
        if self.kept.fetched:
            parts = [encoded(block_of(columns, wanted)) for columns in self.kept.fetched]
            return MemoryCounter(concatenate(parts), survey.widths, len(survey.totals))
        frame, blocks, rows = self.kept.source.frame, self.kept.source.blocks, survey.rows_used
        read = RowFilter(lambda batches: map(encoded, blocks(batches, wanted)))
        counter = ArrowCounter(self.work, survey, self.budget, frame, read, rows, rows)
        if (settled := counter.settled()) is not counter:
            return settled
        return counter.cached(rebalance=self.kept.largest_task > 1.6 * rows / self.work.tasks)


class SqlEngine(_Opened):
    def survey(self, binning: Binning) -> Surveyed:
        self.stored = self.work.cache(stored_frame(self.frame, self.plan, self.weight_factor))
        return survey_rows(self.work, self.stored, self.plan, Finisher(binning, self.unit))

    def counter(self, survey: Survey, for_tree: bool) -> Counter:
        assert self.budget
        coded = coded_frame(self.stored, survey, [spec.name for spec in self.plan.candidates])
        return SqlCounter(self.work.cache(coded), survey, self.budget.cells)
