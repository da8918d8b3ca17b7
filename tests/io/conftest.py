from dataclasses import dataclass

import pyarrow as pa
import pytest

from sparkid3.io.dialect import detect_layout
from sparkid3.io.options import ReadOptions
from sparkid3.io.pieces import Piece
from sparkid3.io.scan import Scan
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
        pieces = [Piece(f"{i}.csv", len(data), content=data) for i, data in enumerate(files)]
        options = ReadOptions(**settings)
        layout, notes = detect_layout(pieces[0], options)
        scan = Scan.of(layout, options)
        findings = [finding for piece in pieces for finding in scan.survey([piece])]
        columns, more = scan.settle(dict(scan.combine(findings)), "0.csv")
        table = pa.concat_tables(scan.convert(pieces, {c.source: c for c in columns}))
        kinds = {column.source: column.kind for column in columns}
        return Parsed(table.to_pydict(), kinds, " ".join(notes + more))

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
