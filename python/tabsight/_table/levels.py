"""Levels: what makes two values of a categorical column the same, whatever their library."""

from __future__ import annotations

import datetime as dt
import math
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tabsight._table.optional import is_instance

Time: TypeAlias = dt.date | dt.time | dt.timedelta
Level: TypeAlias = bool | int | float | str | Time

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_INT64 = np.iinfo(np.int64)


class Micros(NamedTuple):
    """A date, time or duration as the extension holds it."""

    kind: str
    micros: int


def level_order(level: Any) -> tuple[int, Any]:
    """Order numbers before dates and times, and those before text."""
    if isinstance(level, Time):
        return 1, to_micros(level).micros
    return 2 if isinstance(level, str) else 0, level


def unwrap(value: Any) -> Any:
    """Return what an enum's member or a pandas period stands for, and any other value as it is."""
    if isinstance(value, Enum):
        return value.value
    return value.start_time if is_instance(value, "pandas", "Period") else value


def to_level(value: Any) -> Level:
    """Return a value of any library as the plain Python value that it equals."""
    value = unwrap(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Time | np.datetime64 | np.timedelta64):
        return from_micros(*to_micros(value))
    if isinstance(value, Real | Decimal):
        # pandas holds integer codes with gaps as floats; 3.0 is the code 3 in every library.
        if math.isfinite(value) and value == (whole := int(value)):  # type: ignore[arg-type]
            return whole if _INT64.min <= whole <= _INT64.max else str(whole)
        return float(value)
    return str(value)


def to_micros(value: Any) -> Micros:
    """Count the microseconds since 1970 or since midnight, or those of a duration."""
    match value:
        case np.datetime64():
            is_day = np.datetime_data(value.dtype)[0] in ("Y", "M", "W", "D")
            micros = int(value.astype("datetime64[us]").astype(np.int64))
            return Micros("date" if is_day else "datetime", micros)
        case np.timedelta64():
            return Micros("duration", int(value.astype("timedelta64[us]").astype(np.int64)))
        case dt.datetime():
            offset = value.utcoffset()
            kind = "datetime" if offset is None else "datetime_utc"
            wall = dt.datetime.combine(value.date(), value.time())
            elapsed = wall - _EPOCH - (offset or dt.timedelta())
        case dt.date():
            kind, elapsed = "date", value - _EPOCH.date()
        case dt.time():
            kind, elapsed = "time", dt.datetime.combine(_EPOCH, value, None) - _EPOCH
        case _:
            kind, elapsed = "duration", value
    return Micros(kind, elapsed // _MICROSECOND)


def from_micros(kind: str, micros: int) -> Time:
    """Undo `to_micros`. An instant comes back in UTC."""
    elapsed = micros * _MICROSECOND
    if kind == "duration":
        return elapsed
    moment = _EPOCH + elapsed
    if kind == "datetime_utc":
        return moment.replace(tzinfo=dt.UTC)
    return moment.date() if kind == "date" else moment.time() if kind == "time" else moment
