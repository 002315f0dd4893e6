"""One set of held-out predictions, which `difficulty`, `suspect_rows` and the report share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._difficulty.boosted import Booster
from tabsight._difficulty.reading import stack
from tabsight._runtime import Runtime, UnsuitableError
from tabsight._table import Dataset

if TYPE_CHECKING:
    from tabsight._core._difficulty import _Split
    from tabsight._difficulty.own_model import OwnModel

Rows: TypeAlias = Literal["folds", "test", "new_test"]

MAX_ROWS = 50_000
_CURVE_ROWS = 4_000
# From the simplest on.
MODELS = ("linear", "rules", "boosted")
# A score's interval knows the luck of the scored rows. Folds share their training rows, which adds
# as much again on noise, and three models are tried.
_CHANCE_MARGIN = 1.5


class HeldOutPredictions:
    """Fits the three models on the same folds.

    Attributes
    ----------
    data, test : Dataset
        The training rows, and the user's test rows or None.
    problem : _core.Problem
        The usable rows of both, the test rows last.
    predictions : dict
        Each model's rows × classes probabilities, or its one column of predictions.
    stability : float or None
        The share of their rules that two folds have in common.
    """

    def __init__(
        self,
        data: Dataset,
        test: Dataset | None,
        model: OwnModel | None,
        max_rows: int,
        seed: int,
        runtime: Runtime,
    ) -> None:
        self.data, self.test, self.runtime = data, test, runtime
        both = data if test is None else stack(data, test, runtime)
        test_start = None if test is None else data.features.n_rows
        self.problem = _core.Problem(both, max_rows, test_start, seed, runtime)
        self.notes = [*both.notes, *self.problem.notes]
        self.baseline = 0.5 if self.problem.task in ("classification", "survival") else 0.0
        self.has_own_model = model is not None

        linear, rules = self.problem.linear(1.0, runtime), self.problem.rules(1.0, runtime)
        self._yardstick = Booster(self.problem.exposure(linear), seed) if model is None else model
        self.predictions = {"linear": linear, "rules": rules["predicted"]}
        [self.predictions["boosted"]] = self._predict([self.problem.splits(1.0, runtime)])
        self.stability = rules["stability"]
        scores = self.scores("folds")
        if scores is None:
            raise UnsuitableError("the training rows' target gives no held-out score")
        self.fold_scores = scores

    def learning_curve(self, name: str, shares: Sequence[float]) -> list[_core.Score]:
        """Score one model on the folds when fitted on each share of its rows, and on all."""
        problem, runtime = self.problem, self.runtime
        # A few large folds measure the rise well enough.
        n_folds: int | None = -(-_CURVE_ROWS * problem.n_folds // problem.n_train)
        if problem.score(self.predictions[name], "folds", n_folds) is None:
            n_folds = None
        if name == "linear":
            smaller = [problem.linear(share, runtime) for share in shares]
        elif name == "rules":
            smaller = [problem.rules(share, runtime)["predicted"] for share in shares]
        else:
            smaller = self._predict([problem.splits(it, runtime)[:n_folds] for it in shares])
        scores = (problem.score(it, "folds", n_folds) for it in [*smaller, self.predictions[name]])
        return list(filter(None, scores))

    def _predict(self, rounds: list[list[_Split]]) -> list[NDArray[np.float64]]:
        """The yardstick's pooled predictions for each list of splits."""
        parts = iter(self._yardstick.predict(self.problem, rounds, self.runtime))
        pooled = [np.zeros(self.problem.shape) for _ in rounds]
        for predicted, splits in zip(pooled, rounds, strict=True):
            for split in splits:
                predicted[split["test"]] = next(parts)
        return pooled

    def scores(self, rows: Rows) -> dict[str, _core.Score] | None:
        """Score each model on some rows, unless those cannot give a score."""
        scores = {name: self.problem.score(self.predictions[name], rows) for name in MODELS}
        found = {name: score for name, score in scores.items() if score is not None}
        return found if len(found) == len(MODELS) else None

    def beats_chance(self, score: _core.Score) -> bool:
        """Tell whether a score is too far above the baseline's to be luck."""
        value, low = score.estimate.value, score.estimate.low
        return value - self.baseline > _CHANCE_MARGIN * (value - low)


def best_of(scores: dict[str, _core.Score]) -> str:
    """Return the name of the model with the highest score, or of the simplest of equals."""
    return max(MODELS, key=lambda name: round(scores[name].estimate.value, 9))
