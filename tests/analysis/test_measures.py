"""Entropy, rankings, value tables and stored counts on Spark."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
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


def test_the_working_needs_exactly_one_column(weather):
    nested = weather.selectExpr("struct(Outlook, Windy) as sky", "`Play?`")
    with pytest.raises(id3.InputError, match=r"several columns. Name one, such as 'sky\.Outlook'"):
        id3.explain_gain(nested, "sky", "Play?")
    with pytest.raises(id3.InputError, match="it is excluded"):
        id3.explain_gain(weather, "Windy", "Play?", exclude_cols=["Windy"])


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


def test_counts_of_format_2_still_load():
    content = (Path(__file__).parent / "fixtures" / "counts-2.npz").read_bytes()
    ranked = id3.rank_periods([counts_from_bytes(content, "")])
    assert ranked.features[0].cuts == [2.5] and list(ranked.set_aside) == ["id"]
    assert "binned into 2 classes" in ranked.notes[0]


def test_weighted_periods_rank_as_their_rows_do(spark):
    frame = spark.range(3000, numPartitions=2).selectExpr(
        "id < 1000 as early",
        "string(id % 4) as x",
        "id % 4 + if(id < 1000, id % 3, id % 7) > 3 as y",
        "(1 + id % 5) * if(id < 1000, 2.5d, 1d) as w",
    )
    stored = [
        counts_to_bytes(id3.count_period(frame.where(part), "y", ["x"], weight_col="w"))
        for part in ("early", "not early")
    ]
    (added,) = id3.rank_periods([counts_from_bytes(each, "") for each in stored]).features
    (direct,) = id3.ranking(frame, "y", ["x"], weight_col="w").features
    assert (added.gain, added.adjusted_gain) == pytest.approx(
        (direct.gain, direct.adjusted_gain), rel=1e-3
    )


def test_a_price_is_binned_and_its_strongest_column_comes_first(spark):
    rng = np.random.default_rng(0)
    area = rng.integers(500, 3000, 1500)
    price = np.rint(area / 10 + rng.normal(0, 25, 1500)).astype(int)
    houses = pd.DataFrame({"door": rng.integers(0, 60, 1500).astype(str), "area": area, "y": price})
    ranked = id3.ranking(spark.createDataFrame(houses), "y")
    assert ranked.features[0].feature == "area" and ranked.features[0].adjusted_gain > 0.8
    assert "was binned" in str(ranked) and ranked.values.positive.startswith("> ")


def test_a_number_and_a_name_for_the_same_thing_are_wholly_redundant(spark):
    frame = spark.range(2000, numPartitions=2).selectExpr(
        "id % 16 as years",
        "concat('level ', id % 16) as level",
        "sin(id) as wave",
        "id % 16 > 11 as y",
    )
    pairs = id3.redundancy(frame, "y")
    matrix = pairs.to_pandas()
    assert matrix.years.level == pytest.approx(1) and matrix.years.wave < 0.05
    assert pairs.binned == ["wave"] and "in bins" in str(pairs)


def test_the_value_table_gives_rates_and_the_rankings_information_value(weather):
    table = id3.value_table(weather, "Play?", ["Windy"]).to_pandas()
    assert table.rate.tolist() == [0.75, 0.5] and table.rows.tolist() == [8, 6]
    ranked = id3.rank_features(weather, "Play?", ["Windy"], by="information_value")
    assert ranked.first().information_value == pytest.approx(table.iv.sum())
    assert table.iv.sum() == pytest.approx((6 / 9 - 2 / 5) * math.log(3))


def test_nested_columns_are_ranked_and_scored(spark):
    frame = spark.range(400, numPartitions=2).selectExpr(
        "named_struct('a', id % 2) as s", "array(id % 3, id div 2 % 2) as v", "id % 4 = 3 as y"
    )
    assert [row.feature for row in id3.ranking(frame, "y").features] == ["s.a", "v[1]", "v[0]"]
    score = id3.score_subset(frame, ["s.a", "v[1]"], "y")
    assert score.features == ("s.a", "v[1]") and score.to_pandas().consistency[0] == 1
