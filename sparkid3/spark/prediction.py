"""Applying a tree to a DataFrame, batch or streaming.

Where the frame has a direct source, tasks read its files and add the predictions as they go.
Otherwise a pandas UDF gets each row's strings joined into one cell.
"""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkid3.core.errors import InputError
from sparkid3.core.routing import Router
from sparkid3.core.survey import ColumnSpec
from sparkid3.core.tree import FlatTree
from sparkid3.spark.blocks import BLOCK_CELLS, in_blocks, stored_array
from sparkid3.spark.carrying import Carrier
from sparkid3.spark.coding import Coder, input_specs
from sparkid3.spark.columns import arrow_type, by_position, kind_of, stored_columns
from sparkid3.spark.conditions import literal
from sparkid3.spark.packing import BATCH_CELLS, joined_sql, split_joined
from sparkid3.spark.reading import direct_source
from sparkid3.spark.source import ArrowSource
from sparkid3.spark.tasks import Batches, Message, collect, emit, spare_next_task

_ROWS_PER_BATCH = 50_000
_LABEL_TYPES = {"integer": "long"}  # the other kinds are named as Spark names them


class _Predictor:
    """The part of a tree that tasks need."""

    def __init__(self, tree: FlatTree, specs: Sequence[ColumnSpec]) -> None:
        self.specs, self.router = specs, Router(tree)
        self.router.column = np.searchsorted(tree.used, self.router.column)
        self.coders = [
            Coder(tree.features[i], s.kind) for i, s in zip(tree.used, specs, strict=True)
        ]
        self.classes, self.probabilities = tree.prediction, tree.probabilities.T.copy()

    def __call__(self, columns: Sequence[pa.ChunkedArray], rows: int) -> dict[str, np.ndarray]:
        codes = np.empty((len(columns), rows), np.int32)
        for coder, column, out in zip(self.coders, columns, codes, strict=True):
            out[:] = coder(column)
        nodes = self.router.route(codes.T)
        by_class = {f"p{k}": shares.take(nodes) for k, shares in enumerate(self.probabilities)}
        return {"leaf": nodes.astype(np.int32), "class": self.classes.take(nodes), **by_class}


class Scored:
    """`rows` has the frame's columns as c0, c1, ..., then `leaf`, `label` and p0, p1, ...

    `label` is the prediction in the label's own type, and p{k} the probability of class k.
    """

    def __init__(self, frame: DataFrame, tree: FlatTree, writes_all: bool = False) -> None:
        self.frame, self.classes = frame, tree.classes
        specs = input_specs(frame, [tree.features[i] for i in tree.used])
        self.predictor = _Predictor(tree, specs)
        shares = [T.StructField(f"p{k}", T.DoubleType()) for k in range(len(self.classes))]
        self.fields = [*(T.StructField(n, T.IntegerType()) for n in ("leaf", "class")), *shares]
        self.source = _whole_source(frame, specs, writes_all)
        scored = self._read_directly(self.source) if self.source else self._through_udf()
        labels = F.array(*(literal(label, tree.label.kind) for label in self.classes))
        kind = _LABEL_TYPES.get(tree.label.kind, tree.label.kind)
        self.rows = scored.withColumn("label", labels[F.col("class")].cast(kind))

    def check_new_names(self, names: Iterable[str]) -> None:
        taken = {name.lower() for name in self.frame.columns}
        for name in names:
            if name.lower() in taken:
                raise InputError(
                    f"The output column {name!r} already exists. Drop or rename that column, or "
                    "give the output another name (predictionCol, probabilityCol and so on)."
                )
            taken.add(name.lower())

    def appended(self, columns: Sequence[tuple[str, Column]]) -> DataFrame:
        """The frame with these columns over `rows` added, but for those with an empty name."""
        columns = [(name, column) for name, column in columns if name]
        self.check_new_names(name for name, _ in columns)
        own = self.rows.columns[: len(self.frame.columns)]
        selected = self.rows.select(*own, *(column for _, column in columns))
        return selected.toDF(*self.frame.columns, *(name for name, _ in columns))

    def _through_udf(self) -> DataFrame:
        predictor, specs = self.predictor, self.predictor.specs
        stored = stored_columns(self.frame, specs)
        # pandas would turn longs into doubles where there are nulls, so they travel as text.
        joined = [i for i, spec in enumerate(specs) if spec.kind not in ("double", "float")]
        doubles = [i for i in range(len(specs)) if i not in joined]
        batch_rows = BATCH_CELLS // (len(specs) + len(self.fields))

        def as_table(batch: tuple[pd.Series, ...] | pd.Series) -> pa.Table:
            cells, *numbers = batch if isinstance(batch, tuple) else (batch,)
            columns = [pa.array(cells, pa.binary()), *(n.to_numpy(np.float64) for n in numbers)]
            return pa.table(columns, names=["cell", *map(str, doubles)])

        def predict(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.DataFrame]:
            for table in in_blocks(map(as_table, batches), batch_rows):
                columns = dict(zip(doubles, table.columns[1:], strict=True))
                split = split_joined(table["cell"].combine_chunks(), len(joined)) if joined else []
                for i, text in zip(joined, split, strict=True):
                    if specs[i].kind != "string":
                        text = text.dictionary.cast(pa.int64()).take(text.indices)
                    columns[i] = pa.chunked_array([text])
                yield pd.DataFrame(predictor([columns[i] for i in range(len(specs))], len(table)))
            spare_next_task()

        # Spark reads the kind of UDF from these, and cannot resolve postponed annotations.
        predict.__annotations__ = {
            "batches": Iterator[tuple[pd.Series, ...]],
            "return": Iterator[pd.DataFrame],
        }
        udf = F.pandas_udf(predict, T.StructType(self.fields))  # type: ignore[call-overload]
        # Exploding one element keeps the joining in generated code. As the UDF's own argument it
        # would take three times as long.
        cell = f"explode(array({joined_sql([f'string({stored[i]})' for i in joined])})) as cell"
        renamed = by_position(self.frame)
        result = udf("cell", *(F.expr(stored[i]) for i in doubles)).alias("result")
        return (
            renamed.selectExpr("*", cell).select("*", result).select(*renamed.columns, "result.*")
        )

    def _tables(self, source: ArrowSource) -> _Tables:
        return _Tables(source, self.frame.columns, self.predictor)

    def _read_directly(self, source: ArrowSource) -> DataFrame:
        tables = self._tables(source)
        own = [
            T.StructField(f"c{i}", f.dataType, f.nullable, f.metadata)
            for i, f in enumerate(self.frame.schema)
        ]
        position = {name: i for i, name in enumerate(self.frame.columns)}
        values = {
            f"c{position[spec.name]}": coder.feature.values
            for spec, coder in zip(self.predictor.specs, self.predictor.coders, strict=True)
            if coder.feature.kind == "string"
        }
        carrier = Carrier(own + self.fields, values)

        def for_spark(batches: Batches) -> Batches:
            for table in _at_most(_ROWS_PER_BATCH, tables(batches)):
                yield from carrier.packed(table).to_batches()
            spare_next_task()

        return carrier.unpacked(source.pieces.mapInArrow(for_spark, carrier.sent))

    def write_parquet(self, columns: dict[str, str], folder: str) -> None:
        """Write columns of `rows`, under new names, to a local folder without the JVM's rows."""
        assert self.source
        tables, by_name = self._tables(self.source), self.rows.schema
        types = {own: arrow_type(by_name[own].dataType) for own in columns.values()}
        labels = pa.array(self.classes, arrow_type(by_name["label"].dataType))

        def written(table: pa.Table, own: str) -> pa.ChunkedArray:
            column = labels.take(table["class"]) if own == "label" else table[own]
            return column if pa.types.is_dictionary(column.type) else column.cast(types[own])

        def write(batches: Batches) -> Iterator[Message]:
            task = TaskContext.get().partitionId()  # type: ignore[union-attr]
            os.makedirs(folder, exist_ok=True)
            # A retried task replaces its own file, and a failed attempt leaves a hidden one.
            draft, writer = os.path.join(folder, f".{uuid.uuid4().hex}"), None
            for table in tables(batches):
                output = pa.table({name: written(table, own) for name, own in columns.items()})
                writer = writer or pq.ParquetWriter(draft, output.schema, store_schema=False)
                writer.write_table(output.cast(writer.schema))
            if writer:
                writer.close()
                os.replace(draft, os.path.join(folder, f"part-{task:05}.snappy.parquet"))
            yield task, None

        collect(emit(self.source.pieces, write))


class _Tables:
    """A source's tables, with the columns by position and the predictions added."""

    def __init__(self, source: ArrowSource, names: list[str], predictor: _Predictor) -> None:
        self.read, self.names, self.predictor = source.read, names, predictor

    def __call__(self, batches: Batches) -> Iterator[pa.Table]:
        most = BLOCK_CELLS // len(self.predictor.probabilities)  # each class adds a column
        for table in _at_most(most, self.read(batches, self.names)):
            inputs = [stored_array(table[spec.name], spec.kind) for spec in self.predictor.specs]
            own = {f"c{i}": table[name] for i, name in enumerate(self.names)}
            yield pa.table(own | self.predictor(inputs, len(table)))


def _at_most(rows: int, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, in tables that are neither empty nor longer than that."""
    return (table.slice(start, rows) for table in tables for start in range(0, len(table), rows))


def _whole_source(
    frame: DataFrame, specs: Sequence[ColumnSpec], writes_all: bool
) -> ArrowSource | None:
    """A transform is lazy and cannot fall back, so the source must vouch for every column."""
    # Spark cannot prune the columns that our tasks read, so most of them must be needed anyway.
    worthwhile = writes_all or len(frame.columns) <= 2 * len(specs) + 10
    if not worthwhile or not all(kind_of(field.dataType) for field in frame.schema):
        return None
    source = direct_source(frame, specs)
    return source if source and source.holds(frame.columns) else None
