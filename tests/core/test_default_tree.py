"""The default recipe: accurate, small, and not fooled."""

import numpy as np
import pyarrow as pa
import pytest
from support.fitting import fit_arrays, read_reference, stats_of_arrays
from support.trees import (
    accuracy,
    columns_used,
    naive_gain,
    random_categories,
    random_mixed,
    whole_form,
    words,
)

from sparkid3.core.errors import InputError
from sparkid3.core.tree import grower, histogram, predictor
from sparkid3.core.tree.leaf_values import with_threshold
from sparkid3.core.tree.predictor import Predictor, node_of
from sparkid3.tree import Tree

J48_SETS = ["adult", "car", "credit-g", "diabetes", "iris", "mushroom", "tic-tac-toe", "vote"]


def noise_columns(rng, rows):
    return {f"noise{i}": words(rng.integers(0, size, rows)) for i, size in enumerate([3, 12, 20])}


def test_ten_fold_accuracy_is_above_j48s_with_half_its_leaves(shared_data):
    leads, ratios = [], []
    for name in J48_SETS:
        table, expected = read_reference(shared_data, name)
        folds, j48 = np.arange(len(table)) % 10, expected["cv"]["weka_j48"]
        trees = [fit_arrays(table.filter(folds != k), expected["label"]) for k in range(10)]
        hits = sum(
            accuracy(t, table.filter(folds == k)) * np.sum(folds == k) for k, t in enumerate(trees)
        )
        leads.append(hits / len(table) - j48["accuracy"])
        ratios.append(np.mean([tree.n_leaves for tree in trees]) / j48["mean_leaves"])
    assert np.mean(leads) >= 0.01
    assert np.exp(np.mean(np.log(ratios))) <= 0.5


@pytest.mark.parametrize("name", ["adult", "car", "credit-g"])
def test_ids_and_many_valued_noise_are_not_used(shared_data, name):
    table, expected = read_reference(shared_data, name)
    rows = np.arange(len(table))
    noise = words(np.random.default_rng(0).integers(0, 500, len(table)))
    noisy = table.add_column(0, "id", words(rows)).add_column(1, "row", [rows])
    noisy = noisy.add_column(2, "noise", noise)
    plain, cluttered = (fit_arrays(t, expected["label"]) for t in (table, noisy))
    assert not columns_used(cluttered) & {"id", "row", "noise"}
    assert cluttered.n_leaves == pytest.approx(plain.n_leaves, rel=0.2)


def test_a_table_sorted_by_label_does_not_split_on_its_row_number(shared_data):
    table = read_reference(shared_data, "iris")[0].sort_by("class")
    table = table.add_column(0, "row", [np.arange(150)])
    assert "row" not in columns_used(fit_arrays(table, "class"))
    assert Tree(fit_arrays(table, "class", textbook=True)).root.feature == "row"


@pytest.mark.parametrize("rows", [12, 5_000, 200_000])
def test_row_numbers_are_set_aside_but_distinct_amounts_are_kept(rows):
    rng = np.random.default_rng(rows)
    number = np.arange(rows)
    table = {
        "row": number + 10**6,
        "by_partition": number + (number * 3 // rows << 33),
        "text": words(number),
        "amount": rng.choice(50 * rows, rows, replace=False),
        "measure": rng.random(rows),
        "y": number % 2,
    }
    stats, _ = stats_of_arrays(pa.table(table), "y")
    assert list(stats.set_aside) == ["row", "by_partition", "text"]
    assert not any(len(counts.values) for counts in stats.set_aside_counts.values())


def test_a_risky_segment_gets_its_own_leaf_though_the_majority_is_unchanged():
    rng = np.random.default_rng(0)
    segment = rng.integers(0, 20, 100_000)
    y = rng.random(100_000) < np.where(segment == 0, 0.2, 0.0105)
    tree = Tree(
        fit_arrays(pa.table({**noise_columns(rng, 100_000), "s": words(segment), "y": y}), "y")
    )
    assert columns_used(tree.flat) == {"s"}
    assert tree.predict_proba({"s": "v0"})[True] == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("spelt", [words, pa.array])
@pytest.mark.parametrize("problem", ["equality", "wide xor"])
def test_interactions_are_learnt_among_noise_columns(problem, spelt):
    rng = np.random.default_rng(1)
    sizes = (10, 10) if problem == "equality" else (50, 2)
    a, b = (rng.integers(0, size, 200_000) for size in sizes)
    y = a == b if problem == "equality" else rng.permutation(50)[a] % 2 != b
    table = pa.table({**noise_columns(rng, 200_000), "a": spelt(a), "b": spelt(b), "y": y})
    tree = fit_arrays(table[:-2000], "y")
    assert accuracy(tree, table[-2000:]) == 1
    assert columns_used(tree) == {"a", "b"}


@pytest.mark.parametrize("spelt", [words, pa.array])
@pytest.mark.parametrize("copies", [5, 50])
def test_xor_is_exact(spelt, copies):
    a, b = np.array([0, 0, 1, 1] * copies), np.array([0, 1, 0, 1] * copies)
    table = pa.table({"a": spelt(a), "b": spelt(b), "y": a ^ b})
    assert accuracy(fit_arrays(table, "y"), table) == 1


@pytest.mark.parametrize("values", [33, 257, 5_000])
def test_a_real_category_may_have_many_values(values):
    x = np.random.default_rng(0).permutation(np.arange(20 * values) % values)
    table = pa.table({"x": words(x), "y": x % 3})
    assert fit_arrays(table, "y").n_leaves == 3
    assert fit_arrays(table, "y", merge_values=False).n_leaves == values
    assert fit_arrays(table, "y", textbook=True, merge_values=True).n_leaves == 3


def test_thresholds_are_exact_at_infinities_and_beyond_two_to_the_53():
    for x in ([-np.inf, -1.0, 1.0, np.inf], [2**62, 2**62 + 1, 2**62 + 2, 2**62 + 3]):
        table = pa.table({"x": x * 5, "y": [0, 1, 0, 1] * 5})
        assert accuracy(fit_arrays(table, "y", textbook=True), table) == 1


@pytest.mark.parametrize("side", ["low", "high", "apart"])
def test_missing_values_go_where_the_counts_favour(side):
    x = [1, 2, 3, 4, None] * 20
    y = ["low", "low", "high", "high", side] * 20
    tree = Tree(fit_arrays(pa.table({"x": x, "y": y}), "y"))
    assert [tree.predict({"x": value}) for value in x[:5]] == y[:5]
    assert tree.n_leaves == len(set(y))


@pytest.mark.parametrize("seed", range(6))
def test_the_best_threshold_equals_a_naive_search(seed):
    rng = np.random.default_rng(seed)
    x = [None if v == 0 else int(v) for v in rng.integers(0, 12, 80)]
    y = [int((v or seed * 2) + rng.normal(0, 3) > 6) for v in x]
    best = max(
        naive_gain([missing if v is None else v <= cut for v in x], y)
        for cut in range(12)
        for missing in (True, False)
    )
    tree = Tree(fit_arrays(pa.table({"x": x, "y": y}), "y", textbook=True, max_depth=1))
    assert tree.root.gain == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize(
    "options", [{}, {"textbook": True}, {"merge_values": False, "min_instances_per_node": 9}]
)
def test_training_rows_reach_the_nodes_that_counted_them_however_a_level_is_batched(
    options, monkeypatch
):
    table = random_mixed(0, 1500)
    tree = fit_arrays(table, "y", **options)
    stops = np.bincount([node_of(tree, row) for row in table.to_pylist()], minlength=tree.n_nodes)
    assert np.array_equal(stops, tree.counts.sum(axis=1) * (tree.feature < 0))
    monkeypatch.setattr(histogram, "BATCH_CELLS", 500)
    monkeypatch.setattr(predictor, "_MAX_TABLE", 0)
    assert whole_form(fit_arrays(table, "y", **options)) == whole_form(tree)


def test_limits_on_depth_branch_size_and_gain_hold():
    table = random_categories(5, rows=900)
    assert fit_arrays(table, "y", textbook=True, max_depth=2).depth == 2
    assert fit_arrays(table, "y", max_depth=0).n_nodes == 1
    large = fit_arrays(table, "y", textbook=True, min_instances_per_node=25)
    assert large.depth > 1 and large.counts.sum(axis=1).min() >= 25
    gaining = fit_arrays(table, "y", textbook=True, min_info_gain=0.05)
    assert gaining.depth > 1 and gaining.gain[gaining.feature >= 0].min() >= 0.05


def test_a_lower_confidence_prunes_more():
    table = random_mixed(2, 6000)
    sizes = [fit_arrays(table, "y", pruning_confidence=c).n_nodes for c in (0, None, 0.01)]
    assert sizes[0] > sizes[1] > sizes[2]


def test_class_weights_rescale_the_probabilities_but_not_the_counts():
    table = pa.table({"x": ["a"] * 100, "y": ["no"] * 90 + ["yes"] * 10})
    balanced = Tree(fit_arrays(table, "y", class_weight="balanced"))
    assert balanced.predict_proba({}) == pytest.approx({"no": 0.5, "yes": 0.5})
    assert balanced.root.counts == {"no": 90, "yes": 10}
    assert Tree(fit_arrays(table, "y", class_weight={"yes": 10})).predict({}) == "yes"


def test_a_tie_between_classes_goes_the_parents_way():
    table = pa.table(
        {"x": list("aa") + list("b") * 20 + list("c") * 10, "y": [0, 1] + [1] * 20 + [0] * 10}
    )
    assert Tree(fit_arrays(table, "y")).predict({"x": "a"}) == 1
    assert Tree(fit_arrays(table, "y", textbook=True)).predict({"x": "a"}) == 0


def test_a_tree_past_the_node_limit_is_refused(monkeypatch):
    monkeypatch.setattr(grower, "MAX_NODES", 20)
    with pytest.raises(InputError, match=r"passed 20 nodes.*maximum depth"):
        fit_arrays(random_categories(5, rows=900), "y", textbook=True)


def test_an_unseen_code_stops_at_the_root():
    table = pa.table({"x": list("ab") * 5, "y": [0, 1] * 5})
    assert Predictor(fit_arrays(table, "y")).route(np.array([[0], [1], [2], [3]])).tolist() == [
        0,
        1,
        2,
        0,
    ]


def test_a_rare_tail_is_cut_off():
    amount = np.random.default_rng(0).lognormal(4, 1.5, 400_000)
    for y in (amount > np.quantile(amount, 0.999), amount < np.quantile(amount, 0.0007)):
        table = pa.table({"amount": amount, "y": y})
        tree, unseen = fit_arrays(table[:200_000], "y"), table[200_000:]
        assert accuracy(tree, unseen.filter(unseen["y"])) > 0.8


@pytest.mark.parametrize(("rows", "noise"), [(5_000, 0), (5_000, 10), (600, 3)])
def test_xor_of_two_continuous_columns_is_learnt(rows, noise):
    x = np.random.default_rng(rows + noise).random((2 + noise, rows + 1000))
    table = pa.table({**{f"x{i}": c for i, c in enumerate(x)}, "y": (x[0] > 0.5) ^ (x[1] > 0.5)})
    tree = fit_arrays(table[:rows], "y")
    assert accuracy(tree, table[rows:]) > 0.95 and tree.n_leaves <= 12


def test_pure_noise_nearly_always_gives_one_leaf():
    leaves = []
    for seed in range(60):
        rng, rows = np.random.default_rng(seed), [200, 2_000, 10_000][seed % 3]
        numbers = {f"x{i}": rng.normal(size=rows) for i in range(5)}
        y = rng.integers(0, 2 + seed % 4, rows)
        table = pa.table({**noise_columns(rng, rows), **numbers, "y": y})
        leaves.append(fit_arrays(table, "y").n_leaves)
    assert leaves.count(1) >= 57 and max(leaves) <= 5


def customers(seed, rows):
    rng = np.random.default_rng(seed)
    plan, spend = rng.integers(0, 4, rows), rng.lognormal(3, 1, rows)
    y = ((plan == 0) | (spend > 40)) ^ (rng.random(rows) < 0.1)
    ids = words(rng.permutation(rows), f"c{seed}-")
    return pa.table(
        {"id": ids, "plan": words(plan), "spend": spend, "age": rng.random(rows), "y": y}
    )


@pytest.mark.parametrize("copies", ["2", "12", "36", "1 to 4", "rare class"])
def test_copies_of_rows_are_no_evidence(copies):
    table, rng = customers(0, 3000), np.random.default_rng(1)
    times = {"1 to 4": rng.integers(1, 5, 3000), "rare class": 1 + 8 * table["y"].to_numpy()}
    copied = table.take(
        np.repeat(np.arange(3000), times[copies] if copies in times else int(copies))
    )
    tree = fit_arrays(copied.append_column("month", [rng.integers(1, 13, len(copied))]), "y")
    assert "id" not in columns_used(tree) and tree.n_leaves <= 12
    fresh = customers(1, 1000).append_column("month", [np.ones(1000, int)])
    assert copies == "rare class" or accuracy(tree, fresh) > 0.87


def test_rows_that_are_alike_by_chance_keep_their_evidence():
    rng = np.random.default_rng(0)
    x, flag = rng.integers(0, 3000, 20_000), rng.random(20_000) < 0.5
    for y in (x > 1000, flag, (x > 1000) ^ (rng.random(20_000) < 0.1)):
        assert stats_of_arrays(pa.table({"x": x, "flag": flag, "y": y}), "y")[0].evidence == 1


def test_numbers_get_bands_and_no_probability_is_certain():
    age = np.random.default_rng(0).integers(18, 80, 20_000)
    tree = Tree(fit_arrays(pa.table({"age": age, "y": (age > 25) & (age <= 40)}), "y"))
    assert [n.branch for n in tree.root.children] == ["age <= 25", "25 < age <= 40", "age > 40"]
    assert np.all((tree.flat.probabilities > 0) & (tree.flat.probabilities < 1))


def test_a_model_keeps_only_the_values_that_a_branch_names():
    city = np.random.default_rng(0).integers(0, 800, 80_000)
    tree = Tree(fit_arrays(pa.table({"city": words(city), "y": np.isin(city, [5, 77])}), "y"))
    assert tree.flat.features[0].values.tolist() == ["v5", "v77"]
    assert [tree.predict({"city": city}) for city in ("v5", "v6", "new")] == [True, False, False]
    assert tree.flat.features[0].other_share == pytest.approx(np.mean(~np.isin(city, [5, 77])))


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        ({"yes": 55, "no": 45}, "yes"),
        ({"yes": 45, "no": 55}, "yes"),
        ({"10": 70, "9": 30}, "10"),
        ({"stay": 70, "leave": 30}, "leave"),
        ({"cat": 55, "dog": 45}, None),
    ],
)
def test_the_positive_class_does_not_follow_a_narrow_majority(classes, positive):
    y = [name for name, rows in classes.items() for _ in range(rows)]
    tree = fit_arrays(pa.table({"x": [0] * 100, "y": y}), "y")
    if positive is None:
        with pytest.raises(InputError, match="needs a positive label"):
            with_threshold(tree, None, 0.9)
    else:
        assert tree.classes[tree.positive] == positive
        assert Tree(with_threshold(tree, None, 0.9)).predict({}) != positive
