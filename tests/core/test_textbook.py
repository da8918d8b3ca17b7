"""The textbook algorithm against Weka, scikit-learn and a naive ID3."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information
from support.fitting import fit_arrays, read_reference, stats_of_arrays
from support.trees import NOMINAL_SETS, as_nested, naive_id3, random_categories, words

from sparkid3.core.selection.ranking import rank_columns
from sparkid3.core.tree import histogram
from sparkid3.tree import Tree


def ranked(table, label, guarded=False):
    stats, _ = stats_of_arrays(table, label, guarded, binning="mdl")
    return {row.feature: row for row in rank_columns(stats, "adjusted_gain").features}


@pytest.mark.parametrize("seed", range(25))
def test_the_grower_equals_a_naive_recursive_id3(seed, monkeypatch):
    monkeypatch.setattr(histogram, "BATCH_CELLS", [1 << 18, 40][seed % 2])
    table = random_categories(seed, rows=20 + 15 * seed, classes=2 + seed % 4)
    tree = Tree(fit_arrays(table, "y", textbook=True))
    assert as_nested(tree.root) == naive_id3(table.to_pylist(), table.column_names[:-1], "y")


@pytest.mark.parametrize("name", [*NOMINAL_SETS, "credit-g", "adult", "iris", "diabetes"])
def test_gains_and_mdl_cuts_match_weka(shared_data, name):
    table, expected = read_reference(shared_data, name)
    rows = ranked(table, expected["label"])
    for column in expected["nominal"]:
        assert rows[column].gain == pytest.approx(expected["info_gain"][column], abs=1e-9)
        for figure in ("gain_ratio", "symmetric_uncertainty"):
            assert getattr(rows[column], figure) == pytest.approx(
                expected[figure][column], abs=1e-9
            )
    for column in expected["numeric"]:
        assert rows[column].cuts == pytest.approx(expected["mdl_cut_points"][column], abs=1e-9)
        assert rows[column].gain == pytest.approx(expected["info_gain_mdl"][column], abs=1e-9)


@pytest.mark.parametrize(
    ("rows", "values"), [(14, 3), (300, 40), (1500, 4), (20_000, 90), (900, 900)]
)
def test_adjusted_gain_agrees_with_scikit_learn(rows, values):
    rng = np.random.default_rng(rows)
    x = rng.choice(values, rows, p=rng.dirichlet(np.ones(values)))
    y = rng.choice(3, rows, p=[0.7, 0.25, 0.05])
    row = ranked(pa.table({"x": words(x), "y": words(y)}), "y")["x"]
    nats = expected_mutual_information(contingency_matrix(x, y, sparse=True), rows)
    assert row.gain - row.adjusted_gain == pytest.approx(nats / np.log(2), abs=1e-7)


def test_the_p_value_is_the_g_tests():
    table = random_categories(3, rows=400)
    observed = contingency_matrix(table["c4"].fill_null("").to_pylist(), table["y"].to_pylist())
    expected = chi2_contingency(observed, correction=False, lambda_="log-likelihood").pvalue
    assert ranked(table, "y")["c4"].p_value == pytest.approx(expected)


def test_uninformative_tables_have_a_gain_of_exactly_zero():
    independent = {"x": words([0, 0, 0, 1, 1, 1] * 7), "y": words([0, 1, 2] * 14)}
    constant = {"x": ["same"] * 6, "y": words([0, 1] * 3)}
    one_class = {"x": words([0, 1] * 3), "y": ["only"] * 6}
    for columns in (independent, constant, one_class):
        row = ranked(pa.table(columns), "y")["x"]
        assert (row.gain, row.gain_ratio, row.symmetric_uncertainty) == (0, 0, 0)
        assert fit_arrays(pa.table(columns), "y", textbook=True).n_nodes == 1


def test_a_null_in_one_column_leaves_the_gain_of_another_alone():
    table = random_categories(1, rows=50)
    holed = table.set_column(0, "c0", pa.array([None, *table["c0"].to_pylist()[1:]]))
    assert ranked(holed, "y")["c1"] == ranked(table, "y")["c1"]


def test_forty_flags_make_a_tree_forty_deep():
    flags = np.vstack([np.eye(40, dtype=bool), np.zeros(40, bool)])
    table = pa.table({**{f"f{i}": flags[:, i] for i in range(40)}, "y": flags.any(axis=1)})
    assert fit_arrays(table, "y", textbook=True).depth == 40


def test_of_two_columns_equal_but_for_their_names_the_earlier_wins():
    rng = np.random.default_rng(0)
    for _ in range(20):
        x = rng.integers(0, 9, 500)
        y = (x + (rng.random(500) < 0.3)) % 3
        table = pa.table({"a": words(rng.permutation(9)[x]), "b": words(x), "y": words(y)})
        for textbook in (True, False):
            assert Tree(fit_arrays(table, "y", textbook=textbook)).root.feature == "a"


def test_leaves_give_their_raw_frequencies():
    table = pa.table({"x": list("aabbb"), "y": ["yes", "yes", "yes", "yes", "no"]})
    tree = Tree(fit_arrays(table, "y", textbook=True))
    assert [tree.predict_proba({"x": x})["yes"] for x in "ab"] == [1, pytest.approx(2 / 3)]


def test_a_value_known_only_under_another_parent_stops_at_its_node():
    table = pa.table({"a": list("ppqqq"), "b": list("uvuuw"), "y": [1, 0, 0, 0, 0]})
    tree = Tree(fit_arrays(table, "y", textbook=True))
    assert tree.predict_proba({"a": "p", "b": "w"}) == {0: 0.5, 1: 0.5}
    assert tree.predict_proba({"a": "new", "b": "u"}) == {0: 0.8, 1: 0.2}
