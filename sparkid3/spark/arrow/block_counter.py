"""Counting the values of each column, block by block, inside a task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sparkid3.core.data.column_stats import ColumnSpec, check_classes
from sparkid3.core.data.time_strings import time_form
from sparkid3.core.data.value_counts import (
    MAX_CATEGORIES,
    MAX_CLASSES,
    ValueCounts,
    add_up,
    count_positions,
    round_numbers,
    too_many_values,
)
from sparkid3.spark.arrow.blocks import BLOCK_CELLS, usable_rows
from sparkid3.spark.arrow.dictionaries import (
    Dictionary,
    dictionary_array,
    dictionary_of,
    is_same_memory,
    numbers_of,
)
from sparkid3.spark.arrow.staging import shift_of
from sparkid3.spark.weights import Weighting

STATS_BYTES = 128 << 20  # of the counts that one task holds
_PROBE_ROWS = 2048


class BlockCounter:
    """Adds up the value counts of one task's blocks. `specs` ends with the label's.

    Only the first `n_columns` of the others are counted: as many as fit, and at least one.
    With `label_ends`, each label is replaced by the upper end of its bin.
    """

    def __init__(
        self,
        specs: Sequence[ColumnSpec],
        weighting: Weighting,
        label_ends: np.ndarray | None = None,
    ) -> None:
        self.specs, self.weighting, self.label_ends = specs, weighting, label_ends
        self.classes: dict[object, int] = {}  # in order of appearance
        self.parts: list[list[ValueCounts]] = [[] for _ in specs]
        self.n_columns, self.rows, self.rows_left_out = len(specs) - 1, 0, 0

    def usable(self, block: pa.Table) -> pa.Table:
        """The rows to give to `add`, with a numeric label binned. Others count as left out."""
        usable = usable_rows(block, self.weighting)
        self.rows += len(usable)
        self.rows_left_out += len(block) - len(usable)
        if (ends := self.label_ends) is None:
            return usable
        bins = np.searchsorted(ends, numbers_of(usable.column(-1))[0])
        label = dictionary_array(pa.array(ends), bins)
        return usable.set_column(usable.num_columns - 1, "label", label)

    def add(self, block: pa.Table) -> dict[int, Dictionary]:
        """Count a block. The result holds the dictionary of each candidate that was counted."""
        if not len(block):
            return {}
        tally = _Tally(self._classes_of(block.column(-1)), *self.weighting.of(block))
        size, dictionaries = 0, {}
        for i in range(-1, self.n_columns):
            if size > STATS_BYTES and i > 0:
                self.n_columns, self.parts[i:-1] = i, [[] for _ in self.parts[i:-1]]
                break
            spec, parts = self.specs[i], self.parts[i]
            if parts and not parts[-1].is_counted:
                continue
            shift = max(parts[0].shift if parts else 0, shift_of(block.field(i)))
            dictionaries[i] = _values_to_count(block.column(i), spec.ordered, shift)
            parts.append(tally(dictionaries[i], spec.ordered))
            # Adding up costs more than counting, so it waits until the parts grow large.
            if len(parts) > 1 and sum(len(part.code) for part in parts[1:]) > self._room(parts):
                parts[:] = [add_up(parts, spec.ordered)]
            size += parts[0].rough_bytes
        return {i: dictionary for i, dictionary in dictionaries.items() if i >= 0}

    def _classes_of(self, column: pa.ChunkedArray) -> np.ndarray:
        labels = dictionary_of(column)
        positions = labels.by_row(np.arange(len(labels.values) + 1))
        number = np.zeros(len(labels.values), np.uint16)
        for position in np.flatnonzero(np.bincount(positions))[: MAX_CLASSES + 1]:
            name = labels.values[position].as_py()
            number[position] = self.classes.setdefault(name, len(self.classes))
        check_classes(self.specs[-1], self.classes)
        return number.take(positions)

    def _room(self, parts: list[ValueCounts]) -> int:
        return max(len(parts[0].code), BLOCK_CELLS // 4 // len(self.specs))


def _values_to_count(column: pa.ChunkedArray, ordered: bool, shift: int) -> Dictionary:
    """Numbers that mostly differ go into fine bins. Hashing is faster for any other column."""
    probe = numbers_of(column[:_PROBE_ROWS])[0] if ordered else ()
    if shift or len(np.unique(probe)) > _PROBE_ROWS // 2:
        values, positions, shift = round_numbers(*numbers_of(column), shift)
        return Dictionary(pa.array(values), positions, shift=shift)
    return dictionary_of(column)


class _Tally:
    """Counts the columns of one block. `amounts` are as `Weighting.of` gives them."""

    def __init__(self, labels: np.ndarray, *amounts: np.ndarray | None) -> None:
        self.labels, self.amounts = labels, amounts
        self.last: tuple[np.ndarray, ValueCounts] | None = None

    def __call__(self, column: Dictionary, ordered: bool) -> ValueCounts:
        values, combinations = column.values.to_numpy(zero_copy_only=False), column.combinations
        if not ordered and len(values) > MAX_CATEGORIES:
            used = np.unique(column.by_row(np.arange(len(values) + 1)))
            if len(used := used[used < len(values)]) > MAX_CATEGORIES:
                return too_many_values(time_form(values[used]))
        if combinations is None:
            counts = count_positions(values, column.positions, self.labels, *self.amounts)
            return replace(counts, shift=column.shift)
        # Neighbouring columns that share their combinations need them counted only once.
        if not (self.last and is_same_memory(self.last[0], combinations)):
            counts = count_positions(column.positions, combinations, self.labels, *self.amounts)
            self.last = combinations, counts
        return self.last[1].recoded(np.append(0, column.positions.astype(np.int64) + 1), values)
