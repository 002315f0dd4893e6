"""Feature ranking as a step of a scikit-learn pipeline."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from tabsight import _options
from tabsight._ranking.options import Bins, RankOptions, Size
from tabsight._ranking.rank import rank_dataset, rank_large
from tabsight._runtime import Progress, Runtime
from tabsight._table import is_lazy
from tabsight._table.estimators import (
    as_configured,
    input_labels,
    match_columns,
    read_training_data,
    record_input,
    take_columns,
)
from tabsight._table.lazy import open_header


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
    method, scheme, direction, bins, beta, correction, keep, base
        As in `rank_features`.
    categorical, exclude, random_state, n_jobs, progress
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
    ['dvcat', 'seatbelt']
    """

    def __init__(
        self,
        k: Size = "auto",
        *,
        min_features: int = 1,
        method: str = "cmim",
        scheme: str = "mid",
        direction: str = "forward",
        bins: Bins = "auto",
        beta: float = 1.0,
        correction: bool = True,
        keep: Any = (),
        base: float = math.e,
        categorical: Any = (),
        exclude: Any = (),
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
        self.categorical = categorical
        self.exclude = exclude
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Rank the columns of ``X``.

        Parameters
        ----------
        X : dataframe or array of shape (n_rows, n_columns)
        y : vector of shape (n_rows,), table of targets, or the names of columns of ``X``
            No target may be missing.
        sample_weight : vector of shape (n_rows,) or name, optional
        """
        options = RankOptions.of(**self.get_params(deep=False))
        runtime, seed = Runtime(self.n_jobs, self.progress), _options.seed(self.random_state)
        reading = {"categorical": self.categorical, "exclude": self.exclude}
        reading["sample_weight"] = sample_weight
        if is_lazy(X) and y is not None:
            self.ranking_ = rank_large(X, y, reading, options, seed, runtime, refuse_gaps=True)
            source = open_header(X)
            self._labels = [name for name in source.labels if name not in _options.names(y)]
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
        source = open_header(X)
        columns = match_columns(self, source, self._labels, kept, fitted_with_names=self._has_names)
        return as_configured(self, take_columns(X, source, columns))

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "ranking_")
        kept = set(self.ranking_.features)
        return np.array([label in kept for label in self._labels])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
