"""Subset search beside plain PySpark, which runs one `groupBy` per candidate on cached data."""

import math
from argparse import Namespace
from collections.abc import Iterator, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.harness import Record, compared, start_spark, timed
from benchmarks.speed import PEER_MEMORY
from benchmarks.tables import Shape, parquet_table
from sparkid3 import InfoGainSelector, read_table
from sparkid3.core.results import Selection


def _entropy_left(frame: DataFrame, subset: Sequence[str]) -> float:
    """Rows times the label's entropy within the subset's groups, in bits."""
    cells = frame.groupBy(*subset, "label").count()
    count = F.col("count")
    groups = cells.groupBy(*subset).agg(
        (F.sum(count) * F.log(F.sum(count)) - F.sum(count * F.log(count))).alias("nats")
    )
    return groups.agg(F.sum("nats")).first()[0] / math.log(2)


def _replay(frame: DataFrame, selection: Selection, every: bool) -> Record:
    """Time the plain version along our path, and check that it would have picked the same.

    Unless `every`, a step times our pick and the runner-up, and their mean stands for all the
    step's candidates.
    """
    frame, names = frame.cache(), [name for name in frame.columns if name != "label"]
    rows, seconds = timed(frame.count)
    forward, same = selection.search == "forward", True
    current = set() if forward else set(names)
    for step in (step for step in selection.steps if step.action in ("add", "remove")):
        pick = step.features[0]
        candidates = [name for name in names if (name in current) != forward]
        tried = candidates if every else [pick, *(rival[0] for rival, _ in step.runners_up[:1])]
        runs = {
            n: timed(lambda n=n, c=current: _entropy_left(frame, sorted(c ^ {n}))) for n in tried
        }
        seconds += sum(took for _, took in runs.values()) / len(tried) * len(candidates)
        same &= runs[pick][0] <= min(left for left, _ in runs.values()) + 1e-9 * rows
        current = current ^ {pick}
    frame.unpersist()
    return {"peer": round(seconds, 1), "same_picks": same, "peer_sampled": not every}


def searches(args: Namespace) -> Iterator[Record]:
    spark = start_spark(PEER_MEMORY)
    cases = [
        ("warm-up", Shape(rows=40_000, seed=99), "forward", 3),
        ("forward selection of 10 of 30", Shape(rows=args.rows), "forward", 10),
        ("backward selection of 10 of 20", Shape(rows=args.rows // 5, columns=20), "backward", 10),
    ]
    for work, shape, search, wanted in cases:
        path = str(parquet_table(args.work, shape))
        selector = InfoGainSelector(search=search, numFeatures=wanted, textbook=True)
        model, seconds = timed(lambda s=selector, p=path: s.fit(read_table(spark, p)))
        selector.setTextbook(False)
        _, by_default = timed(lambda s=selector, p=path: s.fit(read_table(spark, p)))
        plain = _replay(spark.read.parquet(path), model.selection, args.every_candidate)
        if work != "warm-up":
            yield compared(work, seconds, **plain, ours_default_mode_s=by_default)
