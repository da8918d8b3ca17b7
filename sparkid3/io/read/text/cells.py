"""The ways a cell's text can be read as a number or a time. Runs on executors.

Every function takes an array of distinct texts, and gives null where a notation does not apply.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NO_TEXT = pa.scalar(None, pa.string())
EXACT_DOUBLES = 2.0**53
CURRENCIES = ("$", "€", "£", "¥", "₹")

_GROUPING = " \u00a0\u202f\u2009'\u2019"
_GAPS = ("na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "\\n", "-", ".")
_SIGNS = "".join(CURRENCIES)
# A word may follow a space. Letters that touch the digits are more often a code, as in 12A.
_SYMBOL = rf"[{_SIGNS}%°]|°[CF]|[kcm]?[gm]|lbs?|ml|ms|[KMGT]B"
_UNIT = rf"[ \x{{A0}}\x{{202F}}]?(?:{_SYMBOL})| [A-Za-zµ°/²³]{{1,10}}"
_QUANTITY = (
    rf"^(?P<sign>[-(]?)(?P<before>[{_SIGNS}] ?|(?:USD|EUR|GBP|CHF|JPY|INR) |)"
    rf"(?P<number>[-+]?\.?\d(?:[\d.,{_GROUPING}]*\d)?)(?P<after>{_UNIT}|)(?P<close>\)?)$"
)
_SERIAL_EPOCH = 25569  # a spreadsheet's number for 1 January 1970
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), start=1)
    for spelling in (name, name[:3], str(number), f"{number:02}")
}
_TIME = (
    r"(?:(?:[T:]|,? +)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|(?P<east>[+-]\d\d):?(?P<east_minutes>\d\d)?)?)?"
)
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$"
_DATE_LIKE = r"^((\d{1,4}[-/. ]+\w{1,9}|[A-Za-z]{3,9}(\.? \d\d?)?)[-/., ]+|\d\d?[A-Za-z]{3})\d\d"


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(texts, pattern))


def mask(truths: pa.Array) -> np.ndarray:
    return truths.fill_null(False).to_numpy(zero_copy_only=False)


def tidy(texts: pa.Array, markers: Sequence[str]) -> pa.Array:
    """Without padding, with accents composed, and with null for the missing markers."""
    texts = pc.utf8_trim_whitespace(pc.utf8_rtrim(texts, "\0"))
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        loose = matches(texts, r"[\p{M}\x{1160}-\x{11FF}]")
        composed = [unicodedata.normalize("NFC", text) for text in texts.filter(loose).to_pylist()]
        texts = pc.replace_with_mask(texts, pa.array(loose), pa.array(composed, pa.string()))
    return pc.if_else(pc.is_in(texts, pa.array(markers, pa.string())), NO_TEXT, texts)


def without_stop(texts: pa.Array) -> pa.Array:
    """Without a full stop that follows a word, as in `yes.` or `>50K.`."""
    return pc.replace_substring_regex(texts, r"([^.])\.$", r"\1")


def are_gaps(texts: pa.Array, *markers: str) -> np.ndarray:
    """The words that mean missing among numbers or dates."""
    return mask(pc.is_in(pc.ascii_lower(texts), pa.array([*_GAPS, *markers])))


def are_typed(texts: pa.Array) -> np.ndarray:
    """The texts that are a number or a time in some notation."""
    numerals = split_units(texts)[0]
    found = (
        doubles(numerals, "."),
        doubles(numerals, ","),
        times(texts, "dmy"),
        times(texts, "mdy"),
    )
    return np.any([mask(values.is_valid()) for values in found], axis=0)


def booleans(texts: pa.Array) -> pa.Array:
    words = pc.utf8_rtrim(pc.ascii_lower(texts), ".")
    return pc.index_in(words, pa.array(["false", "true"])).cast(pa.bool_())


def split_units(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each text without its unit, and that unit. Accountants write -$5 as ($5)."""
    chosen = matches(texts, _QUANTITY).copy()
    none = pa.nulls(len(texts), pa.string())
    if not chosen.any():
        return texts, none
    parts = pc.extract_regex(texts.filter(chosen), _QUANTITY)
    sign, before, number, after, close = parts.flatten()
    has_one_unit = mask(pc.xor(pc.equal(before, ""), pc.equal(after, "")))
    fits = has_one_unit & mask(pc.equal(pc.equal(sign, "("), pc.equal(close, ")")))
    chosen[chosen] = fits
    signed = pc.binary_join_element_wise(pc.if_else(pc.equal(sign, ""), "", "-"), number, "")
    units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, ""))
    units = pc.replace_substring_regex(units, r"(..)s$", r"\1")  # 1 year, 2 years
    where = pa.array(chosen)
    numerals = pc.replace_with_mask(texts, where, signed.filter(fits))
    return numerals, pc.replace_with_mask(none, where, units.filter(fits))


def serial_times(days: pa.Array) -> pa.Array:
    """Microseconds since 1970, to the second, for a spreadsheet's numbers of days."""
    seconds = pc.round(pc.multiply(pc.subtract(days, _SERIAL_EPOCH), 86_400))
    return pc.multiply(seconds.cast(pa.int64(), safe=False), 1_000_000)


def doubles(texts: pa.Array, decimal: str) -> pa.Array:
    numerals = _numerals(texts, decimal)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # most columns need no respelling
            return numerals.cast(pa.float64())
    return _standard(numerals, decimal).cast(pa.float64())


def longs(texts: pa.Array, decimal: str) -> pa.Array:
    """Whole numbers, however written. Large ones are taken from their digits, not from doubles."""
    values = doubles(texts, decimal)
    large = pc.greater_equal(pc.abs(values), EXACT_DOUBLES).fill_null(False)
    digits = pc.replace_substring_regex(_standard(texts.filter(large), decimal), r"\.0*$", "")
    small = pc.if_else(large, 0.0, values).cast(pa.int64(), safe=False)
    return pc.replace_with_mask(small, large, digits.cast(pa.int64()))


def are_codes(texts: pa.Array) -> np.ndarray:
    """Digits that a number would not keep: leading zeros, or more than a long holds."""
    codes = matches(texts, r"^[+-]?(0\d+([.,]\d+)?|\d{19,})$").copy()
    digits = pc.utf8_ltrim(texts.filter(codes), "+-")
    fits = matches(digits, r"^[1-9]\d{18}$") & mask(pc.less_equal(digits, str(2**63 - 1)))
    codes[codes] = ~fits
    return codes


def times(texts: pa.Array, order: str) -> pa.Array:
    """Microseconds since 1970, in UTC where a zone is given. `order` is "dmy" or "mdy"."""
    if matches(texts, _ISO).sum() == len(texts) - texts.null_count:
        with suppress(pa.ArrowInvalid):  # a day that no calendar has
            return texts.cast(pa.timestamp("us")).cast(pa.int64())
    first, second = ("day", "month") if order == "dmy" else ("month", "day")
    dates = (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?P<{first}>\d\d?)[-/.](?P<{second}>\d\d?)[-/.](?P<year>\d{{4}})",
        rf"(?P<{first}>\d\d?)/(?P<{second}>\d\d?)/(?P<year>\d\d)",
        rf"(?P<{first}>\d\d)\.(?P<{second}>\d\d)\.(?P<year>\d\d)",
        r"(?P<day>\d\d?)\.?[- ](?P<month>[a-z]{3,9})[-., ]+(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
        r"(?P<day>\d\d?)(?P<month>[a-z]{3})(?P<year>\d{4}|\d\d)",
        r"(?P<day>)(?P<month>[a-z]{3,9})[- ](?P<year>\d{4})",
    )
    moments, known = np.zeros(len(texts), np.int64), np.zeros(len(texts), bool)
    untried = np.flatnonzero(matches(texts, _DATE_LIKE))
    for date in dates:
        if len(untried):
            parts = pc.extract_regex(texts.take(untried), f"(?i)^{date}{_TIME}$")
            found = mask(parts.is_valid())
            moments[untried[found]], known[untried[found]] = _moments(parts.filter(found))
            untried = untried[~found]
    return pa.array(moments, mask=~known)


def have_time(texts: pa.Array) -> np.ndarray:
    return mask(pc.match_substring(texts, ":"))


def have_zone(texts: pa.Array) -> np.ndarray:
    return matches(texts, r"(?i):\d\d.*(Z|UTC|GMT|[+-][\d:]+)$")


def _numerals(texts: pa.Array, decimal: str) -> pa.Array:
    group = f"[{_GROUPING}{'.' if decimal == ',' else ','}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+"
    number = rf"(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d{{1,3}})?"
    pattern = f"^[-+\u2212]?({number}|(?i:inf|infinity))$"
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, NO_TEXT)


def _standard(numerals: pa.Array, decimal: str) -> pa.Array:
    spare = f"^[+]|[{_GROUPING}{'.' if decimal == ',' else ','}]"
    numerals = pc.replace_substring_regex(numerals, spare, "")
    return pc.replace_substring(pc.replace_substring(numerals, ",", "."), "\u2212", "-")


def _moments(parts: pa.StructArray) -> tuple[np.ndarray, np.ndarray]:
    """The microseconds that the parts of times add up to, and which of them exist."""

    def number(texts: pa.Array) -> np.ndarray:
        return pc.utf8_lpad(pc.utf8_ltrim(texts, "+-"), 1, "0").cast(pa.int64()).to_numpy()

    year, day, hour, minute, second, east, east_minutes = (
        number(parts.field(name))
        for name in ("year", "day", "hour", "minute", "second", "east", "east_minutes")
    )
    day = day + matches(parts.field("day"), "^$")  # a month stands for its first day
    spelling = pc.index_in(pc.ascii_lower(parts.field("month")), pa.array(list(_MONTH_NUMBERS)))
    month = pa.array(list(_MONTH_NUMBERS.values())).take(spelling).fill_null(0).to_numpy()
    short_year = matches(parts.field("year"), r"^\d\d$")
    year = year + short_year * np.where(year < 69, 2000, 1900)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    exists = (year > 0) & (month > 0) & (days.astype("datetime64[M]") == months) & (hour < 24)
    afternoon = matches(parts.field("half"), "[Pp]")
    hour = np.where(matches(parts.field("half"), "."), hour % 12 + 12 * afternoon, hour)
    offset = (east * 60 + east_minutes) * np.where(matches(parts.field("east"), "-"), -1, 1)
    seconds = ((days.astype(np.int64) * 24 + hour) * 60 + minute - offset) * 60 + second
    return seconds * 1_000_000 + number(pc.utf8_rpad(parts.field("fraction"), 6, "0")), exists
