"""Ten-fold accuracy and size on public data sets, beside Weka's recorded answers.

The folder holds NAME.csv, and NAME.expected.json with `label`, `nominal` and `cv.weka_j48`.
"""

import json
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Record, start_spark
from sparkid3 import ID3Classifier

SETS = ["adult", "car", "credit-g", "diabetes", "iris", "mushroom", "tic-tac-toe", "vote"]


def ten_folds(args: Namespace) -> Iterator[Record]:
    if not args.data:
        return
    start_spark("4g")
    for name in SETS:
        expected = json.loads((args.data / f"{name}.expected.json").read_text())
        label, j48 = expected["label"], expected["cv"]["weka_j48"]
        text = dict.fromkeys([*expected["nominal"], label], str)
        table = pd.read_csv(
            args.data / f"{name}.csv", dtype=text, keep_default_na=False, na_values=""
        )
        hits, leaves = 0, []
        for fold in range(10):
            held = np.arange(len(table)) % 10 == fold
            tree = ID3Classifier(labelCol=label).fit(table[~held]).tree
            hits += int((tree.predict(table[held]) == table[held][label]).sum())
            leaves.append(tree.n_leaves)
        yield {
            "work": name,
            "ours": [round(100 * hits / len(table), 2), float(np.mean(leaves))],
            "j48": [round(100 * j48["accuracy"], 2), j48["mean_leaves"]],
        }
