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
from tabsight._clusters.naming import Naming
from tabsight._clusters.predictor import ClusterPredictor, as_predictor
from tabsight._clusters.scores import AVERAGES
from tabsight._note import Note
from tabsight._result import Columns, Result, counted, listed
from tabsight._runtime import Progress, Runtime
from tabsight._table import Backend, Source, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._core._cluster_explain import _Smart

# Plain SMART looks for columns that cover for each other in tables no wider than this.
_MAX_CHECKED_COLUMNS = 200
_LISTED_COLUMNS = 12


@dataclass
class SmartOptions:
    """The options of the extension's SMART."""

    metric: str
    average: str
    n_repeats: int
    seed: int


@dataclass(repr=False, eq=False)
class Smart(Result):
    """The result of `smart`.

    Attributes
    ----------
    features : list
        The columns or groups, most important first.
    groups : dict
        The columns behind each of `features`.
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
    groups: dict[Hashable, list[Hashable]]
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
    _naming: Naming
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
        cluster : label or name, optional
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
        name = {"f1": "F1", "jaccard": "Jaccard"}
        metric = (
            "Fowlkes–Mallows" if "mallows" in self.metric else name.get(self.metric, self.metric)
        )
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
    features : list, mapping or "related", optional
        Column names, or a mapping from a group's name to columns that are shuffled together.
        "related" makes the groups of columns that cover for each other. The default is each column.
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
    n_repeats = _options.integer("n_repeats", n_repeats)
    settings = SmartOptions(str(metric), average or "macro", n_repeats, seed)
    skipped = _options.names(options.pop("exclude", ())) if X is None else []
    predictor = as_predictor(model, X, options, random_state=seed, n_jobs=n_jobs, progress=progress)
    source, runner = predictor._data.source, predictor._bound.runner
    left_out = set(source.positions(skipped + predictor._input.unexplained))
    is_related = isinstance(features, str) and features == "related" and features not in source
    groups = (
        _related_groups(predictor, left_out) if is_related else _groups(source, features, left_out)
    )
    codebook, before = predictor._inspector.baseline()
    if isinstance(runner, Batched):
        found = _run_in_batches(runner, codebook, before, list(groups.values()), settings, runtime)
    else:
        found = _core.smart(runner, list(groups.values()), settings, runtime)

    order, names = np.argsort(found["overall"][:, 0], kind="stable"), list(groups)
    members = {names[at]: [source.labels[it] for it in groups[names[at]]] for at in order}
    notes = predictor.notes + predictor._noise_note("is not scored")
    if is_related:
        notes += [
            Note(f'"{name}" is {listed(it, _LISTED_COLUMNS)}.', columns=it)
            for name, it in members.items()
            if len(it) > 2
        ]
    elif features is None and 1 < len(source.labels) <= _MAX_CHECKED_COLUMNS:
        importances = np.zeros(len(source.labels))
        importances[[at for [at] in groups.values()]] = 1 - found["overall"][:, 0]
        notes += _cover_notes(predictor, left_out, importances, settings, runtime)
    return Smart(
        features=list(members),
        groups=members,
        clusters=predictor._naming.of_all(codebook.labels_at(found["clusters"])),
        metric=metric,
        average=average,
        n_repeats=n_repeats,
        fidelity=predictor.fidelity,
        notes=notes,
        _overall=found["overall"][order],
        _per_cluster=found["per_cluster"][order],
        _moves=found["row_moves"],
        _order=order,
        _rows=predictor._input.rows,
        _naming=predictor._naming,
        _backend=source.backend,
    )


def _related_groups(predictor: ClusterPredictor, left_out: set[int]) -> dict[Hashable, list[int]]:
    """The sets of related columns, each named after its first."""
    groups: dict[Hashable, list[int]] = {}
    for related in predictor._inspector.related:
        columns = [at for at in related if at not in left_out]
        match [predictor._data.names[at] for at in columns]:
            case [only]:
                groups[only] = columns
            case [first, second]:
                groups[f"{first} + {second}"] = columns
            case [first, *others]:
                groups[f"{first} + {len(others)} related"] = columns
    return groups


def _cover_notes(
    predictor: ClusterPredictor,
    left_out: set[int],
    importances: NDArray[np.float64],
    settings: SmartOptions,
    runtime: Runtime,
) -> list[Note]:
    """A note for each set of related columns that matters far more than any of its members."""
    groups = [it for it in _related_groups(predictor, left_out).values() if len(it) > 1]
    if not groups:
        return []
    notes, (_, model) = [], predictor._inspector.model()
    for cover in _core.covering_columns(model, groups, importances.tolist(), settings, runtime):
        names = [predictor._data.names[at] for at in cover["columns"]]
        text = (
            f"{listed(names, _LISTED_COLUMNS)} cover for each other. Together their importance "
            f"is about {cover['together']:.2f}, and alone at most {cover['alone']:.2f}. "
            'features="related" shuffles such columns as one.'
        )
        notes.append(Note(text, columns=names))
    return notes


def _groups(source: Source, features: Any, left_out: set[int]) -> dict[Hashable, list[int]]:
    """The positions of the columns in each group."""
    if not isinstance(features, Mapping):
        chosen = (
            source.others(()) if features is None else source.positions(_options.names(features))
        )
        return {source.labels[at]: [at] for at in chosen if at not in left_out}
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
    settings: SmartOptions,
    runtime: Runtime,
) -> _Smart:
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
