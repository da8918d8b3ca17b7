"""Encoding new rows by a fitted tree's features, whose types may since have changed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.data.matching import Matcher
from sparkid3.core.data.schema import (
    ALL_MISSING_KEY,
    MISSING,
    TIME_KINDS,
    Feature,
    Kind,
    python_value,
)
from sparkid3.spark.arrow.dictionaries import dictionary_of, numbers_of
from sparkid3.spark.column_types import kind_of
from sparkid3.spark.nested import member_named


def input_specs(frame: DataFrame, features: Sequence[Feature]) -> list[ColumnSpec]:
    """Each feature's column in `frame`, and the kind to read it as."""
    specs = []
    for feature in features:
        member = member_named(frame, feature.name)
        field, path = member.field, member.path if len(member.path) > 1 else ()
        kind = kind_of(field.dataType)
        empty = isinstance(field.dataType, T.NullType) or field.metadata.get(ALL_MISSING_KEY)
        if empty or (kind in TIME_KINDS and feature.kind in TIME_KINDS):
            kind = feature.kind
        Matcher(feature).check_column(kind, field.name, field.dataType.simpleString())
        specs.append(ColumnSpec(field.name, kind or feature.kind, path=path))
    return specs


class InputEncoder:
    """Applies `Matcher` to one Arrow column, which is in the stored form of `kind`."""

    def __init__(self, feature: Feature, kind: Kind, time_zone: str = "UTC") -> None:
        self.feature, self.kind, self.matcher = feature, kind, Matcher(feature, time_zone)
        self.known = pa.array(feature.values, pa.string() if feature.kind == "string" else None)

    def __call__(self, column: pa.ChunkedArray) -> np.ndarray:
        if self.feature.ordered and self.kind != "string":
            return self._bins(column, self.kind)
        dictionary = dictionary_of(column)
        return dictionary.by_row(np.append(self._codes(dictionary.values), np.int32(MISSING)))

    def _bins(self, column: pa.ChunkedArray, kind: Kind) -> np.ndarray:
        numbers, present = numbers_of(column)
        return self.matcher.bins(numbers, kind) * present

    def _codes(self, values: pa.Array) -> np.ndarray:
        if self.feature.ordered and (times := _parsed_times(pa.chunked_array([values]))):
            return self._bins(*times)
        codes = np.zeros(len(values), np.int32)
        if self.kind == self.feature.kind:
            codes += pc.index_in(values, self.known.cast(values.type)).fill_null(-1).to_numpy() + 1
        others = np.flatnonzero(codes == 0)
        unknown = values.take(others).to_pylist()
        codes[others] = [self.matcher.code(python_value(self.kind, value)) for value in unknown]
        return codes


def _parsed_times(texts: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Kind] | None:
    """ISO times in stored form if all have a zone or none has."""
    forms: dict[Kind, str | None] = {"timestamp_ntz": None, "timestamp": "UTC"}
    for kind, zone in forms.items():
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.string()).cast(pa.timestamp("us", zone)).cast(pa.int64()), kind
    return None
