"""What ranking and selection hand back. Information is in bits throughout."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from sparkid3.core.display import Displayed, Section, Table


@dataclass(frozen=True)
class Leak:
    """A column that gives the label away so well that it may have been recorded after it."""

    feature: str
    reason: str


def leak_lines(leaks: list[Leak]) -> list[str]:
    return [f"Likely leak: {leak.feature} ({leak.reason})." for leak in leaks]


def rows_line(used: int, left_out: int) -> str:
    note = f"; {left_out:,} left out for a missing label or a zero weight" if left_out else ""
    return f"{used:,} rows used{note}."


def set_aside_lines(set_aside: dict[str, str]) -> list[str]:
    return [f"Set aside: {name} ({why})." for name, why in set_aside.items()]


@dataclass(frozen=True)
class RankedFeature:
    """One row of a ranking. The figures are None for a column that could not be counted."""

    feature: str
    rank: int
    gain: float | None = None
    adjusted_gain: float | None = None
    gain_ratio: float | None = None
    symmetric_uncertainty: float | None = None
    p_value: float | None = None
    distinct: int | None = None
    missing: int | None = None
    cuts: list[float] | None = None  # ordered columns only; days or seconds since 1970 for times
    note: str | None = None  # why it is set aside, or why it looks like a leak


@dataclass(frozen=True, repr=False)
class Ranking(Displayed):
    label: str
    by: str  # the field of RankedFeature that decides the order
    rows_used: int
    rows_left_out: int
    class_entropy: float
    features: list[RankedFeature]  # best first
    set_aside: dict[str, str]
    leaks: list[Leak]

    def sections(self) -> list[Section]:
        header = ["rank", "feature", "gain", "adjusted_gain", "gain_ratio"]
        header += ["symmetric_uncertainty", "p_value", "distinct", "missing"]
        return [
            f"{rows_line(self.rows_used, self.rows_left_out)} "
            f"Entropy of {self.label}: {self.class_entropy:.3f} bits.",
            Table(header, [[getattr(row, name) for name in header] for row in self.features]),
            *set_aside_lines(self.set_aside),
            *leak_lines(self.leaks),
        ]


@dataclass(frozen=True, repr=False)
class Redundancy(Displayed):
    """Symmetric uncertainty between features: 0 if independent, 1 if each fixes the other."""

    features: list[str]
    matrix: list[list[float]]

    def sections(self) -> list[Section]:
        rows = zip(self.features, self.matrix, strict=True)
        return [Table(["", *self.features], [[name, *row] for name, row in rows])]


@dataclass(frozen=True)
class Step:
    action: str  # "start", "add", "remove" or "stop"
    features: list[str]  # the columns moved
    score: float  # of the subset after the move; for greedy criteria, of the added column
    rule: str  # what admitted the move, or why the search stopped
    runners_up: list[tuple[list[str], float]] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Selection(Displayed):
    label: str
    search: str
    evaluator: str
    rows_used: int
    rows_left_out: int
    features: list[str]
    score: float
    steps: list[Step]  # the last is always a "stop"
    left_out: dict[str, str]  # every other candidate -> why
    gains: dict[str, float]  # each candidate's gain on its own
    cuts: dict[str, list[float]]
    categorical: list[str]  # ordered columns that were read as categories
    leaks: list[Leak]
    redundancy: Redundancy  # among the leading chosen columns and their nearest rivals

    @property
    def stop_reason(self) -> str:
        return self.steps[-1].rule

    def sections(self) -> list[Section]:
        moves = [
            [step.action, ", ".join(step.features), step.score, step.rule, _runner_up(step)]
            for step in self.steps[:-1]
        ]
        left_out = list(self.left_out.items())
        return [
            f"Selected for {self.label} ({self.search} search, {self.evaluator} evaluator): "
            f"{', '.join(self.features) or 'nothing'}",
            rows_line(self.rows_used, self.rows_left_out),
            *([Table(["move", "features", "score", "rule", "runner-up"], moves)] if moves else []),
            f"Stopped: {self.stop_reason}.",
            *([Table(["left out", "why"], left_out[:50])] if left_out else []),
            *([f"({len(left_out) - 50:,} more left out.)"] if len(left_out) > 50 else []),
            *leak_lines(self.leaks),
        ]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Selection:
        steps = [
            Step(**{**step, "runners_up": [tuple(rival) for rival in step["runners_up"]]})
            for step in data["steps"]
        ]
        leaks = [Leak(**leak) for leak in data["leaks"]]
        redundancy = Redundancy(**data["redundancy"])
        return cls(**{**data, "steps": steps, "leaks": leaks, "redundancy": redundancy})


def _runner_up(step: Step) -> str:
    if not step.runners_up:
        return ""
    features, score = step.runners_up[0]
    return f"{', '.join(features)} ({score:.3f})"
