"""Single rows: why each is in its cluster, and the smallest change that would move it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _plotting
from tabsight._clusters.assigners import Bound, Settings
from tabsight._clusters.batches import Batched
from tabsight._clusters.labels import Assignment, Codebook, Codes
from tabsight._clusters.libraries import Data
from tabsight._clusters.naming import Naming
from tabsight._note import Note
from tabsight._result import Columns, Result, counted
from tabsight._runtime import Runtime
from tabsight._table import Backend, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RELATED_ROWS = 1000


@dataclass(repr=False, eq=False)
class Counterfactual(Result):
    """The result of `ClusterPredictor.counterfactual`.

    Attributes
    ----------
    row : int
        The row's position.
    cluster, to : label
        Its cluster as it is, and after the changes.
    changes : dict
        The new value of each column that changes.
    changed : table of one row
        The row after the changes, as the model takes it.
    is_fewest : bool
        Whether fewer columns are proven not to suffice. Otherwise these are the fewest found.
    notes : list of Note
    """

    row: int
    cluster: Hashable
    to: Hashable
    changes: dict[Hashable, Any]
    changed: Any
    is_fewest: bool
    notes: list[Note]
    _before: list[Any]
    _distances: list[float]
    _naming: Naming
    _backend: Backend

    def to_frame(self) -> Any:
        """Return feature, before, after and distance: the step as a share of the column's range."""
        return make_frame(self._summary(), self._backend)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the size of each change.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        """
        ax = _plotting.axes(ax, height=_plotting.height_for(len(self.changes)))
        ax.barh(range(len(self.changes)), self._distances, 0.5, color=_plotting.BLUE)
        steps = zip(self.changes.items(), self._before, strict=True)
        _plotting.label_rows(
            ax, [f"{name}: {_shown(old)} → {_shown(new)}" for (name, new), old in steps], 56
        )
        ax.set_xlim(0, 1)
        title = f"From {self._naming.plotted(self.cluster)} to {self._naming.plotted(self.to)}"
        xlabel = "step, as a share of the column's range (1 for another level)"
        return _plotting.style(ax, title=title, xlabel=xlabel, grid="x")

    def _heading(self) -> str:
        return (
            f"Row {self.row} moves from {self._naming.title(self.cluster)} to "
            f"{self._naming.title(self.to)} with a change in {counted(len(self.changes), 'column')}"
        )

    def _summary(self) -> Columns:
        return {
            "feature": list(self.changes),
            "before": self._before,
            "after": list(self.changes.values()),
            "distance": self._distances,
        }


def _shown(value: Any) -> str:
    return (
        "missing" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    )


@dataclass
class CalledModel:
    """A model that the extension asks about rows put together from the table's own values."""

    before: Assignment
    names: list[str]
    assign: Callable[[Codes, Codes | None], NDArray[Any]]


@dataclass
class Inspector:
    """A bound model, for questions about rows at their places in `data`."""

    data: Data
    bound: Bound
    settings: Settings
    naming: Naming

    def baseline(self) -> tuple[Codebook, Assignment]:
        """Return the unchanged rows' clusters, and a codebook that one call may add labels to."""
        codebook, noise = Codebook(self.bound.codebook.codes), self.settings.noise
        if not self.settings.soft and noise is not None:
            codebook.codes.setdefault(noise, len(codebook.codes))
        return codebook, codebook.assignment(self.bound.codes, noise)

    def model(self) -> tuple[Codebook, _core.ClusterEngine | CalledModel]:
        """Return that codebook, and the model as the extension asks it."""
        (codebook, before), runner = self.baseline(), self.bound.runner
        if not isinstance(runner, Batched):
            return codebook, runner
        names = list(map(str, self.data.names))
        return codebook, CalledModel(before, names, partial(runner.mixed, codebook=codebook))

    @cached_property
    def related(self) -> list[list[int]]:
        """The positions of the columns in each set of related ones."""
        sample = self.data.keeping(self.data.spread(_RELATED_ROWS))
        table = sample.readable(self.settings.categorical)
        positions = self.data.source.positions(table.labels)
        sets = _core.related_column_sets(table, Runtime(self.settings.n_jobs)) if positions else []
        others = self.data.source.others(positions)
        return [[positions[at] for at in columns] for columns in sets] + [[at] for at in others]

    @cached_property
    def _choices(self) -> _core.Choices:
        table = self.data.readable(self.settings.categorical)
        return _core.Choices.of(table, Runtime(self.settings.n_jobs))

    def explain(self, places: NDArray[np.intp], rows: NDArray[Any], runtime: Runtime) -> Any:
        """Return the frame of contributions; `rows` is what it calls the rows at `places`."""
        codebook, model = self.model()
        found = _core.explain_rows(model, places.tolist(), self.settings.seed, runtime)
        contributions, n_columns = found["contributions"], len(self.data.names)
        order = np.argsort(-contributions, axis=1, kind="stable")
        labels = self.naming.of_all(
            codebook.labels_of(np.array([found["clusters"], found["runners_up"]]))
        )
        columns = {
            "row": np.repeat(rows, n_columns),
            "cluster": np.repeat(labels[0], n_columns),
            "runner_up": np.repeat(labels[1], n_columns),
            "margin": np.repeat(found["margins"], n_columns),
            "feature": Codebook(self.data.names).labels()[order.ravel()],
            "contribution": np.take_along_axis(contributions, order, axis=1).ravel() + 0.0,
        }
        return make_frame(columns, self.data.source.backend)

    def counterfactual(
        self, place: int, row: int, to: Hashable, columns: list[int], runtime: Runtime
    ) -> Counterfactual:
        """Return the smallest change in `columns` that moves the row at `place`."""
        (codebook, model), data = self.model(), self.data
        clusters = [self.naming.of(label) for label in self.bound.codebook.codes]
        goal = None if to is None else self.naming.find(clusters, to, "to")
        found = _core.counterfactual(
            model, self._choices, place, goal, columns, self.settings.seed, runtime
        )
        sources, changes = np.full((1, len(data.names)), place, np.uint32), found["changes"]
        for change in changes:
            sources[0, change["column"]] = change["source"]
        labels = [self.naming.of(label) for label in codebook.codes]
        return Counterfactual(
            row=row,
            cluster=labels[found["cluster"]],
            to=labels[found["to"]],
            changes={
                data.names[it["column"]]: data.value(it["source"], it["column"]) for it in changes
            },
            changed=data.mixed(sources),
            is_fewest=found["is_fewest"],
            notes=[],
            _before=[data.value(place, change["column"]) for change in changes],
            _distances=[change["distance"] for change in changes],
            _naming=self.naming,
            _backend=data.source.backend,
        )


def is_table(rows: Any) -> bool:
    """Tell whether `rows` holds rows themselves, rather than their positions."""
    if isinstance(rows, dict) or hasattr(rows, "columns") or getattr(rows, "ndim", 1) == 2:
        return True
    return (
        isinstance(rows, list) and all(isinstance(it, list | tuple) for it in rows) and bool(rows)
    )
