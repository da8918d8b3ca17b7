import math
from dataclasses import replace
from datetime import date
from functools import partial

import pyarrow as pa
import pytest
from render import trees
from render.engines import in_duckdb, in_spark, in_sqlite
from render.random_trees import ARROW_TYPES
from render.tables import disturbed
from support.fitting import fit_arrays, read_reference

from sparkid3.core.errors import InputError
from sparkid3.tree import Tree


@pytest.fixture(params=["spark", "duckdb", "sqlite"])
def by_sql(request):
    """Runs a tree's SQL over an Arrow table."""
    if request.param == "spark":
        run = partial(in_spark, request.getfixturevalue("spark"))
    else:
        run = {"duckdb": in_duckdb, "sqlite": in_sqlite}[request.param]
    return lambda tree, table: run(tree.to_sql(request.param), table)


def by_tree(tree, table):
    return [tree.predict(row) for row in table.to_pylist()]


@pytest.fixture(scope="module", params=["adult", "mushroom", "vote"])
def reference(request, shared_data):
    return read_reference(shared_data, request.param)


@pytest.mark.parametrize("options", [{}, {"merge_values": True, "criterion": "gain_ratio"}])
def test_sql_predicts_as_the_tree_does_on_real_data(by_sql, reference, options):
    table, expected = reference
    tree, rows = Tree(fit_arrays(table, expected["label"], **options)), disturbed(table, 2000)
    predictions = by_tree(tree, rows)
    assert len(set(predictions)) == 2
    assert by_sql(tree, rows) == predictions


def test_awkward_names_and_values_stay_text(by_sql):
    tree = trees.awkward_tree()
    table = pa.table({tree.root.feature: [*trees.AWKWARD_TEXTS, None, "a"]})
    assert by_sql(tree, table) == [*trees.AWKWARD_TEXTS, *tree.classes[-2:]]


def test_words_match_in_any_letter_case_and_short_codes_do_not(by_sql):
    tree = trees.awkward_tree("x", ["Sunny", "École", "K", "Rain", "RAIN"])
    table = pa.table({"x": ["sUNNY", "ÉCOLE", "école", "k", "RAIN", "rain"]})
    unseen = tree.classes[-1]
    expected = ["Sunny", "École", "École", unseen, "RAIN", unseen]
    assert by_sql(tree, table) == by_tree(tree, table) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["K", "Rain"], ["Rain", "Rain", "Rain", "K", None]),
        (["K", "Rain", "Rain "], ["Rain", "Rain ", None, None, None]),
    ],
)
def test_padding_is_ignored_unless_training_saw_some(by_sql, values, expected):
    tree = trees.awkward_tree("x", values)
    table = pa.table({"x": ["Rain", "Rain ", "  RAIN", " K ", "R ain"]})
    expected = [value or tree.classes[-1] for value in expected]
    assert by_sql(tree, table) == by_tree(tree, table) == expected


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("kind", trees.ORDERED_VALUES)
def test_thresholds_are_exact_and_nan_is_missing(by_sql, kind, missing):
    values = trees.ORDERED_VALUES[kind]
    absent = [None, math.nan] if kind in ("double", "float") else [None]
    table = pa.table({"x": pa.array([*values, *absent], ARROW_TYPES[kind])})
    expected = [*range(len(values)), *[len(values)] * len(absent)]
    assert by_sql(trees.staircase(kind, missing), table) == expected


def test_integer_boolean_date_and_null_branches(by_sql):
    rows = [
        {"plan": plan, "paid": paid, "signup": signup, "score": score}
        for plan in (None, -1, 7, 2**60, 2**60 + 1)
        for paid in (None, False, True)
        for signup in (None, date(1969, 12, 31), date(2026, 3, 1), date(2026, 3, 2))
        for score in (None, 0.1, 0.2)
    ]
    tree, table = trees.mixed_tree(), pa.Table.from_pylist(rows)
    assert by_sql(tree, table) == by_tree(tree, table)


def test_a_chain_of_2000_splits_runs(by_sql):
    tree = trees.chain(2000, [trees.ruler("x", 2001)])
    table = pa.table({"x": [None, 1, 2, 999, 1000, 1995, 1996, 2000, 2001]})
    assert by_sql(tree, table) == by_tree(tree, table)


def test_a_full_tree_deeper_than_the_nesting_limit_runs(by_sql, monkeypatch):
    monkeypatch.setattr("sparkid3.render.sql.MAX_NESTING", 3)
    tree, table = trees.balanced(7), pa.table({"x": [None, *range(130)]})
    assert max(len(line) - len(line.lstrip()) for line in tree.to_sql().split("\n")) == 6
    assert by_sql(tree, table) == by_tree(tree, table)


def test_the_nesting_limit_suits_sqlite():
    tree, table = trees.balanced(12), pa.table({"x": [None, *range(0, 4097, 13)]})
    assert in_sqlite(tree.to_sql("sqlite"), table) == by_tree(tree, table)


@pytest.mark.parametrize(
    ("name", "column"), [("v[1]", "get(`v`, 1)"), ("age", "`age`"), ("visits", "`visits`")]
)
def test_a_vectors_element_goes_by_its_own_name_if_it_has_one(name, column):
    flat = trees.staircase("double", missing=False).flat
    element = replace(flat.features[0], name=name, path=("v", 1))
    assert Tree(replace(flat, features=(element,))).node(1).to_sql().startswith(f"{column} <= ")


def test_a_single_leaf_is_a_literal(by_sql):
    assert by_sql(trees.build(trees.YES_NO, [1, 2]), pa.table({"x": [1]})) == ["yes"]


def test_postgresql_has_its_own_escapes_and_nan_test():
    assert "E'a\\\\b'" in trees.awkward_tree("x", ["a\\b"]).to_sql("postgres")
    sql = trees.staircase("double", missing=False).to_sql("postgresql")
    assert """WHEN "x" > '0.1'::float8 AND NOT "x" = 'NaN'::float8 THEN""" in sql


def test_what_a_dialect_cannot_spell_is_refused():
    with pytest.raises(InputError, match="PostgreSQL text cannot hold the NUL"):
        trees.awkward_tree().to_sql("postgresql")
    with pytest.raises(InputError, match="cannot name the column"):
        trees.awkward_tree("a\0b").to_sql("sqlite")
    with pytest.raises(InputError, match="use one of spark, duckdb"):
        trees.mixed_tree().to_sql("oracle")
