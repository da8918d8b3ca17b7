"""A model directory, seen as folders to which whole files can be added.

That is all that a Spark Connect client can do to the server's filesystem: it cannot name, rename
or delete a file. The model layout asks for no more, so it is the same everywhere.
"""

from __future__ import annotations

import uuid
from contextlib import suppress
from typing import TYPE_CHECKING

from sparkid3.core.errors import InputError
from sparkid3.io.documents import check_parent, publish
from sparkid3.io.filesystems import files_at, has_gateway, is_hidden, literal

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class FileDirectory:
    def __init__(self, spark: SparkSession | None, path: str) -> None:
        self._files = files_at(spark, path)
        self._path = self._files.resolve(path)

    def check_parent(self) -> None:
        check_parent(self._files, self._path)

    def entries(self) -> list[str]:
        """The names at the top; a plain file counts as holding itself."""
        if self._files.exists(self._path) and not self._files.is_directory(self._path):
            return [self._path]
        return self._files.names(self._path)

    def read(self, folder: str) -> dict[str, bytes]:
        directory = f"{self._path}/{folder}"
        names = [name for name in self._files.names(directory) if not is_hidden(name)]
        contents = {}
        for name in names:
            with suppress(FileNotFoundError):  # a newer save has just cleared it
                contents[name] = self._files.read(f"{directory}/{name}")
        return contents

    def add(self, folder: str, text: str) -> None:
        name = f"part-{uuid.uuid4().hex}.txt"
        try:
            publish(self._files, f"{self._path}/{folder}/{name}", f"{text}\n".encode())
        except FileNotFoundError:
            raise InputError(
                f"Another model was saved to {self._path} at the same time, and took this one's "
                "place. Give each run its own path."
            ) from None

    def discard_folder(self, folder: str) -> None:
        with suppress(OSError):  # another save may be clearing it, or still filling it
            self._files.delete(f"{self._path}/{folder}")

    def discard_file(self, folder: str, name: str) -> None:
        self._files.delete(f"{self._path}/{folder}/{name}")


class ConnectDirectory:
    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark, self._path = spark, path

    def check_parent(self) -> None:
        """The server's permissions show only when it writes."""

    def entries(self) -> list[str]:
        name = self._path.rpartition("/")[2]
        paths = [row.path for row in self._rows(self._path, "path")]
        return sorted({path.rpartition(f"/{name}/")[2].partition("/")[0] for path in paths})

    def read(self, folder: str) -> dict[str, bytes]:
        rows = self._rows(f"{self._path}/{folder}", "path", "content")
        return {row.path: bytes(row.content) for row in rows}

    def add(self, folder: str, text: str) -> None:
        writer = self._lines([text]).write.mode("append")
        writer.text(f"{self._path}/{folder}", compression="none")

    def discard_folder(self, folder: str) -> None:
        self._lines([]).write.mode("overwrite").text(f"{self._path}/{folder}")

    def discard_file(self, folder: str, name: str) -> None:
        """Superseded records stay, and lose to the newest."""

    def _lines(self, lines: list[str]) -> DataFrame:
        return self._spark.createDataFrame([(line,) for line in lines], "value string").coalesce(1)

    def _rows(self, path: str, *columns: str) -> list:
        from pyspark.errors import AnalysisException

        reader = self._spark.read.format("binaryFile").option("recursiveFileLookup", True)
        try:
            return reader.load(literal(path)).select(*columns).collect()
        except AnalysisException as error:
            if "PATH_NOT_FOUND" in str(error):
                return []
            raise


ModelDirectory = FileDirectory | ConnectDirectory


def model_directory(spark: SparkSession | None, path: str) -> ModelDirectory:
    if spark is None or has_gateway(spark):
        return FileDirectory(spark, path)
    return ConnectDirectory(spark, path)
