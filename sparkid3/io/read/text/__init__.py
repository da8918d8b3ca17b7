"""Delimited text, which is parsed by pyarrow inside our tasks on every filesystem.

`splits` supplies a file's bytes, `quoting` finds where its rows end, and `rows` cuts them into
cells. A first pass profiles every column (`profile`), the driver chooses their types
(`inference`), and each later pass converts the cells (`columns`). `frame` ties these to Spark.
"""
