"""Lining up labels, predictions and the positions of a probability vector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.data.matching import Matcher
from sparkid3.core.data.schema import NUMBER_KINDS, Feature, Kind, python_value, stored_dtype
from sparkid3.core.data.value_counts import MAX_CLASSES
from sparkid3.core.errors import InputError
from sparkid3.core.stats.metrics import Evaluation, ScoreCounts, evaluate_counts
from sparkid3.core.tree.leaf_values import class_index, positive_class, rarest_class

type Outcome = tuple[Any, Any, float]  # a label and a prediction in stored form, and their weight


class Outcomes:
    """`described` is what our model says of its classes; it is empty for any other model."""

    def __init__(
        self, counted: Sequence[Outcome], label: ColumnSpec, predicted: Kind, described: dict
    ) -> None:
        self.described = described
        self.explain_probabilities = bool(described) or predicted in NUMBER_KINDS
        kind = described.get("kind", predicted)
        values = described["values"] if described else _classes_seen(counted, predicted)
        rule = described.get("letter_case", "auto")
        self.known = Feature(label.name, kind, False, np.array(values, stored_dtype(kind)), rule)
        self._matcher = Matcher(self.known)
        self._unknown: dict[Any, int] = {}
        counted = sorted(counted, key=repr)
        self.places = {actual: self._place(actual, label.kind) for actual, _, _ in counted}
        cells = [(self.places[a], self._place(p, predicted), weight) for a, p, weight in counted]
        self.labels = [*map(self.known.value, range(1, self.known.width)), *self._unknown]
        self.confusion = np.zeros((len(self.labels), len(self.labels)))
        for actual, guess, weight in cells:
            self.confusion[actual, guess] += weight
        self.present = self.confusion.sum(axis=0) + self.confusion.sum(axis=1) > 0

    def _place(self, stored: Any, kind: Kind) -> int:
        """Labels that the model never saw get places after its own classes."""
        value = None if stored is None else python_value(kind, stored)
        code = self._matcher.code(value)
        if 0 < code < self.known.width:
            return code - 1
        return len(self.known.values) + self._unknown.setdefault(value, len(self._unknown))

    def positive(self, asked: Any) -> int | None:
        """The class asked for, or else the model's own. With over two classes it may be None."""
        if asked is not None:
            return class_index(self.known, asked, "positiveLabel")
        n_classes = max(self.present.sum(), self.described.get("seen", 0))
        if n_classes > 2 and not self.described.get("chosen"):
            return None
        totals = self.confusion.sum(axis=1)[: len(self.known.values)]
        found = self.described.get("positive", positive_class(self.known, None, totals))
        return rarest_class(totals) if found is None else found

    def evaluation(self, positive: int | None, scored: ScoreCounts | None) -> Evaluation:
        shown = np.flatnonzero(self.present | (np.arange(len(self.labels)) == positive)).tolist()
        evaluation = evaluate_counts(
            [self.labels[i] for i in shown],
            self.confusion[np.ix_(shown, shown)],
            None if positive is None else shown.index(positive),
            scored,
        )
        return replace(evaluation, notes=self._unknown_label_notes())

    def _unknown_label_notes(self) -> list[str]:
        """Labels that the model never saw mostly mean another spelling, or the wrong column."""
        rows = self.confusion.sum(axis=1)
        unknown = rows[len(self.known.values) :].sum()
        if not (self.described and unknown):
            return []
        theirs, ours = (
            ", ".join(map(repr, labels[:5]))
            for labels in (list(self._unknown), self.labels[: len(self.known.values)])
        )
        found = f"labels that the model never saw, such as {theirs}. Its classes include {ours}."
        if not rows[: len(self.known.values)].any():
            raise InputError(f"All rows have {found} Spell them alike, or check the label column.")
        return [f"{unknown / rows.sum():.1%} of the rows have {found} They count as wrong."]


def _classes_seen(counted: Sequence[Outcome], kind: Kind) -> list[Any]:
    alike = str if kind == "string" else (int, float)
    seen = sorted({value for *pair, _ in counted for value in pair if isinstance(value, alike)})
    if kind in NUMBER_KINDS and all(value in range(MAX_CLASSES) for value in seen):
        return list(range(int(max([*seen, 1])) + 1))  # class indices
    return seen
