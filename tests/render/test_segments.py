from dataclasses import replace

import pytest
from render import trees
from render.random_trees import random_tree
from scipy.stats import binomtest

from sparkid3.core.errors import InputError
from sparkid3.tree import Tree

TREE = trees.banded_tree()


def test_segments_print_highest_rate_first_with_short_rules():
    lines = [" ".join(line.split()) for line in str(TREE.segments()).split("\n")]
    assert lines[:4] == [
        "y = yes in 37.5% of 400 rows",
        "",
        "segment rows share rate 95% lift",
        "(25 < age <= 40 or missing) and city in {Oslo, Rome} 100 25% 90.0% 82.6-94.5 2.40",
    ]


def test_the_figures_are_the_observed_ones_with_wilsons_interval():
    frame = TREE.segments().to_pandas()
    assert list(frame) == ["leaf", "rule", "rows", "share", "rate", "low", "high", "lift"]
    assert frame.rate.is_monotonic_decreasing and frame.share.sum() == pytest.approx(1)
    for segment in frame.itertuples():
        hits = TREE.node(segment.leaf).counts["yes"]
        interval = binomtest(hits, segment.rows).proportion_ci(method="wilson")
        assert (segment.low, segment.high) == pytest.approx(tuple(interval))
        assert segment.lift == pytest.approx(hits / segment.rows / 0.375)


def test_copies_of_rows_do_not_narrow_the_interval():
    tripled = Tree(replace(TREE.flat, counts=3 * TREE.flat.counts, evidence=1 / 3))
    assert tripled.segments()[0].low == pytest.approx(TREE.segments()[0].low)


def test_segments_say_which_class_they_show():
    assert str(TREE.segments(label="no")).startswith("y = no in 62.5%")
    assert Tree(replace(TREE.flat, positive=None)).segments().label == "yes"  # the rarest
    with pytest.raises(InputError, match="the classes of 'y' are no, yes"):
        TREE.segments(label="maybe")


def test_a_numeric_labels_segments_give_means():
    segments = trees.as_regression(TREE).segments()
    assert str(segments).startswith("price averages 375 over 400 rows")
    assert (segments[0].rate, segments[0].high) == pytest.approx((900, 900 + 1.96 * 15), abs=0.01)


def test_fewer_segments_are_the_leaves_of_the_pruned_tree():
    pruned, segments = TREE.pruned(4), TREE.segments(4)
    assert pruned.n_leaves == len(segments) == 4
    assert [pruned.node(each.leaf).rule for each in segments] == [each.rule for each in segments]
    with pytest.raises(InputError, match="number of leaves is 0"):
        TREE.pruned(0)


def test_a_long_rule_is_wrapped_when_printed_and_whole_in_pandas():
    segments = random_tree(0).segments(30)
    assert max(map(len, segments.to_pandas().rule)) > 150
    assert max(map(len, str(segments).split("\n"))) < 120
