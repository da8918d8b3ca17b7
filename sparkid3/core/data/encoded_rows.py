"""Encoded rows: what the cache holds, and what the counting kernels read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparkid3.core.data.bundles import Bundles


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Trees read `codes` as row-major (rows, bundles). Subsets read column-major (rows, features).

    Only the first form has `bundles`.
    """

    codes: np.ndarray
    labels: np.ndarray  # class index
    weights: np.ndarray | None = None  # positive int64
    nodes: np.ndarray | None = None  # how far down the tree each row is known to be
    bundles: Bundles | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def column(self, feature: int) -> np.ndarray:
        return self.bundles.codes(self.codes, feature) if self.bundles else self.codes[:, feature]

    def of_columns(self, features: Sequence[int]) -> EncodedRows:
        """Only these features, in column-major form."""
        codes = np.empty((len(features), len(self)), self.codes.dtype)
        for feature, out in zip(features, codes, strict=True):
            out[:] = self.column(feature)
        return EncodedRows(codes.T, self.labels, self.weights)

    def codes_at(self, rows: np.ndarray) -> np.ndarray:
        if not self.bundles:
            return self.codes.T.take(rows, axis=1).T
        return self.codes.take(rows, axis=0)

    def take(self, rows: np.ndarray) -> EncodedRows:
        codes = self.codes_at(rows)
        weights, nodes = (None if a is None else a.take(rows) for a in (self.weights, self.nodes))
        return EncodedRows(codes, self.labels.take(rows), weights, nodes, self.bundles)

    def where(self, keep: np.ndarray) -> EncodedRows:
        return self if keep.all() else self.take(np.flatnonzero(keep))


def concatenate(parts: Sequence[EncodedRows]) -> EncodedRows:
    if len(parts) == 1:
        return parts[0]
    arrays = [name for name, field in vars(parts[0]).items() if isinstance(field, np.ndarray)]
    joined: dict[str, Any] = {n: np.concatenate([vars(p)[n] for p in parts]) for n in arrays}
    return replace(parts[0], **joined)


def rebatched(parts: Iterable[EncodedRows], size: int) -> Iterator[EncodedRows]:
    """Join small parts into ones of about `size` bytes, since each part has a fixed cost."""
    held: list[EncodedRows] = []
    held_bytes = 0
    for part in parts:
        held.append(part)
        held_bytes += part.codes.nbytes + 8 * len(part)
        if held_bytes >= size:
            joined, held, held_bytes = concatenate(held), [], 0
            yield joined
    if held:
        yield concatenate(held)


def partitioned(
    rows: EncodedRows, partition: np.ndarray, n_partitions: int
) -> Iterator[tuple[int, EncodedRows]]:
    """Divide the rows by `partition`. Yields each partition's number and rows, if any."""
    if n_partitions == 1:
        yield 0, rows
        return
    order = np.argsort(partition.astype(np.min_scalar_type(n_partitions)), kind="stable")
    for number, members in enumerate(np.split(order, np.cumsum(np.bincount(partition))[:-1])):
        if len(members):
            yield number, rows.take(members)


def code_dtype(widths: np.ndarray) -> np.dtype:
    return np.min_scalar_type(int(widths.max(initial=1)) - 1)
