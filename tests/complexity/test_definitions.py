"""The measures on the encoded table, against their definitions on a dense matrix.

The passes over distances have their naive twin in the crate, where it can share the tie keys.
"""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata
from sklearn.svm import SVC

import tabsight as ts

# Rows, numeric columns, and the levels of each categorical column.
SHAPES = [(90, 3, []), (200, 2, [2, 5]), (120, 0, [3, 4, 9]), (24, 40, [3]), (30, 1, [9] * 5)]


@pytest.fixture(params=[(shape, seed) for shape in SHAPES for seed in range(3)], ids=str)
def problem(request):
    """A table with gaps, ties and a collinear column; the same as dense Z; a noisy signal."""
    (n_rows, n_numeric, levels), seed = request.param
    rng = np.random.default_rng(seed)
    table, Z = {}, []
    for j in range(n_numeric):
        values = np.round(rng.normal(size=n_rows) * 3, j % 2 * 6) * 10.0 ** (j % 3)
        values[rng.random(n_rows) < 0.05 * seed] = np.nan
        table[f"x{j}"] = values
        Z.append(np.where(np.isnan(values), np.nanmedian(values), values))
    if Z:
        table["copy"] = -2 * Z[0]
        Z.append(table["copy"])
    for j, count in enumerate(levels):
        codes = np.where(rng.random(n_rows) < 0.05 * seed, count, rng.integers(count, size=n_rows))
        table[f"c{j}"] = [None if code == count else f"level {code}" for code in codes]
        Z.extend(1.0 * (codes == code) for code in np.unique(codes))
    Z = np.column_stack(Z)
    signal = (Z / Z.std(axis=0)) @ rng.normal(size=Z.shape[1])
    return (
        pl.DataFrame(table),
        Z,
        signal + rng.normal(size=n_rows) * signal.std() * 0.3 * (seed + 1),
    )


def found(result, measure):
    return result.values(measure)["value"].to_numpy()


def squash(values):
    return values / (1 + values)


def varying(Z):
    return Z[:, np.ptp(Z, axis=0) > 0]


def overlap(Z, first):
    a, b = Z[first], Z[~first]
    return np.maximum(a.min(0), b.min(0)), np.minimum(a.max(0), b.max(0))


def outside(Z, first):
    low, high = overlap(Z, first)
    return np.less(Z, low) | np.greater(Z, high)


def f1v(Z, first):
    W = sum(np.cov(Z[rows].T) * rows.mean() for rows in (first, ~first))
    scale = np.sqrt(np.diag(W))
    if scale.min() < 1e-12:
        return 0
    values, vectors = np.linalg.eigh(W / np.outer(scale, scale))
    along = (vectors.T @ ((Z[first].mean(0) - Z[~first].mean(0)) / scale)) ** 2
    null = values < 1e-10 * values[-1]
    return 0 if along[null].sum() > 1e-10 else 1 / (1 + (along[~null] / values[~null]).sum())


def f4(Z, first):
    n_rows = len(Z)
    while Z.shape[1] and 0 < first.sum() < len(first):
        separated = outside(Z, first)
        best = separated.sum(0).argmax()
        Z, first = np.delete(Z, best, axis=1)[~separated[:, best]], first[~separated[:, best]]
    return len(Z) / n_rows


def test_classification(problem):
    table, Z, signal = problem
    y = (rankdata(signal) - 1) * 3 // len(signal)
    result = ts.complexity(table, y)

    within = sum(Z[y == c].var(0) * np.mean(y == c) for c in range(3))
    np.testing.assert_allclose(found(result, "F1"), within / Z.var(0), atol=1e-12)
    variances = np.linalg.svd(Z - Z.mean(0), compute_uv=False) ** 2
    n_components = 1 + np.sum(np.cumsum(variances) < 0.95 * variances.sum())
    assert result["D1"] == Z.shape[1] / len(Z)
    assert result["D2"] == n_components / len(Z)

    for at, pair in enumerate(combinations(range(3), 2)):
        rows = np.isin(y, pair)
        part, first = varying(Z[rows]), y[rows] == pair[0]
        low, high = overlap(part, first)
        standard = (part - part.mean(0)) / part.std(0, ddof=1)
        svm = SVC(kernel="linear", tol=1e-5, max_iter=2_000_000).fit(standard, first)
        margins = svm.decision_function(standard) * np.where(first, 1, -1)
        expected = {
            "F1v": (f1v(part, first), 1e-8),
            "F2": (np.prod(np.maximum(high - low, 0) / np.ptp(part, axis=0)), 1e-12),
            "F3": (1 - outside(part, first).mean(0).max(), 1e-12),
            "F4": (f4(part, first), 1e-12),
            # The peer caches its kernel in single precision.
            "L1": (squash(np.maximum(-margins, 0).mean()), 1e-4),
            "L2": (np.mean(margins < 0), 1e-12 + np.mean(np.abs(margins) < 1e-4)),
        }
        for name, (value, tolerance) in expected.items():
            assert found(result, name)[at] == pytest.approx(value, abs=tolerance), name


def spearman(x, y):
    return abs(np.corrcoef(rankdata(x), rankdata(y))[0, 1])


def c3(x, y):
    def rho(gaps):
        return 1 - 6 * np.sum(gaps**2) / (len(gaps) ** 3 - len(gaps))

    a, b = rankdata(x), rankdata(y)
    b = b if rho(a - b) >= 0 else rankdata(-y)
    gaps = a - b
    while len(gaps) > 1 and abs(rho(gaps)) < 0.9:
        i = np.abs(gaps).argmax()
        gaps = gaps + (b > b[i]) - (a > a[i])
        a, b, gaps = (np.delete(values, i) for values in (a, b, gaps))
    return 1 - len(gaps) / len(x)


def c4(Z, y):
    n_rows = len(y)
    for _ in range(Z.shape[1]):
        columns = varying(Z).T
        if not len(columns):
            break
        x = max(columns[::-1], key=lambda column, y=y: round(spearman(column, y), 12))
        keep = np.abs(y - np.polyval(np.polyfit(x, y, 1), x)) > 0.1
        Z, y = Z[keep], y[keep]
        if len(y) <= 1:
            return 0
    return len(y) / n_rows


def test_regression(problem):
    table, Z, signal = problem
    result = ts.complexity(table, signal)
    y = (signal - signal.min()) / np.ptp(signal)
    design = np.column_stack([np.ones(len(y)), Z / Z.std(0)])
    residuals = y - design @ np.linalg.lstsq(design, y, rcond=1e-10)[0]
    expected = {
        "C2": [spearman(column, y) for column in Z.T],
        "C3": [c3(column, y) for column in Z.T],
        "C4": c4(Z, y),
        "L1": squash(np.abs(residuals)),
        "L2": squash(residuals**2),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found(result, name), values, atol=1e-10, err_msg=name)


def test_chance_levels_are_what_shuffled_labels_give():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 3)), np.repeat([0, 1, 2], [90, 27, 3])
    measures = ["N1", "N2", "N3"]
    runs = [
        ts.complexity(X, rng.permutation(y), measures=measures, random_state=seed).by_class()
        for seed in range(300)
    ]
    means = pl.concat(runs).group_by("class").mean()
    for name in measures:
        np.testing.assert_allclose(means[name], means[f"{name}_chance"], atol=0.015)
