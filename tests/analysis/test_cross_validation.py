import numpy as np
import pyarrow as pa
import pytest
from support.frames import cached_count, frame_of
from support.trees import random_mixed, words

import sparkid3 as id3
from sparkid3.analysis import cross_validation
from sparkid3.spark.arrow import engine


def test_cross_validation_encodes_once_and_agrees_across_engines(spark, tmp_path, monkeypatch):
    frame, passes, count = frame_of(spark, random_mixed(7, 600), tmp_path), [], engine.count_blocks
    monkeypatch.setattr(engine, "count_blocks", lambda *a: passes.append(1) or count(*a))
    first, *others = (
        id3.cross_validate(id3.ID3Classifier(labelCol="y", maxDepth=2, **params), rows, folds=2)
        for rows, params in [
            (frame, {}),
            (frame.repartition(3), {"driverBudgetMB": 0}),
            (frame, {"engine": "sql"}),
        ]
    )
    assert others == [first, first] and len(passes) == 2
    assert first.rows == 600 and first.log_loss < first.base_log_loss


def test_each_folds_caches_are_released_as_its_tree_ends(spark, tmp_path, monkeypatch):
    cached_count(spark)
    held, tally = [], cross_validation.holdout_tally
    watched = lambda *a: (tally(*a), held.append(cached_count(spark)))[0]  # noqa: E731
    monkeypatch.setattr(cross_validation, "holdout_tally", watched)
    x = np.arange(2000)
    table = pa.table({"a": words(x % 10), "b": x / 7, "label": (x % 10 == 0) & (x > 900)})
    before = cached_count(spark)
    id3.cross_validate(id3.ID3Classifier(driverBudgetMB=0), frame_of(spark, table, tmp_path), 2)
    assert held == [before + 2] * 2  # the rows as they were read, and their codes


def test_grouped_folds_expose_a_model_that_only_knows_its_customers(spark, tmp_path):
    rng, customer = np.random.default_rng(0), np.arange(3000) % 100
    habit = rng.integers(0, 2, 100)[customer]
    table = {"customer": customer, "street": words(customer), "x": rng.random(3000), "label": habit}
    frame = frame_of(spark, pa.table(table), tmp_path)
    assert id3.cross_validate(id3.ID3Classifier(), frame, 4).accuracy > 0.95
    assert id3.cross_validate(id3.ID3Classifier(), frame, 4, group_col="customer").accuracy < 0.7


def test_copies_stay_in_one_fold_even_for_a_tree_that_learns_by_heart(spark, tmp_path):
    rng = np.random.default_rng(0)
    table = pa.table(
        {"x": rng.random(1000), "z": rng.random(1000), "label": rng.random(1000) < 0.1}
    )
    copied = table.take(np.repeat(np.arange(1000), 1 + 8 * table["label"].to_numpy()))
    frame = frame_of(spark, copied, tmp_path)
    assert id3.cross_validate(id3.ID3Classifier(textbook=True), frame, 5).roc_auc < 0.58


def test_an_aggregated_table_is_shared_out_among_the_folds(spark):
    rows = [("a", True, 900), ("a", False, 100), ("b", True, 200), ("b", False, 800)]
    frame = spark.createDataFrame(rows, ["x", "label", "n"])
    report = id3.cross_validate(id3.ID3Classifier(countCol="n"), frame, 5)
    assert (report.rows, report.fold_accuracies) == (2000, pytest.approx([0.85] * 5))


def test_folds_in_time_test_on_later_rows_only(spark):
    frame = spark.range(900).selectExpr(
        "id div 10 as day", "string(id % 2) as x", "(id % 2 = 0) = (id < 600) as label"
    )
    report = id3.cross_validate(id3.ID3Classifier(), frame, 2, time_col="day")
    assert report.fold_accuracies == [1, 0] and report.rows == 600
