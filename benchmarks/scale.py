"""Growth with rows, classes, columns, values and executors, with a 2 GB driver."""

import json
import os
import re
import time
import urllib.request
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import psutil
from pyspark.sql import SparkSession

from benchmarks.harness import Record, peak_memory, start_spark, timed
from benchmarks.tables import Shape, parquet_table
from sparkid3 import ID3Classifier, InfoGainSelector, rank_features, read_table

MEMORY = "2g"
# The codes of 50,000,000 rows would fit Spark's usual share of that heap, and never spill.
SPILLING = {"spark.memory.fraction": 0.2, "spark.ui.enabled": True}


def _warm_session(
    args: Namespace, master: str = "local[*]", settings: Record | None = None
) -> SparkSession:
    spark = start_spark(MEMORY, master, settings)
    small = read_table(spark, parquet_table(args.work, Shape(rows=40_000, seed=99)))
    for _ in range(2):
        ID3Classifier(driverBudgetMB=0).fit(small)
    return spark


def _measured(work: str, run: Callable[[], object]) -> Record:
    with peak_memory(SparkSession.active()) as peaks:
        result, seconds = timed(run)
    size = {"nodes": result.tree.n_nodes} if hasattr(result, "tree") else {}
    return {"work": work, "ours_s": seconds, **size, **peaks}


def _stages(spark: SparkSession) -> list[Record]:
    context = spark.sparkContext
    url = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages?status=complete"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return json.load(response)


def _by_level(stages: list[Record], finished: float) -> Record:
    """Spark's own figures for each level's jobs, which it knows by their description.

    A level's driver time is the gaps that follow its stages, in which none was running.
    """

    def moment(text: str) -> float:
        return datetime.fromisoformat(text.replace("GMT", "+00:00")).timestamp()

    levels: dict[str, Record] = defaultdict(lambda: defaultdict(float))
    stages = sorted(stages, key=lambda stage: stage["stageId"])
    next_starts = [*(moment(stage["submissionTime"]) for stage in stages[1:]), finished]
    for stage, next_start in zip(stages, next_starts, strict=True):
        level = levels[re.sub("^sparkid3 train: ", "", stage.get("description", ""))]
        level["shuffled_mb"] += stage["shuffleWriteBytes"] / 1e6
        level["fetched_mb"] += stage["resultSize"] / 1e6
        level["task_s"] += stage["executorRunTime"] / 1e3
        level["driver_s"] += next_start - moment(stage["completionTime"])
    return {name: {k: round(v, 1) for k, v in level.items()} for name, level in levels.items()}


def rows(args: Namespace) -> Iterator[Record]:
    spark = _warm_session(args, settings=SPILLING)
    for times in (1, 10):
        path = parquet_table(args.work, Shape(rows=args.rows * times, files=8 * times))
        before = {stage["stageId"] for stage in _stages(spark)}
        record = _measured(
            f"train on {args.rows * times:,} rows",
            lambda path=path: ID3Classifier().fit(spark.read.parquet(str(path))),
        )
        finished = time.time()
        stages = [stage for stage in _stages(spark) if stage["stageId"] not in before]
        yield record | {"levels": _by_level(stages, finished)}


def extremes(args: Namespace) -> Iterator[Record]:
    spark, base = _warm_session(args), Shape(rows=args.rows, seed=4)
    broad = replace(base, rows=args.rows // 25, columns=2000)
    wide = parquet_table(args.work, broad)
    tables = {
        "train, 2,000 columns": wide,
        "train, a 50,000-value column": parquet_table(args.work, replace(base, wide_values=50_000)),
        "train, 100 classes": parquet_table(args.work, replace(base, classes=100)),
        "train, 2,000 columns, half numeric": parquet_table(args.work, replace(broad, numeric=0.5)),
    }
    yield _measured(
        "rank 2,000 columns", lambda: rank_features(read_table(spark, wide), "label").collect()
    )
    mrmr = InfoGainSelector(evaluator="mrmr", numFeatures=50)
    yield _measured("mRMR of 50 from 2,000 columns", lambda: mrmr.fit(read_table(spark, wide)))
    for work, path in tables.items():
        yield _measured(work, lambda path=path: ID3Classifier().fit(read_table(spark, path)))


def _confine_executors() -> None:
    """Hold each executor and its Python workers to one processor, as a cluster manager would.

    Spark only limits their tasks, so a lone executor would borrow the idle processor.
    """
    everything = psutil.Process().children(recursive=True)
    found = [p for p in everything if any("ExecutorBackend" in word for word in p.cmdline())]
    for executor, core in zip(found, sorted(os.sched_getaffinity(0)), strict=False):
        for process in [executor, *executor.children(recursive=True)]:
            for thread in process.threads():
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(thread.id, {core})


def executors(args: Namespace) -> Iterator[Record]:
    sizes = {
        times: parquet_table(args.work, Shape(rows=args.rows * times, files=8 * times))
        for times in (1, 10)
    }
    seconds = defaultdict(list)
    for count in (1, 2):
        spark = _warm_session(
            args, f"local-cluster[{count},1,2048]", {"spark.executor.memory": "2g"}
        )
        for confined in (False, True) if hasattr(os, "sched_setaffinity") else (False,):
            if confined:
                _confine_executors()
            for times, path in sizes.items():
                _, took = timed(lambda s=spark, p=path: ID3Classifier().fit(read_table(s, p)))
                seconds[times, confined].append(took)
        spark.stop()
    for (times, confined), (one, two) in seconds.items():
        work = f"two one-core executors against one, {args.rows * times:,} rows"
        yield {
            "work": work,
            "confined": confined,
            "one_s": one,
            "two_s": two,
            "ratio": round(one / two, 2),
        }
