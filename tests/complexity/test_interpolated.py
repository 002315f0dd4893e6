"""N4, L3 and S4, against naive versions that draw their own random points.

Each side is a mean over many points, so they must agree within a few standard errors.
"""

import numpy as np
import polars as pl
import pytest
from sklearn.svm import SVC

import tabsight as ts

N_ROWS, N_POINTS, N_SEEDS = 40, 40_000, 500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(rng):
    """Two numeric columns in [0, 1], and one of codes."""
    numbers = rng.random((N_ROWS, 2)) ** 2
    numbers = (numbers - numbers.min(0)) / np.ptp(numbers, axis=0)
    return numbers, rng.integers(3, size=N_ROWS)


def assert_agrees(measure, rows, y, naive):
    table = pl.DataFrame(rows[0]).with_columns(code=rows[1])
    options = {"measures": measure, "categorical": ["code"]}
    found = [ts.complexity(table, y, random_state=s, **options)[measure] for s in range(N_SEEDS)]
    error = np.sqrt(np.var(found) / N_SEEDS + np.var(naive) / N_POINTS)
    assert 0 < error < 0.03 * naive.mean()
    assert np.mean(found) == pytest.approx(naive.mean(), abs=4 * error)


def between(values, a, b, position):
    return values[a] + (position * (values[b] - values[a]).T).T


def nearest(rows, numbers, codes):
    distances = np.abs(numbers[:, None] - rows[0]).sum(axis=2) + (codes[:, None] != rows[1])
    return distances.argmin(axis=1)


def encoded(rows):
    Z = np.column_stack([rows[0], np.eye(3)[rows[1]]])
    return (Z - Z.mean(0)) / Z.std(0, ddof=1)


def test_classification(rows, rng):
    y = rows[0][:, 0] + 0.2 * rows[1] + rng.normal(size=N_ROWS) * 0.4 > 0.7
    # Two distinct rows of a class that is drawn by its share, and any row of it for the level.
    a = rng.integers(N_ROWS, size=N_POINTS)
    lots = rng.random((2, N_POINTS, N_ROWS)) * (y[a, None] == y)
    lots[0, np.arange(N_POINTS), a] = 0
    (b, donor), position = lots.argmax(axis=2), rng.random(N_POINTS)

    found = nearest(rows, between(rows[0], a, b, position), rows[1][donor])
    assert_agrees("N4", rows, y, y[found] != y[a])
    Z = encoded(rows)
    svm = SVC(kernel="linear", tol=1e-6).fit(Z, y)
    assert_agrees("L3", rows, y, svm.predict(between(Z, a, b, position)) != y[a])


def test_regression(rows, rng):
    y = rows[0][:, 0] + 0.2 * rows[1] + rng.normal(size=N_ROWS) * 0.4
    y = (y - y.min()) / np.ptp(y)
    step, position = rng.integers(N_ROWS - 1, size=N_POINTS), rng.random(N_POINTS)
    a, b = np.argsort(y)[[step, step + 1]]

    def squashed_errors(predicted):
        squares = (predicted - between(y, a, b, position)) ** 2
        return squares / (1 + squares)

    codes = rows[1][np.where(rng.random(N_POINTS) < 0.5, a, b)]
    found = nearest(rows, between(rows[0], a, b, position), codes)
    assert_agrees("S4", rows, y, squashed_errors(y[found]))
    design = np.column_stack([np.ones(N_ROWS), encoded(rows)])
    weights = np.linalg.lstsq(design, y, rcond=1e-10)[0]
    assert_agrees("L3", rows, y, squashed_errors(between(design, a, b, position) @ weights))
