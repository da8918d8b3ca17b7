"""A text column's settled type, and the conversion of its cells to it. Runs on executors."""

from __future__ import annotations

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.data.schema import Kind
from sparkid3.io import readings


@dataclass(frozen=True)
class TextColumn:
    source: str  # its name in the files
    kind: Kind = "string"
    reading: str = ""  # the decimal mark or the date order
    respell: dict[str, str] = field(default_factory=dict)
    all_missing: bool = False
    untouched: bool = False

    def convert(self, cells: pa.DictionaryArray, markers: tuple[str, ...]) -> pa.Array:
        """Strings stay dictionary-encoded, with no null and no repeat in the dictionary."""
        if self.untouched:
            texts = pc.if_else(pc.equal(cells.dictionary, ""), readings.NO_TEXT, cells.dictionary)
        else:
            texts = readings.tidy(cells.dictionary, markers)
        if self.kind != "string":
            return self._values(texts).take(cells.indices)
        if self.respell:
            rare = pc.index_in(texts, pa.array(list(self.respell)))
            texts = pc.coalesce(pa.array(list(self.respell.values())).take(rare), texts)
        if texts.equals(cells.dictionary):
            return cells
        return texts.dictionary_encode().take(cells.indices)

    def _values(self, texts: pa.Array) -> pa.Array:
        if self.kind == "boolean":
            return readings.booleans(texts)
        if self.kind == "integer":
            return readings.longs(texts, self.reading)
        if self.kind == "double":
            return readings.doubles(texts, self.reading)
        zone = "UTC" if self.kind == "timestamp" else None
        moments = readings.times(texts, self.reading).cast(pa.timestamp("us", zone))
        return moments.cast(pa.date32()) if self.kind == "date" else moments
