"""Grouping rows by the joint values of a subset of columns.

A large subset has nearly as many groups as rows, so the groups are reduced at once to how many
of them have each count. That is all that entropy and the expected gain need.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sparkid3.core.arrays import rank_keys, run_starts, sum_by_key
from sparkid3.core.data.encoded_rows import EncodedRows

type Subset = tuple[int, ...]
type Frequencies = tuple[
    np.ndarray, np.ndarray
]  # distinct counts, ascending, and how often each occurs

_MAX_SPAN = 1 << 62
_ROWS_AT_ONCE = 1 << 16  # keeps the working arrays in the processor's cache


@dataclass(frozen=True, eq=False)
class GroupSummary:
    groups: Frequencies  # of the groups' weights
    cells: Frequencies  # of the weights of each class within each group
    majority: int  # the total weight of each group's largest class


def summarise_cells(group: np.ndarray, weight: np.ndarray) -> GroupSummary:
    """From the cells that occur, in order of group."""
    starts, weight = run_starts(group), weight.astype(np.int64, copy=False)
    sizes, largest = weight[starts], weight[starts]
    # Most groups of a large subset have one cell, so only the others are visited.
    later = np.flatnonzero(group[1:] == group[:-1]) + 1
    owner = later - np.arange(1, len(later) + 1)
    np.add.at(sizes, owner, weight[later])
    np.maximum.at(largest, owner, weight[later])
    return GroupSummary(_frequencies(sizes), _frequencies(weight), int(largest.sum()))


def summarise_table(table: np.ndarray) -> GroupSummary:
    """From dense (classes, groups) counts."""
    table = table.astype(np.int64, copy=False)
    sizes, cells = table.sum(axis=0), table.ravel()
    return GroupSummary(_frequencies(sizes), _frequencies(cells), int(table.max(axis=0).sum()))


def add_summaries(parts: Sequence[GroupSummary]) -> GroupSummary:
    """Of disjoint sets of groups."""
    if len(parts) == 1:
        return parts[0]

    def added(frequencies: list[Frequencies]) -> Frequencies:
        counts, times = map(np.concatenate, zip(*frequencies, strict=True))
        return _frequencies(counts, times)

    return GroupSummary(
        added([part.groups for part in parts]),
        added([part.cells for part in parts]),
        sum(part.majority for part in parts),
    )


def _frequencies(counts: np.ndarray, times: np.ndarray | None = None) -> Frequencies:
    counts, times = sum_by_key(counts, times, int(counts.max(initial=0)) + 1)
    return counts[counts > 0], times[counts > 0]


def joint_keys(
    rows: EncodedRows, widths: np.ndarray, subsets: Sequence[Subset], compact: bool
) -> Iterator[tuple[np.ndarray, int]]:
    """For each subset in turn, a key for each row's group, and a bound on the keys.

    Columns that neighbouring subsets share are combined once. With `compact`, keys are renumbered
    whenever they grow sparse, so they never overflow; without, they mean the same in any rows,
    and the caller must know that they fit.
    """
    columns = {c: np.ascontiguousarray(rows.column(c)) for c in set().union(*subsets)}
    pending = [(np.zeros(len(rows), np.int32), 1, set[int](), list(subsets))] if subsets else []
    while pending:
        key, span, done, group = pending.pop()
        shared = set(group[0]).intersection(*group[1:])
        for column in sorted(shared - done):
            width = int(widths[column])
            if span * width > _MAX_SPAN >> 10:  # leaves room for the class
                key, span = _renumbered(key, span)
            span *= width
            key = np.multiply(key, width, dtype=np.int32 if span < 2**31 else np.int64)
            np.add(key, columns[column], out=key, casting="unsafe")
        if len(group) == 1:
            yield key, span
            continue
        if compact and shared > done and span > len(rows) and len(group) > 3:
            key, span = _renumbered(key, span)
        half = len(group) // 2
        pending += [(key, span, shared, group[half:]), (key, span, shared, group[:half])]


def _renumbered(key: np.ndarray, span: int) -> tuple[np.ndarray, int]:
    distinct, rank = rank_keys(key, span)
    return rank, len(distinct)


def distinct_rows(rows: EncodedRows, widths: np.ndarray, subset: Subset) -> EncodedRows:
    """One weighted row for each combination of the subset's values and the class."""
    ((key, _),) = joint_keys(rows, widths, [subset], compact=True)
    cell = key.astype(np.int64) * (int(rows.labels.max()) + 1) + rows.labels
    _, first, position = np.unique(cell, return_index=True, return_inverse=True)
    weights = np.bincount(position, rows.weights).astype(np.int64)
    return EncodedRows(rows.codes[np.ix_(first, subset)], rows.labels[first], weights)


def class_table(rows: EncodedRows, key: np.ndarray, span: int, n_classes: int) -> np.ndarray:
    """Dense (classes, groups) counts."""
    counts = np.zeros(span * n_classes, np.int64)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        cell = np.multiply(rows.labels[part], span, dtype=np.intp)
        cell += key[part]
        np.add.at(counts, cell, 1 if rows.weights is None else rows.weights[part])
    return counts.reshape(n_classes, span)


def summarise_rows(
    rows: EncodedRows, widths: np.ndarray, n_classes: int, subsets: Sequence[Subset]
) -> list[GroupSummary]:
    """`rows` must hold every row of each group that they touch."""
    class_bits = (n_classes - 1).bit_length()
    summaries = []
    for key, span in joint_keys(rows, widths, subsets, compact=True):
        if span * n_classes <= len(rows):
            summaries.append(summarise_table(class_table(rows, key, span, n_classes)))
            continue
        span <<= class_bits
        cell = np.left_shift(key, class_bits, dtype=np.int32 if span < 2**31 else np.int64)
        cell += rows.labels
        cell, weight = sum_by_key(cell, rows.weights, span)
        summaries.append(summarise_cells(cell >> class_bits, weight))
    return summaries
