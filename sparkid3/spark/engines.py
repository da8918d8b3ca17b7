"""Opening a DataFrame for counting, with either engine."""

from collections.abc import Iterator
from functools import partial
from typing import Protocol

from pyspark.sql import DataFrame

from sparkid3.core.counter import Counter
from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget, check_engine
from sparkid3.core.rows import Rows
from sparkid3.core.survey import Binning, Finisher, Survey, Surveyed
from sparkid3.spark.arrow_counter import ArrowCounter, RowFilter
from sparkid3.spark.arrow_survey import survey_blocks
from sparkid3.spark.blocks import encode
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.reading import BlockSource, on_best_route, staged
from sparkid3.spark.sql_counter import SqlCounter, coded_frame
from sparkid3.spark.sql_survey import stored_frame, survey_rows
from sparkid3.spark.tasks import Batches
from sparkid3.spark.weights import weight_scale
from sparkid3.spark.work import Work


class Engine(Protocol):
    def survey(self, binning: Binning, keep_rows: bool = True) -> Surveyed:
        """Count every column. Without `keep_rows` nothing is cached, and no counter may follow."""

    def counter(self, survey: Survey, budget: Budget, for_tree: bool) -> Counter:
        """Encode the rows by the survey's features."""


def open_engine(name: str, work: Work, frame: DataFrame, plan: ColumnPlan) -> Engine:
    check_engine(name)
    if frame.isStreaming:
        raise InputError("A streaming DataFrame cannot be counted. Fit on a batch, then transform.")
    work.report("reading the table")
    return (ArrowEngine if name == "arrow" else SqlEngine)(work, frame, plan)


class ArrowEngine:
    def __init__(self, work: Work, frame: DataFrame, plan: ColumnPlan) -> None:
        self.work, self.frame, self.plan = work, frame, plan
        self.weight_factor, self.unit = weight_scale(frame, plan)

    def survey(self, binning: Binning, keep_rows: bool = True) -> Surveyed:
        specs = self.plan.read(self.plan.candidates)
        run = partial(self._survey, binning=binning, keep_rows=keep_rows)
        return on_best_route(self.frame, specs, self.work.tasks, run)

    def _survey(self, source: BlockSource, binning: Binning, keep_rows: bool) -> Surveyed:
        if keep_rows and not source.cheap:
            source = staged(source, len(self.plan.read(self.plan.candidates)))
            self.work.cache(source.frame)
        self.source, finisher = source, Finisher(binning, self.unit)
        surveyed, self.largest_task = survey_blocks(
            source, self.plan, self.weight_factor, finisher, self.work.tasks
        )
        return surveyed

    def counter(self, survey: Survey, budget: Budget, for_tree: bool) -> Counter:
        position = {spec.name: i for i, spec in enumerate(self.plan.candidates)}
        wanted = [position[feature.name] for feature in survey.features]
        wanted += range(len(position), len(self.plan.read(self.plan.candidates)))
        blocks, factor = self.source.blocks, self.weight_factor
        features, label, rows = survey.features, survey.label, survey.rows_used

        def read(batches: Batches) -> Iterator[Rows]:
            for block in blocks(batches, wanted):
                yield encode(block, features, label, factor, row_major=for_tree)

        frame = self.source.frame
        counter = ArrowCounter(self.work, survey, budget, frame, RowFilter(read), rows, rows)
        if (settled := counter.settled()) is not counter:
            return settled
        return counter.cached(rebalance=self.largest_task > 1.6 * rows / self.work.tasks)


class SqlEngine:
    def __init__(self, work: Work, frame: DataFrame, plan: ColumnPlan) -> None:
        self.work, self.plan = work, plan
        weight_factor, self.unit = weight_scale(frame, plan)
        self.stored = stored_frame(frame, plan, weight_factor)

    def survey(self, binning: Binning, keep_rows: bool = True) -> Surveyed:
        self.work.cache(self.stored)
        return survey_rows(self.work, self.stored, self.plan, Finisher(binning, self.unit))

    def counter(self, survey: Survey, budget: Budget, for_tree: bool) -> Counter:
        coded = coded_frame(self.stored, survey, [spec.name for spec in self.plan.candidates])
        return SqlCounter(self.work.cache(coded), survey, budget.cells)
