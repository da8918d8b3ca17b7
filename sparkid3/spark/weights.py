"""Turning row weights and counts into integers, so that the order of adding cannot matter."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import FRACTION_UNIT
from sparkid3.core.errors import InputError
from sparkid3.spark.columns import ColumnPlan, by_position, stored_columns

_MAX_TOTAL = 2.0**52  # whole numbers up to here add exactly as doubles


@dataclass(frozen=True)
class Weighting:
    """A block ends with its count and its weight, where the plan has them, and then its label."""

    has_count: bool = False
    factor: float | None = None  # weights are multiplied by this, and then rounded
    unit: int = 1  # what stands for one row
    evidence: float = 1.0

    @property
    def columns(self) -> range:
        return range(-1 - self.has_count - (self.factor is not None), -1)

    def of(self, block: pa.Table) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Each row's whole weight, and how many rows it stands for. None means 1."""
        repeats = (
            block.column(self.columns[0]).to_numpy().astype(np.int64) if self.has_count else None
        )
        if self.factor is None:
            return repeats, repeats
        weights = np.maximum(np.rint(block.column(-2).to_numpy() * self.factor), 1).astype(np.int64)
        return weights if repeats is None else weights * repeats, repeats

    def sql(self, columns: list[str]) -> tuple[str, str]:
        """The same as `of`, with 0 for a row that is left out."""
        repeats = f"bigint({columns[0]})" if self.has_count else "1L"
        if self.factor is None:
            return repeats, repeats
        rounded = f"greatest(bigint(rint({columns[-1]} * double('{self.factor!r}'))), 1)"
        return f"if({columns[-1]} > 0, {rounded}, 0) * {repeats}", repeats


def check_weights(frame: DataFrame, plan: ColumnPlan) -> Weighting:
    """Weights are rescaled to a mean of 1. In textbook mode, whole weights are counts."""
    if not plan.amounts:
        return Weighting()
    *amounts, label = stored_columns(frame, [*plan.amounts, plan.label])
    count, weight = amounts[0] if plan.count else "1d", amounts[-1] if plan.weight else "1d"
    rows = by_position(frame).selectExpr(f"{count} as n", f"{weight} as w", f"{label} as y")
    is_bad = "{0} is null or {0} < 0 or {0} >= double('inf')".format  # NaN sorts above infinity
    bad_counts, bad_weights, fractional, used, total, squares = (
        rows.dropna(subset="y")
        .selectExpr(
            f"count_if({is_bad('n')} or n % 1 != 0)",
            f"count_if({is_bad('w')})",
            "count_if(w % 1 != 0)",
            *("sum(if(w > 0, n, 0))", "sum(n * w)", "sum(n * w * w)"),
        )
        .collect()[0]
    )
    if plan.count and bad_counts:
        raise InputError(
            f"The count column {plan.count.name!r} is null, negative or not a whole number in "
            f"{bad_counts:,} rows. Mend those rows, or use it as the weight column."
        )
    if plan.weight and (bad_weights or (used and not 0 < squares < np.inf)):
        raise InputError(
            f"The weight column {plan.weight.name!r} is null, negative or not finite in "
            f"{bad_weights:,} rows, or is beyond 1e150 or 1e-150. Mend or remove those rows."
        )
    are_counts = (
        not plan.weight or not used or (plan.textbook and not fractional and total < _MAX_TOTAL)
    )
    if (used or 0) * (1 if are_counts else FRACTION_UNIT) > _MAX_TOTAL:
        raise InputError(
            f"The counts add up to {used:.3g} rows, which is past the limit. Scale them down."
        )
    if are_counts:
        return Weighting(bool(plan.count), 1.0 if plan.weight else None)
    # The last digits of a sum of doubles depend on the order of the rows, so they are dropped.
    mean = float(np.float32(np.frexp(total / used)[0])) * 2.0 ** int(np.frexp(total / used)[1])
    evidence = float(np.float32(total / used * total / squares))  # Kish's effective sample size
    return Weighting(bool(plan.count), FRACTION_UNIT / mean, FRACTION_UNIT, min(evidence, 1.0))
