"""The default search on the kinds of table that mislead simpler ones."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from support.fitting import read_reference
from support.selecting import select
from support.trees import words

from sparkid3.core.selection.selector import MAX_SEARCHED

SEARCHES = ["forward", "backward", "bidirectional"]


def drawn(rng, log_odds):
    return rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))


def noise(rng, rows, columns=6):
    kinds = [
        lambda: rng.normal(size=rows),
        lambda: rng.integers(0, 12, rows),
        lambda: words(rng.integers(0, 4, rows)),
        lambda: words(rng.integers(0, 40, rows)),
    ]
    return {f"n{i}": kinds[i % 4]() for i in range(columns)}


@pytest.mark.parametrize("search", [*SEARCHES, "rank"])
def test_an_hour_with_three_peaks_is_selected(search):
    rng = np.random.default_rng(0)
    hour = rng.integers(0, 24, 3000)
    y = rng.random(3000) < np.where(np.isin(hour, [7, 8, 12, 13, 18, 19]), 0.45, 0.15)
    assert select(pa.table({**noise(rng, 3000), "hour": hour, "y": y}), search).features == ["hour"]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("shape", ["xor", "product", "checkerboard"])
def test_two_numbers_that_matter_only_together_are_selected(search, shape):
    rng = np.random.default_rng(1)
    a, b = rng.random((2, 5000))
    y = {
        "xor": (a > 0.5) ^ (b > 0.5),
        "product": drawn(rng, 12 * (a - 0.5) * (b - 0.5)),
        "checkerboard": (a * 4 // 1 + b * 4 // 1) % 2 > 0,
    }[shape]
    assert select(pa.table({**noise(rng, 5000), "a": a, "b": b, "y": y}), search).features in (
        ["a", "b"],
        ["b", "a"],
    )


def test_a_strong_pair_goes_before_weak_single_columns():
    rng = np.random.default_rng(2)
    a, b, *weak = rng.normal(size=(6, 20_000))
    y = drawn(rng, 2 * np.sign(a * b) + 0.3 * sum(weak))
    table = pa.table({**{f"w{i}": w for i, w in enumerate(weak)}, "a": a, "b": b, "y": y})
    assert select(table, num_features=2).features == ["a", "b"]


def test_a_backward_search_keeps_three_columns_that_matter_only_all_together():
    rng = np.random.default_rng(3)
    x = rng.integers(0, 2, (6, 2000))
    table = pa.table({**{f"c{i}": words(c) for i, c in enumerate(x)}, "y": x[:3].sum(axis=0) % 2})
    assert select(table, "backward").features == ["c0", "c1", "c2"]


@pytest.mark.parametrize(("search", "copies"), [("forward", 1), ("forward", 3), ("backward", 3)])
def test_few_tables_of_pure_noise_get_any_column(search, copies):
    def any_selected(seed):
        rng, rows = np.random.default_rng(seed), [200, 1000][seed % 2]
        table = pa.table({**noise(rng, rows, 8), "y": rng.integers(0, 2 + seed % 3, rows)})
        return bool(select(pa.concat_tables([table] * copies), search).features)

    assert sum(map(any_selected, range(100))) <= 5


def test_the_score_rises_with_each_column_and_stays_near_the_truth(shared_data):
    table, expected = read_reference(shared_data, "adult")
    selection = select(table, label=expected["label"], num_features=14)
    scores = [step.score for step in selection.steps]
    assert all(after >= before for before, after in pairwise(scores))
    assert 0.35 < selection.score < 0.45  # boosted trees explain about 0.40 bits of test rows


def test_a_backward_search_never_gains_by_removing(shared_data):
    table, expected = read_reference(shared_data, "credit-g")
    scores = [step.score for step in select(table, "backward", label=expected["label"]).steps]
    assert scores == sorted(scores, reverse=True) and scores[-1] > 0


def test_a_bidirectional_search_drops_a_summary_once_it_has_the_parts():
    rng = np.random.default_rng(4)
    a, b = rng.integers(0, 3, (2, 20_000))
    summary = a + b + rng.integers(0, 2, 20_000)
    table = pa.table({"summary": summary, "a": a, "b": b, "y": drawn(rng, a + b - 2.0)})
    assert set(select(table).features) == {"summary", "a", "b"}
    both_ways = select(table, "bidirectional")
    assert set(both_ways.features) == {"a", "b"}
    assert [step.action for step in both_ways.steps] == ["add", "add", "add", "remove", "stop"]


def day(seed, weights=(1.0, 0.7, 0.4, 0.2, 0.1, 0.06, 0.03, 0.0), rows=8000):
    """Groups of three near copies. The last groups matter too little to be sure of."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(len(weights), rows))
    columns = {
        f"g{group}_{copy}": cause + rng.normal(0, 0.1, rows)
        for group, cause in enumerate(causes)
        for copy in range(3)
    }
    return pa.table({**columns, "y": drawn(rng, np.array(weights) @ causes)})


@pytest.mark.parametrize(("search", "wanted"), [*((s, None) for s in SEARCHES), ("forward", 6)])
def test_days_from_one_distribution_keep_the_first_days_columns(search, wanted):
    first = select(day(0), search, num_features=wanted)
    assert {"g0", "g1", "g2", "g3"} <= {name[:2] for name in first.features}
    for seed in (1, 2, 3):
        later = select(day(seed), search, previous=first, num_features=wanted)
        assert set(later.features) == set(first.features)
        assert later.entry_gains.items() >= first.entry_gains.items()


@pytest.mark.parametrize("search", SEARCHES)
def test_a_real_shift_changes_the_columns(search):
    previous = select(day(0, (1.0, 0.7, 0.0)), search)
    first, later = (
        previous.features,
        select(day(1, (1.0, 0.0, 0.7)), search, previous=previous).features,
    )
    assert sorted(name[:2] for name in first) == ["g0", "g1"]
    assert sorted(name[:2] for name in later) == ["g0", "g2"] and len({*first} & {*later}) == 1


@pytest.mark.parametrize("search", SEARCHES)
def test_a_clearly_better_rival_displaces_a_preferred_column(search):
    rng = np.random.default_rng(5)
    cause = rng.normal(size=8000)
    table = pa.table(
        {"old": cause + rng.normal(size=8000), "new": cause, "y": drawn(rng, 2 * cause)}
    )
    assert select(table, search, preferred=["old"]).features == ["new"]


def test_a_very_wide_table_is_screened_and_says_so():
    rng = np.random.default_rng(6)
    x = (rng.random((MAX_SEARCHED + 100, 3000)) < 0.1).astype(float)
    columns = {f"v[{i}]": column for i, column in enumerate(x)}
    selection = select(pa.table({**columns, "y": drawn(rng, 2 * x[-3:].sum(axis=0) - 1)}))
    assert set(selection.features) == set(list(columns)[-3:])
    reasons = selection.to_pandas().reason
    assert len(reasons) == len(columns) and reasons.str.contains("on their own").sum() == 100


@pytest.mark.parametrize("search", SEARCHES)
def test_missing_constant_and_many_valued_columns_are_handled(search):
    rng = np.random.default_rng(7)
    town, amount = rng.zipf(1.3, 20_000) % 3000, rng.normal(size=20_000)
    absent = rng.random(20_000) < 0.2
    table = pa.table(
        {
            "empty": pa.nulls(20_000, pa.float64()),
            "constant": np.ones(20_000),
            "town": words(town),
            "amount": pa.array(amount, mask=absent),
            "y": drawn(rng, town % 2 + np.where(absent, -2, amount)),
        }
    )
    assert set(select(table, search).features) == {"town", "amount"}
    assert len(select(table, search, num_features=4).to_pandas().query("selected")) == 4


def test_a_label_of_one_class_selects_nothing():
    table = pa.table({**noise(np.random.default_rng(8), 100), "y": np.ones(100, bool)})
    assert [select(table, search).features for search in SEARCHES] == [[]] * 3


@pytest.mark.parametrize("search", [*SEARCHES, "rank"])
def test_a_table_of_ids_alone_selects_nothing_and_names_them(search):
    rows = np.arange(2000)
    table = pa.table({"row": rows, "customer": words(rows % 500), "y": rows % 2})
    selection = select(table, search)
    assert selection.features == [] and list(selection.left_out) == ["row", "customer"]
    assert all(why.startswith("id-like") for why in selection.to_pandas().reason)
