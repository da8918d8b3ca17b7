"""What training reports beside the tree. Information is in bits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sparkid3.core.display import Displayed, Section, Table
from sparkid3.core.results import Leak, leak_lines, rows_line, set_aside_lines


@dataclass(frozen=True, repr=False)
class TrainingSummary(Displayed):
    rows_used: int
    rows_left_out: int
    class_entropy: float
    gains: dict[str, float]  # each candidate's gain at the root, largest first
    set_aside: dict[str, str]  # column -> why
    leaks: list[Leak]
    nodes_grown: int
    leaves_grown: int
    nodes: int
    leaves: int
    depth: int
    seconds: dict[str, float]  # by phase
    selection: dict[str, Any] | None = None  # the selection that supplied the features, if any

    def sections(self) -> list[Section]:
        gains = list(self.gains.items())
        phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in self.seconds.items())
        return [
            f"{rows_line(self.rows_used, self.rows_left_out)} "
            f"Class entropy {self.class_entropy:.3f} bits.",
            Table(["feature", "gain at the root"], gains[:20]),
            *([f"({len(gains) - 20:,} more features not shown.)"] if len(gains) > 20 else []),
            f"{self.nodes:,} nodes, {self.leaves:,} leaves, depth {self.depth}; "
            f"{self.nodes_grown:,} nodes and {self.leaves_grown:,} leaves before pruning.",
            *set_aside_lines(self.set_aside),
            *leak_lines(self.leaks),
            f"Seconds: {phases}.",
        ]

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> TrainingSummary:
        return cls(**{**data, "leaks": [Leak(**leak) for leak in data["leaks"]]})
