"""Value counts kept by period. They add up, so a window is ranked without its rows.

The stored form is a numpy `.npz` archive that holds no pickles: a JSON `header`, and for the label
(number 0) and each column its `ValueCounts` arrays as `<number>.<field>`.
"""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sparkid3.core.errors import InputError
from sparkid3.core.features import NUMBER_KINDS, folds_case, stored_dtype
from sparkid3.core.survey import ColumnSpec, Finisher, Surveyed
from sparkid3.core.values import ValueCounts, add_up, with_classes

FORMAT, VERSION = "sparkid3-counts", 1
_ARRAYS = ("values", "rows", "code", "klass", "weight")


def counts_to_bytes(period: Surveyed) -> bytes:
    """`period` is a survey made with the "digest" binning."""
    if period.unit != 1:
        raise InputError(
            "Counts with fractional weights cannot be stored, because each period would be "
            "rescaled to its own mean. Use whole-number weights."
        )
    columns = [(period.label, period.label_counts), *period.columns]
    header = {
        "format": FORMAT,
        "version": VERSION,
        "rows_left_out": period.rows_left_out,
        "classes": period.label_counts.values.tolist(),
        "columns": [{**asdict(s), "shift": c.shift, "unusable": c.unusable} for s, c in columns],
    }
    arrays = {f"{i}.{n}": getattr(c, n) for i, (_, c) in enumerate(columns) for n in _ARRAYS}
    arrays["0.values"] = np.zeros(0)
    stream = io.BytesIO()
    np.savez_compressed(
        stream, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays
    )
    return stream.getvalue()


def counts_from_bytes(content: bytes, source: str) -> Surveyed:
    try:
        archive = np.load(io.BytesIO(content), allow_pickle=False)
        header = json.loads(archive["header"].tobytes())
        if header["format"] == FORMAT and header["version"] > VERSION:
            raise InputError(f"{source} was stored by a newer sparkid3. Upgrade to read it.")
        columns = []
        for i, fields in enumerate(header["columns"]):
            state = {name: fields.pop(name) for name in ("shift", "unusable")}
            counts = ValueCounts(**{name: archive[f"{i}.{name}"] for name in _ARRAYS}, **state)
            columns.append((ColumnSpec(**fields), counts))
        label, counts = columns[0]
        classes = np.array(header["classes"], stored_dtype(label.kind))
        return Surveyed(
            label, replace(counts, values=classes), columns[1:], 1, header["rows_left_out"]
        )
    except InputError:
        raise
    except ValueError, KeyError, TypeError, IndexError, EOFError, OSError, zipfile.BadZipFile:
        raise InputError(
            f"{source} does not hold whole stored counts. Count that period again."
        ) from None


def add_periods(periods: Sequence[Surveyed]) -> tuple[Surveyed, dict[str, str]]:
    """The survey of all the periods' rows, and the columns that not every period counted."""
    left_out = sum(period.rows_left_out for period in periods)
    periods = [period for period in periods if period.label_counts.rows.sum()] or periods[-1:]
    label = _agreed([(period.label, period.label_counts) for period in periods])
    # Each text file shows a class by its own commonest spelling.
    spellings: dict[str, Any] = {}
    own = [
        [
            spellings.setdefault(name.lower(), name)
            if label.from_text and isinstance(name, str) and folds_case(name, label.letter_case)
            else name
            for name in period.label_counts.values.tolist()
        ]
        for period in periods
    ]
    classes = sorted({name for names in own for name in names})

    def total(spec: ColumnSpec, parts: Sequence[ValueCounts]) -> ValueCounts:
        dtype = np.result_type(*(part.values.dtype for part in parts if len(part.values)), np.int64)
        parts = [
            with_classes(replace(part, values=part.values.astype(dtype)), names, classes)
            for part, names in zip(parts, own, strict=True)
        ]
        return Finisher("mdl")(spec, add_up(parts, spec.ordered))

    by_name = [{spec.name: (spec, counts) for spec, counts in p.columns} for p in periods]
    columns, incomplete = [], {}
    for name in by_name[-1]:
        if all(name in period for period in by_name):
            spec = _agreed([period[name] for period in by_name])
            columns.append((spec, total(spec, [period[name][1] for period in by_name])))
        else:
            incomplete[name] = "not counted in every period of the window"
    labels = [
        replace(period.label_counts, values=np.array(names, stored_dtype(label.kind)))
        for period, names in zip(periods, own, strict=True)
    ]
    return Surveyed(label, total(label, labels), columns, 1, left_out), incomplete


def _agreed(parts: Sequence[tuple[ColumnSpec, ValueCounts]]) -> ColumnSpec:
    """The latest period's view of a column. A period that holds no values of it has no say."""
    specs = [spec for spec, counts in parts if len(counts.values)] or [parts[-1][0]]
    forms = {(s.kind if s.kind not in NUMBER_KINDS else "number", s.ordered) for s in specs}
    if len(forms) > 1 or len({spec.name.lower() for spec, _ in parts}) > 1:
        seen = ", ".join(sorted({f"{spec.name} ({spec.kind})" for spec in specs}))
        raise InputError(
            f"The periods disagree on a column: {seen}. Count them again with the same settings, "
            "naming the column as categorical if it holds codes."
        )
    return (
        specs[-1] if len({spec.kind for spec in specs}) == 1 else replace(specs[-1], kind="double")
    )
