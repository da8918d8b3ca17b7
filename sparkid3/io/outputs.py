"""Writing results, which appear whole or not at all and replace only what we wrote."""

from __future__ import annotations

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from pyspark.sql import DataFrame, SparkSession

from sparkid3.core.errors import InputError, require_choice
from sparkid3.io import catalog
from sparkid3.io.documents import (
    already_exists,
    check_parent,
    check_writable,
    draft_of,
    is_input,
    not_ours,
    not_shared,
    publish,
    write_bytes,
)
from sparkid3.io.filesystems import (
    AnyPath,
    Files,
    LocalFiles,
    files_at,
    has_gateway,
    is_remote,
    path_text,
    sibling,
)
from sparkid3.io.options import COMPRESSED, format_of
from sparkid3.io.write import delta
from sparkid3.io.write.parts import SEPARATORS, write_parts

MARKER = "_SPARKID3"  # lists the files of a directory that we wrote
FORMATS = ("parquet", "csv", "tsv", "json", "jsonl", "orc", "delta", "table")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_table_writable(
    spark: SparkSession,
    path: AnyPath,
    *,
    format: str | None = None,
    overwrite: bool = False,
    inputs: Iterable[AnyPath] = (),
) -> None:
    """Raise now what `write_table` would raise after the work."""
    path, sources = path_text(path), [path_text(source) for source in inputs]
    format = _format(path, format)
    if format == "table":
        catalog.check_writable(spark, path, overwrite, sources)
        return
    files = files_at(spark, path)
    for source in sources:
        reachable = has_gateway(spark) or not is_remote(source)
        if reachable and overlap(files.resolve(path), files_at(spark, source).resolve(source)):
            raise is_input(path, source)
    if _is_one_file(path, format):
        check_writable(spark, path, overwrite)
        return
    check_parent(files, path)
    names = {name for name in files.names(path) if not name.endswith(".crc")}
    if not overwrite and (names or (files.exists(path) and not files.is_directory(path))):
        raise already_exists(path)
    if format == "delta" and names:
        if delta.LOG not in names or not delta.is_ours(spark, files.spark_path(path)):
            raise not_ours(path, min(names))
        return
    written = files.read(f"{path}/{MARKER}").decode().splitlines() if MARKER in names else []
    if strangers := names - {MARKER, *written}:
        raise not_ours(path, min(strangers))


def write_table(
    frame: DataFrame,
    path: AnyPath,
    *,
    format: str | None = None,
    overwrite: bool = False,
    inputs: Iterable[AnyPath] = (),
    directly: Callable[[str], list[int]] | None = None,
) -> None:
    """Write rows to a path, or with `format="table"` to the catalog. `inputs` are never replaced.

    A name that ends in .csv, .tsv, .json or .jsonl (or that and .gz) becomes one file; any other
    becomes a directory, of Parquet unless `format` or the extension says otherwise. `directly`
    writes the same rows as Parquet into a local folder, faster than Spark would, and returns the
    numbers of its parts.
    """
    spark, path, inputs = frame.sparkSession, path_text(path), list(inputs)

    def check() -> None:
        check_table_writable(spark, path, format=format, overwrite=overwrite, inputs=inputs)

    check()
    chosen = _format(path, format)
    if chosen == "table":
        catalog.replace_table(frame, path)
        return
    files = files_at(spark, path)
    if chosen == "delta":
        delta.write_delta(frame, files.spark_path(path), exists=bool(files.names(path)))
        return
    one_file, zipped = _is_one_file(path, chosen), path.lower().endswith(".gz")
    target = files.resolve(path)
    draft = draft_of(target)
    try:
        if directly and chosen == "parquet" and isinstance(files, LocalFiles):
            _check_arrived(files, draft, directly(draft), path)
            files.write(f"{draft}/_SUCCESS", b"")
        else:
            tasks = write_parts(frame, files.spark_path(draft), chosen, not one_file, zipped)
            _check_arrived(files, draft, tasks, path)
        check()  # the job may have run for hours
        if one_file:
            header = _csv([frame.columns], SEPARATORS[chosen]) if chosen in SEPARATORS else b""
            parts = [f"{draft}/{name}" for name in files.names(draft) if name.startswith("part-")]
            publish(files, target, gzip.compress(header) if zipped else header, parts)
        else:
            files.write(f"{draft}/{MARKER}", "\n".join(files.names(draft)).encode())
            files.copy_access(target, draft)
            _replace_directory(files, draft, target)
    finally:
        files.delete(draft)


def write_report_csv(
    spark: SparkSession | None,
    path: AnyPath,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    overwrite: bool = False,
) -> None:
    """A small CSV file for people. Text that a spreadsheet would run gets a leading apostrophe."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
        return f"'{cell}" if risky else cell

    content = _csv(([inert(cell) for cell in row] for row in (header, *rows)), ",", "\r\n")
    write_bytes(spark, path, content, overwrite)


def _format(path: str, format: str | None) -> str:
    if (packed := COMPRESSED.search(path)) and packed[0].lower() != ".gz":
        raise InputError(f"{path} cannot be written as {packed[0]}. Use .gz, or no compression.")
    format = format or format_of(path) or "parquet"
    require_choice("The output format", format, FORMATS)
    return "json" if format == "jsonl" else format


def _is_one_file(path: str, format: str) -> bool:
    return {format, format_of(path)} <= {"csv", "tsv", "json"}


def _csv(rows: Iterable[Sequence[object]], separator: str, line_end: str = "\n") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue().encode()


def _check_arrived(files: Files, draft: str, tasks: list[int], path: str) -> None:
    found = {int(part[1]) for name in files.names(draft) if (part := re.match(r"part-(\d+)", name))}
    if not files.exists(draft) or not found >= set(tasks):
        raise not_shared(path)


def _replace_directory(files: Files, draft: str, target: str) -> None:
    """No filesystem of Hadoop's swaps directories, so the earlier one steps aside until the end."""
    earlier = sibling(target, "{}.sparkid3-earlier")
    if files.exists(target):
        files.delete(earlier)
        files.move(target, earlier)
    try:
        files.move(draft, target)
    finally:
        if files.exists(earlier) and not files.exists(target):
            files.move(earlier, target)
    files.delete(earlier)


def overlap(output: str, source: str) -> bool:
    """Whether one path is, or holds, the other. The source may be a glob."""
    return all(
        name == pattern or fnmatchcase(name, re.sub(r"\{.*\}", "*", pattern))
        for name, pattern in zip(output.split("/"), source.split("/"), strict=False)
    )
