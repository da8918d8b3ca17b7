"""Trees fitted on nested columns and on times held as text score alike everywhere."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from render import trees
from render.engines import in_duckdb, in_sqlite
from render.tables import spark_frame

from sparkid3 import ID3Classifier
from sparkid3.tree import Tree

SPELLINGS = {
    "date": ["1900-01-01", "1969-12-31", "1970-01-01", "2026-02-28", "2026-03-01", "2026-03-02"],
    "timestamp_ntz": [
        *("1969-03-01", "1969-03-01 00:01", "2026-03-08T02:30:00"),
        *("2026-03-08 02:30:00.5", "2028-02-29T00:00:00"),
    ],
    "timestamp": [
        *("2026-03-01T12:00:00Z", "2026-03-01T17:45:00+05:45", "2026-03-01T12:00:00.5Z"),
        *("2026-03-01T08:30:00-03:30", "2026-03-01T08:30:01-03:30", "2026-03-02T01:00:00+14:00"),
    ],
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_times_held_as_text(kind, pmml_scores):
    flat = trees.staircase(kind, missing=True).flat
    tree = Tree(replace(flat, features=(replace(flat.features[0], from_string=True),)))
    times = [pd.Timestamp(text) for text in SPELLINGS[kind]]
    expected = [tree.predict({"x": value}) for value in [*times, None, None, None]]
    table = pa.table({"x": [*SPELLINGS[kind], None, "", "NA"]})
    assert len(set(expected)) > 2
    assert tree.predict(table.to_pandas()).tolist() == expected
    assert in_duckdb(tree.to_sql("duckdb"), table) == expected
    assert in_sqlite(tree.to_sql("sqlite"), table) == expected
    assert [each["prediction"] for each in pmml_scores(tree, table.to_pylist())] == expected


@pytest.fixture(scope="module")
def fitted(spark):
    random = np.random.default_rng(0)
    score, emb, hours = (
        random.random(3000),
        random.random((3000, 3)),
        random.integers(900, size=3000),
    )
    chance = 0.05 + 0.3 * (score > 0.5) + 0.3 * (emb[:, 2] > 0.5) + 0.3 * (hours > 400)
    seen = pd.Timestamp("2026-01-01") + pd.to_timedelta(hours, "h")
    table = pa.table(
        {
            "profile": [{"score": x} if i % 50 else None for i, x in enumerate(score)],
            "emb": emb.tolist(),
            "seen": seen.strftime("%Y-%m-%dT%H:%M:%S").tolist(),
            "late": random.random(3000) < chance,
        }
    )
    frame = spark_frame(spark, table)
    return ID3Classifier(labelCol="late", leafCol="leaf").fit(frame), frame, table


def test_nested_columns_by_path_or_by_flat_name(fitted):
    from pyspark.sql import functions as F

    model, frame, table = fitted
    tree = model.tree
    assert {"profile.score", "emb[2]", "seen"} <= {
        tree.flat.features[i].name for i in tree.flat.used
    }
    scored = model.transform(frame)
    rows = scored.select(frame["seen"], "leaf", "probability", F.expr(tree.to_sql(output="leaf")))
    _, leaves, shares, by_sql = map(list, zip(*rows.collect(), strict=True))
    assert by_sql == leaves == in_duckdb(tree.to_sql("duckdb", "leaf"), table)
    assert [tree.explain(row).leaf for row in frame.take(200)] == leaves[:200]
    nested = table.to_pandas()
    flat = table.flatten().to_pandas().assign(**{f"emb[{i}]": nested.emb.str[i] for i in range(3)})
    for given in (nested, flat.drop(columns="emb")):
        assert tree.predict_proba(given).to_numpy().tolist() == [list(each) for each in shares]


def test_elements_whose_names_differ_only_in_case_are_kept_apart(spark):
    from pyspark.ml.linalg import Vectors

    rows = [(Vectors.dense(i % 3 // 2, i % 2), i % 2 == 1) for i in range(200)]
    names = [{"idx": 0, "name": "grade_K"}, {"idx": 1, "name": "grade_k"}]
    metadata = {"ml_attr": {"num_attrs": 2, "attrs": {"binary": names}}}
    frame = spark.createDataFrame(rows, ["grade", "y"]).withMetadata("grade", metadata)
    model = ID3Classifier(labelCol="y").fit(frame)
    assert model.tree.root.feature == "grade_k"
    assert model.transform(frame).where("prediction != y").isEmpty()
    assert frame.filter(model.tree.root.children[1].condition).where("y").count() == 100


def test_a_saved_model_is_shown_and_loaded_without_spark(fitted, tmp_path, capsys):
    from sparkid3.cli.main import main

    model, path = fitted[0], str(tmp_path / "model")
    model.save(path)
    tree = Tree.load(path)
    assert tree.to_json() == model.tree.to_json()
    for flags, expected in {
        "segments --max-leaves 3": tree.segments(3),
        "segments --positive-label false": tree.segments(label=False),
        "pmml": tree.to_pmml(),
        "sql --dialect bigquery --sql-output probability": tree.to_sql("bigquery", "probability"),
    }.items():
        assert main(["show", path, "--format", *flags.split()]) == 0
        assert capsys.readouterr().out == f"{expected}\n"


def test_the_predict_command_agrees_on_awkward_columns(spark, tmp_path):
    import pyarrow.parquet as pq
    from render.random_trees import probing_rows, random_tree

    from sparkid3.cli.main import main

    table = probing_rows(1, 3000)
    labels = random_tree(1).predict(table.to_pandas())
    table = table.append_column("y", pa.array(labels)).append_column("id", [range(len(table))])
    data, path, output = (str(tmp_path / name) for name in ("rows.parquet", "model", "scored"))
    pq.write_table(table, data)
    model = ID3Classifier(labelCol="y", excludeCols=["id"]).fit(spark_frame(spark, table))
    model.save(path)
    assert main(["predict", data, "--model", path, "--output", output]) == 0
    found = pq.read_table(output).sort_by("id").to_pandas().filter(like="probability_")
    assert model.tree.n_leaves > 10
    assert found.to_numpy().tolist() == model.tree.predict_proba(table.to_pandas()).values.tolist()
