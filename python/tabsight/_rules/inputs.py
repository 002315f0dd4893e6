"""The columns that a model was fitted on, and finding them in new input."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tabsight._table import Backend, Block, Source, Table
from tabsight._table.estimators import match_columns


@dataclass(frozen=True)
class Inputs:
    """What ``X`` looked like at ``fit``. The crate knows each column by its label as text.

    Attributes
    ----------
    labels : list
        Every column, in order, excluded ones too.
    declared : list of str
        The columns that were named in ``categorical``.
    """

    labels: list[Hashable]
    has_names: bool
    declared: list[str]
    backend: Backend = "polars"

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each column's position, by the crate's name for it."""
        return {str(label): position for position, label in enumerate(self.labels)}

    def label(self, name: str) -> Hashable:
        """Return the user's label for the crate's `name`."""
        return self.labels[self.positions[name]]

    def find(self, owner: object, source: Source, names: Iterable[str]) -> dict[str, int]:
        """Return where the columns `names` stand in `source`; `owner` is named in errors."""
        names = list(dict.fromkeys(names))
        needed = [self.positions[name] for name in names]
        found = match_columns(owner, source, self.labels, needed, fitted_with_names=self.has_names)
        return dict(zip(names, found, strict=True))

    def read(self, source: Source, columns: dict[str, int]) -> Table:
        """Convert the `columns` that `find` gave, under the crate's names."""
        if not columns:
            # A table without columns would not know its length.
            rows = np.broadcast_to(0.0, (source.n_rows, 1))
            return Table([""], source.n_rows, source.backend, [Block([0], "number", rows)], [], [])
        declared = [columns[name] for name in self.declared if name in columns]
        return replace(source.read(list(columns.values()), declared), labels=list(columns))
