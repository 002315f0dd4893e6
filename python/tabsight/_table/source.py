"""A user's table before it is read: its names, and how to turn chosen columns into buffers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse
from typing import Any

import numpy as np
import polars as pl

from tabsight import _core
from tabsight._table.buffers import Backend, Factor, Piece, Table

# From this many rows on, borrowing columns one by one beats copying those of one type together.
TALL_ROWS = 4096
# So it does for this many columns, in any table.
FEW_COLUMNS = 2
# Copying this many numbers is quicker than handing them over in several parts.
COPIED_CELLS = 1 << 14

_LIBRARY_ERRORS = (
    ArithmeticError,
    NotImplementedError,
    TypeError,
    ValueError,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)
_NOT_UTF8 = (
    "is not UTF-8; read its file in the encoding that it was saved in, which is often Latin-1"
)


class Source(ABC):
    """A table in one library. Only the columns that are asked for are ever converted.

    Attributes
    ----------
    labels : list
        Column names; ``x0``, ``x1``, ... if `has_names` is false.
    index : pandas.Index or None
        Row labels, where the library has them.
    """

    labels: list[Hashable]
    n_rows: int
    backend: Backend = "polars"
    has_names = True
    index: Any = None

    @abstractmethod
    def _convert(self, columns: list[int]) -> Iterator[Piece]:
        """Convert columns by their own types; the pieces carry positions in the source."""

    @abstractmethod
    def _factorize(self, column: int) -> Factor:
        """Convert a column of any type as categorical."""

    def __contains__(self, label: object) -> bool:
        return isinstance(label, Hashable) and label in self._positions

    def is_name(self, value: object) -> bool:
        """Tell whether an argument means one column by its name, rather than holding values."""
        if isinstance(value, tuple):
            return all(isinstance(part, Hashable) for part in value) and value in self
        return isinstance(value, str | int | np.integer)

    def positions(self, labels: Iterable[Hashable]) -> list[int]:
        """Find columns by name, or raise an error that suggests the nearest name."""
        labels = list(labels)
        for label in labels:
            if label not in self:
                known = list(map(_printable, self.labels))
                raise ValueError(_core.unknown_column(_printable(label), known))
        return [self._positions[label] for label in labels]

    def others(self, excluded: Collection[int]) -> list[int]:
        """Return the positions of all columns but the `excluded`."""
        self._check_distinct()
        everything, excluded = range(len(self.labels)), set(excluded)
        return list(filterfalse(excluded.__contains__, everything) if excluded else everything)

    def read(self, columns: list[int], categorical: Collection[int] = ()) -> Table:
        """Convert distinct `columns`, in that order, taking the `categorical` ones as codes."""
        declared = set(categorical).intersection(columns) if categorical else set()
        plain = list(filterfalse(declared.__contains__, columns)) if declared else columns
        try:
            pieces = self._pieces(plain, declared)
        except _LIBRARY_ERRORS:
            self._name_the_failing_column(columns, declared)
            raise
        labels = self.labels[: len(columns)]
        # In a wide table, a step of Python for each column would take as long as the analysis.
        if columns != list(range(len(columns))):
            labels = [self.labels[column] for column in columns]
            place = {column: position for position, column in enumerate(columns)}
            for piece in pieces:
                move(piece, place)
        table = Table.of(labels, self.n_rows, self.backend, pieces)
        _check_encodable(table.names)
        return table

    def _pieces(self, plain: list[int], declared: Collection[int]) -> list[Piece]:
        pieces: list[Piece] = [replace(self._factorize(it), declared=True) for it in declared]
        return [*pieces, *(self._convert(plain) if plain else ())]

    def _name_the_failing_column(self, columns: list[int], declared: Collection[int]) -> None:
        """Convert the columns one by one, and raise an error that names the first to fail."""
        for column in columns:
            named = f'column "{_printable(self.labels[column])}"'
            try:
                self._pieces(*(([], [column]) if column in declared else ([column], [])))
            except UnicodeError as error:
                raise ValueError(f"{named} holds text that {_NOT_UTF8}") from error
            except _LIBRARY_ERRORS as error:
                if named in str(error):
                    raise error from None
                remedy = "convert it, or name it in `exclude`"
                raise ValueError(f"{named} cannot be read ({error}); {remedy}") from error

    def _is_whole(self, columns: list[int]) -> bool:
        return columns == list(range(len(self.labels)))

    def _check_distinct(self) -> None:
        if self.has_names and len(set(self.labels)) < len(self.labels):
            [(label, _)] = Counter(self.labels).most_common(1)
            raise ValueError(f'column "{label}" appears twice; rename or drop one')

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        self._check_distinct()
        return {label: position for position, label in enumerate(self.labels)}


class CodesSource(Source):
    """Another source, with every column read as categorical."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.labels, self.n_rows, self.index = source.labels, source.n_rows, source.index

    def _convert(self, columns: list[int]) -> Iterator[Factor]:
        return map(self._factorize, columns)

    def _factorize(self, column: int) -> Factor:
        return self._source._factorize(column)


def _printable(label: Hashable) -> str:
    return str(label).encode(errors="backslashreplace").decode()


def _check_encodable(names: list[str]) -> None:
    """Refuse a name with a lone surrogate, which is what a byte that was not decoded becomes."""
    try:
        "".join(names).encode()
    except UnicodeError as error:
        name = next(_printable(it) for it in names if _printable(it) != it)
        raise ValueError(f'the name of column "{name}" {_NOT_UTF8}') from error


def move(piece: Piece, place: Mapping[int, int]) -> None:
    """Give the columns of `piece` their new positions."""
    if isinstance(piece, Factor):
        piece.position = place[piece.position]
    else:
        piece.positions = [place[position] for position in piece.positions]


def has_one_type(dtypes: list[Any]) -> bool:
    """Tell whether all of `dtypes` are the same."""
    # Types of different families cannot always be compared.
    return len(set(map(type, dtypes))) == 1 and dtypes.count(dtypes[0]) == len(dtypes)


def group_by_type(columns: list[int], dtypes: list[Any]) -> dict[Any, list[int]]:
    """Sort column positions by their type."""
    if has_one_type(dtypes):
        return {dtypes[0]: columns}
    groups: dict[Any, list[int]] = {}
    for column in columns:
        groups.setdefault(dtypes[column], []).append(column)
    return groups
