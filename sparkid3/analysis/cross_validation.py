"""k-fold cross-validation that reads and encodes the table once."""

from dataclasses import replace

from pyspark.sql import DataFrame

from sparkid3.core.errors import InputError
from sparkid3.core.results import leak_lines, set_aside_lines
from sparkid3.core.stats.metrics import Evaluation, evaluate_tallies
from sparkid3.core.tree.holdout import accuracy_of, holdout_tally
from sparkid3.core.tree.leaf_values import positive_class, rarest_class, with_threshold
from sparkid3.core.tree.trainer import Trainer
from sparkid3.ml.classifier import ID3Classifier
from sparkid3.spark.columns import ColumnPlan, Roles, plan_columns
from sparkid3.spark.conditions import named
from sparkid3.spark.dataset import open_dataset
from sparkid3.spark.folds import assign_group_folds, assign_row_folds, fold_name, with_fold_column
from sparkid3.spark.frames import AnyFrame, spark_frame

MAX_FOLDS = 1_000


def check_folds(folds: int, group_col: str | None, time_col: str | None) -> None:
    if not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"The number of folds is {folds}; use 2 to {MAX_FOLDS:,}.")
    if group_col and time_col:
        raise InputError("Rows are divided either by group or by time. Give just one of the two.")


def cross_validate(
    classifier: ID3Classifier,
    df: AnyFrame,
    folds: int = 10,
    group_col: str | None = None,
    time_col: str | None = None,
) -> Evaluation:
    """The figures of all the held-out rows together.

    With `group_col`, rows that share a value stay on one side. With `time_col`, the rows are cut
    into `folds` + 1 periods, and each but the first is tested on a tree grown on the earlier ones.
    Neither column is a feature unless `featureCols` names it.
    """
    check_folds(folds, group_col, time_col)
    df = spark_frame(df)
    options, roles, key = classifier.check(), classifier._roles(), group_col or time_col
    if key and roles.features is None:
        roles = replace(roles, exclude=[*roles.exclude, key])
    plan, name = plan_columns(df, roles), fold_name()
    with_folds = _with_folds(df, plan, name, folds, key, in_order=bool(time_col))
    positive_label, threshold = classifier.value("positiveLabel"), classifier.value("threshold")
    plan, engine = with_fold_column(plan, name), classifier.value("engine")
    with open_dataset(
        with_folds, plan, "evaluate", engine, "quantile", classifier._budget()
    ) as data:
        stats, job = data.tree_stats, data.job
        trainer = Trainer(stats, options, classifier.value("classWeight"))
        trainer.check(positive_label, threshold)
        positive = positive_class(stats.label, positive_label, stats.totals)
        positive = rarest_class(stats.totals) if positive is None else positive
        fold = len(stats.features) - 1
        codes = list(range(1, stats.features[fold].width))
        if len(codes) < 2:
            raise InputError(
                f"There are too few {f'values of {key!r}' if key else 'rows'} to divide."
            )
        counter, tested = data.counter(stats=stats), []
        for code in codes[1:] if time_col else codes:
            job.report(f"fold {code} of {len(codes)}", (code - 1) / len(codes))
            others = [c for c in codes if c < code or (c > code and not time_col)]
            tree, tally = holdout_tally(trainer, counter, range(fold), fold, others, code)
            tree = with_threshold(tree, positive_label, threshold)
            tested.append((tree, tally / stats.unit))
    has_positive = positive_label is not None or len(stats.totals) == 2
    notes = set_aside_lines(stats.set_aside) + leak_lines(stats.leaks(range(fold)))
    if len(tested) < folds:
        notes.append(f"Only {len(tested)} of the {folds} folds had rows.")
    return replace(
        evaluate_tallies(tested, positive if has_positive else None),
        fold_accuracies=[accuracy_of(tree, tally) for tree, tally in tested],
        notes=notes,
    )


def _with_folds(
    df: DataFrame, plan: ColumnPlan, name: str, folds: int, key: str | None, in_order: bool
) -> DataFrame:
    if key is None:
        return assign_row_folds(df, plan, name, folds)
    (spec,) = plan_columns(df, Roles(plan.label.name, [key])).candidates
    if in_order and not spec.ordered:
        raise InputError(f"The time column {key!r} holds no dates, times or numbers. Cast it.")
    if in_order and not df.where(named(spec.name).isNull()).isEmpty():
        raise InputError(f"The time column {key!r} is null in some rows. Filter them out.")
    return assign_group_folds(df, spec, name, folds + in_order, in_order)
