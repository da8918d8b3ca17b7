"""Reading a time as another kind of time, as Spark's casts do. A zone of None is the machine's."""

from __future__ import annotations

import re
import sys
from datetime import date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from sparkid3.core.data.schema import Kind, python_value, stored_value
from sparkid3.core.errors import InputError

_OFFSET = re.compile(r"(?:UTC?|GMT|Z)?(?:([+-])(\d\d?):?(\d\d)?)?")
_DAY = 86_400_000_000  # in microseconds
_QUARTER_HOUR = _DAY // 96


def zone_named(name: str) -> tzinfo:
    """From a region such as `Asia/Tokyo`, or an offset such as `+09:00`."""
    if name and (match := _OFFSET.fullmatch(name)):
        offset = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError) as error:
        raise InputError(
            f"The time zone {name!r} is unknown. Use a region such as Asia/Tokyo, or +09:00."
        ) from error


def session_zone_name() -> str | None:
    """The zone of this process's Spark session. Without one, PySpark is not even imported."""
    sessions = getattr(sys.modules.get("pyspark.sql"), "SparkSession", None)
    try:
        session = sessions and sessions.active()
    except sys.modules["pyspark.errors"].PySparkRuntimeError:
        return None
    return session and session.conf.get("spark.sql.session.timeZone")


def needs_zone(given: Kind, wanted: Kind) -> bool:
    """Only a change between an instant and a clock's reading depends on the zone."""
    return (given == "timestamp") != (wanted == "timestamp")


def kind_of_time(value: date) -> Kind:
    if not isinstance(value, datetime):
        return "date"
    return "timestamp_ntz" if value.tzinfo is None else "timestamp"


def stored_time(value: date, wanted: Kind, zone: tzinfo | None) -> int:
    """One date or time in the stored form of `wanted`."""
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    elif type(value) is not datetime:  # a pandas Timestamp has other rules for zones
        value = datetime.combine(value.date(), value.timetz())
    if wanted == "timestamp" and value.tzinfo is None:
        value = value.replace(tzinfo=zone)
    elif wanted != "timestamp" and value.tzinfo is not None:
        value = value.astimezone(zone)
    return stored_value(wanted, value)


def stored_times(times: np.ndarray, given: Kind, wanted: Kind, zone: tzinfo | None) -> np.ndarray:
    """`stored_time` for an array in the stored form of `given`."""
    micros = times * _DAY if given == "date" else times
    if needs_zone(given, wanted):
        # A zone's offset changes only on a quarter hour, so one look-up serves each quarter.
        source: Kind = "timestamp" if given == "timestamp" else "timestamp_ntz"
        target: Kind = "timestamp" if wanted == "timestamp" else "timestamp_ntz"
        starts, which = np.unique(micros - micros % _QUARTER_HOUR, return_inverse=True)
        moved = [stored_time(python_value(source, start), target, zone) for start in starts]
        micros = micros + (np.array(moved, np.int64) - starts).take(which)
    return micros // _DAY if wanted == "date" else micros
