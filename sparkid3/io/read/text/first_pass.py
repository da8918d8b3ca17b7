"""Profiling a text table in the first way that reads all its rows without a fault."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from sparkid3.core.errors import InputError
from sparkid3.io.options import ReadOptions
from sparkid3.io.read.notes import Note
from sparkid3.io.read.text.layout import dialect_of, encoding_of, layout_of
from sparkid3.io.read.text.quoting import Dialect
from sparkid3.io.read.text.rows import RowFault, WrongEncoding
from sparkid3.io.read.text.scan import FAULT, FAULTS, REMARKS, Scan
from sparkid3.io.read.text.splits import MemoryText, TextFiles
from sparkid3.spark.tasks import collect, emit, messages


@dataclass(frozen=True)
class FirstPass:
    scan: Scan
    whole_files: bool
    findings: dict[int, Any]
    notes: list[Note]


def first_pass(files: TextFiles, partitions: list[str], options: ReadOptions) -> FirstPass:
    try:
        return _Attempts(files, partitions, options).run()
    except WrongEncoding:
        if options.encoding or "encoding" not in options.usual:
            raise
    return _Attempts(files, partitions, replace(options, encoding=options.usual["encoding"])).run()


class _Attempts:
    """Files are read in splits first, and whole only after a fault.

    A split that ends between rows proves that the next begins between rows, so a pass without a
    fault is right. A fault may come of a cut within a quoted cell, and whole files also give its
    line number. A backslash is taken for the escape if doubled quotes do not fit.
    """

    def __init__(self, files: TextFiles, partitions: list[str], options: ReadOptions) -> None:
        self._files, self._partitions, self._options = files, partitions, options
        self._encoding = encoding_of(files.first, files.head, options.encoding)
        self._text = files.head.decode(self._encoding, "replace").removeprefix("\ufeff")
        self._text = self._text.removesuffix("\ufffd")  # the head may stop within a character
        self._has_backslashes = '\\"' in self._text

    def run(self) -> FirstPass:
        dialect = dialect_of(self._files.first, self._text, self._options)
        escapes = [dialect.escape]
        if dialect.escape == '"' and not self._options.escape:
            escapes = ["\\", '"'] if self._options.usual.get("escape") == "\\" else ['"', "\\"]
        can_be_cut = "\n".encode(self._encoding) == b"\n" and b"\n" in self._files.head
        ways = [False, True] if can_be_cut and not isinstance(self._files, MemoryText) else [True]
        for whole_files in ways:
            faults: list[InputError] = []
            for escape in escapes:
                try:
                    if not faults or self._has_backslashes or escape == '"':
                        return self._attempt(replace(dialect, escape=escape), whole_files)
                except (RowFault, WrongEncoding) as fault:
                    faults.append(fault)
        raise faults[0]

    def _attempt(self, dialect: Dialect, whole_files: bool) -> FirstPass:
        files, options = self._files, self._options
        try:
            layout, notes = layout_of(files.first, self._text, self._encoding, dialect, options)
        except InputError:
            self._check_head()
            raise
        partitions = tuple(name for name in self._partitions if name not in layout.names)
        scan = Scan.of(replace(layout, partitions=partitions), options)
        if isinstance(files, MemoryText):
            findings = dict(scan.combine(scan.profiles(files.splits)))
        else:
            workload = files.workload(whole_files)
            splits = workload.splits
            partial = emit(workload.frame, lambda batches: scan.profiles(splits(batches)))
            # Spellings are merged on executors, so that the driver never holds a column's values.
            by_column = partial.repartition("key")
            findings = dict(collect(emit(by_column, lambda parts: scan.combine(messages(parts)))))
        self._has_backslashes |= bool(findings[REMARKS]["rows"]["backslash"])
        if FAULT in findings:
            kind, message = findings[FAULT]
            raise FAULTS[kind](message)
        is_plain = not findings[REMARKS]["rows"]["not plain"]
        scan = replace(scan, layout=replace(scan.layout, is_plain=is_plain))
        return FirstPass(scan, whole_files, findings, notes)

    def _check_head(self) -> None:
        """Bytes that are not text explain any other complaint about the first rows."""
        if "\ufffd" in self._text:
            line = self._text.partition("\ufffd")[0].count("\n") + 1
            raise WrongEncoding.at(self._files.first, line, self._encoding) from None
