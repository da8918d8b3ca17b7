"""Which of a DataFrame's columns take part, and as what."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.data.schema import LETTER_CASE_KEY, NUMBER_KINDS, Kind
from sparkid3.core.errors import InputError, find_column
from sparkid3.spark.conditions import named

_KINDS: dict[type, Kind] = {
    T.StringType: "string",
    T.CharType: "string",
    T.VarcharType: "string",
    T.BooleanType: "boolean",
    T.ByteType: "integer",
    T.ShortType: "integer",
    T.IntegerType: "integer",
    T.LongType: "integer",
    T.FloatType: "float",
    T.DoubleType: "double",
    T.DateType: "date",
    T.TimestampType: "timestamp",
    T.TimestampNTZType: "timestamp_ntz",
}
_STORED_SQL: dict[Kind, str] = {
    "string": "cast({} as string)",  # drops any collation
    "boolean": "cast({} as long)",
    "integer": "cast({} as long)",
    "double": "cast({} as double)",
    "float": "cast({} as double)",
    "date": "cast(unix_date(cast({} as date)) as long)",
    "timestamp": "unix_micros(cast({} as timestamp))",
    "timestamp_ntz": "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', "
    "cast({} as timestamp_ntz))",
}


def kind_of(data_type: T.DataType) -> Kind | None:
    if isinstance(data_type, T.DecimalType):
        return "integer" if data_type.scale == 0 and data_type.precision <= 18 else "double"
    return _KINDS.get(type(data_type))


def arrow_type(data_type: T.DataType) -> pa.DataType:
    """For a type that has a kind."""
    kind = kind_of(data_type)
    if kind == "timestamp":
        return pa.timestamp("us", "UTC")
    return pa.string() if kind == "string" else to_arrow_type(data_type)


def stored_sql(kind: Kind, column: str) -> str:
    """SQL for a column in stored form. `column` is one of our names, never a user's."""
    return _STORED_SQL[kind].format(column)


def by_position(frame: DataFrame) -> DataFrame:
    """With the columns named c0, c1, ..., so that no user's name needs quoting or can clash."""
    return frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))


def column_named(frame: DataFrame, name: str) -> Column:
    """The column of exactly that name, even beside one that differs only in letter case."""
    if [other.lower() for other in frame.columns].count(name.lower()) == 1:
        return named(name)
    # Spark cannot tell such names apart, but a cast renames a struct's fields by position.
    fields = [T.StructField(f"c{i}", field.dataType) for i, field in enumerate(frame.schema)]
    return F.struct("*").cast(T.StructType(fields))[f"c{frame.columns.index(name)}"]


@dataclass(frozen=True)
class Roles:
    """The columns as the user named them."""

    label: str
    features: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: str | None = None
    guards: bool = True  # set id-like columns aside, unless they are among `features` or `insist`
    insist: Sequence[str] = ()
    count: str | None = None
    label_bins: int | Sequence[float] | Literal["auto"] | None = None  # "auto": only if continuous


@dataclass(frozen=True)
class ColumnPlan:
    candidates: tuple[ColumnSpec, ...]
    label: ColumnSpec
    weight: ColumnSpec | None = None
    set_aside: dict[str, str] = field(default_factory=dict)

    def read(self, specs: Sequence[ColumnSpec]) -> list[ColumnSpec]:
        """The columns of a block that holds `specs`."""
        return [*specs, *([self.weight] if self.weight else []), self.label]


def plan_columns(frame: DataFrame, roles: Roles) -> ColumnPlan:
    names = frame.columns
    fields = {f.name: f for f in frame.schema}

    def resolved(wanted: Sequence[str] | str, role: str) -> set[str]:
        wanted = [wanted] if isinstance(wanted, str) else wanted
        return {name if name in fields else find_column(name, names, role) for name in wanted}

    label = find_column(roles.label, names, "label column")
    weight = find_column(roles.weight, names, "weight column") if roles.weight else None
    excluded = resolved(roles.exclude, "column to exclude")
    categorical = resolved(roles.categorical, "categorical column")
    named = resolved(roles.features or (), "feature column")
    insisted = named | resolved(roles.insist, "column")
    if clash := insisted & {label, weight}:
        raise InputError(f"{clash.pop()!r} is the label or the weight, so it cannot be a feature.")
    if label == weight:
        raise InputError(f"{label!r} cannot be both the label and the weight.")
    chosen = (set(names) if roles.features is None else insisted) - excluded - {label, weight}
    if len(fields) < len(names):
        for name in chosen:
            find_column(name, names)  # refuses a name that occurs twice

    def spec(name: str, as_category: bool, guarded: bool = False) -> ColumnSpec:
        data_type = fields[name].dataType
        kind = "string" if isinstance(data_type, T.NullType) else kind_of(data_type)
        if kind is None:
            raise InputError(
                f"The column {name!r} has the type {data_type.simpleString()}. Only strings, "
                "booleans, numbers, dates and timestamps can be used, so cast or flatten it."
            )
        ordered = kind not in ("string", "boolean") and not as_category
        rule = fields[name].metadata.get(LETTER_CASE_KEY)
        return ColumnSpec(name, kind, ordered, guarded, rule or "auto", from_text=bool(rule))

    candidates, set_aside = [], {}
    for name in (name for name in names if name in chosen):
        data_type = fields[name].dataType
        if kind_of(data_type) or name in insisted | categorical:
            guarded = roles.guards and name not in insisted
            candidates.append(spec(name, name in categorical, guarded))
        else:
            set_aside[name] = f"its type, {data_type.simpleString()}, cannot be split on"
    if weight and kind_of(fields[weight].dataType) not in NUMBER_KINDS:
        raise InputError(f"The weight column {weight!r} does not hold numbers. Cast it to double.")
    weight_spec = ColumnSpec(weight, "double") if weight else None
    return ColumnPlan(tuple(candidates), spec(label, as_category=True), weight_spec, set_aside)


def stored_columns(frame: DataFrame, specs: Sequence[ColumnSpec]) -> list[str]:
    """SQL over `by_position(frame)` for each column in stored form."""
    position = {name: i for i, name in enumerate(frame.columns)}
    return [stored_sql(spec.kind, f"c{position[spec.name]}") for spec in specs]
