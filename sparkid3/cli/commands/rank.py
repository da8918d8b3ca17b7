"""`rank`: the gain table, of a table's rows or of stored counts."""

from dataclasses import asdict, astuple, replace
from datetime import date
from typing import Any

from sparkid3.analysis.measures import (
    MAX_REDUNDANCY_COLUMNS,
    RANKING_SCHEMA,
    count_period,
    rank_periods,
    ranking,
    redundancy,
)
from sparkid3.cli.arguments.common import COUNTING, ROWS
from sparkid3.cli.arguments.selection import LABEL_BINS
from sparkid3.cli.artifacts import claim_table, publish_table
from sparkid3.cli.console import json_text, log
from sparkid3.cli.data import check_data, open_to_learn
from sparkid3.cli.dated_files import DatedFiles
from sparkid3.cli.job import Job
from sparkid3.cli.reading_flags import READING
from sparkid3.cli.run_record import without_secrets
from sparkid3.cli.settings import Settings
from sparkid3.core.errors import InputError, find_column
from sparkid3.core.options import ENGINES, check_engine
from sparkid3.core.results import (
    RankedFeature,
    Ranking,
    Redundancy,
    ValueRow,
    ValueTable,
    field_names,
)
from sparkid3.core.selection.ranking import rank_order
from sparkid3.formats.counts import counts_from_bytes, counts_to_bytes
from sparkid3.formats.envelope import RANKING
from sparkid3.io.outputs import write_report_csv
from sparkid3.spark.tasks import local_frame

_COUNTING = [LABEL_BINS, *COUNTING]
_VALUES_SCHEMA = (
    "feature string, bin string, rows double, share double, rate double, lift double, "
    "woe double, iv double"
)


def run(job: Job, settings: Settings) -> None:
    _check(job, settings)
    result, pairs = (_of_rows if settings.counts is None else _of_counts)(job, settings)
    job.counted(result.rows_used, result.rows_left_out)
    values = result.values if settings.get("values") else None
    content = RANKING.wrap(asdict(replace(result, values=values)))
    content["redundancy"] = pairs and asdict(pairs)
    if settings.output is not None:
        _write(job, result, values, content)
    if settings.report:
        from sparkid3.render.reports import ranking_report

        job.write(
            settings.report, ranking_report(result, pairs, data=without_secrets(settings.data))
        )
    between = pairs and f"Symmetric uncertainty between columns:\n\n{pairs}"
    job.show(content, result, values, between)


def _check(job: Job, settings: Settings) -> None:
    rank_order(settings.by, bool(settings.textbook))
    check_engine(settings.get("engine", ENGINES[0]))
    if not 2 <= settings.get("redundancy", 2) <= MAX_REDUNDANCY_COLUMNS:
        raise InputError(f"--redundancy compares 2 to {MAX_REDUNDANCY_COLUMNS} columns.")
    if settings.get("window", 1) < 1:
        raise InputError("--window is a number of periods, 1 or more.")
    if settings.counts is None:
        settings.require("data")
        settings.refuse(["date", "window"], "goes with --counts")
    else:
        settings.refuse(
            ["redundancy", "values", "positive_label"], "needs rows, and cannot go with --counts"
        )
    if settings.data is None:
        keys = [flag.key for flag in (*READING, *ROWS, *_COUNTING) if flag.key != "textbook"]
        settings.refuse(keys, "applies as rows are counted, so it needs DATA")
    else:
        settings.require("label", *(["date"] if settings.counts else []))
        check_data(job)
    if settings.output is None:
        settings.refuse(["output_format"], "goes with --output")
    elif not _document_format(settings):
        claim_table(job)
    job.claim_files(settings.output if _document_format(settings) else None, settings.report)


def _of_rows(job: Job, settings: Settings) -> tuple[Ranking, Redundancy | None]:
    frame = open_to_learn(job)
    options, positive = settings.among(_COUNTING), settings.positive_label
    with job.record.timed("rank"):
        result = ranking(frame, settings.label, by=settings.by, positive_label=positive, **options)
    job.check_leaks(result.leaks)
    if settings.redundancy is None:
        return result, None
    usable = [row.feature for row in result.features if row.feature not in result.set_aside]
    with job.record.timed("redundancy"):
        return result, redundancy(frame, settings.label, usable[: settings.redundancy], **options)


def _of_counts(job: Job, settings: Settings) -> tuple[Ranking, None]:
    stored, fresh = DatedFiles(job, settings.counts, ".npz"), {}
    if settings.data is not None:
        stored.claim(settings.date)
        frame = open_to_learn(job)
        with job.record.timed("count"):
            period = count_period(frame, settings.label, **settings.among(_COUNTING))
        fresh[str(settings.date)] = counts_to_bytes(period)
    days = sorted({*stored.days(settings.date or date.max), *fresh})
    days = days[-settings.window :] if settings.window else days
    if not days:
        until = f" up to {settings.date}" if settings.date else ""
        raise InputError(f"{settings.counts} holds no counts{until}. Give DATA to count a period.")
    periods = [counts_from_bytes(fresh.get(d) or stored.read(d), stored.path(d)) for d in days]
    result = rank_periods(periods, settings.by, bool(settings.textbook))
    find_column(settings.get("label", result.label), [result.label], "stored label")
    log.info("The window holds %d period(s), from %s to %s.", len(days), days[0], days[-1])
    job.record.facts["periods"] = days
    job.check_leaks(result.leaks)
    # Stored last, so that counts which disagree with the other periods never spoil the window.
    for content in fresh.values():
        stored.write(settings.date, content)
        job.published(stored.path(settings.date))
    return result, None


def _document_format(settings: Settings) -> str | None:
    """csv or json, which are written without Spark; None for any other output."""
    format = settings.output_format or (settings.output or "").rpartition(".")[2].lower()
    return format if format in ("csv", "json") else None


def _write(job: Job, result: Ranking, values: ValueTable | None, content: dict[str, Any]) -> None:
    rows = values.rows if values else result.features
    path, format = job.settings.output, _document_format(job.settings)
    if format == "json":
        job.write(path, json_text(content))
    elif format == "csv":
        header = field_names(ValueRow if values else RankedFeature)
        write_report_csv(job.spark_for(path), path, header, map(astuple, rows), job.overwrite)
        job.published(path)
    else:
        schema = _VALUES_SCHEMA if values else RANKING_SCHEMA
        publish_table(job, local_frame(job.spark, [asdict(row) for row in rows], schema))
