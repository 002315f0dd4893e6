"""What there is to say about a table before any analysis."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tabsight._note import Note
from tabsight._table import Dataset, Factor

if TYPE_CHECKING:
    from tabsight._core._overview import _Overview

_LEAST_EQUAL_SHARE = 0.1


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
    follow_ups : dict
        For survival times, the columns that often equal the follow-up time, and in which share of
        the rows. Such a column is mostly the time to another event, which is known only afterwards.
    notes : list of Note
    """

    n_rows: int
    n_columns: int
    constant: list[Hashable]
    nominal: set[Hashable]
    missing: dict[Hashable, float]
    follow_ups: dict[Hashable, float]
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
        follow_ups = _follow_ups(data) if data.task == "survival" else {}
        notes = [*data.notes, *found["notes"]]
        return cls(n_rows, len(labels), constant, nominal, missing, follow_ups, notes)


def _follow_ups(data: Dataset) -> dict[Hashable, float]:
    time = data.targets.column(0)
    if isinstance(time, Factor):
        return {}
    # No column that is unrelated to the time can equal it more often than its commonest value does.
    commonest = np.unique(time, return_counts=True)[1].max() / len(time)
    shares: dict[Hashable, float] = {}
    for block in data.features.blocks:
        equal = (block.values == time[:, np.newaxis]).mean(axis=0)
        for at in np.flatnonzero(equal >= 2 * commonest + _LEAST_EQUAL_SHARE):
            shares[data.features.labels[block.positions[at]]] = float(equal[at])
    return shares
