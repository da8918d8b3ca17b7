"""Training, ranking and prediction beside MLlib, in one warm session."""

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

from benchmarks import mllib
from benchmarks.harness import Record, compared, median_of, start_spark, timed
from benchmarks.tables import Shape, csv_copy, make_part, parquet_table
from sparkid3 import ID3Classifier, ID3Evaluator, rank_features, read_table
from sparkid3.cli.main import main as command

ROOT = Path(__file__).parent.parent
PEER_MEMORY = "10g"  # MLlib's cache fits in memory; the scale section runs ours with 2g
HOLDOUT_ROWS = 400_000
FILTER = "label != 'no such class'"

Reader = Callable[[], DataFrame]


def _warm_session(folder: Path) -> SparkSession:
    spark = start_spark(PEER_MEMORY)
    path = str(parquet_table(folder, Shape(rows=40_000, seed=99)))
    mllib.accuracy(mllib.train(spark.read.parquet(path), min_rows=500), spark.read.parquet(path))
    mllib.rank(spark.read.parquet(path))
    for frame in (read_table(spark, path), read_table(spark, path).where(FILTER)):
        ID3Evaluator().evaluate(ID3Classifier(driverBudgetMB=0).fit(frame).transform(frame))
    return spark


def _train(
    work: str, ours: Reader, theirs: Reader, holdout: DataFrame, models: list | None = None
) -> Record:
    model, seconds = timed(lambda: ID3Classifier().fit(ours()))
    peer, peer_seconds = timed(lambda: mllib.train(theirs()))
    if models is not None:
        models += [model, peer]
    return compared(
        work,
        seconds,
        peer_seconds,
        ours_accuracy=round(ID3Evaluator().evaluate(model.transform(holdout)), 4),
        peer_accuracy=round(mllib.accuracy(peer, holdout), 4),
    )


def _train_on_shape(spark: SparkSession, work: str, folder: Path, shape: Shape) -> Record:
    path = str(parquet_table(folder, shape))
    holdout = spark.read.parquet(str(parquet_table(folder, shape, HOLDOUT_ROWS)))
    return _train(work, lambda: read_table(spark, path), lambda: spark.read.parquet(path), holdout)


def main_paths(args: Namespace) -> Iterator[Record]:
    spark, shape = _warm_session(args.work), Shape(rows=args.rows, seed=args.seed)
    path = str(args.table or parquet_table(args.work, shape))
    holdout = spark.read.parquet(str(args.holdout or parquet_table(args.work, shape, HOLDOUT_ROWS)))
    models: list = []

    def direct() -> DataFrame:
        return read_table(spark, path)

    def plain() -> DataFrame:
        return spark.read.parquet(path)

    def filtered() -> DataFrame:
        return plain().where(FILTER)

    first = _train("train from a Parquet path", direct, plain, holdout, models)
    yield first
    peer = timed(lambda: mllib.rank(plain()))[1]
    for work, frame in (("rank from a Parquet path", direct), ("rank any DataFrame", filtered)):
        ours = median_of(3, lambda frame=frame: rank_features(frame(), "label").collect())[1]
        yield compared(work, ours, peer)
    yield from _predict(args.work, path, direct, filtered, *models)
    # The filter keeps every row, so MLlib's time without it is a fair stand-in.
    _, ours = timed(lambda: ID3Classifier().fit(filtered()))
    yield compared("train from any DataFrame", ours, first["peer_s"])
    if not args.table:
        text = str(csv_copy(Path(path), args.work))
        readers = (lambda: read_table(spark, text), lambda: spark.read.csv(text, header=True))
        yield _train("train from CSV", *readers, holdout)
        small = spark.createDataFrame(make_part(shape, 1000, 1).to_pandas())
        ours = median_of(5, lambda: ID3Classifier().fit(small))[1]
        yield compared("fit on 1,000 rows", ours, median_of(5, lambda: mllib.train(small))[1])


def _predict(
    folder: Path, path: str, direct: Reader, filtered: Reader, model, peer
) -> Iterator[Record]:
    def seconds(transformer, read: Reader, kept: list[str]) -> float:
        def write() -> None:
            output = transformer.transform(read()).select(*kept, "prediction", "probability")
            output.write.mode("overwrite").parquet(str(folder / "predictions"))

        return timed(write)[1]

    saved, output, names = str(folder / "model"), str(folder / "predicted"), direct().columns
    peers = {"all columns": seconds(peer, direct, names), "predictions": seconds(peer, direct, [])}
    model.write().overwrite().save(saved)
    arguments = ["predict", path, "--model", saved, "--output", output, "--overwrite"]
    with redirect_stdout(sys.stderr):
        status, ours = timed(lambda: command(arguments))
    assert status == 0
    yield compared("predict command, all columns to Parquet", ours, peers["all columns"])
    for source, read in (("a Parquet path", direct), ("any DataFrame", filtered)):
        for what, kept in (("all columns", names), ("predictions", [])):
            work = f"transform of {source}, {what} to Parquet"
            yield compared(work, seconds(model, read, kept), peers[what])
    copy = direct().write.mode("overwrite")
    work = "Spark's plain copy of the table, with no model"
    yield compared(work, timed(lambda: copy.parquet(str(folder / "copy")))[1], peers["all columns"])


def half_numeric(args: Namespace) -> Iterator[Record]:
    shape = Shape(rows=args.rows, seed=args.seed, numeric=0.5)
    yield _train_on_shape(_warm_session(args.work), "train, half numeric", args.work, shape)


def other_shapes(args: Namespace) -> Iterator[Record]:
    spark, base = _warm_session(args.work), Shape(rows=args.rows)
    shapes = {
        "skewed, nulls, a fifth numeric, one file": replace(
            base, seed=2, skew=0.5, nulls=0.1, numeric=0.2, files=1
        ),
        "10 classes, a 200-value column, 2,000 files": replace(
            base, seed=3, classes=10, wide_values=200, files=2000
        ),
    }
    for work, shape in shapes.items():
        yield _train_on_shape(spark, f"train: {work}", args.work, shape)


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
