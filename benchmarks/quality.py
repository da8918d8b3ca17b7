"""Held-out log loss, size and R² of the default trees, beside scikit-learn's tuned tree.

The peer's size is chosen on a quarter of the training rows, and it is then fitted to all of them.
Its categories are one-hot if they have up to 12 values, and otherwise target-encoded.
"""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder, TargetEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks import real_tables
from benchmarks.harness import Record, start_spark
from benchmarks.real_tables import figures, load, split
from sparkid3 import ID3Classifier, ID3Regressor

SMALL_TREE = 16


def _encoded(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    x, new = train.drop(columns="label"), test.drop(columns="label")
    texts = [name for name in x if x[name].dtype.kind not in "ifb"]
    few = [name for name in texts if x[name].nunique() <= 12]
    task = "continuous" if train.label.dtype == float else "auto"
    by_target = TargetEncoder(target_type=task, cv=KFold(5, shuffle=True, random_state=0))
    encoder = ColumnTransformer(
        [
            ("few", OneHotEncoder(handle_unknown="ignore", sparse_output=False), few),
            ("many", by_target, [name for name in texts if name not in few]),
        ],
        remainder="passthrough",
    )
    return encoder.fit_transform(x, train.label).astype(float), encoder.transform(new).astype(float)


def _predicted(peer, x: np.ndarray, labels: pd.Series, new: np.ndarray) -> np.ndarray:
    """Each leaf of a classifier gets one prior row, so that no probability is 0."""
    peer = clone(peer).fit(x, labels)
    if labels.dtype == float:
        return peer.predict(new)
    rows, prior = peer.tree_.n_node_samples[peer.apply(new), None], peer.tree_.value[0]
    return (peer.predict_proba(new) * rows + prior) / (rows + 1)


def _score(predicted: np.ndarray, train: pd.DataFrame, test: pd.DataFrame) -> float:
    if train.label.dtype == float:
        return r2_score(test.label, predicted)
    return figures(predicted, train, test)["explained"]


def _tuned(peers: list, train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, int]:
    check, inner = train[: len(train) // 4], train[len(train) // 4 :]
    check = check if train.label.dtype == float else check[check.label.isin(inner.label)]
    x, new = _encoded(inner, check)
    best = max(peers, key=lambda peer: _score(_predicted(peer, x, inner.label, new), inner, check))
    x, new = _encoded(train, test)
    return _predicted(best, x, train.label, new), int(best.fit(x, train.label).get_n_leaves())


def _classification(train: pd.DataFrame, test: pd.DataFrame) -> Record:
    def peer(leaves: int) -> DecisionTreeClassifier:
        return DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=3, max_leaf_nodes=leaves, random_state=0
        )

    tree = ID3Classifier().fit(train).tree
    ours, small = (t.predict_proba(test).to_numpy() for t in (tree, tree.pruned(SMALL_TREE)))
    assert ours.min() > 0 and ours.max() < 1
    theirs, leaves = _tuned([peer(2**power) for power in range(2, 11)], train, test)
    x, new = _encoded(train, test)
    return {
        **figures(ours, train, test),
        "leaves": tree.n_leaves,
        "explained_16": _score(small, train, test),
        **{f"peer_{name}": figure for name, figure in figures(theirs, train, test).items()},
        "peer_leaves": leaves,
        "peer_explained_16": _score(_predicted(peer(SMALL_TREE), x, train.label, new), train, test),
    }


def _regression(train: pd.DataFrame, test: pd.DataFrame) -> Record:
    model = ID3Regressor(quantileCols={"low": 0.1, "high": 0.9}).fit(train)
    found = model.transform(test).select("label", "prediction", "low", "high").toArrow().to_pandas()
    peers = [
        DecisionTreeRegressor(max_leaf_nodes=2**power, min_samples_leaf=rows, random_state=0)
        for power in range(3, 12)
        for rows in (5, 20)
    ]
    theirs, leaves = _tuned(peers, train, test)
    return {
        "r2": r2_score(found.label, found.prediction),
        "covered": found.label.between(found.low, found.high).mean(),
        "leaves": model.tree.n_leaves,
        "peer_r2": _score(theirs, train, test),
        "peer_leaves": leaves,
    }


def real_data(args: Namespace) -> Iterator[Record]:
    start_spark("4g")
    groups = {
        "CLASSIFICATION": _classification,
        "OTHER": _classification,
        "REGRESSION": _regression,
        "OTHER_REGRESSION": _regression,
    }
    for group, measure in groups.items():
        names = [name for name in getattr(real_tables, group) if args.data or name != "adult"]
        results = pd.DataFrame({n: measure(*split(load(n, args.data))) for n in names}).T
        sizes = np.exp(np.log(results.filter(like="leaves")).mean())
        results.loc[f"mean of {group.lower()}"] = {**results.mean(), **sizes}
        yield from ({"work": name, **row.round(4)} for name, row in results.iterrows())
