"""`difficulty` on tables whose truth is known."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from support import columns_of

import tabsight as ts


def normal(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, n_columns)), rng


def says(result, words):
    return any(words in sentence for sentence in result.verdict)


@pytest.mark.parametrize("kind", ["classes", "values", "rate", "survival"])
def test_noise_is_called_noise(kind):
    X, rng = normal(400, 6)
    y = {
        "classes": rng.random(400) < 0.3,
        "values": rng.normal(size=400),
        "rate": ts.Rate(rng.poisson(1, 400), rng.uniform(0.9, 1.1, 400)),
        "survival": ts.Survival(rng.exponential(size=400), rng.random(400) < 0.7),
    }[kind]
    found = ts.difficulty(X, y)
    assert found.best == "baseline"
    assert found.verdict[0].startswith("No model predicts")
    assert len(found.learning_curve()) == 0


def test_a_linear_table_needs_no_more():
    X, rng = normal(2000, 5)
    found = ts.difficulty(X, X.sum(axis=1) + rng.normal(size=2000))
    assert found.scores["linear"] == pytest.approx(5 / 6, abs=0.02)
    assert (found.best, found.metric) == ("linear", "R²")
    assert says(found, "A linear model is enough")
    assert says(found, "A few rules are not enough")
    assert says(found, "More rows would add little")


def test_an_interaction_defeats_the_linear_model():
    X, rng = normal(1000, 4)
    found = ts.difficulty(X, (X[:, 0] * X[:, 1] > 0) ^ (rng.random(1000) < 0.05))
    assert found.scores["linear"] < 0.56 < 0.92 < found.scores["boosted"]
    assert says(found, "can be told apart well")
    assert says(found, "A linear model is not enough")


def test_a_starved_table_wants_more_rows():
    X, rng = normal(150, 40)
    found = ts.difficulty(X, X.sum(axis=1) + 2 * rng.normal(size=150))
    assert says(found, "More rows would help")
    curve = found.learning_curve()
    assert curve["n_rows"].to_list() == [30, 60, 120]
    assert curve["score"].is_sorted()


def test_a_rate_is_not_predicted_by_its_exposure():
    X, rng = normal(1500, 3)
    years = np.exp(X[:, 0])
    assert ts.difficulty(X, ts.Rate(rng.poisson(years), years)).best == "baseline"
    found = ts.difficulty(X, ts.Rate(rng.poisson(years * np.exp(X[:, 1])), years))
    assert found.scores["linear"] > 0.6
    assert found.scores["boosted"] > found.scores["linear"] - 0.1


def test_survival_reaches_the_true_hazards_concordance():
    X, rng = normal(800, 3)
    death, end = rng.exponential(np.exp(-X[:, 0])), rng.exponential(2, 800)
    time, event = np.minimum(death, end), death < end
    earlier = (time[:, None] < time) & event[:, None]
    truth = (X[:, [0]] > X[:, 0])[earlier].mean()
    found = ts.difficulty(X, ts.Survival(time, event))
    assert found.scores["linear"] == pytest.approx(truth, abs=0.005)
    assert min(found.scores["boosted"], found.scores["rules"]) > truth - 0.03
    assert found.suspects is None


def test_a_fold_without_events_is_no_obstacle():
    found = ts.difficulty(normal(100, 2)[0], ts.Survival(np.arange(1.0, 101), np.arange(100) < 4))
    assert found.best == "baseline"


def test_groups_and_copies_do_not_vouch_for_themselves():
    X, rng = normal(100, 4)
    patient, y = np.repeat(np.arange(100), 6), rng.random(100) < 0.5
    visits = X[patient] + rng.normal(size=(600, 4)) / 50
    assert ts.difficulty(visits, y[patient], groups=patient).best == "baseline"
    assert ts.difficulty(X[patient], y[patient]).best == "baseline"


def test_weights_say_which_rows_count():
    X, _ = normal(600, 2)
    is_main = np.arange(600) % 2 == 0
    y = (X[:, 0] > 0) == is_main
    found = ts.difficulty(X, y, sample_weight=np.where(is_main, 100.0, 1.0))
    assert found.scores["linear"] > 0.97


def test_a_wide_table_is_screened_inside_the_folds():
    X, rng = normal(100, 1000)
    assert ts.difficulty(X, rng.random(100) < 0.5).best == "baseline"
    found = ts.difficulty(X, X[:, 777] > 0)
    assert found.scores["boosted"] > 0.95
    assert any("60 of 1,000 columns" in note for note in found.notes)


def test_a_large_table_is_fitted_on_a_sample_and_scored_whole():
    X, rng = normal(20_000, 2)
    found = ts.difficulty(X, (X[:, 0] * X[:, 1] > 0) ^ (rng.random(20_000) < 0.1), max_rows=800)
    assert (found.n_rows, found.notes[0].kind) == (20_000, "sampled")
    assert found.scores["boosted"] == pytest.approx(0.9, abs=0.02)
    assert found.learning_curve()["n_rows"].to_numpy() == pytest.approx([200, 400, 800], abs=2)


def customers(n_rows, seed):
    X, rng = normal(n_rows, 2, seed)
    plan = rng.choice(["basic", "plus", "pro"], n_rows)
    left = X[:, 0] + (plan == "basic") + rng.normal(size=n_rows) > 0.5
    return pl.DataFrame({"calls": X[:, 0], "age": X[:, 1], "plan": plan, "left": left})


def test_a_clean_test_table_is_scored_as_it_is(frame):
    train, test = customers(400, 0), customers(300, 1)
    found = ts.difficulty(frame(train), "left", test=test.select(test.columns[::-1]))
    assert (found.n_rows, found.overlap, found.drift) == (300, {}, {})
    paired = ts.difficulty(train[:, :3], train["left"], test=(test[:, :3], test["left"]))
    assert paired.scores == found.scores
    assert found.scores["linear"] > 0.8


def test_leaking_test_rows_are_named_and_left_out():
    X, rng = normal(400, 5)
    y = rng.random(400) < 0.5
    found = ts.difficulty(X[:300], y[:300], test=(X[150:], y[150:]))
    assert found.overlap == {row: 150 + row for row in range(150)}
    assert found.verdict[0].startswith("150 of the 250 test rows leak")
    assert (found.best, found.n_rows) == ("baseline", 100)
    assert says(ts.difficulty(X, y, test=(X, y)), "too few new rows")


def test_shared_groups_and_drift_are_named():
    train = customers(300, 0).with_columns(shop=pl.int_range(300) // 10)
    test = customers(300, 1).with_columns(pl.col("age") + 1, shop=29 + pl.int_range(300) // 10)
    found = ts.difficulty(train, "left", test=test, groups="shop")
    assert found.overlap == dict.fromkeys(range(10), 290)
    assert list(found.drift) == ["age"]
    assert says(found, 'differs from the training table in "age"')


def test_rows_that_are_equal_by_coincidence_are_no_leak():
    train, test = (customers(300, it).with_columns(pl.col("calls", "age") > 0) for it in (0, 1))
    assert ts.difficulty(train, "left", test=test).overlap == {}


def test_your_own_pipeline_gets_your_own_columns():
    table = customers(300, 0)
    encode = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression())
    found = ts.difficulty(table, "left", model=model, test=customers(200, 1))
    assert found.scores["boosted"] == pytest.approx(found.scores["linear"], abs=0.01)
    assert not hasattr(model[-1], "coef_")


def test_the_linear_model_agrees_with_least_squares():
    X, rng = normal(3000, 3)
    y, weights = X @ [1, 2, 3] + rng.normal(size=3000), rng.uniform(1, 3, 3000)
    scores = ts.difficulty(X, y, model=LinearRegression(), sample_weight=weights).scores
    assert scores["linear"] == pytest.approx(scores["boosted"], abs=3e-4)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"test": customers(50, 1).drop("age")}, ValueError, 'lacks the column "age"'),
        (
            {"test": customers(50, 1).with_columns(age=pl.lit("old"))},
            ValueError,
            '"age" holds text',
        ),
        ({"test": customers(50, 1), "groups": np.arange(100)}, TypeError, "must name a column"),
        ({"model": SVC()}, TypeError, "predict_proba"),
        ({"model": "forest"}, TypeError, "scikit-learn estimator"),
        ({"max_rows": 5}, ValueError, "at least 20"),
        ({"groups": np.zeros(100)}, ts.UnsuitableError, "1 group"),
    ],
)
def test_refusals_name_the_cause(options, error, words):
    with pytest.raises(error, match=words):
        ts.difficulty(customers(100, 0), "left", **options)


def test_it_prints_plots_and_pickles():
    found = ts.difficulty(customers(200, 0).rename({"left": "<b>"}), "<b>")
    columns = columns_of(found.to_frame())
    assert columns["model"] == ["baseline", "linear", "rules", "boosted"]
    assert np.all(np.diff([columns["low"], columns["score"], columns["high"]], axis=0) >= 0)
    assert "&lt;b&gt;" in found._repr_html_()
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    assert len(found.plot().patches) == 3
    assert found.plot("curve").lines[0].get_ydata()[-1] == found.scores[found.best]
