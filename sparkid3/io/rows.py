"""Cutting the pieces of text files into rows and cells, with no cell changed. Runs on executors."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sparkid3.core.errors import InputError
from sparkid3.io.header import Header, find_header
from sparkid3.io.pieces import BLOCK_BYTES, HEAD_BYTES, Piece, read_blocks

TOTALS = "totals"
_CELLS = pa.dictionary(pa.int32(), pa.string())
_TOTALS_LABEL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_LONGEST_ROW = 64 << 20
_CACHED_BYTES = 1 << 20


class SplitInsideCell(Exception):
    """A piece ends within a quoted cell, so its file has to be read from the beginning."""


@dataclass(frozen=True)
class Layout:
    encoding: str
    separator: str
    names: tuple[str, ...]
    unnamed: tuple[str, ...] = ()
    partitions: tuple[str, ...] = ()  # columns whose values are in `name=value` directories

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names + self.partitions


def partition_values(path: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in path.split("/")[:-1]]
    return {
        unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
        for name, equals, value in pairs
        if name and equals
    }


def read_cells(pieces: Iterable[Piece], layout: Layout, skipped: Counter) -> Iterator[pa.Table]:
    """Tables of about a block each, whose columns are single dictionary arrays without nulls.

    Small files are joined first, since later work costs by dictionary rather than by row.
    """
    pending: list[pa.Table] = []
    size = 0
    for piece in pieces:
        for table, block_size in _piece_tables(piece, layout, skipped):
            pending.append(table)
            size += block_size
            if 2 * size >= BLOCK_BYTES:
                yield pa.concat_tables(pending).combine_chunks()
                pending, size = [], 0
    if pending:
        yield pa.concat_tables(pending).combine_chunks()


def _piece_tables(piece: Piece, layout: Layout, skipped: Counter) -> Iterator[tuple[pa.Table, int]]:
    blocks = read_blocks(piece, layout.encoding)
    from_the_top = read_blocks(_whole(piece), layout.encoding, HEAD_BYTES)
    head = next(from_the_top if piece.start else blocks, b"")
    header = find_header(head, layout.separator)
    if header is None:
        return
    names = _matched_names(header, layout, piece.path)
    if not piece.start:
        blocks = chain([head[header.end :]], blocks)
    unfinished = b""
    block = next(blocks, None)
    while block is not None and len(unfinished) < _LONGEST_ROW:
        table, unfinished = _parse(unfinished + block, names, header.padded, layout, piece)
        size, block = len(block), next(blocks, None)
        table = _without_blank_rows(table)
        if block is None and piece.end is None and _ends_with_totals(table):
            skipped[TOTALS] += 1
            table = _compact(table.slice(0, len(table) - 1))
        if len(table):
            yield _in_layout_order(table, layout, piece.path), size
    if unfinished and piece.end is not None:
        raise SplitInsideCell
    if unfinished:
        raise InputError(
            f"{_locate(piece, layout, unfinished)} opens a quote that is never closed. Close it, "
            "and double any quote within a quoted cell."
        )


def _parse(
    block: bytes, names: list[str], padded: bool, layout: Layout, piece: Piece
) -> tuple[pa.Table, bytes]:
    """A block's complete rows, and the text of a last row that stops within quotes."""
    separator = layout.separator
    if padded and b' "' in block:
        spaces_before_quote = rb'("[^"]*")|(' + re.escape(separator).encode() + rb') +(?=")'
        block = re.sub(spaces_before_quote, rb"\1\2", block)
    # The probe closes any open quote and makes its row too long, so the parser hands that row
    # back. It comes back alone exactly when the block ends between two rows.
    probe = '\x01"' + separator * len(names)
    ragged: list[csv.InvalidRow] = []
    unfinished = b""

    def set_aside(row: csv.InvalidRow) -> str:
        nonlocal unfinished
        if row.text.endswith(probe):
            unfinished = row.text.removesuffix(probe).encode()
        elif not ragged and row.text.replace(separator, "").strip().strip("\x1a"):
            ragged.append(row)
        return "skip"

    text = block + probe.encode()
    stride = _CACHED_BYTES if _rows_are_short(block) else len(text) + 1
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=stride),
        csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=set_aside
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, _CELLS), check_utf8=False),
    )
    if ragged:
        raise InputError(
            f"{_locate(piece, layout, ragged[0].text.encode())} has {ragged[0].actual_columns} "
            f"cell(s) where the header has {len(names)}. Mend or remove that row; if {separator!r} "
            "is not the separator, pass --separator (separator=)."
        )
    return table.combine_chunks(), unfinished


def _rows_are_short(block: bytes) -> bool:
    """Whether every row is sure to fit in a stride that stays in the processor's cache."""
    step = _CACHED_BYTES // 2
    starts = range(0, len(block), step)
    return b'"' not in block and all(block.find(b"\n", at, at + step) >= 0 for at in starts)


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        if not blank.any():
            return table
        cells = column.chunk(0)
        is_blank = pc.equal(pc.utf8_trim_whitespace(cells.dictionary), "")
        blank &= is_blank.to_numpy(zero_copy_only=False)[cells.indices.to_numpy()]
    return _compact(table.filter(~blank)) if blank.any() else table


def _compact(table: pa.Table) -> pa.Table:
    """Without the dictionary entries that only removed rows used."""
    columns = [column.cast(pa.string()).dictionary_encode() for column in table.columns]
    return pa.table(columns, table.column_names)


def _ends_with_totals(table: pa.Table) -> bool:
    """Whether the last row is a label such as `Total`, then only sums and gaps, some of each."""
    if not len(table) or not _TOTALS_LABEL.fullmatch(table[0][-1].as_py().strip()):
        return False
    cells = [column[-1].as_py().strip() for column in table.columns[1:]]
    return any(cells) and not all(cells) and not any(map(str.isalpha, "".join(cells)))


def _matched_names(header: Header, layout: Layout, path: str) -> list[str]:
    """This file's columns, in its own order but spelled as in the table's first file."""
    exact = set(layout.names)
    spelling = {name.lower(): name for name in layout.names}
    names = [n if n in exact else spelling.get(n.lower(), n) for n in header.column_names()]
    if sorted(names) != sorted(layout.names):
        odd = sorted(exact.symmetric_difference(names)) or names
        raise InputError(
            f"{path} does not have the same columns as the table's first file: they differ in "
            f"{odd[:5]}. All files need the same column names, separator and encoding."
        )
    return names


def _in_layout_order(table: pa.Table, layout: Layout, path: str) -> pa.Table:
    table = table.select(layout.names)
    for name in layout.partitions:
        value = partition_values(path).get(name, "")
        cells = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [value])
        table = table.append_column(name, cells)
    return table


def _whole(piece: Piece) -> Piece:
    return replace(piece, start=0, end=None)


def _locate(piece: Piece, layout: Layout, row: bytes) -> str:
    """Name a row by its line number. Lines are counted only now, to spare sound files the cost."""
    line = row.splitlines()[0]
    wanted, before = line.replace(b" ", b""), 0
    shown = repr(line.decode()[:80])
    for block in read_blocks(_whole(piece), layout.encoding):
        lines = block.replace(b" ", b"").splitlines()
        if wanted in lines:
            return f"Line {before + lines.index(wanted) + 1} of {piece.path}, {shown},"
        before += len(lines)
    return f"The row {shown} of {piece.path}"
