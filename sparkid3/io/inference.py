"""From surveys to column types, or to an error where a guess could be wrong."""

from __future__ import annotations

from sparkid3.core.data.schema import Kind
from sparkid3.core.errors import InputError
from sparkid3.io.columns import TextColumn
from sparkid3.io.options import ReadOptions
from sparkid3.io.survey import DATE_ORDERS, DECIMALS, MOST_SPELLINGS, ColumnSurvey

_AS_CATEGORY = "name it in --categorical-cols (text_cols=) to keep it as a category"
_MEANINGS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}


class Inference:
    """Decides column by column; a column that could go either way follows the table's others."""

    def __init__(
        self, typed: dict[str, ColumnSurvey], options: ReadOptions, separator: str
    ) -> None:
        self.notes: list[str] = []
        self._separator = separator
        self._decimals = (options.decimal,) if options.decimal else DECIMALS
        self._orders = (options.date_order,) if options.date_order else DATE_ORDERS
        fitting = [self._fitting(survey) for survey in typed.values()]
        self._proven = {readings[0] for readings in fitting if len(readings) == 1}

    def typed_column(self, name: str, survey: ColumnSurvey) -> TextColumn:
        readings = self._fitting(survey)
        if not readings:
            self._check_strays(name, survey)
            return self.category(name, survey)
        if gaps := survey["rows"]["gap"]:
            example = survey["examples"]["gap"]
            self.notes.append(f"Column {name!r}: {gaps} cell(s) such as {example!r} are missing.")
        reading = self._choose(name, survey, readings)
        if reading in (",", *DATE_ORDERS) and (len(readings) == 1 or _doubt(survey, reading)):
            self.notes.append(f"Column {name!r} is read with {_MEANINGS[reading]}.")
        return TextColumn(name, _kind(name, survey, reading), reading)

    def category(self, name: str, survey: ColumnSurvey) -> TextColumn:
        if clash := survey["clash"]:
            raise InputError(
                f"Column {name!r} holds {clash[0]!r} and {clash[1]!r}, which may be one value or "
                "two. Say which with --letter-case fold|keep (letter_case=)."
            )
        if respell := survey["respell"]:
            rare, common = next(iter(respell.items()))
            self.notes.append(
                f"Column {name!r}: {len(respell)} spelling(s) follow a commoner one in another "
                f"letter case, such as {rare!r} read as {common!r}."
            )
        if survey["distinct"] is None:
            self.notes.append(
                f"Column {name!r} has too much distinct text (over {MOST_SPELLINGS:,} values or "
                "8 MB) to compare spellings, so letter case is left as it is."
            )
        return TextColumn(name, respell=respell, all_missing=not survey["rows"]["filled"])

    def _fitting(self, survey: ColumnSurvey) -> list[str]:
        """The readings that fit every cell."""
        rows = survey["rows"]
        if rows["filled"] == rows["gap"] or rows["code"]:
            return []
        return [r for r in ("boolean", *self._decimals, *self._orders) if not rows[f"not {r}"]]

    def _choose(self, name: str, survey: ColumnSurvey, readings: list[str]) -> str:
        example = _doubt(survey, readings[0])
        if len(readings) == 1 or example is None:
            return readings[0]
        proven = [reading for reading in readings if reading in self._proven]
        if len(proven) == 1:
            return proven[0]
        # Those who write decimal commas separate their cells with something else.
        if self._separator == "," and readings[0] == "." and "," not in example:
            return "."
        option = "--date-order dmy|mdy (date_order=)"
        if readings[0] in DECIMALS:
            option = "--decimal . or --decimal , (decimal=)"
        raise InputError(
            f"Column {name!r} holds {example!r}, which can be read with {_MEANINGS[readings[0]]} "
            f"or {_MEANINGS[readings[1]]}, and nothing in the table decides it. Pass {option}."
        )

    def _check_strays(self, name: str, survey: ColumnSurvey) -> None:
        """Stop at a few odd cells among numbers or dates; remark on more."""
        rows, examples = survey["rows"], survey["examples"]
        values = rows["filled"] - rows["gap"]
        if rows["code"]:
            if not rows["not ."]:
                self.notes.append(
                    f"Column {name!r} is a category, to keep the digits of {examples['code']!r}."
                )
            return
        reading = min((*self._decimals, *self._orders), key=lambda r: rows[f"not {r}"])
        strays, example = rows[f"not {reading}"], examples.get(f"not {reading}")
        what = "numbers" if reading in DECIMALS else "dates"
        # A short scale with a word at its end (0, 1, 2, 3+) is a real category; amounts are not.
        varied = survey["distinct"] is None or survey["distinct"] > 20
        if values > 3 and strays <= max(1, values * (0.1 if varied else 0.01)):
            raise InputError(
                f"Column {name!r} holds {what}, but {strays} of its {values} cells cannot be read "
                f"like the rest, such as {example!r}. Correct them, declare them missing with "
                f"--missing (missing=), or {_AS_CATEGORY}."
            )
        if 2 * (strays - rows["quantity"]) < values:
            self.notes.append(
                f"Column {name!r} looks like {what} but is read as a category, because of "
                f"{strays} cell(s) such as {example!r}. Leave only {what} in it to have it ordered."
            )


def _doubt(survey: ColumnSurvey, reading: str) -> str | None:
    """A text whose value differs between this reading and its rival."""
    return survey["examples"].get("either decimal" if reading in DECIMALS else "either order")


def _kind(name: str, survey: ColumnSurvey, reading: str) -> Kind:
    rows, examples = survey["rows"], survey["examples"]
    if reading == "boolean":
        return "boolean"
    if reading in DECIMALS:
        return "double" if rows[f"fraction {reading}"] else "integer"
    if rows["zone"] and rows["no zone"]:
        raise InputError(
            f"Column {name!r} holds times with a zone ({examples['zone']!r}) and without "
            f"({examples['no zone']!r}). Write them alike, or {_AS_CATEGORY}."
        )
    return "timestamp" if rows["zone"] else "timestamp_ntz" if rows["time"] else "date"
