"""Fitting on Arrow tables without Spark, through the same kernels that the tasks run."""

import json

import pyarrow as pa
import pyarrow.csv

from sparkid3.core.counter import MemoryCounter
from sparkid3.core.options import GrowOptions
from sparkid3.core.survey import ColumnSpec, Finisher, Surveyed, make_survey
from sparkid3.core.training import Trainer, for_release
from sparkid3.core.values import add_up, with_classes
from sparkid3.spark.blocks import BlockSurveyor, encode, stored_array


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


def survey_arrays(table, label, guarded=True, binning="quantile"):
    """A survey of the table, and a counter over its rows."""
    kinds = {field.name: _kind(field.type) for field in table.schema}
    specs = [
        ColumnSpec(name, kind, kind not in ("string", "boolean"), guarded)
        for name, kind in kinds.items()
        if name != label
    ] + [ColumnSpec(label, kinds[label])]
    block = pa.table({spec.name: stored_array(table[spec.name], spec.kind) for spec in specs})
    surveyor = BlockSurveyor(specs, None)
    surveyor.add(block)
    own = list(surveyor.classes)
    counts = [
        Finisher(binning)(spec, add_up([with_classes(parts[0], own, sorted(own))], spec.ordered))
        for spec, parts in zip(specs, surveyor.parts, strict=True)
    ]
    columns = list(zip(specs[:-1], counts, strict=False))
    survey = make_survey(Surveyed(specs[-1], counts[-1], columns, 1, surveyor.rows_left_out), {})
    block = block.select([feature.name for feature in survey.features] + [label])
    rows = encode(block, survey.features, survey.label, None, row_major=binning == "quantile")
    return survey, MemoryCounter(rows, survey.widths, len(survey.totals))


def fit_arrays(table, label, class_weight=None, **options):
    options = GrowOptions(**options)
    survey, counter = survey_arrays(table, label, guarded=not options.textbook)
    trainer = Trainer(survey, options, class_weight)
    return for_release(trainer.finish(trainer.grow(counter, range(len(survey.features)))))
