"""--where and --sample. Both give the same rows each time Spark computes them."""

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from sparkid3.core.errors import InputError
from sparkid3.spark.columns import by_position
from sparkid3.spark.connect import is_connect

_TICKETS = 2**40


def where(frame: DataFrame, condition: str) -> DataFrame:
    try:
        kept = frame.where(condition)
        _ = kept.schema  # Connect looks at the condition only now
    except AnalysisException as error:
        reason = str(error).strip().partition("\n")[0].partition(" SQLSTATE")[0]
        raise InputError(f"--where {condition!r} cannot be used: {reason}") from None
    if not is_connect(frame.sparkSession) and not _is_deterministic(kept):
        raise InputError(f"--where {condition!r} picks other rows each time. Use --sample.")
    return kept


def _is_deterministic(filtered: DataFrame) -> bool:
    steps = filtered._jdf.queryExecution().analyzed().expressions()
    return all(steps.apply(i).deterministic() for i in range(steps.size()))


def sampled(frame: DataFrame, share: float, seed: int) -> DataFrame:
    """Copies of a row are numbered, so that they are not all kept or all dropped together."""
    rows = by_position(frame)
    content = "xxhash64(to_json(struct(*), map('timeZone', 'UTC'))) as content"
    copy = "row_number() over (partition by content order by content)"
    ticket = f"pmod(xxhash64('{seed}', content, {copy}), {_TICKETS}) as ticket"
    drawn = rows.selectExpr("*", content).selectExpr("*", ticket)
    kept = drawn.where(f"ticket < {round(share * _TICKETS)}")
    return kept.select(*rows.columns).toDF(*frame.columns)
