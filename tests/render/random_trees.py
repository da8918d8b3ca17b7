"""Random trees over awkward columns, rows that probe them, and an independent way to route."""

import math
from datetime import timedelta

import numpy as np
import pyarrow as pa
from render import trees

ARROW_TYPES = {
    "string": pa.string(),
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "double": pa.float64(),
    "float": pa.float32(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
}
_TEXTS = ["null", "it's", 'say "hi"', "a, b", "back\\slash", "<b>&lt;", "日本語", "K", "k", "Rain"]
_TIMES = trees.ORDERED_VALUES
FEATURES = [
    trees.column('it\'s a "name"', "string", _TEXTS),
    trees.column("a.b `c`", "string", ["north", "south", "east", "west", "two words"]),
    trees.column("<paid> & 列", "boolean", [False, True]),
    trees.column("plan%", "integer", [-1, 7, 12, 10**12]),
    trees.column("select", "integer", [-(10**12), -1, 0, 5, 10**12], ordered=True),
    trees.column("x y", "double", [-1e300, 0.0, 1e-7, 0.1, 1 / 3, 2.0**70], ordered=True),
    trees.column("single", "float", trees.ORDERED_VALUES["float"], ordered=True),
    trees.column("day", "date", _TIMES["date"], ordered=True),
    trees.column("at", "timestamp", _TIMES["timestamp"], ordered=True),
    trees.column("clock", "timestamp_ntz", _TIMES["timestamp_ntz"], ordered=True),
]
LABEL = trees.column("y & <z>", "string", ["it's", "no", "x<y"])


def random_split(seed, features=FEATURES, depth=4):
    """Every feature is used. Some splits have no branch for missing or for other values."""
    random = np.random.default_rng(seed)
    order = iter(np.tile(random.permutation(len(features)), 1000))

    def grow(free, levels):
        if levels == 0 or (levels < depth - 1 and random.random() < 0.2):
            return random.integers(1, 200, 3).tolist()
        feature = features[next(order)]
        if feature not in free:
            return grow(free, levels) if free else grow(free, 0)
        codes = np.arange(1, feature.width)
        n = min(random.integers(2, 4), len(codes))
        uppers, others, listed = (), None, [[] for _ in range(n)]
        if feature.ordered:
            uppers = (*np.sort(random.choice(codes[:-1], n - 1, replace=False)), codes[-1])
        else:
            listed = [sorted(part) for part in np.array_split(random.permutation(codes), n)]
            if random.random() < 0.6:
                others = int(random.integers(n))
                listed[others] = []
        if random.random() < 0.7:
            listed[random.integers(n)].insert(0, 0)
        rest = [other for other in free if other is not feature]
        return trees.Split(
            feature, [(own, grow(rest, levels - 1)) for own in listed], uppers, others
        )

    return grow(features, depth)


def random_tree(seed, features=FEATURES, depth=4):
    return trees.shrunk(trees.build(LABEL, random_split(seed, features, depth)))


def probing_rows(seed, n, features=FEATURES):
    """Each cell is missing, unseen, padded, in another letter case, or at or near a threshold."""
    random = np.random.default_rng(seed)
    columns = {}
    for feature in features:
        values = _probes(feature)
        drawn = [values[i] for i in random.integers(len(values), size=n)]
        columns[feature.name] = pa.array(drawn, ARROW_TYPES[feature.kind])
    return pa.table(columns)


def _probes(feature):
    seen = [feature.value(code) for code in range(1, feature.width)]
    match feature.kind:
        case "string":
            return [None, *seen, "never seen", "RAIN", "North", " K ", "NORTH  ", " "]
        case "boolean":
            return [None, *seen]
        case "double" | "float":
            kind = np.float64 if feature.kind == "double" else np.float32
            above = [float(np.nextafter(kind(x), kind(math.inf))) for x in seen if x]
            return [None, math.nan, *seen, *above]
    step = {"integer": 1, "date": timedelta(1)}.get(feature.kind, timedelta(microseconds=1))
    return [None, *seen, *(value + step for value in seen)]


def expected_node(tree, row):
    """Follows the public `Node`s, and shares no code with the ways of scoring."""
    node = tree.root
    while node.children:
        value, children = row[node.feature], node.children
        value = None if value != value else value
        if isinstance(value, str):
            value = value.strip(" ")
            value = {"rain": "Rain", "north": "north"}.get(value.lower(), value)
        if value is not None and node.thresholds:
            found = [children[sum(value > threshold for threshold in node.thresholds)]]
        else:
            found = [child for child in children if value in child.values]
            found += [child for child in children if child.takes_others and value is not None]
        if not found:
            break
        node = found[0]
    return node.id
