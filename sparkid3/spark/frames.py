"""Taking a pandas frame wherever a Spark DataFrame is expected."""

from __future__ import annotations

import pandas as pd
import pyarrow as pa
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from sparkid3.core.errors import InputError
from sparkid3.spark.pandas_warning import without_pandas_warning

type AnyFrame = DataFrame | pd.DataFrame


def spark_frame(frame: AnyFrame) -> DataFrame:
    """`frame` itself, or a pandas frame's columns in the active session. Its index is left out."""
    if isinstance(frame, DataFrame):
        return frame
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Pass a Spark or pandas DataFrame, not a {type(frame).__name__}.")
    try:
        spark = SparkSession.active()
    except PySparkRuntimeError:
        raise InputError(
            "A pandas frame is counted by Spark too, and no session is running. Start one first: "
            "SparkSession.builder.getOrCreate()."
        ) from None
    names = list(map(str, frame.columns))
    table = pa.table([_arrow_column(column) for _, column in frame.items()], names=names)
    with without_pandas_warning():
        return spark.createDataFrame(table, from_arrow_schema(table.schema, True))


def _arrow_column(column: pd.Series) -> pa.Array:
    """In a type that Spark has."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.cat.categories
        if isinstance(categories, pd.IntervalIndex):
            column = column.cat.rename_categories(categories.astype(str))
    try:
        array = pa.array(column, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if pa.types.is_timestamp(kind):
            return array.cast(kind).cast(pa.timestamp("us", kind.tz), safe=False)
        if pa.types.is_unsigned_integer(kind):
            kind = pa.int64()
        return array.cast(pa.float32() if pa.types.is_float16(kind) else kind)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(
            f"The column {column.name!r} does not hold values of one type that Spark has "
            f"({error}). Convert it, for example with astype(str)."
        ) from None
