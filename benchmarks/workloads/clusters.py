"""SMART and IDEA against scikit-learn's permutation importance and against bare ``predict``."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tabsight as ts
from benchmarks.inputs import classification
from benchmarks.workload import Peer, Workload

N_CLUSTERS, N_REPEATS, GRID_SIZE = 8, 5, 20
Call = Callable[[], object]


def fitted(kind: str, n_rows: int = 100_000, n_columns: int = 20) -> tuple[Any, Any]:
    """K-means, a full-covariance mixture or a pipeline, and the table to explain it on."""
    from sklearn.cluster import KMeans
    from sklearn.mixture import GaussianMixture

    if kind == "pipeline":
        return churn_pipeline(n_rows)
    X, _ = classification(n_rows, n_columns)
    model = {"kmeans": KMeans, "mixture": GaussianMixture}[kind](N_CLUSTERS, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X[:10_000]), X


def churn_pipeline(n_rows: int) -> tuple[Any, Any]:
    """A scaler and one-hot encoder, PCA and k-means, and wa_churn drawn up to `n_rows`."""
    from benchmarks.quality.studies.clusters import pipeline
    from benchmarks.quality.tables import raw

    X = raw("modeldata", "wa_churn").drop(columns="churn").dropna()
    return pipeline(X, 4, n_components=10), X.sample(
        n_rows, replace=True, random_state=0, ignore_index=True
    )


def smart(kind: str, *, own_predict: bool = False) -> Call:
    model, X = fitted(kind)
    return partial(ts.smart, model.predict if own_predict else model, X)


def idea(*, own_predict: bool = False) -> Call:
    model, X = fitted("mixture")
    return partial(ts.idea, model.predict_proba if own_predict else model, X, "x0", soft=True)


def permutation_importance(kind: str) -> Call:
    """With the cheapest score there is, the share of rows that stay."""
    from sklearn import inspection

    model, X = fitted(kind)

    def stay(model: Any, X: Any, labels: Any) -> float:
        return float(np.mean(model.predict(X) == labels))

    return lambda: inspection.permutation_importance(
        model, X, model.predict(X), scoring=stay, n_repeats=N_REPEATS, random_state=0
    )


def loop_over_predict_proba() -> Call:
    model, X = fitted("mixture")

    def run() -> list[Any]:
        changed, curves = X.copy(), []
        for value in np.quantile(X[:, 0], np.linspace(0, 1, GRID_SIZE)):
            changed[:, 0] = value
            curves.append(model.predict_proba(changed).mean(axis=0))
        return curves

    return run


def bare_calls(kind: str, method: str, n_changes: int) -> Call:
    """One call on the whole table for each change, and one for the table as it is."""
    model, X = fitted(kind)
    return lambda: sum(len(getattr(model, method)(X)) for _ in range(n_changes + 1))


def pipeline_on_text(*, bare: bool) -> Call:
    """K-means behind a ``ColumnTransformer``, on a pandas frame with two text columns."""
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    X = pd.DataFrame(classification(100_000, 20)[0]).add_prefix("x")
    text = ["x0", "x1"]
    X[text] = X[text].round().clip(-3, 3).astype(str)
    encode = make_column_transformer((OneHotEncoder(), text), remainder=StandardScaler())
    model = make_pipeline(encode, KMeans(N_CLUSTERS, random_state=0)).fit(X[:10_000])
    if bare:
        return lambda: sum(len(model.predict(X)) for _ in range(20 * N_REPEATS + 1))
    return partial(ts.smart, model.predict, X)


def stand_in(*, peer: bool) -> Call:
    from sklearn import inspection
    from sklearn.neighbors import KNeighborsClassifier

    model, X = fitted("kmeans", 10_000)
    labels = model.labels_
    if not peer:
        return lambda: ts.smart(ts.ClusterPredictor.from_labels(labels, X, metric="euclidean"))
    nearest = KNeighborsClassifier(1).fit(X[:5000], labels[:5000])
    return partial(inspection.permutation_importance, nearest, X, labels, n_repeats=N_REPEATS)


def describe(*, peer: bool) -> Call:
    from sklearn.tree import DecisionTreeClassifier

    model, X = fitted("kmeans")
    labels = model.predict(X)
    if not peer:
        return partial(ts.describe_clusters, X, labels)
    tree = DecisionTreeClassifier(max_depth=2)
    return lambda: [tree.fit(X, labels == cluster) for cluster in range(N_CLUSTERS)]


WORKLOADS = [
    Workload(
        "clusters/smart-kmeans",
        "SMART, k-means with 8 clusters, 100,000 × 20",
        partial(smart, "kmeans"),
        Peer("permutation_importance", partial(permutation_importance, "kmeans")),
        floor=8,
        goal=20,
    ),
    Workload(
        "clusters/smart-mixture",
        "SMART, full-covariance Gaussian mixture, 100,000 × 20",
        partial(smart, "mixture"),
        Peer("permutation_importance", partial(permutation_importance, "mixture")),
        floor=30,
        goal=100,
    ),
    Workload(
        "clusters/smart-pipeline",
        "SMART, scaler and one-hot, PCA and k-means on wa_churn, 100,000 × 19",
        partial(smart, "pipeline"),
        Peer("permutation_importance", partial(permutation_importance, "pipeline")),
        floor=30,
        goal=100,
    ),
    Workload(
        "clusters/idea-mixture",
        "IDEA, that mixture, 20 grid points",
        idea,
        Peer("a loop over predict_proba", loop_over_predict_proba),
        floor=10,
        goal=25,
    ),
    *(
        Workload(
            f"clusters/own-smart-{kind}",
            f"SMART with a user's predict ({name}), 100,000 × 20",
            partial(smart, kind, own_predict=True),
            Peer("the bare predict calls", partial(bare_calls, kind, "predict", 20 * N_REPEATS)),
            floor=1 / 1.15,
            goal=1 / 1.05,
        )
        for kind, name in [("kmeans", "k-means"), ("mixture", "that mixture")]
    ),
    Workload(
        "clusters/own-idea-mixture",
        "IDEA with a user's predict (that mixture), 20 grid points",
        partial(idea, own_predict=True),
        Peer("the bare predict calls", partial(bare_calls, "mixture", "predict_proba", GRID_SIZE)),
        floor=1 / 1.15,
        goal=1 / 1.05,
    ),
    Workload(
        "clusters/own-smart-pipeline",
        "SMART with a user's predict (a pipeline on a frame with text), 100,000 × 20",
        partial(pipeline_on_text, bare=False),
        Peer("the bare predict calls", partial(pipeline_on_text, bare=True)),
        floor=1 / 1.15,
        goal=1 / 1.05,
    ),
    Workload(
        "clusters/stand-in",
        "SMART through the stand-in, 10,000 × 20",
        partial(stand_in, peer=False),
        Peer("permutation_importance of a nearest neighbour", partial(stand_in, peer=True)),
        floor=1,
    ),
    Workload(
        "clusters/describe",
        "rules for 8 clusters, 100,000 × 20",
        partial(describe, peer=False),
        Peer("a tree of depth 2 for each cluster", partial(describe, peer=True)),
        floor=1,
    ),
]
