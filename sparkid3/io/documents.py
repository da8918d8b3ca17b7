"""Single files that appear whole or not at all."""

from __future__ import annotations

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sparkid3.core.errors import InputError
from sparkid3.io.filesystems import AnyPath, Files, LocalFiles, files_at, path_text, sibling

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def exists(spark: SparkSession | None, path: AnyPath) -> bool:
    path = path_text(path)
    return files_at(spark, path).exists(path)


def list_names(spark: SparkSession | None, directory: AnyPath) -> list[str]:
    """The sorted names in a directory, without unfinished files; none if it does not exist."""
    directory = path_text(directory)
    return [name for name in files_at(spark, directory).names(directory) if name[0] != "."]


def read_bytes(spark: SparkSession | None, path: AnyPath) -> bytes:
    path = path_text(path)
    files = files_at(spark, path)
    if not files.exists(path) or files.is_directory(path):
        raise InputError(f"There is no file {path}. Check the path.")
    return files.read(path)


def read_text(spark: SparkSession | None, path: AnyPath) -> str:
    try:
        return read_bytes(spark, path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Check the path.") from None


def check_writable(spark: SparkSession | None, path: AnyPath, overwrite: bool = False) -> None:
    """Raise now what writing a single file would raise after the work."""
    path = path_text(path)
    files = files_at(spark, path)
    if files.is_directory(path):
        raise InputError(f"{path} is a directory. Name a file.")
    if files.exists(path) and not overwrite:
        raise already_exists(path)
    check_parent(files, path)


def write_bytes(
    spark: SparkSession | None, path: AnyPath, content: bytes, overwrite: bool = False
) -> None:
    check_writable(spark, path, overwrite)
    files = files_at(spark, path_text(path))
    publish(files, files.resolve(path_text(path)), content)


def write_text(
    spark: SparkSession | None, path: AnyPath, text: str, overwrite: bool = False
) -> None:
    write_bytes(spark, path, text.encode(), overwrite)


def publish(files: Files, path: str, content: bytes, then: Sequence[str] = ()) -> None:
    draft = draft_of(path)
    try:
        files.write(draft, content, then)
        files.copy_access(path, draft)
        files.move(draft, path)
    finally:
        files.delete(draft)


def draft_of(path: str) -> str:
    """A hidden name beside `path`, from which one rename reaches it."""
    return sibling(path, ".{}." + uuid.uuid4().hex + ".draft")


def check_parent(files: Files, path: str) -> None:
    if isinstance(files, LocalFiles):
        parent = next(p for p in Path(files.resolve(path), "_").parents[1:] if p.exists())
        if not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise InputError(
                f"Cannot write {path}: {parent} is not a directory that you may write to. "
                "Choose another path."
            )


def already_exists(path: str) -> InputError:
    return InputError(
        f"{path} already exists. Choose another path, or replace it with --overwrite "
        "(overwrite=True, or write().overwrite() for a model)."
    )


def not_ours(path: str, stranger: str) -> InputError:
    return InputError(
        f"{path} holds {stranger!r}, which is not part of an earlier result of this kind, so it "
        "will not be replaced. Choose another path, or delete it yourself."
    )


def not_shared(place: str) -> InputError:
    """Tasks that do not share this machine's disk succeed, and leave their files on their own."""
    return InputError(
        f"Spark's tasks do not share {place} with this machine, so nothing was written there. "
        "Use a path that all machines share, such as one on HDFS or S3."
    )


def is_input(path: str, source: str) -> InputError:
    return InputError(f"The output {path} overlaps the input {source}. Write it somewhere else.")
