"""Reading arrays and nested lists."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight._table import values
from tabsight._table.buffers import Block, Factor
from tabsight._table.source import COPIED_CELLS, Source


def as_array(data: Any) -> NDArray[Any]:
    """Convert an array-like without turning numbers into text or dropping a mask."""
    if hasattr(data, "toarray"):
        raise TypeError("sparse data is not supported; convert it with .toarray()")
    if isinstance(data, np.ma.MaskedArray):
        if data.dtype.kind in "mM":
            return np.asarray(data.filled(data.dtype.type("NaT")))
        if data.dtype.kind == "S":
            data = np.ma.array(np.char.decode(data.data, errors="surrogateescape"), mask=data.mask)
        stored = data.dtype if data.dtype.kind == "f" else object
        return np.asarray(np.ma.filled(data.astype(stored), np.nan))
    array = np.asarray(data)
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        return np.asarray(data, dtype=object)
    return array


class ArraySource(Source):
    """A 2-D array, whose columns are ``x0``, ``x1``, ..."""

    has_names = False

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array
        self.n_rows = len(array)
        self.labels = [f"x{column}" for column in range(array.shape[1])]

    def _convert(self, columns: list[int]) -> Iterator[Block | Factor]:
        if self._array.dtype.kind not in "iufmM":
            return (convert_vector(c, self.labels[c], self._array[:, c]) for c in columns)
        return array_blocks(self._array, columns)

    def _factorize(self, column: int) -> Factor:
        return _factorize(column, self.labels[column], self._array[:, column])


def array_blocks(array: NDArray[Any], columns: list[int]) -> Iterator[Block]:
    """Convert `columns` of an array of numbers or times."""
    convert = values.number_block if array.dtype.kind in "iuf" else values.time_block
    if is_run(columns):
        yield convert(columns, array[:, columns[0] : columns[-1] + 1])
    elif len(array) * len(columns) <= COPIED_CELLS:
        yield convert(columns, array[:, columns])
    else:
        # Runs of neighbouring columns are views, where a list of columns is a copy.
        for run in np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1):
            yield convert(run.tolist(), array[:, run[0] : run[-1] + 1])


def is_run(columns: list[int]) -> bool:
    """Tell whether `columns` are neighbours, from left to right."""
    return columns == list(range(columns[0], columns[0] + len(columns)))


def convert_vector(position: int, label: Any, vector: NDArray[Any]) -> Block | Factor:
    """Convert one column of any numpy type."""
    _refuse_complex(label, vector)
    match vector.dtype.kind:
        case "i" | "u" | "f":
            return values.number_block([position], vector[:, np.newaxis])
        case "m" | "M":
            return values.time_block([position], vector[:, np.newaxis])
        case "b":
            return values.boolean_factor(position, vector)
        case "V":
            raise values.unsupported(label, vector.dtype)
    return values.from_objects(position, label, *_encode(label, vector))


def objects_piece(
    position: int, label: Any, vector: NDArray[Any], *, declared: bool
) -> Block | Factor:
    """Convert a vector of Python's objects, as codes if it is `declared`."""
    return (_factorize if declared else convert_vector)(position, label, vector)


def _factorize(position: int, label: Any, vector: NDArray[Any]) -> Factor:
    _refuse_complex(label, vector)
    codes, distinct = _encode(label, vector)
    values.check_plain(label, distinct)
    return values.make_factor(position, codes, distinct)


def _refuse_complex(label: Any, array: NDArray[Any]) -> None:
    if array.dtype.kind == "c":
        raise ValueError(f'Complex data not supported: column "{label}" holds complex numbers')


def _encode(label: Any, vector: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Return codes (-1 for missing) and the distinct values."""
    if vector.dtype.kind in "iufmM":
        unique, codes = np.unique(vector, return_inverse=True)
        distinct = list(unique)
    else:
        items = (np.char.decode(vector) if vector.dtype.kind == "S" else vector).tolist()
        try:
            known = {item: code for code, item in enumerate(dict.fromkeys(items))}
        except TypeError:
            values.check_plain(label, (item for item in items if not _is_missing(item)))
            raise
        codes = np.fromiter(map(known.__getitem__, items), np.intp, len(items))
        distinct = list(known)
    present = np.array([not _is_missing(value) for value in distinct], dtype=bool)
    recoded = np.where(present, np.cumsum(present) - 1, -1)
    return recoded[codes], [value for value, keep in zip(distinct, present, strict=True) if keep]


def _is_missing(value: Any) -> bool:
    if (
        value is None
        or value is np.ma.masked
        or value is getattr(sys.modules.get("pandas"), "NA", None)
    ):
        return True
    differs_from_itself = value != value
    return differs_from_itself is True or differs_from_itself is np.True_
