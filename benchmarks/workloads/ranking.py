"""Ranking and mutual information, beside LightGBM, IPSS, MDFS, praznik and scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tabsight as ts
from benchmarks import inputs
from benchmarks.r import in_r
from benchmarks.workload import Peer, Prepare, Workload

TALL, WIDE, PAIRED = (100_000, 200), (500, 20_000), (5_000, 2_000)
# scikit-learn takes the sparse columns one by one, so it is timed on this many.
SPARSE_PEER_COLUMNS = 500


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


def lightgbm() -> Callable[[], object]:
    from lightgbm import LGBMClassifier

    return partial(LGBMClassifier(verbose=-1).fit, *inputs.classification(*TALL))


def planted() -> tuple[Any, Any]:
    generator = np.random.default_rng(0)
    X = generator.normal(size=(500, 500))
    return X, 1 * (X[:, :10].sum(axis=1) + 1.5 * generator.normal(size=500) > 0)


def ipss() -> Callable[[], object]:
    from ipss import ipss

    return partial(ipss, *planted())


def mdfs() -> Callable[[], object]:
    from mdfs import compute_max_ig

    X, y = inputs.classification(*PAIRED)
    return partial(
        compute_max_ig, np.asfortranarray(X), y.astype(np.intc), dimensions=2, divisions=3, seed=0
    )


def words() -> tuple[Any, Any]:
    """Counts in 1% of 50,000 × 20,000 cells, and classes that 20 of the columns tell."""
    from scipy import sparse

    generator = np.random.default_rng(0)
    X = sparse.random_array((50_000, 20_000), density=0.01, format="csr", rng=generator)
    X.data = np.ceil(-np.log(X.data))
    return X, X[:, :20] @ np.resize([1.5, -1.5], 20) + generator.logistic(size=50_000) > 0


def sparse_peer() -> Callable[[], object]:
    from sklearn.feature_selection import mutual_info_classif

    X, y = words()
    return partial(mutual_info_classif, X[:, :SPARSE_PEER_COLUMNS].astype(int), y)


def against_praznik(
    key: str, method: str, function: str, shape: tuple[int, int], floor: float, goal: float
) -> Workload:
    title = f"{method}, k=50, bins=10, {shape[0]:,} × {shape[1]:,}"
    ours = ranking(shape, method=method, k=50, bins=10)
    return Workload(f"ranking/{key}", title, ours, praznik(function, shape), floor, goal)


def auto_bins(key: str, shape: tuple[int, int]) -> Workload:
    title = f'cmim, k=50, bins="auto", {shape[0]:,} × {shape[1]:,}'
    peer = Peer("the same with bins=10", ranking(shape, method="cmim", k=50, bins=10))
    return Workload(
        f"ranking/{key}", title, ranking(shape, method="cmim", k=50), peer, floor=1 / 2.5
    )


WORKLOADS = [
    Workload(
        "ranking/gain",
        "default ranking, k=20, 100,000 × 200",
        ranking(TALL, k=20),
        Peer("LightGBM", lightgbm),
        floor=15,
        goal=40,
    ),
    Workload(
        "ranking/stability",
        'k="auto" with 100 resamples, 500 × 500',
        lambda: partial(ts.rank_features, *planted(), k="auto", n_resamples=100),
        Peer("IPSS", ipss),
        floor=10,
        goal=30,
    ),
    Workload(
        "ranking/pairs",
        "rank_pairs, 4 bins, 5,000 × 2,000",
        lambda: partial(ts.rank_pairs, *inputs.classification(*PAIRED)),
        Peer("MDFS compute_max_ig", mdfs),
        floor=10,
        goal=30,
    ),
    Workload(
        "ranking/sparse",
        "default ranking, sparse 50,000 × 20,000 at 1%",
        lambda: partial(ts.rank_features, *words()),
        Peer("scikit-learn mutual_info_classif", sparse_peer, 20_000 / SPARSE_PEER_COLUMNS),
        floor=30,
        goal=100,
    ),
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
