"""The values that IDEA sets a column to, in the column's own library and type."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._clusters.libraries import Data, is_missing
from tabsight._runtime import Runtime
from tabsight._table import Factor, Kind, Table, read_vector, restore_values

_RUG_ROWS = 1000
_NUMBERS = ("number", "float32", "integer")


@dataclass
class Axis:
    """One feature's grid.

    Attributes
    ----------
    column : object
        The values, as a column of the user's library.
    table : Table
        The same, for the extension.
    observed : ndarray
        The feature in some rows of the table, for a rug; for levels, as places in the grid.
    is_observed : bool
        Whether every value was taken from a row of the table.
    """

    name: Hashable
    position: int
    kind: Kind
    column: Any
    values: list[Any]
    table: Table
    observed: NDArray[np.float64]
    is_observed: bool

    @property
    def places(self) -> NDArray[np.float64]:
        """Where the values lie on a plot's axis: numbers, seconds, or 0, 1, ... for levels."""
        values = self.table.column(0)
        if isinstance(values, Factor):
            return np.arange(len(self.values), dtype=np.float64)
        return values.astype(np.float64)


def make_axis(
    data: Data, name: Hashable, grid: Any, size: int, categorical: list[Any], runtime: Runtime
) -> Axis:
    """Return the grid of the column `name`; `grid` is a spacing's name, or the values."""
    [position] = data.source.positions([name])
    table = data.source.read([position], data.source.positions(categorical))
    [kind], library = table.kinds, data.library
    own = library.column(data.table, position)
    rows = None
    if isinstance(grid, str):
        made = _core.idea_grid(table, grid, size, runtime)
        if (rows := made["rows"]) is None:
            column = _typed(data, name, _uniform(made["numbers"], kind), own, kind)
        else:
            column = library.take(own, np.array(rows, library.index_type))
    elif isinstance(grid, Iterable):
        column = _typed(data, name, _distinct(grid), own, kind)
    else:
        raise TypeError(
            _options.invalid("grid", grid, '"quantile", "uniform", "all" or the values')
        )
    values = read_vector(column, str(name), categorical=kind == "categorical")
    values.labels = [data.names[position]]
    found = values.column(0)
    if not isinstance(found, Factor) and not np.isfinite(found).all():
        raise ValueError(f'the grid of "{name}" has a missing or infinite value')
    observed = _observed(table.column(0), found)
    listed = [None if is_missing(value) else value for value in library.to_list(column)]
    return Axis(
        values.labels[0], position, kind, column, listed, values, observed, rows is not None
    )


def _distinct(grid: Iterable[Any]) -> list[Any]:
    values = []
    for value in grid:
        value = value.as_py() if hasattr(value, "as_py") else value
        if isinstance(value, np.datetime64 | np.timedelta64):
            value = value.astype(f"{value.dtype.kind}8[us]")
        values.append(value.item() if isinstance(value, np.generic) else value)
        if len(values) > _core.MAX_GRID_SIZE:
            raise ValueError(f"the size of the grid is above the limit of {_core.MAX_GRID_SIZE}")
    if not values:
        raise ValueError("the grid has no values")
    if not all(isinstance(value, Hashable) for value in values):
        raise TypeError("the grid of one feature is a flat list of values")
    return list(dict.fromkeys(values))


def _uniform(numbers: list[float], kind: Kind) -> list[Any]:
    """Evenly spaced numbers or seconds as Python's values, on whole days or seconds if they can."""
    if kind in _NUMBERS:
        return numbers
    unit = 86_400 if kind == "date" else 1 if numbers[1] - numbers[0] >= 1 else 1e-6
    values: list[Any] = restore_values(
        np.unique(np.round(np.divide(numbers, unit))) * unit, kind
    ).tolist()
    if kind == "time":
        return [(dt.datetime.min + elapsed).time() for elapsed in values]
    return [value.replace(tzinfo=dt.UTC) for value in values] if kind == "datetime_utc" else values


def _typed(data: Data, name: Hashable, values: list[Any], own: Any, kind: Kind) -> Any:
    """`values` in the type of the column `own`; fractions widen whole numbers, never round."""
    try:
        if kind in _NUMBERS and any(isinstance(value, str) for value in values):
            raise TypeError("it holds numbers")
        if kind == "integer":
            if any(value != int(value) for value in values):
                return data.library.new_column([float(value) for value in values], None)
            values = [int(value) for value in values]
        is_temporal = kind != "categorical" and kind not in _NUMBERS
        if is_temporal and any(isinstance(value, int | float) for value in values):
            raise TypeError("it holds dates or times")
        return data.library.new_column(values, own)
    except (
        TypeError,
        ValueError,
        OverflowError,
        NotImplementedError,
        pl.exceptions.PolarsError,
    ) as error:
        raise ValueError(
            f'column "{name}" cannot be set to the values of the grid: {error}'
        ) from error


def _observed(column: NDArray[Any] | Factor, grid: NDArray[Any] | Factor) -> NDArray[np.float64]:
    values = column.codes if isinstance(column, Factor) else column
    values = values[
        np.random.default_rng(0).choice(len(values), min(len(values), _RUG_ROWS), False)
    ]
    if isinstance(column, Factor) and isinstance(grid, Factor):
        levels = [*grid.levels, None]
        place = {levels[min(code, len(grid.levels))]: at for at, code in enumerate(grid.codes)}
        places = np.array([place.get(level, np.nan) for level in (*column.levels, None)])
        values = places[np.minimum(values, len(column.levels))]
    return values[np.isfinite(values)].astype(np.float64)
