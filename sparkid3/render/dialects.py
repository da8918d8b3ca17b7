"""How each SQL engine spells names, literals and the tests that differ between engines."""

import math
import re
from typing import Any, ClassVar

from sparkid3.core.data.schema import Feature, Kind
from sparkid3.core.errors import InputError, require_choice

_CONTROL = re.compile(r"([\x00-\x1f\x7f])")


class Dialect:
    """DuckDB's SQL. The other dialects are written as changes to it."""

    name_quote = '"'
    character_function = "chr"
    lenient_cast = "TRY_CAST"  # gives null for text such as NA
    time_types: ClassVar = {
        "date": "DATE",
        "timestamp": "TIMESTAMPTZ",
        "timestamp_ntz": "TIMESTAMP",
    }

    def column(self, feature: Feature) -> str:
        """The expression for a feature's value, which may be nested, or a time held as text."""
        # A vector's element that has a name of its own came from the column of that name.
        path = feature.path
        is_nested = path and feature.name.startswith((f"{path[0]}.", f"{path[0]}["))
        column = self.nested(feature) if is_nested else self.name(feature.name)
        return self.parsed_time(column, feature.kind) if feature.from_string else column

    def nested(self, feature: Feature) -> str:
        """A struct's field or an array's element."""
        column = self.name(str(feature.path[0]))
        for step in feature.path[1:]:
            column = (
                self.element(column, step) if isinstance(step, int) else self.field(column, step)
            )
        return column

    def element(self, array: str, index: int) -> str:
        return f"{array}[{index + 1}]"

    def field(self, struct: str, name: str) -> str:
        return f"({struct}).{self.name(name)}"

    def parsed_time(self, text: str, kind: Kind) -> str:
        return f"{self.lenient_cast}(NULLIF({text}, '') AS {self.time_types[kind]})"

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
    lenient_cast = "CAST"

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

    def nested(self, feature: Feature) -> str:
        """SQLite has no structs or arrays, so the flat name serves."""
        return self.name(feature.name)

    def parsed_time(self, text: str, kind: Kind) -> str:
        if kind == "date":
            return f"date({text})"
        # SQLite keeps milliseconds. They are padded or dropped to match the literals of `time`.
        return f"replace(strftime('%Y-%m-%d %H:%M:%f', {text}) || '000', '.000000', '')"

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
        return _with_backslashes(text, "'").replace("${", "$\\u007B")

    def double(self, value: float) -> str:
        if math.isinf(value):
            return f"CAST('{value}' AS DOUBLE)".replace("inf", "Infinity")
        return f"{value!r}D"

    def element(self, array: str, index: int) -> str:
        return f"get({array}, {index})"


class Ansi(Dialect):
    """Standard SQL, which has no NaN."""

    lenient_cast = "CAST"
    time_types: ClassVar = {
        "date": "DATE",
        "timestamp": "TIMESTAMP WITH TIME ZONE",
        "timestamp_ntz": "TIMESTAMP",
    }

    def string(self, text: str) -> str:
        if not _CONTROL.search(text):
            return self.plain_string(text)
        escaped = _CONTROL.sub(lambda match: f"\\{ord(match[0]):04X}", text.replace("\\", "\\\\"))
        return f"U&{self.plain_string(escaped)}"

    def double(self, value: float) -> str:
        if math.isinf(value):
            return f"CAST('{value}' AS DOUBLE PRECISION)".replace("inf", "Infinity")
        # Without an exponent, the literal would be an exact decimal.
        return repr(value).upper() + ("" if "e" in repr(value) else "E0")

    def time(self, kind: Kind, value: Any) -> str:
        return f"{'DATE' if kind == 'date' else 'TIMESTAMP'} '{value}'"

    def is_nan(self, column: str) -> None:
        return None


class Snowflake(Dialect):
    time_types: ClassVar = {
        "date": "DATE",
        "timestamp": "TIMESTAMP_TZ",
        "timestamp_ntz": "TIMESTAMP_NTZ",
    }

    def plain_string(self, text: str) -> str:
        return super().plain_string(text.replace("\\", "\\\\"))

    def double(self, value: float) -> str:
        return f"'{value!r}'::FLOAT"

    def time(self, kind: Kind, value: Any) -> str:
        return f"'{value}'::{self.time_types[kind]}"

    def nested(self, feature: Feature) -> str:
        # What a path finds is a VARIANT, which must be cast before it is compared.
        plain = {"string": "VARCHAR", "boolean": "BOOLEAN", "integer": "NUMBER"} | self.time_types
        kind = "string" if feature.from_string else feature.kind
        return f"{super().nested(feature)}::{plain.get(kind, 'FLOAT')}"

    def element(self, array: str, index: int) -> str:
        return f"{array}[{index}]"

    def field(self, struct: str, name: str) -> str:
        return f"GET({struct}, {self.string(name)})"

    def is_nan(self, column: str) -> str:
        return f"{column} = 'NaN'::FLOAT"


class BigQuery(Dialect):
    lenient_cast = "SAFE_CAST"
    time_types: ClassVar = {"date": "DATE", "timestamp": "TIMESTAMP", "timestamp_ntz": "DATETIME"}

    def name(self, name: str) -> str:
        return _with_backslashes(name, "`")

    def string(self, text: str) -> str:
        return _with_backslashes(text, "'")

    def double(self, value: float) -> str:
        return f"CAST('{value}' AS FLOAT64)" if math.isinf(value) else repr(value)

    def element(self, array: str, index: int) -> str:
        return f"{array}[SAFE_OFFSET({index})]"

    def is_nan(self, column: str) -> str:
        return f"IS_NAN({column})"


DIALECTS: dict[str, Dialect] = {
    "spark": Spark(),
    "duckdb": Dialect(),
    "postgres": PostgreSQL(),
    "postgresql": PostgreSQL(),
    "sqlite": SQLite(),
    "ansi": Ansi(),
    "snowflake": Snowflake(),
    "bigquery": BigQuery(),
}


def dialect_named(name: str) -> Dialect:
    require_choice("dialect", name.lower(), list(DIALECTS))
    return DIALECTS[name.lower()]


def _enclosed(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote


def _with_backslashes(text: str, quote: str) -> str:
    text = text.replace("\\", "\\\\").replace(quote, f"\\{quote}")
    return quote + _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04X}", text) + quote
