"""Bundled rows give the histograms that plain counting gives, for nodes of every size."""

import numpy as np
import pytest

from sparkid3.core.counter import parallel_bincount
from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.encoded_rows import EncodedRows, code_dtype
from sparkid3.core.threads import in_threads
from sparkid3.core.tree import histogram_builder
from sparkid3.core.tree.histogram import NodeBatches
from sparkid3.core.tree.histogram_builder import HistogramBuilder

ROWS, CLASSES = 20_000, 4


def bundled(codes, widths):
    bundles = Bundles(widths)
    packed = np.zeros((len(codes), bundles.row_length), np.int64)
    for column, own in enumerate(codes.T):
        packed[:, bundles.of_column[column]] += own * bundles.step[column]
    return packed.astype(code_dtype(widths)), bundles


@pytest.mark.parametrize("tools", [(), (in_threads, parallel_bincount)], ids=["task", "driver"])
@pytest.mark.parametrize("seed", range(12))
def test_every_way_of_counting_equals_adding_one_row_at_a_time(seed, tools, monkeypatch):
    if seed % 4 > 1:  # so that these few rows are sorted in halves and counted in many chunks
        monkeypatch.setattr(histogram_builder, "_ROWS_IN_A_STEP", 3000)
        monkeypatch.setattr(histogram_builder, "_KEYS_AT_ONCE", 3000)
    rng = np.random.default_rng(seed)
    widths = rng.choice([1, 2, 3, 5, 16, 32, 33, 256, 700 * (seed % 2) + 4], rng.integers(1, 45))
    codes = rng.integers(0, widths, (ROWS, len(widths)))
    # A few nodes are large and most are tiny. Odd ones are not asked for.
    nodes = np.minimum(rng.pareto(0.7, ROWS), 300).astype(np.int32)
    labels = rng.integers(0, CLASSES, ROWS).astype(np.uint8)
    weights = rng.integers(1, 2**30, ROWS) if seed % 3 == 0 else None
    packed, bundles = bundled(codes, widths)
    rows = EncodedRows(packed, labels, weights, nodes, bundles)
    assert np.array_equal(rows.of_columns(range(len(widths))).codes, codes)

    wanted = np.unique(nodes[nodes % 2 == 0])
    columns = np.flatnonzero(rng.random(len(widths)) < 0.8 + (seed < 6))
    sizes = np.array([np.bincount(labels[nodes == node], minlength=CLASSES) for node in wanted])
    batches = NodeBatches.plan(wanted, sizes, columns, widths[columns])
    expected = np.zeros((nodes.max() + 1, CLASSES, batches.widths.sum()), np.int64)
    places = nodes[:, None], labels[:, None], codes[:, columns] + batches.offsets
    np.add.at(expected, places, 1 if weights is None else weights[:, None])
    builder = HistogramBuilder(rows, batches, *tools)
    for batch in range(batches.n_batches):
        histogram, (n_classes, n_slots) = builder.count(batch), batches.shape(batch)
        found = np.zeros((n_classes, n_slots), np.int64)
        found[:, histogram.slots] = histogram.counts
        own = batches.nodes[batches.span(batch)]
        for node, table in zip(own, np.split(found, len(own), axis=1), strict=True):
            held = expected[node][expected[node].any(axis=1)]
            assert np.array_equal(table[: len(held)], held) and not table[len(held) :].any()


def test_narrow_columns_take_a_fraction_of_the_room():
    assert Bundles(np.full(64, 4)).row_length == 16
    assert Bundles(np.array([256, 33, 2])).n_bundles == 3
