"""The tables that benchmarks run on."""

import numpy as np
from numpy.typing import NDArray


def classification(n_rows: int, n_columns: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Two classes, up to 10 informative columns and 3% flipped labels, as a row-major array."""
    from sklearn.datasets import make_classification

    n_informative = min(n_columns, 10)
    kinds = {"n_informative": n_informative, "n_redundant": min(n_columns - n_informative, 2)}
    X, y = make_classification(n_rows, n_columns, flip_y=0.03, random_state=0, **kinds)
    return np.ascontiguousarray(X), y


def regression(n_rows: int, n_columns: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Friedman's first problem, with unit noise."""
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(n_rows, n_columns, noise=1.0, random_state=0)
    return X, y
