"""From profiles to column types, or to an error where a guess could be wrong."""

from __future__ import annotations

import re

from sparkid3.core.data.schema import NUMBER_KINDS, TIME_KINDS, Kind
from sparkid3.core.errors import InputError
from sparkid3.io.options import ReadOptions
from sparkid3.io.read.notes import Note
from sparkid3.io.read.text.cells import CURRENCIES
from sparkid3.io.read.text.columns import TextColumn
from sparkid3.io.read.text.profile import DATE_ORDERS, DECIMALS, MOST_SPELLINGS, Profile, units_of

_AS_CATEGORY = "name it in --categorical-cols (text_cols=) to keep it as a category"
_MEANINGS = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}
_DATE_NAME = re.compile(r"(?i:(^|[^a-z])(date|datum|dt)($|[^a-z]))|[a-z]Date$")
_SHORT_SCALE = 20  # a column with no more values than this can serve as a category


class Inference:
    """Decides column by column; a column that could go either way follows the table's others."""

    def __init__(self, typed: dict[str, Profile], options: ReadOptions, separator: str) -> None:
        self.notes: list[Note] = []
        self._options, self._separator = options, separator
        self._decimals = (options.decimal,) if options.decimal else DECIMALS
        self._orders = (options.date_order,) if options.date_order else DATE_ORDERS
        fitting = {name: self._fitting(name, profile) for name, profile in typed.items()}
        proofs = {name: found[0] for name, found in fitting.items() if len(found) == 1}
        self._proven = set(proofs.values())
        # These show that the file is not written as the model's training file was.
        self._changed = {n for name, n in proofs.items() if self._trained(name) not in ("", n)}

    def typed_column(self, name: str, profile: Profile) -> TextColumn:
        rows, known = profile["rows"], self._options.known.get(name)
        if known and rows["filled"] == rows["gap"]:
            return TextColumn(name, all_missing=True)
        notations = self._fitting(name, profile)
        if not notations:
            self._check_strays(name, profile)
        # A label's classes are what `predict` writes, so they keep their unit.
        names_classes = name == self._options.label_col and not _is_varied(profile)
        if (
            not notations
            or (names_classes and units_of(profile))
            or self._gaps_are_values(name, profile)
        ):
            return self.category(name, profile)
        if rows["gap"]:
            self._note(name, f"has {rows['gap']} cell(s) that mean missing", profile, "gap")
        notation = self._choose(name, profile, notations)
        is_decided = len(notations) == 1 or _doubt(profile, notation) is not None
        if notation in (",", *DATE_ORDERS) and is_decided and rows["serial"] < rows["filled"]:
            self._note(name, f"is read with {_MEANINGS[notation]}")
        unit = self._unit(name, profile) if notation in DECIMALS else ""
        has_serials = notation in DATE_ORDERS and rows["serial"] > 0
        if has_serials:
            self._note(
                name, "has a spreadsheet's numbers of days, read as dates", profile, "serial"
            )
        elif not known and rows["recent serial"] == rows["filled"] and _is_varied(profile):
            doubt = "is read as numbers. If they are a spreadsheet's dates, save them as dates"
            self._note(name, doubt, profile, "serial")
        is_certain = is_decided or self._proven & set(notations) == {notation}
        kind = _kind(name, profile, notation)
        return TextColumn(name, kind, notation, is_certain and kind != "boolean", unit, has_serials)

    def category(self, name: str, profile: Profile) -> TextColumn:
        if clash := profile["clash"]:
            raise InputError(
                f"Column {name!r} holds {clash[0]!r} and {clash[1]!r}, which may be one value or "
                "two. Say which with --letter-case fold|keep (letter_case=)."
            )
        if respell := profile["respell"]:
            rare, common = next(iter(respell.items()))
            text = (
                f"Column {name!r}: {len(respell)} spelling(s) follow a commoner one that differs "
                "only in letter case or a full stop."
            )
            self.notes.append(Note(text, f"One is {rare!r}, read as {common!r}."))
        if profile["distinct"] is None:
            self._note(
                name,
                f"has too much distinct text (over {MOST_SPELLINGS:,} values or 8 MB) to compare "
                "spellings, so letter case is left as it is",
            )
        known = self._options.known.get(name)
        values = known.values if known else ()
        is_empty = not profile["rows"]["filled"] and not values
        return TextColumn(name, respell=respell, known=values, all_missing=is_empty)

    def _note(self, name: str, text: str, profile: Profile | None = None, fact: str = "") -> None:
        example = f"One is {profile['examples'][fact]!r}." if profile else ""
        self.notes.append(Note(f"Column {name!r} {text}.", example))

    def _trained(self, name: str) -> str:
        return self._options.known[name].notation if name in self._options.known else ""

    def _fitting(self, name: str, profile: Profile) -> list[str]:
        """The notations that fit every cell."""
        rows, known = profile["rows"], self._options.known.get(name)
        values = rows["filled"] - rows["gap"]
        if not values or (rows["code"] and not (known and known.kind in NUMBER_KINDS)):
            return []
        dates = [order for order in self._orders if rows[f"not {order}"] == rows["serial"]]
        if 2 * rows["serial"] > values:
            is_named = rows["recent serial"] == values and _DATE_NAME.search(name)
            dates = dates if (known.kind in TIME_KINDS if known else is_named) else []
        others = ("boolean", *(() if _odd_unit(profile) else self._decimals))
        return dates or [notation for notation in others if not rows[f"not {notation}"]]

    def _choose(self, name: str, profile: Profile, notations: list[str]) -> str:
        example = _doubt(profile, notations[0])
        proven = [notation for notation in notations if notation in self._proven]
        if self._trained(name) in notations and not self._changed & set(notations):
            return self._trained(name)
        if len(proven) == 1:
            return proven[0]
        if len(notations) == 1 or example is None:
            return notations[0]
        # Those who write decimal commas separate their cells with something else.
        if self._separator == "," and notations[0] == "." and "," not in example:
            return "."
        if notations[0] == "." and units_of(profile) in (["$"], ["£"]) and not proven:
            return "."
        option = "--date-order dmy|mdy (date_order=)"
        if notations[0] in DECIMALS:
            option = "--decimal . or --decimal , (decimal=)"
        raise InputError(
            f"Column {name!r} holds {example!r}, which can be read with {_MEANINGS[notations[0]]} "
            f"or {_MEANINGS[notations[1]]}, and nothing in the table decides it. Pass {option}."
        )

    def _unit(self, name: str, profile: Profile) -> str:
        unit, known = next(iter(units_of(profile)), ""), self._options.known.get(name)
        if unit and known and known.unit not in ("", unit):
            raise InputError(
                f"Column {name!r} holds {profile['examples'][f'unit {unit}']!r}, but the model "
                f"was trained on values in {known.unit}. Convert them."
            )
        if unit:
            self._note(name, "is read as numbers, without their unit", profile, f"unit {unit}")
        return unit

    def _gaps_are_values(self, name: str, profile: Profile) -> bool:
        """Among a few numbers, `None` is more often a count of nothing than a gap."""
        rows = profile["rows"]
        if name in self._options.known:
            return False
        is_common = 2 * rows["gap"] > rows["filled"] or 10 * rows["none"] > rows["filled"]
        if name == self._options.label_col and is_common:
            word = profile["examples"]["none" if rows["none"] else "gap"]
            raise InputError(
                f"{rows['gap']} of the {rows['filled']} cells of the label {name!r} are words such "
                f"as {word!r}. Pass --missing={word} to leave those rows out, or name the label "
                "in --categorical-cols to make that a class."
            )
        if 2 * rows["none"] <= rows["filled"] or _is_varied(profile):
            return False
        self._note(name, "is a category, since most of its cells are words", profile, "none")
        return True

    def _check_strays(self, name: str, profile: Profile) -> None:
        """Stop at a few odd cells among numbers or dates; remark on more."""
        rows, examples, known = profile["rows"], profile["examples"], self._options.known.get(name)
        values = rows["filled"] - rows["gap"]
        must_fit = known is not None and known.ordered
        if rows["code"] and not must_fit:
            if not rows["not ."]:
                self._note(name, "is a category, to keep every digit", profile, "code")
            return
        notations = (*self._decimals, *self._orders)
        if known and known.ordered:
            notations = self._orders if known.kind in TIME_KINDS else self._decimals
        notation = min(notations, key=lambda notation: rows[f"not {notation}"])
        what, fact = "numbers" if notation in DECIMALS else "dates", f"not {notation}"
        odd_unit = None if rows[fact] else _odd_unit(profile)
        has_mixed_units, fact = odd_unit is not None, odd_unit or fact
        # A short scale with a word at its end (0, 1, 2, 3+) is a real category; amounts are not.
        share = (1 if has_mixed_units else 0.1) if _is_varied(profile) else 0.01
        if must_fit or (values > 3 and rows[fact] <= max(1, values * share)):
            raise InputError(
                f"Column {name!r} {'must hold' if must_fit else 'holds'} {what}, but {rows[fact]} "
                f"of its {values} cells cannot be read like the rest, such as {examples[fact]!r}. "
                "Correct them, or declare them missing with --missing (missing=)"
                f"{'' if must_fit else f', or {_AS_CATEGORY}'}."
            )
        if has_mixed_units or 2 * rows[fact] < values:
            cause = f"looks like {what} but is read as a category, because of {rows[fact]} cell(s)"
            self._note(name, cause, profile, fact)
        elif rows["gap"] and examples["gap"].upper() in ("NA", "N/A", "NULL", "NAN", "\\N"):
            advice = "has a word that is kept as a value; --missing can make it a gap"
            self._note(name, advice, profile, "gap")


def _is_varied(profile: Profile) -> bool:
    return profile["distinct"] is None or profile["distinct"] > _SHORT_SCALE


def _odd_unit(profile: Profile) -> str | None:
    """The fact that names the cells with the rarest unit, unless all have the same."""
    units = units_of(profile)
    facts = [f"unit {unit}" for unit in units]
    # An amount of money is the same with its sign and without; 5 and 5% are not.
    if units and profile["rows"]["bare"] and units[0] not in CURRENCIES:
        facts.append("bare")
    return min(facts, key=profile["rows"].get) if len(facts) > 1 else None


def _doubt(profile: Profile, notation: str) -> str | None:
    """A text whose value differs between this notation and its rival."""
    return profile["examples"].get("either decimal" if notation in DECIMALS else "either order")


def _kind(name: str, profile: Profile, notation: str) -> Kind:
    rows, examples = profile["rows"], profile["examples"]
    if notation == "boolean":
        return "boolean"
    if notation in DECIMALS:
        return "double" if rows[f"fraction {notation}"] else "integer"
    if rows["zone"] and (rows["no zone"] or rows["serial"]):
        raise InputError(
            f"Column {name!r} holds times with a zone ({examples['zone']!r}) and without "
            f"({examples.get('no zone') or examples['serial']!r}). Write them alike, or "
            f"{_AS_CATEGORY}."
        )
    has_time = rows["time"] or rows["fraction ."]
    return "timestamp" if rows["zone"] else "timestamp_ntz" if has_time else "date"
