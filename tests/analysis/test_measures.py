"""Entropy, rankings, stored counts and cross-validation on Spark."""

import math
from pathlib import Path

import numpy as np
import pytest
from chispa import assert_approx_df_equality
from support.frames import frame_of
from support.trees import random_mixed, words

import sparkid3 as id3
from sparkid3.formats.counts import counts_from_bytes, counts_to_bytes


@pytest.fixture(scope="module")
def weather(spark, weather_csv):
    return id3.read_table(spark, weather_csv)


def test_the_weather_table_gives_the_textbooks_figures(spark, weather):
    assert id3.entropy(weather, "Play?") == pytest.approx(0.940, abs=5e-4)
    assert id3.entropy(weather, "Play?", base=math.e) == pytest.approx(0.652, abs=5e-4)
    gains = [("Outlook", 0.247), ("Humidity", 0.152), ("Windy", 0.048), ("Temperature", 0.029)]
    assert_approx_df_equality(
        id3.rank_features(weather, "Play?").select("feature", "gain"),
        spark.createDataFrame(gains, ["feature", "gain"]),
        precision=5e-4,
    )
    assert id3.score_subset(
        weather, ["Outlook", "Humidity", "Windy"], "Play?"
    ).gain == pytest.approx(0.940, abs=5e-4)
    assert id3.redundancy(weather, "Play?").matrix[1][1:3] == pytest.approx([1, 0.293], abs=5e-4)


def test_the_working_is_set_out_as_in_a_textbook(weather):
    text = str(id3.explain_gain(weather, "Outlook", "Play?"))
    assert "Sunny      3    2  5/14     0.971" in text
    assert "4/14 x 0.000 + 5/14 x 0.971 + 5/14 x 0.971 = 0.694" in text
    assert text.endswith("Gain(Outlook) = 0.940 - 0.694 = 0.247 bits")


@pytest.mark.parametrize("engine", ["arrow", "sql"])
def test_an_id_is_ranked_last_and_nulls_are_a_value(spark, engine):
    rows = [(f"id{i}", [None, "null", "", "a"][i % 4], i % 4 == 0) for i in range(40)]
    ranked = id3.rank_features(
        spark.createDataFrame(rows, ["id", "x", "y"]), "y", by="gain", engine=engine
    )
    first, last = ranked.collect()
    assert (first.feature, first["distinct"], first.missing) == ("x", 4, 10)
    assert last.note.startswith("id-like") and last.adjusted_gain == 0


def test_a_ranking_from_stored_counts_equals_one_from_the_rows(spark, tmp_path):
    rows = 90_000
    table = random_mixed(6, rows).append_column("customer", words(np.arange(rows) % 100))
    days = [table[:300], table[300:40_000], table[40_000:]]
    stored = [
        counts_to_bytes(id3.count_period(frame_of(spark, day, tmp_path / str(i)), "y"))
        for i, day in enumerate(days)
    ]
    from_counts = id3.rank_periods([counts_from_bytes(content, "") for content in stored])
    assert from_counts == id3.ranking(frame_of(spark, table, tmp_path / "all"), "y")
    with pytest.raises(id3.InputError, match="whole stored counts"):
        counts_from_bytes(stored[0][:-40], "monday")


def test_counts_of_format_1_still_load():
    content = (Path(__file__).parent / "fixtures" / "counts-1.npz").read_bytes()
    best = id3.rank_periods([counts_from_bytes(content, "")]).features[0]
    assert (best.feature, round(best.gain, 3)) == ("Outlook", 0.247)
