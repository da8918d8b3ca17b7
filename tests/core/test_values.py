"""Value counts, bins and leaks."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from support.fitting import read_reference, stats_of_arrays
from support.trees import words

from sparkid3.core.data.binning import MAX_BINS, quantile_bins
from sparkid3.core.data.matching import bin_codes
from sparkid3.core.data.schema import Feature
from sparkid3.core.data.value_counts import MAX_EXACT_VALUES, add_up, count_positions, round_numbers

ROWS = 150_000
DRAWS = {
    "normal": lambda rng: rng.normal(0, 1, ROWS),
    "heavy tail": lambda rng: rng.lognormal(0, 5, ROWS),
    "timestamps": lambda rng: 1_800_000_000_000_000 + rng.integers(0, 10**11, ROWS),
    "narrow": lambda rng: 40.7 + rng.random(ROWS) / 1e4,
}


def counted(numbers, labels, parts=1):
    pieces = zip(np.array_split(numbers, parts), np.array_split(labels, parts), strict=True)
    counts = []
    for x, y in pieces:
        values, positions, shift = round_numbers(x, x == x)
        counts.append(replace(count_positions(values, positions, y), shift=shift))
    return add_up(counts, ordered=True)


@pytest.mark.parametrize("name", DRAWS)
def test_fine_bins_depend_on_neither_order_nor_division(name):
    rng = np.random.default_rng(0)
    numbers, labels = DRAWS[name](rng), rng.integers(0, 3, ROWS)
    whole, order = counted(numbers, labels), np.argsort(numbers)
    assert whole.shift and MAX_EXACT_VALUES / 3 < len(whole.values) <= MAX_EXACT_VALUES
    for other in (counted(numbers, labels, 7), counted(numbers[order], labels[order], 2)):
        assert np.array_equal(other.values, whole.values)
        assert np.array_equal(other.dense(3), whole.dense(3))


@pytest.mark.parametrize("name", DRAWS)
def test_bins_are_near_quantiles_and_hold_the_rows_that_their_edges_say(name):
    numbers = DRAWS[name](np.random.default_rng(1))
    bins = quantile_bins(counted(numbers, np.zeros(ROWS, np.uint8), 3))
    assert np.array_equal(bins.rows[1:], np.bincount(np.searchsorted(bins.values, numbers)))
    assert len(bins.values) == MAX_BINS
    assert bins.rows.max() < 1.2 * ROWS / MAX_BINS


def test_a_dominant_value_takes_one_bin_to_itself():
    rng = np.random.default_rng(2)
    numbers = np.where(rng.random(ROWS) < 0.92, 0.0, rng.normal(0, 1000, ROWS))
    bins = quantile_bins(counted(numbers, np.zeros(ROWS, np.uint8)))
    assert 250 <= len(bins.values) <= MAX_BINS
    assert bins.rows.max() == np.count_nonzero(numbers == 0)


def leaks(table, label):
    stats, _ = stats_of_arrays(table, label)
    return {leak.feature: leak.reason for leak in stats.leaks(range(len(stats.features)))}


def test_columns_that_give_the_label_or_the_rare_class_away_are_flagged():
    rng = np.random.default_rng(3)
    churned = rng.random(5000) < 0.03
    table = {
        "status": words(churned),
        "cancelled": pa.array(rng.random(5000), mask=~churned),
        "refund": np.where(churned & (rng.random(5000) < 0.7), 50.0, 0.0),
        "tenure": rng.normal(0, 1, 5000) - churned,
        "y": churned,
    }
    assert leaks(pa.table(table), "y") == {
        "status": "its value gives the label away",
        "cancelled": "whether it is missing gives the label away",
        "refund": "its value gives the rare class True away",
    }


@pytest.mark.parametrize("name", ["adult", "vote", "iris", "car", "credit-g", "play-tennis"])
def test_honest_columns_are_not_flagged(shared_data, name):
    table, expected = read_reference(shared_data, name)
    assert leaks(table, expected["label"]) == {}


@pytest.mark.parametrize("name", DRAWS)
def test_the_grid_finds_the_bins_that_a_binary_search_finds(name):
    numbers = DRAWS[name](np.random.default_rng(4))
    edges = np.unique(numbers[:200])
    if numbers.dtype.kind == "f":
        numbers[-4:], edges[0] = (np.inf, -np.inf, 1e308, -1e308), -np.inf
    found = bin_codes(Feature("x", "double", True, edges), numbers)
    assert np.array_equal(found, np.searchsorted(edges[:-1], numbers) + 1)
