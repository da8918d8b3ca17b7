"""Scoring a pandas frame a column at a time, with neither Spark nor Arrow."""

from typing import Any

import numpy as np
import pandas as pd

from sparkid3.core.data.matching import Matcher
from sparkid3.core.data.schema import MISSING, Feature, Kind
from sparkid3.core.errors import InputError
from sparkid3.core.tree.predictor import Predictor, locate, nested_value
from sparkid3.core.tree.structure import FlatTree


def predictions(tree: FlatTree, frame: pd.DataFrame, time_zone: str | None) -> pd.Series:
    nodes = nodes_of(tree, frame, time_zone)
    return pd.Series(predictions_at(tree, nodes), frame.index, name="prediction", copy=False)


def probabilities(tree: FlatTree, frame: pd.DataFrame, time_zone: str | None) -> pd.DataFrame:
    shares = tree.probabilities.take(nodes_of(tree, frame, time_zone), axis=0)
    return pd.DataFrame(shares, frame.index, tree.classes, copy=False)


def predictions_at(tree: FlatTree, nodes: np.ndarray) -> Any:
    """An array of what these nodes predict, in the label's own type."""
    if tree.numeric:
        return tree.numeric.means.take(nodes)
    return pd.Series(tree.classes).array.take(tree.prediction.take(nodes))


def nodes_of(tree: FlatTree, frame: pd.DataFrame, time_zone: str | None) -> np.ndarray:
    """The node at which each row stops."""
    features = [tree.features[index] for index in tree.used]
    codes = np.empty((len(features), len(frame)), np.int32)
    for feature, out in zip(features, codes, strict=True):
        out[:] = _codes(_column(frame, feature), Matcher(feature, time_zone))
    return Predictor.over_used(tree).route(codes.T)


def _column(frame: pd.DataFrame, feature: Feature) -> pd.Series:
    key, path = locate(feature, frame.columns, "column")
    if frame[key].ndim > 1:
        raise InputError(f"The frame has several columns named {key!r}. Keep one of them.")
    if not path:
        return frame[key]
    values = [nested_value(value, path, feature) for value in frame[key]]
    return pd.Series(values, name=feature.name, dtype=object)


def _codes(column: pd.Series, matcher: Matcher) -> np.ndarray:
    kind = _kind(column)
    missing = column.isna().to_numpy()
    if kind and not missing.all():
        matcher.check_column(kind, str(column.name), str(column.dtype))
        if matcher.feature.ordered and kind != "string":
            stored = _stored(column, kind)
            # Arrow's floats hold NaN beside null, and `isna` finds only null.
            return np.where(missing | (stored != stored), MISSING, matcher.bins(stored, kind))
    try:
        positions, distinct = column.factorize()
    except TypeError, NotImplementedError:
        raise InputError(
            f"The column {column.name!r} holds lists or dicts, but the model was trained on "
            f"{matcher.feature.kind} values. Give one value in each cell."
        ) from None
    # Training reads the intervals of `pd.cut` as their text.
    values = [str(value) if isinstance(value, pd.Interval) else value for value in distinct]
    # A missing value has the position -1, which picks the last code.
    return np.array([*map(matcher.code, values), MISSING], np.int32).take(positions)


def _kind(column: pd.Series) -> Kind | None:
    """None for a column of objects, categories, decimals or dates, which are matched one by one."""
    dtype = column.dtype
    if dtype.kind == "M" and "date32" not in str(dtype):
        return "timestamp" if column.dt.tz else "timestamp_ntz"
    if dtype.kind == "f":
        return "double" if dtype.itemsize == 8 else "float"
    if dtype.kind == "U" or isinstance(dtype, pd.StringDtype):
        return "string"
    kinds: dict[str, Kind] = {"b": "boolean", "i": "integer", "u": "integer"}
    return kinds.get(dtype.kind)


def _stored(column: pd.Series, kind: Kind) -> np.ndarray:
    """Numbers or times in stored form. What a missing one becomes does not matter."""
    if kind in ("double", "float"):
        return column.to_numpy(np.float64, na_value=np.nan)
    if kind in ("integer", "boolean"):
        return column.to_numpy(np.int64, na_value=0)
    times = pd.DatetimeIndex(column).as_unit("us")
    return np.where(times.isna(), 0, times.asi8)
