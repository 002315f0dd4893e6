"""The result of a ranking."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._ranking import plots
from tabsight._ranking.options import RankOptions
from tabsight._result import Columns, Result, counted
from tabsight._table import Dataset, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Ranking(Result):
    """Columns in order of what they add to knowing the target; see `rank_features`.

    Attributes
    ----------
    features : list
        The columns' names, best first.
    scores : ndarray of shape (n_features,)
        The criterion's value when each was picked (or dropped).
    relevance : ndarray of shape (n_features,)
        Each one's own mutual information with the target.
    target : str
        The target's name; those of a joint target are joined by commas.
    target_entropy : float
        The entropy of the binned target: the most that any column could tell.
    n_rows : int
        The rows used.
    notes : list of Note
        What was left out, or looks suspicious.
    """

    def __init__(self, found: dict[str, Any], dataset: Dataset, options: RankOptions) -> None:
        self._labels = dataset.features.labels
        self.target = ", ".join(dataset.targets.names)
        self._backend = dataset.features.backend
        self._options = options
        self._columns: list[int] = found["columns"]
        self._steps: NDArray[np.float64] | None = found["score_matrix"]
        self._n_candidates: int = found["n_candidates"]
        self.features: list[Hashable] = [self._labels[column] for column in self._columns]
        self.scores: NDArray[np.float64] = found["scores"]
        self.relevance: NDArray[np.float64] = found["relevance"]
        self.target_entropy: float = found["target_entropy"]
        self.n_rows: int = found["n_rows"]
        self.notes = found["notes"]

    @property
    def possible_leaks(self) -> list[Hashable]:
        """Those of `features` that alone hold over 70% of the target's entropy."""
        suspects = np.flatnonzero(self.relevance > _core.LEAK_SHARE * self.target_entropy)
        return [self.features[at] for at in suspects]

    def to_frame(self) -> Any:
        """Return a frame with the columns ``rank``, ``feature``, ``score`` and ``relevance``."""
        return make_frame(self._summary(), self._backend)

    def score_matrix(self) -> Any:
        """Return every candidate's score at every step.

        Returns
        -------
        dataframe
            A row per candidate, best first, and the columns ``feature``, ``step_1``, ``step_2``,
            ... A score is NaN once its column has been picked or, going backward, dropped.
        """
        names, scores = self._matrix()
        steps = {f"step_{step}": column for step, column in enumerate(scores.T, start=1)}
        return make_frame({"feature": names, **steps}, self._backend)

    def plot(
        self,
        kind: Literal["bars", "matrix"] = "bars",
        *,
        ax: Axes | None = None,
        max_features: int | Literal["auto"] | None = "auto",
        title: str | None = None,
        cell_labels: bool | Literal["auto"] = "auto",
        digits: int = 3,
        separators: bool | Literal["auto"] = "auto",
        palette: Any = None,
        key: bool = True,
    ) -> Axes:
        """Draw each feature's relevance and score, or the score matrix as a heat map.

        Parameters
        ----------
        kind : {"bars", "matrix"}
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, a new figure.
        max_features : int, "auto" or None
            How many of the best to show. "auto" is 30 bars or 200 rows; None shows all.
        title : str, optional
        cell_labels : bool or "auto"
            Whether the heat map prints its scores; "auto" does where they fit.
        digits : int
            The decimals of those labels; small scores get more.
        separators : bool or "auto"
            Whether the heat map has lines between its cells; "auto" does unless they are tiny.
        palette : str, colormap or list of colours, optional
            The heat map's colours.
        key : bool
            Whether the heat map has a colour key, which also shows the scores' density.

        Returns
        -------
        matplotlib.axes.Axes
        """
        _options.choice("kind", kind, ("bars", "matrix"))
        if isinstance(max_features, str) and max_features == "auto":
            max_features = plots.MAX_BARS if kind == "bars" else plots.MAX_MATRIX_ROWS
        shown = _options.optional_integer("max_features", max_features)
        if kind == "bars":
            title = f"Columns that tell about {self.target}" if title is None else title
            return plots.bars(self, self._options, shown, title, ax)
        style = plots.MatrixStyle(
            title=f"Scores for {self.target} at each step" if title is None else title,
            cell_labels=_options.choice("cell_labels", cell_labels, ("auto", True, False)),
            digits=_options.integer("digits", digits, minimum=0),
            separators=_options.choice("separators", separators, ("auto", True, False)),
            palette=palette,
            key=_options.flag("key", key),
        )
        return plots.matrix(*self._matrix(), self._options, shown, style, ax)

    def _matrix(self) -> tuple[list[Hashable], NDArray[np.float64]]:
        """The candidates, best first, and their scores by step."""
        if self._steps is None:
            raise ValueError(
                f"the score matrix would exceed the limit of {_core.MAX_SCORE_CELLS:,} cells; "
                "use a smaller k"
            )
        is_scored = ~np.isnan(self._steps)
        others = np.setdiff1d(np.flatnonzero(is_scored.any(axis=0)), self._columns)
        if len(others):
            # Those that stayed longest come first, then those that ended highest.
            n_steps = is_scored[:, others].sum(axis=0)
            others = others[np.lexsort((-self._steps[n_steps - 1, others], -n_steps))]
        order = [*self._columns, *others.tolist()]
        return [self._labels[column] for column in order], self._steps[:, order].T

    def _heading(self) -> str:
        options, count = self._options, len(self.features)
        method = options.method + (", miq" if options.scheme == "miq" else "")
        size = f"{count:,} of " if count < self._n_candidates else ""
        candidates = counted(self._n_candidates, "column")
        return (
            f'{size}{candidates} ranked for "{self.target}" ({method}, '
            f"{options.direction}; {self.n_rows:,} rows; the target holds "
            f"{self.target_entropy:.3f} {options.unit})"
        )

    def _summary(self) -> Columns:
        return {
            "rank": np.arange(1, len(self.features) + 1),
            "feature": self.features or np.array([], dtype=str),
            "score": self.scores,
            "relevance": self.relevance,
        }
