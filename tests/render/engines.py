"""Running a SQL expression over an Arrow table."""

import sqlite3
from datetime import date, datetime

import duckdb
from render.tables import spark_frame


def in_duckdb(expression, table):
    with duckdb.connect() as database:
        database.register("t", table)
        return [row[0] for row in database.execute(f"SELECT {expression} FROM t").fetchall()]


def in_sqlite(expression, table):
    def stored(value):
        if isinstance(value, datetime):
            return str(value.replace(tzinfo=None))
        return str(value) if isinstance(value, date) else value

    database = sqlite3.connect(":memory:")
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in table.column_names)
    database.execute(f"CREATE TABLE t ({names})")
    database.executemany(
        f"INSERT INTO t VALUES ({', '.join('?' * table.num_columns)})",
        [[stored(value) for value in row.values()] for row in table.to_pylist()],
    )
    # The subquery uses up some of the parser's stack, as a user's query would.
    rows = database.execute(f"SELECT * FROM (SELECT {expression} FROM t)").fetchall()
    database.close()
    return [row[0] for row in rows]


def in_spark(spark, expression, table):
    return [row[0] for row in spark_frame(spark, table).selectExpr(expression).collect()]
