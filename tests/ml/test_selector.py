"""InfoGainSelector on Spark."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from chispa import assert_df_equality
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.linalg import Vectors
from support.frames import frame_of
from support.trees import random_mixed, words

from sparkid3 import InfoGainSelector, InfoGainSelectorModel, InputError, SubsetEvaluator
from sparkid3.formats.selection import selection_from_json, selection_to_json
from sparkid3.spark.arrow import counter as arrow_counter


@pytest.fixture(scope="module")
def frame(spark, tmp_path_factory):
    rng = np.random.default_rng(0)
    noise, weak, strong = rng.integers(0, 3, (3, 900))
    label = 2 * strong + weak + rng.integers(0, 2, 900) > 3
    columns = {"id": np.arange(900), "noise": noise, "weak": weak, "strong": strong}
    table = pa.table({**{name: words(codes) for name, codes in columns.items()}, "label": label})
    return frame_of(spark, table, tmp_path_factory.mktemp("table"))


def test_names_scores_and_order_come_back_as_data(frame, tmp_path):
    model = InfoGainSelector(numFeatures=2, excludeCols=["id"]).fit(frame)
    assert model.selectedFeatures == ["strong", "weak"]
    assert [step.action for step in model.steps] == ["add", "add", "stop"]
    assert model.steps[0].score < model.steps[1].score
    assert_df_equality(model.transform(frame), frame.drop("noise"))
    model.save(str(tmp_path / "model"))
    assert InfoGainSelectorModel.load(str(tmp_path / "model")).selection == model.selection
    assert selection_from_json(selection_to_json(model.selection), "") == model.selection


@pytest.mark.parametrize(("search", "textbook"), [("forward", False), ("backward", True)])
def test_both_engines_and_any_budget_give_the_same_selection(spark, tmp_path, search, textbook):
    table = random_mixed(5, 1500)
    wide = table.append_column("wide", words(np.random.default_rng(0).integers(0, 30, 1500)))
    frame = frame_of(spark, wide, tmp_path)
    first, *others = (
        InfoGainSelector(
            labelCol="y", search=search, textbook=textbook, numFeatures=3 + textbook, **params
        )
        .fit(frame)
        .selection
        for params in ({}, {"driverBudgetMB": 0}, {"engine": "sql"})
    )
    assert others == [first, first] and first.cuts["amount"]


def test_a_step_is_one_pass_and_pairs_are_counted_once(frame, monkeypatch):
    asked, summarise = [], arrow_counter.ArrowCounter.summarise

    def watched(counter, subsets):
        asked.append(subsets)
        return summarise(counter, subsets)

    monkeypatch.setattr(arrow_counter.ArrowCounter, "summarise", watched)
    InfoGainSelector(evaluator="mrmr", numFeatures=3, driverBudgetMB=0).fit(frame)
    assert asked == [[(0, 2), (1, 2)], [(0, 1)]]


@pytest.mark.parametrize("params", [{}, {"driverBudgetMB": 0, "numFeatures": 1}], ids=str)
def test_the_tree_evaluator_keeps_what_helps_a_holdout(frame, params):
    chosen = InfoGainSelector(evaluator="tree", **params).fit(frame)
    assert chosen.selectedFeatures == ["strong", "weak"][: params.get("numFeatures", 2)]
    assert set(chosen.selection.left_out) | set(chosen.selectedFeatures) == set(frame.columns[:-1])


def test_a_custom_evaluator_steers_the_search_and_its_model_saves(frame, tmp_path):
    class FewestGroups(SubsetEvaluator):
        def scores(self, table, subsets):
            return [s.gain - 0.01 * s.groups - ("strong" in s.features) for s in table.of(subsets)]

    selector = InfoGainSelector(evaluator=FewestGroups(), includeCols=["noise"], numFeatures=2)
    model = selector.fit(frame)
    assert model.selectedFeatures == ["noise", "weak"]
    model.save(str(tmp_path / "model"))
    with pytest.raises(InputError, match="is code"):
        selector.save(str(tmp_path / "selector"))


def test_a_selection_of_format_1_still_loads_and_a_newer_one_is_refused():
    text = (Path(__file__).parent / "fixtures" / "selection-1.json").read_text()
    assert selection_from_json(text, "s.json").features == ["Outlook", "Humidity"]
    with pytest.raises(InputError, match="newer version"):
        selection_from_json(text.replace('"version": 1', '"version": 99'), "s.json")
    with pytest.raises(InputError, match="damaged: it is cut short"):
        selection_from_json(text[:100], "s.json")


def test_a_selection_of_format_2_still_loads():
    text = (Path(__file__).parent / "fixtures" / "selection-2.json").read_text()
    selection = selection_from_json(text, "s.json")
    assert selection.nested == {"profile": ["profile.score"], "unused": []}
    assert selection.entry_gains.keys() == {"profile.score", "amount"}


@pytest.fixture(scope="module")
def nested(spark):
    return spark.range(1200, numPartitions=2).selectExpr(
        "id as key",
        "named_struct('score', id % 7, 'colour', string(id % 3)) as profile",
        "array(id % 2, id % 11) as unused",
        "if(id % 13 = 0, null, double(id % 5)) as amount",
        "map('a', 1) as tags",
        "id % 7 + id % 5 > 5 as label",
    )


def test_nested_columns_are_chosen_and_handed_on_as_a_named_vector(nested, tmp_path):
    model = InfoGainSelector(excludeCols=["key"], outputCol="chosen").fit(nested)
    assert model.selectedFeatures == ["profile.score", "amount"]
    assert "cannot be split on" in model.selection.left_out["tags"]
    model.save(str(tmp_path / "model"))
    result = InfoGainSelectorModel.load(str(tmp_path / "model")).transform(nested)
    assert result.columns == ["key", "profile", "amount", "label", "chosen"]
    assert result.schema["chosen"].metadata["ml_attr"] == {
        "attrs": {"numeric": [{"idx": 0, "name": "profile.score"}, {"idx": 1, "name": "amount"}]},
        "num_attrs": 2,
    }
    vectors = dict(result.select(nested["key"], "chosen").where("key in (9, 13)").collect())
    np.testing.assert_array_equal([vectors[9], vectors[13]], [[2, 4], [6, np.nan]])
    with pytest.raises(InputError, match="already a column 'chosen'"):
        model.transform(result)


def test_naming_an_array_forces_all_its_elements_in(nested):
    model = InfoGainSelector(includeCols=["unused"], search="rank", numFeatures=3).fit(nested)
    assert model.selectedFeatures == ["unused[0]", "unused[1]", "profile.score"]
    assert model.transform(nested).columns == ["profile", "unused", "label"]


@pytest.mark.slow
def test_a_sparse_vector_is_searched_and_feeds_mllib(spark):
    rng = np.random.default_rng(1)
    rows = []
    for a, b in rng.integers(0, 2, (400, 2)).tolist():
        stored = {int(rng.integers(100, 1200)): 1.0, 3: float(a), 70: float(b)}
        rows.append((Vectors.sparse(1200, stored), float(a and b)))
    frame = spark.createDataFrame(rows, ["features", "label"])
    model = InfoGainSelector(outputCol="chosen").fit(frame)
    assert sorted(model.selectedFeatures) == ["features[3]", "features[70]"]
    assert len(model.selection.left_out) == 1198 and len(repr(model).splitlines()) < 200
    peer = DecisionTreeClassifier(featuresCol="chosen").fit(model.transform(frame))
    assert (peer.numFeatures, peer.numNodes) == (2, 5)


def test_a_selector_model_of_format_2_still_loads(nested):
    model = InfoGainSelectorModel.load(str(Path(__file__).parent / "fixtures" / "selector-model-2"))
    assert model.transform(nested).columns == [
        "key",
        "profile",
        "amount",
        "tags",
        "label",
        "chosen",
    ]
