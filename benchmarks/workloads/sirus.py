"""SIRUS against ranger, which R's sirus wraps."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

import tabsight as ts
from benchmarks import inputs
from benchmarks.r import in_r
from benchmarks.workload import Peer, Prepare, Workload

N_COLUMNS = 20
TASKS = {"classes": inputs.classification, "values": inputs.regression}
DECILES = """
library(ranger)
X[] <- lapply(X, function(x) findInterval(x, quantile(x, 1:9 / 10)))
"""


def estimator(task: str, **options: Any) -> Any:
    return (ts.SirusClassifier if task == "classes" else ts.SirusRegressor)(**options)


def fit(task: str, n_rows: int, **options: Any) -> Callable[[], object]:
    return partial(estimator(task, **options).fit, *TASKS[task](n_rows, N_COLUMNS))


def cross_validate(task: str) -> Callable[[], object]:
    return partial(ts.sirus_cv, *TASKS[task](1000, N_COLUMNS), n_trees=10_000)


@cache
def ranger(task: str, n_rows: int, n_trees: int, depth: int = 2) -> Prepare:
    setup = DECILES + ("y <- factor(y)" if task == "classes" else "")
    call = (
        f"ranger(x = X, y = y, num.trees = {n_trees}, mtry = p %/% 3, max.depth = {depth}, "
        "oob.error = FALSE, write.forest = FALSE, num.threads = threads, verbose = FALSE)"
    )
    return lambda: in_r(*TASKS[task](n_rows, N_COLUMNS), setup, call)


def against_ranger(
    task: str, n_rows: int, n_trees: int, floor: float, goal: float, depth: int = 2
) -> Workload:
    return Workload(
        f"sirus/{task}-{n_rows}" + ("" if depth == 2 else f"-depth{depth}"),
        f"SIRUS, {task}, {n_trees:,} trees of depth {depth}, {n_rows:,} × {N_COLUMNS}",
        partial(fit, task, n_rows, n_trees=n_trees, max_depth=depth),
        Peer("ranger", ranger(task, n_rows, n_trees, depth)),
        floor,
        goal,
    )


def predict(library: str) -> Callable[[], object]:
    model, X = fitted_for_prediction()
    if library == "polars":
        X = pl.DataFrame(X, [f"x{column}" for column in range(N_COLUMNS)])
    return partial(model.predict, X)


def one_pass(library: str) -> Callable[[], object]:
    """Add up the columns that the rules use, as a linear model on them would."""
    model, X = fitted_for_prediction()
    used = np.flatnonzero(model.feature_importances_)
    if library == "polars":
        return pl.DataFrame(X[:, used]).sum_horizontal
    return partial(np.dot, X, model.feature_importances_)


def fitted_for_prediction() -> tuple[Any, Any]:
    X, y = inputs.regression(1_000_000, N_COLUMNS)
    return estimator("values", n_trees=1000).fit(X[:10_000], y[:10_000]), X


WORKLOADS = [
    against_ranger("classes", 1000, 10_000, 12, 25),
    *(against_ranger(task, 10_000, 10_000, 15, 40) for task in TASKS),
    against_ranger("classes", 100_000, 1000, 25, 60),
    *(against_ranger(task, 10_000, 10_000, 15, 40, depth=3) for task in TASKS),
    *(
        Workload(
            f"sirus/cv-{task}",
            f"sirus_cv, {task}, 10,000 trees, 1,000 × {N_COLUMNS}",
            partial(cross_validate, task),
            Peer("100 ranger fits", ranger(task, 1000, 10_000), scale=100),
            10,
            20,
        )
        for task in TASKS
    ),
    *(
        Workload(
            f"sirus/predict-{library}",
            f"predicting 1,000,000 rows from {library}",
            partial(predict, library),
            Peer("one pass over the columns", partial(one_pass, library)),
            1 / 2,
            1,
        )
        for library in ("numpy", "polars")
    ),
]
