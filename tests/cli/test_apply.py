import csv
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

from sparkid3 import ID3Model, InfoGainSelector, read_table


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_predict_keeps_text_as_it_was_and_matches_other_spellings(
    cli, weather_model, table, tmp_path
):
    rows = [("007", "SUNNY", "high", "false", "1.50"), ("008", " Rain", "?", "TRUE", "")]
    data = table("new.csv", "id,outlook,Humidity,Windy,price", rows)
    outcome = cli("predict", data, "--model", weather_model, "--output", tmp_path / "p.csv")
    written = rows_of(tmp_path / "p.csv")
    assert [tuple(row.values())[:6] for row in written] == [(*row, "No") for row in rows]
    tree, keys = ID3Model.load(weather_model).tree, ("Outlook", "Humidity", "Windy")
    clean = [
        dict(zip(keys, row, strict=True))
        for row in [("Sunny", "High", False), ("Rain", None, True)]
    ]
    assert [float(row["probability_No"]) for row in written] == [
        tree.predict_proba(row)["No"] for row in clean
    ]
    assert list(written[0])[:5] == ["id", "outlook", "Humidity", "Windy", "price"]
    assert "Predicted 2 rows" in outcome.out and (tmp_path / "_p.csv.run.json").exists()


def test_a_model_predicts_the_same_from_csv_and_parquet(cli, spark, table, tmp_path):
    rows = [(i % 4, i % 3 == 0, i % 10 / 2, int(i % 4 == 1 or i % 10 > 6)) for i in range(120)]
    data, parquet, model = table("d.csv", "code,flag,x,y", rows), tmp_path / "d", tmp_path / "m"
    doubled = [(float(code), *others) for code, *others in rows]
    typed = spark.createDataFrame(doubled, "code double, flag boolean, x float, y int")
    typed.write.parquet(str(parquet))
    cli("train", data, "--label", "y", "--categorical-cols", "code", "--model", model)
    for source, output in (data, tmp_path / "a"), (parquet, tmp_path / "b"):
        result = cli("predict", source, "--model", model, "--output", output, "--json").json
        assert {c["feature"]: c["unseen"] for c in result["columns"]} == {"code": 0, "x": 0}
        written = spark.read.parquet(str(output))
        assert dict(written.dtypes)["prediction"] == "bigint"
        assert [int(row.y) == row.prediction for row in written.collect()] == [True] * 120
    assert written.dtypes[:4] == typed.dtypes


def test_reasons_written_by_the_tasks_equal_those_of_transform(cli, spark, weather_model, tmp_path):
    rows = [("Sunny", "High", False), ("Rain", None, True), ("Snow", "Normal", True)]
    frame = spark.createDataFrame(rows, "Outlook string, Humidity string, Windy boolean")
    data, output = tmp_path / "data", tmp_path / "scored"
    frame.write.parquet(str(data))
    cli("predict", data, "--model", weather_model, "--output", output, "--reasons-col", "why")
    assert all(re.fullmatch(r"part-\d+\.snappy\.parquet", p.name) for p in output.glob("part-*"))
    expected = ID3Model.load(weather_model).setReasonsCol("why").transform(frame)
    written = spark.read.parquet(str(output))
    assert_df_equality(
        *(each.select("Outlook", "why").orderBy("Outlook") for each in (written, expected)),
        ignore_nullable=True,
    )


def test_drift_stops_predict_before_it_publishes(cli, weather_model, table, tmp_path):
    rows = [("Snow", "High", True), *[("Rain", "High", True)] * 3]
    data = table("new.csv", "Outlook,Humidity,Windy", rows)
    arguments = [data, "--model", weather_model, "--output", tmp_path / "p", "--fail-on-drift"]
    assert "'Outlook' (25.0%)" in cli("predict", *arguments, code=3).err
    assert list(tmp_path.iterdir()) == [data]


def test_evaluate_tests_a_saved_model_on_rows_that_hold_predictions(cli, weather_model, table):
    rows = [("Overcast", "High", True, label, "old") for label in ("Yes", "yes", "Yes", "No")]
    data = table("new.csv", "Outlook,Humidity,Windy,Play?,prediction", rows)
    result = cli("evaluate", data, "--model", weather_model, "--json").json
    assert (result["accuracy"], result["confusion"]) == (0.75, [[0, 1], [0, 3]])


def test_evaluate_cross_validates_on_later_rows(cli, table):
    data = table("d.csv", "t,x,y", [(i, "ab"[i % 2], "pq"[i % 2]) for i in range(90)])
    result = cli("evaluate", data, "--label", "y", "--folds", 2, "--time-col", "t", "--json").json
    assert (result["rows"], result["fold_accuracies"]) == (60, [1, 1])


@pytest.mark.parametrize(
    ("arguments", "method", "options"),
    [
        ("--max-depth 1", "to_text", {"max_depth": 1}),
        ("--format rules", "to_rules", {}),
        ("--format sql --dialect sqlite", "to_sql", {"dialect": "sqlite"}),
        ("--json", "to_json", {}),
        ("--format dot", "to_dot", {}),
        ("--format svg", "to_svg", {}),
    ],
)
def test_show_exports_a_tree(weather_model, cli_without_spark, arguments, method, options):
    expected = getattr(ID3Model.load(weather_model).tree, method)(**options)
    assert cli_without_spark("show", weather_model, *arguments.split()).out == expected + "\n"


def test_show_follows_the_saved_threshold(weather_model, cli_without_spark, tmp_path):
    model = ID3Model.load(weather_model).setParams(positiveLabel="No", threshold=0.0)
    model.save(tmp_path / "m")
    assert "-> Yes" not in cli_without_spark("show", tmp_path / "m").out
    page = cli_without_spark("show", tmp_path / "m", "--format", "html").out
    assert page == model.tree.to_html(model.summary) + "\n"


def test_show_prints_a_selector_model(cli, spark, weather_csv, tmp_path):
    InfoGainSelector(labelCol="Play?").fit(read_table(spark, weather_csv)).save(tmp_path / "s")
    assert cli("show", tmp_path / "s", "--json").json["features"] == ["Outlook", "Humidity"]
    assert "text, json, html" in cli("show", tmp_path / "s", "--format", "sql", code=2).err


def scored(cli, data, model, *arguments):
    output = model.with_name("scored.csv")
    cli("predict", data, "--model", model, "--output", output, "--overwrite", *arguments)
    return rows_of(output)


def test_a_model_remembers_how_its_text_was_read(cli, tmp_path):
    def label(amount, city):
        return "gap" if amount == "-999" else city if amount.startswith("5") else "low"

    cells = [(a, c) for a in ("-999", "1.000", "2.000", "5.000") for c in ("Köln", "Nîmes")] * 20
    text = "amount;city;y\n" + "".join(f"{a};{c};{label(a, c)}\n" for a, c in cells)
    data, model = tmp_path / "d.csv", tmp_path / "m"
    data.write_bytes(text.encode("cp1252"))
    reading = ["--missing=-999", "--decimal", ",", "--encoding", "cp1252"]
    cli("train", data, "--label", "y", *reading, "--model", model)
    # A later file may show that it is written in another way.
    changed = text.replace(".000", "000.5").replace("5000.5", "5000").replace(";", ",")
    for content in text.encode("cp1252"), changed.replace("2000.5", "2000").encode():
        data.write_bytes(content)
        rows = scored(cli, data, model)
        assert len(rows) == 160 and all(row["prediction"] == row["y"] for row in rows)


def test_a_row_goes_out_for_every_row_in(cli, table, tmp_path):
    model, rows = tmp_path / "m", [(i, f"2024-01-{i % 28 + 1:02}") for i in range(56)] * 2
    labelled = [(x % 28, day, x % 28 > 13) for x, day in rows]
    data = table("d.csv", "x,day,y", labelled)
    cli("train", data, "--label", "y", "--feature-cols", "x", "--model", model)
    for rows in (
        [("NA", "a", "b"), ("n/a", "", "")],
        [("", "", "")],
        [("020", " a ", ""), ("", "", ""), ("Total", "20", "")],
    ):
        written = scored(cli, table("new.csv", "x,p,q", rows), model)
        assert [tuple(row.values())[:3] for row in written] == rows
    assert written[0]["prediction"] == "true"
    arguments = [table("new.csv", "x", [["soon"]]), "--model", model, "--output", tmp_path / "p"]
    assert "'soon'" in cli("predict", *arguments, code=2).err

    cli("train", data, "--label", "y", "--feature-cols", "day", "--model", model, "--overwrite")
    written = scored(cli, table("new.csv", "day,p", [(45293, "a"), (45318, "b")]), model)
    assert [row["prediction"] for row in written] == ["false", "true"]


def test_padded_values_from_parquet_are_known_in_csv(cli, table, tmp_path):
    rows = [("ab  ", "p"), (" cd", "q"), ("?", "r")] * 20
    pq.write_table(pa.table(list(zip(*rows, strict=True)), ["x", "y"]), tmp_path / "d.parquet")
    cli("train", tmp_path / "d.parquet", "--label", "y", "--model", tmp_path / "m")
    written = scored(cli, table("d.csv", "x,y", [*rows, ("cd", "q")]), tmp_path / "m")
    assert all(row["prediction"] == row["y"] for row in written)


def test_trimmed_values_from_csv_are_known_with_their_padding_in_parquet(cli, table, tmp_path):
    rows = [("ab  ", "p"), (" cd", "q"), (" Rain ", "r")] * 20
    cli("train", table("d.csv", "x,y", rows), "--label", "y", "--model", tmp_path / "m")
    data, output = tmp_path / "d.parquet", tmp_path / "scored"
    pq.write_table(pa.table(list(zip(*rows, strict=True)), ["x", "y"]), data)
    cli("predict", data, "--model", tmp_path / "m", "--output", output, "--fail-on-drift", "0")
    written = pq.read_table(output).to_pylist()
    assert [(row["x"], row["prediction"]) for row in written] == rows


def test_the_run_record_quotes_no_cell(cli, table, tmp_path):
    rows = [(f"00{7000 + i}", "ab"[i % 2], i % 2) for i in range(60)]
    data = table("d.csv", "account,x,y", rows)
    assert "007000" in cli("train", data, "--label", "y", "--model", tmp_path / "m").err
    stored = "".join(file.read_text() for file in (tmp_path / "m").rglob("*.*"))
    assert "keep every digit" in stored and "007000" not in stored
