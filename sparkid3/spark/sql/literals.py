"""Texts and long lists as SQL. Spark parses each once, while it plans the query."""

from __future__ import annotations

import json

import numpy as np

_ELEMENT_TYPES = {"O": "string", "i": "long", "u": "long", "f": "double"}


def text_sql(text: str) -> str:
    """It travels as hexadecimal, so no character of a user's text can act as SQL."""
    return f"string(X'{text.encode().hex()}')"


def array_sql(values: np.ndarray) -> str:
    text = text_sql(json.dumps(values.tolist(), separators=(",", ":")))
    return f"from_json({text}, 'array<{_ELEMENT_TYPES[values.dtype.kind]}>')"
