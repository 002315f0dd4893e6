"""The result of `instance_hardness`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _options
from tabsight._result import Columns, Result
from tabsight._table import Dataset, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._core._complexity import HardnessOut

_PRINTED_ROWS = 10


class InstanceHardness(Result):
    """How hard each row is to predict. It prints the hardest rows.

    In classification each row has ``kdn`` (the share of its nearest rows in another class),
    ``N2`` (above 0.5 if another class is nearer than its own), ``border`` (whether the minimum
    spanning tree joins it to another class), ``local_set_size`` (the rows nearer than any other
    class, itself included) and ``nearest_enemy`` (the nearest row of another class). In regression
    it has ``L1`` and ``S3``, the errors of a linear fit and of its nearest neighbour. Rows are
    positions in the input.

    Attributes
    ----------
    task : str
        "classification" or "regression".
    notes : list of Note
        What was left out, sampled or filled in.
    """

    def __init__(self, found: HardnessOut, data: Dataset) -> None:
        self.task = "classification" if found["classes"] else "regression"
        self.notes = [*data.notes, *found["notes"]]
        self._classes = found["classes"]
        self._scored: NDArray[np.int64] = found["rows"]
        self._scores: dict[str, NDArray[Any]] = found["scores"]
        self._rows = np.arange(data.features.n_rows) if data.rows is None else data.rows
        self._backend = data.features.backend
        self._index = data.source.index
        if self._classes:
            self._scores["nearest_enemy"] = self._rows[self._scores["nearest_enemy"]]

    def __len__(self) -> int:
        return len(self._rows)

    def to_frame(self) -> Any:
        """Return a row for each input row, in order; one that was left out has no scores."""
        columns = dict(self._columns(np.arange(len(self._scored))))
        if len(self._scored) < len(self):
            for name, values in columns.items():
                padded = np.full(len(self), None, dtype=object)
                padded[self._scored] = values
                columns[name] = padded.tolist()
        return self._frame(columns | {"row": self._rows.copy()}, slice(None))

    def hardest(self, n: int = _PRINTED_ROWS) -> Any:
        """Return the `n` hardest rows: by ``kdn`` and then ``N2``, or by ``L1`` and ``S3``."""
        top = self._order()[: _options.integer("n", n)]
        return self._frame(self._columns(top), self._scored[top])

    def plot(self, *, n_labels: int = 5, ax: Axes | None = None) -> Axes:
        """Draw each row's hardness, and number the `n_labels` hardest rows."""
        from tabsight._complexity import plots

        n_labels = _options.integer("n_labels", n_labels, minimum=0)
        order = self._order()
        scores = {name: values[order] for name, values in self._scores.items()}
        named = self._rows[self._scored[order[:n_labels]]]
        if self._classes:
            return plots.plot_class_hardness(scores, self._classes, named, ax)
        return plots.plot_regression_hardness(scores, self._rows[self._scored[order]], named, ax)

    def _order(self) -> NDArray[np.intp]:
        scores = self._scores
        if self._classes:
            return np.lexsort((-scores["N2"], -scores["kdn"]))
        # S3 is a squared error, and L1 an absolute one.
        return np.argsort(-np.sqrt(scores["S3"]) - scores.get("L1", 0), kind="stable")

    def _columns(self, at: NDArray[np.intp]) -> Columns:
        columns: dict[str, Any] = {"row": self._rows[self._scored[at]]}
        columns |= {name: values[at] for name, values in self._scores.items()}
        if self._classes:
            columns["class"] = np.array(self._classes, dtype=object)[columns["class"]].tolist()
        return columns

    def _frame(self, columns: Columns, positions: Any) -> Any:
        frame = make_frame(columns, self._backend)
        if self._index is not None and self._backend == "pandas":
            frame.index = self._index[positions]
        return frame

    def _heading(self) -> str:
        n_rows = len(self._scored)
        heading = f"Instance hardness: the hardest {min(n_rows, _PRINTED_ROWS)} of {n_rows:,} rows."
        if not self._classes:
            return heading
        outvoted = np.mean(self._scores["kdn"] > 0.5)
        return f"{heading} For {outvoted:.1%}, most neighbours are of another class."

    def _summary(self) -> Columns:
        columns = self._columns(self._order()[:_PRINTED_ROWS])
        return {name: np.asarray(values, dtype=object) for name, values in columns.items()}
