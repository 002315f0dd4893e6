"""What the options do, and the weights against independent fits."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy.optimize import nnls
from support import load_data

import tabsight as ts


@pytest.fixture(scope="module")
def X():
    return np.random.default_rng(0).normal(size=(600, 4))


def outputs(model, X):
    """Rows × rules × outputs of a model fitted on the array X, read from its rules."""
    tests = {"<": np.less, ">=": np.greater_equal}

    def output(rule):
        parts = [tests[it.op](X[:, int(it.feature[1:])], it.value) for it in rule.conditions]
        return np.where(np.all(parts, axis=0)[:, np.newaxis], rule.then, rule.otherwise)

    return np.stack([output(rule) for rule in model.rules_], axis=1)


def test_cuts_split_as_the_quantiles_do(X):
    cuts = ts.SirusRegressor(q=7, n_trees=1).fit(X, X[:, 0]).cuts_
    for column, thresholds in zip(X.T, cuts.values(), strict=True):
        expected = np.quantile(column, np.arange(1, 7) / 7)
        assert np.array_equal(np.digitize(column, thresholds), np.digitize(column, expected))
        assert max(len(repr(threshold)) for threshold in thresholds.tolist()) <= 8


def test_weights_enter_the_quantiles():
    x = np.arange(1000.0)
    weights = np.where(x < 250, 3.0, 1.0)
    model = ts.SirusRegressor(q=2, n_trees=1).fit(x[:, np.newaxis], x, weights)
    assert model.cuts_["x0"] == pytest.approx([250], abs=1)


def test_few_values_are_each_cut_and_a_common_one_is_split_off():
    data = {"few": np.arange(1000) % 4 * 5, "zeros": np.maximum(np.arange(1000.0) - 989, 0)}
    model = ts.SirusRegressor(n_trees=1).fit(pl.DataFrame(data), np.arange(1000))
    assert {name: cuts.tolist() for name, cuts in model.cuts_.items()} == {
        "few": [5, 10, 15],
        "zeros": [1],
    }


def test_given_cuts_are_used_as_they_are():
    data = pl.DataFrame(
        {
            "bmi": np.linspace(15, 40, 300),
            "dose": np.float32(np.arange(300) % 10 / 10),
            "day": pl.date_range(dt.date(2020, 1, 1), dt.date(2020, 10, 26), eager=True),
        }
    )
    cuts = {"bmi": [30, 18.5, 99], "dose": [0.7], "day": [dt.date(2020, 3, 17)]}
    model = ts.SirusRegressor(cuts=cuts, n_rules=50, max_depth=1).fit(data, np.arange(300) % 17)
    found = {rule.text: rule.support[0] for rule in model.rules_}
    assert found == {
        "bmi < 18.5": 42,
        "bmi < 30": 180,
        "dose < 0.69999998": 210,
        "day < 2020-03-17": 76,
    }
    assert '1 cut of "bmi"' in model.notes_[0]
    with pytest.raises(ValueError, match='suit the date column "day"'):
        ts.SirusRegressor(cuts={"day": [2020]}).fit(data, np.arange(300))


def test_p0_keeps_the_frequent_rules(X):
    y = X[:, 0] + X[:, 1] * X[:, 2]
    many = ts.SirusRegressor(n_rules=40, n_trees=2000).fit(X, y).rules_
    p0 = many[12].frequency
    chosen = ts.SirusRegressor(p0=p0, n_trees=2000).fit(X, y).rules_
    assert [rule.text for rule in chosen] == [rule.text for rule in many if rule.frequency > p0]
    assert len(ts.SirusRegressor(p0=0.0, max_rules=7, n_trees=2000).fit(X, y).rules_) == 7


def test_without_rules_the_model_is_the_mean(X):
    regressor = ts.SirusRegressor(p0=0.99).fit(X, X[:, 0])
    assert regressor.predict(X) == pytest.approx(np.full(600, X[:, 0].mean()))
    assert "No rule was found" in str(regressor.rules_)
    assert regressor.rules_.to_frame().height == regressor.rules_.evaluate(X, X[:, 0]).height == 0
    for aggregation in ("weighted", "average"):
        model = ts.SirusClassifier(p0=0.99, aggregation=aggregation).fit(X, np.arange(600) % 4 // 3)
        assert model.predict_proba(X[:1]) == pytest.approx(np.array([[0.75, 0.25]]))


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_rules_are_independent_at_any_depth(depth):
    grid = np.indices((3, 3, 2, 2)).reshape(4, -1).T.astype(float)
    X = np.tile(grid, (20, 1))
    y = np.random.default_rng(0).normal(size=len(X))
    model = ts.SirusRegressor(n_rules=200, max_depth=depth, n_trees=5000).fit(X, y)
    # The dimensions of the functions of up to `depth` steps on this grid.
    assert len(model.rules_) == [6, 19, 31, 35][depth - 1]
    design = np.column_stack([np.ones(len(grid)), outputs(model, grid)[..., 0]])
    assert np.linalg.matrix_rank(design) == design.shape[1]


def test_regression_weights_are_the_non_negative_ridge_fit(X):
    rng = np.random.default_rng(1)
    y, weights = 100 + X[:, 0] + X[:, 1] ** 2 + rng.normal(size=600), rng.uniform(0.1, 3, 600)
    model = ts.SirusRegressor(n_rules=25).fit(X, y, weights)
    rules, share = outputs(model, X)[..., 0], weights / weights.sum()
    centred, target = rules - share @ rules, y - share @ y
    ridge = np.sqrt(model.penalty_ * share @ target**2) * np.eye(25)
    design = np.vstack([np.sqrt(share)[:, np.newaxis] * centred, ridge])
    expected, _ = nnls(design, np.append(np.sqrt(share) * target, np.zeros(25)))
    assert [rule.weight for rule in model.rules_] == pytest.approx(expected, abs=1e-8)
    assert share @ model.predict(X) == pytest.approx(share @ y)
    assert 0 < np.count_nonzero(expected) < 25


@pytest.mark.parametrize("n_classes", [2, 5])
def test_class_weights_minimise_the_penalised_likelihood(X, n_classes):
    rng = np.random.default_rng(2)
    y = np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=600), np.arange(n_classes - 1) - 1)
    weights = rng.uniform(0.1, 3, 600)
    model = ts.SirusClassifier(n_rules=20).fit(X, y, weights)
    residuals = (model.predict_proba(X) - np.eye(n_classes)[y]) * (weights / weights.mean())[
        :, None
    ]
    residuals = residuals[:, 1:] if n_classes == 2 else residuals
    assert residuals.sum(axis=0) == pytest.approx(0, abs=1e-4)
    slopes = np.einsum("irk,ik->r", outputs(model, X), residuals)
    for rule, slope in zip(model.rules_, slopes, strict=True):
        slope += model.penalty_ * rule.weight * np.sum(np.subtract(rule.then, rule.otherwise) ** 2)
        assert slope == pytest.approx(0, abs=1e-4) if rule.weight > 0 else slope > -1e-4


def test_average_is_the_plain_mean_of_the_outputs(X):
    y = np.digitize(X[:, 0], [-1, 0, 1, 2])
    model = ts.SirusClassifier(aggregation="average").fit(X, y)
    assert len(model.rules_) == 15
    assert model.predict_proba(X) == pytest.approx(outputs(model, X).mean(axis=1))
    assert np.array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


def test_weights_multiply_and_zero_drops_a_row(X):
    y, weights = X[:, 0] + X[:, 1] > 1, np.arange(600) % 3 * 1.0
    by_class = ts.SirusClassifier(class_weight={True: 4}).fit(X, y, weights)
    kept = weights > 0
    by_row = ts.SirusClassifier().fit(X[kept], y[kept], (weights * np.where(y, 4, 1))[kept])
    assert by_class.rules_ == by_row.rules_
    assert sum(by_class.rules_[0].support) == 400
    assert ts.SirusClassifier(class_weight="balanced").fit(X, y, weights).mean_ == pytest.approx(
        0.5
    )


def test_a_class_of_weight_zero_is_never_predicted(X):
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    model = ts.SirusClassifier(class_weight={1: 0}).fit(X, y)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.predict_proba(X)[:, 1].max() < 1e-6


def test_the_seed_decides_and_the_thread_count_does_not():
    data = load_data("mixed_regression")
    first = ts.SirusRegressor(n_jobs=1).fit(data, "y")
    assert ts.SirusRegressor(n_jobs=3).fit(data, "y").to_json() == first.to_json()
    assert ts.SirusRegressor(random_state=1).fit(data, "y").rules_ != first.rules_


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_rules": "all"}, ValueError, 'n_rules=.*or "auto"'),
        ({"n_rules": 501}, ValueError, "limit of 500"),
        ({"p0": 1.5}, ValueError, "p0=1.5"),
        ({"q": 2.5}, TypeError, "q=2.5"),
        ({"n_trees": 10**30}, ValueError, "n_trees=.*limit"),
        ({"max_depth": None}, TypeError, "max_depth=None"),
        ({"replace": "no"}, TypeError, "True or False"),
        ({"aggregation": "mean"}, ValueError, '"weighted", "average"'),
        ({"class_weight": "even"}, ValueError, "balanced"),
        ({"class_weight": {"yes": 2}}, ValueError, 'the classes "0", "1"'),
        ({"class_weight": {0: -1}}, ValueError, "at least 0"),
        ({"class_weight": {0: 0}}, ValueError, "fewer than two classes"),
        ({"cuts": [1, 2]}, TypeError, "a mapping"),
        ({"cuts": {"x11": [0]}}, ValueError, 'did you mean "x1"'),
        ({"cuts": {"x1": ["low"]}}, ValueError, "thresholds that suit"),
        ({"cuts": {"x1": [np.nan]}}, ValueError, "finite"),
    ],
)
def test_bad_options(X, options, error, message):
    with pytest.raises(error, match=message):
        ts.SirusClassifier(**options).fit(X, (X[:, 0] > 0) * 1)


def test_bad_targets(X):
    with pytest.raises(ValueError, match="use SirusRegressor"):
        ts.SirusClassifier().fit(X, X[:, 0])
    with pytest.raises(ValueError, match="classes is 600, above the limit of 100"):
        ts.SirusClassifier().fit(X, np.arange(600))
    with pytest.raises(ValueError, match='"x0" holds infinity'):
        ts.SirusRegressor(categorical=["x0"]).fit(np.where(X > 0, np.inf, 0), X[:, 0])
    with pytest.raises(ValueError, match="regression needs a numeric target"):
        ts.SirusRegressor().fit(X, ["a", "b"] * 300)
