"""Complexity beside pymfe and problexity, and its searches beside the fastest trees."""

import functools
import os
import warnings
from collections.abc import Callable
from typing import Any

import tabsight as ts
from benchmarks import inputs
from benchmarks.workload import Peer, Prepare, Workload

Make = Callable[[], tuple[Any, Any]]


def classes(n_rows: int, n_columns: int = 20) -> Make:
    return functools.partial(inputs.classification, n_rows, n_columns)


def values(n_rows: int, n_columns: int = 20) -> Make:
    return functools.partial(inputs.regression, n_rows, n_columns)


def ours(make: Make, **options: Any) -> Prepare:
    return lambda: functools.partial(ts.complexity, *make(), **options)


def pymfe(make: Make) -> Peer:
    def prepare() -> Callable[[], object]:
        from pymfe.mfe import MFE

        warnings.simplefilter("ignore")
        X, y = make()
        return lambda: MFE(groups=["complexity"], random_state=0).fit(X, y).extract()

    return Peer("pymfe", prepare)


def problexity(make: Make) -> Peer:
    def prepare() -> Callable[[], object]:
        from problexity import ComplexityCalculator

        warnings.simplefilter("ignore")
        X, y = make()
        return lambda: ComplexityCalculator(mode="regression").fit(X, y)

    return Peer("problexity", prepare)


def spanning_tree(make: Make) -> Peer:
    def prepare() -> Callable[[], object]:
        import quitefastmst

        quitefastmst.omp_set_num_threads(os.cpu_count())
        return functools.partial(quitefastmst.mst_euclid, make()[0])

    return Peer("quitefastmst", prepare)


def six_neighbours(make: Make) -> Peer:
    def prepare() -> Callable[[], object]:
        from sklearn.neighbors import NearestNeighbors

        X, _ = make()
        search = NearestNeighbors(n_neighbors=6, algorithm="kd_tree", metric="manhattan", n_jobs=-1)
        return lambda: search.fit(X).kneighbors(X)

    return Peer("scikit-learn's k-d tree", prepare)


def n1_to_n4(n_rows: int) -> Prepare:
    return ours(classes(n_rows, 4), measures=["N1", "N2", "N3", "N4"], max_rows=None)


PYMFE_10K = pymfe(classes(10_000))
ALL = "all classification measures"

WORKLOADS = [
    Workload(
        "complexity/2k", f"{ALL}, 2,000 × 20", ours(classes(2000)), pymfe(classes(2000)), 20, 40
    ),
    Workload("complexity/10k", f"{ALL}, 10,000 × 20", ours(classes(10_000)), PYMFE_10K, 40, 100),
    Workload(
        "complexity/100k",
        f"{ALL}, 100,000 × 20, against the peer on 10,000 rows",
        ours(classes(100_000)),
        PYMFE_10K,
        1,
        3,
    ),
    Workload(
        "complexity/regression-2k",
        "all regression measures, 2,000 × 20",
        ours(values(2000)),
        problexity(values(2000)),
        20,
        50,
    ),
    Workload("complexity/150", f"{ALL}, 150 × 20", ours(classes(150)), pymfe(classes(150)), 1),
    *(
        Workload(
            f"complexity/n1-{n_columns}",
            f"N1, 100,000 × {n_columns}",
            ours(classes(100_000, n_columns), measures="N1"),
            spanning_tree(classes(100_000, n_columns)),
            floor,
            2,
        )
        for n_columns, floor in [(4, 0.7), (8, 1)]
    ),
    Workload(
        "complexity/hardness",
        "instance hardness, 100,000 × 4",
        lambda: functools.partial(ts.instance_hardness, *inputs.classification(100_000, 4)),
        six_neighbours(classes(100_000, 4)),
        2,
        6,
    ),
    Workload(
        "complexity/growth",
        "N1 to N4 on every row of 1,000,000 × 4",
        n1_to_n4(1_000_000),
        Peer("the same on 100,000 rows", n1_to_n4(100_000)),
        1 / 15,
        1 / 12,
    ),
]
