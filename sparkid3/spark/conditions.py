"""A branch's conditions as a Spark Column."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from functools import reduce
from itertools import batched
from operator import and_
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkid3.core.data.matching import ignores_padding
from sparkid3.core.data.schema import Feature
from sparkid3.core.tree.conditions import Condition

_VECTOR_PARTS = "struct<type: tinyint, size: int, indices: array<int>, values: array<double>>"


def named(name: str) -> Column:
    """The column of that name, whatever dots and backticks it holds."""
    return F.col("`" + name.replace("`", "``") + "`")


def conditions_column(conditions: Sequence[Condition]) -> Column:
    """True where all hold, and never null."""
    tests = [_test(condition) for condition in conditions] or [F.lit(True)]
    while len(tests) > 1:  # a balanced tree of ANDs keeps long paths shallow
        tests = [reduce(and_, pair) for pair in batched(tests, 2, strict=False)]
    return tests[0]


def vector_element(parts: Column, position: int) -> Column:
    """An element of an ML vector, given the struct that Spark keeps it as; null past its end.

    Reading the struct spares a sparse vector from being made dense.
    """
    stored = F.array_position(parts["indices"], position).cast("int") - 1
    sparse = F.coalesce(F.get(parts["values"], stored), F.lit(0.0))
    is_dense = parts["type"] == 1
    return F.when(is_dense, F.get(parts["values"], position)).when(parts["size"] > position, sparse)


def _double_at(sequence: Column, position: int) -> Column:
    """An element of an array or of an ML vector. A tree does not record which of them it saw.

    Spark checks the types in both arms of a `when`, and no function indexes both an array and a
    vector. Both can be written as JSON, though, which keeps every digit of a double.
    """
    text = F.to_json(F.array(sequence))
    array = F.from_json(text, "array<array<double>>")[0]
    vector = F.from_json(text, f"array<{_VECTOR_PARTS}>")[0]
    is_array = F.typeof(sequence).startswith("array")
    return F.when(is_array, F.get(array, position)).otherwise(vector_element(vector, position))


def _column(feature: Feature) -> Column:
    column = named(str(feature.path[0]) if feature.path else feature.name)
    for step in feature.path[1:]:
        if isinstance(step, str):
            column = column.getField(step)
        else:
            column = _double_at(column, step) if feature.kind == "double" else F.get(column, step)
    if feature.from_string:
        return column.try_cast(feature.kind)
    return F.trim(column) if ignores_padding(feature) else column


def _test(condition: Condition) -> Column:
    feature = condition.feature
    column = _column(feature)
    absent = column.isNull()
    if feature.kind in ("double", "float"):
        column = column.cast("double")
        absent |= F.isnan(column)

    def value(code: int) -> Column:
        return literal(feature.value(code), feature.kind)

    if condition.codes is None:
        test = F.lit(True) if condition.above is None else column > value(condition.above)
        if condition.at_most is not None:
            test &= column <= value(condition.at_most)
    else:
        codes = set(condition.codes)
        test = column.isin([value(code) for code in condition.codes]) if codes else F.lit(False)
        folded = [text for text, code in feature.folded_codes.items() if code in codes]
        if folded:
            test |= F.lower(column).isin(folded)
        test = ~test if condition.excluded else test
    return absent | test if condition.missing else ~absent & test


def literal(value: Any, kind: str) -> Column:
    # A time goes as text, since PySpark would read a naive one in the driver's own time zone.
    return F.lit(value.isoformat()).cast(kind) if isinstance(value, date) else F.lit(value)
