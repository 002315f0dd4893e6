import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import columns_of, load_data

import tabsight as ts

NOT_FREQUENCIES = {
    f"check_sample_weight_equivalence_on_{kind}_data": (
        "repeating a row adds evidence and weighting it does not: tests use the effective size"
    )
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [ts.MutualInfoSelector()], expected_failed_checks=lambda _: NOT_FREQUENCIES
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_names_and_types_pass_through(frame):
    data = load_data("mixed_classes")
    X = data.drop("label")
    selector = ts.MutualInfoSelector(k=2).fit(frame(X), data["label"].to_numpy())
    assert selector.get_feature_names_out().tolist() == ["a", "colour"]
    kept = selector.transform(frame(X.select(reversed(X.columns))))
    assert type(kept) is type(frame(X))
    assert columns_of(kept) == columns_of(X.select("a", "colour"))
    with pytest.raises(ValueError, match='no column "colour"'):
        selector.transform(frame(X.drop("colour")))


def test_in_a_pipeline():
    data = load_data("breast_cancer")
    X, y = data.drop("diagnosis"), data["diagnosis"]
    model = make_pipeline(ts.MutualInfoSelector(k=5), StandardScaler(), LogisticRegression())
    assert cross_val_score(model, X, y, cv=3).mean() > 0.93
    model.set_output(transform="polars").fit(X, y)
    assert set(model[-1].feature_names_in_) == set(model[0].ranking_.features)


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("least", [0, 1, 3])
def test_min_features_fills_up(least, direction):
    X = np.random.default_rng(0).random((200, 6))
    selector = ts.MutualInfoSelector(min_features=least, direction=direction)
    assert selector.fit_transform(X, np.arange(200) % 2).shape == (200, least)


def test_a_lazy_table_stays_lazy():
    data = load_data("mixed_classes")
    kept = ts.MutualInfoSelector(k=2).fit_transform(data.lazy(), "label")
    assert kept.collect().equals(data.select("a", "colour"))


def test_missing_targets_are_refused():
    data = pl.DataFrame({"x": [1, 2, 3], "y": [0, 1, None]})
    for table in (data, data.lazy()):
        with pytest.raises(ValueError, match=r"missing .* in 1 row"):
            ts.MutualInfoSelector().fit(table, "y")


@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("given", ["frame", "lazy"])
def test_set_output_keeps_the_types(frame, output, given):
    pytest.importorskip("pandas")
    rows = np.arange(60)
    table = pl.DataFrame({"n": rows % 7, "x": rows / 7, "t": ["a", "b", "c"] * 20, "y": rows > 30})
    table = table.with_columns(at=pl.datetime(2024, 1, 1 + pl.col("n") % 3))
    X = table.lazy() if given == "lazy" else frame(table)
    selector = ts.MutualInfoSelector(k=None).set_output(transform=output)
    kept = selector.fit(X, "y").transform(X)
    assert type(kept).__module__.startswith(output)
    assert pl.DataFrame(kept).equals(table.drop("y"))
    assert pl.DataFrame(kept).schema == table.drop("y").schema


def test_a_structured_array_stays_one():
    X = np.rec.fromarrays([np.arange(60) % 2, np.arange(60) / 7], names=["coin", "x"])
    kept = ts.MutualInfoSelector(k=1).fit_transform(X, X.x > 4)
    assert (kept.dtype.names, kept["x"].tolist()) == (("x",), X.x.tolist())
