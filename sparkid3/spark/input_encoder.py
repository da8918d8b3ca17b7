"""Encoding new rows by a fitted tree's features, whose types may since have changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.data.matching import Matcher, bin_codes
from sparkid3.core.data.schema import (
    ALL_MISSING_KEY,
    MISSING,
    NUMBER_KINDS,
    TIME_KINDS,
    Feature,
    Kind,
    python_value,
)
from sparkid3.core.errors import InputError, find_column
from sparkid3.spark.arrow.blocks import dictionary_of, numbers_of
from sparkid3.spark.columns import kind_of


def input_specs(frame: DataFrame, features: Sequence[Feature]) -> list[ColumnSpec]:
    """Each feature's column in `frame`, and the kind to read it as."""
    fields, specs = {field.name: field for field in frame.schema}, []
    for feature in features:
        field = fields[find_column(feature.name, frame.columns, "column")]
        kind = kind_of(field.dataType)
        empty = isinstance(field.dataType, T.NullType) or field.metadata.get(ALL_MISSING_KEY)
        if empty or (kind in TIME_KINDS and feature.kind in TIME_KINDS):
            kind = feature.kind
        if kind is None or not _can_stand_for(kind, feature):
            raise InputError(
                f"The column {field.name!r} has the type {field.dataType.simpleString()}, but the "
                f"model was trained on {feature.kind} values. Cast it, or train again."
            )
        specs.append(ColumnSpec(field.name, kind))
    return specs


def _can_stand_for(kind: Kind, feature: Feature) -> bool:
    if kind == feature.kind or (kind in NUMBER_KINDS and feature.kind in NUMBER_KINDS):
        return True
    if feature.kind != "string":
        flags = {kind, feature.kind} <= {"boolean", "integer", "double"}
        return flags or (kind == "string" and not feature.ordered)
    spelt: type | tuple = (
        bool if kind == "boolean" else date if kind in TIME_KINDS else (int, float)
    )
    return any(isinstance(meaning, spelt) for meaning in Matcher(feature).by_meaning)


class InputEncoder:
    """Turns one column, in the stored form of `kind`, into a feature's codes."""

    def __init__(self, feature: Feature, kind: Kind) -> None:
        if feature.ordered and kind == "float" and feature.kind == "double":
            # The float32 0.1 lies above the double 0.1, and must still pass `<= 0.1`.
            with np.errstate(over="ignore"):
                feature = replace(feature, values=feature.values.astype(np.float32).astype(float))
        self.feature, self.kind, self.matcher = feature, kind, Matcher(feature)
        self.known = pa.array(feature.values, pa.string() if feature.kind == "string" else None)

    def __call__(self, column: pa.ChunkedArray) -> np.ndarray:
        if self.feature.ordered:
            numbers, present = numbers_of(column)
            return np.where(present, bin_codes(self.feature, numbers), MISSING)
        dictionary, positions = dictionary_of(column)
        codes = np.zeros(len(dictionary) + 1, np.int32)  # the last is for position -1, missing
        if self.kind == self.feature.kind:
            found = pc.index_in(dictionary, self.known.cast(dictionary.type))
            codes[:-1] = found.fill_null(-1).to_numpy() + 1
        others = np.flatnonzero(codes[:-1] == 0)
        values = dictionary.take(others).to_pylist()
        codes[others] = [self.matcher.code(python_value(self.kind, value)) for value in values]
        return codes.take(positions)
