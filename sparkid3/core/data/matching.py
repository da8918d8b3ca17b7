"""Finding the code of a value met at prediction, whose type or spelling may have changed."""

from __future__ import annotations

import re
import sys
from bisect import bisect_left
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from sparkid3.core.data.schema import MISSING, NUMBER_KINDS, TIME_KINDS, Feature, Kind
from sparkid3.core.data.time_strings import NOT_TIMES, time_form
from sparkid3.core.data.time_zones import (
    kind_of_time,
    needs_zone,
    session_zone_name,
    stored_time,
    stored_times,
    zone_named,
)
from sparkid3.core.errors import InputError

_GRID = 1 << 15
# No leading zeros: 007 is a code, not the number 7.
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
# Some SQL engines and PMML evaluators trim other blanks and control characters along with spaces.
_PADDING = re.compile(r"\A[\s\0-\x1f]|[\s\0-\x1f]\Z")


def ignores_padding(feature: Feature) -> bool:
    """Whether spaces around a string are dropped before it is matched.

    Cells of text files are trimmed as they are read, while a typed table of the same rows keeps
    its spaces. If training saw a padded value, though, padding may tell values apart.
    """
    return feature.kind == "string" and not any(map(_PADDING.search, feature.values))


def typed_meaning(text: str) -> Any:
    """The boolean, number, date or time that `text` spells, or else `text` itself."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    with suppress(ValueError):
        if "-" in text:
            return date.fromisoformat(text) if len(text) == 10 else datetime.fromisoformat(text)
    return text


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN, or pandas' NaT or NA."""
    return (
        value is None or value is getattr(sys.modules.get("pandas"), "NA", None) or value != value
    )


class Matcher:
    """The rule that gives a feature's code for any value, in a row, in pandas and in Spark.

    An unseen category gets `feature.width`. A time without a zone is read in `time_zone`, or else
    in that of the running Spark session, or else in the machine's.
    """

    def __init__(self, feature: Feature, time_zone: str | None = None) -> None:
        self.feature, self.time_zone = feature, time_zone
        self._values = feature.values.tolist()
        self._exact = {value: code for code, value in enumerate(self._values, start=1)}

    @cached_property
    def by_meaning(self) -> dict[Any, int]:
        """The codes of those strings that spell a value of another type."""
        meanings = ((typed_meaning(text), code) for text, code in reversed(self._exact.items()))
        return {meaning: code for meaning, code in meanings if not isinstance(meaning, str)}

    @cached_property
    def _trims(self) -> bool:
        return ignores_padding(self.feature)

    def check_column(self, kind: Kind | None, name: str, type_name: str) -> None:
        """Refuse a whole column whose type cannot hold this feature's values."""
        if kind is None or not self._accepts(kind):
            raise InputError(
                f"The column {name!r} has the type {type_name}, but the model was trained on "
                f"{self.feature.kind} values. Cast it, or train again."
            )

    def _accepts(self, kind: Kind) -> bool:
        feature = self.feature
        both = {kind, feature.kind}
        if len(both) == 1 or both <= set(NUMBER_KINDS) or both <= set(TIME_KINDS):
            return True
        if kind == "string":
            return feature.kind in TIME_KINDS or not feature.ordered
        if feature.kind != "string":
            return both <= {"boolean", "integer", "double"}
        spelt: type | tuple = (
            bool if kind == "boolean" else date if kind in TIME_KINDS else (int, float)
        )
        return any(isinstance(meaning, spelt) for meaning in self.by_meaning)

    def code(self, value: Any) -> int:
        feature = self.feature
        if not isinstance(value, Hashable):
            raise self._refusal(value)
        if is_missing(value):
            return MISSING
        if isinstance(value, np.float32) and feature.ordered and feature.kind == "double":
            return int(self.bins(np.array([value], np.float64), "float")[0])
        if isinstance(value, np.generic):
            value = (value.astype("M8[us]") if value.dtype.kind == "M" else value).item()
        if isinstance(value, Decimal):
            value = int(value) if feature.kind == "integer" and value % 1 == 0 else float(value)
        if feature.kind == "string":
            if not isinstance(value, str):
                return self.by_meaning.get(value, feature.width)
            # Looking for padding first spares most matchers a pass over the feature's values.
            text = value.strip(" ")
            text = text if text == value or self._trims else value
            return self._exact.get(text) or feature.folded_codes.get(text.lower(), feature.width)
        meaning = typed_meaning(value.strip()) if isinstance(value, str) else value
        if not isinstance(meaning, date if feature.kind in TIME_KINDS else int | float):
            # Training takes text such as NA, and a day that its month lacks, for a missing time.
            if feature.kind in TIME_KINDS and time_form([meaning]) != NOT_TIMES:
                return MISSING
            if feature.ordered:
                raise self._refusal(value)
            return feature.width
        stored: Any = meaning
        if isinstance(meaning, date):
            stored = stored_time(meaning, feature.kind, self._zone(kind_of_time(meaning)))
        if feature.ordered:
            return bisect_left(self._values, stored, hi=max(len(self._values) - 1, 0)) + 1
        if feature.kind == "float":
            stored = float(np.float32(stored))
        return self._exact.get(stored, feature.width)

    def bins(self, numbers: np.ndarray, kind: Kind) -> np.ndarray:
        """`code` for an ordered feature's values in the stored form of `kind`, if not missing."""
        feature = self.feature
        if kind in TIME_KINDS:
            numbers = stored_times(numbers, kind, feature.kind, self._zone(kind))
        elif kind == "float" and feature.kind == "double":
            # The float32 0.1 lies above the double 0.1, and must still pass `<= 0.1`.
            with np.errstate(over="ignore"):
                feature = replace(feature, values=feature.values.astype(np.float32).astype(float))
        return bin_codes(feature, numbers)

    def _zone(self, given: Kind) -> tzinfo | None:
        return self._named_zone if needs_zone(given, self.feature.kind) else None

    @cached_property
    def _named_zone(self) -> tzinfo | None:
        name = self.time_zone or session_zone_name()
        return zone_named(name) if name else None

    def _refusal(self, value: Any) -> InputError:
        feature = self.feature
        form = "a time, or ISO text such as 2026-03-01" if feature.kind in TIME_KINDS else "one"
        return InputError(
            f"{feature.name!r} holds {feature.kind} values, but got {value!r}. Give {form}, or "
            "None if it is missing."
        )


def bin_codes(feature: Feature, numbers: np.ndarray) -> np.ndarray:
    """The bins of an ordered feature's stored values. The caller marks missing ones."""
    edges = feature.values[:-1]
    finite = edges[np.isfinite(edges)].astype(np.float64)
    half_range = finite[-1] / 2 - finite[0] / 2 if len(finite) else 0
    if len(numbers) < _GRID or not 1e-290 < half_range < 1e290:
        return np.searchsorted(edges, numbers) + 1

    # A binary search mispredicts a branch at every step. A fine grid settles nearly every value
    # in one look-up, and leaves only those that share a cell with an edge to the search.
    def cell(values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            place = (values - finite[0]) * ((_GRID - 3) / (finite[-1] - finite[0])) + 1
        return np.fmin(np.fmax(place, 0, out=place), _GRID - 1, out=place).astype(np.int64)

    grid = np.searchsorted(cell(edges), np.arange(_GRID)) + 1
    grid[cell(edges)] = MISSING
    grid = grid.astype(np.min_scalar_type(feature.width))
    parts = np.array_split(numbers, len(numbers) // _GRID)
    codes = np.concatenate([grid.take(cell(part)) for part in parts])
    unsettled = np.flatnonzero(codes == MISSING)
    codes[unsettled] = np.searchsorted(edges, numbers[unsettled]) + 1
    return codes


def widen_floats(floats: np.ndarray) -> np.ndarray:
    """For each float32, a double at or above both it and the decimal that it prints as.

    A threshold of 0.7 then holds for the float32 0.7 and for the double 0.7 alike.
    """
    single = floats.astype(np.float32)
    return np.maximum(single.astype(np.float64), single.astype(str).astype(np.float64))
