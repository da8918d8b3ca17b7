"""Fitting on Arrow tables without Spark, through the same kernels that the tasks run."""

import json

import pyarrow as pa
import pyarrow.csv

from sparkid3.core.counter import MemoryCounter
from sparkid3.core.data.column_stats import BinMapper, ColumnSpec, TableCounts, table_stats
from sparkid3.core.data.value_counts import add_up, with_classes
from sparkid3.core.options import GrowOptions
from sparkid3.core.tree.trainer import Trainer, without_unused_values
from sparkid3.spark.arrow.blocks import BlockCounter, encode, stored_array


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


def stats_of_arrays(table, label, guarded=True, binning="quantile"):
    """A survey of the table, and a counter over its rows."""
    kinds = {field.name: _kind(field.type) for field in table.schema}
    specs = [
        ColumnSpec(name, kind, kind not in ("string", "boolean"), guarded)
        for name, kind in kinds.items()
        if name != label
    ] + [ColumnSpec(label, kinds[label])]
    block = pa.table({spec.name: stored_array(table[spec.name], spec.kind) for spec in specs})
    block_counter = BlockCounter(specs, None)
    block_counter.add(block)
    own = list(block_counter.classes)
    counts = [
        BinMapper(binning)(spec, add_up([with_classes(parts[0], own, sorted(own))], spec.ordered))
        for spec, parts in zip(specs, block_counter.parts, strict=True)
    ]
    columns = list(zip(specs[:-1], counts, strict=False))
    stats = table_stats(
        TableCounts(specs[-1], counts[-1], columns, 1, block_counter.rows_left_out), {}
    )
    block = block.select([feature.name for feature in stats.features] + [label])
    rows = encode(block, stats.features, stats.label, None, row_major=binning == "quantile")
    return stats, MemoryCounter(rows, stats.widths, len(stats.totals))


def fit_arrays(table, label, class_weight=None, **options):
    options = GrowOptions(**options)
    stats, counter = stats_of_arrays(table, label, guarded=not options.textbook)
    trainer = Trainer(stats, options, class_weight)
    return without_unused_values(trainer.finish(trainer.grow(counter, range(len(stats.features)))))
