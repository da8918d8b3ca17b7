"""Entropy, gain and rankings of a DataFrame's columns.

The functions share their keyword options with the estimators, in snake_case: `exclude_cols`,
`categorical_cols`, `weight_col`, `textbook` and `engine`.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame

from sparkid3.core.errors import InputError, find_column
from sparkid3.core.information import entropy_bits
from sparkid3.core.options import Budget
from sparkid3.core.periods import add_periods
from sparkid3.core.ranking import GainWorking, gain_working, rank_order, rank_survey
from sparkid3.core.results import Ranking, Redundancy
from sparkid3.core.scores import SubsetScore
from sparkid3.core.selection.subsets import SubsetScores
from sparkid3.core.survey import Binning, Survey, Surveyed, make_survey
from sparkid3.spark.columns import ColumnPlan, Roles, plan_columns
from sparkid3.spark.engines import open_engine
from sparkid3.spark.tasks import local_frame
from sparkid3.spark.work import Work

type Names = Sequence[str] | None
MAX_REDUNDANCY_COLUMNS = 500
RANKING_SCHEMA = (
    "feature string, rank int, gain double, adjusted_gain double, gain_ratio double, "
    "symmetric_uncertainty double, p_value double, distinct long, missing long, "
    "cuts array<double>, note string"
)


@dataclass(frozen=True)
class _Options:
    feature_cols: Names = None
    exclude_cols: Sequence[str] = ()
    categorical_cols: Sequence[str] = ()
    weight_col: str | None = None
    textbook: bool = False
    engine: str = "arrow"

    def plan(self, df: DataFrame, label: str, features: Names) -> ColumnPlan:
        features = self.feature_cols if features is None else features
        exclude, categorical = self.exclude_cols or (), self.categorical_cols or ()
        roles = Roles(label, features, exclude, categorical, self.weight_col, not self.textbook)
        return plan_columns(df, roles)


def _count(
    df: DataFrame, label: str, features: Names, binning: Binning, options: _Options
) -> tuple[Surveyed, dict[str, str]]:
    plan = options.plan(df, label, features)
    with Work(df.sparkSession, "rank") as work:
        engine = open_engine(options.engine, work, df, plan, budget=None)
        return engine.survey(binning), plan.set_aside


def _survey(df: DataFrame, label: str, features: Names, options: _Options) -> Survey:
    return make_survey(*_count(df, label, features, "mdl", options))


@contextmanager
def _subset_scores(
    df: DataFrame, label: str, features: Names, options: _Options
) -> Iterator[SubsetScores]:
    plan = options.plan(df, label, features)
    with Work(df.sparkSession, "score") as work:
        engine = open_engine(options.engine, work, df, plan, Budget())
        survey = make_survey(engine.survey("mdl"), plan.set_aside)
        yield SubsetScores(survey, lambda: engine.counter(survey, for_tree=False))


def entropy(df: DataFrame, label: str, base: float = 2, **options: Any) -> float:
    """The entropy of a column's values. Rows in which it is null are left out."""
    if not base > 1:
        raise InputError(f"The base is {base}; use a number above 1, such as 2 for bits.")
    return entropy_bits(_survey(df, label, [], _Options(**options)).totals) / math.log2(base)


def explain_gain(df: DataFrame, feature: str, label: str, **options: Any) -> GainWorking:
    """One column's gain, worked out branch by branch. An ordered column is cut by the MDL rule."""
    return gain_working(_survey(df, label, [feature], _Options(**options)))


def score_subset(df: DataFrame, features: Sequence[str], label: str, **options: Any) -> SubsetScore:
    """What the joint values of `features` tell about the label."""
    with _subset_scores(df, label, features, _Options(**options)) as table:
        score = table.one(*table.index)
    names = [features] if isinstance(features, str) else features
    return replace(score, features=tuple(find_column(name, df.columns) for name in names))


def redundancy(df: DataFrame, label: str, features: Names = None, **options: Any) -> Redundancy:
    """The symmetric uncertainty of each pair of columns. The label decides numbers' cuts."""
    if len(df.columns if features is None else features) > MAX_REDUNDANCY_COLUMNS:
        raise InputError(f"Name at most {MAX_REDUNDANCY_COLUMNS} features, such as the top ranked.")
    with _subset_scores(df, label, features, _Options(**options)) as table:
        return table.redundancy(list(table.index))


def ranking(
    df: DataFrame, label: str, features: Names = None, by: str | None = None, **options: Any
) -> Ranking:
    """`rank_features` as plain data, with the leaks and the columns that were set aside."""
    settings = _Options(**options)
    by = rank_order(by, settings.textbook)
    return rank_survey(_survey(df, label, features, settings), by)


def rank_features(
    df: DataFrame, label: str, features: Names = None, by: str | None = None, **options: Any
) -> DataFrame:
    """A row for each column, best first by `by`: adjusted_gain, or in textbook mode gain."""
    result = ranking(df, label, features, by, **options)
    for leak in result.leaks:
        logging.getLogger("sparkid3").warning("Likely leak: %r (%s).", leak.feature, leak.reason)
    return local_frame(df.sparkSession, [vars(row) for row in result.features], RANKING_SCHEMA)


def count_period(df: DataFrame, label: str, features: Names = None, **options: Any) -> Surveyed:
    """Counts to keep for `rank_periods`. They hold digests of strings, not the strings."""
    return _count(df, label, features, "digest", _Options(**options))[0]


def rank_periods(
    periods: Sequence[Surveyed], by: str | None = None, textbook: bool = False
) -> Ranking:
    """The ranking of all the periods' rows together, oldest period first."""
    return rank_survey(make_survey(*add_periods(periods)), rank_order(by, textbook))
