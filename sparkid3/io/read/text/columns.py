"""A text column's settled type, and the conversion of its cells to it. Runs on executors."""

from __future__ import annotations

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.data.schema import Kind
from sparkid3.io.read.text import cells


@dataclass(frozen=True)
class TextColumn:
    source: str  # its name in the files
    kind: Kind = "string"
    notation: str = ""  # the decimal mark or the date order
    is_notation_certain: bool = False  # otherwise either would give the same values
    unit: str = ""
    has_serials: bool = False  # some of its dates are a spreadsheet's numbers of days
    respell: dict[str, str] = field(default_factory=dict)
    known: tuple[str, ...] = ()  # a model's own spellings, which its cells are brought to
    all_missing: bool = False
    untouched: bool = False

    def convert(self, column: pa.DictionaryArray, markers: tuple[str, ...]) -> pa.Array:
        """Strings stay dictionary-encoded, with no null and no repeat in the dictionary."""
        if self.untouched and column.null_count:  # a null here was a bare NA in the file
            column = column.dictionary_decode().fill_null("NA").dictionary_encode()
        written = column.dictionary
        if self.untouched:
            texts = pc.if_else(pc.equal(written, ""), cells.NO_TEXT, written)
        elif self.all_missing:
            texts = pa.nulls(len(written), pa.string())
        else:
            texts = cells.tidy(written, markers)
        if self.kind != "string":
            return self._values(texts).take(column.indices)
        if self.respell:
            texts = _replaced(texts, pa.array(list(self.respell)), list(self.respell.values()))
        if self.known:
            texts = self._as_known(written, texts)
        if texts.equals(written):
            return column
        return texts.dictionary_encode().take(column.indices)

    def _as_known(self, written: pa.Array, texts: pa.Array) -> pa.Array:
        """A model trained on typed data knows its values with their padding and full stops."""
        known = pa.array(self.known, pa.string())
        stems = pc.index_in(cells.without_stop(texts), cells.without_stop(cells.tidy(known, ())))
        nearest = pc.if_else(pc.is_in(texts, known), texts, pc.coalesce(known.take(stems), texts))
        return pc.if_else(pc.is_in(written, known), written, nearest)

    def _values(self, texts: pa.Array) -> pa.Array:
        if self.kind == "boolean":
            return cells.booleans(texts)
        if self.kind in ("integer", "double"):
            numerals = cells.split_units(texts)[0] if self.unit else texts
            return (cells.longs if self.kind == "integer" else cells.doubles)(
                numerals, self.notation
            )
        moments = cells.times(texts, self.notation)
        if self.has_serials:
            moments = pc.coalesce(moments, cells.serial_times(cells.doubles(texts, ".")))
        moments = moments.cast(pa.timestamp("us", "UTC" if self.kind == "timestamp" else None))
        return moments.cast(pa.date32()) if self.kind == "date" else moments


def _replaced(texts: pa.Array, old: pa.Array, new: list[str]) -> pa.Array:
    return pc.coalesce(pa.array(new).take(pc.index_in(texts, old)), texts)
