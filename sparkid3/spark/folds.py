"""Dividing rows into folds, by their content alone."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.spark.columns import ColumnPlan, by_position, stored_columns

_ROWS_PER_SORT = 500_000


def fold_name() -> str:
    return f"fold-{uuid.uuid4().hex}"


def with_fold_column(plan: ColumnPlan, name: str) -> ColumnPlan:
    return replace(plan, candidates=(*plan.candidates, ColumnSpec(name, "integer")))


def _hash(frame: DataFrame, specs: Sequence[ColumnSpec]) -> str:
    # The hash passes over nulls, which would let (a, null) and (null, a) pass for equal rows.
    cells = (f"{column}, {column} is null" for column in stored_columns(frame, specs))
    return f"xxhash64({', '.join(cells)})"


def assign_row_folds(frame: DataFrame, plan: ColumnPlan, name: str, folds: int) -> DataFrame:
    """Equal folds with equal shares of each class. Copies of a row are spread over them."""
    row = _hash(frame, plan.read(plan.candidates))
    (label,) = stored_columns(frame, [plan.label])
    buckets = frame.count() // _ROWS_PER_SORT + 1
    turn = f"row_number() over (partition by pmod({row}, {buckets}) order by {label}, {row})"
    return by_position(frame).selectExpr("*", f"({turn} - 1) % {folds}").toDF(*frame.columns, name)


def assign_group_folds(
    frame: DataFrame, key: ColumnSpec, name: str, folds: int, in_order: bool
) -> DataFrame:
    """Folds of about equal size that keep rows with one key together, ascending if `in_order`."""
    (column,) = stored_columns(frame, [key])
    rows = by_position(frame).selectExpr("*", f"{column} as key")
    # Other keys are pooled by hash, so the window below stays small however many there are.
    rows = rows.selectExpr("*", f"{'key' if in_order else 'pmod(xxhash64(key), 1000003)'} as pool")
    before = "sum(count) over (order by pool) - count"
    pools = rows.groupBy("pool").count()
    pools = pools.selectExpr("pool", f"({before}) * {folds} div sum(count) over () as fold")
    kept = [f"c{i}" for i in range(len(frame.columns))]
    return rows.join(pools, "pool").select(*kept, "fold").toDF(*frame.columns, name)
