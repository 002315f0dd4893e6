"""The typed buffers that the extension reads as a table."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._table.levels import Level

Backend: TypeAlias = Literal["pandas", "polars", "pyarrow"]
Kind: TypeAlias = Literal[
    "number",
    "float32",
    "integer",
    "date",
    "datetime",
    "datetime_utc",
    "time",
    "duration",
    "categorical",
]

MISSING = np.iinfo(np.uint32).max


@dataclass(slots=True)
class Block:
    """Numeric columns of one kind: rows × columns of float64, float32, int64 or int32.

    NaN is missing, and times are in seconds. The array may be the user's own: never write to it.
    """

    positions: list[int]
    kind: Kind
    values: NDArray[Any]


@dataclass(slots=True)
class Factor:
    """A categorical column: codes into `levels`, or `MISSING`.

    The levels may be in any order, unused, repeated or untidy; the extension sorts that out.

    Attributes
    ----------
    declared : bool
        Whether the user vouched for the levels, by naming the column in ``categorical``.
    order : {"ranked", "listed"} or None
        Whether `levels` run from low to high, or were listed in an order that may be arbitrary.
    printed : list or None
        The levels as models of format 1 know them, by their ``str``, where that differs.
    """

    position: int
    codes: NDArray[np.uint32]
    levels: list[Level]
    declared: bool = False
    order: Literal["ranked", "listed"] | None = None
    printed: list[Level] | None = None

    def canonical(self) -> Factor:
        """Return the column as labels: ascending, distinct, all in use, and spelled as given."""
        read = _core.read_factor(self, True)
        return Factor(self.position, read["values"], read["levels"], self.declared)

    def may_hold_dates(self) -> bool:
        """Tell at little cost whether the extension may read the text as dates."""
        code = self.codes.min(initial=MISSING)
        first = self.levels[code] if code != MISSING else None
        return not self.declared and isinstance(first, str) and _core.may_be_date(first)


@dataclass(slots=True)
class Texts:
    """Columns of text in a Polars frame or a PyArrow table, which the extension reads in place."""

    positions: list[int]
    frame: Any

    def factor(self, position: int, label: Hashable) -> Factor:
        """Encode one of the columns; errors call it `label`."""
        index = self.positions.index(position)
        return Factor(position, *_core.encode_text(self.frame, index, str(label)))


Piece: TypeAlias = Block | Factor | Texts


@dataclass
class Table:
    """Columns as typed buffers. The extension knows them by position, and by `names` in messages.

    Attributes
    ----------
    labels : list
        The columns' names as the user has them, integers too. Use these in results.
    backend : str
        The dataframe library that results come back in.
    """

    labels: list[Hashable]
    n_rows: int
    backend: Backend
    blocks: list[Block]
    factors: list[Factor]
    texts: list[Texts]

    @classmethod
    def of(
        cls, labels: list[Hashable], n_rows: int, backend: Backend, pieces: list[Piece]
    ) -> Table:
        """Sort `pieces` by their type."""
        blocks = [piece for piece in pieces if isinstance(piece, Block)]
        factors = [piece for piece in pieces if isinstance(piece, Factor)]
        texts = [piece for piece in pieces if isinstance(piece, Texts)]
        return cls(labels, n_rows, backend, blocks, factors, texts)

    @cached_property
    def names(self) -> list[str]:
        """The labels as text."""
        return list(map(str, self.labels))

    @cached_property
    def kinds(self) -> list[Kind]:
        """What each column's values mean, as the extension reads them: ISO 8601 text is dates."""
        kinds: list[Kind] = ["categorical"] * len(self.labels)
        for block in self.blocks:
            for position in block.positions:
                kinds[position] = block.kind
        for position, kind in self.dated_texts.items():
            kinds[position] = kind
        return kinds

    @cached_property
    def dated_texts(self) -> dict[int, Kind]:
        """The kind of each column of text that is read as dates, by its position."""
        candidates = [factor for factor in self.factors if factor.may_hold_dates()]
        for texts in self.texts:
            positions = (texts.positions[index] for index in _core.may_hold_dates(texts.frame))
            candidates += (texts.factor(position, self.labels[position]) for position in positions)
        kinds = {it.position: _core.read_factor(it, False)["kind"] for it in candidates}
        return {position: kind for position, kind in kinds.items() if kind != "categorical"}

    def column(self, position: int) -> NDArray[Any] | Factor:
        """Return one column as the extension reads it: numbers, or codes and tidy levels."""
        piece = self.piece(position)
        if isinstance(piece, Block):
            return piece.values[:, 0]
        if not any(isinstance(level, str) for level in piece.levels):
            return piece
        read = _core.read_factor(piece, False)
        if read["kind"] != "categorical":
            return read["values"]
        return Factor(position, read["values"], read["levels"], piece.declared)

    def piece(self, position: int) -> Block | Factor:
        """Return one column as it was given, in a piece of its own."""
        for block in self.blocks:
            if position in block.positions:
                at = block.positions.index(position)
                return Block([position], block.kind, block.values[:, at : at + 1])
        for texts in self.texts:
            if position in texts.positions:
                return texts.factor(position, self.labels[position])
        return replace(next(factor for factor in self.factors if factor.position == position))

    def select(self, positions: list[int]) -> Table:
        """Return the columns at `positions`, in that order. No numbers are copied."""
        pieces: list[Piece] = []
        for at, piece in enumerate(map(self.piece, positions)):
            if isinstance(piece, Block):
                pieces.append(replace(piece, positions=[at]))
            else:
                pieces.append(replace(piece, position=at))
        return Table.of([self.labels[at] for at in positions], self.n_rows, self.backend, pieces)

    def take(self, rows: NDArray[np.int64]) -> Table:
        """Return a copy of the rows at `rows`."""
        blocks = [replace(block, values=block.values[rows]) for block in self.blocks]
        encoded = (it.factor(at, self.labels[at]) for it in self.texts for at in it.positions)
        factors = [replace(it, codes=it.codes[rows]) for it in chain(self.factors, encoded)]
        return Table(self.labels, len(rows), self.backend, blocks, factors, [])
