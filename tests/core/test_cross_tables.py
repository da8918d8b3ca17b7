"""Counting pairs through bundles gives the tables that counting each pair alone gives."""

from itertools import permutations

import numpy as np
import pytest

from sparkid3.core.data.encoded_rows import EncodedRows
from sparkid3.core.stats.cross_tables import Grouping, pair_counts, pair_tables


@pytest.mark.parametrize("n_rows", [1, 30, 2000, 150_000])
@pytest.mark.parametrize(("n_classes", "weighted"), [(2, False), (3, True), (300, False)])
def test_each_table_equals_adding_one_row_at_a_time(n_rows, n_classes, weighted):
    rng, sizes = np.random.default_rng(n_rows), [3, 1, 2, 40, 2, 5, 4]
    codes = rng.integers(0, 50, (n_rows, len(sizes))).astype(np.uint8)
    labels = rng.integers(0, n_classes, n_rows).astype(np.min_scalar_type(n_classes))
    weights = rng.integers(1, 2**30, n_rows) if weighted else None
    groupings = [Grouping(i, rng.permutation(50) % size) for i, size in enumerate(sizes)]
    pairs = list(permutations(groupings, 2))
    counts = pair_counts(EncodedRows(codes, labels, weights), pairs, n_classes)
    for pair, table in zip(pairs, pair_tables(counts, pairs), strict=True):
        expected = np.zeros((pair[0].size, pair[1].size, n_classes), np.int64)
        groups = (each.group_of_code[codes[:, each.column]] for each in pair)
        np.add.at(expected, (*groups, labels), weights if weighted else 1)
        assert np.array_equal(table, expected)
