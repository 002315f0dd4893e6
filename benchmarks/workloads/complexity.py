"""Complexity beside pymfe and problexity, and untidy tables beside clean ones."""

import functools
import string
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

import tabsight as ts
from benchmarks import inputs
from benchmarks.workload import Peer, Prepare, Workload

Make = Callable[[], tuple[Any, Any]]

UNTIDY_ROWS = 20_000


def classes(n_rows: int, n_columns: int = 20) -> Make:
    return functools.partial(inputs.classification, n_rows, n_columns)


def values(n_rows: int, n_columns: int = 20) -> Make:
    return functools.partial(inputs.regression, n_rows, n_columns)


def ours(make: Make, function: str = "complexity") -> Prepare:
    return lambda: functools.partial(getattr(ts, function), *make())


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


def as_levels(X: Any, n_levels: int, n_columns: int = 20) -> pl.DataFrame:
    """Turn the first `n_columns` into text with `n_levels` equally common levels."""
    codes = (pl.nth(range(n_columns)).rank("ordinal") - 1) * n_levels // len(X)
    return pl.DataFrame(X).with_columns((codes.cast(pl.String) + "_").cast(pl.Categorical))


def with_gaps(X: Any) -> Any:
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


def many_classes(X: Any, y: Any) -> Any:
    """Letters, since more than 20 whole numbers would be taken for a quantity."""
    return np.array(list(string.ascii_uppercase))[
        y * 13 + np.argsort(np.argsort(X[:, 0])) * 13 // len(X)
    ]


UNTIDY_FEATURES: dict[str, Callable[[Any], Any]] = {
    "gaps": with_gaps,
    "categorical": lambda X: as_levels(X, 4),
    "many-levels": lambda X: as_levels(X, 200, n_columns=2),
    "ties": lambda X: np.floor(3 * (X - X.min(axis=0)) / np.ptp(X, axis=0)),
    "duplicates": lambda X: X[np.arange(len(X)) % 50],
    "float32": lambda X: X.astype(np.float32),
    "pandas": lambda X: pl.DataFrame(X).to_pandas(),
}
UNTIDY_CLASSES: dict[str, Callable[[Any, Any], tuple[Any, Any]]] = {
    "26-classes": lambda X, y: (X, many_classes(X, y)),
    "rare": lambda X, y: (X, y * (np.arange(len(y)) % 50 == 0)),
    "separated": lambda X, y: (X + 4.0 * y[:, None], y),
}


def untidy(task: str, clean: Make) -> list[Workload]:
    changes = {name: lambda X, y, f=f: (f(X), y) for name, f in UNTIDY_FEATURES.items()}
    peer = Peer("clean numbers", ours(clean))
    return [
        Workload(
            f"complexity/{task}-{name}",
            f"all {task} measures, {UNTIDY_ROWS:,} × 20, {name}",
            ours(lambda change=change: change(*clean())),
            peer,
            floor=1 / 3,
        )
        for name, change in (changes | UNTIDY_CLASSES if task == "classes" else changes).items()
    ]


PYMFE_10K = pymfe(classes(10_000))
CLEAN_100K = Peer("100,000 rows", ours(classes(100_000)))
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
    Workload(
        "complexity/million", f"{ALL}, 1,000,000 × 20", ours(classes(1_000_000)), CLEAN_100K, 1 / 10
    ),
    Workload(
        "complexity/wide", f"{ALL}, 100 × 20,000", ours(classes(100, 20_000)), CLEAN_100K, 1 / 3
    ),
    Workload(
        "complexity/hardness",
        f"instance hardness, {UNTIDY_ROWS:,} × 20",
        ours(classes(UNTIDY_ROWS), "instance_hardness"),
        Peer("all measures", ours(classes(UNTIDY_ROWS))),
        1,
    ),
    *untidy("classes", classes(UNTIDY_ROWS)),
    *untidy("values", values(UNTIDY_ROWS)),
]
