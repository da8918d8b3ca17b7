"""What one pass learns about each column of a text table. Runs on executors.

A profile is a plain dictionary, so that tasks can send it, and profiles merge in any order:

    rows        fact -> how many rows it holds for
    examples    fact -> the first text, in sorted order, that it holds for
    spellings   each text with its rows; None once a column has passed the budget
"""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkid3.core.data.schema import LetterCase, case_may_matter
from sparkid3.io.read.text import cells
from sparkid3.io.read.text.cells import mask, matches

Profile = dict[str, Any]
Tallies = tuple[pa.Table, ...]

# Ids and free text pass these, and their values then go nowhere.
MOST_SPELLINGS = 100_000
MOST_SPELLING_BYTES = 8 << 20

DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")
EMPTY: Profile = {"rows": Counter(), "examples": {}, "distinct": 0, "respell": {}, "clash": None}

# A spreadsheet's numbers for the days from 1927 to 2099, and from 1990 to 2049.
_SERIALS = {"serial": (10_000, 73_051), "recent serial": (32_874, 54_789)}
_FULL_WIDTH = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}


def tally(column: pa.DictionaryArray) -> pa.Table:
    """Each text of a column with its number of rows."""
    rows = np.bincount(column.indices.drop_null().to_numpy(), minlength=len(column.dictionary))
    return pa.table({"text": column.dictionary, "rows": rows})


def of_tallies(tallies: Tallies, markers: tuple[str, ...], typed: bool, spelled: bool) -> Profile:
    totals = _add_up(pa.concat_tables(tallies)) if len(tallies) > 1 else tallies[0]
    texts = cells.tidy(totals["text"].combine_chunks(), markers)
    rows = totals["rows"].to_numpy()
    present = mask(texts.is_valid())
    texts, rows = texts.filter(present), rows[present]
    profile: Profile = {
        "rows": Counter(filled=int(rows.sum())),
        "examples": {},
        "spellings": None,
    }
    if spelled:
        profile["spellings"] = _within_budget(pa.table({"text": texts, "rows": rows}))
    for fact, holds in _facts(texts) if typed else ():
        if holds.any():
            profile["rows"][fact] = int(rows[holds].sum())
            profile["examples"][fact] = pc.min(texts.filter(holds)).as_py()[:80]
    return profile


def merge(left: Profile, right: Profile) -> Profile:
    examples = dict(left["examples"])
    for fact, text in right["examples"].items():
        examples[fact] = min(text, examples.get(fact, text))
    both = [left["spellings"], right["spellings"]]
    spellings = None if any(t is None for t in both) else _within_budget(pa.concat_tables(both))
    return {"rows": left["rows"] + right["rows"], "examples": examples, "spellings": spellings}


def conclude(profile: Profile, rule: LetterCase) -> Profile:
    """Replace the spellings with what the driver needs of them.

    That is `distinct` (None past the budget), `respell` (each rarer spelling to the commonest)
    and `clash` (spellings that the rule cannot decide on).
    """
    spellings = profile["spellings"]
    groups = defaultdict(list)
    if spellings is not None and rule != "keep" and _may_have_rivals(spellings["text"]):
        for text, rows in zip(*spellings.to_pydict().values(), strict=True):
            groups[_stem(text).lower()].append((-rows, text))
    rivals = sorted([text for _, text in sorted(g)] for g in groups.values() if len(g) > 1)
    cased = [texts for texts in rivals if len({text.removesuffix(".") for text in texts}) > 1]
    clashes = [texts for texts in cased if rule == "auto" and case_may_matter(_stem(texts[0]))]
    return {
        "rows": profile["rows"],
        "examples": profile["examples"],
        "distinct": None if spellings is None else len(spellings),
        "respell": {text: texts[0] for texts in rivals for text in texts[1:]},
        "clash": clashes[0] if clashes else None,
    }


def units_of(profile: Profile) -> list[str]:
    return sorted(fact[5:] for fact in profile["examples"] if fact.startswith("unit "))


def _stem(text: str) -> str:
    text = text.translate(_FULL_WIDTH)
    return text[:-1] if text.endswith(".") and text[-2:-1] not in ("", ".") else text


def _may_have_rivals(texts: pa.ChunkedArray) -> bool:
    """A quick no for most columns. Beyond ASCII, Arrow's lower case is not quite Python's."""
    all_ascii = pc.all(pc.string_is_ascii(texts)).as_py()
    stems = pc.ascii_rtrim(pc.ascii_lower(texts), ".")
    return not all_ascii or pc.count_distinct(stems).as_py() < len(texts)


def _add_up(tallies: pa.Table) -> pa.Table:
    totals = tallies.group_by("text", use_threads=False).aggregate([("rows", "sum")])
    return pa.table({"text": totals["text"], "rows": totals["rows_sum"]})


def _within_budget(spellings: pa.Table) -> pa.Table | None:
    totals = _add_up(spellings)
    size = pc.sum(pc.binary_length(totals["text"])).as_py() or 0
    return totals if len(totals) <= MOST_SPELLINGS and size <= MOST_SPELLING_BYTES else None


def _facts(texts: pa.Array) -> Iterator[tuple[str, np.ndarray]]:
    """Which texts each notation fits or fails on, and where two notations disagree."""
    numbers = {mark: cells.doubles(texts, mark) for mark in DECIMALS}
    is_bare = mask(pc.or_(*(values.is_valid() for values in numbers.values())))
    days = numbers["."].to_numpy(zero_copy_only=False)
    yield from ((fact, (low <= days) & (days < high)) for fact, (low, high) in _SERIALS.items())
    yield "bare", is_bare & (days != 0)
    yield "code", cells.are_codes(texts)
    numerals = texts
    if not is_bare.all():
        numerals, units = cells.split_units(texts)
        if units.null_count < len(units):
            numbers = {mark: cells.doubles(numerals, mark) for mark in DECIMALS}
            # The first and the last unit are enough to show that there are several.
            for unit in set(pc.min_max(units).as_py().values()):
                yield f"unit {unit}", mask(pc.equal(units, unit))
    fits = {mark: mask(values.is_valid()) for mark, values in numbers.items()}
    is_number = fits["."] | fits[","]
    yield "either decimal", mask(pc.not_equal(*numbers.values()))
    for mark, values in numbers.items():
        yield f"fraction {mark}", _need_doubles(numerals, values)
    if is_number.all():
        yield from ((f"not {mark}", ~fit) for mark, fit in fits.items())
        yield from ((f"not {other}", is_number) for other in ("boolean", *DATE_ORDERS))
        return
    others = pc.if_else(pa.array(is_number), cells.NO_TEXT, texts)
    moments = {order: cells.times(others, order) for order in DATE_ORDERS}
    fits |= {order: mask(values.is_valid()) for order, values in moments.items()}
    fits["boolean"] = mask(cells.booleans(others).is_valid())
    is_time = fits["dmy"] | fits["mdy"]
    if is_time.any():
        yield "either order", mask(pc.not_equal(*moments.values()))
        yield "time", is_time & cells.have_time(others)
        has_zone = cells.have_zone(others)
        yield "zone", is_time & has_zone
        yield "no zone", is_time & ~has_zone
    is_gap = cells.are_gaps(others)
    yield "gap", is_gap
    yield "none", mask(pc.equal(pc.ascii_lower(others), "none"))
    for notation, fit in fits.items():
        yield f"not {notation}", ~fit & ~is_gap


def _need_doubles(texts: pa.Array, values: pa.Array) -> np.ndarray:
    inexact = mask(pc.not_equal(values, pc.floor(values))).copy()
    large = mask(pc.greater_equal(pc.abs(values), cells.EXACT_DOUBLES))
    inexact[large] = ~matches(texts.filter(large), r"^[+-]?(\d{16,19}|\d{16,18}[.,]0*)$")
    return inexact
