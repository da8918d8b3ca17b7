"""How far a table's values have moved from those that a model was trained on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sparkid3.core.display import Displayed, Section, Table
from sparkid3.core.results import field_names, pandas_frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ColumnDrift:
    feature: str
    unseen: float  # the share of rows whose category the model does not list, beyond training's
    missing: float
    training_missing: float

    @property
    def change(self) -> float:
        return self.unseen + abs(self.missing - self.training_missing)


@dataclass(frozen=True, repr=False)
class Drift(Displayed):
    rows: int
    columns: list[ColumnDrift]  # those that the tree uses, the most changed first

    def to_pandas(self) -> pd.DataFrame:
        """A row for each column: feature, unseen, missing and training_missing."""
        return pandas_frame(self.columns, field_names(ColumnDrift))

    def beyond(self, share: float) -> list[ColumnDrift]:
        return [column for column in self.columns if self.rows and column.change > share]

    def sections(self) -> list[Section]:
        rows = [[c.feature, c.unseen, c.missing, c.training_missing] for c in self.columns[:20]]
        return [
            f"Shares of {self.rows:,} rows, in the tree's {len(rows)} most changed columns:",
            Table(["feature", "unseen", "missing", "missing in training"], rows),
        ]
