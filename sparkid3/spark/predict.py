"""Applying a tree to a DataFrame, batch or streaming, through one Arrow UDF."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type

from sparkid3.core.data.schema import TIME_KINDS
from sparkid3.core.errors import InputError
from sparkid3.core.tree.predictor import Predictor
from sparkid3.core.tree.structure import FlatTree
from sparkid3.render.explanation import reasons_by_node
from sparkid3.spark.arrow.blocks import in_blocks
from sparkid3.spark.arrow.packing import Packing
from sparkid3.spark.column_types import stored_sql
from sparkid3.spark.columns import column_named
from sparkid3.spark.conditions import literal
from sparkid3.spark.input_encoder import InputEncoder, input_specs
from sparkid3.spark.pandas_warning import without_pandas_warning
from sparkid3.spark.worker_socket import read_ahead_on_stall

BATCH_CELLS = 3_000_000  # predicted together, which is faster than by Spark's small batches
_DENSE = 1  # marks a dense vector
_REASON = pa.struct({"column": pa.string(), "condition": pa.string(), "amount": pa.float64()})


class BlockPredictor:
    """Predicts inside a task. `specs` are the columns that it needs, and how to read them.

    `by_node` holds the outputs: `leaf`, the `class` index, and those that were given.
    """

    def __init__(self, tree: FlatTree, frame: DataFrame, by_node: dict[str, np.ndarray]) -> None:
        features = [tree.features[i] for i in tree.used]
        self.specs, self.predictor = input_specs(frame, features), Predictor.over_used(tree)
        zone = "UTC"
        if any(feature.kind in TIME_KINDS for feature in features):
            zone = frame.sparkSession.conf.get("spark.sql.session.timeZone") or zone
        self.encoders = [
            InputEncoder(f, spec.kind, zone) for f, spec in zip(features, self.specs, strict=True)
        ]
        self.by_node = {
            "leaf": np.arange(tree.n_nodes, dtype=np.int32),
            "class": tree.prediction.astype(np.int32),
            **by_node,
        }

    def __call__(self, columns: Sequence[pa.ChunkedArray], rows: int) -> dict[str, np.ndarray]:
        """Each row's outputs."""
        codes = np.empty((len(columns), rows), np.int32)
        for encoder, column, out in zip(self.encoders, columns, codes, strict=True):
            out[:] = encoder(column)
        nodes = self.predictor.route(codes.T)
        return {name: values.take(nodes) for name, values in self.by_node.items()}


class Predictions:
    """A tree's outputs for each row of a DataFrame, as columns that `appended` can add to it.

    A regression tree gives its mean, `label`, and the quantiles `q0`, `q1`, ... Any other gives the
    probabilities `p0`, `p1`, ..., or else `vector`, if `vectors` has a row of them for each node.
    """

    def __init__(
        self,
        frame: DataFrame,
        tree: FlatTree,
        with_reasons: bool = False,
        quantiles: Sequence[float] = (),
        vectors: np.ndarray | None = None,
    ) -> None:
        by_node = {}
        if tree.numeric:
            by_node = {f"q{i}": tree.numeric.quantile(q) for i, q in enumerate(quantiles)}
            by_node["label"] = tree.numeric.means
        elif vectors is None:
            by_node = {f"p{k}": shares.copy() for k, shares in enumerate(tree.probabilities.T)}
        self.frame, self.tree, self._vectors = frame, tree, vectors
        self.predictor = BlockPredictor(tree, frame, by_node)
        self.reasons = pa.array(reasons_by_node(tree), pa.list_(_REASON)) if with_reasons else None
        self._name = f"result_{uuid.uuid4().hex}"

    def __getitem__(self, output: str) -> Column:
        """One of the predictor's outputs, `reasons`, or `label`: the prediction in its own type."""
        if output != "label" or self.tree.numeric:
            return F.col(self._name)[output]
        kind = self.tree.label.kind
        labels = F.array(*(literal(label, kind) for label in self.tree.classes))
        return labels[self["class"]].cast("long" if kind == "integer" else kind)

    def appended(self, columns: Sequence[tuple[str, Column]]) -> DataFrame:
        """The frame with these columns added. Those with an empty name are left out."""
        check_new_names(self.frame, (name for name, _ in columns if name))
        added = (column.alias(name) for name, column in columns if name)
        return self._with_result().select("*", *added).drop(self._name)

    def _with_result(self) -> DataFrame:
        predictor, specs = self.predictor, self.predictor.specs
        reasons, vectors = self.reasons, self._vectors
        # Users' names never enter SQL text, so the inputs first get names of ours.
        inputs = {
            f"c{i}_{self._name}": column_named(self.frame, spec.name)
            for i, spec in enumerate(specs)
        }
        stored = [stored_sql(spec.kind, name) for spec, name in zip(specs, inputs, strict=True)]
        packing = Packing([spec.kind for spec in specs])
        strings, *numbers = packing.cells_sql(stored)
        n_outputs = len(predictor.by_node) + (0 if vectors is None else vectors.shape[1])
        batch_rows = BATCH_CELLS // (len(specs) + n_outputs)
        vector_type = to_arrow_type(VectorUDT())

        def as_table(batch: tuple[pa.Array, ...] | pa.Array) -> pa.Table:
            arrays = list(batch) if isinstance(batch, tuple) else [batch]
            return pa.table(arrays, names=[str(i) for i in range(len(arrays))])

        def predict(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
            for table in in_blocks(read_ahead_on_stall(map(as_table, batches)), batch_rows):
                outputs = predictor(packing.columns(table), len(table))
                if reasons is not None:
                    outputs["reasons"] = reasons.take(outputs["leaf"])
                if vectors is not None:
                    outputs["vector"] = _dense_vectors(vectors[outputs["leaf"]], vector_type)
                yield pa.StructArray.from_arrays(list(outputs.values()), list(outputs))

        # Spark reads the kind of UDF from these, and cannot resolve annotations that are text.
        predict.__annotations__ = {
            "batches": Iterator[tuple[pa.Array, ...]],
            "return": Iterator[pa.Array],
        }
        schema = T.StructType()
        for name, values in predictor.by_node.items():
            schema.add(name, T.DoubleType() if values.dtype.kind == "f" else T.IntegerType())
        if reasons is not None:
            schema.add("reasons", from_arrow_type(reasons.type))
        if vectors is not None:
            schema.add("vector", VectorUDT())
        cell = f"strings_{self._name}"
        with without_pandas_warning():
            udf = F.arrow_udf(predict, schema)  # type: ignore[call-overload]
            result = udf(cell, *map(F.expr, numbers)).alias(self._name)
        # Exploding one element keeps the joining in generated code. As the UDF's own argument it
        # would take three times as long.
        joined = f"explode(array({strings})) as {cell}"
        renamed = self.frame.select("*", *(column.alias(name) for name, column in inputs.items()))
        return renamed.selectExpr("*", joined).select("*", result).drop(cell, *inputs)


def _dense_vectors(matrix: np.ndarray, stored: pa.StructType) -> pa.Array:
    """Each row as Spark stores a vector. The JVM would take longer to build them from columns."""
    rows, width = matrix.shape
    kind, size, indices, values = stored
    fields = [
        pa.array(np.full(rows, _DENSE), kind.type),
        *(pa.nulls(rows, field.type) for field in (size, indices)),
        pa.ListArray.from_arrays(np.arange(rows + 1) * width, matrix.ravel(), values.type),
    ]
    return pa.StructArray.from_arrays(fields, fields=list(stored))


def check_new_names(frame: DataFrame, names: Iterable[str]) -> None:
    taken = {name.lower() for name in frame.columns}
    for name in names:
        if name.lower() in taken:
            raise InputError(
                f"The output column {name!r} already exists. Drop or rename that column, or "
                "give the output another name (predictionCol, probabilityCol and so on)."
            )
        taken.add(name.lower())
