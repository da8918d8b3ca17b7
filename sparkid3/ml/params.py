"""Spark ML parameters, made from a class's keyword signature and its docstring."""

import difflib
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any, Self

from pyspark.ml.param import Param, Params, TypeConverters

from sparkid3.core.errors import InputError
from sparkid3.core.options import Budget
from sparkid3.spark.columns import Roles


def _to_names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else TypeConverters.toListString(list(value))


_CONVERTERS: dict[Any, Callable[[Any], Any]] = {
    str: TypeConverters.toString,
    bool: TypeConverters.toBoolean,
    int: TypeConverters.toInt,
    float: TypeConverters.toFloat,
    Sequence[str]: _to_names,
}


def _converted(annotation: Any, value: Any) -> Any:
    """None always means that the parameter is not set."""
    for kind, convert in _CONVERTERS.items():
        if value is not None and annotation in (kind, kind | None):
            return convert(value)
    return value


def keyword_params[Init: Callable[..., None]](init: Init) -> Init:
    """For `__init__`. Only the keywords that were given count as set, as Spark expects."""

    @functools.wraps(init)
    def set_given(self: Configurable, **given: Any) -> None:
        init(self)
        self.setParams(**given)

    return set_given  # type: ignore[return-value]


class Configurable(Params):
    """Has a Spark `Param`, a getter and a setter for each keyword of `__init__`.

    The docstring's `Args` describe them. A model takes its estimator's, with `params_of=`.
    """

    _defaults: dict[str, Any]

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(**self._defaults)

    def __init_subclass__(cls, params_of: type[Configurable] | None = None) -> None:
        super().__init_subclass__()
        source = params_of or cls
        if not hasattr(vars(source).get("__init__"), "__wrapped__"):
            return
        _, *keywords = inspect.signature(source.__init__).parameters.values()
        entries = re.findall(r"(?m)^    (\w+): (.*(?:\n {8}.*)*)", source.__doc__ or "")
        docs = {name: " ".join(text.split()) for name, text in entries}
        cls._defaults = {k.name: _converted(k.annotation, k.default) for k in keywords}
        for keyword in keywords:
            name, convert = keyword.name, functools.partial(_converted, keyword.annotation)
            setattr(cls, name, Param(Params._dummy(), name, docs.get(name, ""), convert))
            suffix = name[0].upper() + name[1:]
            setattr(cls, f"get{suffix}", lambda self, name=name: self.value(name))
            setattr(cls, f"set{suffix}", lambda self, value, name=name: self._set(**{name: value}))

    def setParams(self, **params: Any) -> Self:
        """Set several parameters by keyword."""
        known = list(self._defaults)
        for name in params.keys() - known:
            nearest = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else f"It has {', '.join(known)}."
            raise InputError(f"{type(self).__name__} has no parameter {name}. {hint}")
        return self._set(**params)

    def value(self, name: str) -> Any:
        """The value of a parameter, or else its default."""
        return self.getOrDefault(name)


class TableParams(Configurable):
    """For estimators, which all have the parameters that say how a table is counted."""

    def _roles(self, insist: tuple[str, ...] = ()) -> Roles:
        return Roles(
            label=self.value("labelCol"),
            features=self.value("featureCols"),
            exclude=self.value("excludeCols") or (),
            categorical=self.value("categoricalCols") or (),
            weight=self.value("weightCol"),
            guards=not (self.hasParam("textbook") and self.value("textbook")),
            insist=insist,
            count=self.value("countCol"),
            label_bins=(self.value("labelBins") or "auto") if self.hasParam("labelBins") else None,
        )

    def _budget(self) -> Budget:
        return Budget(int(self.value("driverBudgetMB") * 2**20), self.value("maxCellsPerPass"))
