"""What there is to say about a table before any analysis."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tabsight._note import Note
from tabsight._table import Dataset

if TYPE_CHECKING:
    from tabsight._core._overview import _Overview


@dataclass
class Overview:
    """What the input policy made of the table.

    Attributes
    ----------
    n_rows, n_columns : int
        The usable rows, and the feature columns that were given.
    constant : list
        The columns that do not vary.
    nominal : set
        The columns whose levels have no order.
    missing : dict
        The share of the rows without a value, for each column that has such rows; highest first.
    notes : list of Note
    """

    n_rows: int
    n_columns: int
    constant: list[Hashable]
    nominal: set[Hashable]
    missing: dict[Hashable, float]
    notes: list[Note]

    @classmethod
    def of(cls, found: _Overview, data: Dataset) -> Overview:
        """Name the columns of the extension's answer."""
        labels, n_rows = data.features.labels, found["n_rows"]
        counts = sorted(zip(labels, found["n_missing"], strict=True), key=lambda it: -it[1])
        missing = {name: count / n_rows for name, count in counts if count}
        constant = [labels[at] for at in found["constant"]]
        ordered = {it.position for it in data.features.factors if it.order}
        kinds = enumerate(data.features.kinds)
        nominal = {labels[at] for at, kind in kinds if kind == "categorical" and at not in ordered}
        notes = [*data.notes, *found["notes"]]
        return cls(n_rows, len(labels), constant, nominal, missing, notes)
