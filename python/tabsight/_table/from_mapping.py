"""Reading a mapping from names to columns."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping

from tabsight._table.buffers import Factor, Piece
from tabsight._table.source import Source, move


class MappingSource(Source):
    """Named columns of equal length, each a source of its own."""

    def __init__(self, columns: Mapping[Hashable, Source]) -> None:
        self._columns = list(columns.values())
        self.labels = list(columns)
        self.n_rows = self._columns[0].n_rows if columns else 0

    def _convert(self, columns: list[int]) -> Iterator[Piece]:
        for column in columns:
            for piece in self._columns[column]._convert([0]):
                move(piece, {0: column})
                yield piece

    def _factorize(self, column: int) -> Factor:
        factor = self._columns[column]._factorize(0)
        factor.position = column
        return factor
