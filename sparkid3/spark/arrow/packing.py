"""Sending many columns from the JVM to Python as few cells.

The JVM charges for every cell, so a row's numbers travel in arrays and its strings joined into one.
Hashing the strings is most of Python's work, so neighbouring columns form a group that is hashed
whole, and only its distinct combinations are split further. The separators and the mark for null
are bytes that UTF-8 never uses, so no value can be taken for another.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.arrays import rank_keys
from sparkid3.core.data.schema import Kind, stored_dtype
from sparkid3.core.errors import InputError
from sparkid3.spark.arrow.dictionaries import dictionary_array

_END_OF_VALUE, _END_OF_GROUP, _NULL = b"\xff", b"\xfd", b"\xfe"
GROUP_COLUMNS = 4
_FEWEST_IN_ARRAY = 3  # an array costs the JVM about as much as two plain cells
_ROWS_PER_COMBINATION = 8  # with fewer, a group's columns gain nothing by sharing their indices


class Packing:
    """How columns of these kinds are put into cells, and taken out again."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self.strings, *numbers = (
            [i for i, kind in enumerate(kinds) if stored_dtype(kind).kind == form] for form in "Ofi"
        )
        self.numbers = [own for own in numbers if len(own) >= _FEWEST_IN_ARRAY]
        self.numbers += [[i] for own in numbers if len(own) < _FEWEST_IN_ARRAY for i in own]

    def cells_sql(self, stored: Sequence[str]) -> list[str]:
        """Given SQL for each column in stored form. The first cell holds the strings, if any."""
        lists = (", ".join(stored[i] for i in own) for own in self.numbers)
        numbers = (
            f"array({sql})" if len(own) > 1 else sql
            for own, sql in zip(self.numbers, lists, strict=True)
        )
        return [_joined_sql([stored[i] for i in self.strings]), *numbers]

    def columns(self, cells: pa.Table) -> list[pa.ChunkedArray]:
        """Strings come back dictionary-encoded."""
        found = dict(zip(self.strings, split_joined(cells[0], len(self.strings)), strict=True))
        for own, cell in zip(self.numbers, cells.columns[1:], strict=True):
            found.update(zip(own, _elements(cell, len(own)) if own[1:] else [cell], strict=True))
        return [pa.chunked_array(found[i]) for i in range(len(found))]


def _elements(arrays: pa.ChunkedArray, n_columns: int) -> list[list[pa.Array]]:
    """The columns of arrays that all have this length."""

    def by_column(parts: Iterator[pa.Array]) -> np.ndarray:
        matrices = [part.to_numpy(zero_copy_only=False).reshape(-1, n_columns).T for part in parts]
        result = np.empty((n_columns, len(arrays)), matrices[0].dtype)
        return np.concatenate(matrices, axis=1, out=result)

    flat = [chunk.flatten() for chunk in arrays.chunks]
    # A null double turns into NaN, which is missing too. Only whole numbers need a mask.
    if pa.types.is_floating(flat[0].type) or not any(part.null_count for part in flat):
        return [[pa.array(column)] for column in by_column(iter(flat))]
    values, masks = by_column(p.fill_null(0) for p in flat), by_column(p.is_null() for p in flat)
    return [[pa.array(column, mask=mask)] for column, mask in zip(values, masks, strict=True)]


def _joined_sql(strings: Sequence[str]) -> str:
    """SQL for one binary cell that holds all these string expressions, each with an end mark."""
    value_end, group_end, null = (
        f"cast(X'{mark.hex()}' as string)" for mark in (_END_OF_VALUE, _END_OF_GROUP, _NULL)
    )
    parts = []
    for group in batched(strings, GROUP_COLUMNS, strict=False):
        parts += [*(f"coalesce({string}, {null})" for string in group), group_end]
    return f"cast(concat_ws({value_end}, {', '.join(parts) or 'null'}) as binary)"


def split_joined(joined: pa.ChunkedArray, n_columns: int) -> list[list[pa.Array]]:
    """The columns of `_joined_sql`, each as one dictionary-encoded chunk."""
    sizes = [len(group) for group in batched(range(n_columns), GROUP_COLUMNS, strict=False)]
    columns = []
    groups = _distinct_parts(joined.chunks, _END_OF_GROUP, len(sizes)) if sizes else ()
    for number, ((combinations, rows), size) in enumerate(zip(groups, sizes, strict=True)):
        # Every group but the first begins with the separator that follows the one before.
        combinations, indices = pc.binary_slice(combinations, int(number > 0), -1), pa.array(rows)
        for values, which in _distinct_parts([combinations], _END_OF_VALUE, size):
            column = _column(pc.binary_slice(values, 0, -1), which)
            if len(combinations) * _ROWS_PER_COMBINATION > len(rows):
                columns.append([column.take(indices)])
            else:
                columns.append([pa.DictionaryArray.from_arrays(indices, column, safe=False)])
    return columns


def _distinct_parts(
    chunks: Sequence[pa.Array], end: bytes, n_parts: int
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """For each part of the cells, its distinct contents and which of them each cell holds."""
    parts = pa.chunked_array([_parts(chunk, end, n_parts) for chunk in chunks if len(chunk)])
    encoded = parts.dictionary_encode().chunks
    by_part = [chunk.indices.to_numpy().reshape(-1, n_parts).T for chunk in encoded]
    for part in range(n_parts):
        shared = np.concatenate([chunk[part] for chunk in by_part], dtype=np.intp)
        own, which = rank_keys(shared, len(encoded[-1].dictionary))
        yield encoded[-1].dictionary.take(own), which


def _parts(cells: pa.Array, end: bytes, n_parts: int) -> pa.Array:
    """The same bytes, cut after each `end`."""
    cells = cells.cast(pa.large_binary())
    offsets = np.frombuffer(cells.buffers()[1], np.int64)[cells.offset :][: len(cells) + 1]
    data = cells.buffers()[2][offsets[0] : offsets[-1]]
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == end[0])
    if len(ends) != len(cells) * n_parts:
        raise _not_utf8()
    bounds = np.zeros(len(ends) + 1, np.int64)
    np.add(ends, 1, out=bounds[1:])
    return pa.Array.from_buffers(pa.large_binary(), len(ends), [None, pa.py_buffer(bounds), data])


def _column(values: pa.Array, which: np.ndarray) -> pa.Array:
    """Element i holds `values[which[i]]`, as text or null."""
    is_null = pc.equal(values, _NULL).to_numpy(zero_copy_only=False)
    try:
        texts = values.filter(~is_null).cast(pa.string())
    except pa.ArrowInvalid:
        raise _not_utf8() from None
    return dictionary_array(texts, np.where(is_null, -1, np.cumsum(~is_null) - 1).take(which))


def _not_utf8() -> InputError:
    return InputError(
        "A string column holds bytes that are not UTF-8 text. Read the source again in its own "
        "encoding, or repair the column with make_valid_utf8."
    )
