"""Copies of a user's table with some columns replaced, in its own library and types."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabsight import _core
from tabsight._table import Table, make_frame, open_table
from tabsight._table.from_numpy import as_array
from tabsight._table.optional import is_instance

Positions: TypeAlias = NDArray[np.integer[Any]]
# For each column's position, a column of values, and which of them goes in each row.
Picked: TypeAlias = Mapping[int, tuple[Any, Positions]]


def is_missing(value: Any) -> bool:
    """Tell whether a Python value is None, NaN, or one of pandas' marks for a gap."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


class Library(ABC):
    """The few operations that shuffling needs, on one library's tables and columns."""

    # Whether `replace` changes its table, and the positions that it is quickest with.
    in_place = False
    index_type: type[np.integer[Any]] = np.uint32
    # The default size of the tables that a model is called on.
    batch_cells = 1 << 22

    @classmethod
    def batch_rows(cls, n_columns: int) -> int:
        """Return the default number of rows in one call of a model."""
        return max(1, cls.batch_cells // n_columns)

    @abstractmethod
    def take_rows(self, table: Any, rows: Positions | slice) -> Any:
        """Return rows as a table that can be written to without changing `table`."""

    @abstractmethod
    def select(self, table: Any, positions: list[int]) -> Any:
        """Return the columns at `positions`."""

    @abstractmethod
    def column(self, table: Any, position: int) -> Any:
        """Return one column, in a form that `take` is quick on."""

    def take(self, column: Any, rows: Positions) -> Any:
        """Return a column's values at `rows`."""
        return column.take(rows)

    @abstractmethod
    def replace(self, table: Any, columns: Picked) -> Any:
        """Return `table` with new columns."""

    @abstractmethod
    def new_column(self, values: list[Any], like: Any | None) -> Any:
        """Return `values` as a column, of the type of `like` if that is given."""

    def to_list(self, column: Any) -> list[Any]:
        """Return a column's values as Python objects."""
        return list(column.tolist())

    @abstractmethod
    def frame(self, own: Mapping[Any, Any], plain: Mapping[str, NDArray[Any]]) -> Any:
        """Return a result frame: columns of this library or of numbers, then arrays of labels."""

    @abstractmethod
    def stack(self, first: Any, second: Any) -> Any:
        """Return the rows of two tables with the same columns."""

    def equal(self, first: Any, second: Any) -> bool:
        """Tell whether two tables hold the same values."""
        return bool(first.equals(second))


class Numpy(Library):
    """Two-dimensional arrays."""

    in_place = True
    # Calls on arrays start quickly, so batches can be small enough to stay in the last cache.
    batch_cells = 1 << 20

    def take_rows(self, table: Any, rows: Positions | slice) -> Any:
        return table[rows].copy(order="K") if isinstance(rows, slice) else table.take(rows, axis=0)

    def select(self, table: Any, positions: list[int]) -> Any:
        return table[:, positions]

    def column(self, table: Any, position: int) -> Any:
        return table[:, position].copy()

    def replace(self, table: Any, columns: Picked) -> Any:
        dtype = np.result_type(table, *(values for values, _ in columns.values()))
        table = table.astype(dtype, copy=False)
        if dtype in (np.float64, np.float32):
            changes = [(at, v.astype(dtype, copy=False), rows) for at, (v, rows) in columns.items()]
            _core.put_columns((table, changes))
        else:
            for position, (values, rows) in columns.items():
                table[:, position] = values.take(rows)
        return table

    def new_column(self, values: list[Any], like: Any | None) -> Any:
        # Text keeps its own width, where the table's would cut it short.
        return np.array(values, None if like is None or like.dtype.kind in "US" else like.dtype)

    def frame(self, own: Mapping[Any, Any], plain: Mapping[str, NDArray[Any]]) -> Any:
        return make_frame({**own, **plain}, "polars")

    def stack(self, first: Any, second: Any) -> Any:
        return np.vstack([first, np.asarray(second)])

    def equal(self, first: Any, second: Any) -> bool:
        return bool(first.tobytes() == second.tobytes())


class Pandas(Library):
    """pandas frames. Rows keep their index labels."""

    in_place, index_type = True, np.intp

    def take_rows(self, table: Any, rows: Positions | slice) -> Any:
        return table.iloc[rows].copy()

    def select(self, table: Any, positions: list[int]) -> Any:
        return table.iloc[:, positions]

    def column(self, table: Any, position: int) -> Any:
        return table.iloc[:, position].array

    def replace(self, table: Any, columns: Picked) -> Any:
        import pandas as pd

        for position, (column, rows) in columns.items():
            values, dtype = column.take(rows), column.dtype
            if type(values) is pd.arrays.NumpyExtensionArray:
                values, dtype = np.asarray(values), dtype.numpy_dtype
            if (
                isinstance(dtype, np.dtype)
                and dtype.kind in "iuf"
                and dtype == table.iloc[:0, position].dtype
            ):
                # A frame that stays one block reaches a model as an array without a copy.
                table.iloc[:, position] = values
            else:
                # Naming the type stops pandas from inferring another for a column of objects.
                table.isetitem(position, pd.Series(values, table.index, dtype, copy=False))
        return table.copy(deep=False)

    def new_column(self, values: list[Any], like: Any | None) -> Any:
        import pandas as pd

        if like is None:
            return pd.Series(values).array
        if isinstance(like.dtype, pd.CategoricalDtype) and set(values) - {*like.categories, None}:
            raise ValueError("some are not among its categories")
        return pd.Series(values, dtype=pd.Series(like[:0]).dtype if len(like) else None).array

    def frame(self, own: Mapping[Any, Any], plain: Mapping[str, NDArray[Any]]) -> Any:
        return make_frame({**own, **plain}, "pandas")

    def stack(self, first: Any, second: Any) -> Any:
        import pandas as pd

        second = second.to_pandas() if hasattr(second, "to_pandas") else pd.DataFrame(second)
        return pd.concat([first, second.set_axis(first.columns, axis=1)], ignore_index=True)


class Polars(Library):
    """Polars frames."""

    def take_rows(self, table: Any, rows: Positions | slice) -> Any:
        return table[rows]

    def select(self, table: Any, positions: list[int]) -> Any:
        return table[:, positions]

    def column(self, table: Any, position: int) -> Any:
        return table.to_series(position)

    def take(self, column: Any, rows: Positions) -> Any:
        return column.gather(rows)

    def replace(self, table: Any, columns: Picked) -> Any:
        table = table.clone()
        for position, (values, rows) in columns.items():
            name = table.to_series(position).name
            table.replace_column(position, values.gather(rows).alias(name))
        return table

    def new_column(self, values: list[Any], like: Any | None) -> Any:
        column = pl.Series(values, strict=False)
        return column if like is None else column.cast(like.dtype)

    def to_list(self, column: Any) -> list[Any]:
        return list(column.to_list())

    def frame(self, own: Mapping[Any, Any], plain: Mapping[str, NDArray[Any]]) -> Any:
        return pl.DataFrame(dict(own)).hstack(make_frame(plain, "polars"))

    def stack(self, first: Any, second: Any) -> Any:
        second = pl.DataFrame(second, orient="row" if isinstance(second, np.ndarray) else None)
        second.columns = first.columns
        return pl.concat([first, second], how="vertical_relaxed")


class Arrow(Library):
    """PyArrow tables."""

    def take_rows(self, table: Any, rows: Positions | slice) -> Any:
        if isinstance(rows, slice):
            return table[rows]
        return table.from_arrays([self.take(it, rows) for it in table.columns], schema=table.schema)

    def take(self, column: Any, rows: Positions) -> Any:
        # PyArrow cannot take from the views in which Polars hands over its text.
        if (plain := _without_views(column.type)) != column.type:
            return column.cast(plain).take(rows).cast(column.type)
        return column.take(rows)

    def select(self, table: Any, positions: list[int]) -> Any:
        return table.select(positions)

    def column(self, table: Any, position: int) -> Any:
        return table.column(position).combine_chunks()

    def replace(self, table: Any, columns: Picked) -> Any:
        for position, (values, rows) in columns.items():
            field = table.field(position).with_type(values.type)
            table = table.set_column(position, field, self.take(values, rows))
        return table

    def new_column(self, values: list[Any], like: Any | None) -> Any:
        import pyarrow as pa

        column = pa.array(values)
        return column if like is None else column.cast(like.type)

    def to_list(self, column: Any) -> list[Any]:
        return list(column.to_pylist())

    def frame(self, own: Mapping[Any, Any], plain: Mapping[str, NDArray[Any]]) -> Any:
        table = make_frame(plain, "pyarrow")
        for position, (name, values) in enumerate(own.items()):
            table = table.add_column(position, name, [values])
        return table

    def stack(self, first: Any, second: Any) -> Any:
        import pyarrow as pa

        second = (
            pa.table(list(second.T), first.column_names)
            if isinstance(second, np.ndarray)
            else pa.table(second).select(first.column_names)
        )
        return pa.concat_tables([first, second.cast(first.schema)])


def _without_views(kind: Any) -> Any:
    """An Arrow type with plain text and bytes in the place of views."""
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([it.with_type(_without_views(it.type)) for it in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        inner = _without_views(kind.value_type)
        return kind if inner == kind.value_type else pa.large_list(inner)
    return {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(kind), kind)


class Data:
    """A user's table as it was given, its library, and its reader."""

    def __init__(self, table: Any, names: Sequence[Hashable] | None = None) -> None:
        self.source = open_table(table)
        if names is not None:
            # The columns of an array keep their numbers when others are left out.
            self.source.labels = list(names)
        self.library: Library
        if is_instance(table, "pandas", "DataFrame"):
            self.library = Pandas()
        elif is_instance(table, "pyarrow", "Table"):
            self.library = Arrow()
        elif self.source.has_names:
            self.library, table = Polars(), pl.DataFrame(table, strict=False)
        else:
            self.library, table = Numpy(), as_array(table)
        self.table = table
        self.names: Sequence[Hashable] = self.source.labels
        self.n_rows = self.source.n_rows
        if not self.source.others(()):
            raise ValueError("the table has no feature columns")
        if not self.n_rows:
            raise ValueError("the table has no rows")

    def rows(self, rows: Positions | slice) -> Any:
        """Return a copy of some rows."""
        return self.library.take_rows(self.table, rows)

    def spread(self, most: int) -> NDArray[np.intp]:
        """Return the positions of at most `most` rows, evenly spread from the first to the last."""
        return np.linspace(0, self.n_rows - 1, min(most, self.n_rows)).round().astype(np.intp)

    def mixed(self, sources: Positions) -> Any:
        """Return rows whose every cell has the value of the row that `sources` names for it."""
        library = self.library
        needed, picks = np.unique(sources, return_inverse=True)
        picks = np.ascontiguousarray(picks.reshape(sources.shape).T, library.index_type)
        pool = self.rows(needed)
        columns = {at: (library.column(pool, at), own) for at, own in enumerate(picks) if at}
        return library.replace(library.take_rows(pool, picks[0]), columns)

    def value(self, row: int, position: int) -> Any:
        """Return one cell as a Python object, or None if it is missing."""
        [value] = self.library.to_list(
            self.library.column(self.rows(slice(row, row + 1)), position)
        )
        return None if is_missing(value) else value

    def readable(self, categorical: list[Hashable]) -> Table:
        """Read the columns that the extension can: a model may also take lists, say."""
        declared = self.source.positions(categorical)
        with suppress(ValueError, TypeError):
            return self.source.read(self.source.others(()), declared)
        positions = []
        for position in self.source.others(()):
            with suppress(ValueError, TypeError):
                self.source.read([position], declared)
                positions.append(position)
        return self.source.read(positions, declared)

    def with_rows(self, other: Data) -> Data:
        """Return the table with the rows of a `matching` one below."""
        return Data(self.library.stack(self.table, other.table), self.names)

    def select(self, positions: list[int]) -> Data:
        """Return the columns at `positions`."""
        if positions == list(range(len(self.names))):
            return self
        return Data(self.library.select(self.table, positions), [self.names[p] for p in positions])

    def keeping(self, rows: Positions) -> Data:
        """Return the table with only some rows."""
        return Data(self.rows(rows), self.names)

    def matching(self, table: Any) -> Data:
        """Return `table` with this one's columns in this one's order."""
        other = Data(table)
        if self.source.has_names and other.source.has_names:
            return other.select(other.source.positions(self.names))
        if len(other.names) != len(self.names):
            raise ValueError(f"expected {len(self.names)} columns, found {len(other.names)}")
        return other if other.source.has_names else Data(other.table, self.names)
