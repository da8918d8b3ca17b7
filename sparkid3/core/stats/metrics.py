"""How well predictions did, from counts of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparkid3.core.display import Displayed, Section, Table, whole
from sparkid3.core.tree.structure import FlatTree

LEAST_PROBABILITY = 1e-15  # keeps the log loss finite
_LIFT_SHARE = 0.1


@dataclass(frozen=True)
class ScoreCounts:
    """What the probabilities add. The arrays hold, for each score of the positive class, rows."""

    log_loss_total: float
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

    def sections(self) -> list[Section]:
        names = ["precision", "recall", "f1", "log_loss", "roc_auc", "pr_auc", "lift"]
        names = [name for name in names if getattr(self, name) is not None]
        labels = [str(figures.label) for figures in self.by_class]
        confusion = [[label, *row] for label, row in zip(labels, self.confusion, strict=True)]
        folds = ", ".join(f"{accuracy:.3f}" for accuracy in self.fold_accuracies)
        return [
            f"Accuracy {self.accuracy:.4f} on {self.rows:,} rows; always predicting the largest "
            f"class gives {self.baseline_accuracy:.4f}.",
            *([f"Accuracy by fold: {folds}."] if folds else []),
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
            *self.notes,
        ]


def evaluate_counts(
    labels: Sequence[Any], confusion: np.ndarray, positive: int | None, scored: ScoreCounts | None
) -> Evaluation:
    actual, predicted, right = confusion.sum(axis=1), confusion.sum(axis=0), np.diag(confusion)
    precision, recall = right / np.maximum(predicted, 1e-300), right / np.maximum(actual, 1e-300)
    f1, total = 2 * right / np.maximum(actual + predicted, 1e-300), actual.sum()
    over = actual + predicted > 0 if positive is None else [positive]
    curve = _curve_figures(scored) if scored and positive is not None else (None, None, None)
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
        lift=curve[2],
        positive_label=None if positive is None else labels[positive],
        by_class=[ClassFigures(*each) for each in figures],
        confusion=[list(map(whole, row)) for row in confusion],
    )


def _curve_figures(scored: ScoreCounts) -> tuple[float | None, float | None, float | None]:
    _, group = np.unique(-scored.scores, return_inverse=True)
    hits, misses = (
        np.append(0, np.cumsum(np.bincount(group, rows)))
        for rows in (scored.positives, scored.negatives)
    )
    if not (hits[-1] and misses[-1]):
        return None, None, None
    seen = hits + misses
    roc = np.sum(np.diff(misses) * (hits[1:] + hits[:-1]) / 2) / (hits[-1] * misses[-1])
    average_precision = np.sum(np.diff(hits) * hits[1:] / np.maximum(seen[1:], 1e-300)) / hits[-1]
    lift = np.interp(_LIFT_SHARE * seen[-1], seen, hits) / hits[-1] / _LIFT_SHARE
    return float(roc), float(average_precision), float(lift)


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
    hits = tallies[:, positive or 0]
    scored = ScoreCounts(
        float(loss), probabilities[:, positive or 0], hits, tallies.sum(axis=1) - hits
    )
    return evaluate_counts(labels, confusion, positive, scored)
