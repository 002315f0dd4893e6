"""From numpy types and Python objects to buffers: the conversions that all libraries share."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from itertools import compress
from numbers import Integral, Number, Real
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from tabsight._table.buffers import Block, Factor, Kind
from tabsight._table.levels import Level, to_level, unwrap
from tabsight._table.optional import is_instance

_EPOCH = dt.datetime(1970, 1, 1)


def unsupported(label: Hashable, what: object) -> TypeError:
    """Return the error for a column of lists, structs or arbitrary objects."""
    return TypeError(
        f'column "{label}" holds values of type {what}; each argument must be a string, a number, '
        "a boolean, a date or a time. Convert the column, or name it in `exclude`"
    )


def number_block(positions: list[int], values: NDArray[Any], kind: Kind | None = None) -> Block:
    """Wrap rows × columns of any real type, copying only what the extension cannot read."""
    dtype, size = values.dtype, values.dtype.itemsize
    stored: Any
    if dtype.kind == "f":
        stored = np.float32 if size <= 4 else np.float64
        kind = kind or ("float32" if size <= 4 else "number")
    else:
        fitting = (wider for wider in (np.int32, np.int64) if np.can_cast(dtype, wider))
        stored = next(fitting, np.float64)
    if dtype != stored or not values.flags.aligned:
        values = values.astype(stored)
    return Block(positions, kind or "integer", values)


def time_block(positions: list[int], values: NDArray[Any], kind: Kind | None = None) -> Block:
    """Turn datetime64 or timedelta64 into seconds, rounded alike whatever the unit."""
    unit, _ = np.datetime_data(values.dtype)
    if values.dtype.kind == "M":
        kind = kind or ("date" if unit in ("Y", "M", "W", "D") else "datetime")
        values = values - np.datetime64(0, "s")
    second = np.timedelta64(1, "s")
    with np.errstate(invalid="ignore"):
        whole, rest = np.divmod(values, second)
        return Block(positions, kind or "duration", whole + rest / second)


def make_factor(position: int, codes: NDArray[Any], distinct: Iterable[object]) -> Factor:
    """Wrap codes, negative for missing, into `distinct` values of any type; NaN is missing too."""
    values, codes = list(distinct), codes.astype(np.uint32)
    if set(map(type, values)) <= {str}:
        return _text_factor(position, codes, values)
    levels = list(map(to_level, values))
    # Polars and Arrow count NaN as a value of its own.
    is_level = np.array([level == level for level in levels], dtype=bool)
    if not is_level.all():
        recoded = np.append(np.where(is_level, np.cumsum(is_level) - 1, -1), -1).astype(np.uint32)
        codes = recoded[np.minimum(codes, len(levels))]
        values, levels = list(compress(values, is_level)), list(compress(levels, is_level))
    printed = list(map(_printed, values, levels))
    return Factor(position, codes, levels, printed=None if printed == levels else printed)


def _text_factor(position: int, codes: NDArray[np.uint32], texts: list[Any]) -> Factor:
    # This fails on a lone surrogate, which the extension would refuse without naming the column.
    "".join(texts).encode()
    return Factor(position, codes, texts)


def _printed(value: object, level: Level) -> Level:
    is_number = isinstance(value, Number | np.bool_) and not isinstance(value, np.timedelta64)
    return level if is_number else str(value)


def boolean_factor(position: int, values: NDArray[Any]) -> Factor:
    """Wrap booleans."""
    return Factor(position, values.astype(np.uint32), [False, True])


def from_objects(
    position: int, label: Hashable, codes: NDArray[Any], distinct: Sequence[Any]
) -> Block | Factor:
    """Type a column of Python objects by its `distinct` values; negative codes are missing."""
    given, examples = distinct, _one_of_each_type(distinct)
    if any(unwrap(value) is not value for value in examples):
        distinct = list(map(unwrap, distinct))
        examples = _one_of_each_type(distinct)
    kinds = {_kind_of(value, label) for value in examples}
    if any(isinstance(value, str) for value in examples):
        factor = make_factor(position, codes, map(str, distinct))
        factor.printed = None if distinct is given else list(map(str, given))
        return factor
    if not kinds or "categorical" in kinds:
        return make_factor(position, codes, given)
    for narrow, wide in (("integer", "number"), ("date", "datetime")):
        if wide in kinds:
            kinds.discard(narrow)
    if kinds == {"datetime"} and any(getattr(value, "tzinfo", None) for value in distinct):
        naive = any(getattr(value, "tzinfo", None) is None for value in distinct)
        kinds = {"datetime", "datetime_utc"} if naive else {"datetime_utc"}
    if len(kinds) > 1:
        mix = " and ".join(sorted(kinds))
        raise TypeError(f'column "{label}" mixes {mix} values; convert it to one type')
    numbers = np.array([*map(_as_number, distinct), np.nan])
    return Block([position], kinds.pop(), numbers[codes, np.newaxis])


def check_plain(label: Hashable, distinct: Iterable[object]) -> None:
    """Refuse lists, structs and arbitrary objects."""
    for value in _one_of_each_type(distinct):
        _kind_of(unwrap(value), label)


def _one_of_each_type(values: Iterable[Any]) -> list[Any]:
    return list({type(value): value for value in values}.values())


def _kind_of(value: object, label: Hashable) -> Kind:
    match value:
        case str() | bool() | np.bool_() | UUID():
            return "categorical"
        case dt.timedelta() | np.timedelta64():
            return "duration"
        case Integral():
            return "integer"
        case Real() | Decimal():
            return "number"
        case dt.datetime() | np.datetime64():
            return "datetime"
        case dt.date():
            return "date"
        case dt.time():
            return "time"
    if is_instance(value, "pandas", "Interval"):
        return "categorical"
    raise unsupported(label, type(value).__name__)


def _as_number(value: Any) -> float:
    match value:
        case np.datetime64() | np.timedelta64():
            return float(time_block([], np.array([value])).values[0])
        case dt.datetime():
            return (value - _EPOCH.replace(tzinfo=value.tzinfo and dt.UTC)).total_seconds()
        case dt.date():
            return (value - _EPOCH.date()).total_seconds()
        case dt.time():
            return (dt.datetime.combine(_EPOCH, value, None) - _EPOCH).total_seconds()
        case dt.timedelta():
            return value.total_seconds()
    return float(value)
