"""PMML fields that read a time from ISO text.

Evaluators differ in which spellings their date types parse, if any. So the text is taken apart
with regular expressions, and the time is worked out by arithmetic, which all of them share.
"""

from collections.abc import Callable

from sparkid3.core.data.schema import Feature
from sparkid3.render.xml_text import tag, text_tag

_PARTS = {
    "year": ("^([0-9]{4})-.*$", "$1"),
    "month": ("^.{4}-([0-9]{2}).*$", "$1"),
    "day": ("^.{7}-([0-9]{2}).*$", "$1"),
    "hour": ("^.{11}([0-9]{2}).*$", "$1"),
    "minute": ("^.{13}:([0-9]{2}).*$", "$1"),
    "second": ("^.{16}:([0-9]{2}([.][0-9]{1,6})?).*$", "$1"),
    "zone hours": ("^.{16}.*([+-][0-9]{2}).*$", "$1"),
    "zone minutes": ("^.{16}.*([+-])[0-9]{2}:?([0-9]{2})$", "$1$2"),
}
_DAYS_TO_1970 = 719_469


def time_fields(feature: Feature, new_name: Callable[[str], str]) -> tuple[str, list[str]]:
    """The name of a field of days or seconds since 1970, and the fields that derive it."""
    fields, text = [], tag("FieldRef", field=feature.name)

    def derive(part: str, formula: str) -> str:
        name = new_name(f"{part}({feature.name})")
        fields.append(
            tag("DerivedField", formula, name=name, optype="continuous", dataType="double")
        )
        return name

    def if_matches(pattern: str, *outcomes: str | float) -> str:
        matched = _apply("if", _apply("matches", text, _string(pattern)), *outcomes)
        return _apply("if", _apply("isNotMissing", text), matched)

    def read(part: str) -> str:
        pattern, groups = _PARTS[part]
        found = _apply("replace", text, _string(pattern), _string(groups))
        return tag("FieldRef", field=derive(part, if_matches(pattern, found, _string("0"))))

    total = _days(read("year"), read("month"), read("day"))
    if feature.kind != "date":
        minutes = _sum((1440, total), (60, read("hour")), (1, read("minute")))
        if feature.kind == "timestamp":
            minutes = _sum((1, minutes), (-60, read("zone hours")), (-1, read("zone minutes")))
        # Whole microseconds are exact, so the result rounds just as a threshold does.
        micros = _apply("round", _apply("*", read("second"), 1e6))
        total = _apply("/", _sum((6e7, minutes), (1, micros)), 1e6)
    return derive("time", if_matches(_PARTS["year"][0], total)), fields


def _days(year: str, month: str, day: str) -> str:
    """Since 1970. Years are counted from March, which puts the leap day last."""
    early = _whole(_apply("-", 14, month), 12)
    years = _apply("-", year, early)
    before_month = _whole(_sum((153, month), (153 * 12, early), (1, 2 - 153 * 3)), 5)
    leap_days = [(1, _whole(years, 4)), (-1, _whole(years, 100)), (1, _whole(years, 400))]
    return _sum((365, years), *leap_days, (1, before_month), (1, day), (-1, _DAYS_TO_1970))


def _whole(dividend: str, divisor: int) -> str:
    return _apply("floor", _apply("/", dividend, divisor))


def _sum(*terms: tuple[float, str | float]) -> str:
    return _apply("sum", *(_apply("*", factor, term) for factor, term in terms))


def _apply(function: str, *arguments: str | float) -> str:
    parts = [
        each if isinstance(each, str) else text_tag("Constant", each, dataType="double")
        for each in arguments
    ]
    return tag("Apply", *parts, function=function)


def _string(text: str) -> str:
    return text_tag("Constant", text, dataType="string")
