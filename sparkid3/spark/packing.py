"""Sending many columns from the JVM to Python as few cells.

The JVM charges per cell, so a row's strings travel joined into one. The separator and the mark
for null are bytes that UTF-8 never uses, so no value can be taken for another.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.errors import InputError

_SEPARATOR, _NULL = b"\xff", b"\xfe"


def joined_sql(strings: Sequence[str]) -> str:
    """SQL for one binary cell that holds all these string expressions, each ending in 0xFF."""
    separator, null = (f"cast(X'{mark.hex()}' as string)" for mark in (_SEPARATOR, _NULL))
    cells = "".join(f"coalesce({string}, {null}), " for string in strings)
    return f"cast(concat_ws({separator}, {cells}'') as binary)"


def split_joined(joined: pa.Array, n_columns: int) -> list[pa.Array]:
    """The columns of `joined_sql`, dictionary-encoded."""
    joined = joined.cast(pa.large_binary())
    offsets = np.frombuffer(joined.buffers()[1], np.int64)[joined.offset :][: len(joined) + 1]
    data = joined.buffers()[2][offsets[0] : offsets[-1]]
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _SEPARATOR[0])
    if len(ends) != len(joined) * n_columns:
        raise _not_utf8()
    bounds = np.zeros(len(ends) + 1, np.int64)
    np.add(ends, 1, out=bounds[1:])
    cells = pa.Array.from_buffers(pa.large_binary(), len(ends), [None, pa.py_buffer(bounds), data])
    encoded = cells.dictionary_encode()
    values = pc.binary_slice(encoded.dictionary, 0, -1)
    try:
        values = pc.if_else(pc.equal(values, _NULL), None, values).cast(pa.string())
    except pa.ArrowInvalid:
        raise _not_utf8() from None
    columns = []
    for shared in encoded.indices.to_numpy().reshape(-1, n_columns).T:
        own = pa.array(np.ascontiguousarray(shared)).dictionary_encode()
        # Encoding the few distinct values again moves null from the dictionary to the indices.
        distinct = values.take(own.dictionary).dictionary_encode()
        indices = distinct.indices.take(own.indices) if distinct.null_count else own.indices
        columns.append(pa.DictionaryArray.from_arrays(indices, distinct.dictionary, safe=False))
    return columns


def _not_utf8() -> InputError:
    return InputError(
        "A string column holds bytes that are not UTF-8 text. Read the source again in its own "
        "encoding, or repair the column with make_valid_utf8."
    )
