from dataclasses import dataclass

import pyarrow as pa
import pytest

from sparkid3.io.options import ReadOptions
from sparkid3.io.read.text.first_pass import first_pass
from sparkid3.io.read.text.splits import MemoryText
from sparkid3.spark.connect import is_connect


@dataclass
class Parsed:
    values: dict
    kinds: dict
    notes: str


@pytest.fixture
def parse():
    """Read the contents of one or more files as `read_table` does, without Spark."""

    def run(*contents, **settings):
        files = [text.encode() if isinstance(text, str) else text for text in contents]
        text = MemoryText(None, {f"{i}.csv": data for i, data in enumerate(files)})
        first = first_pass(text, [], ReadOptions(**settings))
        columns, notes = first.scan.settle(first.findings, "0.csv")
        by_name = {column.source: column for column in columns}
        table = pa.concat_tables(first.scan.convert(text.splits, by_name, list(by_name)))
        kinds = {column.source: column.kind for column in columns}
        return Parsed(table.to_pydict(), kinds, " ".join(map(str, first.notes + notes)))

    return run


@pytest.fixture
def mounted(spark, tmp_path):
    """The URI at which a Hadoop filesystem other than `file:` shows `tmp_path`."""
    settings = {
        "fs.viewfs.mounttable.test.link./data": tmp_path.as_uri(),
        "fs.viewfs.impl.disable.cache": "true",
    }
    for key, value in settings.items():
        spark.conf.set(key, value)
    yield "viewfs://test/data"
    for key in settings:
        spark.conf.unset(key)


@pytest.fixture
def classic(spark):
    if is_connect(spark):
        pytest.skip("needs the JVM gateway")
