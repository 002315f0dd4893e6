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
from tabsight._clusters.labels import label_array
from tabsight._clusters.libraries import Library
from tabsight._clusters.naming import Naming
from tabsight._clusters.predictor import ClusterPredictor, as_predictor
from tabsight._note import Note
from tabsight._result import Columns, Result
from tabsight._runtime import Progress, Runtime
from tabsight._table import Table, level_order, read_vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The rows whose curves are kept for plots.
_PLOTTED_ROWS = 1000
_SHOWN_CLUSTERS = 10
_GRID_SIZE = 20


@dataclass
class IdeaOptions:
    """The options of the extension's IDEA. Local curves are kept for `rows`, or else a sample."""

    by_cluster: bool
    drop_noise: bool
    rows: list[int] | None = None
    sample_size: int = 0
    seed: int = 0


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
    _naming: Naming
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
            origins = label_array(list(within))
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
        places = predictor._input.places(rows).tolist()
        settings = IdeaOptions(by_cluster=False, drop_noise=self._drop_noise, rows=places)
        curves = _trace(predictor, self._axes, settings, Runtime(predictor._settings.n_jobs))
        values = curves.local.ravel()
        columns = {"cluster": values}
        if self.soft:
            clusters = np.tile(curves.clusters, math.prod(curves.local.shape[:2]))
            columns = {"cluster": clusters, "membership": values}
        return self._frame(curves.local.shape, columns, predictor._input.positions(curves.rows))

    def plot(
        self, cluster: Hashable | None = None, *, mass: float = 0.5, ax: Axes | None = None
    ) -> Axes | Figure:
        """Draw the curves over a rug of the data.

        For one feature: every cluster's mean membership with a band, or a hard model's commonest
        cluster and its share. For two: a map of the commonest cluster. With ``by_cluster``, a
        figure with a panel for each original cluster.

        Parameters
        ----------
        cluster : label or name, optional
            Draw this cluster alone, with rows' own curves under the global one.
        mass : float
            The central share of the rows' curves that a band covers; 0 draws none. A band so wide
            that it would flood the panel is drawn as its two edges.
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
        grids = (["(missing)" if it is None else it for it in axis.values] for axis in self._axes)
        points = list(itertools.product(*grids))
        columns: dict[str, Any] = {
            str(axis.name): [point[at] for point in points] for at, axis in enumerate(self._axes)
        }
        shares = self._curves.shares
        if len(self.clusters) > _SHOWN_CLUSTERS:
            commonest = [self._naming.short(it) for it in self.clusters[shares.argmax(axis=1)]]
            return columns | {"commonest cluster": commonest, "its share": shares.max(axis=1)}
        curves = zip(self.clusters, shares.T, strict=True)
        return columns | {self._naming.title(label): curve for label, curve in curves}


def idea(
    model: Any,
    X: Any = None,
    features: Any = None,
    *,
    kind: str = "both",
    grid: Any = "quantile",
    grid_size: Any = _GRID_SIZE,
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
    grid : "quantile", "uniform", "all" or values
        Observed values at even quantiles, even steps from the minimum to the maximum, every
        observed value, or the values themselves; for two features, a pair of these or a mapping
        from each name. A column with few distinct values gets them all. One with levels gets them
        all, and a missing value if it has any.
    grid_size : int
        The number of values; for two features, also a pair or a mapping from each name.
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
    settings = IdeaOptions(
        by_cluster=_options.flag("by_cluster", by_cluster),
        drop_noise=_options.flag("drop_noise", drop_noise),
        sample_size=0 if kind == "global" else _PLOTTED_ROWS,
        seed=seed,
    )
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
    codes += predictor._settings.categorical
    grids = _for_each(
        "grid", grid, "quantile", names, is_shared=isinstance(grid, str) or len(names) == 1
    )
    sizes = _for_each("grid_size", grid_size, _GRID_SIZE, names, is_shared=np.ndim(grid_size) == 0)
    axes = [
        make_axis(
            data, name, values, _options.integer("grid_size", size, minimum=2), codes, runtime
        )
        for name, values, size in zip(names, grids, sizes, strict=True)
    ]
    return Idea(
        features=[axis.name for axis in axes],
        kind=kind,
        soft=predictor.soft,
        fidelity=predictor.fidelity,
        notes=list(predictor.notes),
        _axes=axes,
        _curves=_trace(predictor, axes, settings, runtime),
        _library=data.library,
        _drop_noise=drop_noise,
        _naming=predictor._naming,
        _predictor=predictor,
    )


def _for_each(
    option: str, value: Any, default: Any, names: list[Hashable], *, is_shared: bool
) -> list[Any]:
    """Each feature's value of an option that may be one for all, a pair or a mapping."""
    if isinstance(value, Mapping):
        if any(name not in names for name in value):
            raise ValueError(_options.invalid(option, value, f"a mapping from some of {names}"))
        return [value.get(name, default) for name in names]
    values = [value] * len(names) if is_shared else _options.names(value)
    if len(values) != len(names):
        raise ValueError(_options.invalid(option, value, f"a {option} for each feature"))
    return values


def _places(axes: list[Axis]) -> NDArray[np.intp]:
    """Axes × points: where in each axis the points of the whole grid lie."""
    return np.indices([len(axis.values) for axis in axes]).reshape(len(axes), -1)


def _trace(
    predictor: ClusterPredictor,
    axes: list[Axis],
    settings: IdeaOptions,
    runtime: Runtime,
) -> Curves:
    codebook, before = predictor._inspector.baseline()
    runner, called = predictor._bound.runner, predictor._bound.for_new_values
    if called is not None and not all(axis.is_observed for axis in axes):
        runner = called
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
        found = tally.finish()
    else:
        tables = [axis.table if called is None else _as_given(axis) for axis in axes]
        found = _core.idea(runner, tables, settings, runtime)

    naming, labels, codes = predictor._naming, list(codebook.codes), found["clusters"]
    order = sorted(range(len(codes)), key=lambda at: level_order(labels[codes[at]]))
    rows, local = np.array(found["local_rows"], np.intp), found["local"]
    return Curves(
        clusters=naming.of_all(codebook.labels_at(codes[at] for at in order)),
        shares=found["shares"][:, order],
        within={naming.of(labels[code]): it[:, order] for code, it in found["by_cluster"].items()},
        rows=rows,
        local=local.take(order, axis=2)
        if predictor.soft
        else naming.of_all(codebook.labels_of(local)),
        origins=naming.of_all(codebook.labels_of(before.codes[rows])),
    )


def _as_given(axis: Axis) -> Table:
    """A grid as a user's encoders see it, whatever ``categorical`` says."""
    table = read_vector(axis.column, str(axis.name))
    table.labels = [axis.name]
    return table
