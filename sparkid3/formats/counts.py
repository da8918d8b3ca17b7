"""The stored form of one period's counts: a numpy `.npz` archive that holds no pickles.

It has a JSON `header`, and each column's `ValueCounts` arrays as `<number>.<field>`. The label is
number 0.
"""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, replace

import numpy as np

from sparkid3.core.data.column_stats import ColumnSpec, TableCounts
from sparkid3.core.data.schema import stored_dtype
from sparkid3.core.data.value_counts import ValueCounts
from sparkid3.core.errors import InputError
from sparkid3.formats.envelope import COUNTS

_ARRAYS = ("values", "rows", "code", "klass", "weight")


def counts_to_bytes(period: TableCounts) -> bytes:
    """`period` was counted with the "digest" binning."""
    if period.unit != 1:
        raise InputError(
            "Counts with fractional weights cannot be stored, because each period would be "
            "rescaled to its own mean. Use whole-number weights."
        )
    columns = [(period.label, period.label_counts), *period.columns]
    header = {
        "rows_left_out": period.rows_left_out,
        "classes": period.label_counts.values.tolist(),
        "columns": [{**asdict(s), "shift": c.shift, "unusable": c.unusable} for s, c in columns],
    }
    arrays = {f"{i}.{n}": getattr(c, n) for i, (_, c) in enumerate(columns) for n in _ARRAYS}
    arrays["0.values"] = np.zeros(0)
    arrays["header"] = np.frombuffer(json.dumps(COUNTS.wrap(header)).encode(), np.uint8)
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def counts_from_bytes(content: bytes, source: str) -> TableCounts:
    try:
        archive = dict(np.load(io.BytesIO(content), allow_pickle=False))
        document = archive["header"].tobytes()
    except ValueError, KeyError, TypeError, EOFError, OSError, zipfile.BadZipFile, zlib.error:
        raise COUNTS.damaged(source, "it does not hold whole stored counts") from None
    with COUNTS.reading(document, source) as (header, _):
        columns = []
        for i, fields in enumerate(header["columns"]):
            state = {name: fields.pop(name) for name in ("shift", "unusable")}
            counts = ValueCounts(**{name: archive[f"{i}.{name}"] for name in _ARRAYS}, **state)
            columns.append((ColumnSpec(**fields), counts))
        label, counts = columns[0]
        counts = replace(counts, values=np.array(header["classes"], stored_dtype(label.kind)))
        return TableCounts(label, counts, columns[1:], 1, header["rows_left_out"])
