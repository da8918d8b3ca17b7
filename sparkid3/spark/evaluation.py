"""Reducing a DataFrame of predictions to the counts that the metrics need."""

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkid3.core.errors import InputError
from sparkid3.core.metrics import LEAST_PROBABILITY, Scored
from sparkid3.core.values import MAX_CLASSES

_MAX_SCORES = 1_000_000


def count_outcomes(rows: DataFrame) -> list[tuple[object, object, float]]:
    """(label, prediction, weight), from the columns `label`, `prediction` and `weight`."""
    limit = MAX_CLASSES**2
    found = rows.groupBy("label", "prediction").agg(F.sum("weight")).limit(limit + 1).collect()
    if not found:
        raise InputError("There is no row with a label to evaluate. Check the label column.")
    if len(found) > limit or len({row[0] for row in found}) > MAX_CLASSES:
        raise InputError(
            f"The label has more than {MAX_CLASSES:,} classes. Check the label column."
        )
    return [tuple(row) for row in found]


def count_scores(rows: DataFrame, actual: Column, positive: int) -> Scored:
    """`actual` and `positive` are positions in the array `probability`, or -1 for none."""
    own = F.greatest(F.get("probability", actual), F.lit(LEAST_PROBABILITY))
    score = F.coalesce(F.get("probability", positive), F.lit(0.0))
    is_positive = actual == positive
    # A tree has few distinct scores. Another model's may need rounding to stay in the budget.
    for key in (score, F.round(score, 6)):
        totals = rows.groupBy(key.alias("score")).agg(
            F.sum(F.when(is_positive, F.col("weight")).otherwise(0.0)),
            F.sum(F.when(is_positive, 0.0).otherwise(F.col("weight"))),
            F.sum(-F.log(own) * F.col("weight")),
        )
        found = totals.limit(_MAX_SCORES + 2).collect()
        if len(found) <= _MAX_SCORES + 1:
            break
    scores, positives, negatives, losses = np.array(sorted(found)).T
    return Scored(float(losses.sum()), scores, positives, negatives)
