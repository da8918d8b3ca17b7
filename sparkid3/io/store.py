"""Saving and loading models, so that no failure leaves a wrong one or loses the earlier one.

    PATH/body-<id>/part-*.txt   the body, written first
    PATH/metadata/part-*.txt    one line of JSON: Spark's metadata, and our record of the body

The metadata file's arrival is the only commit point. Earlier saves are cleared after it, and while
several are present the highest generation is the model. A body's id holds its generation, so a
save outranks every body that it sees, and can clear them even if one is still being written.
"""

from __future__ import annotations

import hashlib
import json
import re
import secrets
from typing import TYPE_CHECKING, Any

from sparkid3.core.errors import InputError
from sparkid3.io.documents import already_exists, not_ours
from sparkid3.io.filesystems import AnyPath, path_text
from sparkid3.io.model_directory import ModelDirectory, model_directory

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LAYOUT = 1
_RECORD = "sparkid3Store"
_BODY = re.compile(r"body-[0-9a-f]{32}")
_NUMBERED_BODY = re.compile(r"body-0{8}([0-9a-f]{8})")  # the first release's ids were all random


def check_model_writable(
    spark: SparkSession | None, path: AnyPath, overwrite: bool = False
) -> None:
    """Raise now what `save_model` would raise after the work."""
    path = path_text(path)
    _earlier_saves(model_directory(spark, path), path, overwrite)


def save_model(
    spark: SparkSession | None,
    path: AnyPath,
    metadata: dict[str, Any],
    body: str,
    overwrite: bool = False,
) -> None:
    path = path_text(path)
    directory = model_directory(spark, path)
    old_bodies, old_files = _earlier_saves(directory, path, overwrite)
    old_records = [_parse(content).get(_RECORD, {}) for content in old_files.values()]
    generations = [old.get("generation", 0) for old in old_records]
    generations += [int(found[1], 16) for found in map(_NUMBERED_BODY.match, old_bodies) if found]
    generation = 1 + max(generations, default=0)
    record: dict[str, Any] = {
        "layout": LAYOUT,
        "generation": generation,
        "body": f"body-{generation:016x}{secrets.token_hex(8)}",
        "sha256": _checksum(json.loads(json.dumps(metadata)), f"{body}\n".encode()),
    }
    directory.add(record["body"], body)
    # The record comes first, so that even a truncated file is known to be ours.
    directory.add("metadata", json.dumps({_RECORD: record, **metadata}))
    for name in old_files:
        directory.discard_file("metadata", name)
    for folder in old_bodies:
        directory.discard_folder(folder)


def load_model(spark: SparkSession | None, path: AnyPath) -> tuple[dict[str, Any], str]:
    """The metadata and the body that `save_model` was given."""
    path = path_text(path)
    directory = model_directory(spark, path)
    contents = directory.read("metadata").values()
    if not contents or not all(map(_is_ours, contents)):
        raise _no_model(directory, path)
    saves = [_parse(content) for content in contents]
    try:
        if any(save[_RECORD]["layout"] > LAYOUT for save in saves):
            raise InputError(
                f"The model at {path} was saved by a newer version of sparkid3. Upgrade to load it."
            )
        metadata = max(saves, key=lambda save: (save[_RECORD]["generation"], save[_RECORD]["body"]))
        record = metadata.pop(_RECORD)
        body = b"".join(directory.read(record["body"]).values())
        if _checksum(metadata, body) != record["sha256"]:
            raise _damaged(path)
    except KeyError, TypeError:
        raise _damaged(path) from None
    return metadata, body[:-1].decode()


def _earlier_saves(
    directory: ModelDirectory, path: str, overwrite: bool
) -> tuple[list[str], dict[str, bytes]]:
    """The body folders and metadata files that a save replaces. Nothing else is ever deleted."""
    directory.check_parent()
    entries = directory.entries()
    bodies = [name for name in entries if _BODY.fullmatch(name)]
    others = [name for name in entries if name not in (*bodies, "metadata")]
    files = directory.read("metadata")
    # Bodies alone are what a killed first save leaves, and must not block its rerun.
    if (files or others) and not overwrite:
        raise already_exists(path)
    unexplained = "metadata" in entries and not bodies and not any(files.values())
    if unexplained or not all(map(_is_ours, files.values())):
        raise not_ours(path, "metadata")
    if others and not files:
        raise not_ours(path, others[0])
    return bodies, files


def _is_ours(content: bytes) -> bool:
    return f'{{"{_RECORD}"'.encode().startswith(content[: len(_RECORD) + 3]) or (
        _RECORD in _parse(content)
    )


def _parse(content: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(content))
    except ValueError, TypeError:
        return {}


def _checksum(metadata: dict[str, Any], body: bytes) -> str:
    return hashlib.sha256(json.dumps(metadata, sort_keys=True).encode() + body).hexdigest()


def _no_model(directory: ModelDirectory, path: str) -> InputError:
    entries = directory.entries()
    if not entries:
        return InputError(f"There is no model at {path}. Check the path, or train one first.")
    if any(map(_BODY.fullmatch, entries)):
        return _damaged(path)
    return InputError(f"{path} is not a sparkid3 model. Name the directory that one was saved to.")


def _damaged(path: str) -> InputError:
    return InputError(
        f"The model at {path} is incomplete or damaged. Copy the whole directory again, or "
        "train it again."
    )
