"""A table's columns as ranking and selection see them: no ids, and numbers in a few bands."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from sparkid3.core.data.binning import quantile_bins
from sparkid3.core.data.column_stats import Binning, TableStats, with_rare_values_pooled
from sparkid3.core.data.schema import Feature
from sparkid3.core.data.screening import MANY_VALUES
from sparkid3.core.data.supervised_binning import log_trials, optimal_bins
from sparkid3.core.data.value_counts import ValueCounts

MANY_IDS = 100  # with more values than this, and few rows in each, a category counts as an id


def without_repeated_ids(stats: TableStats) -> TableStats:
    """With the categories that have only very many rare values set aside, as trees do."""
    unusable = with_rare_values_pooled(stats).set_aside
    ids = {
        f.name: unusable[f.name]
        for f in stats.features
        if f.name in unusable and len(f.values) > MANY_IDS
    }
    return replace(without(stats, ids), set_aside=stats.set_aside | ids)


def without(stats: TableStats, names: Collection[str]) -> TableStats:
    kept = [i for i, feature in enumerate(stats.features) if feature.name not in names]
    features = tuple(stats.features[i] for i in kept)
    return replace(stats, features=features, counts=tuple(stats.counts[i] for i in kept))


def first_binning(textbook: bool) -> Binning:
    """How the executors bin ordered columns. Only MDL bins are final."""
    return "mdl" if textbook else "quantile"


def rebinned(stats: TableStats, rebin: Callable[[Feature, ValueCounts], ValueCounts]) -> TableStats:
    """With `rebin` applied to each ordered column that is still in fine bins."""
    features, counts = list(stats.features), list(stats.counts)
    for i, feature in enumerate(features):
        if feature.ordered and counts[i].cuts is None:
            counts[i] = rebin(feature, counts[i])
            features[i] = replace(feature, values=counts[i].values)
    return replace(stats, features=tuple(features), counts=tuple(counts))


def banded(stats: TableStats) -> tuple[TableStats, dict[str, float]]:
    """The table with its ordered columns cut where the classes change.

    Also gives, by column, the logarithm of the number of ways to cut it that were tried.
    """
    trials = {}

    def cut(feature: Feature, fine: ValueCounts) -> ValueCounts:
        bands = optimal_bins(fine, feature.kind, stats.unit / stats.evidence)
        trials[feature.name] = log_trials(len(fine.values), len(bands.values))
        return bands

    return rebinned(stats, cut), trials


def with_finer_bands(stats: TableStats, bands: TableStats) -> TableStats:
    """The table cut at the ends of `bands` and of bins of equal weight too.

    A column that tells nothing alone has one band, and needs the bins to show an interaction.
    """
    rows = stats.rows_used * stats.evidence
    n_bins = 8 if rows < 4_000 else 16 if rows < 16_000 else 32
    ends = {feature.name: feature.values for feature in bands.features}

    def cut(feature: Feature, fine: ValueCounts) -> ValueCounts:
        if len(fine.values) <= MANY_VALUES:
            return fine
        values = np.union1d(quantile_bins(fine, n_bins).values, ends[feature.name])
        return replace(fine.binned(np.searchsorted(fine.values, values)), distinct=fine.distinct)

    return rebinned(stats, cut)


def coarsened(stats: TableStats) -> TableStats:
    """The table with its ordered columns in bins that do not depend on the label.

    The bins are few enough that two columns' joint groups still hold many rows. A column of few
    values keeps them all, so that it matches a category that says the same.
    """
    rows = stats.rows_used * stats.evidence
    n_bins = min(max(math.isqrt(int(rows) // 20), 2), 32)

    def cut(feature: Feature, fine: ValueCounts) -> ValueCounts:
        if fine.distinct is not None and fine.distinct**2 <= rows:
            return fine
        return replace(quantile_bins(fine, n_bins), distinct=fine.distinct)

    return rebinned(stats, cut)
