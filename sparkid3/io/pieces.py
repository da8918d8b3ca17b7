"""A text file, or a byte range of one, read as blocks of whole UTF-8 lines. Runs on executors."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from sparkid3.core.errors import InputError, changed_input

BLOCK_BYTES = 16 << 20
HEAD_BYTES = 512 << 10
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Piece:
    """The lines of a file that begin at or after byte `start`, and before byte `end`."""

    path: str
    size: int
    start: int = 0
    end: int | None = None  # None for the piece that ends the file
    content: bytes | None = None  # the whole file, if it is not to be opened by its path
    modified: int | None = None


def read_head(piece: Piece, size: int = HEAD_BYTES) -> bytes:
    with _open(piece) as stream:
        return stream.read(size)


def read_blocks(piece: Piece, encoding: str, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """Each block ends with a line end."""
    decoder = codecs.getincrementaldecoder(encoding)()
    keeps_ascii = is_splittable(encoding)
    rest = b""
    try:
        for chunk in _chunks(piece, size):
            if not (keeps_ascii and chunk.isascii()):
                chunk = decoder.decode(chunk).encode()
            text = rest + chunk
            cut = (text.rfind(b"\n") + 1) or (text.rfind(b"\r") + 1)
            rest = text[cut:]
            if cut:
                yield text[:cut]
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise InputError(
            f"{piece.path} is not all {encoding} text ({error}). Name its encoding with "
            "--encoding (encoding=), such as cp1252."
        ) from None
    if rest:
        yield rest + b"\n"


def is_splittable(encoding: str) -> bool:
    """Whether a byte below 128 is always that ASCII character, so that lines can be found."""
    return codecs.lookup(encoding).name.startswith(("utf-8", "ascii", "cp125", "iso8859"))


def _chunks(piece: Piece, size: int) -> Iterator[bytes]:
    with _open(piece) as stream:
        if piece.start:
            stream.seek(piece.start - 1)
            stream.readline()
        if piece.end is None:
            yield from iter(lambda: stream.read(size), b"")
        elif stream.tell() < piece.end:
            yield stream.read(piece.end - 1 - stream.tell()) + stream.readline()


@contextmanager
def _open(piece: Piece) -> Iterator[IO[bytes] | Any]:
    try:
        with open(piece.path, "rb") if piece.content is None else io.BytesIO(piece.content) as raw:
            if piece.content is None and piece.modified != os.fstat(raw.fileno()).st_mtime_ns:
                raise changed_input()
            zipped = raw.read(2) == GZIP_MAGIC
            raw.seek(0)
            yield gzip.GzipFile(fileobj=raw) if zipped else raw
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {piece.path} ({error}). It must be complete, and readable at that path "
            "on every worker."
        ) from None
