"""Counting the values of a table that a tree has not seen, and those that are missing."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from pyspark.sql import DataFrame

from sparkid3.core.drift import ColumnDrift, Drift
from sparkid3.core.features import MISSING
from sparkid3.core.tree import FlatTree
from sparkid3.spark.coding import Coder, input_specs
from sparkid3.spark.reading import BlockSource, on_best_route
from sparkid3.spark.tasks import Batches, Message, add_by_key, collect, emit
from sparkid3.spark.work import Work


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
