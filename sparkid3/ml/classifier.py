"""ID3Classifier and ID3Model."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from pyspark.ml import Estimator, Model
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import NUMBER_KINDS, READING_KEY
from sparkid3.core.display import printable
from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget, GrowOptions, checked_tree_options
from sparkid3.core.stats.drift import Drift
from sparkid3.core.stats.entropy import entropy_bits
from sparkid3.core.tree.grower import Grown
from sparkid3.core.tree.leaf_values import with_threshold
from sparkid3.core.tree.structure import FlatTree
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.core.tree.trainer import Trainer
from sparkid3.formats.tree import tree_from_json, tree_to_dict
from sparkid3.ml.params import TableParams, keyword_params
from sparkid3.ml.persistence import Persistent
from sparkid3.spark.columns import plan_columns
from sparkid3.spark.dataset import open_dataset
from sparkid3.spark.drift import measure_drift
from sparkid3.spark.frames import spark_frame
from sparkid3.spark.predict import Predictions
from sparkid3.tree import Tree

LABEL_KEY = "sparkid3.label"  # metadata of the probability column: its classes, as JSON


class ID3Classifier(Estimator["ID3Model"], TableParams, Persistent):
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
        maxCellsPerPass: The most counts that one Spark job fetches.
        criterion: "gain" or "gain_ratio".
        mergeValues: Let values that behave alike share a branch.
        maxLeaves: The best tree of at most this many leaves.
        maxDepth: The most edges on a path; by default no limit.
        minInstancesPerNode: The fewest rows in a branch.
        minInfoGain: The least gain of a split, in bits.
        pruningConfidence: Lower prunes more, and 0 not at all. It is 0.25 unless `textbook` is set.
        classWeight: "balanced", or a dict from class to weight.
        positiveLabel: The class of interest.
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

    def check(self) -> GrowOptions:
        """Refuse bad settings, which needs no Spark."""
        return checked_tree_options(
            engine=self.value("engine"),
            threshold=self.value("threshold"),
            class_weight=self.value("classWeight"),
            textbook=self.value("textbook"),
            criterion=self.value("criterion"),
            merge_values=self.value("mergeValues"),
            max_leaves=self.value("maxLeaves"),
            max_depth=self.value("maxDepth"),
            min_instances_per_node=self.value("minInstancesPerNode"),
            min_info_gain=self.value("minInfoGain"),
            pruning_confidence=self.value("pruningConfidence"),
        )

    def _fit(self, dataset: DataFrame) -> ID3Model:
        options, dataset = self.check(), spark_frame(dataset)
        plan, engine = plan_columns(dataset, self._roles()), self.value("engine")
        if not plan.candidates:
            raise InputError("There is no column to learn from. Check the features and exclusions.")
        with open_dataset(dataset, plan, "train", engine, "quantile", self._budget()) as data:
            stats, job = data.tree_stats, data.job
            trainer = Trainer(stats, options, self.value("classWeight"))
            trainer.check(self.value("positiveLabel"), self.value("threshold"))
            total = stats.totals.sum() / stats.unit

            def report(depth: int, nodes: int, rows: float) -> None:
                text = f"level {depth}, {nodes:,} open nodes, {rows:,.0f} rows left"
                job.report(text, done=1 - rows / total)

            with job.phase("grow"):
                grown = trainer.grow(
                    data.counter(stats=stats), range(len(stats.features)), report=report
                )
            with job.phase("prune"):
                tree = trainer.released(trainer.finish(grown))
        model = ID3Model()
        model._fitted, model.summary = tree, _summary(stats, grown, tree, job.seconds)
        model._label_attribute = dataset.schema[plan.label.name].metadata.get("ml_attr")
        model.reading = {
            field.name: field.metadata[READING_KEY]
            for field in dataset.schema
            if READING_KEY in field.metadata
        }
        # Tuning passes this estimator's params to the model, which only takes them under its uid.
        return self._copyValues(model._resetUid(self.uid))


def _summary(
    stats: TableStats, grown: Grown, tree: FlatTree, seconds: dict[str, float]
) -> TrainingSummary:
    return TrainingSummary(
        rows_used=stats.rows_used,
        rows_left_out=stats.rows_left_out,
        class_entropy=entropy_bits(stats.totals),
        gains=grown.root_gains,
        set_aside=stats.set_aside,
        leaks=stats.leaks(range(len(stats.features))),
        nodes_grown=grown.tree.n_nodes,
        leaves_grown=grown.tree.n_leaves,
        nodes=tree.n_nodes,
        leaves=tree.n_leaves,
        depth=tree.depth,
        seconds=seconds,
    )


class ID3Model(Model, Persistent, params_of=ID3Classifier):
    """A fitted tree. `transform` adds the prediction and the class probabilities.

    It has the classifier's parameters. `summary` says what training used, set aside and suspected.
    """

    _label_attribute: dict[str, Any] | None = None  # what a StringIndexer recorded of the label
    reading: dict[str, str]  # by column: how `read_table` read its text
    _fitted: FlatTree
    _shown: tuple[tuple[Any, Any], Tree] | None = None
    summary: TrainingSummary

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

    @property
    def featureImportances(self) -> dict[str, float]:
        """Each feature's share of the information that the tree's splits gain, largest first."""
        return self.tree.flat.importances()

    def drift(self, dataset: DataFrame) -> Drift:
        """The shares of unseen and missing values in the tree's columns, beside training's."""
        return measure_drift(spark_frame(dataset), self._fitted)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        tree, label = self.tree, self._fitted.label
        reasons = self.value("reasonsCol")
        scored = Predictions(spark_frame(dataset), tree.flat, with_reasons=bool(reasons))
        by_class = {value: scored[f"p{k}"] for k, value in enumerate(tree.classes)}
        vector = array_to_vector(F.array(*(by_class.get(c, F.lit(0.0)) for c in self.classes)))
        # Spark's evaluators need numbers as doubles.
        prediction = (
            scored["label"].cast("double") if label.kind in NUMBER_KINDS else scored["label"]
        )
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

    def _content(self) -> dict[str, Any]:
        return {
            "tree": tree_to_dict(self._fitted),
            "summary": asdict(self.summary),
            "reading": self.reading,
            "label_attribute": self._label_attribute,
        }

    def _restore(self, content: dict[str, Any]) -> None:
        self._fitted = tree_from_json(content["tree"])
        self.summary = TrainingSummary.from_dict(content["summary"])
        self.reading = content.get("reading", {})
        self._label_attribute = content.get("label_attribute")

    def __repr__(self) -> str:
        tree = self.tree
        return printable(
            f"ID3Model of {self._fitted.label.name}: {tree.n_leaves:,} leaves, depth {tree.depth}, "
            f"{len(self._fitted.used)} features used, {len(tree.classes)} classes"
        )

    def _repr_html_(self) -> str:
        return self.tree._repr_html_() + self.summary._repr_html_()
