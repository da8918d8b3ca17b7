"""`evaluate`: a saved model on a table, or cross-validation."""

import uuid
from dataclasses import asdict, replace

from sparkid3.analysis.cross_validation import check_folds, cross_validate
from sparkid3.cli.arguments.common import BUDGET, COUNTING, LABEL
from sparkid3.cli.arguments.trees import (
    DECIDING,
    FEATURES_FROM,
    GROWING,
    TASK,
    VALIDATING,
)
from sparkid3.cli.artifacts import load_tree_model
from sparkid3.cli.data import check_data, open_to_apply, open_to_learn
from sparkid3.cli.estimators import check_tree_settings, tree_estimator
from sparkid3.cli.history import apply_features_from
from sparkid3.cli.job import Job
from sparkid3.cli.settings import Settings
from sparkid3.core.errors import InputError, find_column
from sparkid3.core.stats.metrics import Evaluation
from sparkid3.core.stats.regression_metrics import RegressionEvaluation
from sparkid3.ml.evaluator import ID3Evaluator

_FOR_TRAINING = [TASK, *VALIDATING, *COUNTING, *BUDGET, *GROWING, FEATURES_FROM]


def run(job: Job, settings: Settings) -> None:
    if settings.model is None and settings.label is None:
        raise InputError("Give --model to test a saved model, or --label to cross-validate.")
    evaluation = (_cross_validated if settings.model is None else _tested)(job, settings)
    job.counted(evaluation.rows)
    figure = "accuracy" if isinstance(evaluation, Evaluation) else "rmse"
    job.record.facts[figure] = getattr(evaluation, figure)
    job.show(asdict(evaluation), evaluation)


def _cross_validated(job: Job, settings: Settings) -> Evaluation | RegressionEvaluation:
    division = settings.get("folds", 10), settings.group_col, settings.time_col
    check_folds(*division)
    check_tree_settings(settings)
    check_data(job)
    job.claim_files()
    apply_features_from(job)
    frame = open_to_learn(job)
    with job.record.timed("evaluate"):
        return cross_validate(tree_estimator(settings), frame, *division)


def _tested(job: Job, settings: Settings) -> Evaluation | RegressionEvaluation:
    unused = [flag.key for flag in _FOR_TRAINING if flag.key not in ("weight_col", "count_col")]
    settings.refuse(unused, "is for cross-validation, and cannot go with --model")
    check_data(job)
    job.claim_files()
    model = load_tree_model(job, [LABEL, *DECIDING])
    flat = model.tree.flat
    label = replace(flat.label, name=settings.get("label", flat.label.name))
    frame = open_to_apply(job, [*(flat.features[i] for i in flat.used), label]).frame
    # The table may already hold predictions under the usual names.
    names = {name: uuid.uuid4().hex for name in ("predictionCol", "probabilityCol")}
    evaluator = ID3Evaluator(
        labelCol=find_column(label.name, frame.columns, "label column"),
        weightCol=settings.weight_col,
        countCol=settings.count_col,
        **names,
    )
    outputs = {
        "rawPredictionCol": "",
        "leafCol": "",
        "reasonsCol": "",
        "quantileCols": None,
        **names,
    }
    model.setParams(**{name: value for name, value in outputs.items() if model.hasParam(name)})
    with job.record.timed("evaluate"):
        return evaluator.report(model.transform(frame))
