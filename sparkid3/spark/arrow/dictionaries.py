"""Reading an Arrow column as numbers, or as its distinct values and a position for each row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Dictionary:
    """A column's distinct values, in any order, and where each row's is; -1 means missing.

    Columns that travelled together share `combinations`: for each row, which combination of their
    values it has. `positions` then has an item for each combination, and not for each row.
    """

    values: pa.Array
    positions: np.ndarray
    combinations: np.ndarray | None = None
    shift: int = 0  # as in `ValueCounts`, if the values are the ends of fine bins

    def by_row(self, by_value: np.ndarray) -> np.ndarray:
        """`by_value` has an item for each value, and then one for a missing value."""
        found = by_value.take(self.positions)
        return found if self.combinations is None else found.take(self.combinations)


def dictionary_of(column: pa.ChunkedArray) -> Dictionary:
    if pa.types.is_floating(column.type):
        numbers, present = numbers_of(column)
        column = pa.chunked_array([pa.array(numbers, mask=~present)])
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()
    # A dictionary within a dictionary is how `Packing` hands on shared combinations.
    if pa.types.is_dictionary(column.type.value_type):
        if column.num_chunks == 1:
            inner = dictionary_of(pa.chunked_array([column.chunk(0).dictionary]))
            return Dictionary(inner.values, inner.positions, column.chunk(0).indices.to_numpy())
        parts = (
            chunk.dictionary.dictionary_decode().take(chunk.indices) for chunk in column.chunks
        )
        column = pa.chunked_array(parts).dictionary_encode()
    whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if whole.dictionary.null_count:
        whole = whole.dictionary_decode().dictionary_encode()
    indices = whole.indices.cast(pa.int32()).fill_null(-1) if whole.null_count else whole.indices
    return Dictionary(whole.dictionary, indices.to_numpy())


def dictionary_array(values: pa.Array, positions: np.ndarray) -> pa.Array:
    """With the narrowest indices. The position -1 becomes null."""
    is_missing = positions < 0
    narrow = positions.astype(np.min_scalar_type(len(values)))
    indices = pa.array(narrow, mask=is_missing if is_missing.any() else None)
    return pa.DictionaryArray.from_arrays(indices, values, safe=False)


def numbers_of(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The values, with -0.0 as 0.0, and which of them are present."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        numbers = column.to_numpy() + 0.0
        return numbers, numbers == numbers
    if not column.null_count:
        return column.to_numpy(), np.ones(len(column), bool)
    return column.fill_null(0).to_numpy(), column.is_valid().to_numpy()


def is_same_memory(first: np.ndarray, second: np.ndarray) -> bool:
    return first.__array_interface__ == second.__array_interface__
