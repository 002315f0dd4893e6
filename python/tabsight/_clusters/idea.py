"""IDEA: how the clusters respond to one or two columns."""

from __future__ import annotations

import itertools
import math
import pickle
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._clusters.batches import Batched, Changes
from tabsight._clusters.grids import Axis, make_axis
from tabsight._clusters.labels import Codebook
from tabsight._clusters.libraries import Library
from tabsight._clusters.predictor import ClusterPredictor, as_predictor
from tabsight._note import Note
from tabsight._result import Columns, Result
from tabsight._runtime import Progress, Runtime
from tabsight._table import level_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The rows whose curves are kept for plots.
_PLOTTED_ROWS = 1000
_SHOWN_CLUSTERS = 10


@dataclass
class Curves:
    """What one pass over the grid found, with the clusters in ascending order.

    Attributes
    ----------
    shares : ndarray of shape (n_points, n_clusters)
    within : dict
        The same for the rows of each original cluster, if that was asked for.
    local : ndarray
        Rows × points of labels, or rows × points × clusters of memberships.
    origins : ndarray
        The original cluster of each of `rows`.
    """

    clusters: NDArray[Any]
    shares: NDArray[np.float64]
    within: dict[Hashable, NDArray[np.float64]]
    rows: NDArray[np.intp]
    local: NDArray[Any]
    origins: NDArray[Any]


@dataclass(repr=False, eq=False)
class Idea(Result):
    """The result of `idea`.

    Attributes
    ----------
    features : list
        The one or two columns.
    kind : str
    soft : bool
        Whether the curves are mean memberships, or shares of rows.
    fidelity : float
        The share of the given labels that the explained assignment reproduces.
    notes : list of Note
    """

    features: list[Hashable]
    kind: str
    soft: bool
    fidelity: float
    notes: list[Note]
    _axes: list[Axis]
    _curves: Curves
    _library: Library
    _drop_noise: bool
    # Bytes after unpickling, and None if the user's model could not be pickled.
    _predictor: ClusterPredictor | bytes | None

    @property
    def clusters(self) -> NDArray[Any]:
        """The labels that have a curve."""
        return self._curves.clusters

    def to_frame(self) -> Any:
        """Return the global curves: the feature(s), cluster and share.

        With ``by_cluster``, the column ``original_cluster`` says whose rows were averaged.
        """
        within = self._curves.within
        shares = np.stack(list(within.values()) or [self._curves.shares])
        n_origins, n_points, n_clusters = shares.shape
        columns = {}
        if within:
            origins = Codebook(within).labels()
            columns["original_cluster"] = np.repeat(origins, n_points * n_clusters)
        columns["cluster"] = np.tile(self.clusters, n_origins * n_points)
        return self._frame(shares.shape, columns | {"share": shares.ravel()})

    def local(self, rows: Any = None) -> Any:
        """Compute each row's own curves: row, the feature(s), cluster and, if soft, membership.

        Parameters
        ----------
        rows : list of int, optional
            Positions in ``X``. The default is every row that was explained.
        """
        predictor = self._predictor
        if predictor is None:
            raise ValueError("the model could not be pickled with this result; call idea again")
        if isinstance(predictor, bytes):
            self._predictor = pickle.loads(predictor)
            return self.local(rows)
        known = np.arange(predictor._data.n_rows) if predictor._rows is None else predictor._rows
        wanted = known if rows is None else np.asarray(_options.names(rows))
        if wanted.dtype.kind not in "iu" or not np.isin(wanted, known).all():
            raise ValueError(
                _options.invalid("rows", rows, "positions of rows that were explained")
            )
        settings = (False, self._drop_noise, np.searchsorted(known, wanted).tolist())
        curves = _trace(predictor, self._axes, settings, Runtime(predictor._settings.n_jobs))
        values = curves.local.ravel()
        columns = {"cluster": values}
        if self.soft:
            clusters = np.tile(curves.clusters, math.prod(curves.local.shape[:2]))
            columns = {"cluster": clusters, "membership": values}
        return self._frame(curves.local.shape, columns, known[curves.rows])

    def plot(
        self, cluster: Hashable | None = None, *, mass: float = 0.5, ax: Axes | None = None
    ) -> Axes | Figure:
        """Draw the curves over a rug of the data.

        For one feature: every cluster's mean membership with a band, or a hard model's commonest
        cluster and its share. For two: a map of the commonest cluster. With ``by_cluster``, a
        figure with a panel for each original cluster.

        Parameters
        ----------
        cluster : label, optional
            Draw this cluster alone, with rows' own curves under the global one.
        mass : float
            The central share of the rows' curves that a band covers; 0 draws none.
        ax : matplotlib.axes.Axes, optional
            Where to draw. With ``by_cluster`` it gets the curves of all rows or, for one
            `cluster`, a curve for each original cluster.
        """
        from tabsight._clusters.plot_idea import plot_idea

        if not 0 <= _options.number("mass", mass) <= 1:
            raise ValueError(_options.invalid("mass", mass, "a share from 0 to 1"))
        return plot_idea(self, cluster, mass, ax)

    def __getstate__(self) -> dict[str, Any]:
        predictor = self._predictor
        if isinstance(predictor, ClusterPredictor):
            try:
                predictor = pickle.dumps(predictor)
            except (pickle.PicklingError, AttributeError, TypeError):
                predictor = None
        return vars(self) | {"_predictor": predictor}

    def _frame(
        self, shape: tuple[int, ...], columns: dict[str, Any], rows: NDArray[Any] | None = None
    ) -> Any:
        """Put the rows and the grid before `columns`, flattened from rows × points (× clusters)."""
        library, own = self._library, dict[Hashable, Any]()
        if rows is not None:
            own["row"] = np.repeat(rows, math.prod(shape[1:]))
        taken = {*own, *columns}
        for axis, at in zip(self._axes, _places(self._axes), strict=True):
            name = f"{axis.name}_value" if axis.name in taken else axis.name
            at = np.repeat(at.astype(library.index_type), math.prod(shape[2:]))
            own[name] = library.take(axis.column, np.tile(at, shape[0]))
        return library.frame(own, columns)

    def _heading(self) -> str:
        what = "mean membership of" if self.soft else "share of rows in"
        names = " and ".join(map(str, self.features))
        return f"IDEA: {what} each cluster, with {names} set to each value in every row"

    def _summary(self) -> Columns:
        points = list(itertools.product(*(axis.values for axis in self._axes)))
        columns: dict[str, Any] = {
            str(axis.name): [point[at] for point in points] for at, axis in enumerate(self._axes)
        }
        shares = self._curves.shares
        if len(self.clusters) > _SHOWN_CLUSTERS:
            commonest = self.clusters[shares.argmax(axis=1)]
            return columns | {"commonest cluster": commonest, "its share": shares.max(axis=1)}
        curves = zip(self.clusters, shares.T, strict=True)
        return columns | {f"cluster {label}": curve for label, curve in curves}


def idea(
    model: Any,
    X: Any = None,
    features: Any = None,
    *,
    kind: str = "both",
    grid: Any = "quantile",
    grid_size: int = 20,
    by_cluster: bool = False,
    drop_noise: bool = False,
    categorical: Any = (),
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    **options: Any,
) -> Idea:
    """Trace how the clusters respond when one or two columns are set to each value of a grid.

    This is IDEA (Scholbeck, Funk and Casalicchio, 2023). Call it as ``idea(predictor, features)``
    or ``idea(model, X, features)``. A row's local curve is its memberships or its cluster; the
    global curve is the mean membership, or the share of rows in each cluster.

    Parameters
    ----------
    model : ClusterPredictor or fitted model
    X : table of shape (n_rows, n_columns)
        The model's input, unless `model` is a `ClusterPredictor`.
    features : name or pair of names
    kind : {"both", "global", "local"}
        Which curves a plot shows.
    grid : "quantile", "uniform" or values
        Observed values at even quantiles, even steps from the minimum to the maximum, or the
        values themselves; for two features, a pair of these or a mapping from each name. A column
        with few distinct values, or with levels, gets them all.
    grid_size : int
        The number of values for each feature.
    by_cluster : bool
        Average within each row's original cluster.
    drop_noise : bool
        Leave the noise out of the curves.
    categorical : list of str
        Columns of codes.
    random_state : int
        The seed of the sample of rows whose curves are plotted.
    n_jobs : int or None
        Threads to use; None is every core.
    progress : bool or "auto"
        Whether a long call shows a progress bar.
    **options
        With a model and `X`, the other options of `ClusterPredictor`, such as ``soft``.

    Returns
    -------
    Idea

    Examples
    --------
    >>> import tabsight as ts
    >>> p = ts.ClusterPredictor.from_centers([[0, 0], [4, 4]], [[0, 1], [1, 0], [3, 4], [4, 3]])
    >>> ts.idea(p, "x0", grid=[0, 2, 5])
    IDEA: share of rows in each cluster, with x0 set to each value in every row
    x0  cluster 0  cluster 1
     0      1.000      0.000
     2      0.500      0.500
     5      0.000      1.000
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    _options.choice("kind", kind, ("both", "global", "local"))
    flags = _options.flag("by_cluster", by_cluster), _options.flag("drop_noise", drop_noise)
    size = _options.integer("grid_size", grid_size, minimum=2)
    if not isinstance(model, ClusterPredictor):
        options["categorical"] = categorical
    elif features is None:
        X, features = None, X
    predictor = as_predictor(model, X, options, random_state=seed, n_jobs=n_jobs, progress=progress)
    data = predictor._data
    names = [features] if features in data.source else _options.names(features)
    if len(names) not in (1, 2) or len(set(data.source.positions(names))) != len(names):
        raise ValueError(_options.invalid("features", features, "one name, or two different ones"))
    codes = [name for name in _options.names(categorical) if name in names or X is None]
    axes = [
        make_axis(data, name, values, size, codes + predictor._settings.categorical, runtime)
        for name, values in zip(names, _grids(grid, names), strict=True)
    ]
    sample = (0 if kind == "global" else _PLOTTED_ROWS, seed)
    return Idea(
        features=[axis.name for axis in axes],
        kind=kind,
        soft=predictor.soft,
        fidelity=predictor.fidelity,
        notes=list(predictor.notes),
        _axes=axes,
        _curves=_trace(predictor, axes, (*flags, sample), runtime),
        _library=data.library,
        _drop_noise=drop_noise,
        _predictor=predictor,
    )


def _grids(grid: Any, names: list[Hashable]) -> list[Any]:
    """The `grid` option of each feature."""
    if isinstance(grid, Mapping):
        if any(name not in names for name in grid):
            raise ValueError(_options.invalid("grid", grid, f"a mapping from some of {names}"))
        return [grid.get(name, "quantile") for name in names]
    if isinstance(grid, str) or len(names) == 1:
        return [grid] * len(names)
    pair = _options.names(grid)
    if len(pair) != 2:
        raise ValueError(_options.invalid("grid", grid, "a grid for each of the two features"))
    return pair


def _places(axes: list[Axis]) -> NDArray[np.intp]:
    """Axes × points: where in each axis the points of the whole grid lie."""
    return np.indices([len(axis.values) for axis in axes]).reshape(len(axes), -1)


def _trace(
    predictor: ClusterPredictor,
    axes: list[Axis],
    settings: tuple[bool, bool, tuple[int, int] | list[int]],
    runtime: Runtime,
) -> Curves:
    codebook, before = predictor._baseline()
    runner = predictor._bound.runner
    if isinstance(runner, Batched):
        places = _places(axes)
        tally = _core.IdeaTally.start(before, predictor.soft, places.shape[1], settings)
        library, pairs = runner.data.library, zip(axes, places, strict=True)
        points = {axis.position: library.take(axis.column, at) for axis, at in pairs}
        changes = Changes(
            [list(points)],
            range(places.shape[1]),
            values=points.__getitem__,
            picks=lambda point, rows: np.full(rows.stop - rows.start, point, library.index_type),
        )
        for answer in runner.changed(changes, codebook, "tracing curves", runtime):
            tally.record(answer.variant, answer.start, answer.values)
        codes, shares, within, rows, local = tally.finish()
    else:
        tables = [axis.table for axis in axes]
        codes, shares, within, rows, local = _core.idea(runner, tables, settings, runtime)

    def decode(codes: NDArray[Any]) -> NDArray[Any]:
        used = np.flatnonzero(np.bincount(codes.ravel()))
        return codebook.labels_at(used.tolist())[np.searchsorted(used, codes)]

    labels = list(codebook.codes)
    order = sorted(range(len(codes)), key=lambda at: level_order(labels[codes[at]]))
    return Curves(
        clusters=codebook.labels_at(codes[at] for at in order),
        shares=shares[:, order],
        within={labels[code]: curves[:, order] for code, curves in within},
        rows=np.array(rows, np.intp),
        local=local.take(order, axis=2) if predictor.soft else decode(local),
        origins=decode(before.codes[rows]),
    )
