"""InfoGainSelector and InfoGainSelectorModel."""

from collections.abc import Sequence
from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.sql import DataFrame

from sparkid3.core.errors import InputError, find_column
from sparkid3.core.options import check_engine
from sparkid3.core.results import Selection, Step
from sparkid3.core.selection.evaluators import SubsetEvaluator, TreeAccuracy
from sparkid3.core.selection.search import Search, SearchOptions
from sparkid3.core.selection.selecting import make_evaluator, selection_of
from sparkid3.core.selection.subsets import SubsetScores
from sparkid3.core.survey import make_survey
from sparkid3.ml.params import SelectorParams
from sparkid3.ml.persistence import Persistent
from sparkid3.spark.columns import by_position, plan_columns
from sparkid3.spark.conditions import named
from sparkid3.spark.engines import open_engine
from sparkid3.spark.folds import deal_rows, fold_name, with_fold_column
from sparkid3.spark.work import Work

_HOLDOUT_FOLDS = 3


class InfoGainSelector(Estimator["InfoGainSelectorModel"], SelectorParams, Persistent):
    """Searches for the columns that tell most about the label. See `explainParams()`.

    >>> InfoGainSelector(labelCol="Play?", search="forward").fit(df).selectedFeatures
    """

    def check(self) -> tuple[SearchOptions, SubsetEvaluator]:
        """Refuse bad settings, which needs no Spark."""
        check_engine(self.value("engine"))
        options = SearchOptions(
            *map(self.value, ("search", "numFeatures", "threshold", "maxPairs"))
        )
        textbook = self.value("textbook")
        return options, make_evaluator(self.value("evaluator"), options, textbook, fold_name())

    def _fit(self, dataset: DataFrame) -> InfoGainSelectorModel:
        options, evaluator = self.check()
        names = self.value("includeCols") or ()
        forced = tuple(dict.fromkeys(find_column(name, dataset.columns) for name in names))
        plan = plan_columns(dataset, self._roles(insist=forced))
        offered = [spec.name for spec in plan.candidates]
        if clash := set(forced) - set(offered):
            raise InputError(f"{clash.pop()!r} is both forced in and excluded. Choose one.")
        named = self.value("categoricalCols") or ()
        categorical = [find_column(name, dataset.columns) for name in named]
        if grows_trees := isinstance(evaluator, TreeAccuracy):
            dataset = deal_rows(dataset, plan, evaluator.fold_column, _HOLDOUT_FOLDS)
            plan = with_fold_column(plan, evaluator.fold_column)
        with Work(dataset.sparkSession, "select") as work:
            engine = open_engine(self.value("engine"), work, dataset, plan, self._budget())
            survey = make_survey(engine.survey("mdl"), plan.set_aside)
            if grows_trees and survey.features[-1].width <= _HOLDOUT_FOLDS:
                raise InputError("The tree evaluator holds rows out, so it needs more of them.")
            table = SubsetScores(survey, lambda: engine.counter(survey, grows_trees))
            candidates = tuple(name for name in offered if name in table.index)
            preferred = tuple(self.value("preferredCols") or ())
            search = Search(table, evaluator, options, candidates, forced, preferred)

            def report(steps: Sequence[Step]) -> None:
                score = f", score {steps[-1].score:.4f}" if steps else ""
                work.report(
                    f"step {len(steps) + 1}{score}",
                    len(steps) / (options.num_features or len(candidates) or 1),
                )

            search.run(report)
            model = InfoGainSelectorModel()
            model.selection = selection_of(search, categorical)
        self._copyValues(model._resetUid(self.uid))
        return model._set(evaluator=evaluator.name)


class InfoGainSelectorModel(Model, SelectorParams, Persistent):
    """`selection` holds the whole result. `transform` drops the candidates that were not chosen."""

    selection: Selection

    def __init__(self) -> None:
        super().__init__()

    @property
    def selectedFeatures(self) -> list[str]:
        return list(self.selection.features)

    @property
    def steps(self) -> list[Step]:
        return list(self.selection.steps)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        names = dataset.columns
        for name in self.selection.features:
            find_column(name, names, "selected column")
        kept = [i for i, name in enumerate(names) if name not in self.selection.left_out]
        if len({name.lower() for name in names}) == len(names):
            return dataset.select(*(named(names[i]) for i in kept))
        # Spark cannot tell apart names that differ only in case, so these go by position.
        narrowed = by_position(dataset).select(*(f"c{i}" for i in kept))
        return narrowed.toDF(*(names[i] for i in kept))

    def _content(self) -> dict[str, Any]:
        return {"selection": self.selection.to_dict()}

    def _restore(self, content: dict[str, Any]) -> None:
        self.selection = Selection.from_dict(content["selection"])

    def __repr__(self) -> str:
        return repr(self.selection)

    def _repr_html_(self) -> str:
        return self.selection._repr_html_()
