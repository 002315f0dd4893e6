"""A user's estimator in the boosted model's place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._difficulty.reading import cells
from tabsight._runtime import Runtime
from tabsight._table import Dataset, make_frame

if TYPE_CHECKING:
    from tabsight._core._difficulty import _Outcome, _Split

# As scikit-survival has it.
_SURVIVAL = [("event", np.bool_), ("time", np.float64)]


class OwnModel:
    """Fits clones of `model` on the user's own rows, so that a pipeline finds its columns.

    Parameters
    ----------
    tables : list of (table, Dataset)
        The training table and perhaps the test table, each with its reading.
    """

    def __init__(self, model: Any, tables: list[tuple[Any, Dataset]]) -> None:
        if isinstance(model, type) or not all(hasattr(model, it) for it in ("fit", "get_params")):
            raise TypeError(_options.invalid("model", model, "a scikit-learn estimator"))
        self._model, labels = model, tables[0][1].features.labels
        self._tables = [_features(X, data, labels) for X, data in tables]

    def predict(
        self, problem: _core.Problem, rounds: list[list[_Split]], runtime: Runtime
    ) -> list[NDArray[np.float64]]:
        """Return the predictions for the test rows of each split of each round."""
        if problem.task == "classification" and not hasattr(self._model, "predict_proba"):
            raise TypeError(
                "the target holds classes, so model needs predict_proba; wrap a classifier in "
                'CalibratedClassifierCV, or pass task="regression" for a regressor'
            )
        outcome, rows = problem.outcome(), problem.input_rows()
        splits = [split for splits in rounds for split in splits]
        tracked = runtime.track("fitting your model", splits, len(splits))
        return [self._predict(problem, split, outcome, rows) for split in tracked]

    def _predict(
        self, problem: _core.Problem, split: _Split, outcome: _Outcome, rows: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        from sklearn.base import clone
        from sklearn.pipeline import Pipeline

        train, weights, times = split["train"], split["weights"], outcome["times"]
        y: NDArray[Any] = outcome["values"][train]
        if problem.task == "classification":
            classes = np.array(outcome["classes"])
            y = classes[y.astype(np.intp)]
        elif times is not None and problem.task == "rate":
            y, weights = y / times[train], times[train] * (1 if weights is None else weights)
        elif times is not None:
            y = np.asarray(np.rec.fromarrays([y > 0, times[train]], _SURVIVAL))
        model = clone(self._model)
        step = f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""
        weighing = {} if weights is None else {f"{step}sample_weight": weights}
        model.fit(self._take(rows[train]), y, **weighing)

        X = self._take(rows[split["test"]])
        predicted = np.zeros((len(split["test"]), problem.shape[1]))
        if problem.task == "classification":
            columns = [classes.tolist().index(it) for it in np.asarray(model.classes_).tolist()]
            predicted[:, columns] = np.asarray(model.predict_proba(X))
        else:
            predicted[:, 0] = np.ravel(model.predict(X))
        if not np.isfinite(predicted).all():
            raise ValueError("model predicted a missing or infinite value")
        return predicted

    def _take(self, rows: NDArray[np.int64]) -> Any:
        """A split's rows lie in one table, and those of the test table come after the others."""
        import narwhals.stable.v2 as nw

        table, n_train = self._tables[0], len(self._tables[0])
        if rows[0] >= n_train:
            table, rows = self._tables[1], rows - n_train
        return nw.to_native(table[rows], pass_through=True)


def _features(X: Any, data: Dataset, labels: list[Any]) -> Any:
    """The feature columns as an array or a narwhals frame: as given, where they are in memory."""
    import narwhals.stable.v2 as nw

    if not data.source.has_names:
        return np.asarray(X)[:, data.source.positions(labels)]
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame) and data.rows is None:
        return frame[:, data.source.positions(labels)]
    table = data.features
    columns = {label: cells(table, table.labels.index(label)) for label in labels}
    return nw.from_native(make_frame(columns, table.backend), eager_only=True)
