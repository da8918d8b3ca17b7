"""Entropy, gain and rankings of a DataFrame's columns.

Each function takes a Spark or pandas DataFrame. Its keyword-only options are the estimators'
parameters of the same names, in snake_case.
"""

import logging
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import Binning, TableStats, table_stats
from sparkid3.core.display import printable
from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget
from sparkid3.core.results import Ranking, Redundancy, ValueTable, leak_lines
from sparkid3.core.selection.bands import banded, coarsened, first_binning
from sparkid3.core.selection.periods import PeriodCounts, add_periods, period_of
from sparkid3.core.selection.ranking import GainWorking, gain_working, rank_columns, rank_order
from sparkid3.core.selection.subset_table import SubsetScores
from sparkid3.core.stats.entropy import entropy_bits
from sparkid3.core.stats.subset_score import SubsetScore
from sparkid3.spark.columns import Roles, field_named, plan_columns
from sparkid3.spark.dataset import Dataset, open_dataset
from sparkid3.spark.frames import AnyFrame, spark_frame
from sparkid3.spark.tasks import local_frame
from sparkid3.spark.weights import check_weights

type Names = Sequence[str] | None
MAX_REDUNDANCY_COLUMNS = 500
RANKING_SCHEMA = (
    "feature string, rank int, gain double, adjusted_gain double, gain_ratio double, "
    "symmetric_uncertainty double, p_value double, distinct long, missing long, "
    "cuts array<double>, note string, information_value double"
)


@dataclass(frozen=True)
class _Options:
    feature_cols: Names = None
    exclude_cols: Sequence[str] = ()
    categorical_cols: Sequence[str] = ()
    weight_col: str | None = None
    count_col: str | None = None
    label_bins: int | Sequence[float] | None = None
    textbook: bool = False
    engine: str = "arrow"

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> _Options:
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def open(
        self,
        df: AnyFrame,
        label: str,
        features: Names,
        binning: Binning | None = None,
        budget: Budget | None = None,
    ) -> AbstractContextManager[Dataset]:
        df, features = spark_frame(df), self.feature_cols if features is None else features
        exclude, categorical = self.exclude_cols or (), self.categorical_cols or ()
        roles = Roles(label, features, exclude, categorical, self.weight_col, not self.textbook)
        roles = replace(roles, count=self.count_col, label_bins=self.label_bins or "auto")
        binning = binning or first_binning(self.textbook)
        return open_dataset(df, plan_columns(df, roles), "rank", self.engine, binning, budget)

    def stats(self, df: AnyFrame, label: str, features: Names) -> TableStats:
        with self.open(df, label, features) as data:
            return data.stats


def entropy(
    df: AnyFrame,
    label: str,
    base: float = 2,
    *,
    feature_cols: Names = None,
    exclude_cols: Sequence[str] = (),
    categorical_cols: Sequence[str] = (),
    weight_col: str | None = None,
    count_col: str | None = None,
    label_bins: int | Sequence[float] | None = None,
    textbook: bool = False,
    engine: str = "arrow",
) -> float:
    """The entropy of a column's values, in bits by default. Null rows are left out."""
    options = _Options.among(locals())
    if not base > 1:
        raise InputError(f"The base is {base}; use a number above 1, such as 2 for bits.")
    return entropy_bits(options.stats(df, label, []).totals) / math.log2(base)


def explain_gain(
    df: AnyFrame,
    feature: str,
    label: str,
    *,
    feature_cols: Names = None,
    exclude_cols: Sequence[str] = (),
    categorical_cols: Sequence[str] = (),
    weight_col: str | None = None,
    count_col: str | None = None,
    label_bins: int | Sequence[float] | None = None,
    textbook: bool = False,
    engine: str = "arrow",
) -> GainWorking:
    """One column's gain, worked out branch by branch. An ordered column is cut as in a ranking."""
    options = _Options.among(locals())
    stats = options.stats(df, label, [feature])
    if len(stats.features) > 1:
        raise InputError(
            f"{feature!r} holds several columns. Name one, such as {stats.features[0].name!r}."
        )
    if not stats.features:
        why = next(iter(stats.set_aside.values()), "it is excluded")
        raise InputError(f"{feature!r} has no gain to explain ({why}). Name another column.")
    return gain_working(stats)


def score_subset(
    df: AnyFrame,
    features: Sequence[str],
    label: str,
    *,
    feature_cols: Names = None,
    exclude_cols: Sequence[str] = (),
    categorical_cols: Sequence[str] = (),
    weight_col: str | None = None,
    count_col: str | None = None,
    label_bins: int | Sequence[float] | None = None,
    textbook: bool = False,
    engine: str = "arrow",
) -> SubsetScore:
    """What the joint values of `features` tell about the label."""
    options = _Options.among(locals())
    df = spark_frame(df)
    with options.open(df, label, features, budget=Budget()) as data:
        stats, trials = banded(data.stats)
        table = SubsetScores(stats, partial(data.counter, False), trials)
        score = table.one(*table.index)
    names = [features] if isinstance(features, str) else features
    return replace(score, features=tuple(field_named(df, name).name for name in names))


def redundancy(
    df: AnyFrame,
    label: str,
    features: Names = None,
    *,
    feature_cols: Names = None,
    exclude_cols: Sequence[str] = (),
    categorical_cols: Sequence[str] = (),
    weight_col: str | None = None,
    count_col: str | None = None,
    label_bins: int | Sequence[float] | None = None,
    textbook: bool = False,
    engine: str = "arrow",
) -> Redundancy:
    """The symmetric uncertainty of each pair of columns. Numbers of many values are binned."""
    options = _Options.among(locals())
    with options.open(df, label, features, budget=Budget()) as data:
        if len(data.stats.features) > MAX_REDUNDANCY_COLUMNS:
            raise InputError(
                f"Name at most {MAX_REDUNDANCY_COLUMNS} features, such as the top ranked."
            )
        table = SubsetScores(coarsened(data.stats), partial(data.counter, False))
        return table.redundancy(list(table.index))


def ranking(
    df: AnyFrame,
    label: str,
    features: Names = None,
    by: str | None = None,
    *,
    feature_cols: Names = None,
    exclude_cols: Sequence[str] = (),
    categorical_cols: Sequence[str] = (),
    weight_col: str | None = None,
    count_col: str | None = None,
    label_bins: int | Sequence[float] | None = None,
    textbook: bool = False,
    engine: str = "arrow",
    positive_label: Any = None,
) -> Ranking:
    """`rank_features` as plain data, with the leaks and the columns that were set aside.

    Its `values` is a `value_table` that keeps each category's 50 commonest values.
    """
    options = _Options.among(locals())
    by = rank_order(by, textbook)
    return rank_columns(options.stats(df, label, features), by, positive_label)


def value_table(
    df: AnyFrame,
    label: str,
    features: Names = None,
    *,
    feature_cols: Names = None,
    exclude_cols: Sequence[str] = (),
    categorical_cols: Sequence[str] = (),
    weight_col: str | None = None,
    count_col: str | None = None,
    label_bins: int | Sequence[float] | None = None,
    textbook: bool = False,
    engine: str = "arrow",
    positive_label: Any = None,
    max_values: int = 1_000,
) -> ValueTable:
    """Each column's values or bands, with the positive class's rate, lift and weight of evidence.

    A category of more than `max_values` values has one row for all but its commonest.
    """
    options = _Options.among(locals())
    if max_values < 2:
        raise InputError(f"max_values is {max_values}; use 2 or more.")
    stats, by = options.stats(df, label, features), rank_order(None, textbook)
    values = rank_columns(stats, by, positive_label, max_values).values
    assert values is not None
    return values


def rank_features(
    df: AnyFrame,
    label: str,
    features: Names = None,
    by: str | None = None,
    *,
    feature_cols: Names = None,
    exclude_cols: Sequence[str] = (),
    categorical_cols: Sequence[str] = (),
    weight_col: str | None = None,
    count_col: str | None = None,
    label_bins: int | Sequence[float] | None = None,
    textbook: bool = False,
    engine: str = "arrow",
) -> DataFrame:
    """A row for each column, best first by `by`: adjusted_gain, or in textbook mode gain."""
    options = _Options.among(locals())
    df = spark_frame(df)
    result = ranking(df, label, features, by, **vars(options))
    for line in leak_lines(result.leaks):
        logging.getLogger("sparkid3").warning(printable(line))
    return local_frame(df.sparkSession, [vars(row) for row in result.features], RANKING_SCHEMA)


def count_period(
    df: AnyFrame,
    label: str,
    features: Names = None,
    *,
    feature_cols: Names = None,
    exclude_cols: Sequence[str] = (),
    categorical_cols: Sequence[str] = (),
    weight_col: str | None = None,
    count_col: str | None = None,
    label_bins: int | Sequence[float] | None = None,
    textbook: bool = False,
    engine: str = "arrow",
) -> PeriodCounts:
    """Counts to keep for `rank_periods`. They hold digests of strings, and no ids."""
    options = _Options.among(locals())
    df = spark_frame(df)
    with options.open(df, label, features, "digest") as data:
        if data.counts.unit == 1:
            return period_of(data.counts, 1.0)
        weighting = check_weights(df, data.plan)
        return period_of(data.counts, weighting.unit / (weighting.factor or 1))


def rank_periods(
    periods: Sequence[PeriodCounts], by: str | None = None, textbook: bool = False
) -> Ranking:
    """The ranking of all the periods' rows together, oldest period first."""
    stats = table_stats(*add_periods(periods, textbook))
    return rank_columns(stats, rank_order(by, textbook), most_values=0)
