"""The saved model that a command loads, and the table that it writes."""

from collections.abc import Callable, Sequence

from pyspark.sql import DataFrame

from sparkid3.cli.estimators import refuse_other_task
from sparkid3.cli.flags import Flag
from sparkid3.cli.job import Job
from sparkid3.io.outputs import check_table_writable, write_table
from sparkid3.io.store import load_model
from sparkid3.ml.classifier import ID3Model
from sparkid3.ml.regressor import ID3RegressionModel
from sparkid3.ml.tree_model import TreeModel


def load_tree_model(job: Job, overrides: Sequence[Flag]) -> TreeModel:
    path = job.settings.model
    metadata, _ = load_model(job.spark_for(path), path)
    is_regression = metadata["class"].endswith(f".{ID3RegressionModel.__name__}")
    refuse_other_task(job.settings, is_regression)
    model = (ID3RegressionModel if is_regression else ID3Model).load(path)
    model.setParams(**job.settings.params(overrides))
    job.reading = model.reading
    return model


def claim_table(job: Job) -> None:
    path, format = job.settings.output, job.settings.output_format
    if format != "table":
        job.claim(path)
    spark = job.spark if format in ("table", "delta") else job.spark_for(path)
    check_table_writable(spark, path, format=format, overwrite=job.overwrite, inputs=job.inputs)  # type: ignore[arg-type]


def publish_table(
    job: Job, rows: DataFrame, directly: Callable[[str], list[int]] | None = None
) -> None:
    path, format = job.settings.output, job.settings.output_format
    write_table(
        rows, path, format=format, overwrite=job.overwrite, inputs=job.inputs, directly=directly
    )
    job.published(path, record=None if format == "table" else "")
