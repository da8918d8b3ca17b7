"""Selections kept by date, and what changed between two of them."""

from dataclasses import dataclass
from datetime import date

from sparkid3.cli.console import log
from sparkid3.cli.dated_files import DatedFiles
from sparkid3.cli.job import Job
from sparkid3.cli.run_record import without_secrets
from sparkid3.core.display import Displayed, Section
from sparkid3.core.errors import InputError
from sparkid3.core.results import Selection
from sparkid3.formats.selection import selection_from_json
from sparkid3.io.documents import exists, read_text
from sparkid3.io.filesystems import files_at, path_text


@dataclass(frozen=True, repr=False)
class Changes(Displayed):
    since: str
    entered: list[str]
    left: list[str]
    moved: dict[str, tuple[int, int]]  # column -> its old and new place, from 1

    def sections(self) -> list[Section]:
        moved = [f"{name} ({old} to {new})" for name, (old, new) in self.moved.items()]
        kinds = {"entered": self.entered, "left": self.left, "moved": moved}
        found = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in kinds.items() if names)
        return [f"Since {self.since}, {found or 'nothing has changed'}."]


def changes_between(since: str, old: list[str], new: list[str]) -> Changes:
    """A column has moved only if its order among those that stayed is different."""
    before, after = [name for name in old if name in new], [name for name in new if name in old]
    return Changes(
        since,
        entered=[name for name in new if name not in old],
        left=[name for name in old if name not in new],
        moved={
            name: (old.index(name) + 1, new.index(name) + 1)
            for name, earlier in zip(after, before, strict=True)
            if name != earlier
        },
    )


class History:
    def __init__(self, job: Job, directory: str) -> None:
        self.job = job
        self.accepted = DatedFiles(job, directory, ".json")
        self.rejected = DatedFiles(job, directory, ".rejected.json")

    def latest(self, until: date = date.max) -> tuple[str, Selection] | None:
        """The last accepted selection up to that day, with its date."""
        days = self.accepted.days(until)
        return (days[-1], read_selection(self.job, self.accepted.path(days[-1]))) if days else None


def read_selection(job: Job, path: str) -> Selection:
    return selection_from_json(read_text(job.spark_for(path), path), path)


def apply_features_from(job: Job) -> dict | None:
    """Make --features-from's columns the run's features. Returns what a model should record."""
    settings, path = job.settings, job.settings.features_from
    if path is None:
        return None
    settings.refuse(["feature_cols"], "and --features-from both name the features. Give one")
    spark, history = job.spark_for(path), History(job, path)
    if exists(spark, path) and files_at(spark, path).is_directory(path_text(path)):
        if not (days := history.accepted.days()):
            raise InputError(f"{path} holds no accepted selection. Run `select --history` first.")
        path = history.accepted.path(days[-1])
    selection = read_selection(job, path)
    if not selection.features:
        raise InputError(
            f"The selection in {path} is empty ({selection.stop_reason}), so there is nothing to "
            "train on. Select again, perhaps with --num-features."
        )
    if selection.label.lower() != settings.label.lower():
        log.warning("The selection was made for another label, %r.", selection.label)
    categorical = [name for name in selection.categorical if name in selection.features]
    settings["feature_cols"] = selection.features
    settings["categorical_cols"] = [*(settings.categorical_cols or ()), *categorical]
    return {"source": without_secrets(path), **selection.to_dict()}
