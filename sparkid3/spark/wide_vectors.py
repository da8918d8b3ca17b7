"""Screening the elements of very wide arrays and vectors, so that few of them need be unpacked.

One `groupBy` counts the elements that are not zero, by position, rough size and class. So the work
follows the values that a sparse vector stores, and not its width.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkid3.core.data.schema import NUMBER_KINDS
from sparkid3.core.errors import InputError
from sparkid3.core.stats.entropy import xlogx
from sparkid3.core.stats.significance import z_score
from sparkid3.spark.columns import ColumnPlan
from sparkid3.spark.conditions import named
from sparkid3.spark.nested import Member, Path, column_at, members
from sparkid3.spark.sql.column_stats import label_sql

WIDE, KEPT = 1_000, 400  # of an array or a vector with more than WIDE elements, KEPT go on
_MAX_CELLS = 20_000_000


def wide_paths(plan: ColumnPlan) -> list[Path]:
    elements = (s for s in plan.candidates if s.path and isinstance(s.path[-1], int))
    widths = Counter(spec.path[:-1] for spec in elements if spec.kind in NUMBER_KINDS)
    return [path for path, width in widths.items() if width > WIDE]


def screened(frame: DataFrame, plan: ColumnPlan) -> ColumnPlan:
    """With all but the strongest elements of each wide column set aside."""
    for member in (member for member in members(frame) if member.path in wide_paths(plan)):
        elements = [spec for spec in plan.candidates if spec.path[:-1] == member.path]
        strength = _strengths(frame, plan, member, 1 + max(int(s.path[-1]) for s in elements))
        elements.sort(key=lambda spec: -strength[int(spec.path[-1])])
        why = f"not among the {KEPT} strongest of {len(elements):,} elements"
        dropped = {spec.name: why for spec in elements[KEPT:] if spec.guarded or plan.textbook}
        candidates = tuple(spec for spec in plan.candidates if spec.name not in dropped)
        plan = replace(plan, candidates=candidates, set_aside=plan.set_aside | dropped)
    return plan


def _strengths(frame: DataFrame, plan: ColumnPlan, member: Member, width: int) -> np.ndarray:
    """By position: how far the element's gain stands above chance."""
    values, positions = column_at(frame, member.path), F.lit(None).cast("array<int>")
    if member.is_vector:
        values, positions = F.unwrap_udt(values)["values"], F.unwrap_udt(values)["indices"]
    count = named(plan.count.name) if plan.count else F.lit(1)
    given = values, positions, named(plan.label.name), count.cast("long")
    rows = frame.select(*given).toDF("values", "positions", "y", "n").dropna(subset="y")
    rows = rows.where("n > 0").withColumn("y", F.expr(label_sql(plan, "y")))
    by_class = rows.groupBy("y").sum("n").toArrow()
    cells = (
        rows.selectExpr("y", "n", "positions", "posexplode(values) as (stored, x)")
        .where("x != 0 and not isnan(x)")
        .selectExpr(
            *("y", "n", "coalesce(get(positions, stored), stored) as position"),
            # Two sizes to each doubling, on either side of zero.
            "int(signum(x)) * int(least(greatest(2 * log2(abs(x)), -200), 200) + 201) as size",
        )
        .where(f"position < {width}")
        .groupBy("position", "size", "y")
        .sum("n")
        .limit(_MAX_CELLS + 1)
        .toArrow()
    )
    if len(cells) > _MAX_CELLS:
        raise InputError(
            f"{member.field.name!r} has too many values to screen. Exclude it, or slice it."
        )
    classes, totals = (column.to_numpy() for column in by_class.sort_by("y").columns)
    position, size, label, n = (column.to_numpy() for column in cells.columns)
    position, klass = position.astype(np.int64), np.searchsorted(classes, label)
    groups, group = np.unique(position * 1024 + size + 512, return_inverse=True)
    sizes, owner = np.bincount(group, n), groups // 1024
    stored = np.bincount(position * len(totals) + klass, n, width * len(totals))
    zeros = totals - stored.reshape(width, -1)
    information = xlogx(totals.sum()) - xlogx(totals).sum() + xlogx(zeros).sum(axis=1)
    information += np.bincount(position, xlogx(n), width) - np.bincount(owner, xlogx(sizes), width)
    information -= xlogx(zeros.sum(axis=1))
    freedom = np.bincount(owner, minlength=width) * (len(totals) - 1)
    return np.round(z_score(information, freedom / 2), 6)
