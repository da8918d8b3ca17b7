"""ID3Regressor and ID3RegressionModel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pyspark.ml import Estimator
from pyspark.sql import DataFrame

from sparkid3.core.data.column_stats import ColumnSpec
from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget
from sparkid3.core.tree.regression import REGRESSION_BINS
from sparkid3.ml.params import keyword_params
from sparkid3.ml.persistence import Persistent
from sparkid3.ml.tree_model import TreeEstimator, TreeModel
from sparkid3.spark.columns import ColumnPlan, Roles
from sparkid3.spark.frames import spark_frame
from sparkid3.spark.predict import Predictions

REGRESSION_KEY = "sparkid3.regression"  # metadata of the prediction column, for the evaluator


class ID3Regressor(Estimator["ID3RegressionModel"], TreeEstimator, Persistent):
    """Fits a decision tree for a numeric label to the raw columns of a Spark or pandas DataFrame.

    Args:
        labelCol: The column to predict.
        featureCols: The candidate columns; by default all others. A column that is named here is
            kept even if it looks like an id.
        excludeCols: Columns that are never candidates.
        categoricalCols: Numbers or dates that are categories.
        weightCol: How much each row matters. Weights never add evidence.
        countCol: How many rows each row stands for, in an aggregated table.
        engine: How Spark counts: "arrow", or "sql", which runs no Python on the executors.
        driverBudgetMB: Megabytes of encoded rows that the driver may fetch to finish without Spark.
        maxCellsPerPass: The most counts that one Spark job fetches, from about 2 million up.
        mergeValues: Whether values that behave alike share a branch. By default they do.
        maxLeaves: The best tree of at most this many leaves.
        maxDepth: The most edges on a path; by default no limit.
        minInstancesPerNode: The fewest rows in a branch.
        predictionCol: The output column of predicted numbers. An empty name leaves a column out.
        quantileCols: Output columns of quantiles, as in `{"low": 0.1, "high": 0.9}`. A list of
            levels gives the names `quantile_10`, `quantile_90` and so on.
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
        engine: str = "arrow",
        driverBudgetMB: float = Budget.row_bytes / 2**20,
        maxCellsPerPass: int = Budget.cells,
        mergeValues: bool | None = None,
        maxLeaves: int | None = None,
        maxDepth: int | None = None,
        minInstancesPerNode: int = 1,
        predictionCol: str = "prediction",
        quantileCols: Mapping[str, float] | Sequence[float] | None = None,
        leafCol: str = "",
        reasonsCol: str = "",
    ) -> None:
        super().__init__()

    def _own_options(self) -> dict[str, Any]:
        named_quantiles(self.value("quantileCols"))
        return {"regression": True}

    def _plan(self, frame: DataFrame, roles: Roles) -> ColumnPlan:
        plan = super()._plan(frame, replace(roles, label_bins=REGRESSION_BINS))
        label = ColumnSpec(plan.label.name, "double", ordered=True)
        return replace(plan, candidates=(*plan.candidates, label))

    def _fit(self, dataset: DataFrame) -> ID3RegressionModel:
        return self._fit_into(ID3RegressionModel(), dataset)


class ID3RegressionModel(TreeModel, params_of=ID3Regressor):
    """A fitted regression tree. `transform` adds the predicted number and any quantiles.

    It has the regressor's parameters. `summary` says what training used, set aside and suspected.
    """

    def _transform(self, dataset: DataFrame) -> DataFrame:
        quantiles, reasons = named_quantiles(self.value("quantileCols")), self.value("reasonsCol")
        levels = list(quantiles.values())
        scored = Predictions(spark_frame(dataset), self._fitted, bool(reasons), levels)
        prediction = scored["label"].alias("prediction", metadata={REGRESSION_KEY: True})
        return scored.appended(
            [
                (self.value("predictionCol"), prediction),
                *((name, scored[f"q{i}"]) for i, name in enumerate(quantiles)),
                (self.value("leafCol"), scored["leaf"]),
                *([(reasons, scored["reasons"])] if reasons else []),
            ]
        )


def named_quantiles(given: Any) -> dict[str, float]:
    """The level of each output column that `quantileCols` asks for."""
    try:
        if not isinstance(given, Mapping):
            given = {f"quantile_{100 * q:g}".replace(".", "_"): q for q in given or ()}
        if all(isinstance(name, str) and 0 <= level <= 1 for name, level in given.items()):
            return dict(given)
    except TypeError, ValueError:
        pass
    raise InputError(
        f"quantileCols is {given!r}; give each column's level from 0 to 1, as in "
        "{'low': 0.1, 'high': 0.9}, or a list of levels."
    )
