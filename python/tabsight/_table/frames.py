"""The way out: columns as a dataframe of the user's library."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from tabsight._table.buffers import Backend, Kind


def make_frame(columns: Mapping[Any, Sequence[Any] | NDArray[Any]], backend: Backend) -> Any:
    """Build a dataframe. Polars and PyArrow get names, and columns of mixed types, as text."""
    if backend == "pandas":
        import pandas as pd

        return pd.DataFrame(dict(columns))
    uniform = {str(name): _one_type(values) for name, values in columns.items()}
    if backend == "polars":
        return pl.DataFrame(uniform, strict=False)
    import pyarrow as pa

    return pa.table(uniform)


def frame_of_columns(
    values: NDArray[Any], names: Sequence[Any], backend: Backend, index: Any = None
) -> Any:
    """Build a dataframe on a columns × rows array, which it may keep; `index` is for pandas."""
    if backend == "pandas":
        import pandas as pd

        return pd.DataFrame(values.T, index, pd.Index(names), copy=False)
    return make_frame(dict(zip(names, values, strict=True)), backend)


def restore_values(numbers: ArrayLike, kind: Kind) -> NDArray[Any]:
    """Turn a column's numbers back into its own kind: seconds into dates or durations, say.

    Instants come back in UTC, and times of day as the time since midnight.
    """
    values = np.asarray(numbers, dtype=np.float64)
    if kind == "float32":
        return values.astype(np.float32)
    if kind == "integer" and np.all((values == np.round(values)) & (np.abs(values) < 2.0**63)):
        return values.astype(np.int64)
    if kind in ("number", "integer", "categorical"):
        return values
    elapsed = np.round(values * 1e6).astype("timedelta64[us]")
    if kind in ("time", "duration"):
        return elapsed
    moments: NDArray[Any] = np.datetime64(0, "us") + elapsed
    is_days = kind == "date" and not np.any(values % 86_400 > 0)
    return moments.astype("datetime64[D]") if is_days else moments


def _one_type(values: Sequence[Any] | NDArray[Any]) -> Any:
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values
    items = [item.item() if isinstance(item, np.generic) else item for item in values]
    types = set(map(type, items)) - {type(None)}
    if len(types) > 1 and types != {int, float}:
        return [None if item is None else str(item) for item in items]
    return items
