"""Applying a tree to a DataFrame, batch or streaming."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkid3.core.drift import ColumnDrift, Drift
from sparkid3.core.errors import InputError
from sparkid3.core.features import MISSING, NUMBER_KINDS, Feature
from sparkid3.core.routing import Router
from sparkid3.core.tree import FlatTree
from sparkid3.spark.coding import Coder, input_specs
from sparkid3.spark.columns import by_position, stored_columns
from sparkid3.spark.conditions import literal
from sparkid3.spark.packing import joined_sql, split_joined
from sparkid3.spark.reading import BlockSource, on_best_route
from sparkid3.spark.tasks import Batches, Message, add_by_key, collect, emit, forget_zip_importers
from sparkid3.spark.work import Work


@dataclass(frozen=True)
class Outputs:
    """Columns over `by_position(frame)`, for `append_columns`."""

    leaf: Column
    prediction: Column
    probabilities: list[Column]  # in the order of the tree's classes


def predicted_label(label: Feature, code: int) -> Any:
    """Numbers come back as doubles, which Spark's evaluators need."""
    return float(label.value(code)) if label.kind in NUMBER_KINDS else label.value(code)


def tree_outputs(frame: DataFrame, tree: FlatTree) -> Outputs:
    used, n_classes = tree.used, len(tree.classes)
    features = [tree.features[i] for i in used]
    specs = input_specs(frame, features)
    stored = stored_columns(frame, specs)
    # pandas would turn long integers into doubles where there are nulls, so they travel as text.
    joined = [i for i, spec in enumerate(specs) if spec.kind not in ("double", "float")]
    doubles = [i for i in range(len(specs)) if i not in joined]
    arguments = [
        joined_sql([f"string({stored[i]})" for i in joined]),
        *(stored[i] for i in doubles),
    ]
    router, predictions, probabilities = Router(tree), tree.prediction, tree.probabilities
    router.column = np.searchsorted(used, router.column)

    def predict(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.DataFrame]:
        coders = [Coder(feature, spec.kind) for feature, spec in zip(features, specs, strict=True)]
        for batch in batches:
            cells, *numbers = batch if isinstance(batch, tuple) else (batch,)
            split = split_joined(pa.array(cells, pa.binary()), len(joined)) if joined else []
            codes = np.empty((len(specs), len(cells)), np.int32)
            for i, column in zip(joined, split, strict=True):
                if specs[i].kind != "string":
                    column = column.dictionary.cast(pa.int64()).take(column.indices)
                codes[i] = coders[i](pa.chunked_array([column]))
            for i, series in zip(doubles, numbers, strict=True):
                codes[i] = coders[i](pa.chunked_array([series.to_numpy(np.float64)]))
            nodes = router.route(codes.T)
            by_class = {f"p{k}": p for k, p in enumerate(probabilities.take(nodes, axis=0).T)}
            yield pd.DataFrame(
                {"leaf": nodes.astype(np.int32), "class": predictions[nodes], **by_class}
            )
        forget_zip_importers()

    schema = "leaf int, class int, " + ", ".join(f"p{k} double" for k in range(n_classes))
    result = F.pandas_udf(predict, schema)(*map(F.expr, arguments))  # type: ignore[call-overload]
    labels = [predicted_label(tree.label, code) for code in range(1, n_classes + 1)]
    return Outputs(
        leaf=result["leaf"],
        prediction=F.array(*(literal(label, tree.label.kind) for label in labels))[result["class"]],
        probabilities=[result[f"p{k}"] for k in range(n_classes)],
    )


def append_columns(
    frame: DataFrame, columns: list[tuple[str, Column]], metadata: dict[str, dict] | None = None
) -> DataFrame:
    taken = {name.lower() for name in frame.columns}
    for name, _ in columns:
        if name.lower() in taken:
            raise InputError(
                f"The output column {name!r} already exists. Drop or rename that column, or give "
                "the output another name (predictionCol, probabilityCol and so on)."
            )
        taken.add(name.lower())
    outputs = [
        column.alias(f"o{i}", metadata=(metadata or {}).get(name, {}))
        for i, (name, column) in enumerate(columns)
    ]
    return by_position(frame).select("*", *outputs).toDF(*frame.columns, *dict(columns))


def measure_drift(frame: DataFrame, tree: FlatTree) -> Drift:
    features = [tree.features[i] for i in tree.used]
    specs = input_specs(frame, features)
    if not features:
        return Drift(frame.count(), [])

    def measure(source: BlockSource) -> np.ndarray:
        blocks = source.blocks

        def count(batches: Batches) -> Iterator[Message]:
            coders = [Coder(f, spec.kind) for f, spec in zip(features, specs, strict=True)]
            totals = np.zeros((len(features), 3), np.int64)
            for block in blocks(batches, range(len(specs))):
                for coder, column, total in zip(coders, block.columns, totals, strict=True):
                    codes = coder(column)
                    unseen = np.count_nonzero(codes == coder.feature.width)
                    total += np.array([len(codes), unseen, np.count_nonzero(codes == MISSING)])
            yield 0, totals

        found = collect(add_by_key(emit(source.frame, count), lambda _, p: sum(p), work.tasks))
        return found[0][1] if found else np.zeros((len(features), 3), np.int64)

    with Work(frame.sparkSession, "drift") as work:
        totals = on_best_route(frame, specs, work.tasks, measure)
    shares = (totals / max(totals[0, 0], 1)).tolist()
    columns = [
        ColumnDrift(feature.name, unseen, missing, feature.missing_share)
        for feature, (_, unseen, missing) in zip(features, shares, strict=True)
    ]
    return Drift(int(totals[0, 0]), sorted(columns, key=lambda column: -column.change))
