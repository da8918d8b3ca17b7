"""A text file's encoding and separator, guessed on the driver from its first bytes."""

from __future__ import annotations

import codecs

import chardet
import clevercsv

from sparkid3.core.errors import InputError
from sparkid3.io.header import SEPARATOR_LINE, Header, find_header
from sparkid3.io.options import ReadOptions
from sparkid3.io.pieces import Piece, read_head
from sparkid3.io.rows import Layout

# Among more candidates than these, a small file with a few accents is guessed wrongly.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_ENCODINGS = ("ascii", *_UNICODE, "cp1252", "cp1251")
_SEPARATORS = [",", ";", "\t", "|"]
_SNIFFED_LINES = 40
_BINARY_FORMATS = {
    b"PAR1\x15": "a Parquet file. Pass --format parquet (format=)",
    b"ORC\n": "an ORC file. Pass --format orc (format=)",
    b"PK\x03\x04": "a workbook or a zip archive. Save the table as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook. Save the table as CSV",
    b"BZh9": "compressed with bzip2. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip",
}


def detect_layout(first: Piece, options: ReadOptions) -> tuple[Layout, list[str]]:
    """The layout that all the table's files share, and notes on what was assumed."""
    head = read_head(first)
    for magic, remedy in _BINARY_FORMATS.items():
        if head.startswith(magic):
            raise InputError(f"{first.path} is not text: it is {remedy}.")
    encoding = codecs.lookup(options.encoding or _encoding(head)).name
    text = head.decode(encoding, errors="replace")
    separator = options.separator or _separator(text, options)
    header = find_header(f"{text}\n".encode(), separator)
    if header is None:
        raise InputError(f"{first.path} is empty. It needs a row of column names, then the data.")
    names = header.column_names()
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"{first.path} has several columns named {repeated[0]!r}. Rename them.")
    unnamed = tuple(name for name, given in zip(names, header.names, strict=True) if not given)
    notes = [f"Read as {encoding} text separated by {separator!r}.", *_header_notes(header)]
    return Layout(encoding, separator, tuple(names), unnamed), notes


def _encoding(head: bytes) -> str:
    guess = chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=len(head) + 1)["encoding"]
    return "utf-8" if guess in (None, "ascii") else guess


def _separator(text: str, options: ReadOptions) -> str:
    if declared := SEPARATOR_LINE.match(text):
        return declared[1]
    if options.format == "tsv":
        return "\t"
    sample = "\n".join(text.replace("\0", "").splitlines()[:_SNIFFED_LINES])[:20_000]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=_SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _header_notes(header: Header) -> list[str]:
    notes = []
    if header.titles:
        notes.append(
            f"Skipped {len(header.titles)} title row(s) above the column names, beginning with "
            f"{header.titles[0][:60]!r}."
        )
    if any(name.lstrip("-").replace(".", "", 1).isdigit() for name in header.names):
        notes.append(
            f"Took the first row, {header.names[:5]}, for column names although it holds numbers. "
            "If it is data, add a row of names above it."
        )
    return notes
