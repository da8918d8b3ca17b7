"""The estimator that a command's settings describe."""

from typing import TYPE_CHECKING

from sparkid3.cli.arguments.trees import CLASSES_ONLY, CLASSIFIER, GROWING, QUANTILES, REGRESSOR
from sparkid3.cli.settings import Settings
from sparkid3.core.errors import require_choice
from sparkid3.core.options import ENGINES, checked_tree_options

if TYPE_CHECKING:
    from sparkid3.ml.classifier import ID3Classifier
    from sparkid3.ml.regressor import ID3Regressor


def check_tree_settings(settings: Settings) -> None:
    """Refuse what can be refused before PySpark is imported, which takes a while."""
    require_choice(
        "--task", settings.get("task", "classification"), ("classification", "regression")
    )
    refuse_other_task(settings, settings.task == "regression")
    engine = settings.get("engine", ENGINES[0])
    checked_tree_options(engine, settings.threshold, **settings.among(GROWING))


def refuse_other_task(settings: Settings, is_regression: bool) -> None:
    if is_regression:
        settings.refuse([flag.key for flag in CLASSES_ONLY], "is for classes, not a numeric label")
    else:
        settings.refuse([QUANTILES.key], "is for a numeric label (--task regression)")


def tree_estimator(settings: Settings) -> ID3Classifier | ID3Regressor:
    from sparkid3.ml.classifier import ID3Classifier
    from sparkid3.ml.regressor import ID3Regressor

    if settings.task == "regression":
        return ID3Regressor(**settings.params(REGRESSOR))
    return ID3Classifier(**settings.params(CLASSIFIER))
