"""The saved model that a command loads, and the table that it writes."""

from collections.abc import Callable, Sequence

from pyspark.sql import DataFrame

from sparkid3.cli.flags import Flag
from sparkid3.cli.job import Job
from sparkid3.io.outputs import check_table_writable, write_table
from sparkid3.ml.classifier import ID3Model


def load_tree_model(job: Job, overrides: Sequence[Flag]) -> ID3Model:
    job.spark_for(job.settings.model)  # a remote model is loaded through the active session
    model = ID3Model.load(job.settings.model).setParams(**job.settings.params(overrides))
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
