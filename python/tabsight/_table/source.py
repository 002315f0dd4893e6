"""A user's table before it is read: its names, and how to turn chosen columns into buffers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from tabsight import _core
from tabsight._table.buffers import Backend, Block, Factor, Table

# From this many rows on, borrowing columns one by one beats copying those of one type together.
TALL_ROWS = 4096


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
    def _convert(self, columns: list[int]) -> Iterator[Block | Factor]:
        """Convert columns by their own types; the pieces carry positions in the source."""

    @abstractmethod
    def _factorize(self, column: int) -> Factor:
        """Convert a column of any type as categorical."""

    def __contains__(self, label: object) -> bool:
        return isinstance(label, Hashable) and label in self._positions

    def positions(self, labels: Iterable[Hashable]) -> list[int]:
        """Find columns by name, or raise an error that suggests the nearest name."""
        labels = list(labels)
        for label in labels:
            if label not in self:
                raise ValueError(_core.unknown_column(str(label), list(map(str, self.labels))))
        return [self._positions[label] for label in labels]

    def others(self, excluded: Collection[int]) -> list[int]:
        """Return the positions of all columns but the `excluded`."""
        excluded = set(excluded)
        return [column for column in self._positions.values() if column not in excluded]

    def read(self, columns: Sequence[int], categorical: Collection[int] = ()) -> Table:
        """Convert distinct `columns`, in that order, taking the `categorical` ones as codes."""
        categorical = set(categorical)
        place = {column: position for position, column in enumerate(columns)}
        table = Table([self.labels[c] for c in columns], self.n_rows, self.backend, [], [])
        for column in categorical.intersection(columns):
            factor = self._factorize(column)
            table.factors.append(Factor(place[column], factor.codes, factor.levels, declared=True))
        plain = [column for column in columns if column not in categorical]
        for piece in self._convert(plain) if plain else ():
            if isinstance(piece, Factor):
                piece.position = place[piece.position]
                table.factors.append(piece)
            else:
                piece.positions = [place[column] for column in piece.positions]
                table.blocks.append(piece)
        return table

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        positions = {label: position for position, label in enumerate(self.labels)}
        if len(positions) < len(self.labels):
            [(label, _)] = Counter(self.labels).most_common(1)
            raise ValueError(f'column "{label}" appears twice; rename or drop one')
        return positions


class CodesSource(Source):
    """Another source, with every column read as categorical."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.labels, self.n_rows, self.index = source.labels, source.n_rows, source.index

    def _convert(self, columns: list[int]) -> Iterator[Factor]:
        return map(self._factorize, columns)

    def _factorize(self, column: int) -> Factor:
        return self._source._factorize(column)


def group_by_type(columns: Iterable[int], dtypes: Sequence[Hashable]) -> dict[Any, list[int]]:
    """Sort column positions by their type."""
    groups: dict[Any, list[int]] = {}
    for column in columns:
        groups.setdefault(dtypes[column], []).append(column)
    return groups
