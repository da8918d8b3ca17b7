"""Getting Arrow tables into Spark, and asking what Spark holds."""

import pyarrow.parquet as pq
import pytest

from sparkid3 import read_table
from sparkid3.spark.connect import is_connect


def write_parts(table, folder, parts=2, **options):
    folder.mkdir(exist_ok=True)
    size = -(-len(table) // parts)
    for part in range(parts):
        pq.write_table(table.slice(part * size, size), folder / f"{part}.parquet", **options)
    return str(folder)


def frame_of(spark, table, folder, parts=2):
    """A frame that takes the direct route. Anything derived from it takes the general one."""
    return read_table(spark, write_parts(table, folder, parts))


def cached_count(spark):
    if is_connect(spark):
        pytest.skip("Spark Connect does not show its cache")
    return spark.sparkContext._jsc.getPersistentRDDs().size()


def recorded_jobs(spark, monkeypatch):
    """A list that grows by one each time a result is fetched as Arrow."""
    kind, jobs = type(spark.range(0)), []
    fetch = kind.toArrow
    monkeypatch.setattr(kind, "toArrow", lambda frame: jobs.append(frame) or fetch(frame))
    return jobs
