"""How near `difficulty`'s boosted score is to LightGBM's, and how often it is fooled by noise."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.model_selection import cross_val_predict

import tabsight as ts
from benchmarks.quality import tables
from benchmarks.quality.figure import Figure

N_SEEDS = 100


def lightgbm_score(X: Any, y: Any) -> float:
    X = tables.with_categories(X)
    if y.dtype == bool:
        model = LGBMClassifier(**tables.LIGHTGBM)
        predicted = cross_val_predict(model, X, y, cv=tables.FOLDS, method="predict_proba")[:, 1]
    else:
        predicted = cross_val_predict(LGBMRegressor(**tables.LIGHTGBM), X, y, cv=tables.FOLDS)
    return tables.score(y, predicted)


def is_fooled(seed: int) -> bool:
    """Noise with a rare class, weights, groups or copies, by turns."""
    rng = np.random.default_rng(seed)
    X, y, options = rng.normal(size=(300, 10)), rng.random(300) < 0.4, {}
    first = np.arange(300) // 4 * 4
    match seed % 4:
        case 0:
            y = np.arange(300) < 12
        case 1:
            options = {"sample_weight": rng.lognormal(size=300) * np.where(y, 5, 1)}
        case 2:
            X, y, options = X[first] + X / 10, y[first], {"groups": first}
        case _:
            X, y = X[first], y[first]
    return ts.difficulty(X, y, **options).best != "baseline"


def run() -> Iterator[Figure]:
    gaps = []
    for table in tables.CLASSIFICATION + tables.REGRESSION:
        X, y = table.load()
        gaps.append(ts.difficulty(X, y).scores["boosted"] - lightgbm_score(X, y))
    title = "Boosted score less LightGBM's, 32 tables: mean"
    yield Figure(f"{title} size", np.abs(gaps).mean(), {}, 0.015, 0.005, lower_is_better=True)
    yield Figure(title, float(np.mean(gaps)))
    fooled = np.mean([is_fooled(seed) for seed in range(N_SEEDS)])
    yield Figure("A model said to beat guessing on noise", fooled, {}, 0.1, 0.05, True)
