"""What columns are taken for: counts, weights, times, indexes, and what is nested in them."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F
from support.frames import frame_of
from support.trees import random_mixed, whole_form

from sparkid3 import ID3Classifier, ID3Evaluator, InputError, ranking, read_table


def accuracy(model, frame):
    return ID3Evaluator(labelCol=model.getLabelCol()).evaluate(model.transform(frame))


@pytest.mark.parametrize("params", [{}, {"engine": "sql"}], ids=str)
def test_a_count_equals_repeating_the_row(spark, tmp_path, params):
    table, counts = random_mixed(3, 900), np.random.default_rng(0).integers(0, 5, 900)
    repeated = frame_of(spark, table.take(np.repeat(np.arange(900), counts)), tmp_path / "a")
    counted = frame_of(spark, table.append_column("n", [counts]), tmp_path / "b")
    expected = ID3Classifier(labelCol="y", maxDepth=3).fit(repeated)
    model = ID3Classifier(labelCol="y", maxDepth=3, countCol="n", **params).fit(counted)
    assert whole_form(model.tree) == whole_form(expected.tree)
    with pytest.raises(InputError, match="not a whole number"):
        ID3Classifier(labelCol="y", countCol="n").fit(counted.withColumn("n", F.lit(0.5)))


def test_large_whole_weights_add_no_evidence(spark):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((4000, 3)), columns=list("abc"))
    frame["label"] = (frame.a > 0.5) ^ (rng.random(4000) < 0.2)
    weights = rng.integers(500, 3000, 4000)
    trees = [ID3Classifier(weightCol="w").fit(frame.assign(w=weights + x)).tree for x in (0, 0.5)]
    assert trees[0].n_leaves == trees[1].n_leaves <= 5


@pytest.mark.parametrize(
    ("form", "engine"),
    [("%Y-%m-%d", "arrow"), ("%Y-%m-%d %H:%M:%S", "sql"), ("%Y-%m-%dT%H:%M:%S.%fZ", "arrow")],
)
def test_iso_strings_are_ordered_as_times(spark, form, engine):
    times = pd.date_range("2026-01-01", periods=3000, freq="h")
    frame = pd.DataFrame({"seen": times.strftime(form), "label": times >= "2026-02-01"})
    frame.loc[5, "seen"] = ""
    model = ID3Classifier(engine=engine).fit(frame[:2000])
    assert model.tree.n_leaves <= 3 and "leans on the time seen" in repr(model.summary)
    assert accuracy(model, frame) > 0.995
    assert model.tree.predict({"seen": frame.seen[2999]}) is True


def test_a_time_without_a_zone_is_unmoved_by_the_sessions_skipped_hour(spark):
    frame = spark.range(120).selectExpr(
        "make_timestamp_ntz(2026, 3, 8, 2, int(id % 60), 1.5) as at", "id % 60 > 30 as label"
    )
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        threshold = ID3Classifier().fit(frame).tree.root.threshold
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    assert threshold == dt.datetime(2026, 3, 8, 2, 30, 1, 500_000)


@pytest.mark.parametrize("name", ["saved.csv", "saved.parquet"])
def test_the_index_of_a_sampled_pandas_frame_is_set_aside(spark, tmp_path, name):
    whole = pd.DataFrame({"x": np.arange(9000) % 3, "label": np.arange(9000) > 4000})
    getattr(whole.sample(500, random_state=0), f"to_{name[6:]}")(tmp_path / name)
    result = ranking(read_table(spark, tmp_path / name), "label")
    assert list(result.set_aside.values()) == ["id-like: a saved index"]


@pytest.mark.parametrize("engine", ["arrow", "sql"])
def test_signal_inside_structs_arrays_and_vectors_is_used(spark, engine):
    plain = spark.range(1600).selectExpr(
        *(f"id div {2**i} % 2 + rand({i}) / 2 as {name}" for i, name in enumerate("abcd"))
    )
    assembled = VectorAssembler(inputCols=["c", "d"], outputCol="features").transform(plain)
    frame = assembled.selectExpr(
        "named_struct('inner', named_struct('score', a), 'tags', map(1, 2)) as profile",
        "array(d, b) as emb",
        "array_repeat(1, int(a * 2)) as ragged",
        "features",
        "int(a) + int(b) + int(c) > 1 as label",
    )
    model = ID3Classifier(engine=engine).fit(frame)
    used = {name for name, share in model.featureImportances.items() if share}
    assert used == {"profile.inner.score", "emb[1]", "c"}
    assert set(model.summary.set_aside) == {"profile.tags", "ragged"}
    assert accuracy(model, frame) > 0.98 and model.drift(frame).rows == 1600
    named = ranking(frame, "label", ["profile", "emb[1]"], exclude_cols=["profile.tags"])
    assert {row.feature for row in named.features} == {"profile.inner.score", "emb[1]"}


@pytest.mark.slow
def test_a_wide_sparse_vector_is_screened_before_it_is_unpacked(spark):
    rng, rows = np.random.default_rng(0), []
    for _ in range(1500):
        positions = {*rng.integers(0, 10_000, 20).tolist(), *[7777] * (rng.random() < 0.3)}
        rows.append((Vectors.sparse(10_000, dict.fromkeys(positions, 1.0)), 7777 in positions))
    frame = spark.createDataFrame(rows, ["words", "label"])
    model = ID3Classifier().fit(frame)
    assert model.tree.root.feature == "words[7777]" and accuracy(model, frame) == 1
    assert len(model.summary.set_aside) == 9_600


def test_test_labels_that_the_model_never_saw_are_pointed_out(spark, tmp_path):
    frame = frame_of(
        spark, pa.table({"x": list("ab") * 10, "label": [">50K", "<=50K"] * 10}), tmp_path
    )
    scored = ID3Classifier().fit(frame).transform(frame)
    with pytest.raises(InputError, match=r"All rows have labels.*>50K\."):
        ID3Evaluator().evaluate(scored.withColumn("label", F.concat("label", F.lit("."))))
    partly = scored.withColumn("label", F.expr("if(x = 'a', '>50K.', label)"))
    assert "50.0% of the rows have labels" in repr(ID3Evaluator().report(partly))
