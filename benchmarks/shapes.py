"""One classification table in the untidy forms that real tables take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from benchmarks import inputs


@dataclass(frozen=True)
class Case:
    """A table with a target for each task. `numbers` is the clean array that it was made from."""

    X: Any
    labels: Any
    values: Any
    numbers: Any
    weights: Any = None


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


LIBRARIES: dict[str, Callable[[Case], Case]] = {
    "pandas": lambda case: replace(case, X=as_frame(case.X).to_pandas()),
    "polars": lambda case: replace(case, X=as_frame(case.X)),
}
SHAPES: dict[str, Callable[[Case], Case]] = {
    "float32": lambda case: replace(case, X=case.X.astype(np.float32)),
    "gaps": lambda case: replace(case, X=np.where(draws(case.X.shape) < 0.1, np.nan, case.X)),
    "ties": lambda case: replace(case, X=as_codes(case.X, 3).astype(float)),
    "text": lambda case: replace(case, X=with_text(case.X, 6, case.X.shape[1])),
    "200 levels": lambda case: replace(case, X=with_text(case.X, 200, 2)),
    "weights": lambda case: replace(case, weights=draws(len(case.labels))),
    "26 classes": lambda case: replace(
        case, labels=np.char.mod("%c", 65 + as_codes(case.values, 26))
    ),
    "rare class": lambda case: replace(case, labels=as_codes(case.values, 100) == 0),
}
