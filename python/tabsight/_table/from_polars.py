"""Reading Polars frames."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from tabsight._table import extensions, values
from tabsight._table.buffers import MISSING, Block, Factor, Kind, Piece, Texts
from tabsight._table.from_numpy import objects_piece
from tabsight._table.source import FEW_COLUMNS, TALL_ROWS, Source, group_by_type

_TEXT = (pl.String, pl.Categorical)
# Older releases have no extension types.
_EXTENSION: Any = getattr(pl, "BaseExtension", ())


class PolarsSource(Source):
    """A Polars frame."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame
        self.labels = list(frame.columns)
        self.n_rows = frame.height

    def _series(self, column: int) -> pl.Series:
        # Series methods would read a name such as "^a$" as a pattern.
        series = self._frame.to_series(column).alias("")
        return series.ext.storage() if isinstance(series.dtype, _EXTENSION) else series

    def _decoded(self, column: int, *, declared: bool) -> Block | Factor | None:
        """The column, if it has an extension type that means something else than it stores."""
        dtype: Any = self._frame.to_series(column).dtype
        if not isinstance(dtype, _EXTENSION) or dtype.ext_name() not in extensions.DECODERS:
            return None
        stored = self._series(column).to_list()
        decoded = extensions.decode(dtype.ext_name(), dtype.ext_metadata(), stored)
        return objects_piece(column, self.labels[column], decoded, declared=declared)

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
                part = self._frame if self._is_whole(group) else self._frame[:, group]
                yield values.number_block(group, part.to_numpy(), _number_kind(dtype))
            else:
                yield from map(self._convert_column, group)

    def _convert_column(self, column: int) -> Block | Factor:
        if decoded := self._decoded(column, declared=False):
            return decoded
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
        if isinstance(decoded := self._decoded(column, declared=True), Factor):
            return decoded
        series = self._series(column)
        dtype = series.dtype
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
            raise values.unsupported(self.labels[column], dtype)
        if dtype == pl.Boolean:
            return Factor(column, _codes(series), [False, True])
        if dtype in _TEXT:
            texts = Texts([column], series.cast(pl.String).to_frame())
            return texts.factor(column, self.labels[column])
        if dtype == pl.Null:
            return Factor(column, _codes(series), [])
        if isinstance(dtype, pl.Enum):
            levels = dtype.categories.to_list()
            return Factor(column, _codes(series.to_physical()), levels, order="listed")
        codes = _codes(series.rank("dense") - 1)
        return values.make_factor(column, codes, series.unique().drop_nulls().sort().to_list())

    def _texts(self, columns: list[int]) -> Texts:
        frame = self._frame.clone() if self._is_whole(columns) else self._frame[:, columns]
        # Arrow's C interface cannot carry every name.
        frame.columns = list(map(str, columns))
        return Texts(columns, frame if frame.dtypes[0] == pl.String else frame.cast(pl.String))


def _number_kind(dtype: pl.DataType | type[pl.DataType]) -> Kind | None:
    # Integers with nulls reach numpy as floats.
    return "integer" if dtype.is_integer() else None


def _codes(series: pl.Series) -> Any:
    return np.ascontiguousarray(series.cast(pl.UInt32).fill_null(MISSING).to_numpy())
