"""Reading Polars frames, and through them PyArrow tables."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from tabsight._table import values
from tabsight._table.buffers import MISSING, Block, Factor, Kind, Piece, Texts
from tabsight._table.from_numpy import is_run
from tabsight._table.source import FEW_COLUMNS, TALL_ROWS, Source, group_by_type

_TEXT = (pl.String, pl.Categorical)


class PolarsSource(Source):
    """A Polars frame."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame
        self.labels = list(frame.columns)
        self.n_rows = frame.height

    def _series(self, column: int) -> pl.Series:
        # Series methods would read a name such as "^a$" as a pattern.
        return self._frame.to_series(column).alias("")

    def _convert(self, columns: list[int]) -> Iterator[Piece]:
        if len(columns) <= FEW_COLUMNS:
            yield from map(self._convert_column, columns)
            return
        # The types' classes tell enough, and compare far faster.
        for dtype, group in group_by_type(columns, list(map(type, self._frame.dtypes))).items():
            is_plain = dtype in (pl.Float64, pl.Float32, pl.Int64, pl.Int32)
            if dtype in _TEXT:
                yield self._texts(group)
            elif is_plain and self.n_rows < TALL_ROWS and len(group) > FEW_COLUMNS:
                part = self._frame if _is_whole(self, group) else self._frame[:, group]
                yield values.number_block(group, part.to_numpy(), _number_kind(dtype))
            else:
                yield from map(self._convert_column, group)

    def _convert_column(self, column: int) -> Block | Factor:
        series = self._series(column)
        dtype = series.dtype
        if dtype.is_numeric():
            if dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128):
                series = series.cast(pl.Float64)
            numbers = series.to_numpy()[:, np.newaxis]
            return values.number_block([column], numbers, _number_kind(dtype))
        if dtype == pl.Time:
            elapsed = series.to_physical().cast(pl.Duration("ns")).to_numpy()
            return values.time_block([column], elapsed[:, np.newaxis], "time")
        if dtype.is_temporal():
            kind: Kind | None = "datetime_utc" if getattr(dtype, "time_zone", None) else None
            return values.time_block([column], series.to_numpy()[:, np.newaxis], kind)
        return self._factorize(column)

    def _factorize(self, column: int) -> Factor:
        series = self._series(column)
        dtype = series.dtype
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
            raise values.unsupported(self.labels[column], dtype)
        if dtype == pl.Boolean:
            return Factor(column, _codes(series), [False, True])
        if dtype in _TEXT:
            return Texts([column], series.cast(pl.String).to_frame()).factor(column)
        if dtype == pl.Null:
            return Factor(column, _codes(series), [])
        if isinstance(dtype, pl.Enum):
            return Factor(column, _codes(series.to_physical()), dtype.categories.to_list())
        codes = _codes(series.rank("dense") - 1)
        return values.make_factor(column, codes, series.unique().drop_nulls().sort().to_list())

    def _texts(self, columns: list[int]) -> Texts:
        frame = self._frame.clone() if _is_whole(self, columns) else self._frame[:, columns]
        # Arrow's C interface cannot carry every name.
        frame.columns = list(map(str, columns))
        return Texts(columns, frame if frame.dtypes[0] == pl.String else frame.cast(pl.String))


class ArrowSource(PolarsSource):
    """A PyArrow table. Columns are converted as they are needed, without their names."""

    backend = "pyarrow"

    def __init__(self, table: Any) -> None:
        self._table = table
        self.labels = table.schema.names
        self.n_rows = table.num_rows

    def _series(self, column: int) -> pl.Series:
        import pyarrow as pa
        import pyarrow.compute as pc

        chunks = self._table.column(column)
        if pa.types.is_run_end_encoded(chunks.type):
            chunks = pc.run_end_decode(chunks)
        dtype = chunks.type
        # Polars lacks these types, and time zones that are an offset.
        if pa.types.is_interval(dtype) or pa.types.is_nested(dtype):
            raise values.unsupported(self.labels[column], dtype)
        if pa.types.is_decimal256(dtype):
            chunks = chunks.cast(pa.string()).cast(pa.float64())
        elif pa.types.is_timestamp(dtype) and dtype.tz:
            chunks = chunks.cast(pa.timestamp(dtype.unit, "UTC"))
        return pl.Series(chunks)

    def _convert(self, columns: list[int]) -> Iterator[Piece]:
        import pyarrow as pa

        schema = self._table.schema
        if len(columns) <= FEW_COLUMNS:
            groups = [(schema.field(column).type, [column]) for column in columns]
        else:
            groups = list(group_by_type(columns, schema.types).items())
        for dtype, group in groups:
            if pa.types.is_dictionary(dtype):
                yield from map(self._factorize, group)
            elif dtype in (pa.string(), pa.large_string(), pa.string_view()):
                yield arrow_texts(group, [self._table.column(column) for column in group])
            elif dtype in (pa.float64(), pa.float32()) and 0 < self.n_rows < TALL_ROWS:
                part = self._table if _is_whole(self, group) else self._table.select(group)
                [batch] = part.combine_chunks().to_batches()
                block = batch.to_tensor(null_to_nan=True, row_major=False)
                yield values.number_block(group, block.to_numpy())
            elif pa.types.is_floating(dtype) or pa.types.is_integer(dtype):
                kind: Kind | None = "integer" if pa.types.is_integer(dtype) else None
                for column in group:
                    numbers = self._table.column(column).to_numpy()
                    yield values.number_block([column], numbers[:, np.newaxis], kind)
            else:
                yield from map(self._convert_column, group)


def arrow_texts(columns: list[int], arrays: list[Any]) -> Texts:
    """Wrap PyArrow's arrays of text."""
    import pyarrow as pa

    return Texts(columns, pa.Table.from_arrays(arrays, list(map(str, columns))))


def _is_whole(source: Source, columns: list[int]) -> bool:
    return len(columns) == len(source.labels) and is_run(columns)


def _number_kind(dtype: pl.DataType | type[pl.DataType]) -> Kind | None:
    # Integers with nulls reach numpy as floats.
    return "integer" if dtype.is_integer() else None


def _codes(series: pl.Series) -> Any:
    return np.ascontiguousarray(series.cast(pl.UInt32).fill_null(MISSING).to_numpy())
