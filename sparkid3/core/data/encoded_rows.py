"""Encoded rows: what the cache holds, and what the counting kernels read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class EncodedRows:
    codes: np.ndarray  # (rows, features); row-major suits trees, column-major suits subsets
    labels: np.ndarray  # class index
    weights: np.ndarray | None = None  # positive int64
    nodes: np.ndarray | None = None  # how far down the tree each row is known to be

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> EncodedRows:
        if self.codes.flags.c_contiguous:
            codes = self.codes.take(rows, axis=0)
        else:
            codes = self.codes.T.take(rows, axis=1).T
        weights, nodes = (None if a is None else a.take(rows) for a in (self.weights, self.nodes))
        return EncodedRows(codes, self.labels.take(rows), weights, nodes)

    def where(self, keep: np.ndarray) -> EncodedRows:
        return self if keep.all() else self.take(np.flatnonzero(keep))


def concatenate(parts: Sequence[EncodedRows]) -> EncodedRows:
    if len(parts) == 1:
        return parts[0]
    fields = zip(*(vars(part).values() for part in parts), strict=True)
    return EncodedRows(*(None if f[0] is None else np.concatenate(f) for f in fields))  # type: ignore[arg-type]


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
