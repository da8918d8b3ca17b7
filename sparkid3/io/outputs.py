"""Writing results, which appear whole or not at all and replace only what we wrote."""

from __future__ import annotations

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from sparkid3.core.errors import InputError, require_choice
from sparkid3.io import catalog
from sparkid3.io.documents import (
    already_exists,
    check_parent,
    check_writable,
    draft_of,
    is_input,
    not_ours,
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
from sparkid3.io.options import FORMATS, format_of

MARKER = "_SPARKID3"  # lists the files of a directory that we wrote
_SEPARATORS = {"csv": ",", "tsv": "\t"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Spark's own formats stop at milliseconds.
_TIME_FORMATS = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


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
    directly: Callable[[str], None] | None = None,
) -> None:
    """Write rows to a path, or with `format="table"` to the catalog. `inputs` are never replaced.

    A name that ends in .csv, .tsv, .json or .jsonl (or that and .gz) becomes one file; any other
    becomes a directory, of Parquet unless `format` or the extension says otherwise. `directly`
    writes the same rows as Parquet into a local folder, faster than Spark would.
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
    one_file, zipped = _is_one_file(path, chosen), path.lower().endswith(".gz")
    target = files.resolve(path)
    draft = draft_of(target)
    try:
        if directly and chosen == "parquet" and isinstance(files, LocalFiles):
            directly(draft)
            files.write(f"{draft}/_SUCCESS", b"")
        else:
            _write_parts(frame, files.spark_path(draft), chosen, header=not one_file, zipped=zipped)
        if not files.exists(draft):
            raise InputError(
                f"The Spark Connect server does not share {path} with this machine, so the result "
                "cannot be put in place. Use a shared path or a catalog table."
            )
        check()  # the job may have run for hours
        if one_file:
            header = _csv([frame.columns], _SEPARATORS[chosen]) if chosen in _SEPARATORS else b""
            parts = [f"{draft}/{name}" for name in files.names(draft) if name.startswith("part-")]
            publish(files, target, gzip.compress(header) if zipped else header, parts)
        else:
            files.write(f"{draft}/{MARKER}", "\n".join(files.names(draft)).encode())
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
    format = format or format_of(path) or "parquet"
    require_choice("The output format", format, FORMATS)
    return "json" if format == "jsonl" else format


def _is_one_file(path: str, format: str) -> bool:
    return {format, format_of(path)} <= {"csv", "tsv", "json"}


def _csv(rows: Iterable[Sequence[object]], separator: str, line_end: str = "\n") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue().encode()


def _write_parts(frame: DataFrame, path: str, format: str, *, header: bool, zipped: bool) -> None:
    writer = frame.write.format("csv" if format in _SEPARATORS else format)
    if format not in ("parquet", "orc"):
        writer = writer.options(compression="gzip" if zipped else "none", **_TIME_FORMATS)
    if format == "json":
        writer = writer.option("ignoreNullFields", False)
    if format in _SEPARATORS:
        for column in frame.schema:
            if not isinstance(column.dataType, T.AtomicType):
                raise InputError(
                    f"Column {column.name!r} is {column.dataType.simpleString()}, which CSV "
                    "cannot hold. Write Parquet or JSON Lines instead."
                )
        writer = writer.options(
            sep=_SEPARATORS[format],
            header=header,
            escape='"',
            ignoreLeadingWhiteSpace=False,
            ignoreTrailingWhiteSpace=False,
        )
    writer.save(path)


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
