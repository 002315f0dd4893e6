"""The result of `complexity`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._complexity.summaries import Summary, summarize
from tabsight._note import Note
from tabsight._result import Columns, Result, counted
from tabsight._table import Dataset, Level, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._core._complexity import ComplexityOut

_SAMPLED = Note("Every measure describes that sample, D1, D2, B1 and B2 too.", "sampled")
_UNWEIGHTED = Note("The complexity measures give every row the same weight.", "method")


@dataclass
class Measured:
    """One measure's values, with the positions of the rows, columns or classes behind them."""

    name: str
    group: str
    meaning: str
    higher_is_harder: bool
    n_rows: int
    values: NDArray[np.float64]
    chance: float | None
    per: Literal["table", "feature", "class pair", "row", "row pair"]
    indices: NDArray[np.int64]
    levels: list[Level | None]

    @property
    def mean(self) -> float:
        return float(self.values.mean())


class Complexity(Result):
    """The complexity measures of one table. ``c["N1"]`` is a measure's value, or its mean.

    Attributes
    ----------
    task : str
        "classification" or "regression".
    measures : list of str
        The measures that were computed.
    chance : dict
        About what each measure would be with the target shuffled. The dimensionality and balance
        measures have none, since a shuffle does not change them.
    classes : list
        The classes, ascending; empty for regression.
    n_rows, n_columns : int
        How many rows and feature columns could be used.
    notes : list of Note
        What was left out, sampled or filled in.
    """

    def __init__(
        self, found: ComplexityOut, data: Dataset, summaries: Summary | Iterable[Summary]
    ) -> None:
        self.task: str = found["task"]
        self.n_rows: int = found["n_rows"]
        self.n_columns: int = found["n_columns"]
        self.classes: list[Level] = found["classes"]
        self.notes = [*data.notes, *found["notes"]]
        if any(note.kind == "sampled" for note in data.notes):
            self.notes.insert(len(data.notes), _SAMPLED)
        elif data.weights is not None:
            self.notes.append(_UNWEIGHTED)
        self._measured = {fields["name"]: Measured(**fields) for fields in found["measures"]}
        self.measures = list(self._measured)
        self.chance = {m.name: m.chance for m in self._measured.values() if m.chance is not None}
        self._class_sizes = found["class_sizes"]
        self._by_class = found["by_class"]
        self._features = data.features.labels
        self._backend = data.features.backend
        # Summarised now, since a user's function might not pickle.
        self._flat: dict[str, float] = {}
        for name, measured in self._measured.items():
            if data.rows is not None and measured.per in ("row", "row pair"):
                measured.indices = data.rows[measured.indices]
            if measured.per == "table":
                self._flat[name] = measured.mean
                continue
            for key, value in summarize(measured.values, summaries).items():
                self._flat[f"{name}.{key}"] = value

    def __getitem__(self, measure: str) -> float:
        return self._find(measure).mean

    def __iter__(self) -> Iterator[str]:
        return iter(self.measures)

    def __contains__(self, measure: str) -> bool:
        try:
            self._find(measure)
        except KeyError:
            return False
        return True

    def values(self, measure: str) -> Any:
        """Return all of a measure's values, as a frame that says what each belongs to.

        Beside ``value`` it has ``feature`` and ``level``, ``class_a`` and ``class_b``, ``row``, or
        ``row_a`` and ``row_b``. Rows are positions in the input.
        """
        measured = self._find(measure)
        at = measured.indices
        ends = {"a": at[::2], "b": at[1::2]}
        labels: Columns = {}
        if measured.per == "feature":
            labels = {"feature": [self._features[j] for j in at], "level": measured.levels}
        elif measured.per == "class pair":
            labels = {f"class_{end}": [self.classes[c] for c in ends[end]] for end in ends}
        elif measured.per == "row pair":
            labels = {f"row_{end}": ends[end].copy() for end in ends}
        elif measured.per == "row":
            labels = {"row": at.copy()}
        return make_frame({**labels, "value": measured.values.copy()}, self._backend)

    def to_dict(self) -> dict[str, float]:
        """Return a flat row of meta-features: ``{"F1.mean": ..., "F1.sd": ..., "N1": ...}``."""
        return dict(self._flat)

    def to_frame(self) -> Any:
        """Return a row per measure: measure, group, value, chance, n_rows, harder and meaning."""
        measured = self._measured.values()
        columns: Columns = {
            "measure": self.measures,
            "group": [m.group for m in measured],
            "value": [m.mean for m in measured],
            "chance": [m.chance for m in measured],
            "n_rows": [m.n_rows for m in measured],
            "harder": ["higher" if m.higher_is_harder else "lower" for m in measured],
            "meaning": [m.meaning for m in measured],
        }
        return make_frame(columns, self._backend)

    def by_class(self) -> Any:
        """Return N1, N2 and N3 within each class, beside what shuffled labels would give.

        A class whose values are near its ``N1_chance``, ``N2_chance`` and ``N3_chance`` cannot be
        found by its nearest rows, however low the means over all rows are. A model still may find
        it: see `difficulty`.
        """
        if not self._by_class:
            raise ValueError("by_class() needs a classification with N1, N2 or N3 computed")
        columns: dict[str, Any] = {"class": self.classes, "n_rows": self._class_sizes}
        for found in self._by_class:
            columns |= {found["name"]: found["values"], f"{found['name']}_chance": found["chance"]}
        return make_frame(columns, self._backend)

    def plot(
        self, *others: Complexity, labels: Sequence[str] | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw the measures by group, for this table or for several side by side.

        Parameters
        ----------
        *others : Complexity
            Results for other tables with the same task.
        labels : list of str or None
            A name for each table, this one first.
        ax : matplotlib Axes or None
            Where to draw; by default a new figure.
        """
        from tabsight._complexity.plots import plot_profiles

        results = [self, *others]
        if not all(isinstance(other, Complexity) for other in others):
            raise TypeError("plot() compares results of complexity(); pass ax and labels by name")
        if any(other.task != self.task for other in others):
            raise ValueError("classification and regression have different measures")
        names = _options.names(labels) or [f"table {i + 1}" for i in range(len(results))]
        if len(names) != len(results):
            raise ValueError(_options.invalid("labels", labels, f"{len(results)} names"))
        profiles = [result._measured for result in results]
        return plot_profiles(profiles, names if others or labels else None, ax)

    def _find(self, measure: str) -> Measured:
        try:
            name = _core.measure_name(str(measure), self.task)
        except ValueError as error:
            raise KeyError(str(error)) from None
        if name not in self._measured:
            raise KeyError(" ".join([f"{name} is not among {self.measures}.", *self.notes]))
        return self._measured[name]

    def _heading(self) -> str:
        classes = f", {len(self.classes):,} classes" if self.classes else ""
        columns = counted(self.n_columns, "column")
        lower = [m.name for m in self._measured.values() if not m.higher_is_harder]
        exceptions = f", except for {' and '.join(lower)}" if lower else ""
        return (
            f"Complexity of {self.task}: {self.n_rows:,} rows, {columns}{classes}. "
            f"Higher is harder{exceptions}."
            + " Chance is what a shuffled target would give."
            * bool(self.chance)
        )

    def _summary(self) -> Columns:
        rows: list[tuple[str, str, float, float | None, str]] = []
        group = ""
        for m in self._measured.values():
            rows.append(("" if m.group == group else m.group, m.name, m.mean, m.chance, m.meaning))
            group = m.group
            if m.name == "F1":
                meaning = (
                    f"the same for the best column, {self._features[m.indices[m.values.argmin()]]}"
                )
                rows.append(("", "F1 min", m.values.min(), None, meaning))
        names = ["group", "measure", "value", "chance", "meaning"]
        columns = {name: [row[at] for row in rows] for at, name in enumerate(names)}
        if not self.chance:
            del columns["chance"]
        return columns
