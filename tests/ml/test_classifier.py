"""ID3Classifier and ID3Model as users meet them."""

import datetime as dt
import decimal
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F
from support.frames import frame_of
from support.trees import random_mixed, whole_form, words

from sparkid3 import ID3Classifier, ID3Model, InfoGainSelectorModel, InputError, read_table

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def weather(spark, weather_csv):
    return read_table(spark, weather_csv)


@pytest.fixture(scope="module")
def weather_model(weather):
    return ID3Classifier(labelCol="Play?").fit(weather)


def predictions(model, frame):
    return [row[0] for row in model.transform(frame).select("prediction").collect()]


def test_the_default_gives_the_weather_tree(weather, weather_model):
    assert weather_model.tree.to_text().splitlines()[1:] == [
        "Outlook = Overcast -> Yes (4 rows, 100%)",
        "Outlook = Rain",
        "|   Windy = False -> Yes (3 rows, 100%)",
        "|   Windy = True -> No (2 rows, 100%)",
        "Outlook = Sunny",
        "|   Humidity = High -> No (3 rows, 100%)",
        "|   Humidity = Normal -> Yes (2 rows, 100%)",
    ]
    gains = {"Outlook": 0.247, "Humidity": 0.152, "Windy": 0.048, "Temperature": 0.029}
    assert weather_model.summary.gains == pytest.approx(gains, abs=5e-4)
    importances = weather_model.featureImportances
    assert sum(importances.values()) == pytest.approx(1) and importances["Temperature"] == 0
    scored = weather_model.transform(weather)
    assert_df_equality(scored.select(*weather.columns), weather, ignore_nullable=True)
    assert scored.where(scored["prediction"] != scored["Play?"]).count() == 0


def test_transform_equals_tree_predict_on_every_kind_of_column(spark, tmp_path):
    model = ID3Classifier(labelCol="y", leafCol="leaf").fit(
        frame_of(spark, random_mixed(0, 2000), tmp_path / "a")
    )
    fresh = random_mixed(1, 500).append_column("row", [np.arange(500)])
    scored = model.transform(frame_of(spark, fresh, tmp_path / "b")).orderBy("row").collect()
    assert len(model.tree.flat.used) == 7
    for row, given in zip(scored, fresh.to_pylist(), strict=True):
        assert row.prediction == model.tree.predict(given) == model.tree.node(row.leaf).prediction
        assert list(row.probability) == list(model.tree.predict_proba(given).values())
        assert row.rawPrediction == row.probability


def test_an_unseen_value_takes_its_nodes_distribution(spark, weather_model):
    rows = spark.createDataFrame(
        [("Fog", None, None), ("Sunny", "Damp", True)],
        "Outlook string, Humidity string, Windy boolean",
    )
    scored = weather_model.transform(rows).collect()
    assert [row.prediction for row in scored] == ["Yes", "No"]
    # The five sunny days are shrunk by one row of the root's shares.
    assert [row.probability[0] for row in scored] == pytest.approx([5 / 14, (3 + 5 / 14) / 6])
    drift = {c.feature: (c.unseen, c.missing) for c in weather_model.drift(rows).columns}
    assert drift == {"Outlook": (0.5, 0), "Humidity": (0.5, 0.5), "Windy": (0, 0.5)}


def test_other_spellings_of_a_value_are_not_unseen(spark, weather_model):
    rows = spark.createDataFrame(
        [("RAIN", "high", "TRUE"), ("rain", "High", "false")], ["outlook", "Humidity", "Windy"]
    )
    assert predictions(weather_model, rows) == ["No", "Yes"]
    codes = spark.createDataFrame(
        [("1", "one"), ("2", "two"), ("5more", "many")] * 9, ["doors", "label"]
    )
    model = ID3Classifier().fit(codes)
    assert predictions(model, spark.createDataFrame([(1.0,), (2.0,)], ["doors"])) == ["one", "two"]


def test_a_missing_or_retyped_column_is_a_clear_error(weather, weather_model):
    with pytest.raises(InputError, match="no column 'Humidity'"):
        weather_model.transform(weather.drop("Humidity"))
    with pytest.raises(
        InputError, match="'Outlook' has the type int, but the model was trained on string"
    ):
        weather_model.transform(weather.withColumn("Outlook", F.lit(1)))


@pytest.mark.parametrize("engine", ["arrow", "sql"])
def test_awkward_column_names_all_work(spark, engine):
    names = ["a.b", "a`b", "a b", "A B", "${x}", "count", "prediction", "Play?"]
    rows = [(*(str(int(i == j)) for j in range(7)), i < 7) for i in range(8)]
    frame = spark.createDataFrame(
        rows, ", ".join(f"c{i} string" for i in range(7)) + ", y boolean"
    ).toDF(*names)
    model = ID3Classifier(labelCol="Play?", textbook=True, engine=engine).fit(frame)
    with pytest.raises(InputError, match="'prediction' already exists"):
        model.transform(frame)
    scored = model.setPredictionCol("guess").transform(frame)
    assert scored.columns[:8] == names and [r[-1] for r in scored.collect()] == [
        r[-1] for r in rows
    ]


@pytest.mark.parametrize("engine", ["arrow", "sql"])
def test_null_labels_are_left_out_and_empty_tables_refused(spark, engine):
    frame = spark.createDataFrame([("a", "yes"), ("b", "no"), ("c", None)], ["x", "label"])
    summary = ID3Classifier(engine=engine).fit(frame).summary
    assert (summary.rows_used, summary.rows_left_out) == (2, 1)
    with pytest.raises(InputError, match="label 'label' is null"):
        ID3Classifier(engine=engine).fit(frame.where("label is null"))
    with pytest.raises(InputError, match="no rows"):
        ID3Classifier(engine=engine).fit(frame.limit(0))


def test_mistakes_in_the_settings_name_their_remedy(weather):
    with pytest.raises(InputError, match=r"Did you mean 'Play\?'"):
        ID3Classifier(labelCol="Play").fit(weather)
    with pytest.raises(InputError, match="Did you mean maxDepth"):
        ID3Classifier(maxdepth=3)
    with pytest.raises(InputError, match="gain, gain_ratio"):
        ID3Classifier(labelCol="Play?", criterion="gini").fit(weather)
    with pytest.raises(InputError, match=r"'tags' cannot be used.*map<int,int>"):
        ID3Classifier(labelCol="Play?", featureCols=["tags"]).fit(
            weather.withColumn("tags", F.create_map(F.lit(1), F.lit(1)))
        )


def test_the_summary_reports_what_was_set_aside_and_what_leaks(spark):
    frame = spark.range(400).selectExpr(
        "id",
        "string(id) as key",
        "map(id, id) as tags",
        "id % 2 = 0 as label",
        "string(id % 2) as after",
    )
    summary = ID3Classifier().fit(frame).summary
    assert set(summary.set_aside) == {"id", "key", "tags"}
    assert [leak.feature for leak in summary.leaks] == ["after"]
    assert set(summary.seconds) == {"statistics", "grow", "prune"}


def test_numeric_labels_come_back_as_doubles_with_position_equal_to_label(spark):
    frame = spark.createDataFrame([(-1, 0), (1_000_000, 2)] * 9, "x int, label int")
    model = ID3Classifier(categoricalCols=["x"]).fit(frame)
    row = model.transform(frame).where("label = 2").first()
    assert model.classes == [0, 1, 2] and model.tree.root.children[1].values == [1_000_000]
    assert (type(row.prediction), row.prediction, list(row.probability)) == (
        float,
        2,
        pytest.approx([0.05, 0, 0.95]),
    )


def test_a_threshold_moves_the_prediction_and_the_tree_with_it(spark):
    frame = spark.createDataFrame([("a", "churn")] * 3 + [("a", "stay")] * 7, ["x", "label"])
    model = ID3Classifier(positiveLabel="churn").fit(frame)
    assert set(predictions(model, frame)) == {"stay"}
    model.setThreshold(0.25)
    assert set(predictions(model, frame)) == {"churn"} == {model.tree.predict({})}


def test_thresholds_print_in_the_columns_own_terms(spark):
    rows = [
        (
            decimal.Decimal("9.95") + i % 2,
            dt.date(2026, 3, 1 + i // 2 % 2),
            dt.datetime(2026, 1, 1, i // 4 % 2),
            str(i % 8),
        )
        for i in range(80)
    ]
    frame = spark.createDataFrame(
        rows, "price decimal(6,2), signup date, seen timestamp_ntz, label string"
    )
    model = ID3Classifier().fit(frame)
    for test in ("price <= 9.95", "signup <= 2026-03-01", "seen <= 2026-01-01 00:00:00"):
        assert test in model.tree.to_text()
    assert predictions(model, frame) == [row[-1] for row in rows]


def test_a_very_wide_table_works(spark, tmp_path):
    x = np.random.default_rng(0).integers(0, 3, (2500, 100))
    frame = frame_of(
        spark,
        pa.table({**{f"c{i}": words(c) for i, c in enumerate(x)}, "label": x[1234]}),
        tmp_path,
    )
    model = ID3Classifier().fit(frame.where("true"))
    assert model.tree.root.feature == "c1234"
    assert model.transform(frame).where("prediction = label").count() == 100


def test_fifty_thousand_leaves_predict(spark, tmp_path):
    x = np.arange(400_000) % 50_000
    frame = frame_of(spark, pa.table({"x": words(x), "label": x % 3}), tmp_path)
    model = ID3Classifier(textbook=True).fit(frame)
    assert model.tree.n_leaves == 50_000
    assert model.transform(frame).where("prediction != label").count() == 0


def test_a_saved_model_is_whole_in_a_new_process(spark, tmp_path):
    table = random_mixed(0, 800)
    params = {
        "categoricalCols": ["big"],
        "classWeight": {"k0": 2.0},
        "positiveLabel": "k1",
        "threshold": 0.4,
    }
    model = ID3Classifier(labelCol="y", **params).fit(frame_of(spark, table, tmp_path / "data"))
    path = str(tmp_path / "model")
    model.save(path)
    with pytest.raises(InputError, match="already exists"):
        model.save(path)
    model.write().overwrite().save(path)
    script = (
        "import json, sys, dataclasses, sparkid3; m = sparkid3.ID3Model.load(sys.argv[1]); "
        "print(json.dumps([m.tree.to_json(), repr(m.summary), m.uid, m.explainParams()]))"
    )
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
    assert json.loads(done.stdout) == [
        whole_form(model.tree),
        repr(model.summary),
        model.uid,
        model.explainParams(),
    ]
    with pytest.raises(InputError, match="holds an ID3Model"):
        InfoGainSelectorModel.load(path)


def test_models_of_format_1_still_load(spark, weather):
    model = ID3Model.load(str(FIXTURES / "tree-model-1"))
    assert predictions(model, weather) == [row["Play?"] for row in weather.collect()]
    assert model.summary.rows_used == 14
    assert InfoGainSelectorModel.load(str(FIXTURES / "selector-model-1")).selectedFeatures == [
        "Outlook",
        "Humidity",
    ]


def test_a_first_release_model_keeps_its_own_probabilities_and_positive_class(spark):
    recorded = json.loads((FIXTURES / "customers-model-1.json").read_text())
    model = ID3Model.load(str(FIXTURES / "customers-model-1"))
    customers = read_table(spark, FIXTURES.parents[2] / "examples" / "customers.csv")
    rows = model.transform(customers).orderBy("customer_id").take(len(recorded))
    assert [[row.prediction, *row.probability] for row in rows] == recorded


def test_labels_that_a_double_cannot_tell_apart_stay_apart(spark):
    frame = spark.createDataFrame([("a", 2**60), ("b", 2**60 + 1)] * 9, "x string, label long")
    assert predictions(ID3Classifier().fit(frame), frame) == [2**60, 2**60 + 1] * 9


def test_a_label_of_many_numbers_is_refused_unless_it_is_named_as_categorical(spark):
    frame = spark.range(3000).selectExpr("id % 150 as x", "id % 150 as label")
    with pytest.raises(InputError, match=r"looks continuous.*ID3Regressor"):
        ID3Classifier().fit(frame)
    assert len(ID3Classifier(categoricalCols=["label"]).fit(frame).classes) == 150
