"""Reading a mapping from names to columns."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping

from tabsight._table.buffers import Block, Factor
from tabsight._table.source import Source


class MappingSource(Source):
    """Named columns of equal length, each a source of its own."""

    def __init__(self, columns: Mapping[Hashable, Source]) -> None:
        self._columns = list(columns.values())
        self.labels = list(columns)
        self.n_rows = self._columns[0].n_rows if columns else 0

    def _convert(self, columns: list[int]) -> Iterator[Block | Factor]:
        for column in columns:
            for piece in self._columns[column]._convert([0]):
                if isinstance(piece, Factor):
                    piece.position = column
                else:
                    piece.positions = [column]
                yield piece

    def _factorize(self, column: int) -> Factor:
        factor = self._columns[column]._factorize(0)
        factor.position = column
        return factor
