"""Turning row weights into integers, so that the order of adding them cannot matter."""

from __future__ import annotations

from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import FRACTION_UNIT
from sparkid3.core.errors import InputError
from sparkid3.spark.columns import ColumnPlan, by_position, stored_columns

_MAX_TOTAL = 2.0**52


def weight_scale(frame: DataFrame, plan: ColumnPlan) -> tuple[float | None, int]:
    """The factor to multiply weights by before rounding, and what then stands for one row.

    Whole numbers are counts. Other weights are rescaled to a mean of 1.
    """
    if plan.weight is None:
        return None, 1
    weight, label = stored_columns(frame, [plan.weight, plan.label])
    rows = by_position(frame).selectExpr(f"{weight} as w", f"{label} as y").dropna(subset="y")
    bad, fractional, largest, total, used = rows.selectExpr(
        "count_if(w is null or w < 0 or w >= double('inf'))",  # NaN sorts above infinity
        "count_if(w % 1 != 0)",
        "max(w)",
        "sum(w)",
        "count_if(w > 0)",
    ).collect()[0]
    if bad:
        raise InputError(
            f"The weight column {plan.weight.name!r} is null, negative or not finite in {bad:,} "
            "rows. Fill those in or filter them out."
        )
    if not used or (not fractional and total < _MAX_TOTAL):
        return 1.0, 1
    # A sum of doubles depends on their order, so the mean is taken in fixed point.
    fixed = f"cast(bround(w / double('{largest!r}') * {1 << 40}) as decimal(28, 0))"
    mean = int(rows.selectExpr(f"sum({fixed})").collect()[0][0]) / (used << 40) * largest
    return FRACTION_UNIT / mean, FRACTION_UNIT
