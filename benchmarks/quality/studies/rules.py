"""Ten rules beside other small models, and beside boosting: held-out score and stability."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import RepeatedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tabsight as ts
from benchmarks.quality import tables
from benchmarks.quality.figure import Figure

# Two rules are the same if their indicators on the whole table correlate by this much.
SAME_RULE = 0.9


def one_hot(X: Any) -> Any:
    """Return the table as trees take it: indicators for levels, and medians in the gaps."""
    import pandas as pd

    numbers = pd.get_dummies(X, dtype=float).astype(float)
    return numbers.fillna(numbers.median()).set_axis(range(numbers.shape[1]), axis=1).to_numpy()


def as_given(X: Any) -> Any:
    return X


def models(has_classes: bool) -> dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]]:
    """Each model's maker, and the form in which it takes a table."""
    import imodels
    import lightgbm

    kind = "Classifier" if has_classes else "Regressor"
    tree = DecisionTreeClassifier if has_classes else DecisionTreeRegressor
    found = {
        "ours": (getattr(ts, f"Rule{kind}"), as_given),
        "SIRUS": (getattr(ts, f"Sirus{kind}"), as_given),
        "tree": (lambda: tree(max_leaf_nodes=11, random_state=0), one_hot),
        "FIGS": (lambda: getattr(imodels, f"FIGS{kind}")(max_rules=10), one_hot),
        "LightGBM": (
            lambda: getattr(lightgbm, f"LGBM{kind}")(**tables.LIGHTGBM),
            tables.with_categories,
        ),
    }
    if has_classes:
        found["FastRiskScore"] = (lambda: imodels.FastRiskScoreClassifier(k=10), as_given)
    return found


def rows(X: Any, positions: Any) -> Any:
    return X[positions] if isinstance(X, np.ndarray) else X.iloc[positions]


def held_out_score(fitted: list[Any], X: Any, y: Any) -> float:
    predicted = np.empty(len(y))
    for model, (_, test) in zip(fitted, tables.FOLDS.split(y), strict=True):
        new = rows(X, test)
        predicted[test] = model.predict_proba(new)[:, 1] if y.dtype == bool else model.predict(new)
    return tables.score(y, predicted)


def stability(fitted: list[Any], X: Any) -> float:
    """Return the mean over pairs of folds of 2 × matched rules / all rules."""
    added = [np.asarray(model.explain(X)).T for model in fitted]
    folds = [rules[np.ptp(rules, axis=1) > 0] for rules in added]
    shares = []
    for first, second in itertools.combinations(folds, 2):
        size = len(first)
        alike = np.abs(np.atleast_2d(np.corrcoef(first, second))[:size, size:]) >= SAME_RULE
        n_matched = alike[linear_sum_assignment(alike, maximize=True)].sum()
        shares.append(2 * n_matched / max(1, size + len(second)))
    return float(np.mean(shares))


def measure(table: tables.Public) -> dict[str, float]:
    X, y = table.load()
    found = {}
    for name, (make, convert) in models(y.dtype == bool).items():
        given = convert(X)
        fitted = [make().fit(rows(given, train), y[train]) for train, _ in tables.FOLDS.split(y)]
        found[name] = held_out_score(fitted, given, y)
        if name in ("ours", "SIRUS"):
            found[f"stability of {name}"] = stability(fitted, X)
        if name == "ours" and y.dtype == bool:
            found["scorecard"] = held_out_score([model.scorecard() for model in fitted], X, y)
    return found


def ten_rules(
    score: str, listed: list[tables.Public], floors: tuple[float, float], goals: tuple[float, float]
) -> Iterator[Figure]:
    found = [measure(table) for table in listed]
    means = {name: float(np.mean([it[name] for it in found])) for name in found[0]}
    ours, sirus = means.pop("stability of ours"), means.pop("stability of SIRUS")
    if "scorecard" in means:
        peer = {"FastRiskScore": means["FastRiskScore"]}
        yield Figure("A scorecard's AUC", means.pop("scorecard"), peer, floor=0.823)
    yield Figure(f"Ten rules: {score}", means.pop("ours"), means, floors[0], goals[0])
    yield Figure(f"Ten rules: stability, {score}", ours, {"SIRUS": sirus}, floors[1], goals[1])


def many_classes() -> Iterator[Figure]:
    for name, load in {"iris": load_iris, "wine": load_wine, "digits": load_digits}.items():
        X, y = load(return_X_y=True)
        n_rules = max(10, 3 * len(set(y)))
        folds = RepeatedKFold(n_splits=5, n_repeats=10 if len(y) < 500 else 1, random_state=1)
        ours, sirus = (
            float(cross_val_score(make(n_rules=n_rules), X, y, cv=folds).mean())
            for make in (ts.RuleClassifier, ts.SirusClassifier)
        )
        yield Figure(f"Accuracy of {n_rules} rules on {name}", ours, {"SIRUS": sirus}, floor=sirus)


def run() -> Iterator[Figure]:
    yield from ten_rules("AUC", tables.CLASSIFICATION, (0.827, 0.70), (0.832, 0.80))
    yield from ten_rules("R²", tables.REGRESSION, (0.673, 0.78), (0.700, 0.85))
    yield from many_classes()
