import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparkid3 import ranking
from sparkid3.core.errors import InputError
from sparkid3.io.tables import read_table
from sparkid3.spark.arrow.source import source_of
from sparkid3.spark.tasks import collect, emit

ROWS = pa.table({"k": list("abab"), "y": list("0101")})


def put(path, table=ROWS, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)
    return path


def rows_seen(frame):
    """The rows that our own tasks count, by whichever route they take."""
    if not (source := source_of(frame)):
        return sorted(map(tuple, frame.collect()))
    read, names = source.read, frame.columns
    tables = collect(emit(source.pieces, lambda batches: ((0, t) for t in read(batches, names))))
    return sorted(tuple(row.values()) for _, table in tables for row in table.to_pylist())


def stray_file(folder):
    put(folder / "day=1" / "0.parquet")
    put(folder / "stray.parquet")


def partition_column_within(folder):
    put(folder / "k=z" / "0.parquet")


def summary_file(folder):
    shutil.copy(put(folder / "0.parquet"), folder / "_metadata")


def delta_encodings(folder):
    options = {"use_dictionary": False, "data_page_version": "2.0"}
    put(folder / "0.parquet", column_encoding={"k": "DELTA_BYTE_ARRAY"}, **options)


@pytest.mark.parametrize(
    "make", [stray_file, partition_column_within, summary_file, delta_encodings]
)
def test_a_folder_means_exactly_sparks_rows(spark, tmp_path, make):
    make(tmp_path)
    expected = sorted(map(tuple, spark.read.parquet(str(tmp_path)).collect()))
    assert rows_seen(read_table(spark, tmp_path)) == expected and len(expected) == 4


def test_a_column_that_was_added_later_is_read(spark, tmp_path):
    put(tmp_path / "0.parquet")
    put(tmp_path / "1.parquet", ROWS.append_column("late", pa.array([1, 2, 1, 2])))
    assert read_table(spark, tmp_path).where("late is null").count() == 4


def test_parts_that_cannot_be_read_together_are_named(spark, tmp_path):
    put(tmp_path / "0.parquet")
    odd = put(tmp_path / "1.parquet", pa.table({"k": [1], "y": ["0"]}))
    with pytest.raises(InputError, match=r"'k' is bigint in .*1\.parquet, but string"):
        read_table(spark, tmp_path)
    odd.write_bytes(odd.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"1\.parquet is damaged"):
        read_table(spark, tmp_path)


def test_nanoseconds_are_refused_by_column(spark, tmp_path):
    path = put(tmp_path / "t.parquet", pa.table({"at": pa.array([1], pa.timestamp("ns"))}))
    with pytest.raises(InputError, match=r"'at' .* nanoseconds.*coerce_timestamps"):
        read_table(spark, path)


def test_a_page_that_fails_its_checksum_is_refused_on_both_routes(spark, tmp_path):
    table = pa.table({"k": ["needle", "other"], "y": ["0", "1"]})
    path = put(tmp_path / "t.parquet", table, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"needle", b"noodle", 1))
    with pytest.raises(InputError, match=r"t\.parquet is damaged"):
        ranking(read_table(spark, path), "y")
    with pytest.raises(Exception, match=r"t\.parquet"):
        read_table(spark, path).collect()


@pytest.mark.parametrize(
    ("sign", "connector"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/x", "Hudi"),
        ("metadata/1.metadata.json", "Iceberg"),
    ],
)
def test_a_table_that_keeps_deleted_rows_needs_its_connector(spark, tmp_path, sign, connector):
    root = tmp_path / "table"
    part = put(root / ("data" if connector == "Iceberg" else "") / "day=1" / "0.parquet")
    (root / sign).parent.mkdir()
    (root / sign).write_text("{}")
    with pytest.raises(InputError, match=f"connector for {connector}"):
        read_table(spark, root)
    with pytest.raises(InputError, match="may hold deleted rows"):
        read_table(spark, part.parent, format="parquet")
