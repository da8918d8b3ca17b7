"""How close predicted numbers came."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sparkid3.core.display import Displayed, Section, Table, whole
from sparkid3.core.stats.metrics import figures_frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class RegressionEvaluation(Displayed):
    rows: float
    rmse: float
    mae: float
    r2: float | None  # None if every label is the same
    baseline_rmse: float  # of always predicting these rows' mean
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, rows: float, squared: float, absolute: float, spread: float
    ) -> RegressionEvaluation:
        """From totals over the rows: of squared errors, absolute errors and squared deviations."""
        r2 = 1 - squared / spread if spread > 0 else None
        return cls(
            whole(rows), (squared / rows) ** 0.5, absolute / rows, r2, (spread / rows) ** 0.5
        )

    def to_pandas(self) -> pd.DataFrame:
        """One row, with a column for each figure."""
        return figures_frame(self)

    def sections(self) -> list[Section]:
        return [
            f"On {self.rows:,} rows; always predicting their mean has an RMSE of "
            f"{self.baseline_rmse:.6g}.",
            Table(["rmse", "mae", "r2"], [[self.rmse, self.mae, self.r2]]),
            *self.notes,
        ]
