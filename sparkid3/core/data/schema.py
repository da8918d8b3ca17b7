"""A column as the algorithms see it: its values, and the small integer code of each.

Values are *stored* in one of three forms: `str`, int64 (integers, booleans as 0 and 1, dates as
days and timestamps as microseconds since 1970) or float64. Code 0 is always "missing". Code `c`
of a category is `values[c - 1]`; code `c` of an ordered column is the bin that ends at
`values[c - 1]`, and the last bin has no end.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Any, Literal

import numpy as np

Kind = Literal[
    "string", "boolean", "integer", "double", "float", "date", "timestamp", "timestamp_ntz"
]
LetterCase = Literal["auto", "fold", "keep"]

NUMBER_KINDS = ("integer", "double", "float")
TIME_KINDS = ("date", "timestamp", "timestamp_ntz")
MISSING = 0
EPOCH = datetime(1970, 1, 1)

# Keys of the Spark column metadata that `read_table` leaves on columns that came from text.
LETTER_CASE_KEY = "sparkid3.letter_case"
READING_KEY = "sparkid3.reading"  # how the cells were read, which a model remembers
ALL_MISSING_KEY = "sparkid3.all_missing"


def stored_dtype(kind: Kind) -> np.dtype:
    if kind == "string":
        return np.dtype(object)
    return np.dtype(np.float64 if kind in ("double", "float") else np.int64)


def case_may_matter(text: str) -> bool:
    """Short codes such as `K` and `k`, or `Aa` and `aa`, can differ by case alone; words do not."""
    return len(text) <= 2 and text.lower() != "no"


def folds_case(text: str, rule: LetterCase) -> bool:
    return rule == "fold" or (rule == "auto" and not case_may_matter(text))


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    kind: Kind
    ordered: bool
    values: np.ndarray  # stored form, ascending
    letter_case: LetterCase = "auto"
    missing_share: float = 0.0  # of the training rows
    other_share: float = 0.0  # of the training rows, whose category is not among `values`
    from_string: bool = False  # times whose column holds them as ISO strings
    path: tuple[str | int, ...] = ()  # to a nested column: field names and element positions

    @property
    def width(self) -> int:
        """The number of codes, the one for missing included."""
        return len(self.values) + 1

    @property
    def n_codes(self) -> int:
        """In training. Values too rare to be listed share the code `width`, as unseen ones do."""
        return self.width + (self.other_share > 0)

    @cached_property
    def folded_codes(self) -> dict[str, int]:
        """The code of each string that matches in any letter case, keyed by its lower case."""
        if self.kind != "string":
            return {}
        spellings = Counter(value.lower() for value in self.values)
        return {
            value.lower(): code
            for code, value in enumerate(self.values, start=1)
            if spellings[value.lower()] == 1 and folds_case(value, self.letter_case)
        }

    def value(self, code: int) -> Any:
        """A code's value as Python has it: None, str, bool, int, float, date or datetime."""
        return None if code == MISSING else python_value(self.kind, self.values[code - 1])

    def text(self, code: int) -> str:
        """A code's value in the column's own terms, unquoted."""
        return "(missing)" if code == MISSING else value_text(self.kind, self.value(code))


def python_value(kind: Kind, stored: Any) -> Any:
    if kind == "string":
        return stored
    if kind == "boolean":
        return bool(stored)
    if kind == "integer":
        return int(stored)
    if kind == "date":
        return EPOCH.date() + timedelta(days=int(stored))
    if kind in TIME_KINDS:
        moment = EPOCH + timedelta(microseconds=int(stored))
        return moment.replace(tzinfo=UTC) if kind == "timestamp" else moment
    return float(stored)


def stored_value(kind: Kind, value: Any) -> Any:
    """The inverse of `python_value`. A naive time given for an instant is local time."""
    if kind == "date":
        return (date(value.year, value.month, value.day) - EPOCH.date()).days
    if kind in TIME_KINDS:
        if not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day)
        if kind == "timestamp":
            value = value.astimezone(UTC)
        return (value.replace(tzinfo=None) - EPOCH) // timedelta(microseconds=1)
    return int(value) if kind == "boolean" else value


def value_text(kind: Kind, value: Any) -> str:
    if kind == "float":
        return str(np.float32(value)).removesuffix(".0")
    return repr(value).removesuffix(".0") if kind == "double" else str(value)
