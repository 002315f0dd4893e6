"""The yardstick: scikit-learn's gradient boosting, on the problem's splits."""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._runtime import Runtime

if TYPE_CHECKING:
    from tabsight._core._difficulty import _Split

T = TypeVar("T")
U = TypeVar("U")

_LEAVES = 8
_MAX_TREES = 300
_PATIENCE = 15
# More rows bear longer steps, which keep the number of trees, and so the time, within bounds.
_STEP_ROWS, _STEPS = (4_000, 40_000), (0.1, 0.3)
_WATCHED_ROWS = 5_000
# So many rows stay in the cache while all trees pass over them.
_PREDICTED_ROWS = 20_000
# A smaller fit is mostly Python, so threads would only fight over the GIL.
_THREADED_CELLS = 100_000
_WARNING_FILTERS = threading.Lock()


class Booster:
    """Boosted trees, whose number each fold takes from the other folds' held-out losses.

    Parameters
    ----------
    exposure : ndarray or None
        For a rate or survival times, what each row's events are divided by.
    """

    def __init__(self, exposure: NDArray[np.float64] | None, seed: int) -> None:
        self._exposure, self._seed = exposure, seed % 2**32

    def predict(
        self, problem: _core.Problem, rounds: list[list[_Split]], runtime: Runtime
    ) -> list[NDArray[np.float64]]:
        """Return the predictions for the test rows of each split of each round."""
        outcome = problem.outcome()
        y, weights = outcome["values"], outcome["weights"]
        shared = (y, weights, self._exposure, self._seed)
        fits = [[_Fit(problem, split, *shared) for split in splits] for splits in rounds]
        folds = [own[: problem.n_folds] for own in fits]
        n_cells = len(rounds[0][0]["train"]) * len(rounds[0][0]["columns"])
        n_threads = 1 if n_cells < _THREADED_CELLS else runtime.n_threads
        curves = iter(_in_threads(runtime, n_threads, "boosting", _Fit.watch, list(chain(*folds))))
        n_trees = []
        for own, watched in zip(fits, folds, strict=True):
            n_trees += _choose_trees(list(islice(curves, len(watched))))[: len(own)]
        chosen = list(zip(chain(*fits), n_trees, strict=True))
        return _in_threads(
            runtime, n_threads, "predicting", lambda it: it[0].predict(it[1]), chosen
        )


def _choose_trees(curves: list[NDArray[np.float64]]) -> list[int]:
    """The number of trees for each fold and then for a test table, from the folds' losses."""
    longest = max(map(len, curves))
    losses = np.array([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves])
    # A fold is alone only where it is so large that choosing for itself gains it nothing.
    chosen = _core.choose_settings(losses)[-1 if len(curves) == 1 else 0 :]
    return [setting + 1 for setting in chosen]


class _Fit:
    """One split's model."""

    def __init__(
        self,
        problem: _core.Problem,
        split: _Split,
        y: NDArray[np.float64],
        weights: NDArray[np.float64] | None,
        exposure: NDArray[np.float64] | None,
        seed: int,
    ) -> None:
        self._problem, self._split, self._seed = problem, split, seed
        self._model: Any = None
        self._center, self._scale = 0.0, 1.0
        train, self._train_weights = split["train"], split["weights"]
        if exposure is not None:
            # In units of the expected events, so that the penalty means the same for any clock.
            self._scale = float(y[train].sum() / exposure[train].sum()) if y[train].any() else 1.0
            exposure = exposure * self._scale
            y = np.divide(y, exposure, out=np.zeros_like(y), where=exposure > 0)
            weights = exposure if weights is None else exposure * weights
            self._train_weights = exposure[train] * (
                1 if split["weights"] is None else split["weights"]
            )
        elif problem.task == "regression":
            self._center, self._scale = float(y[train].min()), float(np.ptp(y[train])) or 1.0
            y = (y - self._center) / self._scale
        self._y, self._weights = y, weights
        self._seen = np.unique(y[train])

    def watch(self) -> NDArray[np.float64]:
        """Grow trees until the test rows' loss stops falling, and return it after each tree."""
        rows = self._split["test"]
        rows = rows[:: -(-len(rows) // _WATCHED_ROWS)]
        if self._problem.task == "classification":
            rows = rows[np.isin(self._y[rows], self._seen)]
        weights = None if self._weights is None else self._weights[rows]
        lacks_events = self._problem.task in ("rate", "survival") and not self._y[rows].any()
        if len(self._seen) < 2 or not len(rows) or lacks_events:
            return np.zeros(1)
        watched = {
            "X_val": self._matrix(rows),
            "y_val": self._y[rows],
            "sample_weight_val": weights,
        }
        self._fit(_MAX_TREES, watched)
        losses: NDArray[np.float64] = -self._model.validation_score_[1:]
        return losses

    def predict(self, n_trees: int) -> NDArray[np.float64]:
        """Predict the test rows with the first `n_trees`."""
        rows, is_classes = self._split["test"], self._problem.task == "classification"
        predicted = np.zeros((len(rows), self._problem.shape[1]))
        columns = self._seen.astype(np.intp) if is_classes else np.zeros(1, np.intp)
        if len(self._seen) < 2:
            predicted[:, columns] = 1 if is_classes else self._center + self._scale * self._seen[0]
            return predicted
        if self._model is None:
            self._fit(n_trees, {})
        method = "predict_proba" if is_classes else "predict"
        for start in range(0, len(rows), _PREDICTED_ROWS):
            block = slice(start, start + _PREDICTED_ROWS)
            X = self._matrix(rows[block])
            # Once the loss still falls near the end, the last few trees make no difference.
            if n_trees > self._model.n_iter_ - _PATIENCE // 3:
                part = getattr(self._model, method)(X)
            else:
                part = next(islice(getattr(self._model, f"staged_{method}")(X), n_trees - 1, None))
            predicted[block, columns] = self._center + self._scale * part.reshape(len(X), -1)
        return predicted

    def _fit(self, n_trees: int, watched: dict[str, Any]) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        train, task = self._split["train"], self._problem.task
        X = self._problem.matrix(train, self._split["columns"])
        # scikit-learn cannot bin a column that has no value at all.
        X[:, np.isnan(X).all(axis=0)] = 0
        options = {
            "max_leaf_nodes": _LEAVES,
            "max_iter": n_trees,
            "learning_rate": float(np.interp(np.log(len(train)), np.log(_STEP_ROWS), _STEPS)),
            "min_samples_leaf": int(np.clip(len(train) // 30, 3, 20)),
            "l2_regularization": 3.0,
            "max_features": 0.5 if X.shape[1] > 5 else 1.0,
            "max_bins": _core.MAX_MODEL_LEVELS,
            "categorical_features": self._split["is_nominal"],
            "early_stopping": bool(watched),
            "n_iter_no_change": _PATIENCE,
            "random_state": self._seed,
        }
        if task == "classification":
            model = HistGradientBoostingClassifier(**options)
        else:
            loss = "squared_error" if task == "regression" else "poisson"
            model = HistGradientBoostingRegressor(loss=loss, **options)
        self._model = model.fit(X, self._y[train], self._train_weights, **watched)

    def _matrix(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return self._problem.matrix(rows, self._split["columns"])


@functools.cache
def _openmp() -> Any:
    import sklearn.ensemble  # noqa: F401 (loads the library that is to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def _in_threads(
    runtime: Runtime, n_threads: int, label: str, work: Callable[[T], U], jobs: Sequence[T]
) -> list[U]:
    """Run whole fits side by side. OpenMP within one gains less, and hangs in a forked process."""
    openmp = _openmp()
    # Each fit empties the process's warning filters for a moment, and then another complains.
    with _WARNING_FILTERS, warnings.catch_warnings(record=True), openmp.limit(limits=1):
        warnings.filterwarnings("ignore", "`sklearn.utils.parallel.delayed`")
        pool = ThreadPoolExecutor(n_threads, initializer=lambda: openmp.limit(limits=1))
        try:
            return list(runtime.track(label, pool.map(work, jobs), len(jobs)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
