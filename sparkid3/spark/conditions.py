"""A branch's conditions as a Spark Column."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkid3.core.tree.conditions import Condition


def named(name: str) -> Column:
    """The column of that name, whatever dots and backticks it holds."""
    return F.col("`" + name.replace("`", "``") + "`")


def conditions_column(conditions: Sequence[Condition]) -> Column:
    """True where all hold, and never null."""
    tests = [_test(condition) for condition in conditions] or [F.lit(True)]
    while len(tests) > 1:  # a balanced tree of ANDs keeps long paths shallow
        tests = [a & b for a, b in zip(tests[::2], tests[1::2], strict=False)] + tests[
            len(tests) & ~1 :
        ]
    return tests[0]


def _test(condition: Condition) -> Column:
    feature = condition.feature
    column = named(str(feature.path[0]) if feature.path else feature.name)
    for step in feature.path[1:]:
        column = column.getField(step) if isinstance(step, str) else F.get(column, step)
    if feature.from_string:
        column = column.try_cast(feature.kind)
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
    # As text, since PySpark would read a naive datetime in the driver's own time zone.
    return F.lit(value.isoformat()).cast(kind) if isinstance(value, date) else F.lit(value)
