"""The result of a ranking."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._ranking import plots
from tabsight._ranking.effects import MAX_PANELS, Effects
from tabsight._ranking.options import RankOptions
from tabsight._result import Columns, Result, counted, listed
from tabsight._runtime import UnsuitableError
from tabsight._table import Dataset, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OFTEN = 0.4


class Ranking(Result):
    """Columns in order of what they add to knowing the target; see `rank_features`.

    Attributes
    ----------
    features : list
        The columns' names, best first.
    scores : ndarray of shape (n_features,)
        What each adds to those above it, or the criterion's value when it was picked or dropped.
    relevance : ndarray of shape (n_features,)
        What each tells about the target alone.
    explained, explained_alone : ndarray of shape (n_features,)
        The scores and the relevance as shares of the target: of its entropy, variance or deviance.
    p_values : ndarray of shape (n_features,)
        Of what each adds. They allow for the number of columns, so one below 0.05 needs no further
        correction. Like `explained`, they are NaN for other methods than "gain".
    selected : list or None
        Those of `features` that ``k="auto"`` keeps; None if the method did not test that.
    substitutes : dict of name to list
        For each pick beyond chance that has any, the columns that could stand in for it.
    repeats : dict of name to list
        For each column that adds little because earlier picks imitate it, those picks.
    partners : dict of name to name
        For each column that matters only in a pair, the other column.
    stability : dict of name to float, or None
        With ``n_resamples``, the share of random halves of the rows that pick each column.
    possible_leaks : list
        The columns that alone explain nearly all of the target, beyond chance.
    target : str
        The target's name; those of a joint target are joined by commas.
    target_entropy : float
        The entropy of the classes, or of the binned quantity; NaN for a rate or survival times.
    n_rows : int
        The rows used.
    notes : list of Note
        What was left out, or looks suspicious.
    """

    def __init__(
        self,
        found: dict[str, Any],
        labels: Sequence[Hashable],
        dataset: Dataset,
        options: RankOptions,
    ) -> None:
        self._labels, self._backend = labels, dataset.features.backend
        self._options = (
            replace(options, method=found["method"]) if options.method == "gain" else options
        )
        self._columns: list[int] = found["columns"]
        self._steps: NDArray[np.float64] | None = found["score_matrix"]
        self._n_candidates: int = found["n_candidates"]
        self._effects = found["effects"] and Effects(found["effects"], labels, dataset)
        self.target = dataset.target_name
        self.features: list[Hashable] = [labels[column] for column in self._columns]
        self.scores: NDArray[np.float64] = found["scores"]
        self.relevance: NDArray[np.float64] = found["relevance"]
        self.explained: NDArray[np.float64] = found["explained"]
        self.explained_alone: NDArray[np.float64] = found["explained_alone"]
        self.p_values: NDArray[np.float64] = found["p_values"]
        n_selected = found["n_selected"]
        self.selected = None if n_selected is None else self.features[:n_selected]
        self.substitutes = {
            labels[pick]: [labels[column] for column in others]
            for pick, others in found["substitutes"]
        }
        self.repeats = {
            labels[at]: [labels[pick] for pick in picks] for at, picks in found["repeats"]
        }
        self.partners = {labels[column]: labels[other] for column, other in found["partners"]}
        self.possible_leaks = [labels[column] for column in found["possible_leaks"]]
        self.stability: dict[Hashable, float] | None = None
        if (shares := found["stability"]) is not None:
            shown = [*self._columns, *np.flatnonzero(shares).tolist()]
            self.stability = {
                labels[at]: shares[at] for at in sorted(shown, key=lambda at: -shares[at])
            }
        self.target_entropy: float = found["target_entropy"]
        self.n_rows: int = found["n_rows"]
        self.notes = found["notes"] + self._unlisted_note()

    def to_frame(self) -> Any:
        """Return a frame with the columns ``rank``, ``feature``, ``score`` and ``relevance``.

        "gain" adds ``explained``, ``explained_alone`` and ``p_value``, and resamples ``stability``.
        """
        columns = self._table() | {"relevance": self.relevance}
        if self._options.method == "gain":
            columns |= {"explained": self.explained, "explained_alone": self.explained_alone}
            columns["p_value"] = self.p_values
        if self.stability is not None:
            columns["stability"] = np.array([self.stability[name] for name in self.features])
        return make_frame(columns, self._backend)

    def effects(self) -> Any:
        """Return the target by band or level of each of the first 12 columns, taken alone.

        Returns
        -------
        dataframe
            ``feature``, ``band``, the ``class`` if there are classes, ``rows``, and the ``value``
            with the ``low`` and ``high`` ends of its 95% interval. The value is the share of the
            rarer of two classes or of each of more, a mean, or events per unit of exposure or time.
        """
        return make_frame(self._checked_effects().columns([""]), self._backend)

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
        kind: Literal["bars", "matrix", "effects"] = "bars",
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
        """Draw each feature's relevance and score, the score matrix as a heat map, or `effects`.

        Parameters
        ----------
        kind : {"bars", "matrix", "effects"}
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, a new figure. Of effects, it takes the first column's.
        max_features : int, "auto" or None
            How many of the best to show. "auto" is 30 bars, 50 to 200 rows, or the effects of up to
            6 selected columns; None shows all.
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
        _options.choice("kind", kind, ("bars", "matrix", "effects"))
        if isinstance(max_features, str) and max_features == "auto":
            n_panels = min(MAX_PANELS, len(self.selected or self.features))
            n_rows = int(np.clip(len(self.features), plots.MAX_NAMES, plots.MAX_MATRIX_ROWS))
            max_features = {"bars": plots.MAX_BARS, "effects": n_panels or 1}.get(kind, n_rows)
        shown = _options.optional_integer("max_features", max_features)
        if kind == "effects":
            effects = self._checked_effects()
            return effects.panels(shown, title, ax) if effects.tables else plots.say_empty(ax)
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

    def _unlisted_note(self) -> list[Note]:
        """Names the columns that many halves pick, though the whole table does not."""
        shares = (self.stability or {}).items()
        others = {it: share for it, share in shares if share >= _OFTEN and it not in self.features}
        if not others:
            return []
        names = listed([f'"{name}" ({share:.0%})' for name, share in others.items()], 5, quote="")
        return [Note(f"Not listed, but picked in many halves: {names}.", "chance", others)]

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

    def _checked_effects(self) -> Effects:
        if not isinstance(self._effects, Effects):
            raise UnsuitableError('effects need method="gain" and a single target')
        return self._effects

    def _heading(self) -> str:
        options, count = self._options, len(self.features)
        method = options.method + (", miq" if options.scheme == "miq" else "")
        size = f"{count:,} of " if count < self._n_candidates else ""
        ranked = f'{size}{counted(self._n_candidates, "column")} ranked for "{self.target}"'
        if options.method != "gain":
            last = f"the target holds {self.target_entropy:.3f} {options.unit}"
        elif self.selected:
            n_selected = len(self.selected)
            subject = (
                f"the first {n_selected:,} explain" if n_selected > 1 else "the first explains"
            )
            last = f"{subject} {min(self.explained[:n_selected].sum(), 1):.1%}"
        else:
            last = "none is beyond chance"
        return f"{ranked} ({method}, {options.direction}; {self.n_rows:,} rows; {last})"

    def _table(self) -> dict[str, Any]:
        return {
            "rank": np.arange(1, len(self.features) + 1),
            "feature": self.features or np.array([], dtype=str),
            "score": self.scores,
        }

    def _summary(self) -> Columns:
        if self._options.method != "gain":
            return self._table() | {"relevance": self.relevance}
        shown = {"adds": as_shares(self.explained), "alone": as_shares(self.explained_alone)}
        shown["p_value"] = as_p_values(self.p_values)
        if self.stability is not None:
            shown["stability"] = [f"{self.stability[name]:9.0%}" for name in self.features]
        selected = set(self.selected or ())
        remarks = {
            name: f"{'mostly ' * (name in selected)}repeats {listed(picks, 2, quote='')}"
            for name, picks in self.repeats.items()
        }
        remarks |= {name: f"only with {other}" for name, other in self.partners.items()}
        if remarks:
            shown["remark"] = [remarks.get(name, "") for name in self.features]
        return self._table() | shown


def as_shares(shares: NDArray[np.float64]) -> list[str]:
    """Format shares as percentages of one width."""
    width = 6 if np.any(shares >= 0.9995) else 5
    return [f"{share:z{width}.1%}" for share in shares.tolist()]


def as_p_values(p_values: NDArray[np.float64]) -> list[str]:
    """Format p-values to one width, without the digits that no test can vouch for."""
    cells = (
        "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}" for p in p_values.tolist()
    )
    return [cell.rjust(7) for cell in cells]
