"""The stored form of a tree: strict JSON with one array per field. See docs/exports.md."""

import json
import math
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from sparkid3.core.arrays import Ragged
from sparkid3.core.data.schema import Feature, Kind, LetterCase, python_value, stored_dtype
from sparkid3.core.tree.leaf_values import rarest_class
from sparkid3.core.tree.structure import LEAF, WEIGHED, FlatTree, NumericLeaves, Reason, upper_codes
from sparkid3.formats.envelope import TREE

_NODE_ARRAYS = (
    *("parent", "feature", "upper", "takes_others", "prediction"),
    *("gain", "charge", "reason", "n_weighed"),
)
_NOT_FINITE = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}
_JSON_TYPES: dict[str, set[type]] = {"b": {bool}, "i": {int}, "f": {int, float, str}, "O": {str}}


def tree_to_json(flat: FlatTree) -> str:
    return json.dumps(tree_to_dict(flat), separators=(",", ":"), allow_nan=False)


def tree_to_dict(flat: FlatTree) -> dict[str, Any]:
    nodes, classes = np.nonzero(flat.counts)
    counts, weighed = flat.counts[nodes, classes], flat.weighed.data
    are_whole = np.all((counts == np.floor(counts)) & (counts < 2**53))
    content = {
        "label": _feature_to_dict(flat.label),
        "class_weights": _listed(flat.class_weights),
        "features": [_feature_to_dict(feature) for feature in flat.features],
        "evidence": float(flat.evidence),
        "positive": flat.positive,
        "threshold": flat.threshold,
        "nodes": {name: _listed(getattr(flat, name)) for name in _NODE_ARRAYS},
        "estimates": None if flat.estimates is None else _listed_float32(flat.estimates.ravel()),
        "numeric": flat.numeric and {k: _listed(v.ravel()) for k, v in vars(flat.numeric).items()},
        "codes": {"lengths": _listed(flat.codes.lengths), "code": _listed(flat.codes.data)},
        "counts": {
            "lengths": _listed(np.bincount(nodes, minlength=flat.n_nodes)),
            "class": _listed(classes),
            "count": _listed(counts.astype(np.int64) if are_whole else counts),
        },
        "weighed": {
            "lengths": _listed(flat.weighed.lengths),
            "feature": _listed(weighed["feature"]),
            "gain": _listed_float32(weighed["gain"]),
            "score": _listed_float32(weighed["score"]),
        },
    }
    return TREE.wrap(content)


def tree_from_json(document: str | bytes | dict[str, Any]) -> FlatTree:
    """From JSON text, or from what parsing it gave."""
    with TREE.reading(document, "The tree's JSON") as (content, version):
        flat = _read_version_1(content) if version == 1 else _read_tree(content)
        _check_shape(flat)
        _check_branches(flat)
    return flat


def _feature_to_dict(feature: Feature) -> dict[str, Any]:
    return {
        "name": feature.name,
        "kind": feature.kind,
        "ordered": bool(feature.ordered),
        "values": _listed(feature.values),
        "letter_case": feature.letter_case,
        "missing_share": float(feature.missing_share),
        "other_share": float(feature.other_share),
        "from_string": feature.from_string,
        "path": list(feature.path),
    }


def _listed(array: np.ndarray) -> list[Any]:
    if array.dtype.kind != "f" or np.isfinite(array).all():
        return array.tolist()
    return [x if math.isfinite(x) else _NOT_FINITE[repr(x)] for x in array.tolist()]


def _listed_float32(array: np.ndarray) -> list[Any]:
    # Nine digits identify a float32, in half the text of its expansion as a double.
    return _listed(np.array([float(f"{x:.9g}") for x in array.tolist()]))


def _require(holds: Any, otherwise: str) -> None:
    if not np.all(holds):
        raise ValueError(otherwise)


def _array(group: dict[str, Any], name: str, dtype: Any, length: int | None = None) -> np.ndarray:
    items = group[name]
    allowed = _JSON_TYPES[np.dtype(dtype).kind]
    _require(isinstance(items, list) and set(map(type, items)) <= allowed, f"{name!r} is malformed")
    _require(length in (None, len(items)), f"{name!r} has {len(items)} items, not {length}")
    return np.array(items, dtype)


def _indices(group: dict[str, Any], name: str, length: int, low: int, end: float) -> np.ndarray:
    array = _array(group, name, np.int64, length)
    _require((low <= array) & (array < end), f"{name!r} holds a number out of range")
    return array


def _lengths(group: dict[str, Any], n_nodes: int) -> tuple[np.ndarray, int]:
    lengths = _indices(group, "lengths", n_nodes, 0, 2**31)
    return lengths, int(lengths.sum())


def _read_feature(data: dict[str, Any]) -> Feature:
    name, kind, ordered, case = data["name"], data["kind"], data["ordered"], data["letter_case"]
    _require(
        isinstance(name, str)
        and kind in get_args(Kind)
        and case in get_args(LetterCase)
        and isinstance(ordered, bool),
        f"the column {name!r} is malformed",
    )
    values = _array(data, "values", stored_dtype(kind))
    _require(values[:-1] <= values[1:], f"the values of {name!r} are out of order")
    # A date or time beyond the calendar raises here. An ordered column's last value is never shown.
    shown = values[:-1] if ordered else values
    for end in (*shown[:1], *shown[-1:]):
        python_value(kind, end)
    shares = float(data["missing_share"]), float(data.get("other_share", 0))
    path = tuple(data.get("path", ()))
    _require(all(type(step) in (str, int) for step in path), f"the path of {name!r} is malformed")
    return Feature(name, kind, ordered, values, case, *shares, bool(data.get("from_string")), path)


def _read_counts(group: dict[str, Any], n_nodes: int, n_classes: int) -> np.ndarray:
    lengths, total = _lengths(group, n_nodes)
    classes = _indices(group, "class", total, 0, n_classes)
    cells = _array(group, "count", np.float64, total)
    _require(lengths > 0, "a node has no rows")
    _require(np.isfinite(cells) & (cells > 0), "a count is not a positive number")
    counts = np.zeros((n_nodes, n_classes))
    counts[np.repeat(np.arange(n_nodes), lengths), classes] = cells
    return counts


def _read_weighed(group: dict[str, Any], n_nodes: int, n_features: int) -> Ragged:
    lengths, total = _lengths(group, n_nodes)
    features = _indices(group, "feature", total, 0, n_features)
    records = np.empty(total, WEIGHED)
    records["feature"] = features
    for name in ("gain", "score"):
        records[name] = _array(group, name, np.float64, total)
    return Ragged.of(lengths, records)


def _read_tree(data: dict[str, Any]) -> FlatTree:
    label, features = _read_feature(data["label"]), tuple(map(_read_feature, data["features"]))
    nodes, n_classes = data["nodes"], len(label.values)
    n = len(nodes["parent"])
    _require(n > 0, "it has no nodes")
    class_weights = _array(data, "class_weights", np.float64, n_classes)
    _require(np.isfinite(class_weights) & (class_weights >= 0), "a class weight is out of range")
    code_lengths, n_codes = _lengths(data["codes"], n)
    return FlatTree(
        features=features,
        parent=_indices(nodes, "parent", n, -1, n),
        feature=_indices(nodes, "feature", n, LEAF, len(features)),
        upper=_indices(nodes, "upper", n, 0, math.inf),
        takes_others=_array(nodes, "takes_others", bool, n),
        codes=Ragged.of(code_lengths, _indices(data["codes"], "code", n_codes, 0, math.inf)),
        label=label,
        counts=_read_counts(data["counts"], n, n_classes),
        class_weights=class_weights,
        prediction=_indices(nodes, "prediction", n, 0, n_classes),
        gain=_array(nodes, "gain", np.float64, n),
        reason=_indices(nodes, "reason", n, 0, len(Reason)),
        weighed=_read_weighed(data["weighed"], n, len(features)),
        n_weighed=_indices(nodes, "n_weighed", n, 0, math.inf),
        charge=_array(nodes, "charge", np.float64, n),
        estimates=None if data["estimates"] is None else _read_estimates(data, n, n_classes),
        evidence=float(data["evidence"]),
        positive=data["positive"],
        threshold=None if data["threshold"] is None else float(data["threshold"]),
        numeric=None if data["numeric"] is None else _read_numeric(data["numeric"], n),
    )


def _read_estimates(data: dict[str, Any], n_nodes: int, n_classes: int) -> np.ndarray:
    estimates = _array(data, "estimates", np.float32, n_nodes * n_classes)
    _require((estimates > 0) & (estimates <= 1), "a probability is out of range")
    return estimates.astype(np.float64).reshape(n_nodes, n_classes)


def _read_numeric(group: dict[str, Any], n_nodes: int) -> NumericLeaves:
    means, deviations = (_array(group, k, np.float64, n_nodes) for k in ("means", "deviations"))
    levels = _array(group, "levels", np.float64)
    _require(len(levels) > 1 and np.all(np.diff(levels) > 0), "the quantiles are out of order")
    quantiles = _array(group, "quantiles", np.float64, n_nodes * len(levels))
    return NumericLeaves(means, deviations, levels, quantiles.reshape(n_nodes, -1))


def _read_version_1(data: dict[str, Any]) -> FlatTree:
    """Version 1 had raw frequencies, and one threshold, `cut`, at each ordered split."""
    n = len(data["nodes"]["parent"])
    absent = {"upper": [0] * n, "takes_others": [False] * n, "charge": [0] * n}
    later = {"evidence": 1, **dict.fromkeys(("estimates", "positive", "threshold", "numeric"))}
    flat = _read_tree({**data, **later, "nodes": {**data["nodes"], **absent}})
    cut = _indices(data["nodes"], "cut", n, 0, math.inf)
    is_text = flat.label.kind == "string"
    positive = rarest_class(flat.counts[0]) if is_text else len(flat.label.values) - 1
    upper = upper_codes(flat.features, flat.parent, flat.feature, cut)
    return replace(flat, upper=upper, positive=positive)


def _check_shape(flat: FlatTree) -> None:
    parent, in_order = flat.parent, "the nodes are not numbered level by level from one root"
    _require(parent < np.arange(flat.n_nodes), in_order)
    _require((parent[1:] >= 0) & (parent[1:] >= parent[:-1]), in_order)
    childless = np.diff(flat.child_starts) == 0
    _require(childless == (flat.feature == LEAF), "a leaf has children, or a split has none")
    _require(
        flat.positive in (None, *range(len(flat.label.values))), "the positive class is unknown"
    )
    _require(0 < flat.evidence < math.inf, "the evidence of a row is out of range")


def _check_branches(flat: FlatTree) -> None:
    # LEAF, being -1, picks the extra last item.
    ordered = np.array([*(feature.ordered for feature in flat.features), False])[flat.feature]
    widths = np.array([*(feature.width for feature in flat.features), 1])[flat.feature]
    lengths, upper, parent = flat.codes.lengths, flat.upper, flat.parent
    _require(not (lengths[0] or upper[0] or flat.takes_others[0]), "a branch leads to the root")
    in_band, is_last = ordered[parent] & (parent >= 0), np.diff(parent, append=-2) != 0
    _require(upper < np.where(in_band, widths[parent], 1), "a threshold is out of range")
    rises = np.diff(upper, append=0) > 0
    is_top = (upper == widths[parent] - 1) & (is_last | np.roll(is_last & (upper == 0), -1))
    has_place = np.where(upper > 0, is_top | (rises & ~is_last), is_last & np.roll(~is_last, 1))
    _require(has_place | ~in_band, "the thresholds are out of order")
    _require(((upper > 0) | (lengths > 0) | flat.takes_others)[1:], "a branch has no value")
    others = parent[flat.takes_others]
    _require(~ordered[others] & (np.diff(others, prepend=-1) > 0), "a value has two branches")
    splits = np.repeat(flat.parent, lengths)
    _require(flat.codes.data < np.where(ordered, 1, widths)[splits], "a branch's value is unknown")
    branches = splits * widths.max() + flat.codes.data
    _require(len(np.unique(branches)) == len(branches), "a value has two branches")
