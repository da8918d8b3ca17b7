"""Counting the values of a table that a tree has not seen, and those that are missing."""

from __future__ import annotations

import numpy as np
from pyspark.sql import DataFrame

from sparkid3.core.data.schema import MISSING
from sparkid3.core.stats.drift import ColumnDrift, Drift
from sparkid3.core.tree.structure import FlatTree
from sparkid3.spark.arrow.routes import BlockSource, on_best_route
from sparkid3.spark.columns import column_named
from sparkid3.spark.input_encoder import InputEncoder, input_specs
from sparkid3.spark.job_context import JobContext
from sparkid3.spark.tasks import Batches, sum_arrays


def measure_drift(frame: DataFrame, tree: FlatTree) -> Drift:
    features = [tree.features[i] for i in tree.used]
    specs = input_specs(frame, features)
    if nested := [spec.name for spec in specs if spec.name not in frame.columns]:
        frame = frame.select("*", *(column_named(frame, name).alias(name) for name in nested))
    if not features:
        return Drift(frame.count(), [])

    def measure(source: BlockSource) -> np.ndarray:
        blocks = source.blocks

        def count(batches: Batches) -> np.ndarray:
            encoders = [InputEncoder(f, spec.kind) for f, spec in zip(features, specs, strict=True)]
            totals = np.zeros((len(features), 3), np.int64)
            for block in blocks(batches, range(len(specs))):
                for encoder, column, total in zip(encoders, block.columns, totals, strict=True):
                    codes = encoder(column)
                    unseen = np.count_nonzero(codes == encoder.feature.width)
                    total += np.array([len(codes), unseen, np.count_nonzero(codes == MISSING)])
            return totals

        return sum_arrays(source.frame, count, (len(features), 3))

    with JobContext(frame.sparkSession, "drift") as job:
        totals = on_best_route(frame, specs, job.tasks, measure)
    shares = (totals / max(totals[0, 0], 1)).tolist()
    columns = [
        ColumnDrift(
            feature.name, max(unseen - feature.other_share, 0.0), missing, feature.missing_share
        )
        for feature, (_, unseen, missing) in zip(features, shares, strict=True)
    ]
    return Drift(int(totals[0, 0]), sorted(columns, key=lambda column: -column.change))
