"""What one pass learns about each column of a text table. Runs on executors.

A survey is a plain dictionary, so that tasks can send it, and surveys merge in any order:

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
from sparkid3.io import readings
from sparkid3.io.readings import mask, matches

ColumnSurvey = dict[str, Any]
Tallies = tuple[pa.Table, ...]

# Ids and free text pass these, and their values then go nowhere.
MOST_SPELLINGS = 100_000
MOST_SPELLING_BYTES = 8 << 20

DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")
_GAPS = ("na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "\\n", "-", ".")
_QUANTITY = r"^[-(]?([$€£¥₹]|[A-Z]{3} )? ?-?\d[\d.,]* ?([$€£¥₹%)-]| [A-Za-z°µ/]{1,5})?$"
_FULL_WIDTH = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}


def tally(cells: pa.DictionaryArray) -> pa.Table:
    """Each text of a column with its number of rows."""
    rows = np.bincount(cells.indices.to_numpy(), minlength=len(cells.dictionary))
    return pa.table({"text": cells.dictionary, "rows": rows})


def survey_tallies(
    tallies: Tallies, markers: tuple[str, ...], typed: bool, spelled: bool
) -> ColumnSurvey:
    totals = _add_up(pa.concat_tables(tallies)) if len(tallies) > 1 else tallies[0]
    texts = readings.tidy(totals["text"].combine_chunks(), markers)
    rows = totals["rows"].to_numpy()
    present = mask(texts.is_valid())
    texts, rows = texts.filter(present), rows[present]
    survey: ColumnSurvey = {
        "rows": Counter(filled=int(rows.sum())),
        "examples": {},
        "spellings": None,
    }
    if spelled:
        survey["spellings"] = _within_budget(pa.table({"text": texts, "rows": rows}))
    for fact, holds in _facts(texts) if typed else ():
        if holds.any():
            survey["rows"][fact] = int(rows[holds].sum())
            survey["examples"][fact] = pc.min(texts.filter(holds)).as_py()[:80]
    return survey


def merge(left: ColumnSurvey, right: ColumnSurvey) -> ColumnSurvey:
    examples = dict(left["examples"])
    for fact, text in right["examples"].items():
        examples[fact] = min(text, examples.get(fact, text))
    both = [left["spellings"], right["spellings"]]
    spellings = None if any(t is None for t in both) else _within_budget(pa.concat_tables(both))
    return {"rows": left["rows"] + right["rows"], "examples": examples, "spellings": spellings}


def conclude(survey: ColumnSurvey, rule: LetterCase) -> ColumnSurvey:
    """Replace the spellings with what the driver needs of them.

    That is `distinct` (None past the budget), `respell` (each rarer spelling to the commonest)
    and `clash` (spellings that the rule cannot decide on).
    """
    spellings = survey["spellings"]
    groups = defaultdict(list)
    if spellings is not None and rule != "keep" and _may_have_rivals(spellings["text"]):
        for text, rows in zip(*spellings.to_pydict().values(), strict=True):
            groups[text.translate(_FULL_WIDTH).lower()].append((-rows, text))
    rivals = sorted([text for _, text in sorted(g)] for g in groups.values() if len(g) > 1)
    clashes = [texts for texts in rivals if rule == "auto" and case_may_matter(texts[0])]
    return {
        "rows": survey["rows"],
        "examples": survey["examples"],
        "distinct": None if spellings is None else len(spellings),
        "respell": {text: texts[0] for texts in rivals for text in texts[1:]},
        "clash": clashes[0] if clashes else None,
    }


def _may_have_rivals(texts: pa.ChunkedArray) -> bool:
    """A quick no for most columns. Beyond ASCII, Arrow's lower case is not quite Python's."""
    all_ascii = pc.all(pc.string_is_ascii(texts)).as_py()
    return not all_ascii or pc.count_distinct(pc.ascii_lower(texts)).as_py() < len(texts)


def _add_up(tallies: pa.Table) -> pa.Table:
    totals = tallies.group_by("text", use_threads=False).aggregate([("rows", "sum")])
    return pa.table({"text": totals["text"], "rows": totals["rows_sum"]})


def _within_budget(spellings: pa.Table) -> pa.Table | None:
    totals = _add_up(spellings)
    size = pc.sum(pc.binary_length(totals["text"])).as_py() or 0
    return totals if len(totals) <= MOST_SPELLINGS and size <= MOST_SPELLING_BYTES else None


def _facts(texts: pa.Array) -> Iterator[tuple[str, np.ndarray]]:
    """Which texts each reading fits or fails on, and where two readings disagree."""
    numbers = {mark: readings.doubles(texts, mark) for mark in DECIMALS}
    fits = {mark: mask(values.is_valid()) for mark, values in numbers.items()}
    is_number = fits["."] | fits[","]
    yield "code", readings.are_codes(texts)
    yield "either decimal", mask(pc.not_equal(*numbers.values()))
    for mark, values in numbers.items():
        yield f"fraction {mark}", _need_doubles(texts, values)
    if is_number.all():
        yield from ((f"not {mark}", ~fit) for mark, fit in fits.items())
        yield from ((f"not {other}", is_number) for other in ("boolean", *DATE_ORDERS))
        return
    others = pc.if_else(pa.array(is_number), readings.NO_TEXT, texts)
    moments = {order: readings.times(others, order) for order in DATE_ORDERS}
    fits |= {order: mask(values.is_valid()) for order, values in moments.items()}
    fits["boolean"] = mask(readings.booleans(others).is_valid())
    is_time = fits["dmy"] | fits["mdy"]
    if is_time.any():
        yield "either order", mask(pc.not_equal(*moments.values()))
        yield "time", is_time & readings.have_time(others)
        has_zone = readings.have_zone(others)
        yield "zone", is_time & has_zone
        yield "no zone", is_time & ~has_zone
    is_gap = mask(pc.is_in(pc.ascii_lower(others), pa.array(_GAPS)))
    yield "gap", is_gap
    yield "quantity", matches(others, _QUANTITY)
    for reading, fit in fits.items():
        yield f"not {reading}", ~fit & ~is_gap


def _need_doubles(texts: pa.Array, values: pa.Array) -> np.ndarray:
    inexact = mask(pc.not_equal(values, pc.floor(values))).copy()
    large = mask(pc.greater_equal(pc.abs(values), readings.EXACT_DOUBLES))
    inexact[large] = ~matches(texts.filter(large), r"^[+-]?(\d{16,19}|\d{16,18}[.,]0*)$")
    return inexact
