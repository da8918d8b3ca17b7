"""Reducing a DataFrame of predictions to the counts that the metrics need."""

from __future__ import annotations

from typing import Any

import numpy as np
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkid3.core.data.value_counts import MAX_CLASSES
from sparkid3.core.errors import InputError
from sparkid3.core.stats.class_alignment import Outcome
from sparkid3.core.stats.metrics import LEAST_PROBABILITY, ScoreCounts
from sparkid3.core.stats.regression_metrics import RegressionEvaluation
from sparkid3.spark.columns import ColumnPlan, by_position, stored_columns
from sparkid3.spark.weights import check_weights

_MAX_SCORES = 1_000_000


def outcome_rows(frame: DataFrame, plan: ColumnPlan, probability: str | None) -> DataFrame:
    """`label`, `prediction`, `weight` and any `probability`. The plan's candidate predicts."""
    check_weights(frame, plan)
    prediction, *weights, label = stored_columns(frame, plan.read(plan.candidates))
    weight = " * ".join(["1d", *weights])
    columns = [f"{label} as label", f"{prediction} as prediction", f"{weight} as weight"]
    if probability:
        columns.append(f"c{frame.columns.index(probability)} as probability")
    return by_position(frame).selectExpr(*columns).dropna(subset="label").where("weight > 0")


def distinct_outcomes(rows: DataFrame) -> DataFrame:
    """With equal rows added up. A tree's probabilities repeat, so few rows are left."""
    return rows.groupBy("label", "prediction", "probability").agg(F.sum("weight").alias("weight"))


def count_outcomes(rows: DataFrame) -> list[Outcome]:
    limit = MAX_CLASSES**2
    found = rows.groupBy("label", "prediction").agg(F.sum("weight")).limit(limit + 1).collect()
    if not found:
        raise _no_rows()
    if len(found) > limit or len({row[0] for row in found}) > MAX_CLASSES:
        raise InputError(
            f"The label has more than {MAX_CLASSES:,} classes. Check the label column."
        )
    return [tuple(row) for row in found]


def count_scores(rows: DataFrame, places: dict[Any, int], positive: int) -> ScoreCounts:
    """`places` and `positive` are positions in the probability vector; -1 is none."""
    place = F.create_map(*(F.lit(item) for pair in places.items() for item in pair))
    rows = rows.select(
        vector_to_array(F.col("probability")).alias("shares"),
        F.element_at(place, F.col("label")).alias("actual"),
        "weight",
    )
    own = F.expr("coalesce(get(shares, actual), 0d)")
    score = F.expr(f"coalesce(get(shares, {positive}), 0d)")
    is_positive = F.col("actual") == positive
    if positive < 0:
        score = F.array_max("shares")
        is_positive = F.col("actual") == F.array_position("shares", score) - 1
    squared = F.expr("aggregate(shares, 1d, (total, share) -> total + share * share)") - 2 * own
    # A tree has few distinct scores. Another model's may need rounding to stay in the budget.
    for key in (score, F.round(score, 6)):
        totals = rows.groupBy(key.alias("score")).agg(
            F.sum(F.when(is_positive, F.col("weight")).otherwise(0.0)),
            F.sum(F.when(is_positive, 0.0).otherwise(F.col("weight"))),
            F.sum(-F.log(F.greatest(own, F.lit(LEAST_PROBABILITY))) * F.col("weight")),
            F.sum(squared * F.col("weight")),
        )
        found = totals.limit(_MAX_SCORES + 2).collect()
        if len(found) <= _MAX_SCORES + 1:
            break
    scores, positives, negatives, losses, errors = np.array(sorted(found)).T
    return ScoreCounts(float(losses.sum()), float(errors.sum()), scores, positives, negatives)


def regression_errors(rows: DataFrame) -> RegressionEvaluation:
    # Deviations are taken from one of the labels, so that a large mean costs no precision.
    if not (first := rows.select("label").take(1)):
        raise _no_rows()
    error, offset = F.col("prediction") - F.col("label"), F.col("label") - float(first[0][0])
    terms = F.lit(1), error * error, F.abs(error), offset, offset * offset
    totals = rows.select(
        *(F.sum(term * F.col("weight")) for term in terms), F.count_if(F.isnull("prediction"))
    )
    weight, squared, absolute, offsets, squares, unpredicted = totals.collect()[0]
    if unpredicted or not np.isfinite(squared):
        raise InputError(
            "Some predictions or labels are null or not finite. Filter those rows out."
        )
    return RegressionEvaluation.of(weight, squared, absolute, max(squares - offsets**2 / weight, 0))


def _no_rows() -> InputError:
    return InputError("There is no row with a label to evaluate. Check the label column.")
