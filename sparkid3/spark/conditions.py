"""A branch's conditions as a Spark Column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkid3.core.data.schema import Feature
from sparkid3.core.tree.conditions import Condition


def named(name: str) -> Column:
    """The column of that name, whatever dots and backticks it holds."""
    return F.col("`" + name.replace("`", "``") + "`")


def conditions_column(
    conditions: Sequence[Condition], stored: Callable[[Feature], Column] | None = None
) -> Column:
    """True where all hold, and never null.

    By default the columns are the user's own. `stored` gives columns in stored form instead.
    """
    tests = [_test(c, stored(c.feature) if stored else None) for c in conditions] or [F.lit(True)]
    while len(tests) > 1:  # a balanced tree of ANDs keeps long paths shallow
        tests = [a & b for a, b in zip(tests[::2], tests[1::2], strict=False)] + tests[
            len(tests) & ~1 :
        ]
    return tests[0]


def _test(condition: Condition, stored: Column | None) -> Column:
    feature = condition.feature
    column = named(feature.name) if stored is None else stored
    absent = column.isNull()
    if feature.kind in ("double", "float"):
        column = column.cast("double")
        absent |= F.isnan(column)

    def value(code: int) -> Column:
        plain = feature.value(code) if stored is None else feature.values[code - 1 : code].item()
        return literal(plain, feature.kind)

    if condition.codes is None:
        test = F.lit(True) if condition.above is None else column > value(condition.above)
        if condition.at_most is not None:
            test &= column <= value(condition.at_most)
    else:
        codes = set(condition.codes)
        test = column.isin([value(code) for code in condition.codes]) if codes else F.lit(False)
        folded = [text for text, code in feature.folded_codes.items() if code in codes]
        if folded and stored is None:
            test |= F.lower(column).isin(folded)
        test = ~test if condition.excluded else test
    return absent | test if condition.missing else ~absent & test


def literal(value: Any, kind: str) -> Column:
    # As text, since PySpark would read a naive datetime in the driver's own time zone.
    return F.lit(value.isoformat()).cast(kind) if isinstance(value, date) else F.lit(value)
