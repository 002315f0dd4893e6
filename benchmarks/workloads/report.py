"""The report and its page, against the cross-validated LightGBM that an analyst would run first."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tabsight as ts
from benchmarks import inputs
from benchmarks.quality import tables
from benchmarks.workload import Peer, Workload


def flights() -> tuple[Any, Any]:
    """327,346 flights in 17 columns, and whether each arrived over 15 minutes late."""
    table = tables.raw("nycflights13", "flights").dropna(subset="arr_delay")
    return table.drop(columns=["arr_delay", "time_hour"]), table["arr_delay"].to_numpy() > 15


def report(load: Callable[[], tuple[Any, Any]]) -> Callable[[], object]:
    X, y = load()
    return lambda: ts.report(X, y).to_html()


def lightgbm() -> Callable[[], object]:
    from lightgbm import LGBMClassifier
    from sklearn.model_selection import cross_val_predict

    X, y = flights()
    model, X = LGBMClassifier(verbose=-1), tables.with_categories(X)
    return partial(cross_val_predict, model, X, y, cv=5, method="predict_proba")


ON_FLIGHTS = Peer("the report on flights", partial(report, flights))

WORKLOADS = [
    Workload(
        "report/flights",
        "Report and page, flights, 327,346 × 17",
        ON_FLIGHTS.prepare,
        Peer("5-fold LightGBM", lightgbm),
        floor=1.5,
        goal=4,
    ),
    *(
        Workload(
            f"report/{n_rows}x{n_columns}",
            f"Report and page, {n_rows:,} × {n_columns:,}",
            partial(report, partial(inputs.classification, n_rows, n_columns)),
            ON_FLIGHTS,
            floor=1,
        )
        for n_rows, n_columns in [(40, 300), (500, 20_000)]
    ),
]
