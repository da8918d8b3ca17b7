"""Fitting on Arrow tables without Spark, through the same kernels that the tasks run."""

import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.csv

from sparkid3.core.counter import MemoryCounter
from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.column_stats import (
    BinMapper,
    ColumnSpec,
    TableCounts,
    table_stats,
    with_rare_values_pooled,
)
from sparkid3.core.data.label_bins import LabelBins
from sparkid3.core.data.value_counts import add_up, with_classes
from sparkid3.core.options import GrowOptions
from sparkid3.core.tree.regression import REGRESSION_BINS
from sparkid3.core.tree.trainer import Trainer
from sparkid3.spark.arrow.block_counter import BlockCounter
from sparkid3.spark.arrow.blocks import stored_array
from sparkid3.spark.arrow.encoding import encode
from sparkid3.spark.weights import Weighting


def read_reference(folder, name):
    """A reference data set, with nominal columns as text, and its expected answers."""
    expected = json.loads((folder / f"{name}.expected.json").read_text())
    types = {column: pa.string() for column in [*expected["nominal"], expected["label"]]}
    options = pa.csv.ConvertOptions(column_types=types, strings_can_be_null=True, null_values=[""])
    return pa.csv.read_csv(folder / f"{name}.csv", convert_options=options), expected


def _kind(arrow_type):
    if pa.types.is_timestamp(arrow_type):
        return "timestamp" if arrow_type.tz else "timestamp_ntz"
    if pa.types.is_integer(arrow_type):
        return "integer"
    kinds = {"bool": "boolean", "double": "double", "float": "float", "date32[day]": "date"}
    return kinds.get(str(arrow_type), "string")


def stats_of_arrays(
    table, label, guarded=True, binning="quantile", for_tree=False, label_bins=None
):
    """The table's statistics, and a counter over its rows."""
    kinds = {field.name: _kind(field.type) for field in table.schema}
    specs = [
        ColumnSpec(name, kind, kind not in ("string", "boolean"), guarded)
        for name, kind in kinds.items()
        if name != label or label_bins
    ]
    bins = None
    if label_bins:
        specs.sort(key=lambda spec: spec.name == label)
        specs[-1] = ColumnSpec(label, "double", ordered=True)
        values = _count(table, [specs[-1]] * 2, BinMapper("digest"), LabelBins.single())
        bins = LabelBins.of(label, values.columns[0][1], label_bins)
    specs.append(specs[-1] if bins else ColumnSpec(label, kinds[label]))
    counts = _count(table, specs, BinMapper(binning, textbook=not guarded), bins)
    stats = replace(table_stats(counts, {}), label_bins=bins)
    stats = with_rare_values_pooled(stats) if for_tree and guarded else stats
    block = _block(table, [*stats.features, stats.label])
    bundles = Bundles(stats.widths) if binning == "quantile" else None
    rows = encode(block, stats.features, stats.label, Weighting(), bundles)
    return stats, MemoryCounter(rows, stats.widths, len(stats.totals))


def _block(table, specs):
    columns = [stored_array(table[spec.name], spec.kind) for spec in specs]
    return pa.table(columns, names=[str(i) for i in range(len(specs))])


def _count(table, specs, bin_mapper, bins):
    block_counter = BlockCounter(specs, Weighting(), bins and bins.ends)
    block_counter.add(block_counter.usable(_block(table, specs)))
    own = list(block_counter.classes)
    *totals, by_class = (
        add_up([with_classes(parts[0], own, sorted(own))], spec.ordered)
        for spec, parts in zip(specs, block_counter.parts, strict=True)
    )
    columns = [
        (spec, bin_mapper(spec, counts)) for spec, counts in zip(specs, totals, strict=False)
    ]
    left_out = block_counter.rows_left_out
    return TableCounts(specs[-1], by_class, columns, 1, left_out, textbook=bin_mapper.textbook)


def fit_arrays(table, label, class_weight=None, **options):
    options = GrowOptions(**options)
    bins = REGRESSION_BINS if options.regression else None
    stats, counter = stats_of_arrays(
        table, label, not options.textbook, for_tree=True, label_bins=bins
    )
    trainer = Trainer(stats, options, class_weight)
    grown = trainer.grow(counter, trainer.candidates())
    return trainer.released(trainer.finish(grown, counter))
