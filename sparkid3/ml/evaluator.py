"""ID3Evaluator: classification metrics for labels of any type."""

import json
from dataclasses import replace
from typing import Any

from pyspark.ml.evaluation import Evaluator
from pyspark.sql import DataFrame

from sparkid3.core.data.schema import NUMBER_KINDS
from sparkid3.core.errors import InputError, find_column, require_choice
from sparkid3.core.stats.class_alignment import Outcomes
from sparkid3.core.stats.metrics import Evaluation
from sparkid3.core.stats.regression_metrics import RegressionEvaluation
from sparkid3.ml.classifier import LABEL_KEY
from sparkid3.ml.params import keyword_params
from sparkid3.ml.persistence import Persistent
from sparkid3.ml.regressor import REGRESSION_KEY
from sparkid3.spark.columns import Roles, plan_columns
from sparkid3.spark.evaluation import (
    count_outcomes,
    count_scores,
    distinct_outcomes,
    outcome_rows,
    regression_errors,
)
from sparkid3.spark.job_context import JobContext

_FROM_LABELS = {
    "accuracy": "accuracy",
    "baselineAccuracy": "baseline_accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "f1",
}
_FROM_PROBABILITIES = {
    "logLoss": "log_loss",
    "brier": "brier",
    "areaUnderROC": "roc_auc",
    "areaUnderPR": "pr_auc",
    "lift": "lift",
}
_OF_NUMBERS = {name: name for name in ("rmse", "mae", "r2")}
METRICS = _FROM_LABELS | _FROM_PROBABILITIES | _OF_NUMBERS


class ID3Evaluator(Evaluator, Persistent):
    """Measures predictions. `evaluate` returns one figure, and `report` returns them all.

    Args:
        labelCol: The true label.
        weightCol: Row weights.
        countCol: How many rows each row stands for.
        metricName: The figure that `evaluate` returns: "accuracy", "baselineAccuracy", "precision",
            "recall", "f1", "logLoss", "brier", "areaUnderROC", "areaUnderPR" or "lift"; or, for a
            numeric label, "rmse", "mae" or "r2".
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
        countCol: str | None = None,
        metricName: str = "accuracy",
        predictionCol: str = "prediction",
        probabilityCol: str = "probability",
        positiveLabel: Any = None,
    ) -> None:
        super().__init__()

    def isLargerBetter(self) -> bool:
        """Whether tuning should seek a higher figure."""
        return self.value("metricName") not in ("logLoss", "brier", "rmse", "mae")

    def _evaluate(self, dataset: DataFrame) -> float:
        metric = self.value("metricName")
        require_choice("metricName", metric, list(METRICS))
        report = self._report(dataset, metric in _FROM_PROBABILITIES)
        figure = getattr(report, METRICS[metric], None)
        if figure is None and isinstance(report, RegressionEvaluation):
            raise InputError(
                "For a numeric label set metricName to rmse, mae or, if labels differ, r2."
            )
        if figure is None:
            raise InputError(
                f"{metric} needs the probability column and, but for logLoss, rows both in and "
                "out of the positive class. With more than two classes, set positiveLabel."
            )
        return figure

    def report(self, dataset: DataFrame) -> Evaluation | RegressionEvaluation:
        """Every figure: for classes with the confusion matrix, calibration and deciles."""
        return self._report(dataset, with_probabilities=True)

    def _report(
        self, dataset: DataFrame, with_probabilities: bool
    ) -> Evaluation | RegressionEvaluation:
        predicted = find_column(self.value("predictionCol"), dataset.columns, "prediction column")
        roles = Roles(self.value("labelCol"), [predicted], weight=self.value("weightCol"))
        plan = plan_columns(dataset, replace(roles, count=self.value("countCol")))
        if (
            self.value("metricName") in _OF_NUMBERS
            or REGRESSION_KEY in dataset.schema[predicted].metadata
        ):
            if not {plan.label.kind, plan.candidates[0].kind} <= set(NUMBER_KINDS):
                raise InputError("rmse, mae and r2 need numeric labels and predictions. Cast them.")
            return regression_errors(outcome_rows(dataset, plan, None))
        vector = next((f for f in dataset.schema if f.name == self.value("probabilityCol")), None)
        described = json.loads(vector.metadata.get(LABEL_KEY, "{}")) if vector else {}
        probability = vector.name if vector and with_probabilities else None
        rows = outcome_rows(dataset, plan, probability)
        with JobContext(dataset.sparkSession, "evaluate") as job:
            # Two queries follow, and each would otherwise predict every row again.
            rows = job.cache(distinct_outcomes(rows)) if probability else rows
            found = count_outcomes(rows)
            outcomes = Outcomes(found, plan.label, plan.candidates[0].kind, described)
            positive, scored = outcomes.positive(self.value("positiveLabel")), None
            if probability and outcomes.explain_probabilities:
                scored = count_scores(rows, outcomes.places, -1 if positive is None else positive)
        return outcomes.evaluation(positive, scored)
