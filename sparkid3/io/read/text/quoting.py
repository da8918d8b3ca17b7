"""Checking a block's quotes, and finding where its last whole row ends. Runs on executors.

CSV parsers forgive a misplaced quote, and so join or alter rows without a word. Here a quoted
cell must begin and end at a cell's edge, and anything else is a fault.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc


class MisplacedQuote(Exception):
    def __init__(self, row_start: int) -> None:
        self.row_start = row_start


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = '"'  # the quote itself, where a quote within a quoted cell is doubled

    def has_quotes(self, block: bytes) -> bool:
        return self.quote is not None and self.quote.encode() in block

    def is_plain(self, block: bytes) -> bool:
        """Whether each line is a row that needs no rewriting, as in most files."""
        pattern = r"^(?:(?:{q}[^{q}{e}\\\r\n]*{q}|{bare})[{s}\r\n])*$"
        return not self.has_quotes(block) or _is_found(self._pattern(pattern), block)

    def whole_rows(self, block: bytes) -> int:
        """The length of the rows that end in `block`. The rest stops within a quoted cell."""
        if not self.has_quotes(block):
            return len(block)
        # Arrow's engine is the faster, but only Python's can say where a match ends.
        if _is_found(self._pattern(r"^(?:{cell}[{s}\r\n])*$"), block):
            return len(block)
        end = self._end_of(r"(?:{cell}(?:{s}{cell})*+[\r\n])*+", block, 0)
        if self._end_of(r"(?:{cell}{s})*+{pad}{q}{content}", block, end) < len(block):
            raise MisplacedQuote(end)
        return end

    def standardised(self, rows: bytes) -> bytes:
        """Whole rows with no space before an opening quote, and with inner quotes doubled."""
        if self.quote is None or not self.has_quotes(rows):
            return rows
        quote, escape = self.quote.encode(), str(self.escape).encode()
        has_escapes = escape != quote and escape in rows
        may_be_padded = self.separator != " " and b" " in rows
        padding = self._pattern(r"(?:^|[{s}\r\n]) +{q}")
        if not has_escapes and not (may_be_padded and _is_found(padding, rows)):
            return rows
        escaped = re.compile(self._pattern("{e}([{q}{e}])").encode())

        def rewritten(cell: re.Match[bytes]) -> bytes:
            content = cell[1]
            if has_escapes and escape in content:
                content = escaped.sub(rb"\1", content).replace(quote, 2 * quote)
            return quote + content + quote

        return re.sub(
            self._pattern(r"(?<![^{s}\r\n]){pad}{q}({content}){q}").encode(), rewritten, rows
        )

    def could_be_spark_escapes(self, rows: bytes) -> bool:
        """Whether Spark could have written `rows`, with backslashes for its escapes."""
        content = r"(?:[^{q}\\]|\\[{q}\\])*"
        cell = f"(?:{{q}}{content}{{q}}|{{bare}})"
        return _is_found(self._pattern(rf"^(?:{cell}[{{s}}\r\n])*$"), rows)

    def has_spark_escapes(self, rows: bytes) -> bool:
        """Whether a quoted cell would mean something else if backslashes were escapes."""
        pattern = self._pattern(r"^(?:{cell}[{s}\r\n])*{pad}{q}{content}\\[\\{q}]")
        return b"\\" in rows and _is_found(pattern, rows)

    def _end_of(self, template: str, block: bytes, start: int) -> int:
        found = re.compile(self._pattern(template).encode()).match(block, start)
        return found.end() if found else start

    def _pattern(self, template: str) -> str:
        marks = (self.separator, self.quote or '"', self.escape or '"')
        s, q, e = (rf"\x{ord(mark):02x}" for mark in marks)
        pad = "" if self.separator == " " else " *"
        inner = f"[^{q}]*(?:{q}{q}[^{q}]*)*"
        if e != q:
            inner = rf"[^{q}{e}]*(?:{e}[\x00-\xff][^{q}{e}]*)*"
        bare = rf"{pad}(?:[^ {q}{s}\r\n][^{s}\r\n]*)?"
        cell = f"(?:{pad}{q}{inner}{q}{pad}|{bare})"
        return template.format(s=s, q=q, e=e, pad=pad, content=inner, bare=bare, cell=cell)


def _is_found(pattern: str, block: bytes) -> bool:
    offsets = pa.array([0, len(block)], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(block)])
    return pc.match_substring_regex(whole, pattern)[0].as_py()
