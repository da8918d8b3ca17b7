"""The estimators beside Spark's own stages, pandas and pickle."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import IndexToString, StringIndexer

from sparkid3 import ID3Classifier, InfoGainSelector, InputError, ranking, read_table


@pytest.fixture(scope="module")
def weather(spark, weather_csv):
    return read_table(spark, weather_csv)


@pytest.mark.parametrize("estimator", [ID3Classifier, InfoGainSelector])
def test_the_given_frames_columns_still_resolve_after_transform(weather, estimator):
    result = estimator(labelCol="Play?").fit(weather).transform(weather)
    assert result.select(weather["Outlook"]).count() == 14
    sunny = weather.sparkSession.createDataFrame([("Sunny",)], ["sky"])
    assert result.join(sunny, weather["Outlook"] == sunny["sky"]).count() == 5


def test_index_to_string_names_our_predictions(weather, tmp_path):
    stages = [
        StringIndexer(inputCol="Play?", outputCol="label"),
        ID3Classifier(excludeCols=["Play?"]),
        IndexToString(inputCol="prediction", outputCol="answer"),
    ]
    fitted = Pipeline(stages=stages).fit(weather)
    fitted.save(str(tmp_path / "pipeline"))
    for model in (fitted, PipelineModel.load(str(tmp_path / "pipeline"))):
        rows = model.transform(weather).collect()
        assert [row.answer for row in rows] == [row["Play?"] for row in rows]


def test_estimators_and_models_pickle(weather):
    classifier = pickle.loads(pickle.dumps(ID3Classifier(labelCol="Play?", maxDepth=1)))
    model = classifier.fit(weather)
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.tree.to_json(), copy.getMaxDepth()) == (model.tree.to_json(), 1)
    assert copy.transform(weather).collect() == model.transform(weather).collect()
    chosen = InfoGainSelector(labelCol="Play?").fit(weather)
    assert pickle.loads(pickle.dumps(chosen)).selectedFeatures == ["Outlook", "Humidity"]


def test_control_characters_in_a_name_do_not_reach_the_terminal(weather):
    name = "Play\x1b[2J"
    frame = weather.withColumnRenamed("Play?", name)
    model = ID3Classifier(labelCol=name).fit(frame)
    for shown in (model, model.tree, model.summary, InfoGainSelector(labelCol=name).fit(frame)):
        assert "\x1b" not in repr(shown)
    assert "\\x1b" in repr(model)


def test_a_pandas_frame_is_taken_with_its_own_types(spark):
    n = np.arange(200)
    frame = pd.DataFrame(
        {
            "band": pd.cut(n % 10, 2),
            "count": pd.array([None, 1, 2, 3] * 50, "UInt8"),
            "when": pd.to_datetime(n // 50, unit="D").as_unit("ns"),
            7: pd.Categorical(["a", None] * 100),
            "label": n >= 100,
        }
    )
    tree = ID3Classifier().fit(frame).tree
    assert (tree.root.feature, str(tree.root.threshold)) == ("when", "1970-01-02 00:00:00")
    missing = {row.feature: row.missing for row in ranking(frame, "label").features}
    assert missing == {"when": 0, "band": 0, "count": 50, "7": 100}
    with pytest.raises(InputError, match="'mixed' does not hold values of one type"):
        ranking(frame.assign(mixed=[1, "a"] * 100), "label")
