"""Arrow's extension types, which Polars has too, as the values that they stand for."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray


def _periods(stored: list[Any], metadata: Any) -> list[Any]:
    import pandas as pd

    freq = json.loads(metadata)["freq"]
    return [pd.Period(ordinal=ordinal, freq=freq) for ordinal in stored]


def _intervals(stored: list[Any], metadata: Any) -> list[Any]:
    import pandas as pd

    closed = json.loads(metadata)["closed"]
    return [pd.Interval(ends["left"], ends["right"], closed) for ends in stored]


# Every other extension type is read as its storage.
DECODERS: dict[str, Callable[[list[Any], Any], list[Any]]] = {
    "arrow.bool8": lambda stored, _: list(map(bool, stored)),
    "arrow.uuid": lambda stored, _: [UUID(bytes=value) for value in stored],
    "pandas.interval": _intervals,
    "pandas.period": _periods,
}


def decode(name: str, metadata: str | bytes | None, stored: list[Any]) -> NDArray[Any]:
    """Turn the `stored` values of a type in `DECODERS` into a column of Python's objects."""
    present = [row for row, value in enumerate(stored) if value is not None]
    decoded = DECODERS[name]([stored[row] for row in present], metadata)
    column = np.full(len(stored), None)
    column[present] = np.fromiter(decoded, object, len(decoded))
    return column
