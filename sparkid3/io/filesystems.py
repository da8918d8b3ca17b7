"""The few file operations that we need, on this machine's disk or through Hadoop.

PySpark is not imported here, so that a local model can be shown without waiting for it.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparkid3.core.errors import InputError
from sparkid3.spark.connect import is_connect

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

AnyPath = str | os.PathLike[str]


class LocalFiles:
    def resolve(self, path: str) -> str:
        """The one name of a path, whichever way it was spelled."""
        return os.path.realpath(local_path(path))

    def spark_path(self, path: str) -> str:
        return "file:" + self.resolve(path)

    def exists(self, path: str) -> bool:
        return os.path.exists(local_path(path))

    def is_directory(self, path: str) -> bool:
        return os.path.isdir(local_path(path))

    def names(self, directory: str) -> list[str]:
        return sorted(os.listdir(local_path(directory))) if self.is_directory(directory) else []

    def read(self, path: str) -> bytes:
        return Path(local_path(path)).read_bytes()

    def write(self, path: str, content: bytes, then: Sequence[str] = ()) -> None:
        """Write `content`, followed by that of the files named in `then`."""
        target = Path(local_path(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as stream:
            stream.write(content)
            for source in then:
                with open(local_path(source), "rb") as part:
                    shutil.copyfileobj(part, stream)
            stream.flush()
            os.fsync(stream.fileno())

    def move(self, source: str, target: str) -> None:
        """Rename in one step. A file that is in the way is replaced."""
        os.replace(local_path(source), local_path(target))
        # Hadoop would check the new file against the checksum that it kept of the old one.
        self.delete(sibling(target, ".{}.crc"))

    def copy_access(self, source: str, target: str) -> None:
        """Give `target` the group and the permissions of `source`, if that exists."""
        if self.exists(source):
            with suppress(PermissionError, AttributeError):  # not our group, or no groups here
                os.chown(local_path(target), -1, os.stat(local_path(source)).st_gid)
            shutil.copymode(local_path(source), local_path(target))

    def delete(self, path: str) -> None:
        if self.is_directory(path):
            shutil.rmtree(local_path(path))
        else:
            Path(local_path(path)).unlink(missing_ok=True)


class HadoopFiles:
    def __init__(self, spark: Any, path: str) -> None:
        self._gateway = spark.sparkContext._gateway
        self._streams = spark._jvm.org.apache.commons.io.IOUtils
        self._hadoop = spark._jvm.org.apache.hadoop.fs
        self._path = self._hadoop.Path
        self._settings = spark._jsparkSession.sessionState().newHadoopConf()
        self._system = self._path(path).getFileSystem(self._settings)

    def is_local(self) -> bool:
        return self._system.getUri().getScheme() == "file"

    def resolve(self, path: str) -> str:
        return self._system.makeQualified(self._path(path)).toString()

    spark_path = resolve

    def exists(self, path: str) -> bool:
        return self._system.exists(self._path(path))

    def matches(self, pattern: str) -> bool:
        return bool(self._system.globStatus(self._path(pattern)))

    def is_directory(self, path: str) -> bool:
        return self._system.isDirectory(self._path(path))

    def names(self, directory: str) -> list[str]:
        if not self.is_directory(directory):
            return []
        entries = self._system.listStatus(self._path(directory))
        return sorted(entry.getPath().getName() for entry in entries)

    def read(self, path: str) -> bytes:
        if not self.exists(path):
            raise FileNotFoundError(path)
        with closing(self._system.open(self._path(path))) as stream:
            return bytes(self._streams.toByteArray(stream))

    def write(self, path: str, content: bytes, then: Sequence[str] = ()) -> None:
        with closing(self._system.create(self._path(path))) as stream:
            stream.write(content)
            for source in then:
                with closing(self._system.open(self._path(source))) as part:
                    self._streams.copyLarge(part, stream)

    def move(self, source: str, target: str) -> None:
        old, new = self._path(source), self._path(target)
        if self.exists(target):
            # Only FileContext can replace a file in one step.
            rename = getattr(self._hadoop, "Options$Rename")
            options = self._gateway.new_array(rename, 1)
            options[0] = rename.OVERWRITE
            context = self._hadoop.FileContext.getFileContext(self._system.getUri(), self._settings)
            context.rename(old, new, options)
        elif not self._system.rename(old, new):
            raise OSError(f"Could not rename {source} to {target}.")

    def copy_access(self, source: str, target: str) -> None:
        if self.exists(source):
            permission = self._system.getFileStatus(self._path(source)).getPermission()
            self._system.setPermission(self._path(target), permission)

    def delete(self, path: str) -> None:
        self._system.delete(self._path(path), True)


Files = LocalFiles | HadoopFiles


def has_gateway(spark: SparkSession | None) -> bool:
    return spark is not None and not is_connect(spark)


def files_at(spark: SparkSession | None, path: str) -> Files:
    """The filesystem that holds `path`. Without a JVM, only this machine's can be reached."""
    if has_gateway(spark):
        # Hadoop would take what comes before a colon in a file's name for a scheme.
        hadoop = HadoopFiles(spark, path if is_remote(path) or path.startswith("file:") else "/")
        return LocalFiles() if hadoop.is_local() else hadoop
    if is_remote(path):
        raise InputError(
            f"{path} is not on this machine, and only a classic Spark session can manage files "
            "there. Use a local path, or run this through spark-submit."
        )
    return LocalFiles()


def is_remote(path: str) -> bool:
    return bool(re.match(r"(?!file:)[a-zA-Z][\w+.-]+:/", path))


def path_text(path: AnyPath) -> str:
    text = os.path.expanduser(path)
    if not text.strip():
        raise InputError("The path is empty. Name a file or a directory.")
    return text.rstrip("/") or "/"


def sibling(path: str, pattern: str) -> str:
    """A path in the same directory, whose name is `pattern` around this one's."""
    directory, slash, name = path.rpartition("/")
    return directory + slash + pattern.format(name)


def literal(path: str) -> str:
    """`path` for Spark's readers, which would take some of its characters for a glob."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", path)


def unescaped(pattern: str) -> str:
    """The inverse of `literal`."""
    return re.sub(r"\\(.)", r"\1", pattern)


def is_hidden(name: str) -> bool:
    """Whether Spark passes over this entry of a directory."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def local_path(path: str) -> str:
    return re.sub(r"^file:(//)?", "", path)
