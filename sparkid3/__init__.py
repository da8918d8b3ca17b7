"""ID3 decision trees and information-gain feature selection on Apache Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparkid3.version import __version__

if TYPE_CHECKING:
    from sparkid3.analysis.cross_validation import cross_validate
    from sparkid3.analysis.measures import (
        count_period,
        entropy,
        explain_gain,
        rank_features,
        rank_periods,
        ranking,
        redundancy,
        score_subset,
        value_table,
    )
    from sparkid3.core.errors import InputError
    from sparkid3.core.selection.evaluators import SubsetEvaluator
    from sparkid3.io.tables import read_table
    from sparkid3.ml.classifier import ID3Classifier, ID3Model
    from sparkid3.ml.evaluator import ID3Evaluator
    from sparkid3.ml.regressor import ID3RegressionModel, ID3Regressor
    from sparkid3.ml.selector import InfoGainSelector, InfoGainSelectorModel
    from sparkid3.tree import Tree

__all__ = [
    "ID3Classifier",
    "ID3Evaluator",
    "ID3Model",
    "ID3RegressionModel",
    "ID3Regressor",
    "InfoGainSelector",
    "InfoGainSelectorModel",
    "InputError",
    "SubsetEvaluator",
    "Tree",
    "__version__",
    "count_period",
    "cross_validate",
    "entropy",
    "explain_gain",
    "rank_features",
    "rank_periods",
    "ranking",
    "read_table",
    "redundancy",
    "score_subset",
    "value_table",
]

# Names load on first use, so that reading a saved tree does not wait for Spark to be imported.
_HOMES = {
    "ID3Classifier": "ml.classifier",
    "ID3Evaluator": "ml.evaluator",
    "ID3Model": "ml.classifier",
    "ID3RegressionModel": "ml.regressor",
    "ID3Regressor": "ml.regressor",
    "InfoGainSelector": "ml.selector",
    "InfoGainSelectorModel": "ml.selector",
    "InputError": "core.errors",
    "SubsetEvaluator": "core.selection.evaluators",
    "Tree": "tree",
    "cross_validate": "analysis.cross_validation",
    "read_table": "io.tables",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sparkid3' has no attribute {name!r}")
    return getattr(import_module(f"sparkid3.{_HOMES.get(name, 'analysis.measures')}"), name)


def __dir__() -> list[str]:
    return __all__
