"""Sending many columns from the JVM to Python as few cells.

The JVM charges for every cell, so a row's strings travel joined into one. Hashing them is most of
Python's work, so neighbouring columns form a group that is hashed whole, and only its distinct
combinations are split further. The separators and the mark for null are bytes that UTF-8 never
uses, so no value can be taken for another.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.arrays import rank_keys
from sparkid3.core.errors import InputError

_END_OF_VALUE, _END_OF_GROUP, _NULL = b"\xff", b"\xfd", b"\xfe"
GROUP_COLUMNS = 4
BATCH_CELLS = 3_000_000  # split together, which is faster than by Spark's small batches


def joined_sql(strings: Sequence[str]) -> str:
    """SQL for one binary cell that holds all these string expressions, each with an end mark."""
    value_end, group_end, null = (
        f"cast(X'{mark.hex()}' as string)" for mark in (_END_OF_VALUE, _END_OF_GROUP, _NULL)
    )
    parts = []
    for group in batched(strings, GROUP_COLUMNS, strict=False):
        parts += [*(f"coalesce({string}, {null})" for string in group), group_end]
    return f"cast(concat_ws({value_end}, {', '.join(parts) or 'null'}) as binary)"


def split_joined(joined: pa.Array, n_columns: int) -> list[pa.Array]:
    """The columns of `joined_sql`, dictionary-encoded."""
    sizes = [len(group) for group in batched(range(n_columns), GROUP_COLUMNS, strict=False)]
    columns = []
    groups = _distinct_parts(joined, _END_OF_GROUP, len(sizes)) if sizes else ()
    for number, ((combinations, rows), size) in enumerate(zip(groups, sizes, strict=True)):
        # Every group but the first begins with the separator that follows the one before.
        combinations, rows = (
            pc.binary_slice(combinations, int(number > 0), -1),
            rows.astype(np.intp),
        )
        for values, which in _distinct_parts(combinations, _END_OF_VALUE, size):
            columns.append(_column(pc.binary_slice(values, 0, -1), which, rows))
    return columns


def _distinct_parts(
    cells: pa.Array, end: bytes, n_parts: int
) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """For each part of the cells, its distinct contents and which of them each cell holds."""
    cells = cells.cast(pa.large_binary())
    offsets = np.frombuffer(cells.buffers()[1], np.int64)[cells.offset :][: len(cells) + 1]
    data = cells.buffers()[2][offsets[0] : offsets[-1]]
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == end[0])
    if len(ends) != len(cells) * n_parts:
        raise _not_utf8()
    bounds = np.zeros(len(ends) + 1, np.int64)
    np.add(ends, 1, out=bounds[1:])
    parts = pa.Array.from_buffers(pa.large_binary(), len(ends), [None, pa.py_buffer(bounds), data])
    encoded = parts.dictionary_encode()
    for shared in encoded.indices.to_numpy().reshape(-1, n_parts).T:
        own, which = rank_keys(shared.astype(np.intp), len(encoded.dictionary))
        yield encoded.dictionary.take(own), which


def _column(values: pa.Array, which: np.ndarray, rows: np.ndarray) -> pa.Array:
    """Row r holds `values[which[rows[r]]]`."""
    is_null = pc.equal(values, _NULL).to_numpy(zero_copy_only=False)
    try:
        texts = values.filter(~is_null).cast(pa.string())
    except pa.ArrowInvalid:
        raise _not_utf8() from None
    indices = np.where(is_null, -1, np.cumsum(~is_null) - 1).astype(np.int32).take(which).take(rows)
    return pa.DictionaryArray.from_arrays(
        pa.array(indices, mask=indices < 0 if is_null.any() else None), texts, safe=False
    )


def _not_utf8() -> InputError:
    return InputError(
        "A string column holds bytes that are not UTF-8 text. Read the source again in its own "
        "encoding, or repair the column with make_valid_utf8."
    )
