"""ID3Evaluator: classification metrics for labels of any type."""

import json
from typing import Any

import numpy as np
from pyspark.ml.evaluation import Evaluator
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkid3.core.deciding import class_index, positive_class
from sparkid3.core.errors import InputError, find_column, require_choice
from sparkid3.core.features import NUMBER_KINDS, Feature, python_value, stored_dtype
from sparkid3.core.matching import Matcher
from sparkid3.core.metrics import Evaluation, evaluate_counts
from sparkid3.ml.classifier import LABEL_KEY
from sparkid3.ml.params import EvaluatorParams
from sparkid3.ml.persistence import Persistent
from sparkid3.spark.columns import Roles, by_position, plan_columns, stored_columns
from sparkid3.spark.evaluation import count_outcomes, count_scores
from sparkid3.spark.weights import weight_scale

_FROM_LABELS = {
    "accuracy": "accuracy",
    "baselineAccuracy": "baseline_accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "f1",
}
_FROM_PROBABILITIES = {
    "logLoss": "log_loss",
    "areaUnderROC": "roc_auc",
    "areaUnderPR": "pr_auc",
    "lift": "lift",
}
METRICS = _FROM_LABELS | _FROM_PROBABILITIES


class ID3Evaluator(Evaluator, EvaluatorParams, Persistent):
    """`evaluate` returns the figure named by `metricName`, and `report` returns them all."""

    def isLargerBetter(self) -> bool:
        return self.value("metricName") != "logLoss"

    def _evaluate(self, dataset: DataFrame) -> float:
        metric = self.value("metricName")
        require_choice("metricName", metric, list(METRICS))
        figure = getattr(self._report(dataset, metric in _FROM_PROBABILITIES), METRICS[metric])
        if figure is None:
            raise InputError(
                f"{metric} needs the probability column and, but for logLoss, rows both in and "
                "out of the positive class. With more than two classes, set positiveLabel."
            )
        return figure

    def report(self, dataset: DataFrame) -> Evaluation:
        return self._report(dataset, with_probabilities=True)

    def _report(self, dataset: DataFrame, with_probabilities: bool) -> Evaluation:
        predicted = find_column(self.value("predictionCol"), dataset.columns, "prediction column")
        roles = Roles(self.value("labelCol"), [predicted], weight=self.value("weightCol"))
        plan = plan_columns(dataset, roles)
        weight_scale(dataset, plan)  # refuses bad weights
        prediction, *weight, label = stored_columns(dataset, plan.read(plan.candidates))
        columns = [
            f"{label} as label",
            f"{prediction} as prediction",
            f"{[*weight, '1d'][0]} as weight",
        ]
        vector = next((f for f in dataset.schema if f.name == self.value("probabilityCol")), None)
        if vector:
            columns.append(f"c{dataset.columns.index(vector.name)} as probability")
        rows = by_position(dataset).selectExpr(*columns).dropna(subset="label").where("weight > 0")
        outcomes = count_outcomes(rows)
        kinds = plan.label.kind, plan.candidates[0].kind
        described = json.loads(vector.metadata.get(LABEL_KEY, "{}")) if vector else {}
        known = _known_classes(described, outcomes, kinds[1], plan.label.name)
        matcher, strangers = Matcher(known), {}  # type: ignore[var-annotated]

        def position(stored: Any, kind: Any) -> int:
            """Labels that the model never saw get places after its own classes."""
            value = None if stored is None else python_value(kind, stored)
            code = matcher.code(value)
            if 0 < code < known.width:
                return code - 1
            return len(known.values) + strangers.setdefault(value, len(strangers))

        cells = [
            (position(a, kinds[0]), position(p, kinds[1]), w)
            for a, p, w in sorted(outcomes, key=repr)
        ]
        labels = [*map(known.value, range(1, known.width)), *strangers]
        confusion = np.zeros((len(labels), len(labels)))
        for actual, guess, count in cells:
            confusion[actual, guess] += count
        present = confusion.sum(axis=0) + confusion.sum(axis=1) > 0
        positive = None
        if self.value("positiveLabel") is not None:
            positive = class_index(known, self.value("positiveLabel"), "positiveLabel")
        elif max(present.sum(), described.get("seen", 0)) <= 2 or described.get("chosen"):
            by_count = positive_class(known, None, confusion.sum(axis=1)[: len(known.values)])
            positive = described.get("positive", by_count)
        scored = None
        if with_probabilities and vector and (described or kinds[1] in NUMBER_KINDS):
            places = {actual: position(actual, kinds[0]) for actual, _, _ in outcomes}
            lookup = F.create_map(*(F.lit(item) for pair in places.items() for item in pair))
            arrays = rows.withColumn("probability", vector_to_array(F.col("probability")))
            scored = count_scores(
                arrays, lookup[F.col("label")], -1 if positive is None else positive
            )
        shown = np.flatnonzero(present | (np.arange(len(labels)) == positive)).tolist()
        return evaluate_counts(
            [labels[i] for i in shown],
            confusion[np.ix_(shown, shown)],
            None if positive is None else shown.index(positive),
            scored,
        )


def _known_classes(described: dict, outcomes: list, kind: Any, name: str) -> Feature:
    """The classes in the order of the probability vector."""
    if described:
        values = np.array(described["values"], stored_dtype(described["kind"]))
        return Feature(name, described["kind"], False, values, described["letter_case"])
    alike = str if kind == "string" else (int, float)
    seen = sorted({v for *pair, _ in outcomes for v in pair if isinstance(v, alike)})
    if kind in NUMBER_KINDS and all(value in range(1000) for value in seen):
        seen = list(range(max(int(seen[-1]), 1) + 1))  # another model's class indices
    return Feature(name, kind, False, np.array(seen, stored_dtype(kind)))
