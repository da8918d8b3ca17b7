"""k-fold cross-validation that reads and encodes the table once."""

from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.errors import InputError
from sparkid3.core.results import leak_lines, set_aside_lines
from sparkid3.core.stats.metrics import Evaluation, evaluate_tallies
from sparkid3.core.stats.regression_metrics import RegressionEvaluation
from sparkid3.core.tree.holdout import accuracy_of, holdout_tally
from sparkid3.core.tree.leaf_values import rarest_class, with_threshold
from sparkid3.core.tree.structure import FlatTree
from sparkid3.ml.tree_model import TreeEstimator
from sparkid3.spark.columns import (
    ColumnPlan,
    Roles,
    by_position,
    plan_columns,
    stored_columns,
    with_nested_columns,
)
from sparkid3.spark.dataset import open_dataset
from sparkid3.spark.folds import assign_group_folds, assign_row_folds, fold_name, with_fold_column
from sparkid3.spark.frames import AnyFrame, spark_frame

MAX_FOLDS = 1_000


def check_folds(folds: int, group_col: str | None, time_col: str | None) -> None:
    if not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"The number of folds is {folds}; use 2 to {MAX_FOLDS:,}.")
    if group_col and time_col:
        raise InputError("Rows are divided either by group or by time. Give just one of the two.")


def cross_validate(
    classifier: TreeEstimator,
    df: AnyFrame,
    folds: int = 10,
    group_col: str | None = None,
    time_col: str | None = None,
) -> Evaluation | RegressionEvaluation:
    """The figures of all the held-out rows together, for an ID3Classifier or an ID3Regressor.

    Copies of a row stay in one fold. With `group_col`, so do rows that share its value. With
    `time_col`, the rows are cut into `folds` + 1 periods, and each but the first is tested on a
    tree grown on the earlier ones. Neither column is a feature unless `featureCols` names it.
    """
    check_folds(folds, group_col, time_col)
    classifier.check()
    df, roles, key = spark_frame(df), classifier._roles(), group_col or time_col
    if key and roles.features is None:
        roles = replace(roles, exclude=[*roles.exclude, key])
    plan, name = classifier._plan(df, roles), fold_name()
    df = _with_folds(df, plan, name, folds, key, in_order=bool(time_col))
    plan, engine = with_fold_column(plan, name), classifier.value("engine")
    with open_dataset(df, plan, "evaluate", engine, "quantile", classifier._budget()) as data:
        stats, tested = data.tree_stats, []
        trainer = classifier._trainer(stats)
        fold = len(trainer.candidates()) - 1
        codes = list(range(1, stats.features[fold].width))
        if len(codes) < 2:
            subject = f"values of {key!r}" if key else "different rows"
            raise InputError(f"There are too few {subject} to divide.")
        counter = data.counter(stats=stats)
        for code in codes[1:] if time_col else codes:
            data.job.report(f"fold {code} of {len(codes)}", (code - 1) / len(codes))
            others = [c for c in codes if c < code or (c > code and not time_col)]
            tree, tally = holdout_tally(trainer, counter, range(fold), fold, others, code)
            tested.append((tree, tally / stats.unit))
    notes = [*set_aside_lines(stats.set_aside), *leak_lines(stats.leaks(range(fold))), *stats.notes]
    if len(tested) < folds:
        notes.append(f"Only {len(tested)} of the {folds} folds had rows.")
    if stats.screened_out:
        notes.append(
            "Wide columns were screened on all rows, so these figures may be a little high."
        )
    if trainer.options.regression:
        return replace(_regression_figures(tested, stats), notes=notes)
    rule = classifier.value("positiveLabel"), classifier.value("threshold")
    return replace(_class_figures(tested, stats, *rule), notes=notes)


def _class_figures(
    tested: list[tuple[FlatTree, np.ndarray]],
    stats: TableStats,
    named: Any,
    threshold: float | None,
) -> Evaluation:
    tested = [(with_threshold(tree, named, threshold), tally) for tree, tally in tested]
    positive = tested[0][0].positive if named is not None or len(stats.totals) == 2 else None
    if positive is None and len(stats.totals) == 2:
        positive = rarest_class(stats.totals)
    accuracies = [accuracy_of(tree, tally) for tree, tally in tested]
    return replace(evaluate_tallies(tested, positive), fold_accuracies=accuracies)


def _regression_figures(
    tested: list[tuple[FlatTree, np.ndarray]], stats: TableStats
) -> RegressionEvaluation:
    """Each label is taken as the mean of its fine bin."""
    assert stats.label_bins
    labels = stats.label_bins.means(stats.features[-1].values)
    rows = np.concatenate([tally for _, tally in tested])
    errors = np.concatenate([t.numeric.means for t, _ in tested if t.numeric])[:, None] - labels
    deviations = labels - np.average(labels, weights=rows.sum(axis=0))
    totals = ((rows * term).sum() for term in (1, errors**2, np.abs(errors), deviations**2))
    return RegressionEvaluation.of(*map(float, totals))


def _with_folds(
    df: DataFrame, plan: ColumnPlan, name: str, folds: int, key: str | None, in_order: bool
) -> DataFrame:
    if key is None:
        return assign_row_folds(df, plan, name, folds)
    (spec,) = plan_columns(df, Roles(plan.label.name, [key])).candidates
    df = with_nested_columns(df, [spec])
    if in_order and not spec.ordered:
        spec = replace(spec, kind="timestamp")
    (time,) = stored_columns(df, [spec])
    if in_order and not by_position(df).where(f"{time} is null").isEmpty():
        raise InputError(
            f"The time column {key!r} holds no date, time or number in some rows. Cast it, or "
            "filter them out."
        )
    return assign_group_folds(df, spec, name, folds + in_order, in_order)
