"""The versioned JSON inside a saved model, and of a selection. Reading them needs no Spark."""

import json
from typing import Any

from sparkid3.core.errors import InputError
from sparkid3.core.results import Selection

_MODEL, _SELECTION = "sparkid3-model", "sparkid3-selection"
_VERSIONS = {_MODEL: 1, _SELECTION: 1}


def _wrapped(format: str, content: dict[str, Any]) -> dict[str, Any]:
    return {"format": format, "version": _VERSIONS[format], **content}


def _unwrapped(format: str, text: str, source: str) -> dict[str, Any]:
    try:
        content = json.loads(text)
        newer = content.pop("version") > _VERSIONS[format]
        is_ours = content.pop("format") == format
    except ValueError, KeyError, TypeError, AttributeError:
        is_ours = False
    if not is_ours:
        raise InputError(f"{source} is not a whole {format} document. Check the path.")
    if newer:
        raise InputError(f"{source} was saved by a newer version of sparkid3. Upgrade to load it.")
    return content


def class_name(metadata: dict[str, Any]) -> str:
    return metadata["class"].rpartition(".")[2]


def write_body(content: dict[str, Any]) -> str:
    return json.dumps(_wrapped(_MODEL, content), separators=(",", ":"), allow_nan=False)


def read_body(text: str, source: str) -> dict[str, Any]:
    return _unwrapped(_MODEL, text, source)


def selection_to_json(selection: Selection) -> str:
    return json.dumps(_wrapped(_SELECTION, selection.to_dict()), indent=1, allow_nan=False)


def selection_from_json(text: str, source: str) -> Selection:
    content = _unwrapped(_SELECTION, text, source)
    try:
        return Selection.from_dict(content)
    except KeyError, TypeError:
        raise InputError(f"The selection in {source} is damaged. Run `select` again.") from None
