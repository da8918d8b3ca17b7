"""Default bands, their significance, and value tables, without Spark."""

import itertools
import math

import numpy as np
import pyarrow as pa
import pytest
from support.fitting import stats_of_arrays
from support.trees import words

from sparkid3.core.data.supervised_binning import optimal_ends
from sparkid3.core.errors import InputError
from sparkid3.core.selection.ranking import rank_columns
from sparkid3.core.stats.entropy import impurity


def ranked(columns, by="adjusted_gain", **options):
    stats, _ = stats_of_arrays(pa.table(columns), "y")
    return rank_columns(stats, by, **options)


def test_three_peaks_in_the_day_are_found():
    rng = np.random.default_rng(0)
    hour = rng.integers(0, 24, 3000)
    y = rng.random(3000) < np.where(np.isin(hour, [7, 8, 12, 13, 18, 19]), 0.45, 0.15)
    (row,) = ranked({"hour": hour, "y": y}).features
    assert row.cuts == [6.5, 8.5, 11.5, 13.5, 17.5, 19.5] and row.distinct == 24
    assert row.gain == pytest.approx(0.06, abs=0.015) and row.p_value < 1e-12


def test_a_narrow_hump_in_a_continuous_column_is_found():
    rng = np.random.default_rng(1)
    x = rng.random(5000)
    y = rng.random(5000) < np.where(abs(x - 0.5) < 0.03, 0.6, 0.3)
    assert ranked({"x": x, "y": y}).features[0].cuts == pytest.approx([0.47, 0.53], abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_bands_are_the_best_of_all_divisions(seed):
    table = np.random.default_rng(seed).integers(1, 40, (9, 2)).astype(float)
    charge = math.log(8) / 2 + 2.75

    def cost(cuts):
        return sum(impurity(band.sum(axis=0)) + charge for band in np.split(table, cuts))

    divisions = (list(c) for n in range(9) for c in itertools.combinations(range(1, 9), n))
    assert (optimal_ends(table, 0)[:-1] + 1).tolist() == min(divisions, key=cost)


@pytest.mark.parametrize("classes", [2, 5])
def test_searching_for_cuts_does_not_make_noise_significant(classes):
    rng = np.random.default_rng(classes)
    noise = {f"n{i}": rng.integers(0, 100, 1000) for i in range(400)}
    rows = ranked({**noise, "y": rng.integers(0, classes, 1000)}).features
    assert np.mean([row.p_value < 0.01 for row in rows]) <= 0.01
    assert np.mean([bool(row.cuts) for row in rows]) < 0.1
    assert abs(np.mean([row.adjusted_gain for row in rows])) < 1e-3


def test_copies_of_rows_change_no_figure_of_significance():
    rng = np.random.default_rng(2)
    x, c = rng.integers(0, 40, 900), rng.integers(0, 9, 900)
    y = rng.random(900) < 0.3 + 0.2 * (x > 20)
    once = ranked({"x": x, "c": words(c), "y": y})
    thrice = {"x": np.tile(x, 3), "c": words(np.tile(c, 3)), "y": np.tile(y, 3)}
    for one, three in zip(once.features, ranked(thrice).features, strict=True):
        assert three.cuts == one.cuts
        assert (three.adjusted_gain, three.p_value) == pytest.approx(
            (one.adjusted_gain, one.p_value)
        )


def graded(counts):
    """A table with each grade's (good, bad) rows."""
    rows = [(g, bad) for g, pair in counts.items() for bad in (0, 1) for _ in range(pair[bad])]
    return {"grade": [grade for grade, _ in rows], "y": [bool(bad) for _, bad in rows]}


def test_weights_of_evidence_and_information_value_follow_the_formula():
    ranking = ranked(graded({"a": (90, 10), "b": (60, 20), None: (50, 20)}), "information_value")
    table = ranking.values.to_pandas()
    good, bad = np.array([90, 60, 50]) / 200, np.array([10, 20, 20]) / 50
    assert list(table) == ["feature", "bin", "rows", "share", "rate", "lift", "woe", "iv"]
    assert table.bin.tolist() == ["a", "b", "(missing)"] and table.rows.tolist() == [100, 80, 70]
    assert table.lift.tolist() == pytest.approx([0.1 / 0.2, 0.25 / 0.2, 2 / 7 / 0.2])
    assert table.woe.tolist() == pytest.approx(np.log(bad / good))
    assert table.iv.tolist() == pytest.approx((bad - good) * np.log(bad / good))
    assert ranking.to_pandas().information_value[0] == pytest.approx(table.iv.sum())


def test_a_value_that_lacks_a_class_has_a_finite_weight_of_the_right_sign():
    counts = {"common": (990, 7), "never": (10, 0), "always": (0, 3)}
    woe = {row.bin: row.woe for row in ranked(graded(counts)).values.rows}
    assert woe["never"] == pytest.approx(-math.log(1 + 2 * 10 * 10 / 1000))
    assert woe["always"] == pytest.approx(math.log(1 + 2 * 3 * 1000 / 10))


def test_the_positive_class_can_be_named():
    table = graded({"a": (90, 10), "b": (60, 20)})
    usual, other = (ranked(table, positive_label=name).values for name in (None, False))
    assert (usual.positive, other.positive) == ("True", "False")
    assert [row.woe for row in other.rows] == pytest.approx([-row.woe for row in usual.rows])


def test_a_rankings_values_are_bounded_add_up_and_leave_ids_out():
    rng = np.random.default_rng(3)
    town = rng.integers(0, 300, 30_000)
    y = rng.random(30_000) < 0.2 + town / 600
    ranking = ranked({"id": words(np.arange(30_000)), "town": words(town), "y": y})
    (rows,) = ranking.values.by_feature().values()
    assert len(rows) == 50 and rows[-1].bin == "(251 other values)"
    assert sum(row.rows for row in rows) == 30_000
    assert sum(row.iv for row in rows) == pytest.approx(ranking.features[0].information_value)


def test_information_value_needs_two_classes():
    table = {"x": ["a", "b"] * 6, "y": [0, 1, 2] * 4}
    assert ranked(table).features[0].information_value is None
    with pytest.raises(InputError, match=r"two classes, but 'y' has 3"):
        ranked(table, "information_value")


def test_an_id_that_repeats_is_set_aside_and_its_values_are_not_kept():
    customer = np.arange(6000) % 500
    ranking = ranked({"customer": words(customer), "plan": words(customer % 3), "y": customer % 2})
    assert ranking.set_aside["customer"].startswith("id-like")
    assert list(ranking.values.by_feature()) == ["plan"]


def test_a_rare_tail_is_cut_off():
    amount = np.random.default_rng(4).lognormal(size=200_000)
    ranking = ranked({"amount": amount, "y": amount > np.quantile(amount, 0.999)})
    assert ranking.features[0].gain > 0.85 * ranking.class_entropy
