"""Every way of scoring sends each row to the same node, and gives the same probabilities."""

import numpy as np
import pandas as pd
import pytest
import sqlglot
from render import trees
from render.engines import in_duckdb, in_spark, in_sqlite
from render.random_trees import FEATURES, expected_node, probing_rows, random_tree
from render.tables import spark_frame
from serving.third_parties import MLFLOW_WARNINGS


class Case:
    def __init__(self, seed, features=FEATURES):
        self.tree, self.table = random_tree(seed, features), probing_rows(seed, 500, features)
        self.rows = self.table.to_pylist()
        self.nodes = [expected_node(self.tree, row) for row in self.rows]
        self.shares = self.tree.flat.probabilities[self.nodes]
        self.labels = [self.tree.node(node).prediction for node in self.nodes]
        assert len(set(self.nodes)) > 10


@pytest.fixture(scope="module", params=range(8))
def case(request):
    return Case(request.param)


@pytest.fixture(scope="module")
def one_case():
    """For the ways of scoring that are slow to start."""
    return Case(100)


def test_single_rows(case):
    tree = case.tree
    assert [list(tree.predict_proba(row).values()) for row in case.rows] == case.shares.tolist()
    records = case.table.to_pandas(types_mapper=pd.ArrowDtype).astype(object)
    assert [tree.predict(row) for _, row in records.iterrows()] == case.labels


@pytest.mark.parametrize("dtypes", ["numpy", "arrow", "object", "category"])
def test_pandas_frames(case, dtypes):
    frame = case.table.to_pandas(types_mapper=pd.ArrowDtype if dtypes == "arrow" else None)
    if dtypes in ("object", "category"):
        frame = frame.astype(dtypes)
    frame.index = frame.index[::-1]
    shares = case.tree.predict_proba(frame)
    assert list(shares.columns) == case.tree.classes and shares.index.equals(frame.index)
    assert shares.to_numpy().tolist() == case.shares.tolist()
    assert case.tree.predict(frame).tolist() == case.labels


@pytest.mark.parametrize(
    ("dialect", "run"), [("duckdb", in_duckdb), ("sqlite", in_sqlite), ("ansi", in_duckdb)]
)
def test_sql(case, dialect, run):
    tree, table = case.tree, case.table
    if dialect == "ansi":  # which has no NaN, and whose instants DuckDB would read as local
        table = table.from_pandas(table.to_pandas(), table.schema)
    assert run(tree.to_sql(dialect, "leaf"), table) == case.nodes
    assert run(tree.to_sql(dialect), table) == case.labels
    assert run(tree.to_sql(dialect, "probability", "no"), table) == case.shares[:, 1].tolist()
    for node in (case.nodes[0], tree.n_nodes - 1):
        if not tree.node(node).children:
            found = run(tree.node(node).to_sql(dialect), table)
            assert list(map(bool, found)) == [each == node for each in case.nodes]


def test_transform_and_spark_sql(spark, one_case):
    from sparkid3.spark.predict import Predictions

    case, tree = one_case, one_case.tree
    scored = Predictions(spark_frame(spark, case.table), tree.flat, with_reasons=True)
    outputs = ["leaf", "label", "p0", "p1", "p2", "reasons"]
    rows = scored.appended([(name, scored[name]) for name in outputs]).select(outputs).collect()
    assert [(row.leaf, row.label) for row in rows] == list(
        zip(case.nodes, case.labels, strict=True)
    )
    assert [list(row[2:5]) for row in rows] == case.shares.tolist()
    sql = tree.to_sql(output="probability")
    assert in_spark(spark, sql, case.table) == case.shares[:, 2].tolist()
    leaves = [node for node in map(tree.node, range(tree.n_nodes)) if not node.children]
    met = spark_frame(spark, case.table).select([leaf.condition for leaf in leaves]).collect()
    assert [list(row) for row in met] == [[leaf.id == id for leaf in leaves] for id in case.nodes]
    for row, given in zip(rows, case.rows, strict=True):
        why = tree.explain(given)
        assert [(name, amount) for name, _, amount in row.reasons] == [*why.contributions.items()]
        assert why.base + sum(why.contributions.values()) == pytest.approx(row.p2, abs=1e-15)


def test_a_regression_tree(spark, one_case):
    from sparkid3.spark.predict import Predictions

    case, tree = one_case, trees.as_regression(one_case.tree)
    means = tree.flat.numeric.means[case.nodes].tolist()
    scored = Predictions(spark_frame(spark, case.table), tree.flat, True, quantiles=[0.25, 1])
    outputs = ["label", "q0", "q1", "reasons", "leaf"]
    found = scored.appended([(name, scored[name]) for name in outputs])
    rows = found.select(outputs).collect()
    assert [row.label for row in rows] == means == tree.predict(case.table.to_pandas()).tolist()
    assert in_duckdb(tree.to_sql("duckdb"), case.table) == means
    assert np.allclose([row[1:3] for row in rows], np.add.outer(means, [-150, 300]))
    totals = [tree.root.prediction + sum(each.amount for each in row.reasons) for row in rows]
    assert totals == pytest.approx(means)
    leaves = {row.leaf: row.prediction for row in tree.leaves(spark).collect()}
    assert [leaves[row.leaf] for row in rows] == means


def test_pmml_in_an_independent_evaluator(case, pmml_scores):
    found = pmml_scores(case.tree, case.rows[:150])
    assert [int(each["leaf"]) for each in found] == case.nodes[:150]
    assert [each["prediction"] for each in found] == case.labels[:150]
    shares = [[each[f"probability_{name}"] for name in case.tree.classes] for each in found]
    assert shares == case.shares[:150].tolist()


def test_pmml_of_a_regression_tree(one_case, pmml_scores):
    tree = trees.as_regression(one_case.tree)
    found = [each["prediction"] for each in pmml_scores(tree, one_case.rows[:150])]
    assert found == tree.flat.numeric.means[one_case.nodes[:150]].tolist()


@pytest.mark.filterwarnings(*MLFLOW_WARNINGS)
def test_the_mlflow_model(one_case, tmp_path):
    import mlflow.pyfunc

    from sparkid3.mlflow import save_model

    case = one_case
    save_model(case.tree, tmp_path / "model")
    found = mlflow.pyfunc.load_model(tmp_path / "model").predict(case.table.to_pandas())
    assert (found.leaf.tolist(), found.prediction.tolist()) == (case.nodes, case.labels)
    assert found.filter(like="probability_").to_numpy().tolist() == case.shares.tolist()


@pytest.mark.parametrize("dialect", ["postgres", "snowflake", "bigquery"])
def test_sql_that_is_only_parsed_means_the_same_once_translated(dialect):
    # BigQuery has no column with a dot in its name.
    case = Case(0, [each for each in FEATURES if "." not in each.name])
    parsed = sqlglot.parse_one(case.tree.to_sql(dialect, "leaf"), dialect)
    names = {column.name for column in parsed.find_all(sqlglot.exp.Column)}
    assert names <= set(case.table.column_names)
    assert in_duckdb(parsed.sql("duckdb"), case.table) == case.nodes
