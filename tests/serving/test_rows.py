"""What single rows and pandas frames may hold, and how their scores are explained."""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from render import trees

from sparkid3.core.errors import InputError
from sparkid3.tree import Tree

TREE = trees.banded_tree()


def leaves(tree, name, values):
    """Where these values stop, which must be the same one by one and as a frame."""
    frame = pd.DataFrame({name: values})
    found = [tree.predict({name: value}) for value in values]
    assert tree.predict(frame).tolist() == found
    return found


def hourly(kind):
    """Predicts the hour of 8 March 2026, when clocks in New York skip one."""
    start = datetime(2026, 3, 8, tzinfo=UTC if kind == "timestamp" else None)
    at = trees.column("at", kind, [start + timedelta(hours=h) for h in range(24)], ordered=True)
    bands = trees.Split(at, [([], trees.only(h, 24)) for h in range(24)], tuple(range(1, 25)))
    return trees.build(trees.column("hour", "integer", range(24)), bands)


def test_an_absent_key_is_an_error_only_if_the_path_needs_it():
    assert TREE.predict({"age": 20}) == "no"
    with pytest.raises(InputError, match=r"no key 'city'. Did you mean 'citty'"):
        TREE.predict({"age": 30, "citty": "Oslo"})
    with pytest.raises(InputError, match=r"no key 'age'.* a missing value is None"):
        TREE.predict({})
    with pytest.raises(InputError, match="no column 'city'"):
        TREE.predict(pd.DataFrame({"age": [20]}))


@pytest.mark.parametrize("missing", [None, pd.NA, pd.NaT, np.nan, np.datetime64("NaT", "s")])
def test_every_kind_of_missing_value_is_missing(missing):
    assert TREE.explain({"age": missing, "city": missing}).leaf == 7
    assert TREE.predict(pd.DataFrame({"age": [missing], "city": [missing]})).tolist() == ["no"]


def test_a_column_of_the_wrong_type_is_refused():
    with pytest.raises(InputError, match="'age' has the type str"):
        TREE.predict(pd.DataFrame({"age": ["old"], "city": ["Oslo"]}))
    with pytest.raises(InputError, match="'city' has the type int64"):
        TREE.predict(pd.DataFrame({"age": [30], "city": [3]}))
    with pytest.raises(InputError, match="holds lists or dicts"):
        TREE.predict(pd.DataFrame({"age": [30], "city": [["Oslo"]]}))
    with pytest.raises(InputError, match="A row is a dict"):
        TREE.predict([30, "Oslo"])


def test_numbers_of_other_types_fall_in_the_same_bands():
    tree = trees.staircase("double", missing=False)
    assert leaves(tree, "x", [np.float32(0.1)]) == leaves(tree, "x", [Decimal("0.1")]) == [4]
    assert leaves(tree, "x", pd.array([0, 1], "Int8")) == [2, 7]


def test_an_empty_frame_and_a_single_leaf_still_give_results():
    assert TREE.predict_proba(pd.DataFrame({"age": [], "city": []})).shape == (0, 2)
    leaf = trees.build(trees.YES_NO, [1, 3])
    assert leaf.predict_proba(pd.DataFrame(index=[4, 5])).yes.to_dict() == {4: 0.75, 5: 0.75}


@pytest.mark.parametrize("spell", [datetime.fromisoformat, pd.Timestamp, np.datetime64, str])
def test_a_time_without_a_zone_is_read_in_the_trees_zone(spell):
    tree = Tree(hourly("timestamp").flat, "America/New_York")
    clocks = [f"2026-03-08T{clock}" for clock in ("01:00:00", "02:30:00", "04:00:00")]
    assert leaves(tree, "at", [spell(clock) for clock in clocks]) == [6, 8, 8]


@pytest.mark.parametrize("kind", ["timestamp", "timestamp_ntz"])
def test_times_agree_with_transform_under_another_session_zone(spark, kind):
    from sparkid3.spark.frames import spark_frame
    from sparkid3.spark.predict import Predictions

    tree, times = hourly(kind), pd.date_range("2026-03-08 05:10", periods=9, freq="h")
    texts = [*times.strftime("%Y-%m-%dT%H:%M:%S"), "2026-03-08T10:00:00+02:00", "2026-03-08", ""]
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kathmandu")
    try:
        for values in (times, times.tz_localize("Europe/Rome"), texts[:9], texts):
            scored = Predictions(spark_frame(pd.DataFrame({"at": values})), tree.flat)
            rows = scored.appended([("hour", scored["label"])]).collect()
            assert leaves(tree, "at", values) == [row.hour for row in rows]
            assert len({row.hour for row in rows}) > 5
            if values is not times:  # a collected instant has lost its zone, and is still right
                assert kind != "timestamp" or all(tree.predict(row) == row.hour for row in rows)
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)


def test_dates_come_as_dates_times_or_text():
    tree, days = trees.staircase("date", missing=True), [date(2026, 3, 1), date(2026, 3, 2), None]
    texts = [day and day.isoformat() for day in days]
    for values in (days, pd.to_datetime(texts), texts):
        assert leaves(tree, "x", values) == [2, 3, 4]
    with pytest.raises(InputError, match=r"got '03/01/2026'. Give a time, or ISO text"):
        tree.predict({"x": "03/01/2026"})


def test_contributions_credit_each_split_to_its_column():
    why, shares = TREE.explain({"age": 30, "city": "Turin"}), TREE.flat.probabilities[:, 1]
    assert (why.leaf, why.label, why.base, why.value) == (6, "yes", shares[0], shares[6])
    assert why.rule == "(25 < age <= 40 or missing) and city = Turin"
    assert list(why.contributions) == ["age", "city"]
    assert why.contributions == pytest.approx(
        {"age": shares[2] - shares[0], "city": shares[6] - shares[2]}
    )
    assert "P(y = yes)" in str(why)


def test_without_a_positive_class_the_predicted_one_is_explained():
    tree = Tree(replace(TREE.flat, positive=None))
    assert tree.explain({"age": 20}).label == "no"
    assert tree.explain({"age": 20}, label="yes").value == tree.predict_proba({"age": 20})["yes"]
    with pytest.raises(InputError, match="no positive class"):
        tree.to_sql(output="probability")


def test_a_saved_model_scores_with_only_numpy_and_pandas():
    folder = Path(__file__).parents[1] / "ml" / "fixtures" / "tree-model-1"
    program = (
        "import sys; sys.modules.update(dict.fromkeys(sys.argv[2:]));"
        "import pandas, sparkid3; tree = sparkid3.Tree.load(sys.argv[1]);"
        "frame = pandas.DataFrame({each.name: [None] for each in tree.flat.features});"
        "print(tree.predict_proba(frame).to_numpy().sum().round(9), len(tree.segments(1)))"
    )
    absent = ["pyspark", "py4j", "pyarrow", "scipy", "jinja2", "tqdm"]
    printed = subprocess.check_output([sys.executable, "-c", program, folder, *absent], text=True)
    assert printed == "1.0 1\n"
