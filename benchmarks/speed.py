"""Training, ranking and prediction beside MLlib and xgboost.spark, in one warm session."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

from benchmarks import mllib
from benchmarks.harness import (
    ROOT,
    SUBMIT,
    Record,
    around,
    compared,
    in_turns,
    run_process,
    start_spark,
    timed,
)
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

PEER_MEMORY = "10g"  # MLlib's cache fits in memory; the scale section runs ours with 2g
HOLDOUT_ROWS, PANDAS_ROWS = 400_000, 1_000_000
NUMERIC_LABEL = "pmod(hash(label), 10) + pmod(hash(f0), 4) + randn(0)"


def warm_session(folder: Path) -> SparkSession:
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


def relabelled(path: Path, folder: Path, name: str, label: str) -> Path:
    """A copy with another label, written once."""
    copy = folder / f"{path.stem}-{name}"
    if not (copy / "_SUCCESS").exists():
        _any_frame(path).withColumn("label", F.expr(label)).write.mode("overwrite").parquet(
            str(copy)
        )
    return copy


def _train(work: str, path: Path, holdout: Path, train_peer=mllib.train, **other_routes):
    """A record for any DataFrame and one for each other way to read the table, and both models."""
    models = []
    peer, peer_seconds, (seconds, *others) = around(
        lambda: train_peer(_any_frame(path)),
        lambda: models.append(ID3Classifier().fit(_any_frame(path))),
        *(lambda read=read: ID3Classifier().fit(read()) for read in other_routes.values()),
    )
    report = ID3Evaluator().report(models[-1].transform(_any_frame(holdout)))
    figures = {
        "ours_accuracy": round(report.accuracy, 4),
        "peer_accuracy": round(mllib.accuracy(peer, _any_frame(holdout)), 4),
        "leaves": models[-1].tree.n_leaves,
        "phases": models[-1].summary.seconds,
    }
    records = [compared(work, seconds, peer_seconds, **figures)]
    for name, own in zip(other_routes, others, strict=True):
        records.append(compared(f"the same from {name}", own, peer_seconds))
    return records, models[-1], peer


def main_paths(args: Namespace) -> Iterator[Record]:
    spark, (path, holdout) = warm_session(args.work), _tables(args)
    # MLlib would only be slower on CSV, so its time on Parquet is a safe stand-in.
    files = {"Parquet": path, "CSV": csv_copy(path, args.work)}
    routes = {name: partial(read_table, spark, own) for name, own in files.items()}
    records, model, peer = _train("train from any DataFrame", path, holdout, **routes)
    yield from records
    yield from _rank(spark, path)
    yield from _predict(args.work, path, model, peer)
    yield _score_pandas(path, model)
    small = spark.createDataFrame(make_part(Shape(seed=args.seed), 1000, 1))
    fits = partial(ID3Classifier().fit, small), partial(mllib.train, small)
    yield compared("fit on 1,000 rows", *in_turns(5, *fits))


def _rank(spark: SparkSession, path: Path) -> Iterator[Record]:
    scan, ranked, valued, direct = in_turns(
        3,
        lambda: _any_frame(path).write.format("noop").mode("overwrite").save(),
        lambda: rank_features(_any_frame(path), "label").collect(),
        lambda: value_table(_any_frame(path), "label"),
        lambda: rank_features(read_table(spark, path), "label").collect(),
    )
    for work, ours in {"rank any DataFrame": ranked, "rank from Parquet": direct}.items():
        yield {"work": work, "ours_s": ours, "scan_s": scan, "scans": round(ours / scan, 2)}
    yield {"work": "value table", "ours_s": valued, "times": round(valued / ranked, 2)}


def _predict(folder: Path, path: Path, model, peer) -> Iterator[Record]:
    def write(transformer, *kept: str) -> None:
        output = transformer.transform(_any_frame(path)).select("prediction", "probability", *kept)
        output.write.mode("overwrite").parquet(str(folder / "predictions"))

    explaining = model.copy().setReasonsCol("reasons")
    works = partial(write, model), partial(write, peer), partial(write, explaining, "reasons")
    plain, theirs, reasons = in_turns(2, *works)
    yield compared("transform of any DataFrame, predictions only", plain, theirs)
    yield {"work": "the same with reasons", "ours_s": reasons, "times": round(reasons / plain, 2)}
    saved, output = str(folder / "model"), str(folder / "predicted")
    model.write().overwrite().save(saved)
    arguments = ["predict", str(path), "--model", saved, "--output", output, "--overwrite"]
    with redirect_stdout(sys.stderr):
        status, ours = timed(lambda: command(arguments))
    assert status == 0
    theirs = timed(lambda: write(peer, *_any_frame(path).columns))[1]
    yield compared("predict command, all columns to Parquet", ours, theirs)


def _score_pandas(path: Path, model) -> Record:
    rows = pa.dataset.dataset(path).head(PANDAS_ROWS).to_pandas()
    labels, tree = rows.pop("label"), DecisionTreeClassifier(max_depth=16, min_samples_leaf=10)
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    peer = make_pipeline(encoder, tree).fit(rows[::5], labels[::5])
    seconds = in_turns(3, *(partial(each.predict_proba, rows) for each in (model.tree, peer)))
    return compared(f"predict_proba of {len(rows):,} pandas rows, against scikit-learn", *seconds)


def two_classes(args: Namespace) -> Iterator[Record]:
    warm_session(args.work)
    paths = parquet_table(args.work, Shape(rows=40_000, seed=99)), *_tables(args)
    label = f"if(label = '{_any_frame(paths[1]).selectExpr('min(label)').first()[0]}', 'yes', 'no')"
    mllib.train_xgboost(_any_frame(paths[0]).where("label != 'class0'"))
    path, holdout = (relabelled(each, args.work, "two", label) for each in paths[1:])
    work = "train on two classes, against xgboost.spark"
    yield from _train(work, path, holdout, mllib.train_xgboost)[0]


def smooth_label(args: Namespace) -> Iterator[Record]:
    warm_session(args.work)
    shape = Shape(rows=args.rows, seed=args.seed, numeric=0.5, smooth=True)
    mllib.train_xgboost(_any_frame(parquet_table(args.work, replace(shape, rows=40_000))))
    work = "train on a smooth label, half numeric, against xgboost.spark"
    yield from _train(work, *_tables(args, shape), mllib.train_xgboost)[0]


def regression(args: Namespace) -> Iterator[Record]:
    warm_session(args.work)
    path, holdout = (relabelled(p, args.work, "number", NUMERIC_LABEL) for p in _tables(args))
    models = []
    peer, theirs, (ours,) = around(
        lambda: mllib.train_regressor(_any_frame(path)),
        lambda: models.append(ID3Regressor().fit(_any_frame(path))),
    )
    ours_r2, peer_r2 = (
        round(ID3Evaluator(metricName="r2").evaluate(model.transform(_any_frame(holdout))), 4)
        for model in (models[-1], peer)
    )
    figures = {"ours_r2": ours_r2, "peer_r2": peer_r2, "phases": models[-1].summary.seconds}
    yield compared("train a regression tree", ours, theirs, **figures)


def half_numeric(args: Namespace) -> Iterator[Record]:
    warm_session(args.work)
    shape = Shape(rows=args.rows, seed=args.seed, numeric=0.5)
    yield from _train("train, half numeric", *_tables(args, shape))[0]


def other_shapes(args: Namespace) -> Iterator[Record]:
    warm_session(args.work)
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
        yield from _train(f"train: {work}", *_tables(args, shape))[0]


def whole_process(args: Namespace) -> Iterator[Record]:
    data, label = args.data and args.data / "adult.csv", "class"
    if not data:
        data, label = args.work / "small.csv", "label"
        pa.csv.write_csv(make_part(Shape(columns=14, classes=2, numeric=0.4), 32_561, 1), data)
    options = ["--label", label, "--model", args.work / "small-model", "--overwrite"]
    jobs = (
        [ROOT / "jobs" / "train.py", data, *options],
        [ROOT / "benchmarks" / "mllib.py", data, label, args.work / "small-peer"],
        [ROOT / "benchmarks" / "bare_job.py"],
    )
    ours, peer, bare = in_turns(3, *(partial(run_process, *SUBMIT, *job) for job in jobs))
    yield compared(f"whole spark-submit process on {data.name}", ours, peer, bare_job_s=bare)
