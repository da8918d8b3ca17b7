"""Independent answers about trees, and ways to compare trees."""

import math
from collections import Counter

import numpy as np
import pyarrow as pa

from sparkid3.core.tree.predictor import node_of
from sparkid3.tree import Tree

MISSING = "__missing__"
NOMINAL_SETS = ["play-tennis", "contact-lenses", "mushroom", "car", "tic-tac-toe", "vote"]
NOMINAL_SETS += ["monks-1-train", "monks-1-test"]


def naive_entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def naive_gain(keys, labels):
    groups = {}
    for key, label in zip(keys, labels, strict=True):
        groups.setdefault(key, []).append(label)
    left = sum(len(group) / len(labels) * naive_entropy(group) for group in groups.values())
    return naive_entropy(labels) - left


def naive_id3(rows, columns, label):
    """Quinlan's recursion, in the form of the reference answers."""
    labels = [row[label] for row in rows]
    gains = [naive_gain([row[column] for row in rows], labels) for column in columns]
    if max(gains, default=0) < 1e-10:
        return {"class": min(Counter(labels).items(), key=lambda item: (-item[1], item[0]))[0]}
    best = next(c for c, gain in zip(columns, gains, strict=True) if gain > max(gains) - 1e-10)
    others = [column for column in columns if column != best]
    return {
        "attribute": best,
        "branches": {
            MISSING if value is None else value: naive_id3(
                [row for row in rows if row[best] == value], others, label
            )
            for value in {row[best] for row in rows}
        },
    }


def as_nested(node):
    if node.feature is None:
        return {"class": node.prediction}
    branches = {
        MISSING if value is None else value: as_nested(child)
        for child in node.children
        for value in child.values
    }
    return {"attribute": node.feature, "branches": branches}


def accuracy(flat, table):
    classes = flat.classes
    hits = [
        classes[flat.prediction[node_of(flat, r)]] == r[flat.label.name] for r in table.to_pylist()
    ]
    return float(np.mean(hits))


def columns_used(flat):
    return {flat.features[i].name for i in flat.used}


def whole_form(tree):
    """Every stored field, for comparing two trees."""
    return (tree if isinstance(tree, Tree) else Tree(tree)).to_json()


def words(codes, prefix="v"):
    return pa.array(np.char.add(prefix, np.asarray(codes).astype(str)))


def random_categories(seed, rows, columns=6, classes=3):
    """Categories with nulls, and a noisy label that depends on the first three."""
    rng = np.random.default_rng(seed)
    codes = [rng.integers(0, rng.integers(2, 6), rows) for _ in range(columns)]
    label = (codes[0] + codes[1] * codes[2] + (rng.random(rows) < 0.15)) % classes
    table = {f"c{i}": [None if c == 3 else f"v{c}" for c in code] for i, code in enumerate(codes)}
    return pa.table({**table, "y": words(label, "k")})


def random_mixed(seed, rows):
    """One column of every kind, most with nulls, and a label that depends on them."""
    rng = np.random.default_rng(seed)

    def holed(values, kind=None):
        return pa.array(values, kind, mask=rng.random(rows) < 0.08)

    amount, day = rng.lognormal(3, 1, rows), rng.integers(20000, 20400, rows).astype(np.int32)
    colour, flag = rng.integers(0, 5, rows), rng.random(rows) < 0.4
    big, ratio = 2**60 + rng.integers(0, 9, rows), rng.integers(0, 10, rows) / 10
    moment = 1_700_000_000_000_000 + rng.integers(0, 10**12, rows)
    ratio = np.where(ratio == 0.9, np.inf, np.where(ratio == 0.8, np.nan, ratio))
    score = (amount > 25) * 1.0 + (day > 20200) + colour % 2 + flag + (big > 2**60 + 4)
    score += (ratio < 0.35) + (moment > np.median(moment)) * 1.0 + rng.normal(0, 0.3, rows)
    return pa.table(
        {
            "amount": holed(amount),
            "day": holed(day, pa.date32()),
            "colour": holed(np.array(["red", "", "null", "grün", "a'b"])[colour]),
            "flag": holed(flag),
            "big": holed(big),
            "ratio": holed(ratio.astype(np.float32)),
            "moment": pa.array(moment, pa.timestamp("us", "UTC")),
            "y": words(np.digitize(score, [2.5, 4]), "k"),
        }
    )
