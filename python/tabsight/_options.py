"""Checks of option types, with messages that give the bad value and the valid ones.

Named choices and ranges that a crate knows are checked there.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable
from numbers import Integral, Real
from typing import Literal, TypeAlias, TypeVar, get_args

import numpy as np

T = TypeVar("T")

_LARGEST_COUNT = 2**63 - 1

Task: TypeAlias = Literal["auto", "classification", "regression"]


def invalid(name: str, value: object, expected: str) -> str:
    """Word the message for a bad option."""
    return f"{name}={value!r} is not valid: expected {expected}"


def integer(name: str, value: object, *, minimum: int = 1, other: str = "") -> int:
    """Check a whole number; `other` words any further valid values, such as ``'or "auto"'``."""
    message = invalid(name, value, f"a whole number of at least {minimum} {other}".rstrip())
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise (ValueError if other and isinstance(value, str) else TypeError)(message)
    if int(value) < minimum:
        raise ValueError(message)
    return min(int(value), _LARGEST_COUNT)


def optional_integer(name: str, value: object, *, minimum: int = 1) -> int | None:
    """Check a whole number or None."""
    return None if value is None else integer(name, value, minimum=minimum, other="or None")


def number(name: str, value: object) -> float:
    """Check a finite number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(invalid(name, value, "a number"))
    if not math.isfinite(value):
        raise ValueError(invalid(name, value, "a finite number"))
    return float(value)


def flag(name: str, value: object) -> bool:
    """Check True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(invalid(name, value, "True or False"))
    return bool(value)


def choice(name: str, value: T, choices: Collection[Hashable]) -> T:
    """Check one of a few values."""
    if not (isinstance(value, Hashable) and value in choices):
        raise ValueError(invalid(name, value, "one of " + ", ".join(map(repr, choices))))
    return value


def names(value: object) -> list[Hashable]:
    """Read one column name, several, or None as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def seed(random_state: object) -> int:
    """Turn ``random_state`` into a seed: a number as it is, a generator or None by drawing one."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_LARGEST_COUNT, dtype=np.int64))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(_LARGEST_COUNT))
    return integer("random_state", random_state, minimum=0, other="or a numpy generator or None")


def task(value: Task) -> Task:
    """Check how the user wants a target read."""
    return choice("task", value, get_args(Task))
