"""Rules that the user keeps or writes, and whole points."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import tabsight as ts

WRITTEN = ["age >= 60", "plan in {plus, pro}", "smoker and age < 40"]


@pytest.fixture(scope="module")
def table():
    """Made without a random generator, so that other programs can fit the same rows."""
    row = np.arange(900)
    age, smoker = 20 + row * 37 % 61, row * 7 % 11 < 4
    plan = np.array(["basic", "plus", "pro", "trial"])[row * 5 % 13 % 4]
    rate = np.exp(0.7 * (age >= 60) - 0.5 * (plan == "basic") + 0.9 * (smoker & (age < 40)))
    uniform = (row * 389 % 907 + 0.5) / 907
    onset, end = np.ceil(-20 * np.log(uniform) / rate), 5.0 + row * 17 % 41
    return pl.DataFrame(
        {"age": age, "plan": plan, "smoker": smoker, "time": np.minimum(onset, end)}
        | {"event": onset <= end, "years": end / 10, "claims": np.floor(uniform * rate * end / 8)}
        | {"weight": 1.0 + row % 3}
    )


def effects(model):
    return [{rule.text: rule.effect for rule in model.rules_}[text] for text in WRITTEN]


# The values of statsmodels 0.15: PHReg with Efron's ties, and a Poisson GLM with an exposure.
@pytest.mark.parametrize(
    ("target", "weights", "expected"),
    [
        (ts.Survival("time", "event"), None, [0.676407, 0.2598, 1.005151]),
        (ts.Rate("claims", "years"), None, [0.941151, 0.368957, 1.197836]),
        (ts.Rate("claims", "years"), "weight", [0.940284, 0.383329, 1.196956]),
    ],
)
def test_effects_are_those_of_cox_and_poisson_regression(table, target, weights, expected):
    model = ts.RuleRegressor().refit(table, target, rules=WRITTEN, sample_weight=weights)
    assert effects(model) == pytest.approx(expected, abs=1e-5)


def test_hazards_are_relative_to_the_mean_score_and_give_the_observed_events(table):
    model = ts.RuleRegressor().refit(table, ts.Survival("time", "event"), rules=WRITTEN)
    assert np.log(model.predict(table)).mean() == pytest.approx(0, abs=1e-9)
    # No row is censored before the time 5.
    without = 1 - (table["event"] & (table["time"] <= 4)).mean()
    assert model.predict_survival(table, [4]).mean() == pytest.approx(without, abs=0.005)


@pytest.mark.parametrize("kind", ["rate", "survival"])
def test_a_column_that_only_tells_the_follow_up_gets_no_rule(kind):
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"marker": rng.integers(0, 2, 4000), "year": rng.integers(0, 10, 4000)})
    rate, end = 0.05 * 3.0 ** X["marker"].to_numpy(), 10.5 - X["year"].to_numpy()
    onset = rng.exponential(1 / rate)
    y = ts.Survival(np.minimum(onset, end), onset < end)
    [rule] = (
        ts.RuleRegressor()
        .fit(X, ts.Rate(rng.poisson(rate * end), end) if kind == "rate" else y)
        .rules_
    )
    assert rule.conditions[0].feature == "marker"
    assert np.exp(abs(rule.effect)) == pytest.approx(3, rel=0.1)


def test_a_models_own_rules_give_the_same_model_and_can_be_dropped(table):
    X, y = table.select("age", "plan", "smoker"), table["event"]
    model = ts.RuleClassifier(n_rules=4, monotone={"smoker": -1}).fit(X, y)
    rules, risks = model.rules_, model.predict_proba(X)
    for given in (None, list(rules), [rule.text for rule in rules], range(4)):
        assert model.refit(X, y, rules=given) is model
        np.testing.assert_allclose(model.predict_proba(X), risks, atol=1e-6)
    model.refit(X, y, rules=[0, rules[2], "30 <= age < 35"])
    assert {it.text for it in model.rules_} == {rules[0].text, rules[2].text, "30 <= age < 35"}


def test_written_rules_select_the_rows_that_they_name():
    row = np.arange(120)
    X = pl.DataFrame(
        {
            "rock and roll": row % 7,
            "sold": [dt.date(2020, 1, 1) + dt.timedelta(int(it)) for it in row],
            "grade": pl.Series(["low", "mid", "top"] * 40, dtype=pl.Enum(["low", "mid", "top"])),
            "shop": ["b and b", "inn, old", None, "spa", "spa"] * 24,
        }
    )
    for text, holds in {
        "rock and roll > 4 and shop is b and b": (row % 7 > 4) & (row % 5 == 0),
        "sold < 2020-02-01": row < 31,
        "grade > mid": row % 3 == 2,
        'shop in {"inn, old"} or missing': np.isin(row % 5, [1, 2]),
        "shop is missing": row % 5 == 2,
    }.items():
        model = ts.RuleRegressor().refit(X, row + 500.0 * holds, rules=[text])
        assert np.array_equal(np.asarray(model.explain(X))[:, 0] != 0, holds), text


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("agee >= 3", 'did you mean "age"'),
        ("plan is gold", 'its levels are "basic"'),
        ("age >= 300", "holds for no row"),
        ("30 <= age < 40", "cannot keep to `monotone`"),
        (99, "positions among the"),
    ],
)
def test_a_bad_rule_is_refused_and_the_model_stays(table, rule, message):
    X = table.select("age", "plan", "smoker")
    model = ts.RuleRegressor(monotone={"age": -1}).fit(X, table["time"])
    before = model.rules_
    with pytest.raises(ValueError, match=message):
        model.refit(X, table["time"], rules=[rule])
    assert model.rules_ is before


def test_a_scorecard_adds_whole_points_and_loses_little():
    crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    model = ts.RuleClassifier().fit(crashes, "dead")
    card = model.scorecard(max_points=5)
    assert max(abs(rule.points) for rule in card.rules_) in (4, 5)
    risks, exact = (it.predict_proba(crashes)[:, 1] for it in (card, model))
    by_total = dict(card.rules_.points_table().iter_rows())
    np.testing.assert_allclose([by_total[total] for total in card.points(crashes)], risks)
    died = crashes["dead"] == "dead"
    assert roc_auc_score(died, risks) > roc_auc_score(died, exact) - 0.005
    assert risks.mean() == pytest.approx(died.mean(), rel=0.05)
    assert all(rule.points is None for rule in model.rules_)
