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
from sparkid3.spark.arrow.blocks import dictionary_of, numbers_of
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
        kind = self.kind
        if self.feature.ordered and kind == "string":
            column, kind = _parsed_times(column)
        if self.feature.ordered and kind != "string":
            numbers, present = numbers_of(column)
            return np.where(present, self.matcher.bins(numbers, kind), MISSING)
        dictionary, positions = dictionary_of(column)
        codes = np.zeros(len(dictionary) + 1, np.int32)  # the last is for position -1, missing
        if self.kind == self.feature.kind:
            found = pc.index_in(dictionary, self.known.cast(dictionary.type))
            codes[:-1] = found.fill_null(-1).to_numpy() + 1
        others = np.flatnonzero(codes[:-1] == 0)
        values = dictionary.take(others).to_pylist()
        codes[others] = [self.matcher.code(python_value(self.kind, value)) for value in values]
        return codes.take(positions)


def _parsed_times(texts: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Kind]:
    """ISO times in stored form if all have a zone or none has; otherwise the texts as they are."""
    forms: dict[Kind, str | None] = {"timestamp_ntz": None, "timestamp": "UTC"}
    for kind, zone in forms.items():
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.string()).cast(pa.timestamp("us", zone)).cast(pa.int64()), kind
    return texts, "string"
