"""How to read a table, checked without Spark."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from sparkid3.core.data.schema import LetterCase
from sparkid3.core.errors import InputError, require_choice

FORMATS = ("csv", "tsv", "parquet", "orc", "json", "jsonl", "table")
_EXTENSIONS = {
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".orc": "orc",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
}


def format_of(path: str) -> str | None:
    """The format that a name's extension stands for."""
    return _EXTENSIONS.get(PurePosixPath(path.lower().removesuffix(".gz")).suffix)


@dataclass(frozen=True)
class ReadOptions:
    """All but `format` concern text files only. None means: work it out from the file."""

    format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    missing: Sequence[str] | None = None  # markers besides the empty cell; "?" by default
    letter_case: LetterCase = "auto"
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    text_cols: Sequence[str] = ()  # categories, whatever they look like
    only_cols: Sequence[str] | None = None  # the others stay unexamined text
    skip_cols: Sequence[str] = ()  # these stay unexamined text
    keep_text: bool = False  # add a copy of each column with its cells untouched

    def __post_init__(self) -> None:
        for name in ("missing", "text_cols", "only_cols", "skip_cols"):
            value = getattr(self, name)
            if value is not None:
                items = [value] if isinstance(value, str | int | float) else value
                object.__setattr__(self, name, tuple(map(str, items)))
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        require_choice("letter_case", self.letter_case, ("auto", "fold", "keep"))
        if self.format is not None:
            require_choice("format", self.format, FORMATS)
        if self.date_order is not None:
            require_choice("date_order", self.date_order, ("dmy", "mdy"))
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is {self.decimal!r}; use '.' or ','.")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"separator is {mark!r}; use one ASCII character, or 'tab'.")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(
                    f"encoding is {self.encoding!r}; use a name such as utf-8, utf-16 or cp1252."
                ) from None

    @property
    def markers(self) -> tuple[str, ...]:
        """The cells that are missing in any column."""
        return ("", *(("?",) if self.missing is None else map(str.strip, self.missing)))
