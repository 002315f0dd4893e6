"""`complexity` and `instance_hardness`."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any, Literal

from tabsight import _core, _options
from tabsight._complexity.hardness import InstanceHardness
from tabsight._complexity.options import ComplexityOptions, HardnessOptions, MaxRows
from tabsight._complexity.result import Complexity
from tabsight._complexity.summaries import Summary
from tabsight._note import Note
from tabsight._options import Task
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, Dataset, read_dataset


def complexity(
    X: Any,
    y: Any,
    *,
    task: Task = "auto",
    groups: Any = None,
    measures: str | Iterable[str] | None = None,
    summary: Summary | Iterable[Summary] = ("mean", "sd"),
    eps: float = 0.15,
    max_rows: MaxRows = "auto",
    chance: bool = True,
    categorical: Any = (),
    exclude: Any = (),
    wild_values: Literal["auto", "keep"] = "auto",
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Complexity:
    """Compute the literature's measures of how hard it is to predict `y` from `X`.

    They describe the shape of a problem. For the score that can be reached, see `difficulty`.

    Parameters
    ----------
    X : dataframe or array of shape (n_rows, n_columns)
        Numeric and categorical columns, which may have missing values.
    y : column name or vector of shape (n_rows,)
        The target.
    task : {"auto", "classification", "regression"}
        Whether `y` holds classes or a quantity; "auto" decides from its values.
    groups : column name, vector of shape (n_rows,) or None
        Rows that belong together, such as a patient's visits, and so are never each other's
        neighbours. As in ECoL, the names of groups of measures are taken here too.
    measures : str, list of str or None
        Measures by their names in ECoL or in the literature, or groups of them: ``featurebased``,
        ``neighborhood``, ``balance`` and ``network`` for classification, ``correlation`` and
        ``smoothness`` for regression, ``linearity`` and ``dimensionality`` for both. By default
        all are computed.
    summary : str, callable or a list of them
        How ``to_dict()`` summarises the measures that have many values; see `summarize`.
    eps : float
        The share of the rows that the network measures join each row to.
    max_rows : int, "auto" or None
        The most rows for the measures of quadratic cost; beyond it they get a stratified sample.
        "auto" is 10,000 for the network and C3 and 100,000 for the rest. None uses every row.
    chance : bool
        Whether to work out what each measure would be with `y` shuffled.
    categorical, exclude : list of column names
        Columns that hold codes, and columns to leave out.
    wild_values : {"auto", "keep"}
        "auto" takes a code such as 99999 for missing, with a note; "keep" takes it as it is.
    sample_rows : int
        How many rows to read from a lazy or Dask table.
    random_state : int, numpy generator or None
        Seeds samples, shuffles, interpolated points and the order of tied distances.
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
    families = _measure_groups(groups)
    names, groups = [*_check_measures(measures), *families], None if families else groups
    options = ComplexityOptions(names, summary, eps, max_rows, chance, seed)
    dataset = read_dataset(
        X,
        y,
        task=_options.task(task),
        groups=groups,
        categorical=categorical,
        exclude=exclude,
        wild_values=wild_values,
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )
    result = analyse_complexity(dataset, options, runtime)
    result.notes += [_also_a_column(name) for name in families if name in dataset.labels]
    return result


def analyse_complexity(
    dataset: Dataset, options: ComplexityOptions, runtime: Runtime
) -> Complexity:
    """Run `complexity` on a table that has been read."""
    return Complexity(_core.complexity(dataset, options, runtime), dataset, options.summary)


def instance_hardness(
    X: Any,
    y: Any,
    *,
    n_neighbors: int = 5,
    task: Task = "auto",
    groups: Any = None,
    max_rows: MaxRows = None,
    categorical: Any = (),
    exclude: Any = (),
    wild_values: Literal["auto", "keep"] = "auto",
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> InstanceHardness:
    """Score how hard each row is to predict from its neighbours.

    To find wrong labels, `suspect_rows` does better.

    Parameters
    ----------
    X, y, task, groups, categorical, exclude, wild_values, sample_rows, random_state, n_jobs
        As for `complexity`.
    progress : bool or "auto"
        As for `complexity`.
    n_neighbors : int
        How many nearest rows ``kdn`` looks at.
    max_rows : int, "auto" or None
        With more than about ten columns, time is quadratic in the rows. A count, or "auto" for
        100,000, scores only a stratified sample of that size; None scores every row.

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
    options = HardnessOptions(n_neighbors, max_rows, seed)
    dataset = read_dataset(
        X,
        y,
        task=_options.task(task),
        groups=groups,
        categorical=categorical,
        exclude=exclude,
        wild_values=wild_values,
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )
    return analyse_hardness(dataset, options, runtime)


def analyse_hardness(
    dataset: Dataset, options: HardnessOptions, runtime: Runtime
) -> InstanceHardness:
    """Run `instance_hardness` on a table that has been read."""
    return InstanceHardness(_core.instance_hardness(dataset, options, runtime), dataset)


def _measure_groups(groups: Any) -> list[str]:
    """Return `groups` if it names groups of measures, as in ECoL, and not groups of rows."""
    names = _options.names(groups) if isinstance(groups, str | list | tuple | Set) else []
    are_measures = all(isinstance(name, str) and _core.is_measure_group(name) for name in names)
    return list(map(str, names)) if are_measures else []


def _also_a_column(name: str) -> Note:
    text = f'Took "{name}" for the group of measures. For the column, pass groups=X["{name}"].'
    return Note(text, "method", [name])


def _check_measures(measures: str | Iterable[str] | None) -> list[str]:
    names = _options.names(measures)
    message = _options.invalid("measures", measures, "a name, a list of names, or None")
    if not all(isinstance(name, str) for name in names):
        raise TypeError(message)
    if measures is not None and not names:
        raise ValueError(message)
    return list(map(str, names))
