"""Dividing rows into folds, by their content alone."""

from __future__ import annotations

import uuid
from dataclasses import replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.spark.columns import ColumnPlan, by_position, stored_columns
from sparkid3.spark.nested import column_at

_ROWS_PER_SORT = 500_000
_MANY_COPIES = 100


def fold_name() -> str:
    return f"fold-{uuid.uuid4().hex}"


def with_fold_column(plan: ColumnPlan, name: str) -> ColumnPlan:
    """The folds come last, but before a regression tree's label."""
    label = [spec for spec in plan.candidates if spec.name == plan.label.name]
    others = plan.candidates[: len(plan.candidates) - len(label)]
    return replace(plan, candidates=(*others, ColumnSpec(name, "integer"), *label))


def _features_hash(frame: DataFrame, plan: ColumnPlan) -> Column:
    features = (spec for spec in plan.candidates if spec.name != plan.label.name)
    paths = (spec.path or (spec.name,) for spec in features)
    wholes = dict.fromkeys(path[:-1] if isinstance(path[-1], int) else path for path in paths)
    columns = [column_at(frame, path) for path in wholes]
    # The hash passes over nulls, which would let (a, null) and (null, a) pass for equal rows.
    return F.xxhash64(F.lit(0), *columns, *(column.isNull() for column in columns))


def assign_row_folds(frame: DataFrame, plan: ColumnPlan, name: str, folds: int) -> DataFrame:
    """Folds with about equal shares of each class, in which copies of a row stay together.

    Rows with the same features are no copies if their labels differ or if they are very many.
    They are then a common kind of row, which every fold should have. Only the columns that the
    plan reads are kept.
    """
    read = {(spec.path or (spec.name,))[0] for spec in plan.read(plan.candidates)}
    kept = {column: f"c{i}" for i, column in enumerate(frame.columns) if column in read}
    *amounts, label = stored_columns(frame, [*plan.amounts, plan.label])
    n_rows = frame.count()
    many = min(_MANY_COPIES, max(n_rows / 50, 3))
    # Each window copies a row cell by cell, so the row travels as one struct.
    rows = by_position(frame.select("*", _features_hash(frame, plan).alias(name))).selectExpr(
        f"struct({', '.join(kept.values())}) as whole",
        f"c{len(frame.columns)} as features",
        f"{label} as label",
        f"{amounts[0] if plan.count else 1} as repeats",
        f"{amounts[-1] if plan.weight else 1} as weight",
    )
    alike = "partition by features order by label, repeats, weight"
    among = f"over ({alike} rows between unbounded preceding and unbounded following)"
    is_common = f"min(label) {among} != max(label) {among} or sum(repeats) {among} >= {many}"
    rows = rows.selectExpr(
        "*", f"coalesce({is_common}, false) as is_common", f"row_number() over ({alike}) as copy"
    )
    rows = rows.selectExpr("*", "xxhash64(features, if(is_common, copy, 0)) as unit")
    buckets = n_rows // _ROWS_PER_SORT + 1
    rows = rows.selectExpr("*", f"int(pmod(unit, {buckets})) as bucket")
    # Hashing so few buckets would give some tasks several times the rows of others.
    rows = rows.repartitionById(buckets, "bucket")
    # Spark sorts quickly only by its first key. This puts rows nearly in the window's order.
    rows = rows.sortWithinPartitions(F.expr("shiftleft(bigint(hash(label)), 32) + (unit >> 32)"))
    turn = "dense_rank() over (partition by bucket order by label, unit) - 1"
    rows = rows.selectExpr("*", f"({turn}) % {folds} as fold")
    cells, fold = {column: f"whole.{own}" for column, own in kept.items()}, "fold"
    if plan.count:
        # A common row that stands for many is shared out. Other counts are left to be checked.
        shared = "is_common and repeats > 0 and repeats % 1 = 0"
        rows = rows.selectExpr("*", f"explode(sequence(0, if({shared}, {folds - 1}, 0))) as part")
        share = f"floor((repeats + {folds - 1} - part) / {folds})"
        cells[plan.count.name], fold = f"if({shared}, {share}, repeats)", f"(fold + part) % {folds}"
    return rows.selectExpr(*cells.values(), fold).toDF(*kept, name)


def assign_group_folds(
    frame: DataFrame, key: ColumnSpec, name: str, folds: int, in_order: bool
) -> DataFrame:
    """Folds of about equal size that keep rows with one key together, ascending if `in_order`."""
    (column,) = stored_columns(frame, [key])
    rows = by_position(frame).selectExpr("*", f"{column} as key")
    # Groups are pooled by hash, so the window below stays small however many there are.
    rows = rows.selectExpr("*", f"{'key' if in_order else 'pmod(xxhash64(key), 1000003)'} as pool")
    before = "sum(count) over (order by pool) - count"
    pools = rows.groupBy("pool").count()
    pools = pools.selectExpr("pool", f"({before}) * {folds} div sum(count) over () as fold")
    kept = [f"c{i}" for i in range(len(frame.columns))]
    return rows.join(pools, "pool").select(*kept, "fold").toDF(*frame.columns, name)
