"""The rules, tree counts and cross-validation of R's sirus, and accuracy on known tables."""

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from support import load_data, load_reference

import tabsight as ts

CASES = {case["data"]: case for case in load_reference("sirus")["cases"]}


def problem(case):
    data = load_data(case["data"])
    X, y = data.drop(case["target"]), data[case["target"]]
    if case["positive"] is None:
        return X, y, ts.SirusRegressor, {}
    return X, y == case["positive"], ts.SirusClassifier, {"aggregation": "average"}


def meaning(X, conditions):
    """Each condition's column and the rows that it selects."""
    tests = {"<": pl.Series.lt, ">=": pl.Series.ge, "in": pl.Series.is_in}
    return frozenset((name, tuple(tests[op](X[name], value))) for name, op, value in conditions)


@pytest.mark.parametrize("name", CASES)
def test_rules_are_those_of_r(name):
    X, y, estimator, options = problem(CASES[name])
    model = estimator(n_trees=50_000, **options).fit(X, y)
    ours = {
        meaning(X, [(part.feature, part.op, part.value) for part in rule.conditions]): rule
        for rule in model.rules_
    }
    pairs = [(ours.get(meaning(X, rule["conditions"])), rule) for rule in CASES[name]["rules"]]
    shared = [pair for pair in pairs if pair[0] is not None]
    assert len(model.rules_) == 10
    assert len(shared) >= 8
    for rule, expected in shared:
        assert rule.frequency == pytest.approx(expected["frequency"], abs=0.015)
        assert rule.then == pytest.approx(expected["then"], rel=1e-10)
        assert rule.otherwise == pytest.approx(expected["otherwise"], rel=1e-10)
        assert list(rule.support) == expected["support"]


@pytest.mark.parametrize("name", CASES)
def test_automatic_tree_count_is_near_that_of_r(name):
    X, y, estimator, options = problem(CASES[name])
    ratio = estimator(**options).fit(X, y).n_trees_ / np.mean(CASES[name]["automatic_tree_counts"])
    assert 1 / 1.5 <= ratio <= 1.5


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "cv" in case])
def test_cross_validation_is_as_good_as_that_of_r(name):
    X, y, _, options = problem(CASES[name])
    table = ts.sirus_cv(X, y, n_repeats=3, **options).to_frame()
    for expected in CASES[name]["cv"].values():
        row = table.row((table["n_rules"] - expected["n_rules"]).abs().arg_min(), named=True)
        assert row["n_rules"] == pytest.approx(expected["n_rules"], abs=0.2)
        assert row["error"] <= expected["error"] + 0.02
        assert row["stability"] >= expected["stability"] - 0.05


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_three_classes_are_predicted_well(name):
    data = load_data(name)
    assert cross_val_score(ts.SirusClassifier(), data[:, :-1], data[:, -1]).mean() >= 0.92


@pytest.mark.parametrize("exclude", [["injSeverity"], ["injSeverity", "weight"]])
def test_risks_are_calibrated_on_a_rare_outcome(exclude):
    crashes = load_data("nass_cds")
    model = ts.SirusClassifier(exclude=exclude).fit(crashes, "dead")
    risk, died = model.predict_proba(crashes)[:, 1], (crashes["dead"] == "dead").to_numpy()
    for decile in np.array_split(np.argsort(risk, kind="stable"), 10):
        assert risk[decile].mean() == pytest.approx(died[decile].mean(), abs=0.03)
    used = {part.feature for rule in model.rules_ for part in rule.conditions}
    assert used >= {"dvcat", "seatbelt", "ageOFocc"}
    assert '"caseid" as an identifier' in model.notes_[0]
