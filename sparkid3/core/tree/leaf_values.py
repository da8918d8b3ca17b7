"""From a node's class counts to its prediction: class weights, ties and thresholds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sparkid3.core.data.matching import Matcher, typed_meaning
from sparkid3.core.data.schema import Feature
from sparkid3.core.errors import InputError
from sparkid3.core.tree.structure import FlatTree

type ClassWeight = str | Mapping[Any, float] | None
_AFFIRMATIVE = ("true", "yes", "y", "t")


def class_index(label: Feature, value: Any, setting: str) -> int:
    code = Matcher(label).code(value)
    if not 0 < code < label.width:
        known = ", ".join(label.text(code) for code in range(1, min(label.width, 21)))
        raise InputError(
            f"{setting} names {value!r}, but the classes of {label.name!r} are {known}."
        )
    return code - 1


def check_class_weight(class_weight: ClassWeight) -> None:
    if class_weight is None or class_weight == "balanced":
        return
    if not isinstance(class_weight, Mapping) or not all(
        isinstance(weight, int | float) and 0 < weight < np.inf for weight in class_weight.values()
    ):
        raise InputError(
            f"The class weight is {class_weight!r}; use 'balanced', or give each class that "
            "should not weigh 1 a number above 0."
        )


def class_weights(class_weight: ClassWeight, label: Feature, totals: np.ndarray) -> np.ndarray:
    weights = np.ones(len(totals))
    if class_weight == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.maximum(totals, 1)
    if isinstance(class_weight, Mapping):
        for value, weight in class_weight.items():
            weights[class_index(label, value, "The class weight")] = weight
    return weights


def positive_class(label: Feature, positive_label: Any, totals: np.ndarray) -> int | None:
    """The class that is named; or true, yes or the largest number; or one that is clearly rare."""
    if positive_label is not None:
        return class_index(label, positive_label, "The positive label")
    if label.kind != "string":
        return len(totals) - 1
    names = [name.strip().lower() for name in label.values]
    if affirmative := [k for k, name in enumerate(names) if name in _AFFIRMATIVE]:
        return affirmative[-1]
    numbers = [typed_meaning(name) for name in names]
    if all(isinstance(number, int | float) for number in numbers):
        return int(np.argmax(numbers))
    rarest = rarest_class(totals)
    return rarest if 3 * totals[rarest] < totals.sum() else None


def rarest_class(totals: np.ndarray) -> int:
    return len(totals) - 1 - int(np.argmin(totals[::-1]))


def with_predictions(tree: FlatTree, ties_to_parent: bool) -> FlatTree:
    """Each node predicts its largest class. Ties go the ancestors' way, or to the first class."""
    shares = tree.probabilities
    tied = shares >= shares.max(axis=1, keepdims=True) - 1e-12
    nodes = np.flatnonzero((tied.sum(axis=1) > 1) & ties_to_parent)
    ancestors = tree.parent[nodes]
    while len(nodes := nodes[ancestors >= 0]):
        ancestors = ancestors[ancestors >= 0]
        above = np.where(tied[nodes], shares[ancestors], -1)
        tied[nodes] = above >= above.max(axis=1, keepdims=True) - 1e-12
        ancestors = np.where(tied[nodes].sum(axis=1) > 1, tree.parent[ancestors], -1)
    return replace(tree, prediction=tied.argmax(axis=1).astype(np.int32))


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"The threshold is {threshold}; it is a probability, from 0 to 1.")


def check_positive(label: Feature, known: int | None, named: Any, threshold: float | None) -> None:
    """A threshold needs a positive class: one that is `named`, or else the `known` one of two."""
    if threshold is not None and named is None and (known is None or len(label.values) > 2):
        why = "more than two classes" if len(label.values) > 2 else "no class that stands out"
        raise InputError(
            f"{label.name!r} has {why}, so a threshold needs a positive label. Set positiveLabel "
            "(--positive-label)."
        )


def with_threshold(tree: FlatTree, positive_label: Any, threshold: float | None) -> FlatTree:
    """Predict the positive class where its probability is at least `threshold`."""
    check_threshold(threshold)
    check_positive(tree.label, tree.positive, positive_label, threshold)
    if positive_label is not None:
        tree = replace(tree, positive=positive_class(tree.label, positive_label, tree.counts[0]))
    if threshold is None:
        return tree
    tree = replace(tree, threshold=threshold)
    return replace(tree, prediction=decide(tree, tree.prediction))


def decide(tree: FlatTree, likeliest: np.ndarray | None = None) -> np.ndarray:
    """Each node's likeliest class, unless the tree's threshold says otherwise."""
    shares, positive = tree.probabilities, tree.positive
    likeliest = shares.argmax(axis=1) if likeliest is None else likeliest
    if tree.threshold is not None:
        others = np.where(np.arange(shares.shape[1]) == positive, -1, shares).argmax(axis=1)
        otherwise = np.where(likeliest == positive, others, likeliest)
        likeliest = np.where(shares[:, positive] >= tree.threshold, positive or 0, otherwise)
    return likeliest.astype(np.int32)
