"""Ten-fold accuracy and size on public data sets, beside MLlib and Weka's recorded answers.

The folder holds NAME.csv, and NAME.expected.json with `label`, `nominal` and `cv.weka_j48`.
"""

import json
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks import mllib
from benchmarks.harness import Record, start_spark
from sparkid3 import ID3Classifier

SETS = ["adult", "car", "credit-g", "diabetes", "iris", "mushroom", "tic-tac-toe", "vote"]
RECIPES = {"default": {}, "ratio_merged": {"criterion": "gain_ratio", "mergeValues": True}}


def ten_folds(args: Namespace) -> Iterator[Record]:
    if not args.data:
        return
    spark = start_spark("4g")
    for name in SETS:
        expected = json.loads((args.data / f"{name}.expected.json").read_text())
        label, j48 = expected["label"], expected["cv"]["weka_j48"]
        text = dict.fromkeys([*expected["nominal"], label], str)
        table = pd.read_csv(
            args.data / f"{name}.csv", dtype=text, keep_default_na=False, na_values=""
        )
        table = table.astype(object).where(table.notna(), None)
        results: dict[str, list] = {learner: [] for learner in (*RECIPES, "mllib")}
        for fold in range(10):
            held = np.arange(len(table)) % 10 == fold
            train = spark.createDataFrame(table[~held])
            rows = table[held].to_dict("records")
            for recipe, params in RECIPES.items():
                tree = ID3Classifier(labelCol=label, **params).fit(train).tree
                results[recipe].append(
                    (sum(tree.predict(r) == r[label] for r in rows), tree.n_leaves)
                )
            peer = mllib.train(train, label)
            hits = mllib.accuracy(peer, spark.createDataFrame(table[held], train.schema)) * len(
                rows
            )
            results["mllib"].append((hits, (peer.stages[-1].numNodes + 1) // 2))
        record = {"work": name, "j48": [round(100 * j48["accuracy"], 2), j48["mean_leaves"]]}
        for learner, folds in results.items():
            hits, leaves = np.sum(folds, axis=0).tolist()
            record[learner] = [round(100 * hits / len(table), 2), leaves / 10]
        yield record
