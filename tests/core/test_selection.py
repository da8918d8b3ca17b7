"""Searches and evaluators, against Weka, naive implementations and planted problems."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import mutual_info_score
from support.fitting import read_reference, stats_of_arrays
from support.selecting import select
from support.trees import NOMINAL_SETS, naive_gain, random_categories, words

from sparkid3.core.errors import InputError
from sparkid3.core.selection.search import SearchOptions
from sparkid3.core.selection.selector import make_evaluator
from sparkid3.core.selection.subset_table import SubsetScores

SEARCHES = ["forward", "backward", "bidirectional"]


def scores_of(table, guarded=True):
    stats, counter = stats_of_arrays(table, "y", guarded, binning="mdl")
    return SubsetScores(stats, lambda _: counter)


def reference(folder, name):
    table, expected = read_reference(folder, name)
    return table.rename_columns({expected["label"]: "y"}), expected


@pytest.mark.parametrize("name", NOMINAL_SETS)
def test_cfs_and_consistency_give_the_textbook_subsets(shared_data, name):
    table, expected = reference(shared_data, name)
    for search, evaluator, answer in [
        ("forward", "cfs", expected["cfs_forward"]["textbook"]),
        ("backward", "cfs", expected["cfs_backward"]["textbook"]),
        ("forward", "consistency", expected["consistency_forward"]),
    ]:
        selection = select(table, search, evaluator, textbook=True)
        assert set(selection.features) == set(answer["subset"])
        assert selection.score == pytest.approx(answer["merit"], abs=1e-9)


def test_the_weather_table_starts_with_outlook(shared_data):
    table, _ = reference(shared_data, "play-tennis")
    assert select(table).features == ["Outlook", "Humidity"]
    textbook = select(table, textbook=True)
    assert (textbook.features[0], round(textbook.score, 3)) == ("Outlook", 0.940)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("name", ["monks-1-train", "monks-1-test"])
def test_every_search_solves_monk_1(shared_data, name, search):
    assert set(select(reference(shared_data, name)[0], search).features) == {"a1", "a2", "a5"}


@pytest.mark.parametrize("criterion", ["mrmr", "jmi", "cmim"])
def test_greedy_criteria_agree_with_a_plain_implementation(criterion):
    table = random_categories(4, rows=600, columns=9)
    x = {name: np.array(table[name].fill_null("-").to_pylist(), str) for name in table.column_names}
    y, info = x.pop("y"), mutual_info_score

    def merit(name, chosen):
        together = [info(np.char.add(x[name], x[other]), y) for other in chosen]
        if not chosen:
            return info(x[name], y)
        if criterion == "mrmr":
            return info(x[name], y) - np.mean([info(x[name], x[other]) for other in chosen])
        if criterion == "jmi":
            return sum(together)
        return min(both - info(x[other], y) for both, other in zip(together, chosen, strict=True))

    chosen, merits = [], []
    for _ in range(6):
        best = max((name for name in x if name not in chosen), key=lambda name: merit(name, chosen))
        merits.append(merit(best, chosen) / np.log(2))
        chosen.append(best)
    selection = select((table), evaluator=criterion, num_features=6)
    assert selection.features == chosen
    assert [step.score for step in selection.steps[:-1]] == pytest.approx(merits, abs=1e-9)


def planted(seed, signal=True, rows=20_000):
    """Three columns that matter, an XOR pair, two copies, an id and noise, in shuffled order."""
    rng = np.random.default_rng(seed)
    x = {name: rng.integers(0, rng.integers(2, 6), rows) for name in ("t0", "t1", "t2")}
    x |= {name: rng.integers(0, 2, rows) for name in ("xa", "xb")}
    odds = sum(x[name] % 2 - 0.5 for name in ("t0", "t1", "t2")) * 1.2 + 2 * (x["xa"] ^ x["xb"]) - 1
    y = rng.random(rows) < 1 / (1 + np.exp(-odds * signal))
    x |= {"t0 copy": 9 - x["t0"], "xa copy": 1 - x["xa"], "id": np.arange(rows)}
    x |= {f"n{i}": rng.integers(0, rng.integers(2, 9), rows) for i in range(22)}
    return pa.table({**{str(name): words(x[name]) for name in rng.permutation(list(x))}, "y": y})


@pytest.mark.parametrize("search", SEARCHES)
def test_planted_columns_are_found_and_nothing_else(search):
    found = [select((planted(seed)), search).features for seed in range(10)]
    originals = [sorted(name.removesuffix(" copy") for name in names) for names in found]
    assert originals.count(["t0", "t1", "t2", "xa", "xb"]) >= 9


@pytest.mark.parametrize("search", SEARCHES)
def test_nothing_is_selected_from_pure_noise(search):
    found = [select((planted(seed, signal=False)), search).features for seed in range(4)]
    assert found == [[]] * 4


@pytest.mark.parametrize("search", SEARCHES)
def test_ten_equally_useful_columns_are_all_kept(search):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 5, (16, 20_000))
    y = x[:10].sum(axis=0) + rng.normal(0, 2, 20_000) > 20
    selection = select((pa.table({**{f"c{i}": words(c) for i, c in enumerate(x)}, "y": y})), search)
    assert set(selection.features) == {f"c{i}" for i in range(10)}


@pytest.mark.parametrize("search", SEARCHES)
def test_an_xor_pair_is_found_after_the_groups_have_grown_too_small(search):
    rng = np.random.default_rng(1)
    x, (a, b) = rng.integers(0, 5, (12, 20_000)), rng.integers(0, 2, (2, 20_000))
    y = x[:8].sum(axis=0) + 3 * (a ^ b) + rng.normal(0, 1, 20_000) > 17.5
    columns = {**{f"c{i}": words(c) for i, c in enumerate(x)}, "a": words(a), "b": words(b)}
    selection = select((pa.table({**columns, "y": y})), search)
    assert set(selection.features) == {"a", "b", *(f"c{i}" for i in range(8))}


def test_a_faint_but_real_column_is_kept_on_a_million_rows():
    rng = np.random.default_rng(2)
    x = rng.integers(0, 6, (7, 1_000_000))
    y = rng.random(1_000_000) < 1 / (1 + np.exp(-(x[:3].sum(axis=0) - 7.5) / 2 - 0.3 * (x[3] % 2)))
    table = pa.table({**{f"c{i}": words(c) for i, c in enumerate(x)}, "y": y})
    scores = scores_of(table)
    assert scores.one("c3").gain < 0.003 * scores.one().class_entropy
    assert set(select(table).features) == {"c0", "c1", "c2", "c3"}


def test_a_function_of_two_chosen_columns_is_redundant():
    a, b = np.random.default_rng(3).integers(0, 4, (2, 20_000))
    table = pa.table({"a": words(a), "b": words(b), "both": words(a + b > 3), "y": a * 4 + b})
    assert select(table).features in (["a", "b"], ["b", "a"])


def test_the_result_accounts_for_every_column():
    selection = select(planted(0))
    dropped = ({"t0", "t0 copy"} - set(selection.features)).pop()
    assert selection.left_out[dropped].startswith("redundant with t0")
    partner = ({"xa", "xa copy"} - set(selection.features)).pop()
    assert selection.left_out[partner].startswith("redundant with xa")
    assert selection.left_out["id"].startswith("id-like")
    assert selection.left_out["n0"] == "no gain beyond chance"
    assert len(selection.features) + len(selection.left_out) == 30
    assert "nor any pair (406 of 406 tried)" in selection.stop_reason
    assert len(selection.steps[0].runners_up) == 3


def test_the_cap_on_pairs_is_kept_and_reported():
    assert "(10 of 406 tried)" in select((planted(0, False)), max_pairs=10).stop_reason


@pytest.mark.parametrize("search", [*SEARCHES, "rank"])
@pytest.mark.parametrize("wanted", [1, 2, 7])
def test_the_number_of_features_is_exact_and_forced_columns_stay(search, wanted):
    features = select((planted(1, rows=3000)), search, forced=("n3",), num_features=wanted).features
    assert len(set(features)) == wanted and "n3" in features


def test_the_rank_search_keeps_the_top_or_those_above_a_threshold(shared_data):
    table, _ = reference(shared_data, "play-tennis")
    assert select(table, "rank", textbook=True, num_features=3).features == [
        "Outlook",
        "Humidity",
        "Windy",
    ]
    assert select(table, "rank", textbook=True, threshold=0.15).features == ["Outlook", "Humidity"]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_preferred_column_holds_its_place_against_its_copy(search):
    table = planted(2)
    for incumbent in ("t0", "t0 copy"):
        assert incumbent in select(table, search, preferred=(incumbent,)).features


def test_a_function_can_be_the_evaluator(shared_data):
    def gain_less_cost(features, table):
        return table.one(*features).gain - 0.2 * len(features) - ("Outlook" in features)

    assert (
        "Outlook"
        not in select(reference(shared_data, "play-tennis")[0], evaluator=gain_less_cost).features
    )


def test_a_greedy_criterion_cannot_search_backward():
    with pytest.raises(InputError, match=r"mrmr.*forward"):
        make_evaluator("mrmr", SearchOptions("backward"), False, "")


def test_joint_keys_neither_overflow_nor_collide():
    rng = np.random.default_rng(4)
    x = rng.integers(0, 200, (40, 150))[:, rng.integers(0, 150, 900)]
    y = rng.integers(0, 3, 900)
    scores = scores_of(
        pa.table({**{f"c{i}": words(c) for i, c in enumerate(x)}, "y": y}), guarded=False
    )
    assert scores.one(*scores.index).gain == pytest.approx(
        naive_gain(map(tuple, x.T), y), abs=1e-12
    )
    commas = pa.table({"p": ["a,b", "a"], "q": ["c", "b,c"], "y": [0, 1]})
    assert scores_of(commas, guarded=False).one("p", "q").groups == 2
