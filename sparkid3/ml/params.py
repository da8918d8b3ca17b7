"""Every parameter of the estimators, defined once."""

import difflib
from collections.abc import Callable
from typing import Any, Self

from pyspark.ml.param import Param, Params, TypeConverters

from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget
from sparkid3.spark.columns import Roles

_text, _flag = TypeConverters.toString, TypeConverters.toBoolean
_whole, _number, _any = TypeConverters.toInt, TypeConverters.toFloat, TypeConverters.identity


def _names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else TypeConverters.toListString(list(value))


def param(name: str, doc: str, convert: Callable[[Any], Any], default: Any = None) -> Any:
    """None always means "not set"."""
    made: Any = Param(Params._dummy(), name, doc, lambda v: None if v is None else convert(v))
    made.default = default
    return made


class Configurable(Params):
    """Takes its parameters as keywords, and has Spark's usual getter and setter for each."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(**{p.name: p.default for p in self.params})  # type: ignore[attr-defined]
        self.setParams(**params)

    def __init_subclass__(cls) -> None:
        for name in [name for name, value in vars(cls).items() if isinstance(value, Param)]:
            suffix = name[0].upper() + name[1:]
            setattr(cls, f"get{suffix}", lambda self, name=name: self.value(name))
            setattr(cls, f"set{suffix}", lambda self, value, name=name: self._set(**{name: value}))

    def setParams(self, **params: Any) -> Self:
        known = [param.name for param in self.params]
        for name in params.keys() - known:
            nearest = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else f"It has {', '.join(known)}."
            raise InputError(f"{type(self).__name__} has no parameter {name}. {hint}")
        return self._set(**params)

    def value(self, name: str) -> Any:
        return self.getOrDefault(name)


class TableParams(Configurable):
    labelCol = param("labelCol", "the column to predict", _text, "label")
    featureCols = param("featureCols", "the candidate columns; by default all others", _names)
    excludeCols = param("excludeCols", "columns that are never candidates", _names, [])
    categoricalCols = param("categoricalCols", "numbers or dates that are categories", _names, [])
    weightCol = param("weightCol", "row weights; whole numbers count as repeated rows", _text)
    textbook = param("textbook", "raw gain, with no corrections, guards or pruning", _flag, False)
    engine = param("engine", "how Spark counts: arrow or sql", _text, "arrow")
    driverBudgetMB = param(
        "driverBudgetMB",
        "megabytes of encoded rows that the driver may fetch to finish without Spark",
        _number,
        Budget.row_bytes / 2**20,
    )
    maxCellsPerPass = param(
        "maxCellsPerPass", "the most counts fetched by one Spark job", _whole, Budget.cells
    )

    def _roles(self, insist: tuple[str, ...] = ()) -> Roles:
        return Roles(
            label=self.value("labelCol"),
            features=self.value("featureCols"),
            exclude=self.value("excludeCols") or (),
            categorical=self.value("categoricalCols") or (),
            weight=self.value("weightCol"),
            guards=not self.value("textbook"),
            insist=insist,
        )

    def _budget(self) -> Budget:
        return Budget(int(self.value("driverBudgetMB") * 2**20), self.value("maxCellsPerPass"))


class PredictionParams(Configurable):
    predictionCol = param("predictionCol", "the predicted label", _text, "prediction")
    probabilityCol = param("probabilityCol", "a vector, in order of classes", _text, "probability")
    positiveLabel = param("positiveLabel", "the class of interest", _any)


class TreeParams(TableParams, PredictionParams):
    rawPredictionCol = param("rawPredictionCol", "the probabilities again", _text, "rawPrediction")
    leafCol = param("leafCol", "the id of the node where each row stops; off if empty", _text, "")
    classWeight = param("classWeight", "'balanced', or a dict from class to weight", _any)
    threshold = param("threshold", "predict the positive class from this probability up", _number)
    criterion = param("criterion", "gain or gain_ratio", _text, "gain")
    mergeValues = param("mergeValues", "let values that behave alike share a branch", _flag, False)
    maxDepth = param("maxDepth", "the most edges on a path; no limit by default", _whole)
    minInstancesPerNode = param("minInstancesPerNode", "the fewest rows in a branch", _whole, 1)
    minInfoGain = param("minInfoGain", "the least gain of a split, in bits", _number, 0.0)
    pruningConfidence = param(
        "pruningConfidence", "lower prunes more, 0 not at all; 0.25 unless textbook", _number
    )


class SelectorParams(TableParams):
    search = param("search", "rank, forward, backward or bidirectional", _text, "forward")
    evaluator = param(
        "evaluator",
        "gain, cfs, consistency, mrmr, jmi, cmim, tree, a SubsetEvaluator or a function",
        _any,
        "gain",
    )
    numFeatures = param("numFeatures", "exactly this many, in place of the stopping rule", _whole)
    threshold = param("threshold", "the least score that the rank search keeps", _number)
    includeCols = param("includeCols", "columns that are always selected", _names, [])
    preferredCols = param("preferredCols", "columns that win against near equals", _names, [])
    maxPairs = param("maxPairs", "the most pairs tried when no single addition helps", _whole)


class EvaluatorParams(PredictionParams):
    labelCol = param("labelCol", "the true label", _text, "label")
    weightCol = param("weightCol", "row weights", _text)
    metricName = param("metricName", "the figure that `evaluate` returns", _text, "accuracy")
