"""Each feature through Python, the command and spark-submit, on a small and a large table."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

from benchmarks.harness import BIN, ROOT, SUBMIT, Record, run_process, timed
from benchmarks.speed import NUMERIC_LABEL, relabelled, warm_session
from benchmarks.tables import Shape, parquet_table
from sparkid3 import (
    ID3Classifier,
    ID3Evaluator,
    ID3Model,
    ID3Regressor,
    InfoGainSelector,
    cross_validate,
    read_table,
    value_table,
)

FOLDS = 3
JOBS = {"rank": "rank_features", "select": "select_features"}


def _features(spark: SparkSession, path: Path, work: Path) -> dict[str, tuple[Callable, list]]:
    """For each feature, the Python call and the command's arguments. The first saves the model."""
    numbers, label = relabelled(path, work, "number", NUMERIC_LABEL), ["--label", "label"]
    saved, report, output = work / "model", work / "report.html", work / "predicted"
    table = partial(read_table, spark, path)

    def train() -> None:
        model = ID3Classifier().fit(table())
        model.write().overwrite().save(str(saved))
        report.write_text(model.tree.to_html())

    def scored(reasons: str = ""):
        return ID3Model.load(str(saved)).setReasonsCol(reasons).transform(table())

    return {
        "train, save and report": (
            train,
            ["train", path, *label, "--model", saved, "--report", report, "--overwrite"],
        ),
        "train a regression tree": (
            lambda: ID3Regressor().fit(read_table(spark, numbers)),
            ["train", numbers, *label, "--task", "regression"],
        ),
        "evaluate": (
            lambda: ID3Evaluator().report(scored()),
            ["evaluate", path, "--model", saved],
        ),
        f"cross-validate, {FOLDS} folds": (
            lambda: cross_validate(ID3Classifier(), table(), folds=FOLDS),
            ["evaluate", path, *label, "--folds", FOLDS],
        ),
        "value tables": (lambda: value_table(table(), "label"), ["rank", path, *label, "--values"]),
        "select": (lambda: InfoGainSelector().fit(table()), ["select", path, *label]),
        "predict with reasons": (
            lambda: scored("why").write.mode("overwrite").parquet(str(work / "written")),
            [
                "predict",
                path,
                "--model",
                saved,
                "--output",
                output,
                "--reasons-col=why",
                "--overwrite",
            ],
        ),
        "segments": (
            lambda: ID3Model.load(str(saved)).tree.segments(label="class0"),
            ["show", saved, "--format", "segments", "--positive-label", "class0"],
        ),
    }


def features(args: Namespace) -> Iterator[Record]:
    """Python runs in a warm session, while the other two include starting Spark."""
    spark = warm_session(args.work)
    for rows in (1000, args.rows):
        path = parquet_table(args.work, Shape(rows=rows, seed=args.seed))
        for work, (call, (name, *arguments)) in _features(spark, path, args.work).items():
            job = ROOT / "jobs" / f"{JOBS.get(name, name)}.py"
            ways = {
                "python_s": call,
                "command_s": partial(run_process, BIN / "sparkid3", name, *arguments),
            }
            if job.exists():
                ways["submit_s"] = partial(run_process, *SUBMIT, job, *arguments)
            yield {"work": work, "rows": rows} | {way: timed(run)[1] for way, run in ways.items()}
