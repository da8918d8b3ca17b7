"""Finding the code of a value met at prediction, whose type or letter case may have changed."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from sparkid3.core.data.schema import MISSING, TIME_KINDS, Feature, stored_value
from sparkid3.core.errors import InputError

_GRID = 1 << 15
# No leading zeros: 007 is a code, not the number 7.
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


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


class Matcher:
    """Codes for one feature. An unseen category gets `feature.width`, which has no branch."""

    def __init__(self, feature: Feature) -> None:
        self.feature = feature
        self._exact = {value: code for code, value in enumerate(feature.values.tolist(), start=1)}

    @cached_property
    def by_meaning(self) -> dict[Any, int]:
        """The codes of those strings that spell a value of another type."""
        meanings = ((typed_meaning(text), code) for text, code in reversed(self._exact.items()))
        return {meaning: code for meaning, code in meanings if not isinstance(meaning, str)}

    def code(self, value: Any) -> int:
        feature = self.feature
        if value is None or value != value:
            return MISSING
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Decimal):
            value = int(value) if feature.kind == "integer" and value % 1 == 0 else float(value)
        if feature.kind == "string":
            if not isinstance(value, str):
                return self.by_meaning.get(value, feature.width)
            return self._exact.get(value) or feature.folded_codes.get(value.lower(), feature.width)
        meaning = typed_meaning(value) if isinstance(value, str) else value
        if not isinstance(meaning, date if feature.kind in TIME_KINDS else int | float):
            if not feature.ordered:
                return feature.width
            raise InputError(f"{feature.name!r} holds {feature.kind} values, but got {value!r}.")
        stored: Any = stored_value(feature.kind, meaning) if feature.kind in TIME_KINDS else meaning
        if feature.ordered:
            return int(bin_codes(feature, np.array([stored]))[0])
        if feature.kind == "float":
            stored = float(np.float32(stored))
        return self._exact.get(stored, feature.width)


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
