"""The entry point of feature ranking."""

from __future__ import annotations

import math
from typing import Any

from tabsight import _core
from tabsight._ranking.large import open_large
from tabsight._ranking.options import Bins, RankOptions, Size, check_target
from tabsight._ranking.result import Ranking
from tabsight._ranking.sparse import CompressedColumns, is_sparse, read_sparse
from tabsight._runtime import Progress, Runtime
from tabsight._table import Dataset, is_lazy, read_dataset


def rank_features(
    X: Any,
    y: Any,
    *,
    method: str = "gain",
    scheme: str = "mid",
    direction: str = "forward",
    k: Size = None,
    bins: Bins = "auto",
    beta: float = 1.0,
    correction: bool = True,
    keep: Any = (),
    base: float = math.e,
    n_resamples: int = 0,
    task: str = "auto",
    categorical: Any = (),
    exclude: Any = (),
    sample_weight: Any = None,
    groups: Any = None,
    wild_values: str = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Ranking:
    """Rank columns by what each adds to knowing a target, once the better ones are known.

    Parameters
    ----------
    X : dataframe, array or SciPy sparse matrix of shape (n_rows, n_columns)
        Any mix of numbers, dates and categories. A Polars lazy frame or a Dask frame is read in
        pieces, and every row is counted.
    y : name, list of names, vector of shape (n_rows,), Rate or Survival
        The target; several columns stand for their joint value.
    method : {"gain", "cmim", "jmi", "jmim", "disr", "battiti", "kwak", "peng", "mrmr", "estevez"}
        "gain" is the log-likelihood that a column adds to a model of all earlier picks. The others
        are published criteria that set it against one pick at a time; "mrmr" is "peng".
    scheme : {"mid", "miq"}
        Relevance minus, or divided by, redundancy; for "battiti", "kwak", "peng" and "estevez".
    direction : {"forward", "backward"}
        Add the best column at each step, or start from all and drop the worst.
    k : int, "auto" or None
        How many columns to return: a count, those that add information beyond chance, or all.
    bins : int or str
        How numeric columns are binned; see `discretize`. Under "gain", "auto" makes up to 64 bins.
    beta : float
        The weight of redundancy in "battiti" and "kwak".
    correction : bool
        Whether to remove the information that chance alone would give.
    keep : list of names
        Columns that come first, whatever they score.
    base : float
        The base of the logarithm: 2 gives bits. It never changes the order.
    n_resamples : int
        How many random halves of the rows are ranked too, for `Ranking.stability`.
    task : {"auto", "classification", "regression"}
        Whether a target of numbers is classes or a quantity.
    categorical : list of names
        Columns that hold codes, whatever their type.
    exclude : list of names
        Columns to leave out.
    sample_weight : name or vector of shape (n_rows,), optional
        Weights that replace counts, in bins and tables alike.
    groups : name or vector of shape (n_rows,), optional
        Rows with the same value, such as one patient's visits, are not independent evidence.
    wild_values : {"auto", "keep"}
        Whether "gain" leaves out the rows in which a quantity's target is a code such as 9999.
    random_state : int
        Seeds the halves, and the sample from which a lazy table's bins are chosen.
    n_jobs : int, optional
        Threads to use; by default, every core.
    progress : bool or "auto"
        Whether a long call shows a bar.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> import tabsight as ts
    >>> crashes = ts.datasets.load_nass_cds()
    >>> ts.rank_features(crashes, "dead", k=2, exclude=["injSeverity", "weight"]).features
    ['dvcat', 'ageOFocc']
    """
    options = RankOptions.of(
        method=method,
        scheme=scheme,
        direction=direction,
        k=k,
        bins=bins,
        beta=beta,
        correction=correction,
        keep=keep,
        base=base,
        n_resamples=n_resamples,
        random_state=random_state,
    )
    runtime = Runtime(n_jobs, progress)
    reading: dict[str, Any] = {"task": check_target(y, task), "wild_values": wild_values}
    reading |= {"categorical": categorical, "exclude": exclude}
    reading |= {"sample_weight": sample_weight, "groups": groups}
    if is_lazy(X):
        return rank_large(X, y, reading, options, runtime)
    if is_sparse(X):
        return rank_sparse(*read_sparse(X, y, **reading), options, runtime)
    return rank_dataset(read_dataset(X, y, joint=True, **reading), options, runtime)


def rank_dataset(dataset: Dataset, options: RankOptions, runtime: Runtime) -> Ranking:
    """Rank a table that is in memory."""
    _check_keep(dataset, options)
    found = _core.rank_features(dataset, options, runtime)
    return Ranking(found, dataset.features.labels, dataset, options)


def rank_sparse(
    table: CompressedColumns, dataset: Dataset, options: RankOptions, runtime: Runtime
) -> Ranking:
    """Rank a sparse table, as `read_sparse` gives it."""
    found = _core.rank_sparse(table, dataset, options, runtime)
    return Ranking(found, table.names, dataset, options)


def rank_large(
    X: Any,
    y: Any,
    reading: dict[str, Any],
    options: RankOptions,
    runtime: Runtime,
    *,
    refuse_gaps: bool = False,
) -> Ranking:
    """Rank a lazy or Dask table; `refuse_gaps` refuses missing targets, as estimators do."""
    table = open_large(X, y, runtime=runtime, **reading)
    _check_keep(table.header, options)
    plan = table.plan_ranking(options)
    if refuse_gaps and (n_missing := plan.n_without_target()):
        raise ValueError(
            f"the target is missing (null or NaN) in {n_missing:,} row(s); drop them before fitting"
        )
    with table.packed(plan) as source:
        found = plan.rank(source, options, runtime)
    return Ranking(found, table.header.features.labels, table.header, options)


def _check_keep(dataset: Dataset, options: RankOptions) -> None:
    for name in options.keep:
        if name in dataset.features.names:
            continue
        if name in map(str, dataset.source.labels):
            raise ValueError(f'column "{name}" is in `keep`, but is the target, weight or excluded')
        raise ValueError(_core.unknown_column(name, dataset.features.names))
