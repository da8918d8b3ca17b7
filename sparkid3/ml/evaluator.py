"""ID3Evaluator: classification metrics for labels of any type."""

import json
from typing import Any

from pyspark.ml.evaluation import Evaluator
from pyspark.sql import DataFrame

from sparkid3.core.errors import InputError, find_column, require_choice
from sparkid3.core.stats.class_alignment import Outcomes
from sparkid3.core.stats.metrics import Evaluation
from sparkid3.ml.classifier import LABEL_KEY
from sparkid3.ml.params import keyword_params
from sparkid3.ml.persistence import Persistent
from sparkid3.spark.columns import Roles, plan_columns
from sparkid3.spark.evaluation import count_outcomes, count_scores, outcome_rows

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


class ID3Evaluator(Evaluator, Persistent):
    """Measures predictions. `evaluate` returns one figure, and `report` returns them all.

    Args:
        labelCol: The true label.
        weightCol: Row weights.
        metricName: The figure that `evaluate` returns: "accuracy", "baselineAccuracy", "precision",
            "recall", "f1", "logLoss", "areaUnderROC", "areaUnderPR" or "lift".
        predictionCol: The predicted label.
        probabilityCol: The vector of class probabilities.
        positiveLabel: The class of interest; by default the model's.
    """

    @keyword_params
    def __init__(
        self,
        *,
        labelCol: str = "label",
        weightCol: str | None = None,
        metricName: str = "accuracy",
        predictionCol: str = "prediction",
        probabilityCol: str = "probability",
        positiveLabel: Any = None,
    ) -> None:
        super().__init__()

    def isLargerBetter(self) -> bool:
        """Whether tuning should seek a higher figure."""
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
        """Every figure, with the confusion matrix."""
        return self._report(dataset, with_probabilities=True)

    def _report(self, dataset: DataFrame, with_probabilities: bool) -> Evaluation:
        predicted = find_column(self.value("predictionCol"), dataset.columns, "prediction column")
        roles = Roles(self.value("labelCol"), [predicted], weight=self.value("weightCol"))
        plan = plan_columns(dataset, roles)
        vector = next((f for f in dataset.schema if f.name == self.value("probabilityCol")), None)
        rows = outcome_rows(dataset, plan, vector.name if vector else None)
        described = json.loads(vector.metadata.get(LABEL_KEY, "{}")) if vector else {}
        outcomes = Outcomes(count_outcomes(rows), plan.label, plan.candidates[0].kind, described)
        positive, scored = outcomes.positive(self.value("positiveLabel")), None
        if with_probabilities and vector and outcomes.explain_probabilities:
            scored = count_scores(rows, outcomes.places, -1 if positive is None else positive)
        return outcomes.evaluation(positive, scored)
