"""How well predictions did, from counts of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sparkid3.core.display import Displayed, Section, Table, whole
from sparkid3.core.results import pandas_frame
from sparkid3.core.stats.entropy import impurity
from sparkid3.core.tree.structure import FlatTree

if TYPE_CHECKING:
    import pandas as pd

LEAST_PROBABILITY = 1e-15  # keeps the log loss finite
_TENTHS = np.linspace(0, 1, 11)


@dataclass(frozen=True)
class ScoreCounts:
    """The rows in and out of the positive class, for each probability that it was given.

    With no positive class, each row's likeliest class stands for it.
    """

    log_loss_total: float
    squared_error_total: float  # over all classes
    scores: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray


@dataclass(frozen=True)
class ClassFigures:
    label: Any
    rows: float
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class CalibrationRow:
    """The rows whose probability is from `low` up to `high`."""

    low: float
    high: float
    rows: float
    predicted: float  # their mean probability
    observed: float


@dataclass(frozen=True)
class Decile:
    """A tenth of the rows. The first has the highest probabilities."""

    decile: int
    rows: float
    rate: float
    lift: float
    captured: float  # the share of all positive rows that are in this decile or an earlier one


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """Precision, recall and F1 are the positive class's if there is one, or else class means."""

    rows: float
    accuracy: float
    baseline_accuracy: float  # of always predicting the largest class
    precision: float
    recall: float
    f1: float
    log_loss: float | None
    roc_auc: float | None
    pr_auc: float | None  # average precision
    lift: float | None  # in the tenth of the rows with the highest scores
    positive_label: Any
    by_class: list[ClassFigures]
    confusion: list[list[float]]  # [actual][predicted], in the order of `by_class`
    fold_accuracies: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    base_log_loss: float | None = None  # of always giving these rows' class shares
    brier: float | None = None
    calibration: list[CalibrationRow] = field(default_factory=list)
    deciles: list[Decile] = field(default_factory=list)

    def to_pandas(self) -> pd.DataFrame:
        """One row, with a column for each single figure."""
        return figures_frame(self)

    def sections(self) -> list[Section]:
        names = ["precision", "recall", "f1", "roc_auc", "pr_auc", "lift"]
        names = [name for name in names if getattr(self, name) is not None]
        labels = [str(figures.label) for figures in self.by_class]
        confusion = [[label, *row] for label, row in zip(labels, self.confusion, strict=True)]
        folds = ", ".join(f"{accuracy:.3f}" for accuracy in self.fold_accuracies)
        subject = "likeliest" if self.positive_label is None else "positive"
        return [
            f"Accuracy {self.accuracy:.4f} on {self.rows:,} rows; always predicting the largest "
            f"class gives {self.baseline_accuracy:.4f}.",
            *([f"Accuracy by fold: {folds}."] if folds else []),
            *(
                [
                    f"Log loss {self.log_loss:.4f}; always giving the base rate has "
                    f"{self.base_log_loss:.4f}. Brier score {self.brier:.4f}."
                ]
                if self.brier is not None
                else []
            ),
            "Means over the classes:"
            if self.positive_label is None
            else f"With {self.positive_label} as the positive class:",
            Table(names, [[getattr(self, name) for name in names]]),
            Table(
                ["class", "rows", "precision", "recall", "f1"],
                [[str(c.label), c.rows, c.precision, c.recall, c.f1] for c in self.by_class],
            ),
            Table(["actual \\ predicted", *labels], confusion)
            if len(labels) <= 30
            else "The confusion matrix is too wide to show; it is in `confusion`.",
            *_titled(f"Calibration of the {subject} class's probability:", self.calibration),
            *_titled("Lift by decile, from the highest probabilities down:", self.deciles),
            *self.notes,
        ]


def _titled(title: str, rows: Sequence[Any]) -> list[Section]:
    return [title, Table(list(vars(rows[0])), [astuple(row) for row in rows])] if rows else []


def figures_frame(result: Any) -> pd.DataFrame:
    return pandas_frame([result], [k for k, v in vars(result).items() if not isinstance(v, list)])


def evaluate_counts(
    labels: Sequence[Any], confusion: np.ndarray, positive: int | None, scored: ScoreCounts | None
) -> Evaluation:
    actual, predicted, right = confusion.sum(axis=1), confusion.sum(axis=0), np.diag(confusion)
    precision, recall = right / np.maximum(predicted, 1e-300), right / np.maximum(actual, 1e-300)
    f1, total = 2 * right / np.maximum(actual + predicted, 1e-300), actual.sum()
    over = actual + predicted > 0 if positive is None else [positive]
    curve = _curve_figures(scored) if scored and positive is not None else (None, None, [])
    figures = zip(
        labels, map(whole, actual), *(a.tolist() for a in (precision, recall, f1)), strict=True
    )
    return Evaluation(
        rows=whole(total),
        accuracy=float(right.sum() / total),
        baseline_accuracy=float(actual.max() / total),
        precision=float(precision[over].mean()),
        recall=float(recall[over].mean()),
        f1=float(f1[over].mean()),
        log_loss=scored.log_loss_total / float(total) if scored else None,
        roc_auc=curve[0],
        pr_auc=curve[1],
        lift=curve[2][0].lift if curve[2] else None,
        base_log_loss=float(impurity(actual) / total) if scored else None,
        # With two classes the Brier score counts one of them, as is usual.
        brier=float(scored.squared_error_total / total / (1 + (len(labels) <= 2)))
        if scored
        else None,
        calibration=_calibration(scored) if scored else [],
        deciles=curve[2],
        positive_label=None if positive is None else labels[positive],
        by_class=[ClassFigures(*each) for each in figures],
        confusion=[list(map(whole, row)) for row in confusion],
    )


def _curve_figures(scored: ScoreCounts) -> tuple[float | None, float | None, list[Decile]]:
    _, group = np.unique(-scored.scores, return_inverse=True)
    hits, misses = (
        np.append(0, np.cumsum(np.bincount(group, rows)))
        for rows in (scored.positives, scored.negatives)
    )
    if not (hits[-1] and misses[-1]):
        return None, None, []
    seen = hits + misses
    roc = np.sum(np.diff(misses) * (hits[1:] + hits[:-1]) / 2) / (hits[-1] * misses[-1])
    average_precision = np.sum(np.diff(hits) * hits[1:] / np.maximum(seen[1:], 1e-300)) / hits[-1]
    captured = np.interp(_TENTHS * seen[-1], seen, hits) / hits[-1]
    deciles = [
        Decile(i, float(seen[-1] / 10), float(lift * hits[-1] / seen[-1]), lift, float(captured[i]))
        for i, lift in enumerate((10 * np.diff(captured)).tolist(), start=1)
    ]
    return float(roc), float(average_precision), deciles


def _calibration(scored: ScoreCounts) -> list[CalibrationRow]:
    band, rows = np.digitize(scored.scores, _TENTHS[1:-1]), scored.positives + scored.negatives
    sizes, expected, seen = (
        np.bincount(band, each).tolist() for each in (rows, rows * scored.scores, scored.positives)
    )
    return [
        CalibrationRow(i / 10, (i + 1) / 10, whole(size), expected[i] / size, seen[i] / size)
        for i, size in enumerate(sizes)
        if size
    ]


def evaluate_tallies(
    tested: Sequence[tuple[FlatTree, np.ndarray]], positive: int | None
) -> Evaluation:
    """Pools trees, each with its test rows by (node, class)."""
    tallies = np.concatenate([tally for _, tally in tested])
    probabilities = np.concatenate([tree.probabilities for tree, _ in tested])
    labels = tested[0][0].classes
    confusion = np.zeros((len(labels), len(labels)))
    np.add.at(confusion.T, np.concatenate([tree.prediction for tree, _ in tested]), tallies)
    loss = -(tallies * np.log(np.maximum(probabilities, LEAST_PROBABILITY))).sum()
    rows, nodes = tallies.sum(axis=1), np.arange(len(tallies))
    squared = rows @ (1 + (probabilities**2).sum(axis=1)) - 2 * (tallies * probabilities).sum()
    at = nodes, probabilities.argmax(axis=1) if positive is None else positive
    scored = ScoreCounts(
        float(loss), float(squared), probabilities[at], tallies[at], rows - tallies[at]
    )
    return evaluate_counts(labels, confusion, positive, scored)
