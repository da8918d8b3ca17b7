"""The way from the root to a node: what it asks of each column, and what each column adds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sparkid3.core.errors import InputError
from sparkid3.core.tree.conditions import Condition
from sparkid3.core.tree.leaf_values import class_index
from sparkid3.core.tree.structure import Branches, FlatTree


class Contribution(NamedTuple):
    """How far the splits on one column moved a prediction, and what they found of that column."""

    condition: Condition
    amount: float


def all_paths(tree: Branches) -> list[dict[int, Condition]]:
    """For each node, the path's combined condition on each feature, in the order first tested."""
    paths: list[dict[int, Condition]] = [{}]
    features = tree.feature.tolist()
    for node, parent in enumerate(tree.parent.tolist()[1:], start=1):
        condition, earlier = tree.condition(node), paths[parent].get(features[parent])
        combined = earlier.narrowed(condition) if earlier else condition
        paths.append({**paths[parent], features[parent]: combined})
    return paths


def class_of_interest(tree: FlatTree, label: Any = None) -> int | None:
    """The class that `label` names, or else the tree's positive class if it has one."""
    if tree.numeric is None:
        return tree.positive if label is None else class_index(tree.label, label, "label")
    if label is not None:
        raise InputError(f"{tree.label.name!r} is a number and has no classes. Leave label out.")
    return None


def explained_values(tree: FlatTree, node: int, wanted: int | None) -> np.ndarray:
    """By node, the number that an explanation of `node` accounts for.

    That is the mean, or the probability of the `wanted` class, or else of the predicted one.
    """
    if tree.numeric:
        return tree.numeric.means
    return tree.probabilities[:, tree.prediction[node] if wanted is None else wanted]


def contributions(
    tree: FlatTree, node: int, values: np.ndarray, path: Iterable[Condition]
) -> list[Contribution]:
    """Each split's change in `values` is credited to its column (Saabas's method); largest first.

    The amounts add up to the node's value less the root's.
    """
    amounts: dict[str, float] = {}
    for child, parent in _steps_up(tree, node):
        name = tree.features[tree.feature[parent]].name
        amounts[name] = amounts.get(name, 0.0) + float(values[child] - values[parent])
    found = [Contribution(condition, amounts[condition.feature.name]) for condition in path]
    return sorted(found, key=lambda each: -abs(each.amount))


def _steps_up(tree: Branches, node: int) -> Iterator[tuple[int, int]]:
    while node:
        parent = int(tree.parent[node])
        yield node, parent
        node = parent
