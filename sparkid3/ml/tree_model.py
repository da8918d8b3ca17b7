"""What the classifier and the regressor share: fitting a tree, and keeping it in a model."""

from dataclasses import asdict
from typing import Any

from pyspark.ml import Model
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import TableStats
from sparkid3.core.data.schema import READING_KEY
from sparkid3.core.display import printable
from sparkid3.core.errors import InputError
from sparkid3.core.options import GrowOptions, checked_tree_options
from sparkid3.core.stats.drift import Drift
from sparkid3.core.tree.structure import FlatTree
from sparkid3.core.tree.summary import TrainingSummary
from sparkid3.core.tree.trainer import Trainer
from sparkid3.formats.tree import tree_from_json, tree_to_dict
from sparkid3.ml.params import TableParams
from sparkid3.ml.persistence import Persistent
from sparkid3.spark.columns import ColumnPlan, Roles, plan_columns
from sparkid3.spark.dataset import open_dataset
from sparkid3.spark.drift import measure_drift
from sparkid3.spark.frames import AnyFrame, spark_frame
from sparkid3.tree import Tree


class TreeEstimator(TableParams):
    def check(self) -> GrowOptions:
        """Refuse bad settings, which needs no Spark."""
        return checked_tree_options(
            engine=self.value("engine"),
            merge_values=self.value("mergeValues"),
            max_leaves=self.value("maxLeaves"),
            max_depth=self.value("maxDepth"),
            min_instances_per_node=self.value("minInstancesPerNode"),
            **self._own_options(),
        )

    def _own_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _plan(self, frame: DataFrame, roles: Roles) -> ColumnPlan:
        plan = plan_columns(frame, roles)
        if not plan.candidates:
            why = "".join(f" {name!r} is set aside: {why}." for name, why in plan.set_aside.items())
            raise InputError(
                f"There is no column to learn from.{why[:500]} Check the features and exclusions."
            )
        return plan

    def _trainer(self, stats: TableStats) -> Trainer:
        return Trainer(stats, self.check())

    def _fit_into[M: TreeModel](self, model: M, given: AnyFrame) -> M:
        self.check()
        frame, engine = spark_frame(given), self.value("engine")
        plan = self._plan(frame, self._roles())
        with open_dataset(frame, plan, "train", engine, "quantile", self._budget()) as data:
            stats, job = data.tree_stats, data.job
            trainer, total = self._trainer(stats), stats.totals.sum() / stats.unit

            def report(depth: int, nodes: int, rows: float) -> None:
                text = f"level {depth}, {nodes:,} open nodes, {rows:,.0f} rows left"
                job.report(text, done=1 - rows / total)

            with job.phase("grow"):
                counter = data.counter(stats=stats)
                grown = trainer.grow(counter, trainer.candidates(), report=report)
            with job.phase("prune"):
                model._fitted = trainer.released(trainer.finish(grown, counter))
        model.summary = trainer.summary(grown, model._fitted, job.seconds)
        model._label_attribute = frame.schema[plan.label.name].metadata.get("ml_attr")
        described = (field for field in frame.schema if READING_KEY in field.metadata)
        model.reading = {field.name: field.metadata[READING_KEY] for field in described}
        # Tuning passes this estimator's params to the model, which only takes them under its uid.
        return self._copyValues(model._resetUid(self.uid))


class TreeModel(Model, Persistent):
    summary: TrainingSummary
    reading: dict[str, str]  # by column: how `read_table` read its text
    _fitted: FlatTree
    _label_attribute: dict[str, Any] | None  # what a StringIndexer recorded of the label

    @property
    def tree(self) -> Tree:
        """The fitted tree."""
        return Tree(self._fitted)

    @property
    def featureImportances(self) -> dict[str, float]:
        """Each feature's share of what the tree's splits gain, largest first."""
        return self._fitted.importances()

    def drift(self, dataset: AnyFrame) -> Drift:
        """The shares of unseen and missing values in the tree's columns, beside training's."""
        return measure_drift(spark_frame(dataset), self._fitted)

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
        tree = self._fitted
        return printable(
            f"{type(self).__name__} of {tree.label.name}: {tree.n_leaves:,} leaves, depth "
            f"{tree.depth}, {len(tree.used)} features used"
            + ("" if tree.numeric else f", {len(tree.classes)} classes")
        )

    def _repr_html_(self) -> str:
        return self.tree._repr_html_() + self.summary._repr_html_()
