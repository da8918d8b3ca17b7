"""Compressing what tasks send, since Spark's copying of it costs more than decompressing."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from sparkid3.core.arrays import narrowest
from sparkid3.core.data.bundles import Bundles
from sparkid3.core.data.encoded_rows import EncodedRows
from sparkid3.core.data.value_counts import ValueCounts

type Compressed = tuple[bytes, tuple[int, ...], np.dtype, bool]
_SMALL_BYTES = 4096  # a smaller array is sent as it is


def compressed_rows(rows: EncodedRows) -> dict[str, Any]:
    codes = _compressed(rows.codes)
    return {"codes": codes, "labels": rows.labels, "weights": rows.weights, "nodes": rows.nodes}


def rows_from(fields: dict[str, Any], bundles: Bundles | None) -> EncodedRows:
    return EncodedRows(**{**fields, "codes": _array_from(fields["codes"])}, bundles=bundles)


def compressed_counts(counts: ValueCounts) -> dict[str, Any]:
    """Codes ascend, so their steps are sent. Each byte of a number goes with its likes."""
    steps = narrowest(np.diff(counts.code.astype(np.int64), prepend=0))
    fields = dict(vars(replace(counts, code=steps)))
    for name, array in fields.items():
        if isinstance(array, np.ndarray) and array.dtype != object and array.nbytes > _SMALL_BYTES:
            by_byte = np.ascontiguousarray(array).view(np.uint8).reshape(len(array), -1).T
            fields[name] = _compressed(np.ascontiguousarray(by_byte)), array.dtype
    return fields


def counts_from(fields: dict[str, Any]) -> ValueCounts:
    arrays: dict[str, Any] = {
        name: _array_from(field[0]).T.ravel().view(field[1])
        for name, field in fields.items()
        if isinstance(field, tuple)
    }
    counts = ValueCounts(**fields | arrays)
    return replace(counts, code=narrowest(np.cumsum(counts.code, dtype=np.int64)))


def _compressed(array: np.ndarray) -> Compressed:
    body = pa.Codec("zstd", 1).compress(array.ravel("K"), asbytes=True)
    return body, array.shape, array.dtype, array.flags.c_contiguous


def _array_from(compressed: Compressed) -> np.ndarray:
    body, shape, dtype, is_row_major = compressed
    flat = np.frombuffer(pa.decompress(body, math.prod(shape) * dtype.itemsize, "zstd"), dtype)
    return flat.reshape(shape, order="C" if is_row_major else "F")
