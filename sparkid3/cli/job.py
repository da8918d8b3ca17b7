"""What the commands share: Spark on demand, outputs checked before the work, and the record."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from sparkid3.cli.console import json_text, log, print_result
from sparkid3.cli.run_record import Record, record_beside, without_secrets
from sparkid3.cli.session import active_session, has_own_filesystem, spark_session
from sparkid3.cli.settings import Settings
from sparkid3.core.errors import InputError
from sparkid3.io.documents import check_writable, is_input, write_text
from sparkid3.io.filesystems import files_at, is_remote, path_text
from sparkid3.spark.connect import setting

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from sparkid3.core.results import Leak

_INPUTS = ("data", "config", "features_from")
_PRELOADED = ("sparkid3.io.tables", "sparkid3.ml.classifier")


class CheckFailed(Exception):
    """A --fail-on-... check has tripped."""


class Job:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self.record = Record(name, settings)
        self.overwrite = bool(settings.overwrite)
        self.reading: dict[str, str] = {}  # how the loaded model's training text was read
        self._record_path: str | None = settings.record
        self._claimed: list[str] = []
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: object) -> None:
        with self._resources:
            if error and "spark" in vars(self):
                from sparkid3.spark.executor_versions import blame_older_libraries

                blame_older_libraries(self.spark, error)
            if self._record_path and (error is None or isinstance(error, CheckFailed)):
                text = json_text(self.record.content(f"stopped: {error}" if error else "done"))
                write_text(self.spark_for(self._record_path), self._record_path, text, True)

    @cached_property
    def spark(self) -> SparkSession:
        preload = _PRELOADED if self.settings.data else ()
        with self.record.timed("start"):
            session = spark_session(self.name, bool(self.settings.verbose), preload)
            spark = self._resources.enter_context(session)
        self.record.facts["spark"] = {
            "version": spark.version,
            "master": setting(spark, "spark.master"),
            "application": setting(spark, "spark.app.id"),
            "shuffle_partitions": setting(spark, "spark.sql.shuffle.partitions"),
        }
        return spark

    def spark_for(self, path: str) -> SparkSession | None:
        """The session through which `path` is reached; None if it needs no Spark."""
        elsewhere = is_remote(path) or (has_own_filesystem() and not path.startswith("file:"))
        return self.spark if elsewhere or active_session() else None

    @property
    def inputs(self) -> list[str]:
        keys = _INPUTS if self.name == "train" else (*_INPUTS, "model")
        return [self.settings[key] for key in keys if key in self.settings]

    def claim(self, path: str) -> None:
        """Refuse an output that is an input, lies within one, or is another output."""
        from sparkid3.io.outputs import overlap

        spark = self.spark_for(path)
        target = files_at(spark, path).resolve(path_text(path))
        for source in self.inputs:
            # A remote input cannot overlap a local output, and reaching it would need Spark.
            comparable = is_remote(target) or not is_remote(source)
            if comparable and overlap(target, files_at(spark, source).resolve(path_text(source))):
                raise is_input(path, source)
        if target in self._claimed:
            raise InputError(f"Two results would be written to {path}. Give each its own path.")
        self._claimed.append(target)

    def claim_files(self, *paths: str | None) -> None:
        """Check these single files, and --record, before any work is done."""
        for path in (*paths, self.settings.record):
            if path is not None:
                self.claim(path)
                check_writable(self.spark_for(path), path, self.overwrite)

    def write(self, path: str, text: str) -> None:
        write_text(self.spark_for(path), path, text, self.overwrite)
        self.published(path)

    def published(self, path: str, record: str | None = "") -> None:
        """The record goes beside the first result, unless `record` is another place, or None."""
        log.info("Wrote %s.", without_secrets(path))
        self.record.facts["outputs"].append(path)
        if record is not None:
            self._record_path = self._record_path or record or record_beside(path)

    def counted(self, used: float, left_out: int = 0) -> None:
        self.record.facts["rows"] = {"used": used, "left_out": left_out}

    def check_leaks(self, leaks: Sequence[Leak]) -> None:
        if leaks and self.settings.fail_on_leak:
            found = "; ".join(f"{leak.feature!r} ({leak.reason})" for leak in leaks)
            raise CheckFailed(f"Likely leak: {found}.")

    def show(self, content: Any, *parts: object) -> None:
        """Print `parts`, or with --json `content`."""
        text = "\n\n".join(str(part) for part in parts if part)
        print_result(json_text(content) if self.settings.json else text)
