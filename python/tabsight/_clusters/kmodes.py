"""The kmodes package's `KModes` and `KPrototypes`, whose costs add over the columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight._clusters.libraries import Data
from tabsight._clusters.models import exact_class
from tabsight._table import Factor


def is_prototypes(model: Any) -> bool:
    """Tell whether `model` is k-prototypes, which must be told its categorical columns."""
    return exact_class(model, "kmodes") == "KPrototypes"


def categorical_positions(model: Any, data: Data, declared: list[Any]) -> list[int]:
    """Return the columns that k-prototypes took as categorical, in its own order."""
    if not hasattr(model, "_enc_map"):
        raise ValueError("this KPrototypes is not fitted yet; fit it first")
    positions = data.source.positions(declared)
    table = data.source.read(data.source.others(()), positions)
    if len(positions) != len(model._enc_map):
        positions = [at for at, kind in enumerate(table.kinds) if kind == "categorical"]

    def matches(at: int, known: dict[Any, int]) -> bool:
        column = table.piece(at)
        return isinstance(column, Factor) and any(level in known for level in column.levels)

    for order in (positions, sorted(positions)):
        if len(order) == len(model._enc_map) and all(map(matches, order, model._enc_map)):
            return order
    raise ValueError(
        f"this KPrototypes was fitted with {len(model._enc_map)} categorical columns, and does not "
        "say which; name them in `categorical`, in the order that fit was given"
    )


@dataclass
class Costs:
    """From a table to each cluster's cost of its rows, less the part that all clusters share."""

    model: Any
    categorical: list[int] | None

    @classmethod
    def of(cls, model: Any, categorical: list[int] | None) -> Costs | None:
        """Return those of a model with the package's default dissimilarities."""
        used = (getattr(model, name, None) for name in ("cat_dissim", "num_dissim"))
        names = {(it.__module__, getattr(it, "__name__", "")) for it in used if it is not None}
        defaults = {("kmodes.util.dissim", f"{it}_dissim") for it in ("matching", "euclidean")}
        is_known = exact_class(model, "kmodes") == (
            "KModes" if categorical is None else "KPrototypes"
        )
        return cls(model, categorical) if is_known and names <= defaults else None

    @property
    def centres(self) -> NDArray[np.float64]:
        """The numeric part of the prototypes."""
        return np.asarray(self.model._enc_cluster_centroids[0], np.float64)

    def numbers(self, table: Any) -> NDArray[np.float64]:
        """Return the numeric columns of k-prototypes."""
        return np.delete(np.asarray(table), self.categorical or [], axis=1).astype(np.float64)

    def __call__(self, table: Any) -> NDArray[np.float64]:
        values, modes = np.asarray(table), self.model._enc_cluster_centroids
        if self.categorical is None:
            return self._mismatches(values, modes)
        mismatches = self._mismatches(values[:, self.categorical], modes[1])
        # Measuring from one centre keeps a large offset from cancelling.
        centres, numbers = self.centres - self.centres[0], self.numbers(values) - self.centres[0]
        costs = (centres**2).sum(axis=1) - 2 * numbers @ centres.T + self.model.gamma * mismatches
        return np.asarray(costs)

    def _mismatches(self, values: NDArray[Any], modes: NDArray[Any]) -> NDArray[np.float64]:
        counts = np.zeros((len(values), len(modes)))
        for column, known, own in zip(values.T, self.model._enc_map, modes.T, strict=True):
            counts += np.array([known.get(value, -1) for value in column])[:, np.newaxis] != own
        return counts
