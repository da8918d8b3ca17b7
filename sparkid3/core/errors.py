"""The one error for faults in a user's input, and how names are looked up and quoted in it."""

from __future__ import annotations

import difflib
from collections.abc import Sequence


class InputError(ValueError):
    """A fault in the data or the arguments. The message names the cause and the remedy."""


def changed_input() -> InputError:
    return InputError(
        "The input changed between two passes over it, so its counts do not add up. It is "
        "non-deterministic (random values, a limit, a live source) or its files are being "
        "rewritten. Write it to Parquet first and use that copy."
    )


def find_column(name: str, columns: Sequence[str], role: str = "column") -> str:
    """The column that `name` means: itself, or else its only match regardless of case."""
    matches = [column for column in columns if column == name] or [
        column for column in columns if column.strip().lower() == name.strip().lower()
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"The {role} {name!r} matches several columns, {matches}. Rename one.")
    by_lower = {column.lower(): column for column in columns}
    nearest = difflib.get_close_matches(name.lower(), by_lower, n=1)
    if nearest:
        raise InputError(f"There is no {role} {name!r}. Did you mean {by_lower[nearest[0]]!r}?")
    shown = ", ".join(map(repr, columns[:20])) + (", ..." if len(columns) > 20 else "")
    raise InputError(f"There is no {role} {name!r}. The columns are {shown}.")


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; use one of {', '.join(choices)}.")
