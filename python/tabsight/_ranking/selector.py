"""Feature ranking as a step of a scikit-learn pipeline."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from tabsight import _options
from tabsight._ranking.options import Bins, RankOptions, Size, check_target
from tabsight._ranking.rank import rank_dataset, rank_large, rank_sparse
from tabsight._ranking.sparse import is_sparse, labels_of, read_sparse
from tabsight._runtime import Progress, Runtime
from tabsight._table import is_lazy
from tabsight._table.estimators import (
    as_configured,
    input_labels,
    match_columns,
    read_training_data,
    record_input,
    refuse_missing,
    take_columns,
)
from tabsight._table.lazy import open_header
from tabsight._table.targets import as_events


class MutualInfoSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the columns that `rank_features` picks.

    A frame comes out as a frame of the same library, with its names and types; the columns keep
    the order that they had at ``fit``.

    Parameters
    ----------
    k : int, "auto" or None
        How many columns to keep: a count, those that add information beyond chance, or all.
    min_features : int
        The least number that ``k="auto"`` keeps, so that later steps have something to fit.
    method, scheme, direction, bins, beta, correction, keep, base, n_resamples, task
        As in `rank_features`.
    categorical, exclude, wild_values, random_state, n_jobs, progress
        As in `rank_features`.

    Attributes
    ----------
    ranking_ : Ranking
        The kept columns, best first, with their scores.
    notes_ : list of Note
        What was left out, or looks suspicious.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the columns were named by text.

    Examples
    --------
    >>> import tabsight as ts
    >>> crashes = ts.datasets.load_nass_cds()
    >>> selector = ts.MutualInfoSelector(k=2, exclude=["injSeverity", "weight"])
    >>> selector.fit_transform(crashes.drop("dead"), crashes["dead"]).columns
    ['dvcat', 'ageOFocc']
    """

    def __init__(
        self,
        k: Size = "auto",
        *,
        min_features: int = 1,
        method: str = "gain",
        scheme: str = "mid",
        direction: str = "forward",
        bins: Bins = "auto",
        beta: float = 1.0,
        correction: bool = True,
        keep: Any = (),
        base: float = math.e,
        n_resamples: int = 0,
        task: str = "auto",
        categorical: Any = (),
        exclude: Any = (),
        wild_values: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.k = k
        self.min_features = min_features
        self.method = method
        self.scheme = scheme
        self.direction = direction
        self.bins = bins
        self.beta = beta
        self.correction = correction
        self.keep = keep
        self.base = base
        self.n_resamples = n_resamples
        self.task = task
        self.categorical = categorical
        self.exclude = exclude
        self.wild_values = wild_values
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rank the columns of ``X``.

        Parameters
        ----------
        X : dataframe, array or sparse matrix of shape (n_rows, n_columns)
        y : vector of shape (n_rows,), table of targets, names of columns of ``X``, Rate or Survival
            No target may be missing.
        sample_weight, groups : vector of shape (n_rows,) or name, optional
            As in `rank_features`.
        """
        options = RankOptions.of(**self.get_params(deep=False))
        runtime = Runtime(self.n_jobs, self.progress)
        reading = {"categorical": self.categorical, "exclude": self.exclude}
        reading |= {"sample_weight": sample_weight, "groups": groups}
        reading |= {"task": check_target((), self.task), "wild_values": self.wild_values}
        self._labels: list[Hashable]
        if is_sparse(X) and y is not None:
            table, dataset = read_sparse(X, y, **reading)
            refuse_missing(dataset.targets)
            self.ranking_ = rank_sparse(table, dataset, options, runtime)
            source, self._labels = dataset.source, [*labels_of(X)]
            record_input(self, self._labels, has_names=False)
        elif is_lazy(X) and y is not None:
            self.ranking_ = rank_large(X, y, reading, options, runtime, refuse_gaps=True)
            source, events = open_header(X), as_events(y)
            targets = _options.names(y) if events is None else events.parts().values()
            self._labels = [name for name in source.labels if name not in targets]
            record_input(self, self._labels, has_names=source.has_names)
        else:
            dataset = read_training_data(self, X, y, joint=True, **reading)
            self.ranking_ = rank_dataset(dataset, options, runtime)
            source, self._labels = dataset.source, input_labels(dataset)
        self._has_names = source.has_names
        self.notes_ = self.ranking_.notes
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept columns of ``X``, unchanged. A lazy table stays lazy."""
        kept = self.get_support(indices=True).tolist()
        source = open_header(np.empty((0, len(labels_of(X)))) if is_sparse(X) else X)
        columns = match_columns(self, source, self._labels, kept, fitted_with_names=self._has_names)
        if is_sparse(X):
            return (X if X.format == "csc" else X.tocsr())[:, columns]
        return as_configured(self, take_columns(X, source, columns))

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "ranking_")
        kept = set(self.ranking_.features)
        return np.array([label in kept for label in self._labels])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.sparse = self.method == "gain"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
