"""What the reader tells the user about the assumptions that it made."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    text: str  # holds no cell of the data, so it may be stored
    example: str = ""  # a further sentence that quotes cells, which is only shown

    def __str__(self) -> str:
        return f"{self.text} {self.example}".strip()
