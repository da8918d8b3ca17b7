import csv
import json
import random

import numpy as np
import pytest


def test_rank_writes_a_table_with_redundancy_and_a_report(cli, spark, weather_csv, tmp_path):
    results = ["--output", tmp_path / "gains", "--report", tmp_path / "r.html", "--redundancy", 2]
    outcome = cli("rank", weather_csv, "--label", "Play?", "--textbook", *results, "--json")
    assert outcome.json["redundancy"]["features"] == ["Outlook", "Humidity"]
    gains = {r.feature: r.gain for r in spark.read.parquet(str(tmp_path / "gains")).collect()}
    expected = {"Outlook": 0.247, "Humidity": 0.152, "Windy": 0.048, "Temperature": 0.029}
    assert gains == pytest.approx(expected, abs=5e-4)
    assert "Temperature" in (tmp_path / "r.html").read_text()


def test_names_that_look_like_formulas_stay_text_in_a_csv_report(cli, table, tmp_path):
    data = table("d.csv", "=a,+b,-c,@d,y", [(*"pqrs"[i % 2] * 4, i % 3) for i in range(12)])
    cli("rank", data, "--label", "y", "--output", tmp_path / "gains.csv")
    with open(tmp_path / "gains.csv", newline="") as file:
        assert [row["feature"] for row in csv.DictReader(file)] == ["'=a", "'+b", "'-c", "'@d"]


def test_stored_daily_counts_rank_as_those_days_rows_do(cli, table, tmp_path, request):
    draw, counts, days = random.Random(1), tmp_path / "counts", {}
    for day in (3, 1, 2):
        pairs = [(draw.choice("abcd"[: day + 1]), draw.randrange(40)) for _ in range(150)]
        days[day] = [(c, x, (c == "a") ^ (x + draw.randrange(10) > 30)) for c, x in pairs]
        data = table("day.csv", "c,x,y", days[day])
        cli("rank", data, "--label", "y", "--counts", counts, "--date", f"2026-03-0{day}")
    raw = cli("rank", table("both.csv", "c,x,y", days[2] + days[3]), "--label", "y", "--json")

    other = ["--label", "c", "--counts", counts, "--date", "2026-03-04"]
    assert "disagree" in cli("rank", data, *other, code=2).err

    offline, output = request.getfixturevalue("cli_without_spark"), tmp_path / "window.json"
    offline("rank", "--counts", counts, "--window", 2, "--output", output)
    assert json.loads(output.read_text()) == raw.json and raw.json["rows_used"] == 300
    earliest = offline("rank", "--counts", counts, "--date", "2026-03-01", "--json")
    assert earliest.json["rows_used"] == 150


def test_values_are_shown_and_written_only_when_asked_for(cli, table, tmp_path):
    data = table(
        "d.csv", "c,y", [(["=a", "b"][i % 2], int(i % 4 == 0 or i == 1)) for i in range(40)]
    )
    assert cli("rank", data, "--label", "y", "--json").json["values"] is None
    shown = cli("rank", data, "--label", "y", "--values", "--output", tmp_path / "values.csv").out
    assert "y = 1 in 27.5% of the rows" in shown and "information_value" in shown
    with open(tmp_path / "values.csv", newline="") as file:
        rows = [(row["bin"], row["rate"]) for row in csv.DictReader(file)]
    assert rows == [("'=a", "0.5"), ("b", "0.05")]


def test_values_can_be_written_as_a_table(cli, spark, weather_csv, tmp_path):
    asked = ["--values", "--positive-label", "No", "--output", tmp_path / "values"]
    cli("rank", weather_csv, "--label", "Play?", *asked)
    sunny = spark.read.parquet(str(tmp_path / "values")).where("bin = 'Sunny'").first()
    assert (sunny.rows, sunny.rate) == (5, 0.6)


def test_stored_counts_hold_no_ids(cli, table, tmp_path):
    data = table(
        "d.csv", "row,key,twice,c,y", [(i, f"k{i}", i // 2, i % 3, i % 2) for i in range(300)]
    )
    asked = ["--counts", tmp_path / "counts", "--date", "2026-03-01", "--json"]
    assert list(cli("rank", data, "--label", "y", *asked).json["set_aside"]) == [
        "row",
        "key",
        "twice",
    ]
    with np.load(tmp_path / "counts" / "2026-03-01.npz") as stored:
        assert max(len(stored[name]) for name in stored if name != "header") <= 6
