"""How results show themselves: as lines and tables, laid out for a terminal or for Jupyter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def cells(self) -> list[list[str]]:
        return [[cell_text(cell) for cell in row] for row in [self.header, *self.rows]]

    def numeric_columns(self) -> list[bool]:
        return [
            all(isinstance(row[i], int | float | None) for row in self.rows)
            for i in range(len(self.header))
        ]

    def to_text(self) -> str:
        cells, numeric = self.cells(), self.numeric_columns()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join(
            "  ".join(
                cell.rjust(width) if right else cell.ljust(width)
                for cell, width, right in zip(row, widths, numeric, strict=True)
            ).rstrip()
            for row in cells
        )

    def to_html(self) -> str:
        sides = ["right" if numeric else "left" for numeric in self.numeric_columns()]
        rows = []
        for number, row in enumerate(self.cells()):
            tag = "td" if number else "th"
            cells = (
                f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            rows.append(f"<tr>{''.join(cells)}</tr>")
        return f"<table>{''.join(rows)}</table>"


type Section = str | Table


def printable(text: str) -> str:
    """`text` on one line, with control characters spelt out so that they cannot act."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.1e}" if 0 < abs(cell) < 0.0005 else f"{cell:.3f}"
    return "-" if cell is None else printable(str(cell))


def whole(count: float) -> int | float:
    """A count as an int unless weights made it fractional."""
    return int(count) if count == int(count) else float(count)


class Displayed:
    """Gives a result its `repr` and its Jupyter view. Declare dataclasses with `repr=False`."""

    def sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return (
            "\n".join(
                f"\n{part.to_text()}\n" if isinstance(part, Table) else printable(part)
                for part in self.sections()
            )
            .strip("\n")
            .replace("\n\n\n", "\n\n")
        )

    def _repr_html_(self) -> str:
        # The two classes stop Jupyter from typesetting text between dollar signs.
        body = "".join(
            part.to_html() if isinstance(part, Table) else f"<p>{escape(printable(part))}</p>"
            for part in self.sections()
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
