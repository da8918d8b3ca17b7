"""Finding the row of column names among the first rows of a text file. Runs on executors."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from statistics import median_high

SEPARATOR_LINE = re.compile(r'\ufeff?"?sep=(.)"?\s*?[\r\n]', re.IGNORECASE)
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_ROWS_EXAMINED = 40


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" where a column has none
    end: int  # the byte at which the data begins
    titles: list[str]  # the rows above it that are not blank
    padded: bool  # a space follows each separator

    def column_names(self) -> list[str]:
        return [name or f"_c{position}" for position, name in enumerate(self.names)]


def find_header(block: bytes, separator: str) -> Header | None:
    """The first row that fills more than half of the table's width; None if all are blank."""
    rows = list(_first_rows(block, separator))
    widths = [_width(cells) for cells, _, _ in rows if any(cells)]
    if not widths:
        return None
    width = median_high(widths)
    titles: list[str] = []
    first = None
    for index, (cells, text, end) in enumerate(rows):
        if not any(cells) or SEPARATOR_LINE.match(text):
            continue
        below = [later for later, _, _ in rows[index + 1 :]]
        # Some writers end each row with a separator, but not the header.
        spare = {len(row) - len(cells) if not row[-1] else 0 for row in below if any(row)} == {1}
        header = Header(cells + [""] * spare, end, titles, f"{separator} " in text)
        first = first or header
        # A table's index column often has no name.
        filled = sum(map(bool, cells[1:])) + 1
        set_apart = cells[0].startswith("#") or (bool(below) and not any(below[0]))
        if filled >= width or (2 * filled > width and not set_apart):
            return header
        titles = [*titles, text.strip().strip(separator)]
    return first


def _width(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells, start=1) if cell)


def _first_rows(block: bytes, separator: str) -> Iterator[tuple[list[str], str, int]]:
    """Each row's trimmed cells, its text, and the byte at which it ends."""
    start = end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(block):
            end = line.end()
            yield line[0].decode("utf-8-sig")

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=separator != " ")
    with suppress(csv.Error):  # a cell too long for this reader is no column name
        for _, cells in zip(range(_ROWS_EXAMINED), reader, strict=False):
            yield [cell.strip() for cell in cells], block[start:end].decode(), end
            start = end
