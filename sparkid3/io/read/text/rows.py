"""Cutting the splits of text files into rows and cells, with no cell changed. Runs on executors."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sparkid3.core.errors import InputError
from sparkid3.io.read.listing import partition_values
from sparkid3.io.read.text.cells import mask
from sparkid3.io.read.text.header import Header, find_header
from sparkid3.io.read.text.quoting import Dialect, MisplacedQuote
from sparkid3.io.read.text.splits import BLOCK_BYTES, Split

NO_HEADER_REMEDY = "If the table has no row of names, pass --no-header (header=False)."
_QUOTE_REMEDY = (
    "If quotes are ordinary characters in this file, pass --quote none (quote=); if a backslash "
    "precedes those within a cell, pass --escape '\\' (escape=)."
)
_CELLS = pa.dictionary(pa.int32(), pa.string())
_TOTALS_LABEL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_LONGEST_ROW = 64 << 20
_CACHED_BYTES = 1 << 20
_FOOTER_BYTES = 1 << 14


class WrongEncoding(InputError):
    @classmethod
    def at(cls, path: str, line: int, encoding: str) -> WrongEncoding:
        return cls(
            f"Line {line} of {path} is not {encoding} text. Name the file's encoding with "
            "--encoding (encoding=); Windows in Western Europe and the Americas writes cp1252."
        )


class RowFault(InputError):
    """A fault that may vanish if the file is read from its beginning, or with another escape."""


@dataclass(frozen=True)
class Layout:
    encoding: str
    dialect: Dialect
    names: tuple[str, ...]
    has_header: bool = True
    unnamed: tuple[str, ...] = ()
    quotes_text: bool = False  # then a bare NA is missing, and is read as null
    is_plain: bool = False  # the first pass has found every block to be so
    partitions: tuple[str, ...] = ()  # columns whose values are in `name=value` directories

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names + self.partitions


@dataclass
class Remarks:
    """What the first pass notices about the rows: how often, and where first."""

    counts: Counter = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)

    def add(self, kind: str, place: str) -> None:
        self.counts[kind] += 1
        self.places.setdefault(kind, place)


def decoded(chunks: Iterable[bytes], encoding: str, path: str) -> Iterator[bytes]:
    """Blocks of UTF-8 without a byte order mark, each of which ends with a line end."""
    decoder, block, rest, line = codecs.getincrementaldecoder(encoding)(), b"", b"", 1
    for chunk in chunks:
        line += _line_ends(block)
        try:
            if not (encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]):
                chunk = decoder.decode(chunk).encode().removeprefix(codecs.BOM_UTF8)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(encoding, "replace").encode()
            raise WrongEncoding.at(path, line + _line_ends(rest + before), encoding) from None
        text = rest + chunk
        cut = (text.rfind(b"\n") + 1) or (text.rfind(b"\r") + 1)
        block, rest = text[:cut], text[cut:]
        if block:
            yield block
    # Spark's lines come with a line feed each, which is one byte too many for UTF-16.
    if decoder.getstate()[0] not in (b"", b"\n"):
        raise WrongEncoding.at(path, line + _line_ends(block), encoding)
    if rest:
        yield rest + b"\n"


def checked_rows(block: bytes, dialect: Dialect, path: str, line: int) -> tuple[bytes, bytes]:
    """The whole rows of a block that begins at `line`, and the beginning of an unfinished one."""
    try:
        end = dialect.whole_rows(block)
    except MisplacedQuote as fault:
        raise RowFault(
            f"{_place(block, fault.row_start, path, line)} has text after the closing quote of a "
            f"cell. Double any quote within a quoted cell. {_QUOTE_REMEDY}"
        ) from None
    return block[:end], block[end:]


@dataclass(frozen=True)
class RowReader:
    layout: Layout
    every_row: bool = False  # keep rows of empty cells, and a closing row of totals
    remarks: Remarks | None = None  # filled in as the rows are read

    def tables(self, splits: Iterable[Split]) -> Iterator[pa.Table]:
        """Tables of about a block each, whose columns are single dictionary arrays.

        Small files are joined first, since later work costs by dictionary rather than by row.
        """
        pending: list[pa.Table] = []
        size = 0
        for split in splits:
            for table, block_size in self._split_tables(split):
                pending.append(table)
                size += block_size
                if 2 * size >= BLOCK_BYTES:
                    yield pa.concat_tables(pending).combine_chunks()
                    pending, size = [], 0
        if pending:
            yield pa.concat_tables(pending).combine_chunks()

    def _split_tables(self, split: Split) -> Iterator[tuple[pa.Table, int]]:
        layout, path = self.layout, split.path
        names = None if split.starts_file else list(layout.names)
        for rows, line, is_plain, is_last in self._blocks(split):
            if names is None:
                if not (header := find_header(rows, layout.dialect, layout.has_header)):
                    continue
                names = self._matched_names(header, split)
                rows, line = rows[header.end :], line + _line_ends(rows[: header.end])
            if is_last:
                rows = self._without_footer(rows)
            if not rows:
                continue
            table = self._parsed(rows, is_plain, names, path, line)
            if self.remarks and layout.dialect.has_quotes(rows):
                self._remark_on_line_breaks(table, rows, is_plain, path, line)
            if self.remarks:
                self.remarks.counts["rows read"] += len(table)
            if not self.every_row or self.remarks:
                table = self._data_rows(table, is_last)
            if len(table):
                yield self._in_layout_order(table, path), len(rows)

    def _blocks(self, split: Split) -> Iterator[tuple[bytes, int, bool, bool]]:
        """Whole rows in standard quoting, with their first line's number.

        The two flags say whether the block is plain, and whether it ends the file.
        """
        dialect, path = self.layout.dialect, split.path
        blocks = decoded(split.chunks, self.layout.encoding, path)
        unfinished, line = b"", 1
        block = next(blocks, None)
        while block is not None and len(unfinished) < _LONGEST_ROW:
            rows, block = unfinished + block, next(blocks, None)
            is_plain = self.layout.is_plain or dialect.is_plain(rows)
            if not is_plain:
                rows, unfinished = self._checked(rows, path, line)
            yield rows, line, is_plain, split.ends_file and block is None
            if block is not None or unfinished:
                line += _line_ends(rows)
        if unfinished:
            raise RowFault(
                f"{_place(unfinished, 0, path, line)} opens a quote that is never closed. Close "
                f"it. {_QUOTE_REMEDY}"
            )

    def _checked(self, block: bytes, path: str, line: int) -> tuple[bytes, bytes]:
        dialect, remarks = self.layout.dialect, self.remarks
        if remarks:
            remarks.counts.update({"not plain": 1, "backslash": int(b'\\"' in block)})
        rows, unfinished = checked_rows(block, dialect, path, line)
        if remarks and dialect.escape == '"':
            if dialect.has_spark_escapes(rows):
                remarks.add("either escape", path)
            if not remarks.counts["doubled"] and not dialect.could_be_spark_escapes(rows):
                remarks.add("doubled", path)
        return dialect.standardised(rows), unfinished

    def _parsed(
        self, rows: bytes, is_plain: bool, names: list[str], path: str, line: int
    ) -> pa.Table:
        dialect, ragged = self.layout.dialect, list[csv.InvalidRow]()

        def set_aside(row: csv.InvalidRow) -> str:
            if not ragged and row.text.replace(dialect.separator, "").strip().strip("\x1a"):
                ragged.append(row)
            return "skip"

        stride = _CACHED_BYTES if is_plain and _rows_are_short(rows) else len(rows) + 1
        table = csv.read_csv(
            pa.BufferReader(rows),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=stride),
            csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.has_quotes(rows) and dialect.quote,
                newlines_in_values=not is_plain,
                ignore_empty_lines=len(names) > 1,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, _CELLS),
                check_utf8=False,
                null_values=["NA"],
                strings_can_be_null=self.layout.quotes_text,
                quoted_strings_can_be_null=False,
            ),
        )
        if ragged:
            found = re.search(rb"(?<![^\r\n])%b[\r\n]" % re.escape(ragged[0].text.encode()), rows)
            raise RowFault(
                f"{_place(rows, found.start() if found else 0, path, line)} has "
                f"{ragged[0].actual_columns} cell(s) where the table has {len(names)} columns. "
                f"Mend or remove that row; if {dialect.separator!r} is not the separator, pass "
                "--separator (separator=)."
            )
        return table.combine_chunks()

    def _remark_on_line_breaks(
        self, table: pa.Table, rows: bytes, is_plain: bool, path: str, line: int
    ) -> None:
        """Two stray quotes make one cell of the rows between them, and leave no other trace."""
        assert self.remarks
        if self.remarks.counts["needs quotes"]:
            return
        for column in table.columns:
            texts = column.chunk(0).dictionary
            separators = pc.count_substring(texts, self.layout.dialect.separator).to_numpy()
            breaks = 0 if is_plain else pc.count_substring_regex(texts, r"[\r\n]+").to_numpy()
            like_rows = (separators > 0) & (separators == breaks * (table.num_columns - 1))
            if np.any((separators + breaks > 0) & ~like_rows):
                self.remarks.add("needs quotes", path)
            elif like_rows.any():
                beginning = texts.filter(like_rows)[0].as_py().partition('"')[0].encode()
                start = rows.rfind(b"\n", 0, max(rows.find(b'"' + beginning), 0)) + 1
                self.remarks.add("joined rows", _place(rows, start, path, line))

    def _without_footer(self, rows: bytes) -> bytes:
        """Reports end with a blank line and then remarks, which fill only the first cell."""
        if len(self.layout.names) == 1:
            return rows
        mark = re.escape(self.layout.dialect.separator.encode())
        # Where every row is wanted, a line that has all its separators is a row.
        spare = b" *" if self.every_row else b"[ %b]*" % mark
        cell = rb'(?:"[^"\r\n]*"|[^"%b\r\n][^%b\r\n]*+)' % (mark, mark)
        end = rb"(?:\r\n|\n|\r(?!\n))"
        footer = rb"(?<=[\r\n])(?<!\r(?=\n))%b%b(?:%b?%b%b)++\Z" % (spare, end, cell, spare, end)
        found = re.compile(footer).search(rows, max(len(rows) - _FOOTER_BYTES, 0))
        kept = rows[: found.start()] if found else rows
        if not found or self.layout.dialect.whole_rows(kept) < len(kept):
            return rows
        if self.remarks:
            blank = f" {self.layout.dialect.separator}".encode()
            self.remarks.counts["footer"] += sum(
                bool(t.strip(blank)) for t in found[0].splitlines()
            )
        return kept

    def _data_rows(self, table: pa.Table, is_last: bool) -> pa.Table:
        table = _without_blank_rows(table)
        if is_last and _ends_with_totals(table):
            if self.remarks and not self.every_row:
                self.remarks.counts["totals"] += 1
            return _compact(table.slice(0, len(table) - 1))
        return table

    def _matched_names(self, header: Header, split: Split) -> list[str]:
        """This file's columns, in its own order but spelled as in the table's first file."""
        expected = self.layout.names
        spelling = {name.lower(): name for name in expected} | {name: name for name in expected}
        names = [spelling.get(n) or spelling.get(n.lower(), n) for n in header.column_names()]
        if sorted(names) != sorted(expected):
            odd = sorted(set(expected).symmetric_difference(names)) or names
            raise InputError(
                f"{split.path} does not have the same columns as the table's first file: they "
                f"differ in {odd[:5]}. All files need the same column names, separator and "
                f"encoding. {NO_HEADER_REMEDY if self.layout.has_header else ''}".strip()
            )
        if tuple(names) != expected and not split.ends_file:
            raise RowFault(f"{split.path} has its own order of columns, so it must be read whole.")
        return names

    def _in_layout_order(self, table: pa.Table, path: str) -> pa.Table:
        table = table.select(self.layout.names)
        for name in self.layout.partitions:
            value = partition_values(path).get(name, "")
            cells = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [value])
            table = table.append_column(name, cells)
        return table


def _rows_are_short(block: bytes) -> bool:
    """Whether every row is sure to fit in a stride that stays in the processor's cache."""
    step = _CACHED_BYTES // 2
    return all(block.find(b"\n", at, at + step) >= 0 for at in range(0, len(block), step))


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        if not blank.any():
            return table
        cells = column.chunk(0)
        blank &= mask(pc.equal(pc.utf8_trim_whitespace(cells.dictionary), "").take(cells.indices))
    return _compact(table.filter(~blank)) if blank.any() else table


def _compact(table: pa.Table) -> pa.Table:
    """Without the dictionary entries that only removed rows used."""
    columns = [column.cast(pa.string()).dictionary_encode() for column in table.columns]
    return pa.table(columns, table.column_names)


def _ends_with_totals(table: pa.Table) -> bool:
    """Whether the last row is a label such as `Total`, then only sums and gaps, some of each."""
    if not len(table) or not _TOTALS_LABEL.fullmatch((table[0][-1].as_py() or "").strip()):
        return False
    cells = [(column[-1].as_py() or "").strip() for column in table.columns[1:]]
    return any(cells) and not all(cells) and not any(map(str.isalpha, "".join(cells)))


def _line_ends(text: bytes) -> int:
    return text.count(b"\n") or text.count(b"\r")


def _place(block: bytes, start: int, path: str, line: int) -> str:
    """Name the row at byte `start` of a block that begins at `line`."""
    beginning = re.split(r"[\r\n]", block[start : start + 200].decode(errors="ignore").lstrip("\n"))
    return f"Line {line + _line_ends(block[:start])} of {path}, {beginning[0][:80]!r},"
