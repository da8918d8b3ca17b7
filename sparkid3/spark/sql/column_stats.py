"""The sql engine's column statistics: the same value counts, from plain `groupBy` queries."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import batched

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkid3.core.arrays import budgeted_starts
from sparkid3.core.data.column_stats import BinMapper, ColumnSpec, TableCounts, check_classes
from sparkid3.core.data.schema import stored_dtype
from sparkid3.core.data.time_strings import NOT_TIMES, TIME_FORMS
from sparkid3.core.data.value_counts import (
    MAX_CATEGORIES,
    MAX_CLASSES,
    MAX_EXACT_VALUES,
    ValueCounts,
    add_up,
    too_many_values,
)
from sparkid3.spark.columns import ColumnPlan, by_position, stored_columns
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.weights import Weighting

_FIELDS = {"O": "text", "i": "whole", "f": "fraction"}  # by the numpy kind of the stored form
_SQL_TYPES = {"text": "string", "whole": "long", "fraction": "double"}
_CELLS_PER_QUERY = 2_000_000
_COMBINED_AT_ONCE, _MOST_COMBINED = 4, 48

# A double's bits as a long that sorts as the double does. Spark has no function for it.
_MAGNITUDE = "abs(coalesce(fraction, double(whole)))"
_GUESS = f"greatest(coalesce(floor(log2({_MAGNITUDE})), -1022), -1022)"
_EXPONENT = (
    f"greatest({_GUESS} - int(pow(2, {_GUESS}) > {_MAGNITUDE})"
    f" + int(pow(2, {_GUESS} + 1) <= {_MAGNITUDE}), -1022)"
)
_BITS = (
    f"bigint(signum(coalesce(fraction, double(whole)))) * if({_MAGNITUDE} = double('inf'),"
    f" {2047 << 52}, ({_EXPONENT} + 1022) * {1 << 52}"
    f" + bigint({_MAGNITUDE} / pow(2, {_EXPONENT}) * {1 << 52}))"
)


def _field_of(spec: ColumnSpec) -> str:
    return _FIELDS[stored_dtype(spec.kind).kind]


def _cell_sql(column: int, field: str, value: str) -> str:
    """SQL for one element of a row's long form: the column's number, and its value by type."""
    cells = (
        f"'{name}', {value if name == field else f'cast(null as {sql_type})'}"
        for name, sql_type in _SQL_TYPES.items()
    )
    return f"named_struct('column', {column}, {', '.join(cells)})"


def label_sql(plan: ColumnPlan, label: str) -> str:
    """A binned label counts as the upper end of its bin."""
    if not plan.label_bins:
        return label
    ends = (f"double('{end!r}')" for end in plan.label_bins.ends.tolist())
    return f"case {' '.join(f'when {label} <= {end} then {end}' for end in ends)} end"


def stored_frame(frame: DataFrame, plan: ColumnPlan, weighting: Weighting) -> DataFrame:
    """Candidates as c0, c1, ...; the label as y; the whole weight as w; and the repeats as n."""
    specs = [*plan.candidates, plan.label]
    *candidates, label = (
        f"(nanvl({sql}, null) + 0.0d)" if _field_of(spec) == "fraction" else sql
        for spec, sql in zip(specs, stored_columns(frame, specs), strict=True)
    )
    weight, repeats = weighting.sql(stored_columns(frame, plan.amounts))
    # The token gives this frame a plan of its own, so its cache is shared with nobody.
    return by_position(frame).selectExpr(
        *(f"{sql} as c{i}" for i, sql in enumerate(candidates)),
        f"{label_sql(plan, label)} as y",
        *(f"{weight} as w", f"{repeats} as n", f"{uuid.uuid4().int >> 65}L as token"),
    )


def count_rows(
    job: JobContext, stored: DataFrame, plan: ColumnPlan, bin_mapper: BinMapper
) -> TableCounts:
    usable = "y is not null and w > 0"
    by_class = stored.groupBy(F.expr(f"if({usable}, y, null) as y"))
    found = by_class.agg(F.sum("w"), F.sum("n"), F.count("*")).limit(MAX_CLASSES + 2).collect()
    classes = sorted(tuple(row) for row in found if row[0] is not None)
    check_classes(plan.label, [row[0] for row in classes])
    names = np.array([row[0] for row in classes], stored_dtype(plan.label.kind))
    weights, rows = (np.array([row[i] for row in classes], np.int64) for i in (1, 2))
    klass = np.arange(len(classes))
    label_counts = ValueCounts(names, np.append(0, rows), klass + 1, klass, weights)
    left_out = sum(row[3] for row in found if row[0] is None)
    counts = []
    if classes and plan.candidates:
        counts = _count_columns(job, stored.where(usable), plan.candidates, names, bin_mapper)
    columns = list(zip(plan.candidates, counts, strict=False))
    return TableCounts(plan.label, label_counts, columns, bin_mapper.unit, left_out)


def _count_columns(
    job: JobContext,
    stored: DataFrame,
    specs: Sequence[ColumnSpec],
    classes: np.ndarray,
    finish: BinMapper,
) -> list[ValueCounts]:
    counts = job.cache(
        _long_form(stored, specs)
        .groupBy("column", *_SQL_TYPES, "y")
        .agg(F.sum("w").alias("weight"), F.sum("n").alias("rows"))
    )
    value = "coalesce(binary(text), binary(string(whole)), binary(string(fraction)))"
    patterns = (
        f"when text rlike '^(?:{form})\\\\z' then {i}" for i, (_, form) in enumerate(TIME_FORMS)
    )
    form = f"max(case when text is null then 0 {' '.join(patterns)} else {NOT_TIMES} end)"
    sizes, forms = _by_column(counts, len(specs), f"count(distinct {value})", form)
    ordered = np.array([spec.ordered for spec in specs])
    shifts = _least_shifts(counts, ordered & (sizes > MAX_EXACT_VALUES))
    result = [too_many_values(form) for form in forms.tolist()]
    wanted = np.flatnonzero(ordered | (sizes <= MAX_CATEGORIES))
    costs = np.minimum(sizes[wanted], MAX_CATEGORIES) * len(classes)
    for part in np.split(wanted, budgeted_starts(costs, _CELLS_PER_QUERY)[1:-1]):
        chosen = counts.where(F.col("column").isin(part.tolist()))
        # Strings come as ranks first, so that an id column's values never reach the driver.
        ranked = chosen.selectExpr(
            *("column", "y", "weight", "rows", "whole", "fraction"),
            "if(text is null, null, dense_rank() over (partition by column order by text)) as text",
            f"shiftright({_BITS} - 1, nullif({_listed(shifts)}[column], 0)) as bin",
        )
        exact = [F.expr(f"if(bin is null, {name}, null)") for name in _SQL_TYPES]
        table = (
            ranked.groupBy("column", "y", "bin", *(c.alias(f"k{i}") for i, c in enumerate(exact)))
            .agg(
                *(F.max(name).alias(name) for name in _SQL_TYPES),
                *(F.sum(name).alias(name) for name in ("weight", "rows")),
            )
            .toArrow()
        )
        for i, cells_of_column in _columns_of(table):
            result[i] = _value_counts(cells_of_column, specs[i], classes, int(shifts[i]))
        hidden = [i for i in part.tolist() if specs[i].kind == "string"]
        spelt = [i for i in hidden if not finish.withholds(specs[i], result[i])]
        texts = chosen.where(F.col("column").isin(spelt) & F.col("text").isNotNull())
        for i in hidden:
            result[i] = replace(
                result[i], values=result[i].values.astype(object), time_form=int(forms[i])
            )
        for i, found in (
            _columns_of(texts.select("column", "text").distinct().toArrow()) if spelt else ()
        ):
            result[i] = replace(
                result[i], values=np.array(sorted(found["text"].to_pylist()), object)
            )
        for i in part.tolist():
            result[i] = finish(specs[i], result[i])
    job.release(counts)
    return result


def _long_form(stored: DataFrame, specs: Sequence[ColumnSpec]) -> DataFrame:
    """A row for each cell. Categories are first added up a few columns at a time.

    They mostly have few combinations, so that leaves far fewer cells to make rows of.
    """

    def cells(rows: DataFrame, columns: Sequence[int]) -> DataFrame:
        listed = ", ".join(_cell_sql(i, _field_of(specs[i]), f"c{i}") for i in columns)
        return rows.selectExpr(f"inline(array({listed}))", "y", "w", "n")

    categories = [i for i, spec in enumerate(specs) if not spec.ordered][:_MOST_COMBINED]
    others = sorted(set(range(len(specs))) - set(categories))
    parts = [cells(stored, others)] if others else []
    for columns in batched(categories, _COMBINED_AT_ONCE, strict=False):
        groups = stored.groupBy(*(f"c{i}" for i in columns), "y")
        parts.append(cells(groups.agg(F.sum("w").alias("w"), F.sum("n").alias("n")), columns))
    return reduce(lambda left, right: left.union(right), parts)


def _listed(numbers: np.ndarray) -> str:
    return f"array({', '.join(map(str, numbers.tolist()))})"


def _by_column(counts: DataFrame, n_columns: int, *aggregates: str) -> np.ndarray:
    """(aggregates, columns)."""
    result = np.zeros((len(aggregates), n_columns), np.int64)
    for column, *figures in counts.groupBy("column").agg(*map(F.expr, aggregates)).collect():
        result[:, column] = figures
    return result


def _least_shifts(counts: DataFrame, crowded: np.ndarray) -> np.ndarray:
    """By bisection, the `ValueCounts.shift` of each column that has too many values."""
    low, high = crowded.astype(np.int64), crowded * 52
    counts = counts.where(F.col("column").isin(np.flatnonzero(crowded).tolist()))
    while np.any(low < high):
        middle = (low + high) // 2
        bins = f"count(distinct shiftright({_BITS} - 1, {_listed(middle)}[column]))"
        fits = _by_column(counts, len(crowded), bins)[0] <= MAX_EXACT_VALUES
        low, high = np.where(fits, low, middle + 1), np.where(fits, middle, high)
    return low


def _columns_of(table: pa.Table) -> list[tuple[int, pa.Table]]:
    table = table.sort_by("column") if len(table) else table
    columns, starts, lengths = np.unique(
        table["column"].to_numpy(), return_index=True, return_counts=True
    )
    return [(int(c), table.slice(s, n)) for c, s, n in zip(columns, starts, lengths, strict=True)]


def _value_counts(
    cells: pa.Table, spec: ColumnSpec, classes: np.ndarray, shift: int
) -> ValueCounts:
    """Each cell is given a value of its own, and `add_up` joins those that are equal."""
    column = cells[_field_of(spec)]
    present = column.is_valid().to_numpy()
    dtype = np.int64 if spec.kind == "string" else stored_dtype(spec.kind)
    values = column.drop_null().to_numpy().astype(dtype)
    code = np.cumsum(present) * present
    rows = np.bincount(code, cells["rows"].to_numpy(), len(values) + 1).astype(np.int64)
    klass = np.searchsorted(classes, cells["y"].to_numpy())
    counts = ValueCounts(values, rows, code, klass, cells["weight"].to_numpy(), shift)
    return add_up([counts], spec.ordered)
