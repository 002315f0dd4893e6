"""SMART: which columns the clusters depend on."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._clusters.batches import Batched, Changes
from tabsight._clusters.labels import Assignment, Codebook
from tabsight._clusters.predictor import ClusterPredictor, as_predictor
from tabsight._clusters.scores import AVERAGES
from tabsight._note import Note
from tabsight._result import Columns, Result, counted
from tabsight._runtime import Progress, Runtime
from tabsight._table import Backend, Source, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(repr=False, eq=False)
class Smart(Result):
    """The result of `smart`.

    Attributes
    ----------
    features : list
        The columns or groups, most important first.
    clusters : ndarray of shape (n_clusters,)
        The labels that were scored.
    metric : str
    average : str or None
    n_repeats : int
    fidelity : float
        The share of the given labels that the explained assignment reproduces.
    notes : list of Note
    """

    features: list[Hashable]
    clusters: NDArray[Any]
    metric: str
    average: str | None
    n_repeats: int
    fidelity: float
    notes: list[Note]
    # The median, 5% and 95% points per feature, and per feature and cluster.
    _overall: NDArray[np.float64]
    _per_cluster: NDArray[np.float64]
    # Rows × features in the order they were asked for, which `_order` sorts.
    _moves: NDArray[np.uint16]
    _order: NDArray[np.intp]
    _rows: NDArray[np.int64] | None
    _backend: Backend

    @property
    def importance(self) -> NDArray[np.float64]:
        """1 − the median score of each of `features`; the macro average if `average` is None."""
        return 1 - self._overall[:, 0]

    def to_frame(self) -> Any:
        """Return feature, cluster (unless averaged), score, score_q05, score_q95 and importance."""
        return make_frame(self._summary(), self._backend)

    def row_changes(self) -> Any:
        """Return, per row and feature, the share of shuffles that moved the row elsewhere.

        The frame has a column per feature, in the order asked for, and a row per row of ``X``. If
        rows were sampled or left out, a first column ``row`` gives their positions in ``X``.
        """
        names = [self.features[place] for place in np.argsort(self._order)]
        columns: dict[Hashable, Any] = {}
        if self._rows is not None:
            columns["row_" if "row" in names else "row"] = self._rows
        columns.update(zip(names, self._moves.T / self.n_repeats, strict=True))
        return make_frame(columns, self._backend)

    def plot(
        self,
        cluster: Hashable | None = None,
        *,
        log: bool = False,
        stacked: bool | None = None,
        max_features: int = 30,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw each feature's importance, with its 5% to 95% range over the shuffles.

        Parameters
        ----------
        cluster : label, optional
            Draw the importance for this cluster alone.
        log : bool
            Use a logarithmic axis, on which small importances can be told apart.
        stacked : bool, optional
            Stack the clusters' importances. The default is to do so if `average` is None.
        max_features : int
            The most features to draw.
        ax : matplotlib.axes.Axes, optional
        """
        from tabsight._clusters.plot_smart import plot_smart

        stacked = self.average is None if stacked is None else _options.flag("stacked", stacked)
        limit = _options.integer("max_features", max_features)
        return plot_smart(self, cluster, _options.flag("log", log), stacked, limit, ax)

    def _heading(self) -> str:
        shuffles = counted(self.n_repeats, "shuffle")
        return f"SMART: {self._score_name()} of the clusters after {shuffles} of each feature"

    def _score_name(self) -> str:
        name = {"f1": "F1", "jaccard": "Jaccard", "fowlkes_mallows": "Fowlkes–Mallows"}
        metric = name.get(self.metric, self.metric)
        return (
            metric if self.average is None or metric == "accuracy" else f"{self.average} {metric}"
        )

    def _summary(self) -> Columns:
        columns: dict[str, Any] = {"feature": self.features}
        spreads = self._overall
        if self.average is None:
            columns["feature"] = [name for name in self.features for _ in self.clusters]
            columns["cluster"] = np.tile(self.clusters, len(self.features))
            spreads = self._per_cluster.reshape(-1, 3)
        score, low, high = spreads.T.copy()
        return columns | {
            "score": score,
            "score_q05": low,
            "score_q95": high,
            "importance": 1 - score,
        }


def smart(
    model: Any,
    X: Any = None,
    *,
    features: Any = None,
    metric: str = "f1",
    average: str | None = "macro",
    n_repeats: int = 5,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    **options: Any,
) -> Smart:
    """Find the columns that a clustering depends on, by shuffling each and reassigning the rows.

    This is SMART (Scholbeck, Funk and Casalicchio, 2023). A feature's importance is 1 − the median
    score of the new clusters against the old: 0 if shuffling it moves no row.

    Parameters
    ----------
    model : ClusterPredictor or fitted model
    X : table of shape (n_rows, n_columns)
        The model's input, unless `model` is a `ClusterPredictor`.
    features : list or mapping, optional
        Column names, or a mapping from a group's name to columns that are shuffled together. The
        default is each column.
    metric : {"f1", "precision", "recall", "jaccard", "fowlkes_mallows", "accuracy"}
        How each cluster is scored against the rest.
    average : {"macro", "weighted", "micro", None}
        The plain mean, the mean by cluster size, the score of the pooled counts, or a score for
        each cluster.
    n_repeats : int
        The number of shuffles.
    random_state : int
        Their seed.
    n_jobs : int or None
        Threads to use; None is every core.
    progress : bool or "auto"
        Whether a long call shows a progress bar.
    **options
        With a model and `X`, the other options of `ClusterPredictor`. Of these, ``exclude``
        also goes with a predictor.

    Returns
    -------
    Smart

    Examples
    --------
    >>> import numpy as np, tabsight as ts
    >>> from sklearn.cluster import KMeans
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> X[:100, 1] += 20
    >>> s = ts.smart(KMeans(2, random_state=0).fit(X), X)
    >>> s.features[0], s.importance.round(1).tolist()
    ('x1', [0.5, 0.0, 0.0])
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    _options.choice("average", average, AVERAGES)
    settings = (str(metric), average or "macro", _options.integer("n_repeats", n_repeats), seed)
    skipped = _options.names(options.pop("exclude", ())) if X is None else []
    predictor = as_predictor(model, X, options, random_state=seed, n_jobs=n_jobs, progress=progress)
    groups = _groups(predictor._data.source, features, skipped + predictor._unexplained)
    codebook, before = predictor._baseline()
    runner, columns = predictor._bound.runner, list(groups.values())
    if isinstance(runner, Batched):
        found = _run_in_batches(runner, codebook, before, columns, settings, runtime)
    else:
        found = _core.smart(runner, columns, settings, runtime)
    clusters, overall, per_cluster, moves = found
    order, names = np.argsort(overall[:, 0], kind="stable"), list(groups)
    return Smart(
        features=[names[place] for place in order],
        clusters=codebook.labels_at(clusters),
        metric=metric,
        average=average,
        n_repeats=settings[2],
        fidelity=predictor.fidelity,
        notes=predictor.notes + _noise_note(predictor, before),
        _overall=overall[order],
        _per_cluster=per_cluster[order],
        _moves=moves,
        _order=order,
        _rows=predictor._rows,
        _backend=predictor._data.source.backend,
    )


def _groups(source: Source, features: Any, skipped: list[Hashable]) -> dict[Hashable, list[int]]:
    """The positions of the columns in each group."""
    left_out = set(source.positions(skipped))
    if not isinstance(features, Mapping):
        listed = (
            source.others(()) if features is None else source.positions(_options.names(features))
        )
        return {source.labels[at]: [at] for at in listed if at not in left_out}
    groups = {}
    for name, members in features.items():
        groups[name] = sorted(set(source.positions(_options.names(members))) - left_out)
        if not groups[name]:
            raise ValueError(f"the group {name!r} has no columns")
    return groups


def _run_in_batches(
    runner: Batched,
    codebook: Codebook,
    before: Assignment,
    groups: list[list[int]],
    settings: tuple[str, str, int, int],
    runtime: Runtime,
) -> tuple[list[int], NDArray[np.float64], NDArray[np.float64], NDArray[np.uint16]]:
    tally, data = _core.SmartTally.start(before, len(groups), settings), runner.data
    donors: dict[int, NDArray[Any]] = {}
    # Every batch draws from whole columns, so taking them out each time would cost rows squared.
    values = functools.cache(functools.partial(data.library.column, data.table))
    for repeats in (range(*bounds) for bounds in tally.rounds()):
        donors.clear()
        for repeat in repeats:
            donors[repeat] = tally.shuffle(repeat).astype(data.library.index_type, copy=False)
        changes = Changes(groups, repeats, values, picks=lambda repeat, rows: donors[repeat][rows])
        for answer in runner.changed(changes, codebook, "shuffling columns", runtime):
            tally.record(*answer)
    return tally.finish(runtime)


def _noise_note(predictor: ClusterPredictor, before: Assignment) -> list[str]:
    n_noise = 0 if before.noise is None else int(np.count_nonzero(before.codes == before.noise))
    label, rows = predictor._settings.noise, counted(n_noise, "row")
    return [f"The label {label} ({rows}) is taken for noise and is not scored."] if n_noise else []
