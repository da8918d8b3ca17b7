import json
import shutil
from pathlib import Path

import pytest

from sparkid3 import ID3Model
from sparkid3.cli.history import Changes, changes_between

STORED_HISTORY = Path(__file__).with_name("history-version-1")


@pytest.fixture
def day_table(table):
    """The label follows `a`, or else `b`. `twin` is a copy of `a` that comes before it."""

    def write(follows, twin=False):
        rows = [
            ("pq"[i % 2] if twin else "p", "pq"[i % 2], "pq"[i // 2 % 2], i // follows % 2)
            for i in range(80)
        ]
        return table("day.csv", "twin,a,b,y", rows)

    return write


def test_a_history_keeps_the_accepted_selection_until_a_change_is_let_through(
    cli, day_table, tmp_path
):
    history, output = tmp_path / "history", tmp_path / "chosen.json"

    def select(data, day, *flags, code=0):
        places = ["--history", history, "--output", output, "--overwrite", "--json"]
        return cli("select", data, "--label", "y", "--date", day, *places, *flags, code=code).json

    def features(path):
        return json.loads(path.read_text())["features"]

    assert select(day_table(1), "2026-03-01")["changes"] is None
    steady = select(day_table(1, twin=True), "2026-03-02", "--fail-on-change")
    assert steady["features"] == ["a"]  # on its own, the earlier of two equal columns would win

    changed = select(day_table(2), "2026-03-02", "--fail-on-change", code=3)["changes"]
    assert (changed["entered"], changed["left"]) == (["b"], ["a"])
    assert features(output) == features(history / "2026-03-02.json") == ["a"]
    assert features(history / "2026-03-02.rejected.json") == ["b"]

    assert select(day_table(2), "2026-03-02")["changes"]["since"] == "2026-03-01"
    assert features(output) == features(history / "2026-03-02.json") == ["b"]


def test_only_a_change_of_order_counts_as_a_move():
    assert changes_between("d", ["a", "b"], ["n", "a", "b"]) == Changes("d", ["n"], [], {})
    swapped = changes_between("d", ["a", "b", "c"], ["b", "a"])
    assert repr(swapped) == "Since d, left: c; moved: b (2 to 1), a (1 to 2)."


def test_train_takes_the_accepted_selection_of_a_stored_history(cli, weather_csv, tmp_path):
    history = shutil.copytree(STORED_HISTORY, tmp_path / "history")
    (history / "2026-03-02.rejected.json").write_text("{}")
    arguments = ["--features-from", history, "--model", tmp_path / "m"]
    cli("train", weather_csv, "--label", "Play?", *arguments)
    summary = ID3Model.load(tmp_path / "m").summary
    assert list(summary.gains) == summary.selection["features"] == ["Outlook", "Humidity"]
    assert summary.selection["source"] == str(history / "2026-03-01.json")


def test_a_selection_passes_on_its_categorical_columns(cli, table, tmp_path):
    data = table("d.csv", "zip,x,y", [(i % 6, i % 5, "ab"[i % 2]) for i in range(120)])
    chosen, report = tmp_path / "chosen.json", tmp_path / "r.html"
    results = ["--output", chosen, "--report", report]
    cli("select", data, "--label", "y", "--categorical-cols", "zip", *results)
    assert "zip in {0, 2, 4}" in cli("train", data, "--label", "y", "--features-from", chosen).out
    shown = cli("show", chosen, "--format", "html").out.splitlines()
    (only_in_report,) = set(report.read_text().splitlines()) ^ set(shown)
    assert "d.csv" in only_in_report


def test_an_empty_selection_is_refused(cli_without_spark, weather_csv, tmp_path):
    empty = json.loads((STORED_HISTORY / "2026-03-01.json").read_text()) | {"features": []}
    (tmp_path / "s.json").write_text(json.dumps(empty))
    arguments = [weather_csv, "--label", "Play?", "--features-from", tmp_path / "s.json"]
    assert "is empty" in cli_without_spark("train", *arguments, code=2).err


def test_a_history_belongs_to_one_label(cli_without_spark, weather_csv):
    arguments = [weather_csv, "--label", "Windy", "--history", STORED_HISTORY]
    assert "selections for 'Play?'" in cli_without_spark("select", *arguments, code=2).err
