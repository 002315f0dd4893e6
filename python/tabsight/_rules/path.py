"""A rule search's held-out scores, measured when first asked for."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight import _core
from tabsight._runtime import Runtime
from tabsight._table import Dataset, make_frame

if TYPE_CHECKING:
    from tabsight._core._rules import HeldOutOut

N_FOLDS = 5


@dataclass
class Path:
    """What a fit was given. The dataset refers to the user's own arrays, and copies none."""

    model: _core.RuleModel
    dataset: Dataset
    options: dict[str, Any]
    seed: int
    _found: HeldOutOut | None = None

    def frame(self, runtime: Runtime) -> Any:
        """Return the score of the first 0, 1, 2, ... rules of each fold, with its interval."""
        path = self._measure(runtime)["path"]
        scores = np.array([[it.value, it.low, it.high] for it in path]).reshape(-1, 3)
        columns = dict(zip(("score", "low", "high"), scores.T, strict=True))
        return make_frame({"n_rules": np.arange(len(path))} | columns, self.dataset.source.backend)

    def stability(self, runtime: Runtime) -> float:
        """Return the folds' share of common rules, or NaN if they found none."""
        stability = self._measure(runtime)["stability"]
        return math.nan if stability is None else stability

    def _measure(self, runtime: Runtime) -> HeldOutOut:
        if self._found is None:
            if _core.fit_rules(self.dataset, self.options, runtime).rules != self.model.rules:
                raise ValueError("the table has been changed in place since `fit`; fit again")
            self._found = _core.held_out_rules(
                self.dataset, self.options, N_FOLDS, self.seed, runtime
            )
        return self._found
