"""sirus_cv."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import model_selection
from sklearn.metrics import r2_score, roc_auc_score
from support import load_data

import tabsight as ts

QUICK = {"n_folds": 4, "n_repeats": 3, "n_trees": 300}


@pytest.fixture(scope="module")
def mixed():
    return load_data("mixed_regression")


@pytest.fixture(scope="module")
def tuned(mixed):
    return ts.sirus_cv(mixed, "y", **QUICK)


def test_the_table_runs_from_one_rule_to_the_weighted_among_max_rules(tuned):
    table = tuned.to_frame()
    means = ["n_rules", "stability", "error"]
    assert table.columns == ["p0", *means, *(f"{name}_se" for name in means)]
    assert table["p0"].is_sorted(descending=True)
    assert table["n_rules"][0] == pytest.approx(1, abs=0.3)
    assert 15 < table["n_rules"][-1] <= 25
    least = table.row(table["error"].arg_min(), named=True)
    close = table.filter(pl.col("error") <= least["error"] + 2 * least["error_se"])
    assert tuned.p0_pred == close["p0"].max()


def test_the_table_ends_at_max_rules_where_every_rule_has_weight(mixed):
    X, y = mixed.drop("y"), mixed["y"] > 0
    table = ts.sirus_cv(X, y, max_rules=12, aggregation="average", **QUICK).to_frame()
    assert table["n_rules"][-1] == 12


def test_the_best_estimator_is_the_fit_at_the_chosen_p0(tuned, mixed):
    assert (
        tuned.best_estimator.rules_
        == ts.SirusRegressor(p0=tuned.p0_stab, n_trees=300).fit(mixed, "y").rules_
    )
    iris = load_data("iris")
    result = ts.sirus_cv(iris, iris.columns[-1], **QUICK)
    assert (result.task, result.best_estimator.p0) == ("classification", result.p0_pred)
    assert result.best_estimator.score(iris, iris[:, -1]) > 0.9


@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_error_is_that_of_the_pooled_predictions(n_classes):
    rng = np.random.default_rng(0)
    # No held-out value lies between two training values, where thresholds are rounded.
    X = rng.integers(-3, 4, size=(300, 3))
    y = X[:, 0] + X[:, 1] + rng.normal(size=300)
    y = y if n_classes is None else np.digitize(y, [-0.5, 1][: n_classes - 1])
    # Every tree is the same, so separate fits see the forests that sirus_cv sees.
    options = {"n_trees": 1, "mtry": 3, "replace": False, "sample_fraction": 1.0}
    folds = model_selection.KFold(4)
    error = ts.sirus_cv(X, y, cv=folds, **options).to_frame()["error"][-1]
    if n_classes is None:
        found = model_selection.cross_val_predict(ts.SirusRegressor(**options), X, y, cv=folds)
        # The ridge penalty's own folds are drawn anew.
        assert error == pytest.approx(1 - r2_score(y, found), abs=0.01)
    else:
        model = ts.SirusClassifier(**options)
        found = model_selection.cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        area = roc_auc_score(y, found[:, 1] if n_classes == 2 else found, multi_class="ovr")
        assert error == pytest.approx(1 - area)


def test_groups_stay_together():
    rng = np.random.default_rng(0)
    patient = np.arange(400) % 20
    data = pl.DataFrame({"x": rng.random(20)[patient], "y": rng.random(20)[patient], "id": patient})

    def least_error(table, **options):
        return ts.sirus_cv(table, "y", q=20, **QUICK, **options).to_frame()["error"].min()

    assert least_error(data.drop("id")) < 0.5
    assert least_error(data.drop("id"), groups=patient) > 0.9
    assert least_error(data, groups="id") == least_error(data.drop("id"), groups=patient)
    assert least_error(data.lazy(), groups="id") == least_error(data, groups="id")
    assert least_error(data.lazy(), groups="id", exclude="id") == least_error(data, groups="id")
    assert least_error(data, groups="id", cv=model_selection.GroupKFold(4)) > 0.9


def test_given_folds_make_their_own_repeats(mixed):
    repeated = model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    result = ts.sirus_cv(mixed, "y", cv=repeated, n_trees=300)
    assert result.to_frame()["error_se"].is_finite().all()
    listed = ts.sirus_cv(mixed, "y", cv=repeated.split(mixed), n_trees=300)
    assert listed.to_frame().equals(result.to_frame())
    single = ts.sirus_cv(mixed, "y", cv=model_selection.ShuffleSplit(3), n_trees=300)
    assert "no standard errors" in single.notes[-1]
    assert len(single.plot().axes) == 2


def test_missing_targets_are_left_out(mixed):
    gaps = mixed.with_columns(pl.when(pl.col("a") < 1).then("y"))
    result = ts.sirus_cv(gaps, "y", **QUICK)
    assert '"y" is missing' in result.notes[0]
    assert result.to_frame().equals(ts.sirus_cv(gaps.drop_nulls("y"), "y", **QUICK).to_frame())


def test_a_class_absent_from_a_fold_does_not_count_in_the_error(mixed):
    X, y = mixed.drop("y"), (mixed["y"] > 0).to_numpy() * 1
    clean = ts.sirus_cv(X, y, **QUICK).to_frame()["error"].min()
    site = np.arange(400) // 20
    result = ts.sirus_cv(X, np.where(site == 0, 2, y), groups=site, **QUICK)
    assert result.to_frame()["error"].min() == pytest.approx(clean, abs=0.05)
    assert [note.kind for note in result.notes if '"2"' in note] == ["rare_class"]


@pytest.mark.parametrize(
    "folds",
    [
        {"groups": np.arange(120) // 30, "n_folds": 4},
        {"cv": model_selection.KFold(4)},
        {"cv": model_selection.TimeSeriesSplit(3)},
    ],
)
def test_a_fold_with_one_class_to_train_on_is_refused(folds):
    dose = np.arange(120.0)
    with pytest.raises(ts.UnsuitableError, match='only the class "ill" to train on'):
        ts.sirus_cv(dose[:, np.newaxis], np.where(dose < 95, "ill", "well"), **folds)


def test_copies_of_a_row_share_a_fold():
    rng = np.random.default_rng(1)
    rows = np.repeat(np.arange(60), 8)
    X, y = rng.normal(size=(60, 6))[rows], rng.integers(0, 2, 60)[rows]
    result = ts.sirus_cv(X, y, **QUICK)
    assert result.to_frame()["error"].min() > 0.35
    assert "copies" in [note.kind for note in result.notes]
    # Told that each row stands alone, it finds the copies' labels again.
    assert ts.sirus_cv(X, y, groups=np.arange(480), **QUICK).to_frame()["error"].min() < 0.2


def test_a_stray_label_changes_no_error(mixed):
    X, y = mixed.drop("y"), np.where(mixed["y"] > 0, "up", "down")
    y[[0, 1]] = "?"
    result = ts.sirus_cv(X, y, **QUICK)
    assert result.to_frame().equals(ts.sirus_cv(X[2:], y[2:], **QUICK).to_frame())
    assert result.best_estimator.classes_.tolist() == ["down", "up"]
    assert [note.kind for note in result.notes if '"?"' in note] == ["rare_class"]


def test_a_wild_target_changes_no_error_unless_it_is_kept(mixed):
    X, y = mixed.drop("y"), mixed["y"].to_numpy().copy()
    y[0] = -9999
    result = ts.sirus_cv(X, y, **QUICK)
    assert result.to_frame().equals(ts.sirus_cv(X[1:], y[1:], **QUICK).to_frame())
    kept = ts.sirus_cv(X, y, wild_values="keep", **QUICK)
    assert kept.to_frame()["error"].min() > 0.95
    assert kept.best_estimator.wild_values == "keep"


def test_printing_pickling_and_plotting(tuned):
    assert str(tuned).count("p0_stab") == 2
    assert str(pickle.loads(pickle.dumps(tuned))) == str(tuned)
    error, stability = tuned.plot(criterion="pred", max_rules=8).axes
    assert error.get_legend().get_texts()[0].get_text().startswith("p0_pred")
    assert stability.lines[0].get_xdata().max() <= 8


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"p0": 0.1}, TypeError, "no option 'p0'"),
        ({"task": "ranking"}, ValueError, "'auto', 'classification', 'regression'"),
        ({"n_folds": 401}, ts.UnsuitableError, "401 folds cannot be made of 400 rows"),
        ({"cv": "loo"}, TypeError, "splitter"),
        ({"cv": [([0], [999])] * 2}, ValueError, "cv is not valid"),
        ({"groups": [1, None] * 200}, ValueError, "groups is missing in 200"),
        ({"groups": [1, 2]}, ValueError, "lengths differ"),
        ({"class_weight": "balanced"}, ValueError, "not to regression"),
    ],
)
def test_bad_options(mixed, options, error, message):
    with pytest.raises(error, match=message):
        ts.sirus_cv(mixed, "y", **options)
