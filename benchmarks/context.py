"""For perspective: single-machine libraries on the same table, and our sql engine."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pyarrow.dataset
import pyarrow.parquet as pq
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import Record, start_spark, timed
from benchmarks.speed import PEER_MEMORY
from benchmarks.tables import Shape, parquet_table
from sparkid3 import ID3Classifier, read_table

SQL_DEPTH = 3


def _codes(path: Path) -> tuple[np.ndarray, np.ndarray]:
    names = pq.ParquetDataset(path).schema.names
    table = pq.read_table(path, read_dictionary=names)
    *columns, label = (
        c.combine_chunks().indices.to_numpy().astype(np.uint8) for c in table.columns
    )
    return np.stack(columns, axis=1), label


def _lightgbm(path: Path) -> None:
    x, y = _codes(path)
    data = lightgbm.Dataset(x, y == 0, categorical_feature=list(range(x.shape[1])))
    lightgbm.train({"objective": "binary", "num_leaves": 8000, "verbose": -1}, data, 1)


def _scikit_learn(path: Path) -> None:
    DecisionTreeClassifier(criterion="entropy", max_depth=16, min_samples_leaf=10).fit(
        *_codes(path)
    )


def others(args: Namespace) -> Iterator[Record]:
    path = parquet_table(args.work, Shape(rows=args.rows))
    yield {
        "work": "LightGBM, one two-class tree of 8,000 leaves",
        "s": timed(lambda: _lightgbm(path))[1],
    }
    yield {
        "work": "scikit-learn, depth 16, on value codes",
        "s": timed(lambda: _scikit_learn(path))[1],
    }


def sql_engine(args: Namespace) -> Iterator[Record]:
    spark = start_spark(PEER_MEMORY)
    large = args.table or parquet_table(args.work, Shape(rows=args.rows))
    small = args.work / f"{large.stem}-hundredth.parquet"
    pq.write_table(pyarrow.dataset.dataset(large).head(args.rows // 100), small)
    ID3Classifier(engine="sql", maxDepth=2).fit(read_table(spark, small))  # warms the session
    for work, frame, depth in (
        ("a hundredth of the rows", read_table(spark, small), None),
        (f"depth {SQL_DEPTH}, from Parquet", read_table(spark, large), SQL_DEPTH),
        (f"depth {SQL_DEPTH}, any DataFrame", spark.read.parquet(str(large)), SQL_DEPTH),
    ):
        model, seconds = timed(partial(ID3Classifier(engine="sql", maxDepth=depth).fit, frame))
        yield {"work": f"sql engine, {work}", "s": seconds, "leaves": model.tree.n_leaves}
