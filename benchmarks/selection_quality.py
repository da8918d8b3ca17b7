"""How much of the label LightGBM explains from the columns that the default search chooses.

The peer is LightGBM's own five most important columns. adult is left out without a data folder.
"""

from argparse import Namespace
from collections.abc import Iterator, Sequence

import lightgbm
import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from benchmarks import real_tables
from benchmarks.harness import Record, start_spark
from sparkid3 import InfoGainSelector

FEW = 5
NOISE_TABLES = 100
_BOOSTING = {"num_leaves": 20, "learning_rate": 0.12, "verbose": -1, "num_threads": 1}


def _boosted(
    train: pd.DataFrame, test: pd.DataFrame, chosen: Sequence[str]
) -> tuple[float, list[str]]:
    """What is explained of the test rows, and the columns in order of importance.

    Boosting stops early on the first eighth of the training rows.
    """
    columns = [name for name in train if name in chosen]
    if not columns:
        return 0.0, []
    rows = pd.concat([train[columns], test[columns]]).set_axis(range(len(columns)), axis=1)
    rows = rows.astype({i: "category" for i in rows if rows[i].dtype.kind not in "if"})
    classes, labels = np.unique(train.label, return_inverse=True)
    task = {"objective": "multiclass", "num_class": len(classes)}
    held = len(train) // 8
    model = lightgbm.train(
        _BOOSTING | (task if len(classes) > 2 else {"objective": "binary"}),
        lightgbm.Dataset(rows.iloc[held : len(train)], labels[held:]),
        num_boost_round=150,
        valid_sets=[lightgbm.Dataset(rows.iloc[:held], labels[:held])],
        callbacks=[lightgbm.early_stopping(10, verbose=False)],
    )
    given = model.predict(rows.iloc[len(train) :])
    probabilities = given if given.ndim > 1 else np.column_stack([1 - given, given])
    order = np.argsort(-model.feature_importance("gain"), kind="stable")
    explained = real_tables.figures(probabilities, train, test)["explained"]
    return explained, [columns[i] for i in order]


def _of_table(spark: SparkSession, table: pd.DataFrame) -> dict[str, float]:
    train, test = real_tables.split(table)
    frame = spark.createDataFrame(train)
    few, default = (
        InfoGainSelector(numFeatures=n).fit(frame).selectedFeatures for n in (FEW, None)
    )
    on_all, by_importance = _boosted(train, test, train.columns[:-1])
    return {
        "ours_five": _boosted(train, test, few)[0],
        "lightgbm_five": _boosted(train, test, by_importance[:FEW])[0],
        "ours_default": _boosted(train, test, default)[0],
        "all_columns": on_all,
        "n_selected": len(default),
        "n_columns": len(by_importance),
    }


def _noise(seed: int) -> pd.DataFrame:
    rng, rows = np.random.default_rng(seed), 1000
    columns = {f"number{i}": rng.normal(size=rows) for i in range(5)}
    columns |= {f"whole{n}": rng.integers(0, n, rows) for n in (2, 5, 24)}
    columns |= {f"category{n}": rng.integers(0, n, rows).astype(str) for n in (2, 3, 8, 40)}
    return pd.DataFrame({**columns, "label": rng.integers(0, 2 + seed % 2, rows)})


def _rounded(work: str, figures: dict[str, float]) -> Record:
    return {"work": work, **{name: round(float(value), 4) for name, value in figures.items()}}


def chosen_columns(args: Namespace) -> Iterator[Record]:
    spark = start_spark("4g")
    for group, names in {"main": real_tables.CLASSIFICATION, "other": real_tables.OTHER}.items():
        results = []
        for name in (name for name in names if args.data or name != "adult"):
            results.append(_of_table(spark, real_tables.load(name, args.data)))
            yield _rounded(name, results[-1])
        mean = pd.DataFrame(results).mean().to_dict()
        mean["lead_with_five"] = mean["ours_five"] - mean["lightgbm_five"]
        mean["share_of_all"] = mean["ours_default"] / mean["all_columns"]
        yield _rounded(f"mean of the {len(results)} {group} tables", mean)
    for copies in (1, 3):
        frames = (
            spark.createDataFrame(pd.concat([_noise(s)] * copies)) for s in range(NOISE_TABLES)
        )
        fooled = sum(bool(InfoGainSelector().fit(frame).selectedFeatures) for frame in frames)
        work = f"{NOISE_TABLES} tables of noise, each row {copies} time(s)"
        yield {"work": work, "given_any_column": fooled}
