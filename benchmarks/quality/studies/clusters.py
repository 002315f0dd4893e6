"""Clusters: SMART from labels alone against the pipeline's own, and claims without groups."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tabsight as ts
from benchmarks.quality.figure import Figure
from benchmarks.quality.tables import CLASSIFICATION

MIXED = ("wa_churn", "credit_data", "attrition", "mlc_churn", "HealthInsurance", "HI")
N_SEEDS = 40


def pipeline(X: Any, n_clusters: int, *, n_components: int | None = None) -> Any:
    """The usual pipeline: scaled numbers and one-hot levels, perhaps PCA, and k-means."""
    numbers = list(X.select_dtypes("number").columns)
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        remainder=OneHotEncoder(sparse_output=False),
    )
    reduce = "passthrough" if n_components is None else PCA(n_components, random_state=0)
    return make_pipeline(encode, reduce, KMeans(n_clusters, n_init=3, random_state=0)).fit(X)


def _importances(predictor: ts.ClusterPredictor) -> Any:
    found = ts.smart(predictor, n_repeats=20)
    return pd.Series(found.importance, found.features)


def _stand_in_errors(n_components: int | None) -> Iterator[tuple[float, float, float]]:
    """For each table, the largest error of the best stand-in and the nearest row, and fidelity."""
    for table in (it for it in CLASSIFICATION if it.item in MIXED):
        X, _ = table.load()
        model = ts.ClusterPredictor(pipeline(X, 4, n_components=n_components), X)
        best, nearest = (
            ts.ClusterPredictor.from_labels(model.labels, X, metric=it) for it in ("auto", "gower")
        )
        own = _importances(model)
        yield (
            (own - _importances(best)).abs().max(),
            (own - _importances(nearest)).abs().max(),
            best.fidelity,
        )


def _correlated(rng: np.random.Generator) -> Any:
    n_rows, n_columns = rng.choice([150, 500, 3000]), rng.choice([2, 4, 8, 20])
    shared = rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, n_columns))
    return pd.DataFrame(shared + 0.7 * rng.normal(size=shared.shape)).add_prefix("x")


def _mixed(rng: np.random.Generator) -> Any:
    """Every second column is a smooth quantity cut into a few levels."""
    X = _correlated(rng)
    levels = {
        name: pd.qcut(X[name], rng.integers(2, 5), labels=False).map("l{}".format)
        for name in X.columns[1::2]
    }
    return X.assign(**levels)


def _standard(X: Any) -> Any:
    return (X - X.mean()) / X.std()


WITHOUT_GROUPS: dict[str, Callable[[np.random.Generator], Any]] = {
    "independent": lambda rng: _correlated(rng).apply(rng.permutation),
    "uniform": lambda rng: _correlated(rng).apply(lambda it: rng.random(len(it))),
    "correlated": _correlated,
    "skewed": lambda rng: np.exp(0.8 * _standard(_correlated(rng))),
    "mixed": _mixed,
}


def _is_clear(X: Any, n_clusters: int) -> bool:
    separation = ts.profile_clusters(X, pipeline(X, n_clusters).predict(X)).separation
    return separation is not None and separation.is_clear


def _claims_on_random_labels() -> tuple[float, float]:
    """The shares of tables in which a cluster gets a rule, and a trait that stands out."""
    n_rules = n_traits = 0
    for seed in range(5 * N_SEEDS):
        rng = np.random.default_rng(seed)
        X = _mixed(rng)
        labels = rng.choice(3, len(X), p=[0.65, 0.3, 0.05])
        weights = np.where(labels == 2, 5.0, 1.0) if seed % 2 else None
        n_rules += len(ts.describe_clusters(X, labels, sample_weight=weights).to_frame()) > 0
        profile = ts.profile_clusters(X, labels, sample_weight=weights)
        n_traits += any(profile.traits(cluster) for cluster in profile.sizes)
    return n_rules / (5 * N_SEEDS), n_traits / (5 * N_SEEDS)


def run() -> Iterator[Figure]:
    """Yield the figures."""
    for n_components, steps in ((None, "k-means"), (5, "PCA, k-means")):
        best, nearest, fidelity = np.array(list(_stand_in_errors(n_components))).T
        title = f"SMART from labels ({steps}): largest error"
        yield Figure(
            title, best.max(), {"nearest row": nearest.max()}, 0.04, 0.02, lower_is_better=True
        )
        yield Figure("  the least held-out fidelity of those stand-ins", fidelity.min())
    for name, draw in WITHOUT_GROUPS.items():
        clear = [_is_clear(draw(np.random.default_rng(it)), 2 + it % 5) for it in range(N_SEEDS)]
        title = f"Clear separation without groups: {name}"
        yield Figure(title, float(np.mean(clear)), floor=0.1, goal=0.05, lower_is_better=True)
    clear = [_is_clear(load(as_frame=True).data, 3) for load in (load_iris, load_wine)]
    yield Figure("Clear separation of k-means on iris and wine", float(np.mean(clear)), floor=1)
    for claim, share in zip(("a rule", "a trait"), _claims_on_random_labels(), strict=True):
        yield Figure(
            f"Random labels that get {claim}", share, floor=0.1, goal=0.05, lower_is_better=True
        )
