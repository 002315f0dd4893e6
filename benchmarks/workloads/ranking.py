"""Ranking and mutual information, beside praznik and scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tabsight as ts
from benchmarks import inputs
from benchmarks.r import in_r
from benchmarks.workload import Peer, Prepare, Workload

TALL, WIDE = (100_000, 200), (500, 20_000)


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
]
