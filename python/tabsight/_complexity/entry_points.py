"""`complexity` and `instance_hardness`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, get_args

from tabsight import _core, _options
from tabsight._complexity.hardness import InstanceHardness
from tabsight._complexity.result import Complexity
from tabsight._complexity.summaries import Summary, named_summaries
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, Dataset, read_dataset

Task: TypeAlias = Literal["auto", "classification", "regression"]
MaxRows: TypeAlias = int | Literal["auto"] | None


def complexity(
    X: Any,
    y: Any,
    *,
    task: Task = "auto",
    groups: str | Iterable[str] | None = None,
    measures: str | Iterable[str] | None = None,
    summary: Summary | Iterable[Summary] = ("mean", "sd"),
    eps: float = 0.15,
    max_rows: MaxRows = "auto",
    categorical: Any = (),
    exclude: Any = (),
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Complexity:
    """Measure how hard it is to predict `y` from `X`, and why.

    Parameters
    ----------
    X : dataframe or array of shape (n_rows, n_columns)
        Numeric and categorical columns, which may have missing values.
    y : column name or vector of shape (n_rows,)
        The target.
    task : {"auto", "classification", "regression"}
        "auto" is classification for text, booleans and categories, and for whole numbers with at
        most 20 distinct values and at least 5 rows per value.
    groups : str, list of str or None
        ``featurebased``, ``neighborhood``, ``balance`` and ``network`` for classification,
        ``correlation`` and ``smoothness`` for regression, ``linearity`` and ``dimensionality``
        for both.
    measures : str, list of str or None
        Measures to compute besides `groups`, by their names in ECoL or in the literature. With
        neither option, all are computed.
    summary : str, callable or a list of them
        How ``to_dict()`` summarises the measures that have many values; see `summarize`.
    eps : float
        The share of the rows that the network measures join each row to.
    max_rows : int, "auto" or None
        The most rows for the measures of quadratic cost; beyond it they get a stratified sample.
        "auto" is 10,000 for the network and C3 and 100,000 for the rest. None uses every row.
    categorical, exclude : list of column names
        Columns that hold codes, and columns to leave out.
    sample_rows : int
        How many rows to read from a lazy or Dask table.
    random_state : int, numpy generator or None
        Seeds samples, interpolated points and the order of tied distances.
    n_jobs : int or None
        Threads to use; None is every core. The result does not depend on it.
    progress : bool or "auto"
        Whether a long call shows a bar.

    Returns
    -------
    Complexity

    Examples
    --------
    >>> import polars as pl
    >>> import tabsight as ts
    >>> table = pl.DataFrame({"size": [1, 2, 3, 7, 8, 9], "kind": list("aaabbb")})
    >>> c = ts.complexity(table, "kind")
    >>> c.task, c["N3"], round(c["N1"], 2)
    ('classification', 0.0, 0.33)
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    summaries = named_summaries(summary)
    options = (
        check_task(task),
        _check_names("groups", groups),
        _check_names("measures", measures),
        _options.number("eps", eps),
        _check_max_rows(max_rows),
    )
    data = read_problem(X, y, task, categorical, exclude, sample_rows, seed, runtime)
    found = _core.complexity(data.features, data.targets, *options, seed, runtime)
    return Complexity(found, data, list(summaries.values()))


def instance_hardness(
    X: Any,
    y: Any,
    *,
    n_neighbors: int = 5,
    task: Task = "auto",
    max_rows: MaxRows = None,
    categorical: Any = (),
    exclude: Any = (),
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> InstanceHardness:
    """Score how hard each row is to predict. Mislabelled rows come out hardest.

    Parameters
    ----------
    X, y, task, categorical, exclude, sample_rows, random_state, n_jobs, progress
        As for `complexity`.
    n_neighbors : int
        How many nearest rows ``kdn`` looks at.
    max_rows : int, "auto" or None
        Time is quadratic in the rows. A count, or "auto" for 100,000, scores only a stratified
        sample of that size; None scores every row.

    Returns
    -------
    InstanceHardness

    Examples
    --------
    >>> import numpy as np
    >>> import tabsight as ts
    >>> X = np.arange(20.0).reshape(-1, 1)
    >>> y = X[:, 0] >= 10
    >>> y[3] = True
    >>> ts.instance_hardness(X, y).hardest(1)["row"].to_list()
    [3]
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    n_neighbors = _options.integer("n_neighbors", n_neighbors)
    options = (check_task(task), n_neighbors, _check_max_rows(max_rows))
    data = read_problem(X, y, task, categorical, exclude, sample_rows, seed, runtime)
    found = _core.instance_hardness(data.features, data.targets, *options, seed, runtime)
    return InstanceHardness(found, data)


def read_problem(
    X: Any,
    y: Any,
    task: Task,
    categorical: Any,
    exclude: Any,
    sample_rows: int,
    seed: int,
    runtime: Runtime,
) -> Dataset:
    """Read the features and the target, unless `X` is an earlier call's result."""
    if isinstance(X, Dataset):
        return X
    return read_dataset(
        X,
        y,
        categorical=categorical,
        exclude=exclude,
        target_as_classes=task == "classification",
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )


def check_task(task: Task) -> Task:
    """Check `task` before any table is read."""
    return _options.choice("task", task, get_args(Task))


def _check_max_rows(max_rows: MaxRows) -> int | str | None:
    if max_rows is None or max_rows == "auto":
        return max_rows
    return _options.integer("max_rows", max_rows, other='or "auto" or None')


def _check_names(option: str, value: str | Iterable[str] | None) -> list[str]:
    names = _options.names(value)
    message = _options.invalid(option, value, "a name, a list of names, or None")
    if not all(isinstance(name, str) for name in names):
        raise TypeError(message)
    if value is not None and not names:
        raise ValueError(message)
    return list(map(str, names))
