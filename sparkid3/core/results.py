"""What ranking and selection hand back. Information is in bits throughout."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from sparkid3.core.display import Displayed, Section, Table

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_COLUMNS = 50  # of those that are left out for one reason


def field_names(kind: Any) -> list[str]:
    return [each.name for each in fields(kind)]


def pandas_frame(records: Iterable[Any], names: Sequence[str]) -> pd.DataFrame:
    """A row for each record, and a column for each of these attributes."""
    return _frame([[getattr(record, name) for name in names] for record in records], names)


def _frame(rows: Any, names: Sequence[str], index: Sequence[str] | None = None) -> pd.DataFrame:
    import pandas as pd  # here, because showing a saved result should not wait for it

    return pd.DataFrame(rows, index, list(names))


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
    information_value: float | None = None  # for a label of two classes


@dataclass(frozen=True, slots=True)
class ValueRow:
    """One value or band of a column. Rates are those of the positive class."""

    feature: str
    bin: str  # the value, the band's bounds, "(missing)" or "(12 other values)"
    rows: float  # weighted, if rows are
    share: float  # of all rows
    rate: float
    lift: float  # the rate over the whole table's
    woe: float  # ln(its share of the positive rows / its share of the others)
    iv: float  # its part of the column's information value


@dataclass(frozen=True, repr=False)
class ValueTable(Displayed):
    """The values or bands of each usable column, best column first."""

    label: str
    positive: str  # the class whose rate is given, as text
    base_rate: float
    rows: list[ValueRow]

    def by_feature(self) -> dict[str, list[ValueRow]]:
        """Each column's rows."""
        grouped: dict[str, list[ValueRow]] = {}
        for row in self.rows:
            grouped.setdefault(row.feature, []).append(row)
        return grouped

    def to_pandas(self) -> pd.DataFrame:
        """A row for each value: feature, bin, rows, share, rate, lift, woe and iv."""
        return pandas_frame(self.rows, field_names(ValueRow))

    def sections(self) -> list[Section]:
        return [
            f"{self.label} = {self.positive} in {self.base_rate:.1%} of the rows.",
            Table(field_names(ValueRow), [astuple(row) for row in self.rows]),
        ]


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
    notes: list[str] = field(default_factory=list)  # on how the table was counted
    # None for a ranking of stored counts, which do not hold the strings.
    values: ValueTable | None = field(default=None, compare=False)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each column, best first, as `rank_features` gives."""
        return pandas_frame(self.features, field_names(RankedFeature))

    def sections(self) -> list[Section]:
        header = ["rank", "feature", "gain", "adjusted_gain", "gain_ratio", "symmetric_uncertainty"]
        if any(row.information_value is not None for row in self.features):
            header.append("information_value")
        header += ["p_value", "distinct", "missing"]
        # A p-value too small for a double must not read as exactly zero.
        rows = [
            replace(r, p_value=r.p_value if r.p_value is None else max(r.p_value, 1e-300))
            for r in self.features
        ]
        return [
            f"{rows_line(self.rows_used, self.rows_left_out)} "
            f"Entropy of {self.label}: {self.class_entropy:.3f} bits.",
            Table(header, [[getattr(row, name) for name in header] for row in rows]),
            *self.notes,
            *set_aside_lines(self.set_aside),
            *leak_lines(self.leaks),
        ]


@dataclass(frozen=True, repr=False)
class Redundancy(Displayed):
    """Symmetric uncertainty between features: 0 if independent, 1 if each fixes the other."""

    features: list[str]
    matrix: list[list[float]]
    binned: list[str] = field(default_factory=list)  # compared by their bins, not their values

    def to_pandas(self) -> pd.DataFrame:
        """The square matrix, with the features as its index and its columns."""
        return _frame(self.matrix, self.features, self.features)

    def sections(self) -> list[Section]:
        rows = zip(self.features, self.matrix, strict=True)
        note = (
            f"Compared in bins, so even an exact copy may score under 1: {', '.join(self.binned)}."
        )
        return [
            Table(["", *self.features], [[name, *row] for name, row in rows]),
            *([note] if self.binned else []),
        ]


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
    notes: list[str] = field(default_factory=list)  # on how the table was counted
    nested: dict[str, list[str]] = field(default_factory=dict)  # column -> features chosen in it
    # What each chosen column added when it first came in, in this run or an earlier one.
    entry_gains: dict[str, float] = field(default_factory=dict)

    @property
    def stop_reason(self) -> str:
        return self.steps[-1].rule

    def to_pandas(self) -> pd.DataFrame:
        """A row for each candidate, the chosen ones first: feature, selected, gain, score, reason.

        `gain` is the column's own. `score` is the search's after it added the column, if it did.
        """
        added = {name: s for s in self.steps if s.action != "remove" for name in s.features}
        rows = [
            (name, True, self.gains.get(name), step.score, step.rule)
            if (step := added[name]).action == "add" or self.search != "backward"
            else (name, True, self.gains.get(name), None, "not removed")
            for name in self.features
        ]
        rows += [(n, False, self.gains.get(n), None, why) for n, why in self.left_out.items()]
        frame = _frame(rows, ["feature", "selected", "gain", "score", "reason"])
        return frame.astype({"selected": bool, "gain": float, "score": float})

    def sections(self) -> list[Section]:
        moves = [
            [step.action, ", ".join(step.features), step.score, step.rule, _runner_up(step)]
            for step in self.steps[:-1]
        ]
        times: Counter[str] = Counter()
        shown = []
        for name, why in self.left_out.items():  # so that no reason is crowded out by another
            times[why] += 1
            shown += [(name, why)] if times[why] <= _SHOWN_COLUMNS else []
        hidden = len(self.left_out) - len(shown)
        return [
            f"Selected for {self.label} ({self.search} search, {self.evaluator} evaluator): "
            f"{', '.join(self.features) or 'nothing'}",
            rows_line(self.rows_used, self.rows_left_out),
            *([Table(["move", "features", "score", "rule", "runner-up"], moves)] if moves else []),
            f"Stopped: {self.stop_reason}.",
            *([Table(["left out", "why"], shown)] if shown else []),
            *([f"({hidden:,} more left out.)"] if hidden else []),
            *self.notes,
            *leak_lines(self.leaks),
        ]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Selection:
        """The inverse of `to_dict`. Fields that version 1 of the format lacks are left empty."""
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
