"""The best subtree of a given size."""

from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from support.fitting import fit_arrays
from support.trees import naive_entropy, random_categories, random_mixed

from sparkid3.core.errors import InputError
from sparkid3.core.tree.leaf_values import with_threshold
from sparkid3.core.tree.predictor import node_of
from sparkid3.core.tree.pruning import best_subtree
from sparkid3.tree import Tree


def loss(tree, node):
    labels = np.repeat(np.arange(tree.counts.shape[1]), tree.counts[node].astype(int)).tolist()
    return naive_entropy(labels) * len(labels)


def every_subtree(tree, node=0):
    """The leaves and the loss of each."""
    below = [every_subtree(tree, child) for child in tree.children(node)]
    split = (
        [tuple(map(sum, zip(*parts, strict=True))) for parts in product(*below)] if below else []
    )
    return [(1, loss(tree, node)), *split]


@pytest.mark.parametrize("seed", range(4))
def test_a_textbook_subtree_equals_the_best_of_all_subtrees(seed):
    tree = fit_arrays(random_categories(seed, 80, columns=3), "y", textbook=True)
    subtrees = every_subtree(tree)
    for most in range(1, tree.n_leaves + 1):
        found = best_subtree(tree, most)
        total = sum(loss(found, leaf) for leaf in np.flatnonzero(found.feature < 0))
        assert total == pytest.approx(min(each for leaves, each in subtrees if leaves <= most))


@pytest.mark.parametrize("most", [1, 2, 3, 5, 9, 17])
def test_rows_reach_the_leaves_that_count_them_and_max_leaves_gives_the_same_tree(most):
    table = random_mixed(3, 3000)
    small = best_subtree(fit_arrays(table, "y"), most)
    assert most - 1 <= small.n_leaves <= most
    stops = np.bincount([node_of(small, row) for row in table.to_pylist()], minlength=small.n_nodes)
    assert np.array_equal(stops, small.counts.sum(axis=1) * (small.feature < 0))
    assert Tree(fit_arrays(table, "y", max_leaves=most)).to_text() == Tree(small).to_text()
    assert Tree.from_json(Tree(small).to_json()).to_text() == Tree(small).to_text()


def test_bands_join_when_a_split_has_more_branches_than_there_is_room_for():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, 50_000)
    tree = fit_arrays(pa.table({"x": x, "y": rng.random(50_000) < (x + 0.5) / 10}), "y")
    small = best_subtree(with_threshold(tree, None, 0.1), 2)
    assert (tree.n_leaves, tree.depth) == (10, 1)
    assert [node.branch for node in Tree(small).root.children] == ["x <= 4", "x > 4"]
    assert small.probabilities[1:, 1] == pytest.approx([0.25, 0.75], abs=0.01)
    assert small.prediction.tolist() == [1, 1, 1]
    with pytest.raises(InputError, match="1 or more"):
        best_subtree(tree, 0)
