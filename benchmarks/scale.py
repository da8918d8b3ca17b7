"""Growth with rows, classes, columns, values and executors, with a 2 GB driver."""

import json
import re
import urllib.request
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from pyspark.sql import SparkSession

from benchmarks.harness import Record, peak_memory, start_spark, timed
from benchmarks.tables import Shape, parquet_table
from sparkid3 import ID3Classifier, InfoGainSelector, rank_features, read_table

MEMORY = "2g"


def _warm_session(args: Namespace, master: str = "local[*]", ui: bool = False) -> SparkSession:
    spark = start_spark(MEMORY, master, ui)
    small = read_table(spark, parquet_table(args.work, Shape(rows=40_000, seed=99)))
    for _ in range(2):
        ID3Classifier(driverBudgetMB=0).fit(small)
    return spark


def _measured(work: str, run: Callable[[], object]) -> Record:
    with peak_memory() as peaks:
        result, seconds = timed(run)
    size = {"nodes": result.tree.n_nodes} if hasattr(result, "tree") else {}
    return {"work": work, "ours_s": seconds, **size, **peaks}


def _stages(spark: SparkSession) -> list[Record]:
    context = spark.sparkContext
    url = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages?status=complete"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return json.load(response)


def _by_level(stages: list[Record], wall: float, tasks: int) -> Record:
    """Spark's own figures for each level's jobs, which it knows by their description."""
    levels: dict[str, Record] = defaultdict(lambda: defaultdict(float))
    for stage in sorted(stages, key=lambda stage: stage["stageId"]):
        level = levels[re.sub("^sparkid3 train: ", "", stage.get("description", ""))]
        level["shuffled_mb"] += stage["shuffleWriteBytes"] / 1e6
        level["fetched_mb"] += stage["resultSize"] / 1e6
        level["read_from_cache_mb"] += stage["inputBytes"] / 1e6
        level["task_s"] += stage["executorRunTime"] / 1e3
    busy = sum(level["task_s"] for level in levels.values())
    rounded = {name: {k: round(v, 1) for k, v in level.items()} for name, level in levels.items()}
    return {"levels": rounded, "outside_tasks_s": round(wall - busy / tasks, 1)}


def rows(args: Namespace) -> Iterator[Record]:
    spark = _warm_session(args, ui=True)
    for times in (1, 10):
        path = parquet_table(args.work, Shape(rows=args.rows * times, files=8 * times))
        before = {stage["stageId"] for stage in _stages(spark)}
        record = _measured(
            f"train on {args.rows * times:,} rows",
            lambda path=path: ID3Classifier().fit(read_table(spark, path)),
        )
        stages = [stage for stage in _stages(spark) if stage["stageId"] not in before]
        yield record | _by_level(stages, record["ours_s"], spark.sparkContext.defaultParallelism)


def extremes(args: Namespace) -> Iterator[Record]:
    spark, base = _warm_session(args), Shape(rows=args.rows, seed=4)
    wide = parquet_table(args.work, replace(base, rows=args.rows // 25, columns=2000))
    tables = {
        "train, 2,000 columns": wide,
        "train, a 50,000-value column": parquet_table(args.work, replace(base, wide_values=50_000)),
        "train, 100 classes": parquet_table(args.work, replace(base, classes=100)),
    }
    yield _measured(
        "rank 2,000 columns", lambda: rank_features(read_table(spark, wide), "label").collect()
    )
    mrmr = InfoGainSelector(evaluator="mrmr", numFeatures=50)
    yield _measured("mRMR of 50 from 2,000 columns", lambda: mrmr.fit(read_table(spark, wide)))
    for work, path in tables.items():
        yield _measured(work, lambda path=path: ID3Classifier().fit(read_table(spark, path)))


def executors(args: Namespace) -> Iterator[Record]:
    for times in (1, 4):
        path = parquet_table(args.work, Shape(rows=args.rows * times, files=8 * times))
        seconds = []
        for count in (1, 2):
            spark = _warm_session(args, f"local-cluster[{count},1,1024]")
            seconds.append(timed(lambda s=spark, p=path: ID3Classifier().fit(read_table(s, p)))[1])
            spark.stop()
        work = f"two one-core executors against one, {args.rows * times:,} rows"
        yield {
            "work": work,
            "one_s": seconds[0],
            "two_s": seconds[1],
            "ratio": round(seconds[0] / seconds[1], 2),
        }
