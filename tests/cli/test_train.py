import json
import shutil
from pathlib import Path

import pytest

from sparkid3 import ID3Model
from sparkid3.cli.row_filters import sampled

ROOT = Path(__file__).parents[2]


def test_a_run_leaves_its_record_in_the_model(weather_model, weather_csv):
    record = json.loads((weather_model / "run.json").read_text())
    assert record["settings"]["label"] == "play?" and record["input"]["path"] == weather_csv
    assert record["rows"] == {"used": 14, "left_out": 0}
    assert {"open", "grow", "total"} <= record["seconds"].keys() and "pyspark" in record["versions"]


def test_the_example_jobs_run_and_can_be_run_again(cli, spark, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for name in ("train", "train", "predict", "select"):
        cli(name, "--config", ROOT / "conf" / f"{name}.toml")
    assert "Outlook" in (tmp_path / "build" / "weather-tree.html").read_text()
    assert ID3Model.load("build/weather-model").getMaxDepth() == 8
    header = (tmp_path / "build" / "weather-predictions.csv").read_text().splitlines()[0]
    assert header.endswith("prediction,probability_No,probability_Yes,leaf")
    assert spark.range(3).count() == 3  # a session that was already there stays open


def test_column_lists_cope_with_commas_and_spaces(cli, table):
    rows = [(i % 2, i % 3, i % 5, i % 4, i % 7, "yes" if i % 3 else "no") for i in range(60)]
    data = table("d.csv", '"a,b",a,b,c d,e,y', rows)
    result = cli("train", data, "--label", "y", "--exclude-cols", "a,b", "c d,e", "--json").json
    kinds = {feature["name"]: feature["kind"] for feature in result["tree"]["features"]}
    assert result["summary"]["gains"].keys() == {"a", "b"} and kinds["a"] == "integer"


def test_where_compares_an_excluded_column_in_its_own_type(cli, table, tmp_path):
    data = table("d.csv", "day,x,y", [(f"{i}/1/2026", i % 2, i % 3) for i in range(1, 29)])
    arguments = ["--exclude-cols", "day", "--where", "day >= '2026-01-19'", "--json"]
    assert cli("train", data, "--label", "y", *arguments).json["summary"]["rows_used"] == 10
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("Outlok = 'Rain'", "`Outlook`"),
        ("Outlook = = 1", "Syntax error"),
        ("rand() < 0.5", "Use --sample"),
        ("Outlook > 3", "cannot be cast"),
    ],
)
def test_a_bad_condition_is_an_input_fault(cli, weather_csv, condition, message):
    outcome = cli("train", weather_csv, "--label", "Play?", "--where", condition, code=2)
    assert message in outcome.err.splitlines()[-1]


def test_a_sample_depends_on_content_and_seed_alone_and_splits_up_copies(spark):
    frame = spark.range(4000).selectExpr("id % 2 as `a.b`", "map('k', id % 5) as m")

    def counts(rows, seed):
        drawn = sampled(rows, 0.25, seed).selectExpr("`a.b` + 2 * m['k'] as kind")
        return dict(drawn.groupBy("kind").count().collect())

    first = counts(frame, 1)
    assert len(first) == 10 and all(65 < count < 135 for count in first.values())
    assert first == counts(frame.repartition(3), 1) != counts(frame, 2)


def test_a_leak_stops_the_job_before_anything_is_published(cli, table, tmp_path):
    rows = [(i % 3, "refund" if i % 2 else "none", "left" if i % 2 else "stay") for i in range(400)]
    data, record = table("d.csv", "x,after,y", rows), tmp_path / "record.json"
    arguments = ["--model", tmp_path / "m", "--report", tmp_path / "r.html", "--record", record]
    outcome = cli("train", data, "--label", "y", "--fail-on-leak", *arguments, code=3)
    assert "'after'" in outcome.err and set(tmp_path.iterdir()) == {data, record}
    assert json.loads(record.read_text())["outcome"].startswith("stopped")


def test_an_interrupted_or_failed_run_ends_with_one_line(cli_without_spark, monkeypatch):
    for error, line in (KeyboardInterrupt, "interrupted"), (OSError("disk full\nat"), "disk full"):

        def fail(*_, error=error):
            raise error

        monkeypatch.setattr("sparkid3.cli.commands.show.run", fail)
        (message,) = cli_without_spark("show", "m", code=1).err.splitlines()
        assert line in message
