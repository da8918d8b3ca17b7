"""Long lists as SQL. Spark parses each once, while it plans the query."""

from __future__ import annotations

import json

import numpy as np

_ELEMENT_TYPES = {"O": "string", "i": "long", "u": "long", "f": "double"}


def array_sql(values: np.ndarray) -> str:
    """The list travels as hexadecimal, so no character of a user's text can act as SQL."""
    text = json.dumps(values.tolist(), separators=(",", ":")).encode().hex()
    return f"from_json(string(X'{text}'), 'array<{_ELEMENT_TYPES[values.dtype.kind]}>')"
