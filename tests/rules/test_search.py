"""What RuleClassifier and RuleRegressor find, and what they must not."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rules_support import assert_exports_agree
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import RepeatedKFold, cross_val_score, train_test_split
from support import columns_of

import tabsight as ts

SEEDS = st.integers(0, 2**32 - 1)


def applicants(seed, n_rows=1500):
    """Mixed columns with gaps, and a score that bends and interacts."""
    rng = np.random.default_rng(seed)
    age, income = rng.uniform(18, 80, n_rows).round(1), rng.lognormal(10, 0.5, n_rows).round()
    plan = rng.choice(["basic", "plus", "pro", "trial", "free"], n_rows)
    grade = rng.integers(0, 5, n_rows)
    score = np.sin(age / 8) + (np.log(income) - 10) * np.where(plan == "pro", 2, -1) + grade / 3
    income[rng.random(n_rows) < 0.1] = np.nan
    grades = pl.Series(np.array(list("ABCDE"))[grade], dtype=pl.Enum(list("ABCDE")))
    X = pl.DataFrame({"age": age, "income": income, "plan": plan, "grade": grades})
    return X, score + rng.normal(size=n_rows)


def either(has_classes, y, **options):
    """An estimator, its target, and the method that gives a score."""
    if has_classes:
        model = ts.RuleClassifier(positive=True, **options)
        return model, y > np.quantile(y, 0.7), lambda X: model.predict_proba(X)[:, 1]
    model = ts.RuleRegressor(**options)
    return model, y, model.predict


def texts(model):
    return {rule.text for rule in model.rules_}


def test_planted_rules_are_found_at_their_own_thresholds_and_no_others():
    rng = np.random.default_rng(1)
    X = pl.DataFrame(rng.integers(0, 100, (6000, 8)), schema=list("abcdefgh"))
    X = X.with_columns(town=pl.Series(rng.choice(list("PQRSTU"), len(X))))
    a, b, c = (X[name].to_numpy() for name in "abc")
    in_town = X["town"].is_in(["Q", "T"]).to_numpy()
    y = 3 * (a >= 63) - 2 * ((b < 37) & (c >= 50)) + in_town + 0.5 * rng.normal(size=len(X))
    effects = {rule.text: rule.effect for rule in ts.RuleRegressor().fit(X, y).rules_}
    planted = {"a >= 63": 3, "b < 37 and c >= 50": -2, "town in {Q, T}": 1}
    assert effects == pytest.approx(planted, abs=0.05)


@pytest.mark.parametrize("kind", ["classes", "rare", "weighted", "values", "skewed", "copies"])
def test_noise_gives_no_rule(kind):
    n_claims = 0
    for seed in range(20):
        X, _ = applicants(seed, 400)
        rng = np.random.default_rng(seed)
        y, weights = rng.normal(size=len(X)), None
        if kind == "copies":
            rows = np.repeat(np.arange(len(X)), 4)
            X, y = X[rows], y[rows]
        elif kind == "skewed":
            y = np.exp(1.5 * y)
        elif kind != "values":
            y = y > (0.3 if kind == "classes" else 1.7)
            weights = np.where(y, 20.0, 1.0) if kind == "weighted" else None
        estimator = ts.RuleClassifier if y.dtype == bool else ts.RuleRegressor
        model = estimator().fit(X, y, sample_weight=weights)
        n_claims += len(model.rules_) > 0
        assert model.rules_ or "No rule does better than chance" in model.notes_[-1]
    assert n_claims <= 2


def test_rules_that_were_asked_for_are_given_and_named_as_chance():
    X, _ = applicants(0, 400)
    model = ts.RuleRegressor(n_rules=3).fit(X, np.random.default_rng(5).normal(size=400))
    assert len(model.rules_) == 3
    assert model.notes_[-1].startswith("3 rules could be chance")


@pytest.mark.parametrize("n_rules", ["auto", 6])
@pytest.mark.parametrize("n_values", [2, 3, 5])
def test_a_target_without_noise_gets_no_rule_twice(n_rules, n_values):
    X = np.random.default_rng(0).integers(0, 10, (500, 3))
    y = X[:, 1] * n_values // 10
    model = ts.RuleRegressor(n_rules=n_rules).fit(X, 5.0 * y)
    assert len(model.rules_) == n_values - 1
    np.testing.assert_allclose(model.predict(X), 5 * y, atol=1e-8)
    model = ts.RuleClassifier(n_rules=n_rules).fit(X, y)
    assert len(texts(model)) == len(model.rules_) >= n_values - 1
    assert model.score(X, y) == 1


def test_a_rare_outcome_in_a_tail_gets_its_cut():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 1000, (20_000, 3))
    y = rng.random(len(X)) < np.where(X[:, 1] >= 990, 0.6, 0.003)
    assert texts(ts.RuleClassifier().fit(X, y)) == {"x1 >= 990"}


@settings(max_examples=12)
@given(SEEDS, st.booleans(), st.tuples(*[st.sampled_from([-1, 1])] * 3), st.integers(1, 3))
def test_monotone_holds_for_any_row(seed, has_classes, signs, max_conditions):
    X, y = applicants(seed)
    monotone = dict(zip(["age", "income", "grade"], signs, strict=True))
    options = {"monotone": monotone, "max_conditions": max_conditions, "n_rules": 8}
    model, y, score = either(has_classes, y, **options)
    assert max(len(rule.conditions) for rule in model.fit(X, y).rules_) <= max_conditions
    rows = applicants(seed + 1, 40)[0]
    for name, sign in monotone.items():
        values = X[name].fill_nan(None) if name == "income" else X[name]
        values = values.drop_nulls().unique().sort()
        scores = score(rows.drop(name).join(values.to_frame(), how="cross").select(X.columns))
        assert (sign * np.diff(scores.reshape(len(rows), -1)) >= -1e-12).all()
    assert np.ptp(score(rows)) > 0


@settings(max_examples=10)
@given(SEEDS, st.booleans())
def test_the_rules_ignore_threads_row_order_and_units(seed, has_classes):
    X, y = applicants(seed)
    model, y, score = either(has_classes, y, n_jobs=1)
    rules, scores = model.fit(X, y).rules_, score(X)
    assert len(rules) >= 3
    assert model.set_params(n_jobs=3).fit(X, y).rules_ == rules
    order = np.random.default_rng(seed).permutation(len(X))
    assert texts(model.fit(X[order], y[order])) == {rule.text for rule in rules}
    np.testing.assert_allclose(score(X), scores, atol=1e-7)
    other = X.with_columns(pl.col("age") * 12 + 7, pl.col("income").log())
    model.fit(other, y if has_classes else 1000 * y)
    np.testing.assert_allclose(score(other) / (1 if has_classes else 1000), scores, atol=1e-7)


@settings(max_examples=10)
@given(SEEDS, st.booleans(), st.integers(1, 3))
def test_the_exports_give_the_predictions_on_new_rows(seed, has_classes, max_conditions):
    X, y = applicants(seed)
    model, y, _ = either(has_classes, y, max_conditions=max_conditions)
    new = applicants(seed + 1, 80)[0].with_columns(
        pl.col("plan").replace("free", "unseen"), age=pl.when(pl.col("age") < 70).then("age")
    )
    for fitted in (model.fit(X, y), model.scorecard()):
        assert np.ptp(assert_exports_agree(fitted, new)) > 0


def test_a_tall_table_gives_its_strong_and_its_faint_rules_in_any_order():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 1000, (280_000, 3))
    y = (X[:, 0] >= 637) + 0.04 * (X[:, 1] < 500) + rng.normal(size=len(X))
    model = ts.RuleRegressor(n_jobs=1).fit(X, y)
    strong, faint = model.rules_
    assert (strong.text, strong.support[0]) == ("x0 >= 637", (X[:, 0] >= 637).sum())
    assert (faint.conditions[0].feature, abs(faint.effect)) == ("x1", pytest.approx(0.04, abs=0.01))
    assert ts.RuleRegressor(n_jobs=3).fit(X, y).rules_ == model.rules_
    X, y = applicants(0, 270_000)
    assert texts(model.fit(X, y)) == texts(model.fit(X.reverse(), y[::-1]))


def test_cuts_require_and_positive():
    X, y = applicants(0)
    X = X.with_columns(noise=pl.Series(np.random.default_rng(9).normal(size=len(X))))
    labels = np.where(y > 1.5, "bad", "good")
    model = ts.RuleClassifier(cuts={"age": [30, 45, 60]}, require=["noise"]).fit(X, labels)
    conditions = [condition for rule in model.rules_ for condition in rule.conditions]
    assert set() < {it.value for it in conditions if it.feature == "age"} <= {30, 45, 60}
    assert [it.feature for it in conditions].count("noise") == 1
    assert (model.positive_, len(model.rules_)) == ("bad", 10)

    turned = ts.RuleClassifier(**model.get_params() | {"positive": "good"}).fit(X, labels)
    assert turned.classes_.tolist() == ["bad", "good"]
    assert [-it.effect for it in turned.rules_] == pytest.approx([it.effect for it in model.rules_])
    np.testing.assert_allclose(turned.predict_proba(X), model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"plan": 1}}, '"plan" .* levels have no order'),
        ({"monotone": {"age": 2}}, "monotone=.* is not valid"),
        ({"monotone": {"agee": 1}}, 'did you mean "age"'),
        ({"require": ["age"], "exclude": ["age"]}, "is in `require`, but is not a feature"),
        ({"require": ["age", "plan"], "n_rules": 1}, "a rule for each"),
        ({"cuts": {"plan": [1]}}, "plan"),
        ({"positive": "Bad"}, 'one of the classes "bad", "good"'),
        ({"max_conditions": 9}, "limit of 8"),
        ({"n_rules": 501}, "limit of 500"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, message):
    X, y = applicants(0, 200)
    with pytest.raises(ValueError, match=message):
        ts.RuleClassifier(**options).fit(X, np.where(y > 1, "bad", "good"))


def test_the_path_is_held_out_and_stays_behind(frame):
    X, y = applicants(0)
    model = ts.RuleRegressor().fit(frame(X), y)
    path = columns_of(model.path_)
    assert path["n_rules"] == list(range(11))
    assert -0.01 < path["score"][0] <= 0 < path["score"][3] < path["score"][10]
    assert path["low"][10] < model.score(frame(applicants(1)[0]), applicants(1)[1]) + 0.03
    assert path["score"][10] < model.score(frame(X), y)
    assert 0.4 < model.stability_ <= 1
    with pytest.raises(AttributeError, match="need the rows of a `fit`"):
        _ = ts.load_rules(model.to_json()).path_


def test_the_path_of_a_table_that_changed_is_refused():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = ts.RuleRegressor().fit(X, X[:, 0].copy())
    X[:, 0] = X[::-1, 0]
    with pytest.raises(ValueError, match="changed in place"):
        _ = model.path_


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
def test_many_classes_are_told_apart_as_well_as_by_sirus(load):
    X, y = load(return_X_y=True)
    n_rules, folds = 10, RepeatedKFold(n_splits=5, n_repeats=4, random_state=0)
    if load is load_digits:
        n_rules, folds = 30, [train_test_split(np.arange(len(y)), random_state=0)]
    ours, sirus = (
        cross_val_score(model, X, y, cv=folds).mean()
        for model in (
            ts.RuleClassifier(n_rules=n_rules),
            ts.SirusClassifier(n_rules=n_rules, n_trees=2000),
        )
    )
    assert ours >= max(sirus, 0.8)
