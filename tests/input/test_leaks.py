"""Every call that models a target notes a column that gives it away."""

import numpy as np
import pytest

import tabsight as ts


def fitted_rules(X, y):
    is_classes = getattr(y, "dtype", None) == np.dtype(bool)
    return (ts.RuleClassifier() if is_classes else ts.RuleRegressor()).fit(X, y).rules_


def leaks_noted(result):
    return [name for it in result.notes if it.kind == "possible_leak" for name in it.columns]


def table(kind):
    """Two honest columns and a "leak"."""
    rng = np.random.default_rng(0)
    age, dose, error = rng.normal(size=(3, 800))
    days, happened = np.ceil(rng.exponential(900 * np.exp(-age / 2))), rng.random(800) < 0.3
    y, leak = {
        "classes": (age + 2 * error > 0, np.where(age + 2 * error > 0, 1 + rng.random(800), 0)),
        "quantity": (age + 2 * error, 3 * (age + 2 * error) + dose / 100),
        "cause": (ts.Survival(days, happened), np.where(happened, "heart", None)),
        "other time": (ts.Survival(days, happened), np.minimum(days, rng.exponential(900, 800))),
    }[kind]
    return {"age": age, "dose": dose, "leak": leak}, y


@pytest.mark.parametrize("call", [ts.rank_features, fitted_rules, ts.difficulty])
@pytest.mark.parametrize("kind", ["classes", "quantity", "cause", "other time"])
def test_a_leak_is_noted_once_and_nothing_else_is(call, kind):
    X, y = table(kind)
    assert leaks_noted(call(X, y)) == ["leak"]
    del X["leak"]
    assert leaks_noted(call(X, y)) == []


def test_suspect_rows_and_possible_leaks_have_it_too():
    assert leaks_noted(ts.suspect_rows(*table("classes"))) == ["leak"]
    assert ts.rank_features(*table("other time")).possible_leaks == ["leak"]
