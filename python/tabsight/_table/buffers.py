"""The typed buffers that the extension reads as a table."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabsight import _core

Backend: TypeAlias = Literal["pandas", "polars", "pyarrow"]
Level: TypeAlias = bool | int | float | str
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

    The levels may be in any order, unused or repeated; the extension sorts that out.
    """

    position: int
    codes: NDArray[np.uint32]
    levels: list[Level]
    declared: bool = False

    def canonical(self) -> Factor:
        """Return the same column with levels that are ascending, distinct and all in use."""
        slots = np.minimum(self.codes, len(self.levels))
        counts = np.bincount(slots, minlength=len(self.levels))
        levels = sorted(dict.fromkeys(compress(self.levels, counts)), key=level_order)
        codes = {level: code for code, level in enumerate(levels)}
        recoded = np.array([*(codes.get(it, MISSING) for it in self.levels), MISSING], np.uint32)
        return Factor(self.position, recoded[slots], levels, self.declared)


@dataclass(slots=True)
class Texts:
    """Columns of text in a Polars frame or a PyArrow table, which the extension reads in place."""

    positions: list[int]
    frame: Any

    def factor(self, position: int) -> Factor:
        """Encode one of the columns."""
        return Factor(position, *_core.encode_text(self.frame, self.positions.index(position)))


Piece: TypeAlias = Block | Factor | Texts


def level_order(level: Any) -> tuple[bool, Any]:
    """Order numbers before text."""
    return isinstance(level, str), level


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

    @cached_property
    def names(self) -> list[str]:
        """The labels as text."""
        return list(map(str, self.labels))

    @cached_property
    def kinds(self) -> list[Kind]:
        """What each column's values mean."""
        kinds: list[Kind] = ["categorical"] * len(self.labels)
        for block in self.blocks:
            for position in block.positions:
                kinds[position] = block.kind
        return kinds

    def column(self, position: int) -> NDArray[Any] | Factor:
        """Return one column's numbers, or its codes and levels."""
        for block in self.blocks:
            if position in block.positions:
                return block.values[:, block.positions.index(position)]
        for texts in self.texts:
            if position in texts.positions:
                return texts.factor(position)
        return next(factor for factor in self.factors if factor.position == position)
