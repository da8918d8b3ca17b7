"""The stored form of one period's counts: a numpy `.npz` archive that holds no pickles.

It has a JSON `header`, and each column's `ValueCounts` arrays as `<number>.<field>`. The label is
number 0.
"""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.data.schema import stored_dtype
from sparkid3.core.data.value_counts import ValueCounts
from sparkid3.core.selection.periods import PeriodCounts
from sparkid3.formats.envelope import COUNTS

_ARRAYS = ("values", "rows", "code", "klass", "weight")
# The fields that version 1 lacks, with the values that it implies.
_SINCE_VERSION_2 = {"unit": 1, "mean_weight": 1.0, "evidence": 1.0, "notes": ()}


def counts_to_bytes(period: PeriodCounts) -> bytes:
    columns = [(period.label, period.label_counts), *period.columns]
    header = {
        "rows_left_out": period.rows_left_out,
        **{name: getattr(period, name) for name in _SINCE_VERSION_2},
        "classes": period.label_counts.values.tolist(),
        "columns": [{**asdict(s), "shift": c.shift, "unusable": c.unusable} for s, c in columns],
    }
    arrays = {f"{i}.{n}": getattr(c, n) for i, (_, c) in enumerate(columns) for n in _ARRAYS}
    arrays["0.values"] = np.zeros(0)
    arrays["header"] = np.frombuffer(json.dumps(COUNTS.wrap(header)).encode(), np.uint8)
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def counts_from_bytes(content: bytes, source: str) -> PeriodCounts:
    try:
        archive = dict(np.load(io.BytesIO(content), allow_pickle=False))
        document = archive["header"].tobytes()
    except ValueError, KeyError, TypeError, EOFError, OSError, zipfile.BadZipFile, zlib.error:
        raise COUNTS.damaged(source, "it does not hold whole stored counts") from None
    with COUNTS.reading(document, source) as (header, version):
        columns = []
        for i, fields in enumerate(header["columns"]):
            state = {name: fields.pop(name) for name in ("shift", "unusable")}
            counts = ValueCounts(**{name: archive[f"{i}.{name}"] for name in _ARRAYS}, **state)
            columns.append((ColumnSpec(**fields), counts))
        label, counts = columns[0]
        counts = replace(counts, values=np.array(header["classes"], stored_dtype(label.kind)))
        later: dict[str, Any] = dict(_SINCE_VERSION_2)
        if version > 1:
            later = {name: header[name] for name in later} | {"notes": tuple(header["notes"])}
        left_out = header["rows_left_out"]
        return PeriodCounts(label, counts, columns[1:], rows_left_out=left_out, **later)
