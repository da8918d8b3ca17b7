"""Work on one block of rows inside a task: counting its values, and encoding it.

A block is an Arrow table of the plan's columns, in order, in stored form.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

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
    count_codes,
    count_numbers,
    too_many_values,
)
from sparkid3.core.errors import changed_input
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


def numbers_of(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The values, with -0.0 as 0.0, and which of them are present."""
    if pa.types.is_floating(column.type):
        numbers = column.to_numpy() + 0.0
        return numbers, numbers == numbers
    if not column.null_count:
        return column.to_numpy(), np.ones(len(column), bool)
    return column.fill_null(0).to_numpy(), column.is_valid().to_numpy()


def dictionary_of(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Distinct values in any order, and each row's position among them; -1 where missing."""
    if pa.types.is_floating(column.type):
        numbers, present = numbers_of(column)
        column = pa.chunked_array([pa.array(numbers, mask=~present)])
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if whole.dictionary.null_count:
        whole = whole.dictionary_decode().dictionary_encode()
    indices = whole.indices.fill_null(-1) if whole.null_count else whole.indices
    return whole.dictionary, indices.to_numpy()


def count_column(
    column: pa.ChunkedArray,
    spec: ColumnSpec,
    labels: np.ndarray,
    amounts: tuple[np.ndarray | None, np.ndarray | None],
    shift: int,
) -> ValueCounts:
    """`amounts` are the rows' weights and repeats, as `Weighting.of` gives them."""
    if shift or (spec.ordered and len(column[:_PROBE_ROWS].unique()) > _PROBE_ROWS // 2):
        return count_numbers(*numbers_of(column), labels, *amounts, shift)
    dictionary, positions = dictionary_of(column)
    values = dictionary.to_numpy(zero_copy_only=False)
    if not spec.ordered and len(dictionary) > MAX_CATEGORIES:
        used = np.bincount(positions + 1, minlength=len(dictionary) + 1)[1:] > 0
        if np.count_nonzero(used) > MAX_CATEGORIES:
            return too_many_values(time_form(values[used]))
    return count_codes(values, positions, labels, *amounts, first_code=-1)


def usable_rows(block: pa.Table, weighting: Weighting) -> pa.Table:
    """The rows that have a label, and neither a weight nor a count of zero."""
    usable = pc.invert(pc.is_null(block.column(-1), nan_is_null=True))
    for column in weighting.columns:
        usable = pc.and_(usable, pc.greater(block.column(column), 0))
    return block if pc.all(usable).as_py() else block.filter(usable)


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

    def add(self, block: pa.Table) -> None:
        rows, block = len(block), usable_rows(block, self.weighting)
        self.rows += len(block)
        self.rows_left_out += rows - len(block)
        if not len(block):
            return
        if (ends := self.label_ends) is not None:
            bins = np.searchsorted(ends, block.column(-1).to_numpy())
            block = block.set_column(block.num_columns - 1, "label", pa.array(ends.take(bins)))
        names, positions = dictionary_of(block.column(-1))
        number = np.zeros(len(names), np.uint16)
        for position in np.flatnonzero(np.bincount(positions))[: MAX_CLASSES + 1]:
            number[position] = self.classes.setdefault(names[position].as_py(), len(self.classes))
        check_classes(self.specs[-1], self.classes)
        labels, amounts = number.take(positions), self.weighting.of(block)
        size = 0
        for i in range(-1, self.n_columns):
            if size > STATS_BYTES and i > 0:
                self.n_columns, self.parts[i:-1] = i, [[] for _ in self.parts[i:-1]]
                break
            spec, parts = self.specs[i], self.parts[i]
            if parts and not parts[-1].is_counted:
                continue
            shift = parts[0].shift if parts else 0
            parts.append(count_column(block.column(i), spec, labels, amounts, shift))
            # Adding up costs more than counting, so it waits until the parts grow large.
            if len(parts) > 1 and sum(len(part.code) for part in parts[1:]) > self._room(parts):
                parts[:] = [add_up(parts, spec.ordered)]
            size += parts[0].rough_bytes

    def _room(self, parts: list[ValueCounts]) -> int:
        return max(len(parts[0].code), BLOCK_CELLS // 4 // len(self.specs))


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
    if feature.ordered:
        numbers, present = numbers_of(column)
        if not len(feature.values) and present.any():
            raise changed_input()
        return bin_codes(feature, numbers).astype(dtype, copy=False) * present * dtype.type(step)
    dictionary, positions = dictionary_of(column)
    found = pc.index_in(dictionary, pa.array(feature.values, dictionary.type))
    codes = np.concatenate([found.fill_null(feature.width - 1).to_numpy() + 1, [MISSING]])
    is_unknown = found.null_count and not feature.other_share
    if is_unknown and (codes == feature.width).take(positions).any():
        raise changed_input()
    return (codes * step).astype(dtype).take(positions)


def _transposed(codes: np.ndarray) -> np.ndarray:
    """It goes a few rows at a time, which keeps both sides in the processor's cache."""
    result = np.empty(codes.shape[::-1], codes.dtype)
    step = max(64, (1 << 17) // max(1, len(codes)))
    for start in range(0, len(result), step):
        result[start : start + step] = codes[:, start : start + step].T
    return result
