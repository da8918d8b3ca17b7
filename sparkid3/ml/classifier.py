"""ID3Classifier and ID3Model."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pyspark.ml import Estimator
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import NUMBER_KINDS
from sparkid3.core.options import Budget
from sparkid3.core.tree.leaf_values import with_threshold
from sparkid3.core.tree.trainer import Trainer
from sparkid3.ml.params import keyword_params
from sparkid3.ml.persistence import Persistent
from sparkid3.ml.tree_model import TreeEstimator, TreeModel
from sparkid3.spark.frames import spark_frame
from sparkid3.spark.predict import Predictions
from sparkid3.tree import Tree

LABEL_KEY = "sparkid3.label"  # metadata of the probability column: its classes, as JSON


class ID3Classifier(Estimator["ID3Model"], TreeEstimator, Persistent):
    """Fits a decision tree to the raw columns of a Spark or pandas DataFrame.

    Args:
        labelCol: The column to predict.
        featureCols: The candidate columns; by default all others. A column that is named here is
            kept even if it looks like an id.
        excludeCols: Columns that are never candidates.
        categoricalCols: Numbers or dates that are categories.
        weightCol: How much each row matters. Weights never add evidence.
        countCol: How many rows each row stands for, in an aggregated table.
        textbook: Use raw gain, with no corrections, guards or pruning.
        engine: How Spark counts: "arrow", or "sql", which runs no Python on the executors.
        driverBudgetMB: Megabytes of encoded rows that the driver may fetch to finish without Spark.
        maxCellsPerPass: The most counts that one Spark job fetches, from about 2 million up.
        criterion: "gain" or "gain_ratio".
        mergeValues: Whether values that behave alike share a branch. By default they do,
            but not in textbook mode.
        maxLeaves: The best tree of at most this many leaves.
        maxDepth: The most edges on a path; by default no limit.
        minInstancesPerNode: The fewest rows in a branch.
        minInfoGain: The least gain of a split, in bits.
        pruningConfidence: Also prune as C4.5 does; lower prunes more. 0 turns all pruning off.
        classWeight: "balanced", or a dict from class to weight.
        positiveLabel: The class of interest. By default it is true, yes or the larger number, or
            else the rarest class if that has under a third of the rows.
        threshold: Predict the positive class from this probability up.
        predictionCol: The output column of predicted labels. An empty name leaves a column out.
        probabilityCol: The output column of probability vectors, in the order of `classes`.
        rawPredictionCol: The probabilities again, for Spark's evaluators.
        leafCol: The output column with the id of the node where each row stops.
        reasonsCol: The output column with each row's largest contributions, as an array of
            (column, condition, amount).
    """

    @keyword_params
    def __init__(
        self,
        *,
        labelCol: str = "label",
        featureCols: Sequence[str] | None = None,
        excludeCols: Sequence[str] = (),
        categoricalCols: Sequence[str] = (),
        weightCol: str | None = None,
        countCol: str | None = None,
        textbook: bool = False,
        engine: str = "arrow",
        driverBudgetMB: float = Budget.row_bytes / 2**20,
        maxCellsPerPass: int = Budget.cells,
        criterion: str = "gain",
        mergeValues: bool | None = None,
        maxLeaves: int | None = None,
        maxDepth: int | None = None,
        minInstancesPerNode: int = 1,
        minInfoGain: float = 0.0,
        pruningConfidence: float | None = None,
        classWeight: str | Mapping[Any, float] | None = None,
        positiveLabel: Any = None,
        threshold: float | None = None,
        predictionCol: str = "prediction",
        probabilityCol: str = "probability",
        rawPredictionCol: str = "rawPrediction",
        leafCol: str = "",
        reasonsCol: str = "",
    ) -> None:
        super().__init__()

    def _own_options(self) -> dict[str, Any]:
        return {
            "threshold": self.value("threshold"),
            "class_weight": self.value("classWeight"),
            "textbook": self.value("textbook"),
            "criterion": self.value("criterion"),
            "min_info_gain": self.value("minInfoGain"),
            "pruning_confidence": self.value("pruningConfidence"),
        }

    def _trainer(self, stats: TableStats) -> Trainer:
        trainer = Trainer(stats, self.check(), self.value("classWeight"))
        trainer.check(self.value("positiveLabel"), self.value("threshold"))
        return trainer

    def _fit(self, dataset: DataFrame) -> ID3Model:
        return self._fit_into(ID3Model(), dataset)


class ID3Model(TreeModel, params_of=ID3Classifier):
    """A fitted tree. `transform` adds the prediction and the class probabilities.

    It has the classifier's parameters. `summary` says what training used, set aside and suspected.
    """

    _shown: tuple[tuple[Any, Any], Tree] | None = None

    @property
    def tree(self) -> Tree:
        """The fitted tree. Like `transform`, it follows the model's current threshold."""
        rule = self.value("positiveLabel"), self.value("threshold")
        if self._shown is None or self._shown[0] != rule:
            self._shown = rule, Tree(with_threshold(self._fitted, *rule))
        return self._shown[1]

    @property
    def classes(self) -> list[Any]:
        """The order of `probability`. Class indices have a place even if no row had them."""
        seen, kind = self.tree.classes, self._fitted.label.kind
        values = self._fitted.label.values
        if kind in NUMBER_KINDS and np.isin(values, range(max(10, 2 * len(seen)))).all():
            return [type(seen[0])(index) for index in range(int(seen[-1]) + 1)]
        return seen

    def _transform(self, dataset: DataFrame) -> DataFrame:
        tree, label = self.tree, self._fitted.label
        reasons = self.value("reasonsCol")
        place = {value: k for k, value in enumerate(self.classes)}
        vectors = np.zeros((tree.n_nodes, len(place)))
        vectors[:, [place[value] for value in tree.classes]] = tree.flat.probabilities
        scored = Predictions(spark_frame(dataset), tree.flat, bool(reasons), vectors=vectors)
        vector, prediction = scored["vector"], scored["label"]
        # Spark's evaluators need numbers as doubles, but those cannot hold every long.
        if label.kind in NUMBER_KINDS and all(float(value) == value for value in tree.classes):
            prediction = prediction.cast("double")
        if self._label_attribute:  # IndexToString finds the names of the classes here
            attribute = {**self._label_attribute, "name": self.value("predictionCol")}
            prediction = prediction.alias("prediction", metadata={"ml_attr": attribute})
        positive = tree.flat.positive
        description = {
            "kind": label.kind,
            "letter_case": label.letter_case,
            "values": self.classes if label.kind in NUMBER_KINDS else label.values.tolist(),
            "seen": len(tree.classes),
            "chosen": self.value("positiveLabel") is not None,
            "positive": None if positive is None else self.classes.index(tree.classes[positive]),
        }
        metadata = {"ml_attr": {"num_attrs": len(self.classes)}, LABEL_KEY: json.dumps(description)}
        return scored.appended(
            [
                (self.value("rawPredictionCol"), vector),
                (self.value("probabilityCol"), vector.alias("probability", metadata=metadata)),
                (self.value("predictionCol"), prediction),
                (self.value("leafCol"), scored["leaf"]),
                *([(reasons, scored["reasons"])] if reasons else []),
            ]
        )
