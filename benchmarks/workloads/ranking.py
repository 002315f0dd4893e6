"""Ranking and mutual information, beside praznik and scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import tabsight as ts
from benchmarks import inputs
from benchmarks.r import in_r
from benchmarks.workload import Peer, Prepare, Workload

TALL, MEDIUM, WIDE = (100_000, 200), (100_000, 100), (500, 20_000)


def ranking(shape: tuple[int, int], **options: Any) -> Prepare:
    return lambda: partial(ts.rank_features, *inputs.classification(*shape), **options)


def praznik(function: str, shape: tuple[int, int], arguments: str = "X, y, 50") -> Peer:
    call = f"praznik::{function}({arguments}, threads = threads)"
    setup = "y <- factor(y); invisible(loadNamespace('praznik'))"
    return Peer(f"praznik {function}", lambda: in_r(*inputs.classification(*shape), setup, call))


def matrix() -> Callable[[], object]:
    return partial(ts.mutual_information_matrix, inputs.classification(*TALL)[0], bins=10)


def kraskov() -> Callable[[], object]:
    X, y = inputs.regression(100_000, 10)
    return lambda: [ts.mutual_information(column, y, n_neighbors=3) for column in X.T]


def kraskov_peer() -> Callable[[], object]:
    from joblib import parallel_config
    from sklearn.feature_selection import mutual_info_regression

    # Idle workers would keep this process from ending for five minutes.
    parallel_config("loky", idle_worker_timeout=3)
    X, y = inputs.regression(100_000, 10)
    mutual_info_regression(X[:100], y[:100], n_jobs=-1)  # starts the workers
    return partial(mutual_info_regression, X, y, n_jobs=-1)


def against_praznik(
    key: str, method: str, function: str, shape: tuple[int, int], floor: float, goal: float
) -> Workload:
    title = f"{method}, k=50, bins=10, {shape[0]:,} × {shape[1]:,}"
    ours = ranking(shape, method=method, k=50, bins=10)
    return Workload(f"ranking/{key}", title, ours, praznik(function, shape), floor, goal)


def auto_bins(key: str, shape: tuple[int, int]) -> Workload:
    title = f'cmim, k=50, bins="auto", {shape[0]:,} × {shape[1]:,}'
    peer = Peer("the same with bins=10", ranking(shape, k=50, bins=10))
    return Workload(f"ranking/{key}", title, ranking(shape, k=50), peer, floor=1 / 2.5)


def variant(key: str, title: str, change: Callable[[Any, Any], dict[str, Any]]) -> Workload:
    """The default call with some arguments changed, beside the same on clean numbers."""

    def prepare() -> Callable[[], object]:
        X, y = inputs.classification(*MEDIUM)
        return partial(ts.rank_features, **{"X": X, "y": y, **change(X, y)})

    return Workload(f"ranking/untidy/{key}", f"{title}, 100,000 × 100", prepare, CLEAN, 1 / 3)


def draws(shape: Any) -> Any:
    return np.random.default_rng(0).random(shape)


def as_levels(X: Any, count: int) -> Any:
    names = pl.Series([f"level {code}" for code in range(count)], dtype=pl.Categorical)
    codes = X.argsort(axis=0).argsort(axis=0) * count // len(X)
    return pl.DataFrame({f"x{j}": names.gather(column) for j, column in enumerate(codes.T)})


CLEAN = Peer("clean numbers", ranking(MEDIUM))

WORKLOADS = [
    against_praznik("peng-tall", "peng", "MRMR", TALL, floor=5, goal=10),
    against_praznik("peng-wide", "peng", "MRMR", WIDE, floor=5, goal=10),
    against_praznik("jmi", "jmi", "JMI", TALL, floor=5, goal=12),
    against_praznik("cmim", "cmim", "CMIM", TALL, floor=3, goal=6),
    Workload(
        "ranking/matrix",
        "information matrix, bins=10, 100,000 × 200",
        matrix,
        praznik("miMatrix", TALL, "X"),
        floor=5,
        goal=10,
    ),
    Workload(
        "ranking/kraskov",
        "Kraskov, 10 columns against y, 100,000 rows",
        kraskov,
        Peer("scikit-learn mutual_info_regression", kraskov_peer),
        floor=6,
        goal=15,
    ),
    auto_bins("auto-bins-tall", TALL),
    auto_bins("auto-bins-wide", WIDE),
    variant("float32", "float32", lambda X, y: {"X": X.astype(np.float32)}),
    variant("gaps", "10% missing", lambda X, y: {"X": np.where(draws(X.shape) < 0.1, np.nan, X)}),
    variant("ties", "heavy ties", lambda X, y: {"X": (3 * X).round()}),
    variant("8-levels", "8 levels a column", lambda X, y: {"X": as_levels(X, 8)}),
    variant("200-levels", "200 levels a column", lambda X, y: {"X": as_levels(X, 200)}),
    variant("weights", "weights", lambda X, y: {"sample_weight": draws(len(y))}),
    variant("rare", "a 0.5% outcome", lambda X, y: {"y": y * (draws(len(y)) < 0.01)}),
    variant("100-classes", "100 classes", lambda X, y: {"y": X.sum(1).argsort().argsort() // 1000}),
    variant("backward", "backward search", lambda X, y: {"direction": "backward"}),
    variant("k-auto", 'k="auto"', lambda X, y: {"k": "auto"}),
]
