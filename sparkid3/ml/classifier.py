"""ID3Classifier and ID3Model."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
from pyspark.ml import Estimator, Model
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkid3.core.deciding import positive_class, with_threshold
from sparkid3.core.drift import Drift
from sparkid3.core.errors import InputError
from sparkid3.core.features import NUMBER_KINDS
from sparkid3.core.grower import Grown
from sparkid3.core.information import entropy_bits
from sparkid3.core.options import GrowOptions, checked_tree_options
from sparkid3.core.results import TrainingSummary
from sparkid3.core.survey import Survey, make_survey
from sparkid3.core.training import Trainer, for_release
from sparkid3.core.tree import FlatTree
from sparkid3.ml.params import TreeParams
from sparkid3.ml.persistence import Persistent
from sparkid3.render.tree_json import tree_from_dict, tree_to_dict
from sparkid3.spark.columns import plan_columns
from sparkid3.spark.drift import measure_drift
from sparkid3.spark.engines import open_engine
from sparkid3.spark.prediction import Predictions
from sparkid3.spark.work import Work
from sparkid3.tree import Tree

LABEL_KEY = "sparkid3.label"  # metadata of the probability column: its classes, as JSON


class ID3Classifier(Estimator["ID3Model"], TreeParams, Persistent):
    """Fits a decision tree to raw columns. `explainParams()` lists the keyword parameters.

    >>> model = ID3Classifier(labelCol="Play?").fit(df)
    >>> print(model.tree)
    """

    def check(self) -> GrowOptions:
        """Refuse bad settings, which needs no Spark."""
        return checked_tree_options(
            engine=self.value("engine"),
            threshold=self.value("threshold"),
            class_weight=self.value("classWeight"),
            textbook=self.value("textbook"),
            criterion=self.value("criterion"),
            merge_values=self.value("mergeValues"),
            max_depth=self.value("maxDepth"),
            min_instances_per_node=self.value("minInstancesPerNode"),
            min_info_gain=self.value("minInfoGain"),
            pruning_confidence=self.value("pruningConfidence"),
        )

    def _fit(self, dataset: DataFrame) -> ID3Model:
        options, plan = self.check(), plan_columns(dataset, self._roles())
        if not plan.candidates:
            raise InputError("There is no column to learn from. Check the features and exclusions.")
        with Work(dataset.sparkSession, "train") as work:
            with work.phase("survey"):
                engine = open_engine(self.value("engine"), work, dataset, plan, self._budget())
                survey = make_survey(engine.survey("quantile"), plan.set_aside)
                trainer = Trainer(survey, options, self.value("classWeight"))
                trainer.check(self.value("positiveLabel"), self.value("threshold"))
            total = survey.totals.sum() / survey.unit

            def report(depth: int, nodes: int, rows: float) -> None:
                text = f"level {depth}, {nodes:,} open nodes, {rows:,.0f} rows left"
                work.report(text, done=1 - rows / total)

            with work.phase("grow"):
                counter = engine.counter(survey, for_tree=True)
                grown = trainer.grow(counter, range(len(survey.features)), report=report)
            with work.phase("prune"):
                tree = for_release(trainer.finish(grown))
        model = ID3Model()
        model._fitted, model.summary = tree, _summary(survey, grown, tree, work.seconds)
        # Tuning passes this estimator's params to the model, which only takes them under its uid.
        return self._copyValues(model._resetUid(self.uid))


def _summary(
    survey: Survey, grown: Grown, tree: FlatTree, seconds: dict[str, float]
) -> TrainingSummary:
    return TrainingSummary(
        rows_used=survey.rows_used,
        rows_left_out=survey.rows_left_out,
        class_entropy=entropy_bits(survey.totals),
        gains=grown.root_gains,
        set_aside=survey.set_aside | grown.set_aside,
        leaks=survey.leaks(range(len(survey.features))),
        nodes_grown=grown.tree.n_nodes,
        leaves_grown=grown.tree.n_leaves,
        nodes=tree.n_nodes,
        leaves=tree.n_leaves,
        depth=tree.depth,
        seconds=seconds,
    )


class ID3Model(Model, TreeParams, Persistent):
    """A fitted tree. `transform` adds the prediction and the class probabilities."""

    _fitted: FlatTree
    _shown: tuple[tuple[Any, Any], Tree] | None = None
    summary: TrainingSummary

    def __init__(self) -> None:
        super().__init__()

    @property
    def tree(self) -> Tree:
        """It predicts as `transform` does, so it follows the model's current threshold."""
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
        return measure_drift(dataset, self._fitted)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        tree, label = self.tree, self._fitted.label
        scored = Predictions(dataset, tree.flat)
        by_class = {value: scored[f"p{k}"] for k, value in enumerate(tree.classes)}
        vector = array_to_vector(F.array(*(by_class.get(c, F.lit(0.0)) for c in self.classes)))
        # Spark's evaluators need numbers as doubles.
        prediction = (
            scored["label"].cast("double") if label.kind in NUMBER_KINDS else scored["label"]
        )
        description = {
            "kind": label.kind,
            "letter_case": label.letter_case,
            "values": self.classes if label.kind in NUMBER_KINDS else label.values.tolist(),
            "seen": len(tree.classes),
            "chosen": self.value("positiveLabel") is not None,
            "positive": self.classes.index(tree.classes[self._positive]),
        }
        metadata = {"ml_attr": {"num_attrs": len(self.classes)}, LABEL_KEY: json.dumps(description)}
        return scored.appended(
            [
                (self.value("rawPredictionCol"), vector),
                (self.value("probabilityCol"), vector.alias("probability", metadata=metadata)),
                (self.value("predictionCol"), prediction),
                (self.value("leafCol"), scored["leaf"]),
            ]
        )

    @property
    def _positive(self) -> int:
        tree = self.tree.flat
        return positive_class(tree.label, self.value("positiveLabel"), tree.counts[0])

    def _content(self) -> dict[str, Any]:
        return {"tree": tree_to_dict(self._fitted), "summary": asdict(self.summary)}

    def _restore(self, content: dict[str, Any]) -> None:
        self._fitted = tree_from_dict(content["tree"])
        self.summary = TrainingSummary.from_dict(content["summary"])

    def __repr__(self) -> str:
        tree = self.tree
        return (
            f"ID3Model of {self._fitted.label.name}: {tree.n_leaves:,} leaves, depth {tree.depth}, "
            f"{len(self._fitted.used)} features used, {len(tree.classes)} classes"
        )

    def _repr_html_(self) -> str:
        return self.tree._repr_html_() + self.summary._repr_html_()
