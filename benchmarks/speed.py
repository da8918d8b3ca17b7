"""Training, ranking and prediction beside MLlib and xgboost.spark, in one warm session."""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import pyarrow as pa
import pyarrow.csv
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from benchmarks import mllib
from benchmarks.harness import Record, compared, median_of, start_spark, timed
from benchmarks.tables import Shape, csv_copy, make_part, parquet_table
from sparkid3 import (
    ID3Classifier,
    ID3Evaluator,
    ID3Regressor,
    rank_features,
    read_table,
    value_table,
)
from sparkid3.cli.main import main as command

ROOT = Path(__file__).parent.parent
PEER_MEMORY = "10g"  # MLlib's cache fits in memory; the scale section runs ours with 2g
HOLDOUT_ROWS = 400_000

type Reader = Callable[[], DataFrame]


def _warm_session(folder: Path) -> SparkSession:
    spark = start_spark(PEER_MEMORY)
    path = parquet_table(folder, Shape(rows=40_000, seed=99))
    mllib.accuracy(mllib.train(_any_frame(path), min_rows=500), _any_frame(path))
    for frame in (read_table(spark, path), _any_frame(path)):
        ID3Evaluator().evaluate(ID3Classifier(driverBudgetMB=0).fit(frame).transform(frame))
    return spark


def _any_frame(path: Path) -> DataFrame:
    """The table behind a filter that keeps every row, so that only Spark can read it."""
    return SparkSession.active().read.parquet(str(path)).where("label is not null")


def _tables(args: Namespace, shape: Shape | None = None) -> tuple[Path, Path]:
    """The table to train on, and fresh rows of it."""
    if args.table and not shape:
        return args.table, args.holdout
    shape = shape or Shape(rows=args.rows, seed=args.seed)
    return parquet_table(args.work, shape), parquet_table(args.work, shape, HOLDOUT_ROWS)


def _relabelled(path: Path, folder: Path, name: str, label: str) -> Path:
    """A copy with another label, written once."""
    copy = folder / f"{path.stem}-{name}"
    if not (copy / "_SUCCESS").exists():
        _any_frame(path).withColumn("label", F.expr(label)).write.mode("overwrite").parquet(
            str(copy)
        )
    return copy


def _train(work: str, read: Reader, holdout: Path, train_peer=mllib.train):
    model, seconds = median_of(3, lambda: ID3Classifier().fit(read()))
    peer, peer_seconds = timed(lambda: train_peer(read()))
    report = ID3Evaluator().report(model.transform(_any_frame(holdout)))
    figures = {
        "ours_accuracy": round(report.accuracy, 4),
        "peer_accuracy": round(mllib.accuracy(peer, _any_frame(holdout)), 4),
        "leaves": model.tree.n_leaves,
        "phases": model.summary.seconds,
    }
    return compared(work, seconds, peer_seconds, **figures), model, peer


def main_paths(args: Namespace) -> Iterator[Record]:
    spark, (path, holdout) = _warm_session(args.work), _tables(args)
    general = partial(_any_frame, path)
    first, model, peer = _train("train from any DataFrame", general, holdout)
    yield first
    ours = median_of(3, lambda: ID3Classifier().fit(read_table(spark, path)))[1]
    yield compared("train from a Parquet path", ours, first["peer_s"])
    # MLlib would only be slower on CSV, so its time on Parquet is a safe stand-in.
    text = csv_copy(path, args.work)
    ours = median_of(3, lambda: ID3Classifier().fit(read_table(spark, text)))[1]
    yield compared("train from one CSV file", ours, first["peer_s"])
    scan = median_of(3, lambda: general().write.format("noop").mode("overwrite").save())[1]
    for work, run in {
        "rank any DataFrame": lambda: rank_features(general(), "label").collect(),
        "value table of any DataFrame": lambda: value_table(general(), "label"),
        "rank from a Parquet path": lambda: rank_features(
            read_table(spark, path), "label"
        ).collect(),
    }.items():
        ours = median_of(3, run)[1]
        yield {"work": work, "ours_s": ours, "scan_s": scan, "scans": round(ours / scan, 2)}
    yield from _predict(args.work, path, model, peer)
    small = spark.createDataFrame(make_part(Shape(seed=args.seed), 1000, 1))
    ours = median_of(5, lambda: ID3Classifier().fit(small))[1]
    yield compared("fit on 1,000 rows", ours, median_of(5, lambda: mllib.train(small))[1])


def _predict(folder: Path, path: Path, model, peer) -> Iterator[Record]:
    def seconds(transformer, *kept: str) -> float:
        def write() -> None:
            output = transformer.transform(_any_frame(path)).select(
                "prediction", "probability", *kept
            )
            output.write.mode("overwrite").parquet(str(folder / "predictions"))

        return timed(write)[1]

    plain = seconds(model)
    yield compared("transform of any DataFrame, predictions only", plain, seconds(peer))
    with_reasons = seconds(model.copy().setReasonsCol("reasons"), "reasons")
    yield {"work": "the same with reasons", "ours_s": with_reasons, "times": with_reasons / plain}
    saved, output = str(folder / "model"), str(folder / "predicted")
    model.write().overwrite().save(saved)
    arguments = ["predict", str(path), "--model", saved, "--output", output, "--overwrite"]
    with redirect_stdout(sys.stderr):
        status, ours = timed(lambda: command(arguments))
    assert status == 0
    theirs = seconds(peer, *_any_frame(path).columns)
    yield compared("predict command, all columns to Parquet", ours, theirs)


def two_classes(args: Namespace) -> Iterator[Record]:
    _warm_session(args.work)
    paths = parquet_table(args.work, Shape(rows=40_000, seed=99)), *_tables(args)
    label = f"if(label = '{_any_frame(paths[1]).selectExpr('min(label)').first()[0]}', 'yes', 'no')"
    mllib.train_xgboost(_any_frame(paths[0]).where("label != 'class0'"))
    path, holdout = (_relabelled(each, args.work, "two", label) for each in paths[1:])
    work = "train on two classes, against xgboost.spark"
    yield _train(work, partial(_any_frame, path), holdout, mllib.train_xgboost)[0]
    path, holdout = _tables(args, Shape(rows=args.rows, seed=args.seed, numeric=0.5, smooth=True))
    work = "train on a smooth label, half numeric, against xgboost.spark"
    yield _train(work, partial(_any_frame, path), holdout, mllib.train_xgboost)[0]


def regression(args: Namespace) -> Iterator[Record]:
    _warm_session(args.work)
    label = "pmod(hash(label), 10) + pmod(hash(f0), 4) + randn(0)"
    path, holdout = (_relabelled(each, args.work, "number", label) for each in _tables(args))
    model, ours = median_of(3, lambda: ID3Regressor().fit(_any_frame(path)))
    peer, theirs = timed(lambda: mllib.train_regressor(_any_frame(path)))
    r2 = [
        ID3Evaluator(metricName="r2").evaluate(m.transform(_any_frame(holdout)))
        for m in (model, peer)
    ]
    yield compared("train a regression tree", ours, theirs, ours_r2=r2[0], peer_r2=r2[1])


def half_numeric(args: Namespace) -> Iterator[Record]:
    _warm_session(args.work)
    path, holdout = _tables(args, Shape(rows=args.rows, seed=args.seed, numeric=0.5))
    yield _train("train, half numeric", partial(_any_frame, path), holdout)[0]


def other_shapes(args: Namespace) -> Iterator[Record]:
    _warm_session(args.work)
    base = Shape(rows=args.rows)
    shapes = {
        "skewed, nulls, a fifth numeric, one file": replace(
            base, seed=2, skew=0.5, nulls=0.1, numeric=0.2, files=1
        ),
        "10 classes, a 200-value column, 2,000 files": replace(
            base, seed=3, classes=10, wide_values=200, files=2000
        ),
    }
    for work, shape in shapes.items():
        path, holdout = _tables(args, shape)
        yield _train(f"train: {work}", partial(_any_frame, path), holdout)[0]


def whole_process(args: Namespace) -> Iterator[Record]:
    data, label = args.data and args.data / "adult.csv", "class"
    if not data:
        data, label = args.work / "small.csv", "label"
        pa.csv.write_csv(make_part(Shape(columns=14, classes=2, numeric=0.4), 32_561, 1), data)
    submit = [str(Path(sys.executable).with_name("spark-submit")), "--master", "local[*]"]
    submit += ["--conf", "spark.ui.enabled=false"]
    options = ["--label", label, "--model", args.work / "small-model", "--overwrite"]
    jobs = (
        [ROOT / "jobs" / "train.py", data, *options],
        [ROOT / "benchmarks" / "mllib.py", data, label, args.work / "small-peer"],
        [ROOT / "benchmarks" / "bare_job.py"],
    )
    run = partial(subprocess.run, check=True, capture_output=True)
    # Taking turns spreads the machine's slow spells over all three.
    rounds = [[timed(partial(run, submit + job))[1] for job in jobs] for _ in range(3)]
    ours, peer, bare = map(median, zip(*rounds, strict=True))
    yield compared(f"whole spark-submit process on {data.name}", ours, peer, bare_job_s=bare)
