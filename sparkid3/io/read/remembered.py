"""How a model's training text was read: recorded on each column, and applied to later files."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sparkid3.core.data.schema import Feature
from sparkid3.io.options import KnownColumn, ReadOptions

if TYPE_CHECKING:
    from sparkid3.io.read.text.columns import TextColumn
    from sparkid3.io.read.text.scan import Scan

_KEPT = ("missing", "header", "quote")  # these hold for a later file unless the user says otherwise
_USUAL = ("separator", "encoding", "escape")  # a later file may show that it differs in these


def reading_record(scan: Scan, column: TextColumn) -> str:
    """JSON that holds no cell of the data; empty if there is nothing to remember."""
    options, escape = scan.options, scan.layout.dialect.escape
    record: dict[str, Any] = {"missing": options.missing}
    if options.format in ("csv", "tsv"):
        record |= {name: getattr(options, name) for name in (*_KEPT, *_USUAL)}
        record["escape"] = options.escape or (escape if escape == "\\" else None)
    record["notation"] = column.notation if column.is_notation_certain else None
    record["unit"] = column.unit or None
    given = {name: value for name, value in record.items() if value is not None}
    return json.dumps(given) if given else ""


def as_trained(
    options: ReadOptions, features: Sequence[Feature], reading: Mapping[str, str]
) -> ReadOptions:
    """`options`, with its gaps filled from a model's features and its `reading`."""
    records = {name: json.loads(text) for name, text in reading.items()}
    shared: dict[str, Any] = next(iter(records.values()), {})
    kept: dict[str, Any] = {
        name: shared.get(name) for name in _KEPT if getattr(options, name) is None
    }
    options = replace(options, **kept)
    missing = options.missing or ()
    return replace(
        options,
        usual={name: shared[name] for name in _USUAL if name in shared},
        known={
            feature.name: _known(feature, records.get(feature.name, {}), missing)
            for feature in features
        },
        text_cols=[feature.name for feature in features if feature.kind == "string"],
    )


def _known(feature: Feature, record: dict[str, Any], missing: Sequence[str]) -> KnownColumn:
    values = feature.values.tolist() if feature.kind == "string" else []
    values = [value for value in values if value.strip() not in missing]
    # Text has one empty cell for both the empty string and a missing value.
    values = [value for value in values if value or not feature.missing_share]
    notation, unit = record.get("notation", ""), record.get("unit", "")
    return KnownColumn(feature.kind, feature.ordered, notation, unit, tuple(values))
