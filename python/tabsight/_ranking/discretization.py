"""Binning a table."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabsight import _core, _options, _plotting
from tabsight._ranking.large import one_thread, open_large
from tabsight._ranking.options import Bins, check_bins
from tabsight._result import Columns, Result, counted
from tabsight._runtime import Progress, Runtime
from tabsight._table import (
    Dataset,
    Level,
    is_lazy,
    make_frame,
    open_table,
    read_dataset,
    restore_values,
)
from tabsight._table.lazy import empty_like, select

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ROWS_DRAWN = 30
_MAX_SEGMENTS = 100


def discretize(
    X: Any,
    *,
    bins: Bins = "auto",
    categorical: Any = (),
    exclude: Any = (),
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Discretization:
    """Cut numeric columns into bins, as the ranking and the measures do.

    Parameters
    ----------
    X : dataframe, array of shape (n_rows, n_columns), or vector
        Categorical columns keep their levels, and missing values are a level of their own.
    bins : int or str
        "auto" gives up to 16 bins of equal frequency, and "kmeans" optimal clusters. A count gives
        bins of equal width, as do the rules "cencov", "rice", "terrell-scott", "sturges", "scott",
        "fd" and "doane". A value on an edge falls in the lower bin.
    categorical, exclude, sample_weight, random_state, n_jobs, progress
        As in `rank_features`.

    Returns
    -------
    Discretization

    Examples
    --------
    >>> import tabsight as ts
    >>> binned = ts.discretize({"age": [20, 25, 40, 60]}, bins=2)
    >>> binned.edges["age"], binned.codes["age"].to_list()
    (array([20., 40., 60.]), [0, 0, 0, 1])
    """
    bins, seed, runtime = check_bins(bins), _options.seed(random_state), Runtime(n_jobs, progress)
    reading = {"sample_weight": sample_weight, "categorical": categorical, "exclude": exclude}
    if not is_lazy(X):
        data = read_dataset(open_table(X, vector_name="x0"), None, **reading)
        binned = _core.discretize(data.features, data.weights, bins, runtime)
        return Discretization(binned, data, runtime.n_threads)
    table = open_large(X, runtime=runtime, **reading)
    plan = table.plan(bins, seed)
    result = Discretization(table.cells(plan), table.header, runtime.n_threads)
    features = table.header.features.labels
    declared = [label for label in _options.names(categorical) if label in features]
    encode = functools.partial(_encode, plan=plan, categorical=declared)
    X = select(X, features)
    empty = encode(empty_like(X))
    if isinstance(X, pl.LazyFrame):
        fixed = {"predicate_pushdown": False, "projection_pushdown": False, "slice_pushdown": False}
        result.codes = X.map_batches(encode, schema=empty.schema, streamable=True, **fixed)
    else:
        result.codes = X.map_partitions(encode, meta=empty)
    return result


class Discretization(Result):
    """A binned table; see `discretize`.

    Attributes
    ----------
    edges : dict of name to ndarray
        For each numeric column, its minimum, inner edges and maximum; times are in seconds.
    levels : dict of name to list
        For each categorical column, its levels in the order of their codes.
    notes : list of Note
        What was left out.
    """

    def __init__(self, binned: _core.Discretized, dataset: Dataset, n_threads: int) -> None:
        table = dataset.features
        self._binned, self._n_threads = binned, n_threads
        self._backend, self._index = table.backend, dataset.source.index
        self._is_weighted = dataset.weights is not None
        self._columns = [
            (table.labels[column], table.kinds[column], scale, has_missing)
            for column, scale, has_missing in binned.scales()
        ]
        scales = {label: scale for label, _, scale, _ in self._columns}
        self.edges: dict[Hashable, NDArray[np.float64]] = {
            label: scale for label, scale in scales.items() if isinstance(scale, np.ndarray)
        }
        self.levels: dict[Hashable, list[Level]] = {
            label: scale for label, scale in scales.items() if isinstance(scale, list)
        }
        self.notes = binned.notes()

    @functools.cached_property
    def codes(self) -> Any:
        """A frame of each row's bin or level, from 0; missing values have the last code.

        It is lazy if ``X`` was.
        """
        return _with_index(make_frame(self._codes_of(self._binned), self._backend), self._index)

    def counts(self) -> Any:
        """Return the occupied cells: each combination of codes that occurs, and its ``count``.

        With weights, the count is their sum. If a column is called "count", this one is "count_".
        """
        cells = self._binned.cells([], Runtime(self._n_threads))
        columns: dict[Hashable, Any] = dict(self._codes_of(cells))
        name = "count"
        while name in columns:
            name += "_"
        columns[name] = self._weights_of(cells)
        return make_frame(columns, self._backend)

    def to_frame(self) -> Any:
        """Return a row for each bin: ``feature``, ``code``, its range or level, and ``count``."""
        features, codes, names = [], [], []
        for (label, *_), bin_names in zip(self._columns, self._bin_names(), strict=True):
            features += [label] * len(bin_names)
            codes += list(range(len(bin_names)))
            names += bin_names
        counts = np.concatenate(self._bin_counts())
        columns: Columns = {"feature": features, "code": codes, "bin": names, "count": counts}
        return make_frame(columns, self._backend)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw how the rows of each of the first 30 columns divide among its bins."""
        shown = self._columns[:_MAX_ROWS_DRAWN]
        ax = _plotting.axes(ax, height=_plotting.height_for(len(shown)))
        for row, (column, counts) in enumerate(zip(shown, self._bin_counts(), strict=False)):
            shares = counts / counts.sum()
            colors = np.resize([_plotting.BLUE, _plotting.SKY], len(shares))
            if column[-1]:
                colors[-1] = _plotting.GREY
            spans = np.column_stack([shares.cumsum() - shares, shares])[shares > 0].tolist()
            gap = 0.5 if len(spans) <= _MAX_SEGMENTS else 0
            style = {"facecolors": colors[shares > 0], "edgecolor": "white", "linewidth": gap}
            ax.broken_barh(spans, (row - 0.35, 0.7), **style)
        _plotting.style(ax, title="Rows in each bin", xlabel="share of rows (grey: missing)")
        _plotting.label_rows(ax, [label for label, *_ in shown])
        ax.set_xlim(0, 1)
        return ax

    def _codes_of(self, binned: _core.Discretized) -> dict[Hashable, NDArray[np.int32]]:
        labels = (label for label, *_ in self._columns)
        return dict(zip(labels, binned.codes(Runtime(self._n_threads)), strict=True))

    def _weights_of(self, binned: _core.Discretized) -> NDArray[Any]:
        return binned.weights() if self._is_weighted else binned.weights().astype(np.int64)

    def _bin_counts(self) -> list[NDArray[Any]]:
        weights, codes = self._weights_of(self._binned), self._codes_of(self._binned)
        return [
            np.bincount(codes[label], weights, _n_bins(scale) + has_missing).astype(weights.dtype)
            for label, _, scale, has_missing in self._columns
        ]

    def _bin_names(self) -> list[list[str]]:
        names = []
        for _, kind, scale, has_missing in self._columns:
            if isinstance(scale, list):
                present = list(map(str, scale))
            else:
                edges = restore_values(scale, kind)
                ends = [f"{e:.7g}" if edges.dtype.kind == "f" else str(e) for e in edges]
                opening = "[" + "(" * len(ends)
                present = [
                    f"{b}{lo}, {hi}]" for b, lo, hi in zip(opening, ends, ends[1:], strict=False)
                ]
            names.append(present + ["missing"] * has_missing)
        return names

    def _heading(self) -> str:
        return f"Bins of {counted(len(self._columns), 'column')}"

    def _summary(self) -> Columns:
        names = self._bin_names()
        return {
            "feature": [label for label, *_ in self._columns],
            "bins": list(map(len, names)),
            "first": [bins[0] for bins in names],
            "last": [bins[-1] for bins in names],
        }


def _n_bins(scale: NDArray[np.float64] | list[Level]) -> int:
    return len(scale) if isinstance(scale, list) else max(len(scale) - 1, 0)


def _with_index(frame: Any, index: Any) -> Any:
    return frame if index is None else frame.set_axis(index)


def _encode(piece: Any, plan: _core.Plan, categorical: list[Hashable]) -> Any:
    data = read_dataset(piece, None, categorical=categorical)
    return Discretization(plan.discretize(data, one_thread()), data, 1).codes
