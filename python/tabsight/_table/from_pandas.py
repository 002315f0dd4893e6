"""Reading pandas frames. Polars is not used here, since it cannot run in a forked child."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tabsight._table import values
from tabsight._table.buffers import Block, Factor, Kind, Piece
from tabsight._table.from_numpy import array_blocks, convert_vector, is_run
from tabsight._table.source import (
    COPIED_CELLS,
    FEW_COLUMNS,
    TALL_ROWS,
    Source,
    group_by_type,
    has_one_type,
)

_ARROW_TEXT = ("string", "large_string", "string_view")
_SHARING_ROWS = 256


class PandasSource(Source):
    """A pandas frame."""

    backend = "pandas"

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self.labels = list(frame.columns.tolist())
        self.n_rows = len(frame)
        self.index = frame.index

    def _convert(self, columns: list[int]) -> Iterator[Piece]:
        frame = self._frame
        if len(columns) <= FEW_COLUMNS:
            yield from (self._convert_series(c, frame.iloc[:, c]) for c in columns)
            return
        dtypes = frame.dtypes.tolist()
        if has_one_type(dtypes) and _is_plain(dtypes[0]) and _is_cheap_as_array(frame):
            yield from array_blocks(frame.to_numpy(), columns)
            return
        for dtype, group in group_by_type(columns, dtypes).items():
            is_many = _is_plain(dtype) and len(group) > FEW_COLUMNS
            if is_many and (block := self._as_block(group)) is not None:
                yield values.number_block(group, block)
            elif _is_arrow_text(dtype):
                from tabsight._table.from_arrow import arrow_texts

                stored: list[Any] = [frame.iloc[:, column].array for column in group]
                yield arrow_texts(group, [array.__arrow_array__() for array in stored])
            else:
                yield from (self._convert_series(c, frame.iloc[:, c]) for c in group)

    def _as_block(self, columns: list[int]) -> NDArray[Any] | None:
        """Columns of one type as one array, unless that would copy those of a tall frame."""
        is_short = self.n_rows < TALL_ROWS
        if not is_run(columns):
            return self._frame.take(columns, axis=1).to_numpy() if is_short else None
        part = self._frame.iloc[:, columns[0] : columns[-1] + 1]
        return part.to_numpy() if is_short or _is_cheap_as_array(part) else None

    def _convert_series(self, column: int, series: pd.Series[Any]) -> Block | Factor:
        dtype: Any = series.dtype
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return convert_vector(column, self.labels[column], series.to_numpy())
        if isinstance(dtype, pd.CategoricalDtype):
            return self._factorize(column, series)
        if isinstance(dtype, pd.SparseDtype):
            return self._convert_series(column, pd.Series(series.to_numpy()))
        if isinstance(dtype, pd.PeriodDtype):
            return self._convert_series(column, series.dt.to_timestamp())
        if isinstance(dtype, pd.DatetimeTZDtype):
            instants = series.dt.tz_convert(None).to_numpy()[:, np.newaxis]
            return values.time_block([column], instants, "datetime_utc")
        if _is_arrow(dtype):
            return self._from_arrow(column, series, declared=False)
        if dtype.kind in "iuf":
            kind: Kind | None = None if dtype.kind == "f" else "integer"
            stored = np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64
            numbers = series.to_numpy(stored, na_value=np.nan)
            return values.number_block([column], numbers[:, np.newaxis], kind)
        return values.from_objects(column, self.labels[column], *self._encode(column, series))

    def _factorize(self, column: int, series: pd.Series[Any] | None = None) -> Factor:
        series = self._frame.iloc[:, column] if series is None else series
        dtype: Any = series.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            stored: Any = series.array
            factor = values.make_factor(column, stored.codes, stored.categories.tolist())
            factor.order = "ranked" if dtype.ordered else None
            return factor
        # Models of format 1 know timestamps and durations as pandas prints them.
        if _is_arrow(dtype) and not _is_arrow_time(dtype):
            piece = self._from_arrow(column, series, declared=True)
            assert isinstance(piece, Factor)
            return piece
        if isinstance(dtype, np.dtype) and not dtype.isnative:
            series = series.astype(dtype.newbyteorder("="))
        codes, distinct = self._encode(column, series)
        values.check_plain(self.labels[column], distinct)
        return values.make_factor(column, codes, distinct)

    def _from_arrow(self, column: int, series: Any, *, declared: bool) -> Block | Factor:
        from tabsight._table.from_arrow import arrow_piece

        chunks = series.array.__arrow_array__()
        return arrow_piece(column, self.labels[column], chunks, declared=declared)

    def _encode(self, column: int, series: pd.Series[Any]) -> tuple[Any, list[Any]]:
        try:
            if (shared := _shared_objects(series)) is not None:
                places, objects = shared
                codes, distinct = pd.factorize(objects)
                return codes[places], distinct.tolist()
            codes, distinct = series.array.factorize()
        except (TypeError, NotImplementedError):
            values.check_plain(self.labels[column], series.dropna())
            raise
        return codes, distinct.tolist()


def _shared_objects(series: pd.Series[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Each row's place among the column's objects, and those, if its rows share a few.

    Rows that were parsed or drawn together do, and addresses hash far quicker than strings.
    """
    if series.dtype != object or len(series) < _SHARING_ROWS:
        return None
    stored = series.to_numpy()
    if 2 * len(set(map(id, stored[:_SHARING_ROWS]))) > _SHARING_ROWS:
        return None
    places, addresses = pd.factorize(np.frombuffer(stored.tobytes(), np.intp), size_hint=64)
    rows = np.empty(len(addresses), np.intp)
    rows[places] = np.arange(len(places))
    return places, stored[rows]


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.isnative


def _is_arrow(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) or _is_arrow_text(dtype)


def _is_arrow_time(dtype: Any) -> bool:
    return str(dtype).startswith(("timestamp", "duration"))


def _is_arrow_text(dtype: Any) -> bool:
    if isinstance(dtype, pd.StringDtype):
        return bool(dtype.storage != "python")
    return isinstance(dtype, pd.ArrowDtype) and str(dtype.pyarrow_dtype) in _ARROW_TEXT


def _is_cheap_as_array(frame: pd.DataFrame) -> bool:
    """Whether a frame of one type is small, or lies in one array, which it then gives as a view."""
    if math.prod(frame.shape) <= COPIED_CELLS:
        return True
    head = frame.iloc[:1]
    return np.may_share_memory(head.to_numpy(), head.to_numpy())
