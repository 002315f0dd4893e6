"""The rule search against a scorecard solver on public tables, and boosting on tall ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tabsight as ts
from benchmarks import inputs
from benchmarks.quality import tables
from benchmarks.workload import Peer, Workload

TALL = (1_000_000, 20)
TASKS = {"Classifier": inputs.classification, "Regressor": inputs.regression}


def on_public_tables(make: Callable[[], Any]) -> Callable[[], object]:
    loaded = [table.load() for table in tables.CLASSIFICATION]
    # The peer compiles on first use.
    make().fit(*loaded[0])
    return lambda: [make().fit(X, y) for X, y in loaded]


def risk_score() -> Any:
    import imodels

    return imodels.FastRiskScoreClassifier(k=10)


def tall(kind: str) -> Callable[[], object]:
    return partial(getattr(ts, f"Rule{kind}")().fit, *TASKS[kind](*TALL))


def boosting(kind: str) -> Callable[[], object]:
    import lightgbm

    return partial(getattr(lightgbm, f"LGBM{kind}")(verbose=-1).fit, *TASKS[kind](*TALL))


def events(*, with_times: bool) -> Callable[[], object]:
    X, risk = inputs.regression(100_000, 20)
    rng = np.random.default_rng(0)
    onset, end = rng.exponential(np.exp((risk.mean() - risk) / 5)), rng.exponential(size=len(X))
    if with_times:
        return partial(ts.RuleRegressor().fit, X, ts.Survival(np.minimum(onset, end), onset < end))
    return partial(ts.RuleClassifier().fit, X, onset < end)


WORKLOADS = [
    Workload(
        "rules/public",
        "RuleClassifier, 16 public tables of up to 5,000 rows",
        partial(on_public_tables, ts.RuleClassifier),
        Peer("FastRiskScore", partial(on_public_tables, risk_score)),
        3,
        10,
    ),
    *(
        Workload(
            f"rules/tall-{kind.lower()}",
            f"Rule{kind}, 1,000,000 × 20",
            partial(tall, kind),
            Peer("LightGBM", partial(boosting, kind)),
            5,
            15,
        )
        for kind in TASKS
    ),
    Workload(
        "rules/survival",
        "RuleRegressor on survival times, 100,000 × 20",
        partial(events, with_times=True),
        Peer("RuleClassifier on the events", partial(events, with_times=False)),
        1 / 3,
    ),
]
