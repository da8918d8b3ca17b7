"""Class counts for many pairs of columns at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

import numpy as np

from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.encoded_rows import EncodedRows

_MOST_CELLS, _ROWS_PER_CELL = 1 << 15, 4  # of the table of two bundles


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column's codes, put into a few groups."""

    column: int
    group_of_code: np.ndarray

    @cached_property
    def size(self) -> int:
        return int(self.group_of_code.max()) + 1


type Pairs = Sequence[tuple[Grouping, Grouping]]


def pair_counts(rows: EncodedRows, pairs: Pairs, n_classes: int) -> np.ndarray:
    """The cross tables of the pairs, flat and end to end.

    Narrow columns are bundled, so that one count of two bundles serves every pair between them.
    """
    position = {each: i for i, each in enumerate(dict.fromkeys(chain(*pairs)))}
    most_codes = math.isqrt(min(_MOST_CELLS, len(rows) // _ROWS_PER_CELL) // n_classes)
    bundles = Bundles(np.array([each.size for each in position]), most_codes)
    bundle_of, step, n_codes = bundles.of_column, bundles.step, bundles.n_codes.tolist()
    codes = np.zeros((bundles.n_bundles, len(rows)), np.int32)
    for each, i in position.items():
        codes[bundle_of[i]] += (each.group_of_code * step[i]).take(rows.column(each.column))
    with_class = codes * n_classes + rows.labels

    @cache
    def table_of(first: int, second: int) -> np.ndarray:
        """(the first bundle's codes, the second's, classes)."""
        shape = n_codes[first], n_codes[second], n_classes
        cells = np.multiply(codes[first], shape[1] * n_classes, dtype=np.intp)
        cells += with_class[second]
        return np.bincount(cells, rows.weights, math.prod(shape)).reshape(shape)

    def by_group(table: np.ndarray, own: Grouping) -> np.ndarray:
        """The first axis goes from a bundle's codes to one column's groups, and becomes second."""
        apart = table.reshape(-1, own.size, step[position[own]], *table.shape[1:])
        return apart.sum(axis=(0, 2)).swapaxes(0, 1)

    @cache
    def beside(first: Grouping, bundle: int) -> np.ndarray:
        own = bundle_of[position[first]]
        table = table_of(own, bundle) if own <= bundle else table_of(bundle, own).swapaxes(0, 1)
        return by_group(np.ascontiguousarray(table), first)

    tables = [by_group(beside(a, bundle_of[position[b]]), b).ravel() for a, b in pairs]
    return np.concatenate(tables).astype(np.int64)


def pair_tables(counts: np.ndarray, pairs: Pairs) -> list[np.ndarray]:
    """The tables in the result of `pair_counts`."""
    ends = np.cumsum([first.size * second.size for first, second in pairs])
    parts = np.split(counts.reshape(ends[-1], -1), ends[:-1])
    return [part.reshape(a.size, b.size, -1) for part, (a, b) in zip(parts, pairs, strict=True)]
