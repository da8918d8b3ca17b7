"""Making one tree from another, with fewer nodes or fewer values."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from sparkid3.core.arrays import Ragged
from sparkid3.core.data.matching import widen_floats
from sparkid3.core.data.schema import MISSING, Feature
from sparkid3.core.data.screening import MANY_VALUES
from sparkid3.core.stats.entropy import impurity
from sparkid3.core.tree.leaf_values import decide
from sparkid3.core.tree.structure import LEAF, FlatTree, NumericLeaves, Reason


def cut_back(
    tree: FlatTree, splits: np.ndarray, reason: Reason, dropped: np.ndarray | None = None
) -> FlatTree:
    """With only the nodes marked in `splits` still splitting, and without the `dropped` ones."""
    alive = np.ones(tree.n_nodes, bool) if dropped is None else ~dropped
    for level in tree.levels[1:]:
        alive[level] &= alive[tree.parent[level]] & splits[tree.parent[level]]
    kept, pruned = np.flatnonzero(alive), (tree.feature != LEAF) & ~splits
    by_node = ("upper", "takes_others", "counts", "prediction", "n_weighed")
    numeric = tree.numeric and replace(
        tree.numeric,
        means=tree.numeric.means[kept],
        deviations=tree.numeric.deviations[kept],
        quantiles=tree.numeric.quantiles[kept],
    )
    return replace(
        tree,
        **{name: getattr(tree, name)[kept] for name in by_node},
        parent=np.append(-1, (np.cumsum(alive) - 1)[tree.parent[kept[1:]]]),
        feature=np.where(pruned, LEAF, tree.feature)[kept],
        codes=tree.codes.take(kept),
        gain=np.where(pruned, 0, tree.gain)[kept],
        charge=np.where(pruned, 0, tree.charge)[kept],
        reason=np.where(pruned, reason, tree.reason)[kept].astype(np.uint8),
        weighed=tree.weighed.take(kept),
        estimates=None if tree.estimates is None else tree.estimates[kept],
        numeric=numeric,
    )


def with_siblings_merged(tree: FlatTree, joins_elder: np.ndarray) -> FlatTree:
    """Each marked node's rows and branch go to the nearest elder sibling that is not marked.

    The marked nodes and the subtrees of both are still there, for `cut_back` to remove.
    """
    if not joins_elder.any():
        return tree
    nodes = np.arange(tree.n_nodes)
    target = np.maximum.accumulate(np.where(joins_elder, 0, nodes))
    is_merged, rows = np.bincount(target, minlength=len(nodes)) > 1, tree.counts.sum(axis=1)

    def total(values: np.ndarray, add: np.ufunc = np.add) -> np.ndarray:
        result = values.copy()
        add.at(result, target[joins_elder], values[joins_elder])
        return result

    def mean(values: np.ndarray) -> np.ndarray:
        averaged = (total((values.T * rows).T).T / total(rows)).T
        return np.where(is_merged, averaged.T, values.T).T

    counts, takes_others = total(tree.counts), total(tree.takes_others, np.logical_or)
    owner = np.repeat(target, tree.codes.lengths)
    listed = np.flatnonzero(~takes_others[owner] | (tree.codes.data == MISSING))
    listed = listed[np.lexsort((tree.codes.data[listed], owner[listed]))]
    if numeric := tree.numeric:
        means = mean(numeric.means)
        variances = mean(numeric.deviations**2 + (numeric.means - means[target]) ** 2)
        quantiles = mean(numeric.quantiles)
        numeric = replace(numeric, means=means, deviations=np.sqrt(variances), quantiles=quantiles)
    # A split that has lost branches keeps its gain and its charge in proportion.
    before, loss = _losses(tree.counts, tree.numeric), _losses(counts, numeric)
    parent, gain, charge = tree.parent[1:], tree.gain.copy(), tree.charge.copy()
    changed = np.unique(tree.parent[joins_elder])
    full, left = (
        (before - np.bincount(parent, below[1:], len(nodes)))[changed]
        for below in (before, loss * ~joins_elder)
    )
    gain[changed] *= np.clip(left / np.maximum(full, 1e-300), 0, 1)
    branches = np.bincount(parent, ~joins_elder[1:])[changed]
    charge[changed] *= (branches - 1) / (np.bincount(parent)[changed] - 1)
    estimates = None if tree.estimates is None else mean(tree.estimates).astype(np.float32)
    merged = replace(
        tree,
        upper=total(tree.upper, np.maximum),
        codes=Ragged.of(np.bincount(owner[listed], minlength=len(nodes)), tree.codes.data[listed]),
        takes_others=takes_others,
        counts=counts,
        gain=gain,
        charge=charge,
        reason=np.where(is_merged, Reason.MAX_LEAVES, tree.reason),
        weighed=Ragged.of(
            tree.weighed.lengths * ~is_merged, tree.weighed.take(nodes[~is_merged]).data
        ),
        n_weighed=tree.n_weighed * ~is_merged,
        estimates=None if estimates is None else estimates.astype(np.float64),
        numeric=numeric,
    )
    return replace(merged, prediction=np.where(is_merged, decide(merged), tree.prediction))


def _losses(counts: np.ndarray, numeric: NumericLeaves | None) -> np.ndarray:
    """By node: the impurity, or the squared error but for a term that adds up over the children."""
    return -counts[:, 0] * (numeric.means - numeric.means[0]) ** 2 if numeric else impurity(counts)


def without_unused_values(tree: FlatTree, shares: list[np.ndarray]) -> FlatTree:
    """For a model that will be kept. `shares` gives each feature's share of the rows by code.

    Unused features lose their values, and so do the many-valued categories where no branch names
    them. Float32 thresholds are widened, so that they also hold for doubles.
    """
    owner = tree.feature[tree.parent[np.repeat(np.arange(tree.n_nodes), tree.codes.lengths)]]
    features, codes, used = list(tree.features), tree.codes.data.copy(), set(tree.used)
    for index, feature in enumerate(tree.features):
        if index not in used:
            features[index] = replace(feature, values=feature.values[:0])
        elif feature.ordered and feature.kind == "float":
            features[index] = replace(feature, values=widen_floats(feature.values))
        elif not feature.ordered and (feature.other_share or len(feature.values) > MANY_VALUES):
            keep = _codes_to_keep(feature, codes[owner == index])
            codes[owner == index] = (np.cumsum(keep) - 1)[codes[owner == index]]
            other_share = feature.other_share + float(shares[index][: feature.width][~keep].sum())
            features[index] = replace(
                feature, values=feature.values[keep[1:]], other_share=other_share
            )
    return replace(tree, features=tuple(features), codes=Ragged(tree.codes.starts, codes))


def _codes_to_keep(feature: Feature, named: np.ndarray) -> np.ndarray:
    keep = np.isin(np.arange(feature.width), [MISSING, *named])
    if feature.kind == "string":
        # A value that differs from a named one only in case or padding would match it, so it stays.
        lowered = {text.strip(" ").lower() for text in feature.values[keep[1:]]}
        keep[1:] = [text.strip(" ").lower() in lowered for text in feature.values]
    return keep
