import csv

import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

from sparkid3.core.errors import InputError
from sparkid3.io import catalog, outputs
from sparkid3.io.options import ReadOptions
from sparkid3.io.outputs import check_table_writable, write_report_csv, write_table
from sparkid3.io.tables import open_table, read_table
from sparkid3.io.write.parts import write_parts


def ids(spark, path):
    return sorted(row.id for row in read_table(spark, path).collect())


def failing(spark):
    return spark.range(4).where(F.assert_true(F.col("id") < 3, "broken job").isNull())


@pytest.mark.parametrize("name", ["out", "out.jsonl", "out.csv.gz"])
def test_a_result_is_replaced_only_when_asked_and_only_by_a_whole_one(spark, tmp_path, name):
    path = tmp_path / name
    write_table(spark.range(3), path)
    assert path.is_file() == ("." in name)
    with pytest.raises(InputError, match="--overwrite"):
        write_table(spark.range(2), path)
    with pytest.raises(Exception, match="broken job"):
        write_table(failing(spark), path, overwrite=True)
    assert ids(spark, path) == [0, 1, 2]
    write_table(spark.range(2), path, overwrite=True)
    assert ids(spark, path) == [0, 1]


@pytest.mark.parametrize("name", ["out", "out.csv"])
def test_a_result_is_replaced_on_another_filesystem(spark, classic, tmp_path, mounted, name):
    write_table(spark.range(3), f"{mounted}/{name}")
    write_table(spark.range(2), f"{mounted}/{name}", overwrite=True)
    assert ids(spark, f"{mounted}/{name}") == [0, 1]
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".crc"] == [name]


def test_csv_keeps_cells_as_they_were(spark, tmp_path):
    cells = [" padded ", 'say "hi"', "a,b", "two\nlines", "C:\\x\\", '\\",', "é", None]
    frame = spark.createDataFrame(list(enumerate(cells)), "id long, `a,b` string")
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as stream:
        assert [row[1] for row in csv.reader(stream)] == ["a,b", *cells[:-1], ""]
    table = open_table(spark, tmp_path / "out.csv", ReadOptions(keep_text=True))
    assert_df_equality(table.frame.select("id", table.originals["a,b"]).toDF(*frame.columns), frame)


@pytest.mark.parametrize(("name", "mode"), [("out.csv", 0o600), ("out", 0o700)])
def test_a_replaced_result_keeps_its_permissions(spark, tmp_path, name, mode):
    write_table(spark.range(0), tmp_path / name)
    (tmp_path / name).chmod(mode)
    write_table(spark.range(2), tmp_path / name, overwrite=True)
    assert (tmp_path / name).stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("name", ["out", "out.csv"])
def test_a_part_that_stayed_on_another_machine_stops_the_write(spark, tmp_path, monkeypatch, name):
    write_table(spark.range(3), tmp_path / name)

    def losing_a_part(*arguments):
        tasks = write_parts(*arguments)
        next(tmp_path.glob(".*.draft/part-00001*")).unlink()
        return tasks

    monkeypatch.setattr(outputs, "write_parts", losing_a_part)
    for directly in (None, lambda folder: [0]) if name == "out" else (None,):
        with pytest.raises(InputError, match="do not share"):
            write_table(spark.range(0, 9, 1, 2), tmp_path / name, overwrite=True, directly=directly)
    assert ids(spark, tmp_path / name) == [0, 1, 2]


@pytest.mark.parametrize("can_rename", [True, False])
def test_a_table_with_a_three_part_name_is_replaced(spark, monkeypatch, can_rename):
    if not can_rename:
        monkeypatch.setattr(catalog, "_rename", lambda *_: spark.sql("CANNOT RENAME"))
    name = "spark_catalog.default.scores"
    try:
        for rows in (3, 2):
            write_table(spark.range(rows), name, format="table", overwrite=True)
        assert ids(spark, name) == [0, 1]
        assert spark.sql("SHOW TABLES LIKE 'sparkid3_*'").count() == 0
    finally:
        spark.sql(f"DROP TABLE IF EXISTS {name}")


def test_csv_refuses_a_nested_column(spark, tmp_path):
    with pytest.raises(InputError, match="'list' is array<int>"):
        write_table(spark.sql("SELECT array(1) AS list"), tmp_path / "out.csv")


@pytest.mark.parametrize(
    ("output", "source"),
    [("d/a.csv", "d/../d/a.csv"), ("d", "d/a.csv"), ("d/out", "d"), ("d/b.csv", "d/*.{csv,tsv}")],
)
def test_an_output_may_not_overlap_an_input(spark, tmp_path, output, source):
    with pytest.raises(InputError, match="overlaps the input"):
        check_table_writable(spark, tmp_path / output, overwrite=True, inputs=[tmp_path / source])


def test_a_directory_is_not_replaced_while_it_holds_a_file_of_someone_else(spark, tmp_path):
    path = tmp_path / "out"
    path.mkdir()
    write_table(spark.range(1), path, inputs=[tmp_path / "*.csv"])
    (path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"holds 'notes\.txt'"):
        write_table(spark.range(1), path, overwrite=True)
    with pytest.raises(InputError, match="will not be replaced"):
        write_table(spark.range(1), tmp_path, overwrite=True)
    assert (path / "notes.txt").read_text() == "mine"


def test_a_catalog_table_is_replaced_only_if_ours_and_only_by_a_whole_one(spark):
    spark.sql("CREATE DATABASE outputs")
    try:
        spark.sql("CREATE TABLE outputs.theirs (id long) USING parquet")
        with pytest.raises(InputError, match="not written by sparkid3"):
            write_table(spark.range(1), "outputs.theirs", format="table", overwrite=True)
        name = "outputs.ours"
        write_table(spark.range(3), name, format="table")
        with pytest.raises(InputError, match="overlaps the input"):
            check_table_writable(spark, name, format="table", overwrite=True, inputs=[name.upper()])
        with pytest.raises(Exception, match="broken job"):
            write_table(failing(spark), name, format="table", overwrite=True)
        assert ids(spark, name) == [0, 1, 2]
        write_table(spark.range(2), name, format="table", overwrite=True)
        assert ids(spark, name) == [0, 1]
        assert spark.sql("SHOW TABLES IN outputs").where("NOT isTemporary").count() == 2
    finally:
        spark.sql("DROP DATABASE outputs CASCADE")


def test_report_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    rows = [["=1+1", -0.5], ["+x", None], ["-1", 2], ["@a", 1e-9], ["\tx", 0], ["a=b", 0]]
    write_report_csv(None, tmp_path / "r.csv", ["=name", "gain"], rows)
    with (tmp_path / "r.csv").open(newline="") as stream:
        texts, numbers = zip(*csv.reader(stream), strict=True)
    assert texts == ("'=name", "'=1+1", "'+x", "'-1", "'@a", "'\tx", "a=b")
    assert numbers == ("gain", "-0.5", "", "2", "1e-09", "0", "0")
