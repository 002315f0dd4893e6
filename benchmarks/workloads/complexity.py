"""Complexity beside pymfe and problexity."""

import functools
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


def ours(make: Make) -> Prepare:
    return lambda: functools.partial(ts.complexity, *make())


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
]
