"""What rule classifiers and rule regressors predict, and how they are scored."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from tabsight import _options
from tabsight._rules.base import RuleEstimator
from tabsight._rules.inputs import read_time
from tabsight._table import Factor, Table, is_lazy
from tabsight._table.lazy import open_header

_BEYOND_LAST_EVENT = 1.25


class Classifier(ClassifierMixin, RuleEstimator):  # type: ignore[misc]
    """Rules that predict two or more classes."""

    _task = "classification"

    def predict(self, X: Any) -> Any:
        """Return each row's likeliest class.

        A Polars lazy frame gives a lazy frame with the column ``prediction``, and a Dask frame a
        Dask series; neither is collected.
        """
        check_is_fitted(self)
        model, classes = self._model, self.classes_
        return self._apply(X, lambda table, runtime: classes.take(model.classify(table, runtime)))

    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability, as an array of shape (n_rows, n_classes).

        A Polars lazy frame or a Dask frame gives one of its own kind, with a column per class,
        and is not collected.
        """
        check_is_fitted(self)
        model = self._model
        return self._apply(
            X, lambda table, runtime: model.predict(table, runtime), self.classes_.tolist()
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. `y` and `sample_weight` are vectors or names of columns."""
        if not _has_names(X, y, sample_weight):
            return float(super().score(X, y, sample_weight))
        dataset = self._read_outcomes(X, y, sample_weight)
        predicted = self._model.classify(dataset.features, self._runtime())
        [given] = dataset.targets.factors
        known = {_trimmed(name): at for at, name in enumerate(self._model.classes)}
        codes = np.array([known.get(_trimmed(level), -1) for level in given.levels])
        rows = given.codes < len(codes)
        weights = None if dataset.weights is None else dataset.weights[rows]
        return float(np.average(codes[given.codes[rows]] == predicted[rows], weights=weights))

    def _check_target(self, target: Table) -> None:
        levels = (level for factor in target.factors for level in factor.levels)
        if fractions := [level for level in levels if isinstance(level, float)]:
            regressor = type(self).__name__.replace("Classifier", "Regressor")
            raise ValueError(
                f'Unknown label type: the target "{target.labels[0]}" is continuous, with values '
                f"such as {fractions[0]}; use {regressor}, or give the classes as text or "
                "whole numbers"
            )


class Regressor(RegressorMixin, RuleEstimator):  # type: ignore[misc]
    """Rules that predict a quantity, a rate or survival."""

    _task = "regression"

    def predict(self, X: Any) -> Any:
        """Return each row's quantity, its events per unit of exposure, or its relative hazard.

        A Polars lazy frame gives a lazy frame with the column ``prediction``, and a Dask frame a
        Dask series; neither is collected.
        """
        check_is_fitted(self)
        model = self._model
        return self._apply(X, lambda table, runtime: model.predict(table, runtime)[:, 0])

    def predict_survival(self, X: Any, times: Any) -> Any:
        """Return the share of such rows that is still without the event at each time.

        After the last event of the training rows, the curve stays level; times well beyond it warn.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        times : number, timedelta or list of them
            In the unit of the times at `fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
            A lazy table gives one of its own kind, with a column per time.
        """
        check_is_fitted(self)
        model, given = self._model, list(times) if np.ndim(times) else [times]
        if not given or any(time is None for time in given):
            raise ValueError(_options.invalid("times", times, "one or more times"))
        numbers = [read_time(model, time) or 0.0 for time in given]
        if max(numbers) > _BEYOND_LAST_EVENT * (model.last_event or math.inf):
            message = (
                f"the time {given[int(np.argmax(numbers))]} is well beyond the last event of the "
                "training rows; the curve stays level from there, so its share is likely too high"
            )
            self._runtime().finish([message])
        return self._apply(
            X, lambda table, runtime: model.predict_survival(table, numbers, runtime), given
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R²; for a rate the share of deviance explained, and for survival the concordance.

        `y` and `sample_weight` are vectors or names of columns.
        """
        check_is_fitted(self)
        if self._model.task != "regression":
            return self.validate(X, y, sample_weight=sample_weight, n_bands=1).score
        if not _has_names(X, y, sample_weight):
            return float(super().score(X, y, sample_weight))
        dataset = self._read_outcomes(X, y, sample_weight)
        predicted = self._model.predict(dataset.features, self._runtime())[:, 0]
        values = dataset.targets.column(0)
        if isinstance(values, Factor):
            numbers = np.array([*values.levels, np.nan], dtype=np.float64)
            values = numbers[np.minimum(values.codes, len(values.levels))]
        rows = ~np.isnan(values)
        weights = None if dataset.weights is None else dataset.weights[rows]
        return float(r2_score(values[rows], predicted[rows], sample_weight=weights))


def _has_names(X: Any, y: Any, sample_weight: Any) -> bool:
    return is_lazy(X) or any(map(open_header(X).is_name, (y, sample_weight)))


def _trimmed(level: object) -> object:
    return level.strip() if isinstance(level, str) else level
