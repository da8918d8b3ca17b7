import math
import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow.csv
import pytest
from render import trees
from render.tables import disturbed, spark_frame
from support.fitting import fit_arrays, read_reference

from sparkid3 import ID3Classifier
from sparkid3.core.errors import InputError
from sparkid3.core.tree.structure import Reason
from sparkid3.render.explanation import REASONS
from sparkid3.tree import Tree


@pytest.fixture(scope="module")
def weather(weather_csv):
    return Tree(fit_arrays(pyarrow.csv.read_csv(weather_csv), "Play?", textbook=True))


def test_the_weather_tree_prints_as_in_the_textbook(weather):
    assert str(weather).split("\n") == [
        "Tree for Play?: 8 nodes, 5 leaves, depth 2",
        "Outlook = Overcast -> Yes (4 rows, 100%)",
        "Outlook = Rain",
        "|   Windy = False -> Yes (3 rows, 100%)",
        "|   Windy = True -> No (2 rows, 100%)",
        "Outlook = Sunny",
        "|   Humidity = High -> No (3 rows, 100%)",
        "|   Humidity = Normal -> Yes (2 rows, 100%)",
    ]


def test_nodes_link_to_each_other_and_describe_themselves(weather):
    root = weather.root
    assert (weather.n_nodes, weather.n_leaves, weather.depth) == (8, 5, 2)
    assert (root.feature, root.parent, root.branch, root.values) == ("Outlook", None, None, [])
    assert (root.counts, root.rows, root.prediction) == ({"No": 5, "Yes": 9}, 14, "Yes")
    assert root.gain == pytest.approx(0.247, abs=5e-4)
    overcast, _, sunny = root.children
    assert (overcast.feature, overcast.children, overcast.gain) == (None, [], 0)
    assert (sunny.parent, sunny.values, sunny.threshold) == (root, ["Sunny"], None)
    assert weather.node(sunny.id) == sunny
    assert repr(sunny) == "<Node 3 (Outlook = Sunny): 5 rows, predicts No, splits on Humidity>"


def test_values_and_thresholds_keep_their_python_types():
    missing, small, large = trees.mixed_tree().root.children
    assert (missing.values, missing.threshold, missing.rows) == ([None], 0.1, 3.5)
    assert small.children[0].values == [None, False]
    assert (large.values, large.threshold) == ([7, 2**60 + 1], date(2026, 3, 1))


def test_a_split_of_missing_from_present_has_no_threshold():
    x = trees.ruler("x", 3)
    root = trees.build(trees.YES_NO, trees.threshold(x, 3, [1, 0], [0, 1], "high")).root
    assert root.threshold is None
    assert [child.branch for child in root.children] == ["x is not missing", "x is missing"]


@pytest.mark.parametrize("node", [-1, 8, None])
def test_an_unknown_node_id_is_refused(weather, node):
    with pytest.raises(InputError, match="the ids are 0 to 7"):
        weather.node(node)


def test_a_value_with_no_branch_takes_the_distribution_of_its_node(weather):
    assert weather.predict({"Outlook": "Rain", "Windy": True}) == "No"
    assert weather.predict_proba({"Outlook": "Sunny", "Humidity": "Damp"}) == {
        "No": 0.6,
        "Yes": 0.4,
    }


def test_a_prediction_has_the_type_of_the_label():
    assert type(trees.balanced(2).predict({"x": 2})) is int


def test_a_node_explains_what_it_weighed_and_why_it_split_or_stopped(weather):
    explanation = weather.root.explain()
    gains = {name: round(gain, 3) for name, gain, _ in explanation.weighed}
    assert gains == {"Outlook": 0.247, "Humidity": 0.152, "Windy": 0.048, "Temperature": 0.029}
    assert str(explanation).endswith("Splits on Outlook: it has the highest gain.")
    assert str(weather.node(7).explain()).split("\n") == [
        "Node 7: Outlook = Sunny AND Humidity = Normal",
        "2 rows: Yes 2.",
        "A leaf that predicts Yes: all its rows have one class.",
    ]


def test_an_explanation_counts_the_columns_it_does_not_list():
    assert "(2 more columns weighed.)" in str(trees.mixed_tree().root.explain())


def test_every_reason_has_its_own_words():
    assert len({REASONS[reason] for reason in Reason}) == len(Reason)


def test_notebook_views_keep_markup_as_text():
    tree = trees.awkward_tree()
    for view in (tree._repr_html_(), tree.root.explain()._repr_html_()):
        assert "<script>" not in view
        assert "&lt;script&gt;" in view


def test_a_tree_2000_deep_needs_no_recursion():
    tree = Tree.from_json(trees.chain(2000, [trees.ruler("x", 2001)]).to_json())
    assert (tree.depth, tree.predict({"x": 2001})) == (2000, "no")
    assert tree.node(4000).explain().path == ["x > 2000"]
    for export in (
        tree.to_text,
        tree.to_rules,
        tree.to_sql,
        tree.to_dot,
        tree.to_svg,
        tree.to_html,
    ):
        assert "1999" in export()


def test_loading_and_printing_a_tree_imports_nothing_heavy(weather):
    program = (
        "import sys; from sparkid3.tree import Tree; print(Tree.from_json(sys.argv[1])); "
        "print({'pyspark', 'scipy', 'pandas', 'pyarrow', 'jinja2'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, weather.to_json()], text=True)
    assert output == f"{weather}\nset()\n"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("adult", {"merge_values": True, "max_depth": 3}),
        ("mushroom", {}),
        ("vote", {"textbook": True}),
    ],
)
def test_each_condition_selects_the_rows_that_its_node_counted(spark, shared_data, name, options):
    from pyspark.sql import functions as F

    table, expected = read_reference(shared_data, name)
    tree, df = Tree(fit_arrays(table, expected["label"], **options)), spark_frame(spark, table)
    nodes = [tree.node(node) for node in range(tree.n_nodes)]
    counts = df.select([F.count(F.when(node.condition, 1)) for node in nodes]).first()
    assert list(counts) == [node.rows for node in nodes]
    assert df.filter(nodes[-1].condition).count() == nodes[-1].rows


@pytest.mark.parametrize("holder", ["array", "dense", "sparse"])
def test_a_condition_finds_an_element_of_an_array_or_a_vector(spark, holder):
    from pyspark.ml.linalg import Vectors
    from pyspark.sql import functions as F

    hold = {
        "array": list,
        "dense": Vectors.dense,
        "sparse": lambda xs: Vectors.sparse(len(xs), {i: x for i, x in enumerate(xs) if x}),
    }[holder]
    flat = trees.staircase("double", missing=True).flat
    element = replace(flat.features[0], name="s.v[1]", path=("s", "v", 1))
    tree = Tree(replace(flat, features=(element,)))
    values = [*trees.ORDERED_VALUES["double"], 0.0, math.nextafter(0.1, 1), -math.inf, math.nan]
    cells = [*(hold([7.0, value]) for value in values), hold([7.0]), None]
    df = spark.createDataFrame([(cell,) for cell in cells], ["v"]).select(F.struct("v").alias("s"))
    leaves = [tree.node(id) for id in range(tree.n_nodes) if not tree.node(id).children]
    found = df.select([leaf.condition for leaf in leaves]).collect()
    expected = [tree.explain({"s.v[1]": value}).leaf for value in [*values, None, None]]
    assert [list(row) for row in found] == [[leaf.id == id for leaf in leaves] for id in expected]


@pytest.mark.parametrize("name", ["adult", "mushroom", "vote"])
def test_transform_agrees_with_predict_sql_and_the_table_of_leaves(spark, shared_data, name):
    from pyspark.sql import functions as F

    table, expected = read_reference(shared_data, name)
    classifier = ID3Classifier(labelCol=expected["label"], leafCol="leaf")
    model = classifier.fit(spark_frame(spark, table.slice(0, 8000)))
    tree, unseen = model.tree, disturbed(table, 400)
    rows = (
        model.transform(spark_frame(spark, unseen))
        .withColumn("by_sql", F.expr(tree.to_sql()))
        .join(tree.leaves(spark).withColumnRenamed("prediction", "by_leaf"), "leaf")
        .collect()
    )
    assert len(rows) == len(unseen)
    assert any(tree.node(row.leaf).children for row in rows)
    for row in rows:
        node, values = tree.node(row.leaf), {key: row[key] for key in unseen.column_names}
        assert row.prediction == tree.predict(values) == row.by_sql == row.by_leaf
        assert (row.rows, row.confidence) == (node.rows, node.counts[row.prediction] / node.rows)
        assert row.rule.endswith("has a value with no branch") == bool(node.children)


@pytest.mark.parametrize(
    ("kind", "labels", "spark_type"),
    [
        ("integer", [3, 7], "double"),
        ("integer", [2**60, 2**60 + 1], "bigint"),
        ("boolean", [False, True], "boolean"),
        ("date", [date(2025, 1, 1), date(2026, 1, 1)], "date"),
    ],
)
def test_the_table_of_leaves_types_its_predictions_as_transform_does(
    spark, kind, labels, spark_type
):
    tree = Tree(replace(trees.mixed_tree().flat, label=trees.column("y", kind, labels)))
    leaves = tree.leaves(spark)
    assert leaves.dtypes == [
        ("leaf", "int"),
        ("rule", "string"),
        ("rows", "double"),
        ("prediction", spark_type),
        ("confidence", "double"),
    ]
    assert {row.prediction for row in leaves.collect()} == set(labels)


def test_class_weights_move_probabilities_but_not_confidence():
    flat = trees.build(trees.YES_NO, [3, 1]).flat
    tree = Tree(replace(flat, class_weights=np.array([1.0, 9.0]), prediction=np.array([1])))
    assert tree.predict_proba({}) == {"no": 0.25, "yes": 0.75}
    assert "confidence 25%" in tree.to_rules()
