"""The pairs of columns that tell most about each other, for a table without a target."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _plotting
from tabsight._note import Note
from tabsight._ranking import mutual_information_matrix
from tabsight._result import Columns, Result
from tabsight._runtime import Runtime
from tabsight._table import Backend, make_frame, read_dataset

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_PAIRS = 15
_MIN_SHARE = 0.02
_FALSE_ALARMS = 0.05


@dataclass(repr=False, eq=False)
class RelatedColumns(Result):
    """The pairs of columns that share the most information, beyond chance.

    Attributes
    ----------
    pairs : list of (name, name, float)
        Two columns and their mutual information as a share of the lesser entropy, highest first.
        At 1, one column determines the other.
    notes : list of Note
    """

    pairs: list[tuple[Hashable, Hashable, float]]
    notes: list[Note]
    _backend: Backend

    def to_frame(self) -> Any:
        """Return a frame with the columns ``feature_a``, ``feature_b`` and ``share``."""
        return make_frame(self._summary(), self._backend)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw a bar for each pair."""
        ax = _plotting.axes(ax, height=_plotting.height_for(len(self.pairs)))
        shares = [share for _, _, share in self.pairs]
        ax.barh(range(len(shares)), shares, height=0.65, color=_plotting.BLUE)
        _plotting.label_rows(ax, [f"{first} and {second}" for first, second, _ in self.pairs], 48)
        ax.set_xlim(0, 1)
        xlabel = "shared information, as a share of the lesser entropy"
        return _plotting.style(ax, title="Columns that go together", xlabel=xlabel, grid="x")

    def _heading(self) -> str:
        return "The pairs of columns that share the most information"

    def _summary(self) -> Columns:
        names = ("feature_a", "feature_b", "share")
        return {name: [pair[at] for pair in self.pairs] for at, name in enumerate(names)}


def related_columns(X: Any, reading: dict[str, Any], running: dict[str, Any]) -> RelatedColumns:
    """Find the closest pairs among the columns that pass screening."""
    runtime = Runtime(running["n_jobs"], running["progress"])
    data = read_dataset(X, None, seed=running["random_state"], runtime=runtime, **reading)
    usable, notes = _core.screen(data.features, runtime)
    notes, backend = data.notes + notes, data.features.backend
    labels = [data.features.labels[column] for column in usable]
    if len(labels) < 2:
        return RelatedColumns([], notes, backend)
    others = list(set(data.source.labels).difference(labels))
    frame = mutual_information_matrix(
        data.source, correction=True, categorical=reading["categorical"], exclude=others, **running
    )
    matrix = nw.from_native(frame, eager_only=True).to_numpy()
    entropy = np.diagonal(matrix)
    lesser = np.minimum.outer(entropy, entropy)
    shares = np.divide(np.triu(matrix, 1), lesser, out=np.zeros_like(matrix), where=lesser > 0)
    first, second = np.nonzero(
        (shares >= _MIN_SHARE) & _beyond_chance(matrix, data.features.n_rows)
    )
    found = np.minimum(shares[first, second], 1)
    order = np.argsort(-found, kind="stable")[:_N_PAIRS]
    pairs = [(labels[first[at]], labels[second[at]], float(found[at])) for at in order]
    return RelatedColumns(pairs, notes, backend)


def _beyond_chance(matrix: NDArray[np.float64], n_rows: int) -> NDArray[np.bool_]:
    """Which corrected values stand out among so many pairs.

    Between unrelated columns, 2n times the value is a centred chi-square variable, whose tail
    Laurent and Massart (2000) bound.
    """
    spare_levels = np.maximum(np.expm1(np.diagonal(matrix)), 1)
    degrees = np.outer(spare_levels, spare_levels)
    surprise = np.log(matrix.size / 2 / _FALSE_ALARMS)
    is_beyond: NDArray[np.bool_] = n_rows * matrix > np.sqrt(degrees * surprise) + surprise
    return is_beyond
