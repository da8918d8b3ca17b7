"""Sending many columns from the JVM to Python as few cells.

The JVM charges per cell, so a row's strings travel joined into one. The separator and the mark
for null are bytes that UTF-8 never uses, so no value can be taken for another.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.arrays import budgeted_starts, rank_keys
from sparkid3.core.errors import InputError

_SEPARATOR, _NULL = b"\xff", b"\xfe"
BATCH_CELLS = 3_000_000  # split together, which is faster than by Spark's small batches
_PROBE_ROWS = 500
_ROWS_PER_COMBINATION = 16


def joined_sql(strings: Sequence[str]) -> str:
    """SQL for one binary cell that holds all these string expressions, each ending in 0xFF."""
    separator, null = (f"cast(X'{mark.hex()}' as string)" for mark in (_SEPARATOR, _NULL))
    cells = "".join(f"coalesce({string}, {null}), " for string in strings)
    return f"cast(concat_ws({separator}, {cells}'') as binary)"


def split_joined(joined: pa.Array, n_columns: int) -> list[pa.Array]:
    """The columns of `joined_sql`, dictionary-encoded.

    Hashing dominates, so neighbouring columns with few values are hashed as one run, and only
    their distinct combinations are split further.
    """
    if not n_columns:
        return []
    if len(joined) < 8 * _PROBE_ROWS:
        return _columns(joined, n_columns)
    _, probed = _runs(joined[:_PROBE_ROWS], range(n_columns + 1))
    sizes = np.array([len(own) + 0.5 for own, _ in probed])
    starts = budgeted_starts(np.log(sizes), np.log(len(joined) / _ROWS_PER_COMBINATION))
    if len(starts) > 0.7 * n_columns:
        return _columns(joined, n_columns)
    combinations, runs = _runs(joined, starts)
    return [
        column.take(which)
        for (own, which), length in zip(runs, np.diff(starts).tolist(), strict=True)
        for column in _columns(combinations.take(own), length)
    ]


def _columns(joined: pa.Array, n_columns: int) -> list[pa.Array]:
    cells, columns = _runs(joined, range(n_columns + 1))
    values = pc.binary_slice(cells, 0, -1)
    try:
        values = pc.if_else(pc.equal(values, _NULL), None, values).cast(pa.string())
    except pa.ArrowInvalid:
        raise _not_utf8() from None
    # Encoding the few distinct values again moves null from the dictionary to the indices.
    return [values.take(own).dictionary_encode().take(which) for own, which in columns]


def _runs(
    joined: pa.Array, starts: Sequence[int]
) -> tuple[pa.Array, Iterator[tuple[pa.Array, pa.Array]]]:
    """All distinct contents of runs; and by run, which are its own and which each row holds."""
    joined, n_columns = joined.cast(pa.large_binary()), starts[-1]
    offsets = np.frombuffer(joined.buffers()[1], np.int64)[joined.offset :][: len(joined) + 1]
    data = joined.buffers()[2][offsets[0] : offsets[-1]]
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _SEPARATOR[0])
    if len(ends) != len(joined) * n_columns:
        raise _not_utf8()
    if len(starts) <= n_columns:
        ends = ends.reshape(-1, n_columns).take(np.array(starts[1:]) - 1, axis=1).ravel()
    bounds = np.zeros(len(ends) + 1, np.int64)
    np.add(ends, 1, out=bounds[1:])
    cells = pa.Array.from_buffers(pa.large_binary(), len(ends), [None, pa.py_buffer(bounds), data])
    encoded = cells.dictionary_encode()
    by_run = encoded.indices.to_numpy().reshape(-1, len(starts) - 1).T
    ranked = (rank_keys(shared.astype(np.intp), len(encoded.dictionary)) for shared in by_run)
    return encoded.dictionary, ((pa.array(own), pa.array(which)) for own, which in ranked)


def _not_utf8() -> InputError:
    return InputError(
        "A string column holds bytes that are not UTF-8 text. Read the source again in its own "
        "encoding, or repair the column with make_valid_utf8."
    )
