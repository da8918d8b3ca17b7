"""The two passes over a text table, profiling and conversion, with no Spark in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from sparkid3.core.errors import InputError, find_column
from sparkid3.io.options import ReadOptions
from sparkid3.io.read.notes import Note
from sparkid3.io.read.text import profile
from sparkid3.io.read.text.columns import TextColumn
from sparkid3.io.read.text.inference import Inference
from sparkid3.io.read.text.profile import Profile, Tallies
from sparkid3.io.read.text.rows import Layout, Remarks, RowFault, RowReader, WrongEncoding
from sparkid3.io.read.text.splits import Split

# A finding is a column's position with its profile, or one of these keys with what it stands for.
# A fault is a finding rather than an error, since another way of reading may make it void.
Finding = tuple[int, Any]
REMARKS, FAULT = -2, -3
FAULTS = (WrongEncoding, RowFault, InputError)

_HELD_BYTES = 4 << 20


@dataclass(frozen=True)
class Scan:
    layout: Layout
    options: ReadOptions
    examined: frozenset[str]
    typed: frozenset[str]

    @classmethod
    def of(cls, layout: Layout, options: ReadOptions) -> Scan:
        def spelled(names: Iterable[str]) -> dict[str, str]:
            found = {}
            for name in names:
                with suppress(InputError):  # whoever needs an absent column reports it
                    found[find_column(name, layout.columns)] = name
            return found

        only = layout.columns if options.only_cols is None else spelled(options.only_cols)
        examined = frozenset(only) - set(spelled(options.skip_cols))
        known = {own: options.known[name] for own, name in spelled(options.known).items()}
        label = next(iter(spelled(filter(None, [options.label_col]))), None)
        options = replace(options, known=known, label_col=label)
        return cls(layout, options, examined, examined - set(spelled(options.text_cols)))

    def profiles(self, splits: Iterable[Split]) -> Iterator[Finding]:
        found: dict[int, Profile] = {}
        remarks = Remarks()
        try:
            for tallies in self._tallies(splits, remarks):
                for position, name in enumerate(self.layout.columns):
                    old = found.get(position)
                    spelled = old["spellings"] is not None if old else name in self.examined
                    markers, typed = self.options.markers, name in self.typed
                    new = profile.of_tallies(tallies[position], markers, typed, spelled)
                    found[position] = profile.merge(old, new) if old else new
        except InputError as error:
            kind = next(k for k, fault in enumerate(FAULTS) if isinstance(error, fault))
            yield FAULT, (kind, str(error))
        else:
            yield from found.items()
        yield REMARKS, {"rows": remarks.counts, "examples": remarks.places, "spellings": None}

    def _tallies(self, splits: Iterable[Split], remarks: Remarks) -> Iterator[list[Tallies]]:
        """Each column's tallies, held back while they are small so as to examine a text once."""
        held: list[list[pa.Table]] = []
        size = 0
        for table in RowReader(self.layout, self.options.keep_text, remarks).tables(splits):
            remarks.counts["rows"] += len(table)
            held.append([profile.tally(column.chunk(0)) for column in table.columns])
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
            join: Any = min if key == FAULT else profile.merge
            merged[key] = join(merged[key], new) if key in merged else new
        for key, found in merged.items():
            yield key, profile.conclude(found, self.options.letter_case) if key >= 0 else found

    def settle(self, findings: dict[int, Any], path: str) -> tuple[list[TextColumn], list[Note]]:
        """The table's columns, and notes on what was assumed about them."""
        counts = findings[REMARKS]["rows"]
        if not counts["rows read" if self.options.keep_text else "rows"]:
            raise InputError(f"{path} has column names but no rows. Check the export that made it.")
        self._check_quoting(counts, findings[REMARKS]["examples"])
        profiles = {
            name: findings.get(position, profile.EMPTY)
            for position, name in enumerate(self.layout.columns)
        }
        typed = {name: profiles[name] for name in self.typed}
        inference = Inference(typed, self.options, self.layout.dialect.separator)
        columns = []
        for name, found in profiles.items():
            empty = not found["rows"]["filled"]
            if empty and name in self.layout.unnamed:
                continue
            if name in self.typed:
                columns.append(inference.typed_column(name, found))
            elif name in self.examined:
                columns.append(inference.category(name, found))
            else:
                columns.append(TextColumn(name, all_missing=empty))
        skipped = {"totals": "closing row(s) of totals", "footer": "line(s) below the table"}
        notes = [Note(f"Skipped {counts[k]} {what}.") for k, what in skipped.items() if counts[k]]
        return columns, notes + inference.notes

    def _check_quoting(self, counts: Counter, places: dict[str, str]) -> None:
        """Stop where the quotes can be read in two ways, and nothing in the table decides it."""
        options = self.options
        if counts["joined rows"] and not (counts["needs quotes"] or options.quote):
            raise InputError(
                f"{places['joined rows']} opens a quote that closes on a later line, and the lines "
                "between look like rows. Pass --quote none (quote=) if they are rows, or "
                "--quote '\"' if they are one cell."
            )
        is_settled = counts["doubled"] or options.escape or options.usual.get("escape")
        if counts["either escape"] and not is_settled:
            raise InputError(
                f"{places['either escape']} has a backslash before a quote or another backslash "
                "within a quoted cell. Pass --escape '\\' (escape=) if Spark wrote it, or "
                "--escape '\"' if backslashes are ordinary characters."
            )

    def convert(
        self, splits: Iterable[Split], columns: dict[str, TextColumn], names: Sequence[str]
    ) -> Iterator[pa.Table]:
        markers = self.options.markers
        for table in RowReader(self.layout, self.options.keep_text).tables(splits):
            chosen = {name: columns[name] for name in names}
            yield pa.table(
                {n: c.convert(table[c.source].chunk(0), markers) for n, c in chosen.items()}
            )
