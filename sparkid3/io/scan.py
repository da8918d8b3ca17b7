"""The two passes over a text table, survey and conversion, with no Spark in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sparkid3.core.errors import InputError, find_column
from sparkid3.io.columns import TextColumn
from sparkid3.io.inference import Inference
from sparkid3.io.options import ReadOptions
from sparkid3.io.pieces import Piece
from sparkid3.io.rows import TOTALS, Layout, SplitInsideCell, read_cells
from sparkid3.io.survey import ColumnSurvey, Tallies, conclude, merge, survey_tallies, tally

# A finding is a column's position with its survey, or one of these keys with what it stands for.
# A fault is a finding rather than an error, since a split inside a cell makes it void.
Finding = tuple[int, Any]
ROW_COUNTS, FAULT, SPLIT_INSIDE_CELL = -2, -3, -4

_HELD_BYTES = 4 << 20


@dataclass(frozen=True)
class Scan:
    layout: Layout
    options: ReadOptions
    examined: frozenset[str]
    typed: frozenset[str]

    @classmethod
    def of(cls, layout: Layout, options: ReadOptions) -> Scan:
        def named(names: Sequence[str]) -> frozenset[str]:
            found = set()
            for name in names:
                with suppress(InputError):  # whoever needs an absent column reports it
                    found.add(find_column(name, layout.columns))
            return frozenset(found)

        only = frozenset(layout.columns) if options.only_cols is None else named(options.only_cols)
        examined = only - named(options.skip_cols)
        return cls(layout, options, examined, examined - named(options.text_cols))

    def survey(self, pieces: Iterable[Piece]) -> Iterator[Finding]:
        surveys: dict[int, ColumnSurvey] = {}
        counts: Counter = Counter()
        try:
            for tallies in self._tallies(pieces, counts):
                for position, name in enumerate(self.layout.columns):
                    known = surveys.get(position)
                    spelled = known["spellings"] is not None if known else name in self.examined
                    typed = name in self.typed
                    new = survey_tallies(tallies[position], self.options.markers, typed, spelled)
                    surveys[position] = merge(known, new) if known else new
        except InputError as error:
            yield FAULT, str(error)
        except SplitInsideCell:
            yield SPLIT_INSIDE_CELL, True
        else:
            yield ROW_COUNTS, counts
            yield from surveys.items()

    def _tallies(self, pieces: Iterable[Piece], counts: Counter) -> Iterator[list[Tallies]]:
        """Each column's tallies, held back while they are small so as to examine a text once."""
        held: list[list[pa.Table]] = []
        size = 0
        for table in read_cells(pieces, self.layout, counts):
            counts["rows"] += len(table)
            held.append([tally(column.chunk(0)) for column in table.columns])
            size += sum(texts.nbytes for texts in held[-1])
            if size > _HELD_BYTES:
                yield list(zip(*held, strict=True))
                held, size = [], 0
        if held:
            yield list(zip(*held, strict=True))

    def combine(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """One finding for each key, small enough for the driver."""
        merged: dict[int, Any] = {}
        for key, new in findings:
            join: Any = merge if key >= 0 else Counter.__add__ if key == ROW_COUNTS else min
            merged[key] = join(merged[key], new) if key in merged else new
        for key, found in merged.items():
            yield key, conclude(found, self.options.letter_case) if key >= 0 else found

    def settle(self, findings: dict[int, Any], path: str) -> tuple[list[TextColumn], list[str]]:
        """The table's columns, and notes on what was assumed about them."""
        if FAULT in findings:
            raise InputError(findings[FAULT])
        counts = findings[ROW_COUNTS]
        if not counts["rows"]:
            raise InputError(f"{path} has column names but no rows. Check the export that made it.")
        surveys = {name: findings[position] for position, name in enumerate(self.layout.columns)}
        typed = {name: surveys[name] for name in self.typed}
        inference = Inference(typed, self.options, self.layout.separator)
        columns = []
        for name, survey in surveys.items():
            empty = not survey["rows"]["filled"]
            if empty and name in self.layout.unnamed:
                continue
            if name in self.typed:
                columns.append(inference.typed_column(name, survey))
            elif name in self.examined:
                columns.append(inference.category(name, survey))
            else:
                columns.append(TextColumn(name, all_missing=empty))
        totals = [f"Skipped {counts[TOTALS]} closing row(s) of totals."] if counts[TOTALS] else []
        return columns, totals + inference.notes

    def convert(
        self, pieces: Iterable[Piece], columns: dict[str, TextColumn]
    ) -> Iterator[pa.Table]:
        for table in read_cells(pieces, self.layout, Counter()):
            yield pa.table(
                {
                    name: column.convert(table[column.source].chunk(0), self.options.markers)
                    for name, column in columns.items()
                }
            )
