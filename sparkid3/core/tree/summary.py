"""What training reports beside the tree. Information is in bits."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from sparkid3.core.display import Displayed, Section, Table
from sparkid3.core.results import Leak, leak_lines, rows_line, set_aside_lines


@dataclass(frozen=True, repr=False)
class TrainingSummary(Displayed):
    rows_used: int
    rows_left_out: int
    class_entropy: float  # 0 for a numeric label
    gains: dict[str, float]  # the gain of each candidate's best split at the root, largest first
    set_aside: dict[str, str]  # column -> why
    leaks: list[Leak]
    nodes_grown: int
    leaves_grown: int
    nodes: int
    leaves: int
    depth: int
    seconds: dict[str, float]  # by phase
    selection: dict[str, Any] | None = None  # the selection that supplied the features, if any
    notes: list[str] = field(default_factory=list)

    def sections(self) -> list[Section]:
        gains = list(self.gains.items())
        phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in self.seconds.items())
        return [
            rows_line(self.rows_used, self.rows_left_out)
            + (f" Class entropy {self.class_entropy:.3f} bits." if self.class_entropy else ""),
            Table(["feature", "best split's gain"], gains[:20]),
            *([f"({len(gains) - 20:,} more features not shown.)"] if len(gains) > 20 else []),
            f"{self.nodes:,} nodes, {self.leaves:,} leaves, depth {self.depth}; "
            f"{self.nodes_grown:,} nodes and {self.leaves_grown:,} leaves before pruning.",
            *set_aside_lines(self.set_aside),
            *leak_lines(self.leaks),
            *self.notes,
            f"Seconds: {phases}.",
        ]

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> TrainingSummary:
        return cls(**{**data, "leaks": [Leak(**leak) for leak in data["leaks"]]})
