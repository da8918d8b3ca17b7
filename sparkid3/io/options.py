"""How to read a table, checked without Spark."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from sparkid3.core.data.schema import Kind, LetterCase
from sparkid3.core.errors import InputError, require_choice

# Spark unpacks a text file whose name ends in one of these.
COMPRESSED = re.compile(r"\.(gz|gzip|bz2|zst|zstd|lz4|snappy|deflate|lzo)$", re.IGNORECASE)
NO_QUOTE = "none"
_EXTENSIONS = {
    "csv": (".csv", ".txt"),
    "tsv": (".tsv", ".tab"),
    "parquet": (".parquet", ".pq"),
    "orc": (".orc",),
    "avro": (".avro",),
    "json": (".json", ".jsonl", ".ndjson"),
    "xlsx": (".xlsx", ".xlsm", ".xls", ".ods"),
    "arff": (".arff",),
}
# The formats whose path names files. Any other goes to its Spark source as it was given.
LISTED_FORMATS = (None, "jsonl", *_EXTENSIONS)
_SPREADSHEET_ERRORS = ("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!")


def format_of(path: str) -> str | None:
    """The format that a name's extension stands for."""
    suffix = PurePosixPath(COMPRESSED.sub("", path.lower())).suffix
    return next((name for name, suffixes in _EXTENSIONS.items() if suffix in suffixes), None)


@dataclass(frozen=True)
class KnownColumn:
    """What a model knows about a column that it was trained on."""

    kind: Kind
    ordered: bool
    notation: str = ""  # the decimal mark or the date order
    unit: str = ""
    values: tuple[str, ...] = ()  # the values of a string column


@dataclass(frozen=True)
class ReadOptions:
    """All but `format` concern text files only. None means: work it out from the file."""

    format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    quote: str | None = None  # one character, or "none"
    escape: str | None = None  # what precedes a quote within a quoted cell
    missing: Sequence[str] | None = None  # markers besides the empty cell; "?" by default
    letter_case: LetterCase = "auto"
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    text_cols: Sequence[str] = ()  # categories, whatever they look like
    only_cols: Sequence[str] | None = None  # the others stay unexamined text
    skip_cols: Sequence[str] = ()  # these stay unexamined text
    label_col: str | None = None  # a row is lost if this cell is missing, so it is read with care
    keep_text: bool = False  # keep every row, and add a copy of each column's untouched cells
    known: Mapping[str, KnownColumn] = field(default_factory=dict)
    # A model's separator, encoding and escape, which settle what the file itself leaves open.
    usual: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("missing", "text_cols", "only_cols", "skip_cols"):
            value = getattr(self, name)
            if value is not None:
                items = [value] if isinstance(value, str | int | float) else value
                object.__setattr__(self, name, tuple(map(str, items)))
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.quote == "":
            object.__setattr__(self, "quote", NO_QUOTE)
        if self.format is not None:
            if not re.fullmatch(r"[\w.-]+", self.format):
                raise InputError(f"format is {self.format!r}; use a name such as csv or parquet.")
            if "." not in self.format:  # the name of a connector's class keeps its capitals
                object.__setattr__(self, "format", self.format.lower())
        require_choice("letter_case", self.letter_case, ("auto", "fold", "keep"))
        if self.date_order is not None:
            require_choice("date_order", self.date_order, ("dmy", "mdy"))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}; use '.' or ','.")
        if self.header not in (None, True, False):
            raise InputError(f"header is {self.header!r}; use True or False.")
        self._check_marks()
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(
                    f"encoding is {self.encoding!r}; use a name such as utf-8, utf-16 or cp1252."
                ) from None

    def _check_marks(self) -> None:
        def is_mark(text: str) -> bool:
            return len(text) == 1 and text.isascii() and text not in "\r\n\0"

        quote = self.quote or '"'
        if quote != NO_QUOTE and not (is_mark(quote) and quote != " "):
            raise InputError(f"quote is {quote!r}; use one ASCII character, or 'none'.")
        if self.separator is not None and (not is_mark(self.separator) or self.separator == quote):
            raise InputError(f"separator is {self.separator!r}; use one ASCII character, or 'tab'.")
        if self.escape is not None and (not is_mark(self.escape) or self.escape == self.separator):
            raise InputError(f"escape is {self.escape!r}; use one ASCII character, such as '\\'.")

    @property
    def markers(self) -> tuple[str, ...]:
        """The cells that are missing in any column."""
        named = ("?",) if self.missing is None else map(str.strip, self.missing)
        return ("", *_SPREADSHEET_ERRORS, *named)
