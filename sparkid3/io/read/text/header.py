"""Finding the row of column names among the first rows of a text file. Runs on executors."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from statistics import median_high

from sparkid3.io.read.text.quoting import Dialect

SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*?[\r\n]', re.IGNORECASE)
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_ROWS_EXAMINED = 200


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" where a column has none
    start: int  # the byte at which its row begins
    end: int  # the byte at which the data begins
    titles: list[str]  # the rows above it that are not blank
    below: list[list[str]]  # the first rows of data

    def column_names(self) -> list[str]:
        return [name or f"_c{position}" for position, name in enumerate(self.names)]


def find_header(block: bytes, dialect: Dialect, named: bool = True) -> Header | None:
    """The first row that fills more than half of the table's width; None if all are blank.

    A file that is not `named` gets a header of no bytes, as wide as its first row.
    """
    rows = list(_first_rows(block, dialect))
    widths = [_width(cells) for cells, _, _ in rows[:40] if any(cells)]
    if not widths:
        return None
    width = median_high(widths)
    titles: list[str] = []
    first = None
    for index, (cells, start, end) in enumerate(rows):
        text = block[start:end].decode()
        if not any(cells) or SEPARATOR_LINE.match(text):
            continue
        below = [later for later, _, _ in rows[index + 1 :] if any(later)]
        if not named:
            return Header([""] * len(cells), start, start, [], [cells, *below])
        header = Header(_with_unnamed(cells, text, below, dialect), start, end, titles, below)
        first = first or header
        # A table's index column often has no name.
        filled = sum(map(bool, header.names[1:])) + 1
        set_apart = cells[0].startswith("#") or (bool(below) and not any(rows[index + 1][0]))
        if filled >= width or (2 * filled > width and not set_apart):
            return header
        titles = [*titles, text.strip().strip(dialect.separator)]
    return first


def _with_unnamed(
    cells: list[str], text: str, below: list[list[str]], dialect: Dialect
) -> list[str]:
    """The names, with a gap for a column that every row has and the header lacks."""
    if {len(row) - len(cells) for row in below} != {1}:
        return cells
    if not any(row[-1] for row in below):
        return [*cells, ""]  # some writers end each row with a separator, but not the header
    # R writes row names. Without its quotes, a decimal comma could be the cause instead.
    is_from_r = text.startswith('"') or (dialect.separator == "\t" and len(cells) > 1)
    return ["", *cells] if is_from_r and len({row[0] for row in below}) == len(below) else cells


def _width(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells, start=1) if cell)


def _first_rows(block: bytes, dialect: Dialect) -> Iterator[tuple[list[str], int, int]]:
    """Each row's trimmed cells, and the bytes at which it begins and ends."""
    start = end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(block):
            end = line.end()
            yield line[0].decode()

    reader = csv.reader(lines(), delimiter=dialect.separator, quotechar=dialect.quote)
    with suppress(csv.Error):  # a cell too long for this reader is no column name
        for _, cells in zip(range(_ROWS_EXAMINED), reader, strict=False):
            yield [cell.strip() for cell in cells], start, end
            start = end
