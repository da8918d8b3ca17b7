"""Telling a Spark Connect session from a classic one, without importing PySpark."""


def is_connect(spark: object) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")
