"""The estimators' place in scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import load_data

import tabsight as ts

NOT_COUNTS = {"check_sample_weight_equivalence_on_dense_data": "only their proportions matter"}


@parametrize_with_checks(
    [
        ts.RuleClassifier(),
        ts.RuleRegressor(),
        ts.SirusClassifier(n_trees=300),
        ts.SirusRegressor(n_trees=300),
    ],
    expected_failed_checks=lambda _: NOT_COUNTS,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "name", "target"),
    [(ts.SirusClassifier, "mixed_classes", "label"), (ts.SirusRegressor, "mixed_regression", "y")],
)
def test_grid_search_on_mixed_columns(estimator, name, target):
    data = load_data(name)
    search = GridSearchCV(estimator(n_trees=500), {"n_rules": [1, 10]}, cv=3)
    search.fit(data.drop(target), data[target])
    assert search.best_params_ == {"n_rules": 10}
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert copy.rules_ == search.best_estimator_.rules_
    assert np.array_equal(copy.predict(data), search.predict(data))
    assert clone(copy).get_params() == copy.get_params()


def test_a_failed_fit_leaves_no_model():
    X = np.arange(40.0).reshape(20, 2)
    model = ts.SirusRegressor().fit(X, X[:, 0])
    with pytest.raises(ValueError, match="constant"):
        model.fit(X[:, :1], np.ones(20))
    for use in (model.predict, model.explain, lambda _: model.to_json(), lambda _: model.to_sql()):
        with pytest.raises(NotFittedError):
            use(X)
