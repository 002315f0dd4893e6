"""Choosing the reader for a table or vector."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from tabsight import _options
from tabsight._table.buffers import Table
from tabsight._table.from_mapping import MappingSource
from tabsight._table.from_numpy import ArraySource, as_array
from tabsight._table.from_polars import PolarsSource
from tabsight._table.optional import is_instance
from tabsight._table.source import Source


def open_table(data: Any, *, vector_name: str | None = None) -> Source:
    """Wrap a pandas, Polars or PyArrow table or a 2-D array, converting nothing yet.

    Given `vector_name`, a vector is accepted too, as one column with its own name or that one.
    """
    if isinstance(data, Source):
        return data
    if isinstance(data, pl.LazyFrame) or is_instance(data, "dask.dataframe", "DataFrame"):
        raise TypeError("this call needs a table in memory; collect or compute it first")
    if is_instance(data, "pandas", "DataFrame"):
        from tabsight._table.from_pandas import PandasSource

        return PandasSource(data)
    if isinstance(data, pl.DataFrame):
        return PolarsSource(data)
    if is_instance(data, "pyarrow", "Table"):
        from tabsight._table.from_arrow import ArrowSource

        return ArrowSource(data)
    if is_structured(data):
        return _open_mapping({name: data[name] for name in data.dtype.names})
    if vector_name is not None and (frame := _series_as_frame(data, vector_name)) is not None:
        return open_table(frame)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return PolarsSource(pl.DataFrame(data))
    # One of SciPy's sparse formats is a mapping too.
    if isinstance(data, Mapping) and not hasattr(data, "toarray"):
        return _open_mapping(data)
    return _open_array(data, vector_name)


def is_structured(data: Any) -> bool:
    """Tell whether `data` is a numpy array of records with named fields."""
    return isinstance(data, np.ndarray) and data.ndim == 1 and bool(data.dtype.names)


def read_table(
    data: Any, *, categorical: Any = (), exclude: Any = (), vector_name: str | None = None
) -> Table:
    """Convert a table, less the `exclude` columns and with the `categorical` ones as codes."""
    source = open_table(data, vector_name=vector_name)
    columns = source.others(source.positions(_options.names(exclude)))
    return source.read(columns, source.positions(_options.names(categorical)))


def read_vector(data: Any, name: str, *, categorical: bool = False) -> Table:
    """Convert a vector, or a table of one column; `name` stands in if it has no name."""
    source = open_table(data, vector_name=name)
    if len(source.labels) != 1:
        raise ValueError(f"{name} should be a 1d array or one column, not {len(source.labels)}")
    return source.read([0], [0] if categorical else [])


def check_paired(table: Source, other: Source, name: str) -> None:
    """Refuse `other` unless its rows pair up by position with the table's."""
    if other.n_rows != table.n_rows:
        raise ValueError(
            f"the lengths differ: X has {table.n_rows:,} rows, but {name} has {other.n_rows:,}"
        )
    first, second = table.index, other.index
    if first is None or second is None or first.equals(second):
        return
    if first.nlevels == second.nlevels and first.isin(second).all() and second.isin(first).all():
        raise ValueError(
            f"the indexes of X and {name} hold the same labels in another order, so pairing rows "
            f"by position would be wrong; pass {name}.loc[X.index] to pair them by label, or "
            f"{name}.to_numpy() to pair them by position"
        )


def _open_mapping(data: Mapping[Any, Any]) -> Source:
    columns: dict[Any, Source] = {}
    for name, vector in data.items():
        if isinstance(vector, list | tuple):
            # As objects, so that the type depends on all the values and none is converted.
            vector = np.fromiter(vector, object, len(vector))
        column = open_table(vector, vector_name=f'column "{name}"')
        if len(column.labels) != 1:
            raise ValueError(f'column "{name}" should be a vector, not a table')
        column.labels = [name]
        check_paired(next(iter(columns.values()), column), column, f"X[{name!r}]")
        columns[name] = column
    return MappingSource(columns)


def _series_as_frame(data: Any, name: str) -> Any:
    if is_instance(data, "pandas", "Series"):
        return data.to_frame(name if data.name is None else data.name)
    if isinstance(data, pl.Series):
        return data.to_frame(data.name or name)
    if is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        import pyarrow as pa

        return pa.table({name: data})
    if is_instance(data, "pandas", "Index", "api.extensions.ExtensionArray"):
        import pandas as pd

        source = open_table(pd.DataFrame({name: data}))
        source.index = None
        return source
    return None


def _open_array(data: Any, vector_name: str | None) -> Source:
    array = as_array(data)
    if array.ndim == 0:
        wanted = "a table" if vector_name is None else f"a vector or table for {vector_name}"
        advice = "; read files with Polars or pandas first" if vector_name is None else ""
        advice += "; for one row, put each value in a list" * str(vector_name).startswith("column ")
        raise TypeError(f"expected {wanted}, got {type(data).__name__}{advice}")
    if array.ndim == 1 and vector_name is not None:
        array = array[:, np.newaxis]
    if array.ndim != 2:
        raise ValueError(
            f"expected a dataframe or a 2-D array, got {array.ndim} dimension(s). Reshape your "
            "data with .reshape(-1, 1) for one column or .reshape(1, -1) for one row"
        )
    source = ArraySource(array)
    if vector_name is not None and array.shape[1] == 1:
        source.labels = [vector_name]
    return source
