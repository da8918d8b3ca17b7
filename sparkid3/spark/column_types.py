"""The Spark types that can be counted, and the SQL that puts each in stored form."""

from __future__ import annotations

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from sparkid3.core.data.schema import Kind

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
    "date": "cast(unix_date(try_cast({0} as date)) as long)",
    "timestamp": "unix_micros(try_cast({0} as timestamp))",
    # Spark's own differences of times follow the session's zone, even for times that have none.
    "timestamp_ntz": "(unix_date(date(try_cast({0} as timestamp_ntz))) * 86400000000L"
    " + hour(try_cast({0} as timestamp_ntz)) * 3600000000L"
    " + minute(try_cast({0} as timestamp_ntz)) * 60000000L"
    " + bigint(extract(second from try_cast({0} as timestamp_ntz)) * 1000000))",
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
