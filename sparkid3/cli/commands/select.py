"""`select`: a subset search, alone or as one date of a history."""

import json
from dataclasses import asdict
from datetime import date, timedelta

from sparkid3.cli.arguments import SELECTOR
from sparkid3.cli.data import check_data, open_to_learn
from sparkid3.cli.history import History, changes_between
from sparkid3.cli.job import CheckFailed, Job
from sparkid3.cli.run_record import without_secrets
from sparkid3.cli.settings import Settings
from sparkid3.core.errors import InputError
from sparkid3.core.results import Selection
from sparkid3.formats.selection import selection_to_json
from sparkid3.ml.selector import InfoGainSelector


def run(job: Job, settings: Settings) -> None:
    InfoGainSelector(**settings.params(SELECTOR)).check()
    if settings.history is None:
        settings.refuse(["date", "fail_on_change"], "goes with --history")
    check_data(job)
    job.claim_files(settings.output, settings.report)
    history = None if settings.history is None else History(job, settings.history)
    standing = history and _standing(history, settings)

    selection = _search(job, standing[1] if standing else None)
    text = selection_to_json(selection)
    changes = standing and changes_between(standing[0], standing[1].features, selection.features)
    job.counted(selection.rows_used, selection.rows_left_out)
    job.record.facts["changes"] = changed = changes and asdict(changes)
    job.check_leaks(selection.leaks)

    result = json.loads(text) | {"changes": changed}
    if history and changes and settings.fail_on_change and (changes.entered or changes.left):
        history.rejected.write(settings.date, text.encode())
        job.show(result, selection, changes)
        raise CheckFailed(
            f"The selection has changed, and is set aside as {history.rejected.path(settings.date)}"
            ". To accept it, run again without --fail-on-change."
        )
    if history:
        history.accepted.write(settings.date, text.encode())
        job.published(history.accepted.path(settings.date))
    if settings.output:
        job.write(settings.output, text)
    if settings.report:
        from sparkid3.render.reports import selection_report

        job.write(settings.report, selection_report(selection, data=without_secrets(settings.data)))
    job.show(result, selection, changes)


def _standing(history: History, settings: Settings) -> tuple[str, Selection] | None:
    """The accepted selection that this run is compared with, and its date."""
    day = settings.setdefault("date", date.today())
    history.accepted.claim(day)
    # A rerun ignores its own entry, unless that is what --fail-on-change has to protect.
    standing = history.latest(day if settings.fail_on_change else day - timedelta(days=1))
    other = standing or history.latest()
    if other and other[1].label.lower() != settings.label.strip().lower():
        raise InputError(
            f"{settings.history} holds selections for {other[1].label!r}. Give each label a "
            "history of its own."
        )
    return standing


def _search(job: Job, previous: Selection | None) -> Selection:
    frame = open_to_learn(job)
    selector = InfoGainSelector(**job.settings.params(SELECTOR))
    with job.record.timed("select"):
        return selector.fit_after(frame, previous).selection
