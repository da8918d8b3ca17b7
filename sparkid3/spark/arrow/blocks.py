"""Blocks, which are the pieces of a table that a task works on.

A block is an Arrow table of the plan's columns, in order, in stored form.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from sparkid3.core.data.schema import Kind
from sparkid3.spark.arrow.dictionaries import dictionary_of, numbers_of
from sparkid3.spark.weights import Weighting

BLOCK_CELLS = 16_000_000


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
