"""Trees written out node by node, so that tests control their exact shape."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

import numpy as np

from sparkid3.core.arrays import Ragged
from sparkid3.core.data.schema import Feature, stored_dtype, stored_value
from sparkid3.core.tree.structure import LEAF, WEIGHED, FlatTree, NumericLeaves, Reason
from sparkid3.tree import Tree

AWKWARD_TEXTS = [
    *["", " ", "null", "(missing)", "missing", "a or missing", "a, b", "it's", 'say "hi"', "`"],
    *["back\\slash\\", "\\N", "<script>alert(1)</script>", "<!--", "]]>", "&lt;", "100%", "%s"],
    *["$x$", "${env:HOME}", "{{ 7 * 7 }}", "two\nlines", "\r\t", "\x1b[31m", "a\0b", "a\0c"],
    *["日本語", "Ελλάδα", "École", "İSTANBUL", "istanbul", "🌧", "\u202eabc", "-- ;"],
]


def column(name, kind, values, ordered=False, **options):
    stored = np.array(sorted(stored_value(kind, value) for value in values), stored_dtype(kind))
    return Feature(name, kind, ordered, stored, **options)


@dataclass(eq=False)
class Split:
    feature: Feature
    branches: list  # (codes, a Split or a leaf's class counts)
    uppers: tuple = ()  # the top code of each band
    others: int | None = None  # the branch that takes the values that none lists


def threshold(feature, cut, low, high, missing=None):
    codes = [[0] if missing == side else [] for side in ("low", "high")]
    last = len(feature.values)
    uppers = cut, last if cut < last else 0
    return Split(feature, list(zip(codes, (low, high), strict=True)), uppers)


def build(label, root):
    nodes = [(-1, [], root)]
    for index, (_, _, node) in enumerate(nodes):
        if isinstance(node, Split):
            nodes.extend((index, codes, child) for codes, child in node.branches)
    parents, codes, specs = zip(*nodes, strict=True)
    splits = [spec for spec in specs if isinstance(spec, Split)]
    features = list(dict.fromkeys(split.feature for split in splits))
    is_split = np.array([isinstance(spec, Split) for spec in specs])
    counts = np.zeros((len(nodes), len(label.values)))
    for index in reversed(range(len(nodes))):
        if not is_split[index]:
            counts[index] = specs[index]
        if index:
            counts[parents[index]] += counts[index]
    feature = np.full(len(nodes), LEAF)
    feature[is_split] = [features.index(split.feature) for split in splits]
    upper = [top for split in splits for top in split.uppers or [0] * len(split.branches)]
    others = [i == split.others for split in splits for i in range(len(split.branches))]
    weighed = np.array([(index, 0.3, 0.1) for index in feature[is_split]], WEIGHED)
    flat = FlatTree(
        features=tuple(features),
        parent=np.array(parents),
        feature=feature,
        upper=np.array([0, *upper]),
        takes_others=np.array([False, *others]),
        charge=np.zeros(len(nodes)),
        positive=len(label.values) - 1,
        codes=Ragged.of(np.array([len(c) for c in codes]), np.concatenate(codes).astype(int)),
        label=label,
        counts=counts,
        class_weights=np.ones(len(label.values)),
        prediction=counts.argmax(axis=1),
        gain=is_split * 0.3,
        reason=np.where(is_split, Reason.BEST_SCORE, Reason.PRUNED),
        weighed=Ragged.of(is_split.astype(int), weighed),
        n_weighed=is_split * 3,
    )
    return Tree(flat)


YES_NO = column("y", "string", ["no", "yes"])


def only(index, n_classes):
    return (np.arange(n_classes) == index).astype(float)


def mixed_tree():
    """Integer, boolean, date, double and null branches."""
    plan = column("plan", "integer", [-1, 7, 2**60 + 1])
    paid = column("paid", "boolean", [False, True], missing_share=0.125)
    days = [date(1969, 12, 31), date(2026, 3, 1), date(2026, 9, 1)]
    signup = column("signup", "date", days, ordered=True)
    score = column("score", "double", [-math.inf, 0.1, math.inf], ordered=True)
    recent = threshold(signup, 1, [0, 1], [4, 0], missing="high")
    return build(
        YES_NO,
        Split(
            plan,
            [
                ([0], threshold(score, 2, [2, 0], [0, 1.5])),
                ([1], Split(paid, [([0, 1], [1, 3]), ([2], [2, 0])])),
                ([2, 3], threshold(signup, 2, recent, [0, 6], missing="low")),
            ],
        ),
    )


def awkward_tree(name="a'\"`\\ <script>${x}%\n列", texts=AWKWARD_TEXTS):
    """Each text leads to the class of the same text; missing and unseen values to two others."""
    feature = column(name, "string", texts)
    label = column(name + "?", "string", [*texts, "\U0010fffd0", "\U0010fffd1"])
    n = len(label.values)
    branches = [([code], only(code - 1, n)) for code in range(1, feature.width)]
    tree = build(label, Split(feature, [([0], only(n - 2, n)), *branches]))
    tree.flat.prediction[0] = n - 1
    return tree


def chain(depth, features):
    """Each split peels off one leaf. `features` are ordered, with `depth + 1` values or more."""
    node = [1, 0]
    for cut in range(depth, 0, -1):
        missing = "high" if cut < depth // 2 else None
        node = threshold(features[cut % len(features)], cut, only(cut % 2, 2), node, missing)
    return build(YES_NO, node)


def ruler(name, length):
    return column(name, "integer", range(1, length + 1), ordered=True)


def balanced(depth):
    """A full binary tree on `x`, whose leaves take seven classes in turn."""
    x = ruler("x", 2**depth)
    level = [only(leaf % 7, 7) * (1 + leaf % 5) for leaf in range(2**depth)]
    for height in range(depth):
        missing = "low" if height > 0 else None
        level = [
            threshold(x, (i + 1) * 2**height, level[i], level[i + 1], missing)
            for i in range(0, len(level), 2)
        ]
    return build(column("y", "integer", range(7)), level[0])


ORDERED_VALUES = {
    "integer": [-(2**63), -1, 2**53, 2**53 + 1, 2**63 - 1],
    "double": [-math.inf, -1e300, 0.0, 1e-7, 0.1, 0.1 + 2**-56, 1 / 3, 2.0**70, math.inf],
    "float": [float(np.float32(x)) for x in (-2.5, 0.1, 0.3, 1e10)],
    "date": [date(1900, 1, 1), date(1969, 12, 31), date(2026, 3, 1), date(2026, 3, 2)],
    "timestamp": [datetime(2026, 3, 1, 12, 0, 0, micro, UTC) for micro in (0, 1, 500_000)],
    "timestamp_ntz": [datetime(1969, 3, 1), *(datetime(2026, 3, 8, 2, 30, 0, m) for m in (0, 1))],
}


def staircase(kind, missing):
    """One class for each value of an ordered column. `missing` gives nulls a branch as well."""
    x = column("x", kind, ORDERED_VALUES[kind], ordered=True)
    n = len(x.values) + 1
    node = only(n - 2, n) * 2
    if missing:
        node = threshold(x, n - 1, node, only(n - 1, n), "high")
    for cut in range(n - 2, 0, -1):
        node = threshold(x, cut, only(cut - 1, n), node, "high" if missing else None)
    tree = build(column("y", "integer", range(n)), node)
    tree.flat.prediction[0] = 0 if missing else n - 1
    return tree


def banded_tree():
    """Three bands of `age`, then a branch for other values of `city`; shrunk probabilities."""
    age = column("age", "integer", [25, 40, 99], ordered=True)
    city = column("city", "string", ["Oslo", "Rome", "Turin"])
    inner = Split(city, [([3], [5, 15]), ([0], [45, 15])], others=1)
    by_city = Split(city, [([1, 2], [10, 90]), ([0], inner)], others=1)
    root = Split(age, [([], [90, 10]), ([0], by_city), ([], [100, 20])], uppers=(1, 2, 3))
    return shrunk(build(YES_NO, root))


def shrunk(tree):
    counts = tree.flat.counts + 1
    shares = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32).astype(float)
    reason = np.where(tree.flat.feature == LEAF, Reason.PRUNED, Reason.PAYS_CHARGE)
    return Tree(replace(tree.flat, estimates=shares, reason=reason))


def as_regression(tree):
    """The same splits, for a label that is 1,000 times the share of the last class."""
    flat = tree.flat
    rows = flat.counts.sum(axis=1, keepdims=True)
    means = 1000 * flat.counts[:, -1] / rows[:, 0]
    quantiles = means[:, None] + [-300, 0, 300]
    numeric = NumericLeaves(means, np.full(len(means), 150.0), np.array([0, 0.5, 1]), quantiles)
    label, nothing = column("price", "double", [0.0]), np.zeros_like(flat.prediction)
    changes = {"counts": rows, "class_weights": np.ones(1), "estimates": None, "positive": None}
    return Tree(replace(flat, label=label, numeric=numeric, prediction=nothing, **changes))
