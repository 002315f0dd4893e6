"""Ranking pairs of columns by what they tell only together."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._ranking import plots
from tabsight._ranking.effects import Effects
from tabsight._ranking.large import open_large
from tabsight._ranking.options import PairOptions, RankOptions, check_target
from tabsight._ranking.result import as_p_values, as_shares
from tabsight._result import Columns, Result, counted
from tabsight._runtime import Progress, Runtime, UnsuitableError
from tabsight._table import Dataset, is_lazy, make_frame, read_dataset

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def rank_pairs(
    X: Any,
    y: Any,
    *,
    k: int = 10,
    bins: int = 4,
    task: str = "auto",
    categorical: Any = (),
    exclude: Any = (),
    sample_weight: Any = None,
    groups: Any = None,
    wild_values: str = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> PairRanking:
    """Rank pairs of columns by what they tell about a target only together.

    Every pair is scored by what it adds to an additive model of the single columns that matter.

    Parameters
    ----------
    X, y
        As in `rank_features`, but ``X`` may not be sparse.
    k : int
        How many pairs to return.
    bins : int
        The bands, from 2 to 8, into which each column is cut. A column with more levels keeps its
        commonest, and the rest are one.
    task, categorical, exclude, sample_weight, groups, wild_values, random_state, n_jobs, progress
        As in `rank_features`.

    Returns
    -------
    PairRanking

    Examples
    --------
    >>> import numpy as np
    >>> import tabsight as ts
    >>> X = np.random.default_rng(0).normal(size=(1000, 30))
    >>> ts.rank_pairs(X, X[:, 10] * X[:, 20] > 0, k=1).pairs
    [('x10', 'x20')]
    """
    options, runtime = PairOptions.of(k, bins), Runtime(n_jobs, progress)
    planning = RankOptions.of(random_state=random_state)
    reading: dict[str, Any] = {"task": check_target(y, task), "wild_values": wild_values}
    reading |= {"categorical": categorical, "exclude": exclude}
    reading |= {"sample_weight": sample_weight, "groups": groups}
    if not is_lazy(X):
        return rank_pairs_dataset(read_dataset(X, y, joint=True, **reading), k, bins, runtime)
    table = open_large(X, y, runtime=runtime, **reading)
    _core.check_pair_options(options, len(table.header.features.labels))
    plan = table.plan_ranking(planning)
    with table.packed(plan) as source:
        return PairRanking(plan.rank_pairs(source, options, runtime), table.header)


def rank_pairs_dataset(dataset: Dataset, k: int, bins: int, runtime: Runtime) -> PairRanking:
    """Rank the pairs of a table that is in memory."""
    return PairRanking(_core.rank_pairs(dataset, PairOptions.of(k, bins), runtime), dataset)


class PairRanking(Result):
    """Pairs of columns in order of what they tell only together; see `rank_pairs`.

    Attributes
    ----------
    pairs : list of (name, name)
        Those beyond chance first, then by score.
    scores : ndarray of shape (n_pairs,)
        The log-likelihood per row, in nats, that each adds to the model of single columns.
    explained : ndarray of shape (n_pairs,)
        The same as a share of the target.
    p_values : ndarray of shape (n_pairs,)
        They allow for the number of pairs, so one below 0.05 needs no further correction.
    target : str
    n_rows : int
    notes : list of Note
    """

    def __init__(self, found: dict[str, Any], dataset: Dataset) -> None:
        labels = dataset.features.labels
        self._backend, self._n_candidates = dataset.features.backend, found["n_candidates"]
        self._effects = found["effects"] and Effects(found["effects"], labels, dataset)
        self.target = dataset.target_name
        self.pairs: list[tuple[Hashable, Hashable]] = [
            (labels[first], labels[second]) for first, second in found["columns"]
        ]
        self.scores: NDArray[np.float64] = np.array(found["scores"])
        self.explained: NDArray[np.float64] = np.array(found["explained"])
        self.p_values: NDArray[np.float64] = np.array(found["p_values"])
        self.n_rows: int = found["n_rows"]
        self.notes = found["notes"]

    def to_frame(self) -> Any:
        """Return ``rank``, ``feature_a``, ``feature_b``, ``score``, ``explained``, ``p_value``."""
        numbers = {"explained": self.explained, "p_value": self.p_values}
        return make_frame(self._columns() | numbers, self._backend)

    def effects(self) -> Any:
        """Return the target in each cell of the first 12 pairs, as `Ranking.effects` does."""
        return make_frame(self._checked_effects().columns(["_a", "_b"]), self._backend)

    def plot(
        self, pair: int | tuple[Any, Any] = 0, *, ax: Axes | None = None, title: str | None = None
    ) -> Axes:
        """Draw the target over one of the first 12 pairs.

        Parameters
        ----------
        pair : int or (name, name)
            Its place in `pairs`, from 0, or its columns.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, a new figure.
        title : str, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        effects = self._checked_effects()
        if not effects.tables:
            return plots.say_empty(ax, "There is no pair of columns")
        if isinstance(pair, tuple | list):
            tables = [table for table in effects.tables if set(table.names) == set(pair)]
        else:
            tables = effects.tables[_options.integer("pair", pair, minimum=0) :]
        if not tables:
            raise ValueError(
                f"pair={pair!r} is not among the first {len(effects.tables)} of `pairs`"
            )
        return effects.grid(tables[0], title, ax)

    def _checked_effects(self) -> Effects:
        if not isinstance(self._effects, Effects):
            raise UnsuitableError("a joint target has no effects; rank for one target")
        return self._effects

    def _columns(self) -> dict[str, Any]:
        none = np.array([], dtype=str)
        return {
            "rank": np.arange(1, len(self.pairs) + 1),
            "feature_a": [first for first, _ in self.pairs] or none,
            "feature_b": [second for _, second in self.pairs] or none,
            "score": self.scores,
        }

    def _heading(self) -> str:
        return (
            f"{len(self.pairs):,} of {counted(self._n_candidates, 'pair')} ranked by what they "
            f'tell about "{self.target}" only together ({self.n_rows:,} rows)'
        )

    def _summary(self) -> Columns:
        shown = {"adds": as_shares(self.explained), "p_value": as_p_values(self.p_values)}
        return self._columns() | shown
