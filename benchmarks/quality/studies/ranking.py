"""The ranking's leading columns beside LightGBM's, and what k="auto" finds of planted effects."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.datasets import make_classification

import tabsight as ts
from benchmarks.quality import tables
from benchmarks.quality.figure import Figure

SIZES = (3, 5, 8)
MIN_COLUMNS = 13
N_SEEDS = 20


def booster(y: Any) -> Any:
    import lightgbm

    kind = lightgbm.LGBMClassifier if y.dtype == bool else lightgbm.LGBMRegressor
    return kind(**tables.LIGHTGBM, importance_type="gain", n_jobs=1)


def ours(X: Any, y: Any) -> list[Any]:
    return ts.rank_features(X, y, k=max(SIZES)).features


def by_importance(X: Any, y: Any) -> list[Any]:
    return list(X.columns[np.argsort(-booster(y).fit(X, y).feature_importances_)])


def held_out(X: Any, y: Any, rank: Callable[[Any, Any], list[Any]]) -> list[float]:
    """LightGBM's score on the leading columns, which each training fold ranks for itself."""
    predicted = np.empty((len(SIZES), len(y)))
    for train, test in tables.FOLDS.split(X):
        order = rank(X.iloc[train], y[train])
        for row, size in enumerate(SIZES):
            kept = X[order[:size]]
            model = booster(y).fit(kept.iloc[train], y[train])
            predicted[row, test] = model.predict(kept.iloc[test], raw_score=True)
    return [tables.score(y, row) for row in predicted]


def leading_columns() -> Iterator[Figure]:
    for name, group, goal in (
        ("AUC", tables.CLASSIFICATION, 0.831),
        ("R²", tables.REGRESSION, 0.846),
    ):
        loaded = [(tables.with_categories(X), y) for X, y in (it.load() for it in group)]
        loaded = [(X, y) for X, y in loaded if X.shape[1] >= MIN_COLUMNS]
        own, peer = (
            np.mean([held_out(*it, rank) for it in loaded], 0) for rank in (ours, by_importance)
        )
        for size, found, other in zip(SIZES, own, peer, strict=True):
            title = f"LightGBM on the top {size} columns: {name}, {len(loaded)} tables"
            peers = {"LightGBM's importances": other}
            yield Figure(title, found, peers, other - 0.002, goal if size == 5 else None)


def planted(n_rows: int) -> tuple[float, float]:
    """The mean numbers of true and of false picks."""
    counts = []
    for seed in range(N_SEEDS):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(n_rows, 500))
        y = X[:, :10].sum(axis=1) + 1.5 * generator.normal(size=n_rows) > 0
        picks = [int(str(name)[1:]) for name in ts.rank_features(X, y, k="auto").features]
        counts.append([sum(it < 10 for it in picks), sum(it >= 10 for it in picks)])
    found, false = np.mean(counts, axis=0)
    return found, false


def pure_pair() -> Iterator[Figure]:
    by_features, by_pairs = [], []
    for seed in range(N_SEEDS):
        generator = np.random.default_rng(seed)
        X = generator.normal(size=(2000, 500))
        y = (X[:, 10] * X[:, 20] > 0) ^ (generator.random(2000) < 0.2)
        by_features.append({"x10", "x20"} <= set(ts.rank_features(X, y, k="auto").features))
        by_pairs.append(ts.rank_pairs(X, y, k=1).pairs == [("x10", "x20")])
    yield Figure(
        'A pure pair among 500 columns: found by k="auto"', float(np.mean(by_features)), floor=1
    )
    yield Figure("The same: first in rank_pairs", float(np.mean(by_pairs)), floor=1)


def madelon() -> Iterator[Figure]:
    """Guyon's recipe: 32 clusters on the corners of a cube in 5 columns, and 15 mixtures."""
    shape = {"n_informative": 5, "n_redundant": 15, "n_clusters_per_class": 16, "shuffle": False}
    counts = []
    for seed in range(5):
        ranking = ts.rank_features(
            *make_classification(2000, 500, random_state=seed, **shape), k="auto"
        )
        named = {
            *ranking.features,
            *(it for others in ranking.substitutes.values() for it in others),
        }
        n_true = sum(int(str(name)[1:]) < 20 for name in named)
        counts.append([n_true, len(named) - n_true])
    found, false = np.mean(counts, axis=0)
    yield Figure("Madelon's 20 columns: among picks and substitutes", found, goal=20)
    yield Figure("The same: false", false, goal=0, lower_is_better=True)


def run() -> Iterator[Figure]:
    found, false = planted(500)
    yield Figure('k="auto", 10 effects in 500 × 500: found', found, floor=9.5)
    yield Figure("The same: false", false, floor=0.3, lower_is_better=True)
    yield Figure("The same on 200 rows: found", planted(200)[0], goal=6)
    yield from pure_pair()
    yield from madelon()
    yield from leading_columns()
