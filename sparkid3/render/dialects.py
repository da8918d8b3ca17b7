"""How each SQL engine spells names, literals and the tests that differ between engines."""

import math
import re
from typing import Any, ClassVar

from sparkid3.core.data.schema import Kind
from sparkid3.core.errors import InputError, require_choice

_CONTROL = re.compile(r"([\x00-\x1f\x7f])")


class Dialect:
    """DuckDB's SQL. It is the closest to the standard, so the others are changes to it."""

    name_quote = '"'
    character_function = "chr"
    time_types: ClassVar = {
        "date": "DATE",
        "timestamp": "TIMESTAMPTZ",
        "timestamp_ntz": "TIMESTAMP",
    }

    def name(self, name: str) -> str:
        if "\0" in name:
            raise InputError(f"SQL cannot name the column {name!r}, which holds a NUL. Rename it.")
        return _enclosed(name, self.name_quote)

    def literal(self, kind: Kind, value: Any) -> str:
        if kind == "string":
            return self.string(value)
        if kind in ("double", "float"):
            return self.double(value)
        return self.time(kind, value) if kind in self.time_types else str(value).upper()

    def string(self, text: str) -> str:
        # Raw control characters would not survive a terminal, an editor or a C string.
        parts = [
            f"{self.character_function}({ord(part)})" if i % 2 else self.plain_string(part)
            for i, part in enumerate(_CONTROL.split(text))
        ]
        return parts[0] if len(parts) == 1 else f"({' || '.join(parts)})"

    def plain_string(self, text: str) -> str:
        return _enclosed(text, "'")

    def double(self, value: float) -> str:
        return f"'{value!r}'::float8".replace("inf", "Infinity")

    def time(self, kind: Kind, value: Any) -> str:
        return f"{self.time_types[kind]} '{value}'"

    def is_nan(self, column: str) -> str | None:
        return f"isnan({column})"

    def lower_cases(self, text: str) -> list[str]:
        """What the engine's `lower` makes of the ways to write `text`."""
        return [text.lower()]


class PostgreSQL(Dialect):
    def string(self, text: str) -> str:
        if "\0" in text:
            raise InputError(
                f"PostgreSQL text cannot hold the NUL in {text!r}. Remove it and train again."
            )
        return super().string(text)

    def plain_string(self, text: str) -> str:
        # An E string means the same whatever standard_conforming_strings is set to.
        enclosed = super().plain_string(text)
        return "E" + enclosed.replace("\\", "\\\\") if "\\" in text else enclosed

    def is_nan(self, column: str) -> str:
        return f"{column} = 'NaN'::float8"


class SQLite(Dialect):
    # SQLite takes a double-quoted name that matches no column for a string, without an error.
    name_quote = "`"
    character_function = "char"

    def double(self, value: float) -> str:
        # SQLite does not round correctly when it parses; spare digits keep it on the right double.
        text = f"{value:.18g}".replace("inf", "9e999")
        return f"{text}.0" if text.lstrip("-").isdigit() else text

    def time(self, kind: Kind, value: Any) -> str:
        return f"'{value}'".replace("+00:00", "")

    def is_nan(self, column: str) -> None:
        """SQLite stores NaN as NULL."""

    def lower_cases(self, text: str) -> list[str]:
        """SQLite lower-cases ASCII letters only, so the usual spellings of others are listed."""
        spellings = [text.lower(), text, text.upper(), text.title(), text.capitalize()]
        same = [spelling for spelling in spellings if spelling.lower() == text.lower()]
        return list(dict.fromkeys(spelling.encode().lower().decode() for spelling in same))


class Spark(Dialect):
    time_types: ClassVar = {
        "date": "DATE",
        "timestamp": "TIMESTAMP",
        "timestamp_ntz": "TIMESTAMP_NTZ",
    }

    def name(self, name: str) -> str:
        enclosed = _enclosed(name, "`")
        needs_escapes = "${" in name or _CONTROL.search(name)
        return f"IDENTIFIER({self.string(enclosed)})" if needs_escapes else enclosed

    def string(self, text: str) -> str:
        # Spark substitutes ${...} before it parses, even between quotes.
        text = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\u007B")
        return "'" + _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04X}", text) + "'"

    def double(self, value: float) -> str:
        if math.isinf(value):
            return f"CAST('{value}' AS DOUBLE)".replace("inf", "Infinity")
        return f"{value!r}D"


DIALECTS: dict[str, Dialect] = {
    "spark": Spark(),
    "duckdb": Dialect(),
    "postgres": PostgreSQL(),
    "postgresql": PostgreSQL(),
    "sqlite": SQLite(),
}


def dialect_named(name: str) -> Dialect:
    require_choice("dialect", name.lower(), list(DIALECTS))
    return DIALECTS[name.lower()]


def _enclosed(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote
