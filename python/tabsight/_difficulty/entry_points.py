"""`difficulty` and `suspect_rows`."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

from tabsight import _options
from tabsight._difficulty.held_out import MAX_ROWS, HeldOutPredictions
from tabsight._difficulty.own_model import OwnModel
from tabsight._difficulty.reading import read_test
from tabsight._difficulty.result import Difficulty, analyse_difficulty
from tabsight._difficulty.suspects import SuspectRows, analyse_suspects, check_target
from tabsight._options import Task
from tabsight._ranking.leaks import leak_notes
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, read_dataset

# With a leak, every kind of held-out score is well above this.
_SUSPECT_SCORE = 0.8


def difficulty(
    X: Any,
    y: Any,
    *,
    test: Any = None,
    model: Any = None,
    task: Task = "auto",
    groups: Any = None,
    sample_weight: Any = None,
    max_rows: int = MAX_ROWS,
    categorical: Any = (),
    exclude: Any = (),
    wild_values: Literal["auto", "keep"] = "auto",
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Difficulty:
    """Find how well `y` can be predicted, whether a simple model does it, and if more rows help.

    A linear model, a few rules and a boosted model are fitted on the same five folds, and scored on
    the rows that they have not seen.

    Parameters
    ----------
    X : dataframe or array of shape (n_rows, n_columns)
    y : column name, vector, Rate or Survival
    test : table, or a pair of a table and its target, optional
        Your own test rows, on which the models are then scored. A table alone must hold the columns
        that `y`, `groups` and `sample_weight` name.
    model : scikit-learn estimator, optional
        Takes the boosted model's place. A clone is fitted in each fold, on rows of `X` without the
        columns that are named in other arguments. A classifier needs ``predict_proba``.
    task : {"auto", "classification", "regression"}
        Whether the target holds classes or a quantity.
    groups : column name or vector, optional
        Rows that belong together, such as one patient's, and so share a fold.
    sample_weight : column name or vector, optional
        How much of the population each row stands for, in the fits and the scores.
    max_rows : int
        The most rows that one model is fitted on. Every row is predicted and scored.
    categorical, exclude : list of column names
        Columns that hold codes, and columns to leave out.
    wild_values : {"auto", "keep"}
        Whether a code such as 9999 counts as missing, or as the number that it is.
    sample_rows : int
        How many rows to read from a lazy or Dask table.
    random_state : int, numpy generator or None
        Seeds the folds and samples.
    n_jobs : int or None
        Threads to use; None is every core. The result does not depend on it.
    progress : bool or "auto"
        Whether a long call shows a bar.

    Returns
    -------
    Difficulty

    Raises
    ------
    UnsuitableError
        If there are under 20 rows, under 3 events or rows of a second class, or over 100 classes.

    Examples
    --------
    >>> import numpy as np
    >>> import tabsight as ts
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> d = ts.difficulty(X, X[:, 0] * X[:, 1] > 0)
    >>> d.scores["linear"] < 0.65, d.scores["boosted"] > 0.95
    (True, True)
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    max_rows = _options.integer("max_rows", max_rows)
    read = partial(
        read_dataset,
        task=_options.task(task),
        groups=groups,
        sample_weight=sample_weight,
        categorical=categorical,
        exclude=exclude,
        wild_values=wild_values,
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )
    data = read(X, y)
    test_data = None if test is None else read_test(test, y, data, read)
    own = None
    if model is not None:
        tables = [(X, data)]
        if test_data is not None:
            tables.append((test[0] if isinstance(test, tuple) else test, test_data))
        own = OwnModel(model, tables)
    held_out = HeldOutPredictions(data, test_data, own, max_rows, seed, runtime)
    return analyse_difficulty(_with_leak_notes(held_out))


def suspect_rows(
    X: Any,
    y: Any,
    *,
    model: Any = None,
    task: Task = "auto",
    groups: Any = None,
    sample_weight: Any = None,
    max_rows: int = MAX_ROWS,
    categorical: Any = (),
    exclude: Any = (),
    wild_values: Literal["auto", "keep"] = "auto",
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> SuspectRows:
    """Find the rows whose label or value is most likely to be wrong.

    Each row is compared with what the models of `difficulty` predict for it without having seen it
    or a copy of it.

    Parameters
    ----------
    X : dataframe or array of shape (n_rows, n_columns)
    y : column name or vector
        Classes or a quantity.
    model, task, groups, sample_weight, max_rows, categorical, exclude, wild_values
        As for `difficulty`.
    sample_rows, random_state, n_jobs, progress
        As for `difficulty`.

    Returns
    -------
    SuspectRows

    Examples
    --------
    >>> import numpy as np
    >>> import tabsight as ts
    >>> X = np.arange(100.0).reshape(-1, 1)
    >>> y = np.where(X[:, 0] < 50, "small", "large")
    >>> y[3] = "large"
    >>> ts.suspect_rows(X, y).worst(1).select("row", "suggested").row(0)
    (3, 'small')
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    max_rows = _options.integer("max_rows", max_rows)
    data = read_dataset(
        X,
        y,
        task=_options.task(task),
        groups=groups,
        sample_weight=sample_weight,
        categorical=categorical,
        exclude=exclude,
        wild_values=wild_values,
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )
    check_target(data)
    own = None if model is None else OwnModel(model, [(X, data)])
    return analyse_suspects(
        _with_leak_notes(HeldOutPredictions(data, None, own, max_rows, seed, runtime))
    )


def _with_leak_notes(held_out: HeldOutPredictions) -> HeldOutPredictions:
    data, runtime = held_out.data, held_out.runtime
    if max(it.estimate.value for it in held_out.fold_scores.values()) > _SUSPECT_SCORE:
        held_out.notes += leak_notes(data, set(data.features.labels), held_out.notes, runtime)
    return held_out
