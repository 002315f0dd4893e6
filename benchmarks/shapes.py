"""One classification table in the untidy forms that real tables take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

import tabsight as ts
from benchmarks import inputs


@dataclass(frozen=True)
class Case:
    """A table with a target for each task. `numbers` is the clean array that it was made from."""

    X: Any
    labels: Any
    values: Any
    numbers: Any
    weights: Any = None
    groups: Any = None
    is_lazy: bool = False

    @property
    def rate(self) -> ts.Rate:
        years = 0.5 + draws(len(self.values))
        return ts.Rate(np.random.default_rng(1).poisson(years * self._risk()), years)

    @property
    def survival(self) -> ts.Survival:
        times = np.random.default_rng(1).exponential(1 / self._risk())
        return ts.Survival(np.minimum(times, 1), times < 1)

    def with_target(self, target: str) -> tuple[Any, Any]:
        """`X` and `y`. A lazy table holds its target, and `y` is its name."""
        y = getattr(self, target)
        return (self.X.with_columns(y=y).lazy(), "y") if self.is_lazy else (self.X, y)

    def _risk(self) -> Any:
        return np.exp(self.values / self.values.std() / 2)


def clean(n_rows: int, n_columns: int) -> Case:
    X, y = inputs.classification(n_rows, n_columns)
    return Case(X, y, X[:, :4].sum(axis=1) + y, X)


def draws(shape: Any) -> Any:
    return np.random.default_rng(0).random(shape)


def as_codes(values: Any, count: int) -> Any:
    """Equally common codes, in the order of the values."""
    return values.argsort(axis=0).argsort(axis=0) * count // len(values)


def as_frame(X: Any) -> pl.DataFrame:
    return pl.DataFrame(X, [f"x{column}" for column in range(X.shape[1])], orient="row")


def with_text(X: Any, n_levels: int, n_columns: int) -> pl.DataFrame:
    levels = pl.Series([f"level {code}" for code in range(n_levels)])
    codes = as_codes(X[:, :n_columns], n_levels)
    return as_frame(X).with_columns(levels.gather(c).alias(f"x{j}") for j, c in enumerate(codes.T))


def with_copies(case: Case) -> Case:
    """Each row four times, as after a join."""
    rows = np.arange(len(case.X)) // 4
    return Case(case.X[rows], case.labels[rows], case.values[rows], case.numbers[rows])


LIBRARIES: dict[str, Callable[[Case], Case]] = {
    "pandas": lambda case: replace(case, X=as_frame(case.X).to_pandas()),
    "polars": lambda case: replace(case, X=as_frame(case.X)),
}
SHAPES: dict[str, Callable[[Case], Case]] = {
    "lazy": lambda case: replace(case, X=as_frame(case.X), is_lazy=True),
    "float32": lambda case: replace(case, X=case.X.astype(np.float32)),
    "gaps": lambda case: replace(case, X=np.where(draws(case.X.shape) < 0.1, np.nan, case.X)),
    "ties": lambda case: replace(case, X=as_codes(case.X, 3).astype(float)),
    "text": lambda case: replace(case, X=with_text(case.X, 6, case.X.shape[1])),
    "200 levels": lambda case: replace(case, X=with_text(case.X, 200, 2)),
    "wild": lambda case: replace(case, X=np.where(draws(case.X.shape) < 0.01, -999, case.X)),
    "copies": with_copies,
    "groups": lambda case: replace(case, groups=np.arange(len(case.labels)) // 4),
    "weights": lambda case: replace(case, weights=draws(len(case.labels))),
    "26 classes": lambda case: replace(
        case, labels=np.char.mod("%c", 65 + as_codes(case.values, 26))
    ),
    "rare class": lambda case: replace(case, labels=as_codes(case.values, 100) == 0),
}
