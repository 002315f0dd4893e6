"""Entropy and mutual information."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tabsight import _core, _options
from tabsight._ranking.large import LargeTable, open_large
from tabsight._ranking.options import Bins, check_base, check_bins
from tabsight._runtime import Progress, Runtime
from tabsight._table import frame_of_columns, is_lazy, open_table, read_dataset


def entropy(
    X: Any,
    *,
    bins: Bins = "auto",
    base: float = math.e,
    categorical: Any = (),
    exclude: Any = (),
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> float:
    """Return the entropy of a binned vector, or the joint entropy of a table's columns.

    What a result would say in its notes is raised here as a `TableWarning`.

    Parameters
    ----------
    X : vector, dataframe or array of shape (n_rows, n_columns)
    bins : int or str
        See `discretize`.
    base : float
        The base of the logarithm: 2 gives bits.
    categorical, exclude, sample_weight, random_state, n_jobs, progress
        As in `rank_features`.

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.entropy(["a", "a", "b", "c"], base=2)
    1.5
    """
    bins, base, runtime = check_bins(bins), check_base(base), Runtime(n_jobs, progress)
    seed = _options.seed(random_state)
    reading = {"sample_weight": sample_weight, "categorical": categorical, "exclude": exclude}
    if is_lazy(X):
        table = open_large(X, runtime=runtime, **reading)
        return table.cells(_plan_aloud(table, bins, seed, runtime)).entropy(base, runtime)
    data = read_dataset(open_table(X, vector_name="x0"), None, **reading)
    return _core.entropy(data.features, data.weights, bins, base, runtime)


def entropy_from_counts(counts: ArrayLike, *, base: float = math.e) -> float:
    """Return the entropy of the distribution that is proportional to `counts`.

    Parameters
    ----------
    counts : array of any shape
        Counts, weights or shares: finite, not negative and not all zero.
    base : float
        The base of the logarithm: 2 gives bits.

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.entropy_from_counts([[5, 5], [0, 10]], base=2)
    1.5
    """
    try:
        cells = np.asarray(counts, dtype=np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise TypeError(f"counts must be an array of numbers: {error}") from None
    return _core.entropy_from_counts(cells, check_base(base))


def mutual_information(
    X: Any,
    Y: Any,
    *,
    bins: Bins = "auto",
    n_neighbors: int | None = None,
    correction: bool = False,
    base: float = math.e,
    categorical: Any = (),
    exclude: Any = (),
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> float:
    """Return the mutual information between two vectors, or the joint values of two tables.

    What a result would say in its notes is raised here as a `TableWarning`.

    Parameters
    ----------
    X : vector, dataframe or array of shape (n_rows, n_columns)
    Y : vector, dataframe, array, or the names of columns of ``X``
    bins : int or str
        See `discretize`.
    n_neighbors : int, optional
        Use no bins, but the distance to this many neighbours: Kraskov's estimator, or Ross's where
        a side is categorical. It takes no weights, no missing numbers and no lazy table.
    correction : bool
        Whether to remove the information that chance alone would give to the bins.
    base : float
        The base of the logarithm: 2 gives bits.
    categorical, exclude, sample_weight, random_state, n_jobs, progress
        As in `rank_features`. ``categorical`` may name columns of either table.

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.mutual_information(["a", "a", "b", "b"], [1, 1, 2, 2], base=2)
    1.0
    """
    estimator, base = _estimator(X, bins, n_neighbors, correction), check_base(base)
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    reading = {"sample_weight": sample_weight, "exclude": exclude}
    if Y is None:
        raise TypeError("Y is None; pass a vector, a table, or the names of columns of X")
    if is_lazy(X):
        table = open_large(X, last=Y, categorical=categorical, runtime=runtime, **reading)
        split = len(table.header.features.labels) - len(set(_options.names(Y)))
        cells = table.cells(_plan_aloud(table, estimator[0], seed, runtime))
        return cells.mutual_information(split, estimator[2], base, runtime)

    source, declared = open_table(X, vector_name="x0"), _options.names(categorical)
    is_table = hasattr(Y, "shape") and not (is_lazy(Y) or source.is_name(Y))
    other = open_table(Y, vector_name="y") if is_table else None
    in_other = [name for name in declared if other is not None and name in other]
    declared = [name for name in declared if name in source or name not in in_other]
    data = read_dataset(source, other or Y, joint=True, categorical=declared, **reading)
    if other is not None and in_other:
        data.targets = other.read(other.others(()), other.positions(in_other))
    return _core.mutual_information(
        data.features, data.targets, data.weights, estimator, base, runtime
    )


def mutual_information_matrix(
    X: Any,
    *,
    bins: Bins = "auto",
    n_neighbors: int | None = None,
    correction: bool = False,
    base: float = math.e,
    categorical: Any = (),
    exclude: Any = (),
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Any:
    """Return the mutual information between every two columns.

    Parameters
    ----------
    X : dataframe or array of shape (n_rows, n_columns)
    bins, n_neighbors, correction, base
        As in `mutual_information`.
    categorical, exclude, sample_weight, random_state, n_jobs, progress
        As in `rank_features`.

    Returns
    -------
    dataframe of shape (n_columns, n_columns)
        Rows are in the order of the columns; a pandas frame also has their names as its index. The
        diagonal holds each column's entropy, or NaN with ``n_neighbors``. Identifiers are left
        out, with a `TableWarning`.

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.mutual_information_matrix({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, base=2).rows()
    [(1.0, 0.0), (0.0, 1.0)]
    """
    estimator, base = _estimator(X, bins, n_neighbors, correction), check_base(base)
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    reading = {"sample_weight": sample_weight, "categorical": categorical, "exclude": exclude}
    if is_lazy(X):
        table = open_large(X, runtime=runtime, **reading)
        data, plan = table.header, _plan_aloud(table, estimator[0], seed, runtime)
        with table.packed(plan) as source:
            columns, values = plan.information_matrix(source, estimator[2], base, runtime)
    else:
        data = read_dataset(X, None, **reading)
        columns, values = _core.mutual_information_matrix(
            data.features, data.weights, estimator, base, runtime
        )
    labels = [data.features.labels[column] for column in columns]
    frame = frame_of_columns(values, labels, data.features.backend)
    return frame.set_axis(frame.columns) if data.features.backend == "pandas" else frame


def _estimator(
    X: Any, bins: object, n_neighbors: object, correction: object
) -> tuple[Bins, int | None, bool]:
    bins, correction = check_bins(bins), _options.flag("correction", correction)
    count = _options.optional_integer("n_neighbors", n_neighbors)
    if count is not None and (bins != "auto" or correction):
        raise ValueError(f"n_neighbors={count} uses no bins, so leave out `bins` and `correction`")
    if count is not None and is_lazy(X):
        raise TypeError("n_neighbors needs a table in memory; collect or compute a sample first")
    return bins, count, correction


def _plan_aloud(table: LargeTable, bins: Bins, seed: int, runtime: Runtime) -> _core.Plan:
    plan = table.plan(bins, seed)
    runtime.finish(plan.notes())
    return plan
