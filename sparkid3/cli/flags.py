"""What a flag is, and how its value is read from the command line."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any


@dataclass(frozen=True)
class Kind:
    metavar: str
    parse: Callable[[str], Any]
    toml_types: tuple[type, ...]
    description: str  # for a setting of the wrong type
    many: bool = False


@dataclass(frozen=True)
class Flag:
    name: str  # as in a settings file; the flag is `--name`
    kind: Kind
    help: str
    bare: Any = None  # its value when none follows it

    @property
    def key(self) -> str:
        return self.name.replace("-", "_")


def split_commas(text: str) -> list[str]:
    """As a line of CSV, so that double quotes protect a comma."""
    return next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))


def class_weights(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    pairs = (pair.rsplit("=", 1) for pair in split_commas(text))
    return {label: float(weight) for label, weight in pairs}


def levels(text: str) -> str | dict[str, float] | list[float]:
    return class_weights(text) if "=" in text else [float(level) for level in text.split(",")]


def bins(text: str) -> int | list[float]:
    return int(text) if text.isdigit() else [float(edge) for edge in text.split(",") if edge]


def day(text: str) -> date:
    return date.fromisoformat(text)


SWITCH = Kind("", bool, (bool,), "true or false")
TEXT = Kind("TEXT", str, (str,), "a string")
PATH = Kind("PATH", str, (str,), "a string")
COLUMN = Kind("COL", str, (str,), "a string")
COLUMNS = Kind("COL", str, (list,), "a list of strings", many=True)
MARKERS = Kind("TEXT", str, (list,), "a list of strings", many=True)
WHOLE = Kind("N", int, (int,), "a whole number")
NUMBER = Kind("X", float, (int, float), "a number")
DAY = Kind("YYYY-MM-DD", day, (date, str), "a date such as 2026-03-01")
CLASS = Kind("CLASS", str, (str, int, float, bool, date), "a value of the label")
LEVELS = Kind("NAME=X,...", levels, (str, dict, list), "a table of levels by name, or a list")
BINS = Kind("N|X,X,...", bins, (int, str, list), "a number of bins, or a list of their edges")
WEIGHTS = Kind("WEIGHTS", class_weights, (str, dict), "'balanced', or a table of weights by class")
