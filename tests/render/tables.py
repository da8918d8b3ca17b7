"""Arrow tables to predict on."""

import numpy as np
import pyarrow as pa


def spark_frame(spark, table):
    from pyspark.sql.pandas.types import from_arrow_schema

    schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    return spark.createDataFrame(table, schema)


def disturbed(table, rows):
    """The first rows, with some cells made null, unseen or upper case."""
    random = np.random.default_rng(0)
    columns = {}
    for name, column in zip(table.column_names, table.slice(0, rows).columns, strict=True):
        values = column.to_pylist()
        for row, draw in enumerate(random.random(len(values))):
            if draw < 0.05:
                values[row] = None
            elif draw < 0.15 and isinstance(values[row], str):
                values[row] = "never seen" if draw < 0.1 else values[row].upper()
        columns[name] = pa.array(values, column.type)
    return pa.table(columns)
