import gzip
import logging
from contextlib import contextmanager
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

from sparkid3.core.data.schema import ALL_MISSING_KEY, LETTER_CASE_KEY
from sparkid3.core.errors import InputError
from sparkid3.io.options import ReadOptions
from sparkid3.io.read.text import splits
from sparkid3.io.tables import open_table, read_table
from sparkid3.spark.arrow.source import source_of
from sparkid3.spark.tasks import collect, emit


@contextmanager
def configured(spark, settings):
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key in settings:
            spark.conf.unset(key)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        gzip.compress(text.encode()) if path.suffix.lower() == ".gz" else text.encode()
    )
    return path


def test_text_arrives_typed_with_its_rules_and_notes(spark, tmp_path, caplog):
    path = put(
        tmp_path / "my [2] files" / "T.CSV.GZ",
        "a.b;n`;x;ok;day;at;utc;none\n"
        "Sun;1.0;0,5;TRUE;31.01.2024;2024-01-31 08:30;2024-01-31T09:00+01:00;\n",
    )
    with caplog.at_level(logging.INFO, "sparkid3"):
        frame = read_table(spark, path, letter_case="keep")
    moments = (datetime(2024, 1, 31, 8, 30), datetime(2024, 1, 31, 8, tzinfo=UTC))
    expected = spark.createDataFrame(
        [("Sun", 1, 0.5, True, date(2024, 1, 31), *moments, None)],
        "`a.b` string, `n``` long, x double, ok boolean, day date, at timestamp_ntz, "
        "utc timestamp, none string",
    )
    assert_df_equality(frame, expected, ignore_metadata=True)
    assert frame.schema["a.b"].metadata == {LETTER_CASE_KEY: "keep"}
    assert frame.schema["none"].metadata[ALL_MISSING_KEY] is True
    assert "'x' is read with a decimal comma" in caplog.text


def test_the_direct_route_yields_the_named_columns(spark, weather_csv):
    source = source_of(read_table(spark, weather_csv))
    read = source.read
    tables = emit(source.pieces, lambda batches: ((0, t) for t in read(batches, ["Windy"])))
    [(_, table)] = collect(tables)
    assert table.column_names == ["Windy"]
    assert table["Windy"].to_pylist().count(True) == 6


def test_untouched_text_is_kept_beside_the_values(spark, tmp_path):
    path = put(tmp_path / "t.csv", "_text_0,n\n Sun ,1.0\nSUN,?\nSun,\n")
    table = open_table(spark, path, ReadOptions(keep_text=True))
    assert table.frame.columns == ["_text_0", "n", *table.originals.values()]
    assert list(table.originals) == ["_text_0", "n"]
    expected = [("Sun", 1, " Sun ", "1.0"), ("Sun", None, "SUN", "?"), ("Sun", None, "Sun", None)]
    assert [tuple(row) for row in table.frame.collect()] == expected


@pytest.mark.parametrize("cell", ["plain", "a\n1,2\nb"])
def test_a_large_file_is_split_unless_a_cell_spans_the_cut(
    spark, classic, tmp_path, monkeypatch, cell
):
    monkeypatch.setattr(splits, "SMALL_BYTES", 0)
    monkeypatch.setattr(splits, "BLOCK_BYTES", 101)
    rows = [(i + 0.5 * (i == 99), cell) for i in range(100)]
    path = put(tmp_path / "t.csv", "n,s\n" + "".join(f'{n:g},"{s}"\n' for n, s in rows))
    frame = read_table(spark, path)
    assert [tuple(row) for row in frame.collect()] == rows
    assert frame.rdd.getNumPartitions() == (2 if cell == "plain" else 1)


def test_partition_directories_become_columns_and_globs_choose_files(spark, tmp_path):
    for day in (1, 2, 3):
        put(tmp_path / f"day=2024-01-0{day}" / "part.csv", f"n\n{day}\n")
    put(tmp_path / "_SUCCESS", "not data")
    rows = [(day, date(2024, 1, day)) for day in (1, 2, 3)]
    assert sorted(map(tuple, read_table(spark, tmp_path).collect())) == rows
    assert sorted(map(tuple, read_table(spark, tmp_path / "*0{1,2}").collect())) == rows[:2]
    assert read_table(spark, tmp_path / "day=2024-01-01").columns == ["n"]


def test_text_is_read_from_another_hadoop_filesystem(spark, tmp_path, mounted):
    put(tmp_path / "t" / "k=a b" / "0.csv", "")
    put(tmp_path / "t" / "k=a b" / "1.csv", "n;s\n1;rain\n2;Rain\n")
    put(tmp_path / "t" / "k=c" / "2.csv.gz", "s;n\nRain;2,5\n")
    rows = sorted(map(tuple, read_table(spark, f"{mounted}/t").collect()))
    assert rows == [(1.0, "Rain", "a b"), (2.0, "Rain", "a b"), (2.5, "Rain", "c")]
    put(tmp_path / "t" / "k=c" / "3.csv", "n;s\n1;x\n2\n")
    with pytest.raises(InputError, match=r"Line 3 of viewfs:.*3\.csv"):
        read_table(spark, f"{mounted}/t")
    with pytest.raises(InputError, match="There is no file"):
        read_table(spark, f"{mounted}/absent.csv")


@pytest.mark.parametrize(
    ("cell", "encoding"), [("é", "utf-8"), ("a\r\n1,2\nb", "utf-8"), ("é\u0a0a", "utf-16")]
)
def test_remote_text_is_split_as_spark_splits_it(spark, tmp_path, mounted, cell, encoding):
    rows = [(i, cell) for i in range(100)]
    text = "n,s\r\n" + "".join(f'{n},"{s}"\r\n' for n, s in rows)
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    with configured(spark, {"spark.sql.files.maxPartitionBytes": "301"}):
        frame = read_table(spark, f"{mounted}/t.csv")
        found = frame.selectExpr("*", "spark_partition_id()").collect()
    assert [tuple(row[:2]) for row in found] == rows
    assert (len({row[2] for row in found}) > 2) == (cell == "é")


def test_a_split_file_keeps_its_own_order_of_columns(spark, tmp_path, mounted):
    put(tmp_path / "t" / "0.csv", "a,b\nx,y\n")
    put(tmp_path / "t" / "1.csv", "b,a\n" + "y,x\n" * 100)
    with configured(spark, {"spark.sql.files.maxPartitionBytes": "301"}):
        assert read_table(spark, f"{mounted}/t").collect() == [("x", "y")] * 101


def test_files_that_spark_passes_over_are_not_read(spark, tmp_path):
    put(tmp_path / "t" / "a.csv", "n\n1\n")
    put(tmp_path / "t" / "b.csv._COPYING_", "n\n2\n")
    assert read_table(spark, tmp_path / "t").collect() == [(1,)]

    lines = spark.readStream.schema("n long").option("header", True).csv(str(tmp_path / "t"))
    sink = lines.writeStream.format("csv").options(header=True, checkpointLocation=tmp_path / "c")
    sink.trigger(availableNow=True).start(str(tmp_path / "sink")).awaitTermination()
    put(tmp_path / "sink" / "part-uncommitted.csv", "n\n3\n")
    assert read_table(spark, tmp_path / "sink").collect() == [(1,)]

    put(tmp_path / "nested" / "inner" / "a.csv", "n\n1\n")
    with pytest.raises(InputError, match=r"holds no data files.*DIR/\*"):
        read_table(spark, tmp_path / "nested")


def test_a_colon_in_a_name_is_read_or_named(spark, classic, tmp_path):
    assert read_table(spark, put(tmp_path / "08:30.csv", "n\n1\n")).collect() == [(1,)]
    pq.write_table(pa.table({"n": [1]}), tmp_path / "08:30.parquet")
    with pytest.raises(InputError, match="colon"):
        read_table(spark, tmp_path / "08:30.parquet")


def test_a_workbook_is_typed_as_text_is(spark, tmp_path):
    book = openpyxl.Workbook()
    rows = [("007", 1.234, 3, date(2024, 1, 31), True), ('a,"b"', None, 4, date(2024, 2, 1), False)]
    for row in [["Sales"], [], ["code", "x", "n", "day", "ok"], *rows]:
        book.active.append(row)
    book.create_sheet("notes").append(["not data"])
    book.save(tmp_path / "t.xlsx")
    table = open_table(spark, tmp_path / "t.xlsx")
    assert table.frame.collect() == rows and "not the 1 other" in str(table.notes[0])


def test_arff_keeps_its_declared_categories(spark, tmp_path):
    declared = (
        "@relation r\n@attribute 'a b' {1,2}\n@attribute x real\n@attribute y {'né, oui',no}\n"
    )
    path = put(tmp_path / "t.arff", f"% note\n{declared}@data\n1,0.5,'né, oui'\n2,?,no\n")
    frame = read_table(spark, path)
    assert frame.columns == ["a b", "x", "y"]
    assert frame.collect() == [("1", 0.5, "né, oui"), ("2", None, "no")]


def test_any_spark_source_is_read_by_name(spark, tmp_path):
    path = put(tmp_path / "t.log", "one\n")
    assert read_table(spark, path, format="text").collect() == [("one",)]
    with pytest.raises(InputError, match="connector for 'parqet'"):
        read_table(spark, path, format="parqet")


@pytest.mark.parametrize("format", ["parquet", "orc", "json"])
def test_typed_sources_are_taken_as_they_are(spark, tmp_path, format):
    frame = spark.sql("FROM VALUES (1L, ' ?'), (2L, 'k'), (3L, 'K') AS t(n, s) SELECT *")
    frame.write.format(format).save(str(tmp_path / "t"))
    table = open_table(spark, tmp_path / "t", ReadOptions(keep_text=True))
    assert_df_equality(table.frame, frame, ignore_row_order=True, ignore_nullable=True)
    assert (table.notes, table.originals) == ([], {})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv.gz", "", "is empty"),
        ("t.xlsx", "a,b", "cannot be opened as a workbook"),
        ("t.jsonl", '{"a": 1}\n{"a": \n', "not JSON Lines"),
        ("t.parquet", "a,b\n1,2\n3,4\n5,6\n", "damaged"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(spark, tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_table(spark, put(tmp_path / name, text))


@pytest.mark.parametrize(
    "path", ["absent.csv", "a.b.c", "absent.csv.gz", "/absent/*.parquet", "absent"]
)
def test_a_missing_path_is_named(spark, path):
    with pytest.raises(InputError, match="There is no file, directory or table"):
        read_table(spark, path)
