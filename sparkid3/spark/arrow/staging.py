"""Blocks in compact form, to be cached between being counted and being encoded.

The JVM copies a cached block many times over, so its size matters. Each value becomes its position
in a dictionary. A number that was rounded for counting stays rounded, which cannot change its bin.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from sparkid3.core.arrays import narrowest
from sparkid3.spark.arrow.dictionaries import (
    Dictionary,
    dictionary_array,
    dictionary_of,
    is_same_memory,
)

# By column: an array, the combinations that index it if it is not by row, and its shift.
type StagedBlock = list[tuple[pa.Array, np.ndarray | None, int]]


def staged(block: pa.Table, dictionaries: Mapping[int, Dictionary]) -> StagedBlock:
    """`dictionaries` are those of the block's columns that have been made already."""
    columns: StagedBlock = []
    wide = narrow = np.zeros(0)
    for i, column in enumerate(block.columns):
        if i not in dictionaries and not pa.types.is_dictionary(column.type):
            columns.append((column.combine_chunks(), None, 0))
            continue
        own = dictionaries.get(i) or dictionary_of(column)
        # Pickle writes an object once, however many columns share it.
        if own.combinations is not None and not is_same_memory(own.combinations, wide):
            wide, narrow = own.combinations, narrowest(own.combinations)
        combinations = None if own.combinations is None else narrow
        columns.append((dictionary_array(own.values, own.positions), combinations, own.shift))
    return columns


def block_of(columns: StagedBlock, wanted: Sequence[int]) -> pa.Table:
    arrays, fields = [], list[pa.Field]()
    for array, combinations, shift in (columns[i] for i in wanted):
        if combinations is not None:
            array = pa.DictionaryArray.from_arrays(combinations, array, safe=False)
        arrays.append(array)
        fields.append(pa.field(str(len(fields)), array.type, metadata={"shift": str(shift)}))
    return pa.table(arrays, schema=pa.schema(fields))


def shift_of(field: pa.Field) -> int:
    """How far a staged column was rounded, which matters if it has to be counted again."""
    return int((field.metadata or {}).get(b"shift", 0))
