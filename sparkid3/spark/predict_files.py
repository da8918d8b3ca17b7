"""The `predict` command's fast route: tasks read the files, predict, and write Parquet."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext

from sparkid3.spark.arrow.blocks import BLOCK_CELLS, stored_array
from sparkid3.spark.arrow.routes import direct_source
from sparkid3.spark.column_types import arrow_type, kind_of
from sparkid3.spark.predict import Predictions
from sparkid3.spark.tasks import Batches, Message, collect, emit


def parquet_writer(
    predictions: Predictions, kept: dict[str, str], added: dict[str, str]
) -> Callable[[str], list[int]] | None:
    """A function that fills a local folder, or None if the files cannot be read directly.

    The function returns the numbers of the parts that its tasks wrote.
    `kept` and `added` give each new name its source: a column of the frame, or an output.
    """
    frame, predictor, tree = predictions.frame, predictions.predictor, predictions.tree
    has_kinds = all(kind_of(field.dataType) for field in frame.schema)
    source = direct_source(frame, predictor.specs) if has_kinds else None
    if not source or not source.holds(frame.columns):
        return None
    read, names = source.read, frame.columns
    types = {field.name: arrow_type(field.dataType) for field in frame.schema}
    labels = pa.array(tree.classes, pa.float32() if tree.label.kind == "float" else None)
    reasons = None if predictions.reasons is None else _with_dictionaries(predictions.reasons)
    most_rows = BLOCK_CELLS // (len(predictor.by_node) + (0 if reasons is None else 3 * tree.depth))

    def with_predictions(table: pa.Table) -> pa.Table:
        inputs = [stored_array(table[spec.name], spec.kind) for spec in predictor.specs]
        outputs = predictor(inputs, len(table))
        outputs.setdefault("label", labels.take(outputs["class"]))  # a regression tree has its own
        if reasons is not None:
            outputs["reasons"] = reasons.take(outputs["leaf"])
        columns = {
            name: table[own]
            if pa.types.is_dictionary(table[own].type)
            else table[own].cast(types[own])
            for name, own in kept.items()
        }
        return pa.table(columns | {name: outputs[own] for name, own in added.items()})

    def write(batches: Batches, folder: str) -> Iterator[Message]:
        task = TaskContext.get().partitionId()  # type: ignore[union-attr]
        os.makedirs(folder, exist_ok=True)
        # A retried task replaces its own file, and a failed attempt leaves a hidden one.
        draft, writer = os.path.join(folder, f".{uuid.uuid4().hex}"), None
        for table in read(batches, names):
            for start in range(0, len(table), most_rows):
                output = with_predictions(table.slice(start, most_rows))
                writer = writer or pq.ParquetWriter(draft, output.schema, store_schema=False)
                writer.write_table(output.cast(writer.schema))
        if writer:
            writer.close()
            os.replace(draft, os.path.join(folder, f"part-{task:05}.snappy.parquet"))
            yield task, None

    def fill(folder: str) -> list[int]:
        written = collect(emit(source.pieces, lambda batches: write(batches, folder)))
        return [task for task, _ in written]

    return fill


def _with_dictionaries(reasons: pa.ListArray) -> pa.ListArray:
    """The texts of the reasons are then neither copied nor hashed for each row."""
    fields = [
        field.dictionary_encode() if field.type == pa.string() else field
        for field in reasons.values.flatten()
    ]
    items = pa.StructArray.from_arrays(fields, reasons.type.value_type.names)
    return pa.ListArray.from_arrays(reasons.offsets, items)
