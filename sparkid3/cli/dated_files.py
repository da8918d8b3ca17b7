"""A directory that holds one file for each logical date."""

import re
from dataclasses import dataclass
from datetime import date

from sparkid3.cli.job import Job
from sparkid3.io.documents import check_writable, list_names, read_bytes, write_bytes
from sparkid3.io.filesystems import path_text


@dataclass(frozen=True)
class DatedFiles:
    job: Job
    directory: str
    suffix: str

    def path(self, day: date | str) -> str:
        return f"{path_text(self.directory)}/{day}{self.suffix}"

    def days(self, until: date = date.max) -> list[str]:
        """The dates up to `until` that have a file, oldest first."""
        names = list_names(self.job.spark_for(self.directory), self.directory)
        found = (re.fullmatch(rf"(\d{{4}}-\d\d-\d\d){re.escape(self.suffix)}", n) for n in names)
        return [match[1] for match in found if match and match[1] <= str(until)]

    def read(self, day: str) -> bytes:
        return read_bytes(self.job.spark_for(self.directory), self.path(day))

    def claim(self, day: date) -> None:
        self.job.claim(self.path(day))
        check_writable(self.job.spark_for(self.directory), self.path(day), overwrite=True)

    def write(self, day: date, content: bytes) -> None:
        """A rerun replaces its own date's file, so it needs no --overwrite."""
        write_bytes(self.job.spark_for(self.directory), self.path(day), content, overwrite=True)
