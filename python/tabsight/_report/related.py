"""The pairs of columns that tell most about each other, for a table without a target."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tabsight import _plotting
from tabsight._note import Note
from tabsight._ranking.related import related_dataset
from tabsight._result import Columns, Result
from tabsight._runtime import Runtime
from tabsight._table import Backend, Dataset, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_PAIRS = 15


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


def related_columns(data: Dataset, runtime: Runtime) -> RelatedColumns:
    """Find the closest pairs among the columns that pass screening."""
    found = related_dataset(data, runtime, k=_N_PAIRS)
    return RelatedColumns(found.pairs, found.notes, data.features.backend)
