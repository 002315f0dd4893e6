"""Ten rules beside Cox's linear model, on the tables of R's survival package."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import tabsight as ts
from benchmarks.quality import tables
from benchmarks.quality.figure import Figure
from benchmarks.quality.studies.rules import one_hot

# The time, the event, and the columns that name a row or tell its outcome.
TABLES = {
    "rotterdam": ("dtime", "death", ["pid", "rtime", "recur"]),
    "gbsg": ("rfstime", "status", ["pid"]),
    "flchain": ("futime", "death", ["chapter"]),
    "mgus2": ("futime", "death", ["id", "ptime", "pstat"]),
    "nwtco": ("edrel", "rel", ["seqno", "in.subcohort"]),
    "nafld1": ("futime", "status", ["id", "case.id"]),
}


def concordance(risk: Any, time: Any, event: Any) -> float:
    """Return Harrell's C, from all pairs."""
    first, when = risk[event, None], time[event, None]
    comparable = (when < time) | ((when == time) & ~event)
    return float(((first > risk) + (first == risk) / 2)[comparable].mean())


def measure(name: str) -> tuple[float, float]:
    from statsmodels.duration.hazard_regression import PHReg

    time_name, event_name, dropped = TABLES[name]
    X = tables.subsample(tables.raw("survival", name).drop(columns=dropped))
    time, event = X.pop(time_name).to_numpy(float), X.pop(event_name).to_numpy(bool)
    numbers = one_hot(X)
    # Principal components leave out the columns that others add up to.
    left, sizes, _ = np.linalg.svd(numbers - numbers.mean(axis=0), full_matrices=False)
    design = left[:, sizes > 1e-9 * sizes[0]] * np.sqrt(len(X))
    ours, cox = np.empty((2, len(X)))
    for train, test in tables.FOLDS.split(time):
        model = ts.RuleRegressor().fit(X.iloc[train], ts.Survival(time[train], event[train]))
        ours[test] = model.predict(X.iloc[test])
        fitted = PHReg(time[train], design[train], event[train], ties="efron").fit(method="lbfgs")
        cox[test] = design[test] @ fitted.params
    return concordance(ours, time, event), concordance(cox, time, event)


def run() -> Iterator[Figure]:
    ours, cox = np.mean([measure(name) for name in TABLES], axis=0)
    yield Figure("Ten rules: concordance, 6 tables", ours, {"Cox": cox}, 0.730, 0.740)
