"""Recognising string columns that hold ISO dates or times, which are then ordered as times."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sparkid3.core.data.schema import Kind

# These patterns mean the same to Python and to Java.
_DATE = "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_CLOCK = "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?"
_ZONE = "(Z|[+-][01][0-9](:?[0-5][0-9])?)"
NO_TIME = "(|NA|N/A|NaT|NaN|nan|null|NULL|None)"  # what may stand for a missing time
# Each form takes in the earlier ones, so a column has the last form that any of its values needs.
TIME_FORMS: tuple[tuple[Kind | None, str], ...] = (
    (None, NO_TIME),
    ("date", _DATE),
    ("timestamp_ntz", f"{_DATE}{_CLOCK}"),
    ("timestamp", f"{_DATE}{_CLOCK}{_ZONE}"),
)
NOT_TIMES = len(TIME_FORMS)
_ANY_FORM = re.compile("|".join(f"(?P<form{i}>{form})" for i, (_, form) in enumerate(TIME_FORMS)))


def time_form(texts: Iterable[object]) -> int:
    """The position in TIME_FORMS that suits all of these values, or NOT_TIMES."""
    form = 0
    for text in texts:
        if not (isinstance(text, str) and (match := _ANY_FORM.fullmatch(text))):
            return NOT_TIMES
        form = max(form, int(str(match.lastgroup).removeprefix("form")))
    return form


def time_kind(form: int) -> Kind | None:
    return TIME_FORMS[form][0] if form < NOT_TIMES else None
