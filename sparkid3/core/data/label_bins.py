"""Cutting a numeric label into bins, which then serve as classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sparkid3.core.data.binning import k_means_edges
from sparkid3.core.data.value_counts import MAX_CLASSES, ValueCounts
from sparkid3.core.errors import InputError

type BinRequest = int | Sequence[float] | Literal["auto"]  # "auto" bins only a continuous label

AUTO_BINS = 8
MAX_WHOLE_CLASSES, MAX_FRACTIONAL_CLASSES = 100, 20  # a numeric label with more is continuous


@dataclass(frozen=True, eq=False)
class LabelBins:
    """Each bin is known by its upper end, and the last one's is infinity."""

    ends: np.ndarray
    values: np.ndarray  # the label's own values, or as many fine bins of them as were counted
    weights: np.ndarray  # of those
    given: bool = False  # the user chose the edges, so they do not depend on the rows

    @classmethod
    def single(cls) -> LabelBins:
        return cls(np.array([np.inf]), np.zeros(0), np.zeros(0))

    @classmethod
    def of(cls, name: str, counts: ValueCounts, request: BinRequest) -> LabelBins:
        values, weights = counts.values.astype(np.float64), counts.weight_by_code()[1:]
        if not np.all(np.abs(values) < 1e150):
            raise InputError(f"The label {name!r} is infinite in some rows. Filter them out.")
        if isinstance(request, str | int):
            edges = k_means_edges(values, weights, AUTO_BINS if request == "auto" else int(request))
        else:
            edges = np.array(request, np.float64)
        return cls(np.append(edges, np.inf), values, weights, not isinstance(request, str | int))

    def means(self, ends: np.ndarray) -> np.ndarray:
        """The label's mean in each of these bins, or of any others that are known by their ends."""
        bins = np.minimum(np.searchsorted(ends, self.values), len(ends) - 1)
        sums, weights = (
            np.bincount(bins, w, len(ends)) for w in (self.values * self.weights, self.weights)
        )
        return np.where(weights > 0, sums / np.maximum(weights, 1), ends)

    def note(self, name: str) -> str:
        edges = ", ".join(f"{edge:.6g}" for edge in self.ends[:-1])
        return f"The label {name} was binned into {len(self.ends)} classes, at the edges {edges}."


def check_bin_request(request: object) -> None:
    if request is None or (isinstance(request, str) and request == "auto"):
        return
    if type(request) is int and 2 <= request <= MAX_CLASSES:
        return
    edges = np.array(request) if isinstance(request, Sequence | np.ndarray) else np.zeros(0)
    are_numbers = edges.ndim == 1 and edges.dtype.kind in "iuf" and 0 < len(edges) < MAX_CLASSES
    if not (are_numbers and np.isfinite(edges).all() and np.all(np.diff(edges) > 0)):
        raise InputError(
            f"The label's bins are {request!r}; use a number from 2 to {MAX_CLASSES:,}, or a list "
            "of finite edges in ascending order."
        )


def is_continuous(classes: Sequence[float] | np.ndarray) -> bool:
    fractional = len(classes) > MAX_FRACTIONAL_CLASSES and np.any(np.floor(classes) != classes)
    return bool(fractional or len(classes) > MAX_WHOLE_CLASSES)
