"""Polars lazy frames and Dask frames: their names and columns, and their rows in pieces."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import polars as pl

from tabsight._runtime import Runtime
from tabsight._table.optional import is_instance
from tabsight._table.read import open_table
from tabsight._table.source import Source

_PIECE_CELLS = 1 << 23


def is_lazy(data: object) -> bool:
    """Tell whether `data` is a Polars lazy frame or a Dask frame."""
    return isinstance(data, pl.LazyFrame) or is_instance(data, "dask.dataframe", "DataFrame")


def empty_like(data: Any) -> Any:
    """Return a frame in memory with a lazy table's columns and no rows."""
    if isinstance(data, pl.LazyFrame):
        return pl.DataFrame(schema=data.collect_schema())
    from dask.dataframe.utils import make_meta

    return make_meta(data)


def open_header(data: Any) -> Source:
    """Open any table for its column names, reading no rows of a lazy one."""
    return open_table(empty_like(data) if is_lazy(data) else data)


def check_named(header: Source, **arguments: object) -> None:
    """Refuse values where a lazy table, which has no rows to pair them with, needs a name."""
    for name, value in arguments.items():
        if value is not None and not header.is_name(value):
            raise TypeError(f"with a lazy or Dask table, {name} must be the name of a column")


def select(data: Any, labels: list[Any]) -> Any:
    """Return the named columns of a lazy table, lazily."""
    if isinstance(data, pl.LazyFrame):
        schema = data.collect_schema().names()
        place = {name: position for position, name in enumerate(schema)}
        # By position, since Polars reads some names as patterns.
        return data.select(pl.nth([place[label] for label in labels]))
    return data[labels]


def pieces(data: pl.LazyFrame, label: str, runtime: Runtime) -> Generator[pl.DataFrame, None, None]:
    """Read a lazy frame a piece at a time, with progress. Closing the generator ends the query."""
    rows = max(1000, min(1 << 20, _PIECE_CELLS // len(data.collect_schema())))
    yield from runtime.track(label, data.collect_batches(chunk_size=rows))
