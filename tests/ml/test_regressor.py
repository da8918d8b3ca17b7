import json
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import RegressionEvaluator
from support.fitting import fit_arrays
from support.frames import frame_of
from support.trees import whole_form, words

from sparkid3 import (
    ID3Evaluator,
    ID3RegressionModel,
    ID3Regressor,
    InputError,
    cross_validate,
    ranking,
)
from sparkid3.spark.arrow import block_counter


def prices(seed, rows):
    """The best possible R² is about 0.9."""
    rng = np.random.default_rng(seed)
    area, zone = rng.uniform(30, 200, rows), rng.integers(0, 6, rows)
    price = 1e6 + np.rint(2 * area + 80 * (zone % 2) + rng.normal(0, 35, rows))
    return pa.table({"area": area, "zone": words(zone), "noise": rng.random(rows), "label": price})


@pytest.fixture(scope="module")
def train(spark, tmp_path_factory):
    return frame_of(spark, prices(0, 3000), tmp_path_factory.mktemp("prices"))


def test_predictions_quantiles_and_figures_on_new_rows(spark, train, tmp_path):
    regressor = ID3Regressor(quantileCols={"low": 0.1, "high": 0.9})
    Pipeline(stages=[regressor]).fit(train).save(str(tmp_path / "pipeline"))
    model = PipelineModel.load(str(tmp_path / "pipeline"))
    scored = model.transform(frame_of(spark, prices(1, 2000), tmp_path / "new"))
    report = ID3Evaluator().report(scored)
    assert report.r2 > 0.87 and report.to_pandas().rmse[0] == report.rmse
    for name in ("rmse", "mae", "r2"):
        theirs = RegressionEvaluator(metricName=name).evaluate(scored)
        assert getattr(report, name) == pytest.approx(theirs, rel=1e-6)
    assert 0.75 < scored.where("label between low and high").count() / 2000 < 0.85
    assert pickle.loads(pickle.dumps(model.stages[0])).featureImportances["area"] > 0.7


@pytest.mark.parametrize("params", [{"driverBudgetMB": 0}, {"engine": "sql"}], ids=str)
def test_every_engine_gives_the_same_tree(train, params):
    expected = fit_arrays(prices(0, 3000), "label", regression=True, max_depth=2)
    assert whole_form(ID3Regressor(maxDepth=2, **params).fit(train).tree) == whole_form(expected)


@pytest.mark.parametrize("room", [block_counter.STATS_BYTES, 4000], ids=["one pass", "several"])
def test_labels_that_were_cached_as_bins_give_the_same_tree(spark, tmp_path, monkeypatch, room):
    table = prices(2, 3000)
    # The first rows have no label, which leaves one task with an empty block.
    table = table.set_column(3, "label", pa.array(table[3].to_numpy(), mask=np.arange(3000) < 2000))
    frame = frame_of(spark, table, tmp_path, parts=2).where("true")
    expected = fit_arrays(table, "label", regression=True, max_depth=2)
    monkeypatch.setattr(block_counter, "STATS_BYTES", room)
    assert whole_form(ID3Regressor(maxDepth=2).fit(frame).tree) == whole_form(expected)


def test_cross_validation_and_a_small_tree(train):
    assert 0.87 < cross_validate(ID3Regressor(), train, 3).r2 < 0.91
    model = ID3Regressor(maxLeaves=2).fit(train)
    leaves = model.transform(train).groupBy("prediction").avg("label").collect()
    assert [row[0] for row in leaves] == pytest.approx([row[1] for row in leaves], abs=1)
    assert len(leaves) == 2


def test_ranking_bins_a_numeric_label_and_says_so(train):
    result = ranking(train, "label")
    assert result.features[0].feature == "area" and "binned into 8" in repr(result)
    halves = train.selectExpr("area", "label > 1000270 as label")
    expected = ranking(halves, "label").features[0].gain
    assert ranking(train, "label", ["area"], label_bins=[1000270]).features[0].gain == expected


def test_labels_and_settings_that_cannot_be_used_are_refused(train):
    for label, message in (("string(label)", "holds no numbers"), ("double('inf')", "infinite")):
        with pytest.raises(InputError, match=message):
            ID3Regressor().fit(train.selectExpr("area", f"{label} as label"))
    with pytest.raises(InputError, match="level from 0 to 1"):
        ID3Regressor(quantileCols={"high": 90}).fit(train)
    with pytest.raises(InputError, match="ascending order"):
        ranking(train, "label", label_bins=[3, 1])


def test_a_stored_model_of_format_2_still_loads():
    fixtures = Path(__file__).parent / "fixtures"
    tree = ID3RegressionModel.load(str(fixtures / "regression-model-2")).tree
    for row, expected in json.loads((fixtures / "regression-model-2.json").read_text()):
        assert tree.predict(row) == expected
