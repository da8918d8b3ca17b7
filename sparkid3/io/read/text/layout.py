"""A text table's dialect and columns, found on the driver from its first lines."""

from __future__ import annotations

import codecs
import re
from itertools import pairwise

import clevercsv
import pyarrow as pa

from sparkid3.core.errors import InputError
from sparkid3.io.options import NO_QUOTE, ReadOptions
from sparkid3.io.read.notes import Note
from sparkid3.io.read.text import cells
from sparkid3.io.read.text.header import SEPARATOR_LINE, Header, find_header
from sparkid3.io.read.text.quoting import Dialect
from sparkid3.io.read.text.rows import NO_HEADER_REMEDY, Layout, WrongEncoding, checked_rows

_SEPARATORS = [",", ";", "\t", "|"]
_SNIFFED_LINES = 40
_JUDGED_COLUMNS = 50
_BARE_IN_R = {b"NA", b"NaN", b"Inf", b"TRUE", b"FALSE", b"e"}
_SAVE_AGAIN = "Save the table as CSV or Parquet"
_OTHER_FORMATS = {
    rb"PAR1\x15": "a Parquet file. Pass --format parquet (format=)",
    rb"ORC\n?[\x00-\x08\x0e-\x1f]": "an ORC file. Pass --format orc (format=)",
    rb"Obj\x01": "an Avro file. Pass --format avro (format=)",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive. Pass --format xlsx (format=), "
    "or unpack it",
    rb"(?i)(\s*%.*\n)*\s*@relation\s": "an ARFF file. Pass --format arff (format=)",
    rb"\x1f\x8b": "compressed with gzip. Add .gz to its name",
    rb"BZh\d1AY": "compressed with bzip2. Add .bz2 to its name",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Add .zst to its name",
    rb"\xfd7zXZ": "compressed with xz, which Spark cannot read. Unpack it, or use gzip",
    rb"ARROW1|FEA1": f"a Feather file. {_SAVE_AGAIN}",
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01": f"a Stata file. {_SAVE_AGAIN}",
    rb"\$FL[23]@": f"an SPSS file. {_SAVE_AGAIN}",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*": f"a SAS file. {_SAVE_AGAIN}",
    rb"SQLite format 3": f"an SQLite database. {_SAVE_AGAIN}",
    rb"\x80[\x04\x05]\x95": f"a Python pickle. {_SAVE_AGAIN}",
}


def encoding_of(path: str, head: bytes, named: str | None) -> str:
    for signature, remedy in _OTHER_FORMATS.items():
        if re.match(signature, head):
            raise InputError(f"{path} is not delimited text: it is {remedy}.")
    marked = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    return codecs.lookup(named or marked).name.removesuffix("-sig")


def dialect_of(path: str, text: str, options: ReadOptions) -> Dialect:
    if "\0" in text[:4]:
        raise WrongEncoding.at(path, 1, "plain")
    quote = None if options.quote == NO_QUOTE else options.quote or '"'
    return Dialect(options.separator or _separator(text, options), quote, options.escape or quote)


def _separator(text: str, options: ReadOptions) -> str:
    if declared := SEPARATOR_LINE.match(text):
        return declared[1]
    if options.format == "tsv":
        return "\t"
    sample = "\n".join(text.replace("\0", "").splitlines()[:_SNIFFED_LINES])[:20_000]
    usual = options.usual.get("separator")
    if usual and usual in sample.partition("\n")[0]:
        return usual
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=_SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def layout_of(
    path: str, text: str, encoding: str, dialect: Dialect, options: ReadOptions
) -> tuple[Layout, list[Note]]:
    """The layout that all the table's files share, and notes on what was assumed."""
    block, _ = checked_rows(f"{text}\n".encode(), dialect, path, 1)
    block = dialect.standardised(block)
    named = options.header is not False
    header = find_header(block, dialect, named)
    if header is None:
        raise InputError(f"{path} is empty. It needs a row of column names, then the data.")
    names = header.column_names()
    if options.header is None and _looks_like_data(header):
        raise InputError(
            f"The first row of {path}, {header.names[:5]}, looks like data and not like column "
            f"names. {NO_HEADER_REMEDY} If those are the names, pass --header (header=True)."
        )
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(
            f"{path} has several columns named {repeated[0]!r}. Rename them. {NO_HEADER_REMEDY}"
        )
    if len(names) == 1 and not options.separator and set(names[0]) & set(_SEPARATORS):
        raise InputError(
            f"The separator of {path} is unclear from its first rows, which begin with "
            f"{names[0][:60]!r}. Pass --separator (separator=)."
        )
    unnamed = tuple(n for n, given in zip(names, header.names, strict=True) if named and not given)
    quotes_text = named and _quotes_all_text(block, header, dialect)
    notes = []
    if options.format in ("csv", "tsv", None):
        notes.append(Note(f"Read as {encoding} text separated by {dialect.separator!r}."))
    if header.titles:
        skipped = f"Skipped {len(header.titles)} title row(s) above the column names."
        notes.append(Note(skipped, f"The first is {header.titles[0][:60]!r}."))
    return Layout(encoding, dialect, tuple(names), named, unnamed, quotes_text), notes


def _looks_like_data(header: Header) -> bool:
    """Whether most of the supposed names are like the cells below them, and none heads numbers."""
    rows = [row for row in header.below if len(row) == len(header.names)]
    numerals = [int(name) for name in header.names if name.isdecimal()]
    steps = {b - a for a, b in pairwise(numerals)}
    if not rows or (len(numerals) > 2 and len(steps) == 1 and min(steps) > 0):
        return False  # years, or the positions by which pandas names columns
    columns = list(zip(header.names, zip(*rows, strict=True), strict=True))[-_JUDGED_COLUMNS:]
    alike = unlike = 0
    for name, column in columns:
        texts = pa.array([name, *column])
        is_typed, is_gap = cells.are_typed(texts), cells.are_gaps(texts, "", "?")
        if is_gap[0]:
            continue
        if is_typed[1:].any() and (is_typed | is_gap)[1:].all():
            if not is_typed[0]:
                return False
            alike += 1
        elif name in column:
            alike += 1
        elif len(set(column)) <= max(1, len(column) // 2):
            unlike += 1
    return alike > unlike and 3 * alike >= len(columns)


def _quotes_all_text(block: bytes, header: Header, dialect: Dialect) -> bool:
    """Whether the file is as R writes it, so that a bare NA cannot be a word such as Namibia's."""
    if dialect.quote != '"' or not block.startswith(b'"', header.start):
        return False
    bare, quoted = re.subn(rb'"[^"]*"', b"", block[header.end :])
    return quoted > 0 and set(re.findall(rb"[A-Za-z]+", bare)) <= _BARE_IN_R
