"""Work on one block of rows inside a task: counting its values, and encoding it.

A block is an Arrow table of the plan's columns, in order, in stored form.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.column_stats import ColumnSpec, check_classes
from sparkid3.core.data.encoded_rows import EncodedRows, code_dtype
from sparkid3.core.data.matching import bin_codes
from sparkid3.core.data.schema import MISSING, Feature, Kind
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
from sparkid3.core.errors import changed_input
from sparkid3.spark.arrow.dictionaries import Dictionary, dictionary_of, is_same_memory, numbers_of
from sparkid3.spark.arrow.staging import shift_of
from sparkid3.spark.weights import Weighting

BLOCK_CELLS = 16_000_000
STATS_BYTES = 128 << 20  # of the counts that one task sends
_PROBE_ROWS = 2048


def block_rows(n_columns: int) -> int:
    """The rows in a block. Wide tables get more cells, since each column has a fixed cost."""
    return min(
        1 << 20, max(BLOCK_CELLS // n_columns, min(1 << 15, 3 * BLOCK_CELLS // 2 // n_columns))
    )


def in_blocks(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Join small tables until they have about `rows` rows."""
    held: list[pa.Table] = []
    held_rows = held_bytes = 0
    for table in tables:
        if held and (table.schema != held[0].schema or held_bytes > 8 * BLOCK_CELLS):
            yield pa.concat_tables(held)
            held, held_rows, held_bytes = [], 0, 0
        held.append(table)
        held_rows, held_bytes = held_rows + len(table), held_bytes + table.get_total_buffer_size()
        if held_rows >= 0.75 * rows:
            yield pa.concat_tables(held)
            held, held_rows, held_bytes = [], 0, 0
    if held_rows:
        yield pa.concat_tables(held)


def stored_array(column: pa.ChunkedArray, kind: Kind) -> pa.ChunkedArray:
    """A column of a file in stored form, with strings dictionary-encoded."""
    if kind == "string":
        return column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if kind in ("double", "float"):
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.string())  # Arrow's direct cast does not round correctly
        return column.cast(pa.float64(), safe=False)
    if kind == "date":
        column = column.cast(pa.int32())
    elif kind.startswith("timestamp"):
        column = column.cast(pa.timestamp("us", column.type.tz))
    return column.cast(pa.int64())


def usable_rows(block: pa.Table, weighting: Weighting) -> pa.Table:
    """The rows that have a label, and neither a weight nor a count of zero."""
    if pa.types.is_dictionary(block.field(-1).type):
        labels = dictionary_of(block.column(-1))
        usable = labels.by_row(np.arange(len(labels.values) + 1) < len(labels.values))
    else:
        usable = numbers_of(block.column(-1))[1]
    for column in weighting.columns:
        usable &= block.column(column).to_numpy() > 0
    return block if usable.all() else block.filter(usable)


class BlockCounter:
    """Adds up the value counts of one task's blocks. `specs` ends with the label's.

    Only the first `n_columns` of the others are counted: as many as fit, and at least one.
    With `label_ends`, each label counts as the upper end of its bin.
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
        """The rows to give to `add`. The others are tallied as left out."""
        usable = usable_rows(block, self.weighting)
        self.rows += len(usable)
        self.rows_left_out += len(block) - len(usable)
        return usable

    def add(self, block: pa.Table) -> dict[int, Dictionary]:
        """Returns the dictionaries that were made on the way, but for the label's."""
        if not len(block):
            return {}
        if (ends := self.label_ends) is not None:
            bins = np.searchsorted(ends, block.column(-1).to_numpy())
            label = pa.DictionaryArray.from_arrays(bins, ends, safe=False)
            block = block.set_column(block.num_columns - 1, "label", label)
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
    if shift or (
        ordered and len(np.unique(numbers_of(column[:_PROBE_ROWS])[0])) > _PROBE_ROWS // 2
    ):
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


def encode(
    block: pa.Table,
    features: Sequence[Feature],
    label: Feature,
    weighting: Weighting,
    bundles: Bundles | None,
) -> EncodedRows:
    block = usable_rows(block, weighting)
    dtype = code_dtype(np.array([feature.n_codes for feature in features]))
    codes = np.zeros((bundles.row_length if bundles else len(features), len(block)), dtype)
    for i, feature in enumerate(features):
        place, step = (bundles.of_column[i], int(bundles.step[i])) if bundles else (i, 1)
        codes[place] += _codes(block.column(i), feature, dtype, step)
    labels = _codes(block.column(-1), label, code_dtype(np.array([label.width])), 1) - 1
    matrix = _transposed(codes) if bundles else codes.T
    return EncodedRows(matrix, labels, weighting.of(block)[0], bundles=bundles)


def _codes(column: pa.ChunkedArray, feature: Feature, dtype: np.dtype, step: int) -> np.ndarray:
    """The column's codes, times `step`."""
    if not len(column):
        return np.zeros(0, dtype)
    if feature.ordered and not pa.types.is_dictionary(column.type):
        numbers, present = numbers_of(column)
        if not len(feature.values) and present.any():
            raise changed_input()
        return bin_codes(feature, numbers).astype(dtype, copy=False) * present * dtype.type(step)
    dictionary = dictionary_of(column)
    if feature.ordered:
        codes = _codes(pa.chunked_array([dictionary.values]), feature, dtype, step)
        return dictionary.by_row(np.append(codes, dtype.type(MISSING)))
    found = pc.index_in(dictionary.values, pa.array(feature.values, dictionary.values.type))
    codes = np.append(found.fill_null(feature.width - 1).to_numpy() + 1, [MISSING])
    is_unknown = found.null_count and not feature.other_share
    if is_unknown and dictionary.by_row(codes == feature.width).any():
        raise changed_input()
    return dictionary.by_row((codes * step).astype(dtype))


def _transposed(codes: np.ndarray) -> np.ndarray:
    """It goes a few rows at a time, which keeps both sides in the processor's cache."""
    result = np.empty(codes.shape[::-1], codes.dtype)
    step = max(64, (1 << 17) // max(1, len(codes)))
    for start in range(0, len(result), step):
        result[start : start + step] = codes[:, start : start + step].T
    return result
