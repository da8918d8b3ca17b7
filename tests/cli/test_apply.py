import csv

import pytest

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
    assert [tuple(row.values()) for row in written] == [(*row, "No", "1.0", "0.0") for row in rows]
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
