"""Opening a command's DATA: its read options, its rows, and the columns that flags name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sparkid3.cli.arguments import SELECTOR
from sparkid3.cli.console import log
from sparkid3.cli.flags import COLUMNS, split_commas
from sparkid3.cli.job import Job
from sparkid3.cli.reading_flags import READING
from sparkid3.cli.settings import Settings
from sparkid3.core.data.schema import Feature
from sparkid3.core.errors import InputError
from sparkid3.io.documents import exists
from sparkid3.io.options import LISTED_FORMATS, ReadOptions, format_of
from sparkid3.io.read.remembered import as_trained

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from sparkid3.io.tables import Table

_COLUMN_LISTS = [flag for flag in SELECTOR if flag.kind is COLUMNS]
_SINGLE_COLUMNS = ("label", "weight_col", "count_col", "group_col", "time_col")


def check_data(job: Job) -> None:
    """Refuse what can be refused without opening the table."""
    settings, path = job.settings, job.settings.data
    ReadOptions(**settings.among(READING))
    if settings.sample is None:
        settings.refuse(["seed"], "goes with --sample")
    elif not 0 < settings.sample <= 1:
        raise InputError(f"--sample is {settings.sample}; use a share above 0 and at most 1.")
    is_plain_path = ("/" in path or format_of(path)) and not re.search(r"[*?[{]", path)
    is_local = settings.format in LISTED_FORMATS and job.spark_for(path) is None
    if is_plain_path and is_local and not exists(None, path):
        raise InputError(f"There is no file or directory {path}. Check the path.")


def open_to_learn(job: Job) -> DataFrame:
    """The rows. The flags that list columns are settled too, now that the names are known."""
    settings, texts = job.settings, job.settings.among(_COLUMN_LISTS)
    frame = _open(job, _learning_options(settings | _column_names(texts, ()))).frame
    names = _column_names(texts, frame.columns)
    settings.update(names)
    if names != _column_names(texts, ()):  # a comma has turned out to be part of a name
        frame = _open(job, _learning_options(settings)).frame
    return frame


def _learning_options(given: dict[str, Any]) -> ReadOptions:
    """Text is examined only in the columns that may take part."""
    settings = Settings(given)
    needed, features = _needed(settings), settings.feature_cols
    kept = {name.lower() for name in needed}
    return ReadOptions(
        **settings.among(READING),
        label_col=settings.label,
        text_cols=settings.categorical_cols or (),
        only_cols=features and [*features, *(settings.include_cols or ()), *needed],
        skip_cols=[name for name in settings.exclude_cols or () if name.lower() not in kept],
    )


def open_to_apply(job: Job, features: Sequence[Feature], keep_text: bool = False) -> Table:
    """Text is typed as in training. The model itself matches other letter case."""
    options = ReadOptions(
        **{"letter_case": "keep", **job.settings.among(READING)},
        only_cols=[*(feature.name for feature in features), *_needed(job.settings)],
        keep_text=keep_text,
    )
    return _open(job, as_trained(options, features, job.reading))


def _needed(settings: Settings) -> list[str]:
    """Columns that are no features but must be typed. Words that name no column do no harm."""
    words = re.findall(r"`((?:[^`]|``)+)`|(\w+)", settings.where or "")
    mentioned = [quoted.replace("``", "`") or plain for quoted, plain in words]
    return [*(settings[key] for key in _SINGLE_COLUMNS if key in settings), *mentioned]


def _column_names(lists: dict[str, list[str]], columns: Sequence[str]) -> dict[str, list[str]]:
    """Each text is one column's name if there is such a column, and otherwise a list of names."""
    whole = {column.lower() for column in columns}

    def names(text: str) -> list[str]:
        return [text] if text.lower() in whole else split_commas(text)

    return {key: [name for text in texts for name in names(text)] for key, texts in lists.items()}


def _open(job: Job, options: ReadOptions) -> Table:
    settings, spark = job.settings, job.spark
    from sparkid3.cli.row_filters import sampled, where
    from sparkid3.io.tables import open_table

    with job.record.timed("open"):
        table = open_table(spark, settings.data, options)
    for note in table.notes:
        log.info(str(note))
    job.record.facts["input"] = {
        "path": settings.data,
        "columns": len(table.frame.columns) - len(table.originals),
        "notes": [note.text for note in table.notes],
    }
    # Only the very frame that was opened is read by the direct route.
    if settings.where is not None:
        table = replace(table, frame=where(table.frame, settings.where))
    if settings.sample is not None and settings.sample < 1:
        table = replace(table, frame=sampled(table.frame, settings.sample, settings.seed or 0))
    return table
