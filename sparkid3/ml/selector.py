"""InfoGainSelector and InfoGainSelectorModel."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.sql import DataFrame

from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget, check_engine
from sparkid3.core.results import Selection, Step
from sparkid3.core.selection.bands import first_binning
from sparkid3.core.selection.evaluators import SubsetEvaluator, TreeAccuracy
from sparkid3.core.selection.search import SearchOptions
from sparkid3.core.selection.selector import make_evaluator, select_columns
from sparkid3.ml.params import TableParams, keyword_params
from sparkid3.ml.persistence import Persistent
from sparkid3.spark.assembling import assembled
from sparkid3.spark.columns import plan_columns
from sparkid3.spark.dataset import open_dataset
from sparkid3.spark.folds import assign_row_folds, fold_name, with_fold_column
from sparkid3.spark.frames import AnyFrame, spark_frame
from sparkid3.spark.nested import Path, column_at, member_named

_HOLDOUT_FOLDS = 3


class InfoGainSelector(Estimator["InfoGainSelectorModel"], TableParams, Persistent):
    """Searches a Spark or pandas DataFrame for the columns that tell most about the label.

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
        labelBins: For a numeric label, a number of bins or their edges. A label of many numbers is
            binned even without this.
        search: "rank", "forward", "backward" or "bidirectional".
        evaluator: "gain", "cfs", "consistency", "mrmr", "jmi", "cmim" or "tree"; or a
            `SubsetEvaluator`, or a function of the feature names and the table.
        numFeatures: Select exactly this many, in place of the stopping rule.
        threshold: The least score that the rank search keeps.
        includeCols: Columns that are always selected.
        preferredCols: Columns that keep their place unless the data is against them by more than
            its sampling error.
        maxPairs: The most pairs tried when no single addition helps.
        outputCol: If set, `transform` adds the chosen numbers and booleans as an ML vector, with
            their names in its metadata. A missing value is NaN.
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
        labelBins: int | Sequence[float] | None = None,
        search: str = "forward",
        evaluator: str | SubsetEvaluator | Callable[..., float] = "gain",
        numFeatures: int | None = None,
        threshold: float | None = None,
        includeCols: Sequence[str] = (),
        preferredCols: Sequence[str] = (),
        maxPairs: int | None = None,
        outputCol: str | None = None,
    ) -> None:
        super().__init__()

    def check(self) -> tuple[SearchOptions, SubsetEvaluator]:
        """Refuse bad settings, which needs no Spark."""
        check_engine(self.value("engine"))
        options = SearchOptions(
            *map(self.value, ("search", "numFeatures", "threshold", "maxPairs"))
        )
        textbook = self.value("textbook")
        return options, make_evaluator(self.value("evaluator"), options, textbook, fold_name())

    def _fit(self, dataset: DataFrame) -> InfoGainSelectorModel:
        return self.fit_after(dataset, None)

    def fit_after(self, dataset: AnyFrame, previous: Selection | None) -> InfoGainSelectorModel:
        """As `fit`, but keeping an earlier model's `selection` as far as sampling error allows."""
        (options, evaluator), dataset = self.check(), spark_frame(dataset)
        included = tuple(self.value("includeCols") or ())
        plan = plan_columns(dataset, self._roles(insist=included))
        paths = {spec.name: spec.path or (spec.name,) for spec in plan.candidates}
        forced = _candidates_in(dataset, included, paths)
        categorical = list(
            _candidates_in(dataset, self.value("categoricalCols") or (), paths, False)
        )
        _check_output(dataset, self.value("outputCol"))
        rows = dataset
        if grows_trees := isinstance(evaluator, TreeAccuracy):
            rows = assign_row_folds(dataset, plan, evaluator.fold_column, _HOLDOUT_FOLDS)
            plan = with_fold_column(plan, evaluator.fold_column)
        engine = self.value("engine")
        textbook = self.value("textbook")
        binning, preferred = first_binning(textbook), tuple(self.value("preferredCols") or ())
        with open_dataset(rows, plan, "select", engine, binning, self._budget()) as data:
            stats, job = data.stats, data.job
            if grows_trees and stats.features[-1].width <= _HOLDOUT_FOLDS:
                raise InputError("The tree evaluator holds rows out, so it needs more of them.")

            def report(steps: Sequence[Step]) -> None:
                score = f", score {steps[-1].score:.4f}" if steps else ""
                job.report(
                    f"step {len(steps) + 1}{score}",
                    len(steps) / (options.num_features or len(paths) or 1),
                )

            selection = select_columns(
                stats,
                data.counter,
                evaluator,
                options,
                tuple(paths),
                forced,
                preferred,
                textbook,
                previous,
                report,
            )
        model = InfoGainSelectorModel()
        model.selection = replace(
            selection, categorical=categorical, nested=self._nested(dataset, selection, paths)
        )
        self._copyValues(model._resetUid(self.uid))
        return model._set(evaluator=evaluator.name)

    def _nested(
        self, dataset: DataFrame, selection: Selection, paths: dict[str, Path]
    ) -> dict[str, list[str]]:
        """Each column that holds candidates, and those of them that were chosen.

        One that holds none of the chosen, but something that was no candidate, is not listed.
        """
        named = [*(self.value("featureCols") or ()), *(self.value("excludeCols") or ())]
        inner = [path for name in named if len(path := member_named(dataset, name).path) > 1]
        parents = {str(path[0]) for path in paths.values() if len(path) > 1}
        nested = {
            parent: [name for name in selection.features if paths[name][0] == parent]
            for parent in sorted(parents)
        }
        partly = {path[0] for path in inner}
        return {parent: names for parent, names in nested.items() if names or parent not in partly}


def _candidates_in(
    dataset: DataFrame, names: Sequence[str], paths: dict[str, Path], required: bool = True
) -> tuple[str, ...]:
    """The candidates that these names mean. A struct, an array or a vector means all it holds."""
    found = []
    for name in names:
        member = member_named(dataset, name)
        own = [
            candidate
            for candidate, path in paths.items()
            if path[: len(member.path)] == member.path or candidate == member.field.name
        ]
        if required and not own:
            raise InputError(f"{name!r} is both forced in and excluded. Choose one.")
        found += own
    return tuple(dict.fromkeys(found))


def _check_output(dataset: DataFrame, name: str | None) -> None:
    if name and name.lower() in map(str.lower, dataset.columns):
        raise InputError(f"There is already a column {name!r}. Choose another outputCol.")


class InfoGainSelectorModel(Model, Persistent, params_of=InfoGainSelector):
    """`selection` holds the whole result. `transform` drops the candidates that were not chosen."""

    selection: Selection

    @property
    def selectedFeatures(self) -> list[str]:
        """The chosen columns, in the order in which they were added."""
        return list(self.selection.features)

    @property
    def steps(self) -> list[Step]:
        """Each move of the search with its score and its rule, and then why it stopped."""
        return list(self.selection.steps)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        dataset, selection, output = spark_frame(dataset), self.selection, self.value("outputCol")
        _check_output(dataset, output)
        chosen = [member_named(dataset, name, "selected column") for name in selection.features]
        dropped = {*selection.left_out, *selection.nested}.difference(m.path[0] for m in chosen)
        names = [name for name in dataset.columns if name not in dropped]
        columns = [column_at(dataset, (name,)) for name in names]
        if len({name.lower() for name in dataset.columns}) < len(dataset.columns):
            # Names that differ only in case are reached by position, and so must be given back.
            columns = [column.alias(name) for column, name in zip(columns, names, strict=True)]
        if output:
            columns.append(assembled(dataset, chosen, output))
        return dataset.select(*columns)

    def _content(self) -> dict[str, Any]:
        return {"selection": self.selection.to_dict()}

    def _restore(self, content: dict[str, Any]) -> None:
        self.selection = Selection.from_dict(content["selection"])

    def __repr__(self) -> str:
        return repr(self.selection)

    def _repr_html_(self) -> str:
        return self.selection._repr_html_()
