"""Selecting on Arrow tables without Spark."""

import pyarrow as pa

from sparkid3.core.counter import MemoryCounter
from sparkid3.core.data.bundles import Bundles
from sparkid3.core.selection.bands import first_binning
from sparkid3.core.selection.search import SearchOptions
from sparkid3.core.selection.selector import make_evaluator, select_columns
from sparkid3.spark.arrow.blocks import stored_array
from sparkid3.spark.arrow.encoding import encode
from sparkid3.spark.weights import Weighting
from support.fitting import stats_of_arrays


def counter_maker(table):
    def make_counter(row_major, stats):
        features = [*stats.features, stats.label]
        block = pa.table({f.name: stored_array(table[f.name], f.kind) for f in features})
        bundles = Bundles(stats.widths) if row_major else None
        rows = encode(block, stats.features, stats.label, Weighting(), bundles)
        return MemoryCounter(rows, stats.widths, len(stats.totals))

    return make_counter


def select(
    table,
    search="forward",
    evaluator="gain",
    label="y",
    textbook=False,
    forced=(),
    preferred=(),
    previous=None,
    **more,
):
    stats, _ = stats_of_arrays(table, label, binning=first_binning(textbook))
    options = SearchOptions(search, **more)
    judge = make_evaluator(evaluator, options, textbook, "")
    names = tuple(feature.name for feature in stats.features)
    return select_columns(
        stats,
        counter_maker(table),
        judge,
        options,
        names,
        forced,
        tuple(preferred),
        textbook,
        previous,
    )
